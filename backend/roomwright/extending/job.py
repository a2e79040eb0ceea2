"""Extend: new rooms in a region, which continue the scene around it."""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache

import numpy as np
import shapely

from roomwright_models import storage
from roomwright_models.furnisher import Furnisher
from roomwright_models.plan import ANY_EDGE, DOOR, PATCH, WINDOW, Planner

from .. import styles
from ..core.errors import InputError
from ..core.layout import Block, Layout, Opening, Region, Wall, upright_pose
from ..core.meshes import block_mesh
from ..core.scene import Part, Report, Scene, silent
from ..parsing import job as parsing
from ..refining import job as refining
from . import building, flaws, furniture, repair, windows
from .borders import Borders
from .context import Context, survey
from .doors import Doors
from .lattice import STYLES, Lattice, draw_known
from .outpainting import Method, outpaint, sample
from .progress import Progress
from .settling import settled
from .site import Site, find_site
from .space import Brief, Space
from .vacancies import find_spaces, write_briefs

LEVELS = ("walls", "blocks", "detail")
SHORTEST, LONGEST, LARGEST, FURTHEST = 1.5, 300.0, 20_000.0, 1e8  # m, m, m², m from the origin
DENSEST = 2.0
# The two drawings of a plan, and the share of its time at which each starts and ends.
METHODS = (
    Method([(2, 16), (1, 10), (1, 10), (1, 10)], flaws.untidy, 8),
    Method([(1, 6), (1, 4), (1, 4)], flaws.cut_off, 1),
)
SHARES = (0.0, 0.8, 0.95)
ABOVE_GROUND = 0.004  # new floors clear a floor that lies under the whole region


def warm(style: str = "") -> None:
    if styles.find(style or "home").kind == "freeform":
        from ..freeform import job as freeform

        return freeform.warm(style)

    _first_passes(
        storage.ready(Planner, storage.shipped("plan")), storage.ready(Furnisher, storage.shipped("furnisher"))
    )
    parsing.warm()
    refining.warm_pieces(storage.shipped("piece"))


@lru_cache(maxsize=1)
def _first_passes(planner: Planner, furnisher: Furnisher) -> None:
    """A device loads its kernels when they are first used, which takes seconds on a GPU."""
    sample(planner, np.full((1, 2 * PATCH, 2 * PATCH), ANY_EDGE), 0, 2, np.random.default_rng(0), lambda: None)
    next(furniture.furnish(furnisher, [Space(shapely.box(0, 0, 2, 2), [], "closet")], [Brief()], 0, lambda: None))


def extend(
    scene: Scene,
    region: Region,
    seed: int = 0,
    style: str = "home",
    level: str = "detail",
    density: float = 1.0,
    open_edges: Sequence[int] = (),
    triangles: int | None = None,
    report: Report = silent,
) -> Scene:
    """What is new, with ids above the scene's. Edge i of `open_edges` runs from the region's corner i to the next.

    An opening whose wall is not among the new ones is a door to be added to that wall of the scene's. A part of kind
    "marker" shows where the artist's own geometry needs a door.
    """
    style = style or "home"
    _check(region, level, density, open_edges)
    if styles.find(style).kind == "freeform":
        from ..freeform import job as freeform

        return freeform.extend(scene, region, seed, style, report)
    if style not in STYLES:
        raise InputError(f"The style '{style}' makes furniture, not rooms. Choose home, office or a free-form style.")
    _check_size(region)
    seed %= 2**63
    progress = Progress(report, {"walls": (0.95, 1.0), "blocks": (0.7, 1.0), "detail": (0.45, 0.65)}[level])
    progress.tell(0.0, "Reading the scene")
    context = survey(scene, region, report)
    site = find_site(context, open_edges)
    if site.shape.is_empty and not context.rooms:
        raise InputError("There is no space for a room in the region. Make it larger, or move it.")
    lattice = draw_known(context, site)
    lifted = replace(context, origin=(*context.origin[:2], context.origin[2] + ABOVE_GROUND * context.on_ground))
    plan, chances, repaired = _draw(lifted, site, lattice, STYLES.index(style), seed, progress)
    layout, stats, notes = _build(context, site, lattice, plan, chances, scene.layout, progress)
    stats["repaired_walls"] = repaired
    if level != "walls" and density > 0:
        progress.tell(progress.ends[0], "Furnishing", lifted.to_world(layout))
        old = [replace(r, purpose=building.purpose_of(r.shape, lattice, plan, r.purpose)) for r in context.rooms]
        layout = _furnished(
            lifted, layout, find_spaces(context, layout, old, progress.tick), scene, density, style, seed, progress
        )
    if not (layout.walls or layout.rooms or layout.blocks):
        notes.append("The region holds nothing but finished rooms, so nothing was added.")
    markers = _markers(context, [opening for opening in layout.openings if opening.wall < 0])
    layout = lifted.to_world(replace(layout, openings=tuple(o for o in layout.openings if o.wall >= 0)))
    stats |= {"rooms": len(layout.rooms), "walls": len(layout.walls), "blocks": len(layout.blocks)}
    parts = _detail(layout, seed, triangles, progress) if level == "detail" and layout.blocks else ()
    return Scene(layout, parts + markers, notes=tuple(notes), stats=stats)


def _check_size(region: Region) -> None:
    size = "{:,.4g} x {:,.4g} m".format(*region.size)
    if min(region.size) < SHORTEST:
        raise InputError(f"The region is {size}, too narrow for a room. Make each side at least {SHORTEST} m.")
    if max(region.size) > LONGEST or math.prod(region.size) > LARGEST:
        raise InputError(
            f"The region is {size}. Extend at most {LONGEST:.0f} m a side and {LARGEST:,.0f} m² at a time."
        )


def _check(region: Region, level: str, density: float, open_edges: Sequence[int]) -> None:
    if not all(abs(value) < FURTHEST for value in (*region.centre, *region.size, region.angle, region.z or 0)):
        raise InputError("The region's place or size is not a usable number. Draw it again.")
    if min(region.size) <= 0:
        raise InputError("The region has no area. Give it a width and a depth.")
    if level not in LEVELS:
        raise InputError(f"There is no level '{level}'. Choose one of: {', '.join(LEVELS)}.")
    if not 0 <= density <= DENSEST:
        raise InputError(f"The furniture density is {density}. Choose one from 0 to {DENSEST:.0f}.")
    if not set(open_edges) <= {0, 1, 2, 3}:
        raise InputError("Open edges are numbered 0 to 3: south, east, north and west.")


def _next_id(taken: Sequence) -> int:
    return max([-1, *(item.id for item in taken)]) + 1


def _numbered(items: Sequence, taken: Sequence = ()) -> tuple:
    first = _next_id(taken)
    return tuple(replace(item, id=first + number) for number, item in enumerate(items))


def _draw(
    context: Context, site: Site, lattice: Lattice, style: int, seed: int, progress: Progress
) -> tuple[np.ndarray, np.ndarray, float]:
    """The plan, each site's chance of being a door, and the share of its walls that had to be repaired.

    The model draws twice: first everything, then, knowing the repaired walls, the openings and any unfit purposes.
    """
    x, y = lattice.places
    wanted = shapely.contains_xy(shapely.Polygon(context.region.corners).buffer(0.3), x[:, None], y)
    model, stage = storage.ready(Planner, storage.shipped("plan")), "Drawing the plan"

    def show(walls: list[Wall]) -> None:
        progress.tell(0.0, stage, context.to_world(Layout(_numbered([*site.outer, *walls]))))

    def drawn(masks: np.ndarray, number: int) -> tuple[np.ndarray, np.ndarray]:
        def watch(share: float, classes: np.ndarray | None) -> None:
            progress.tell(float(np.interp(number + share, range(3), SHARES)) * progress.ends[0], stage)
            if classes is not None and not number and progress.due():
                show(building.sketch_walls(site, lattice, classes))

        return outpaint(model, masks, wanted, style, seed + number, METHODS[number], watch)

    show([])
    first, _ = drawn(lattice.masks, 0)
    walls = repair.repair(lattice, first)
    plan, chances = drawn(settled(lattice, walls, style), 1)
    return plan, chances, repair.changed_share(lattice, first, walls)


def _build(
    context: Context,
    site: Site,
    lattice: Lattice,
    plan: np.ndarray,
    chances: np.ndarray,
    old: Layout,
    progress: Progress,
) -> tuple[Layout, dict[str, float], list[str]]:
    """Walls, openings and rooms; what had to be added to the plan; and what the artist should know."""
    if site.shape.is_empty:
        return Layout(), {}, []
    walls = _numbered(building.build_walls(context, site, lattice, plan), old.walls)
    progress.tell(0.0, "Building walls")
    rooms = _numbered(building.build_rooms(context, site, lattice, plan, list(walls)), old.rooms)
    progress.tell(0.0, "Hanging doors")
    borders = Borders(context, walls, rooms, progress.tick)
    doors = Doors(borders, site, lattice, chances)
    doors.copy(list(building.runs(lattice, plan == DOOR)))
    cut_off = doors.connect()
    added_windows = windows.glaze(borders, list(building.runs(lattice, plan == WINDOW)))
    stats = {"openings": len(borders.made), "added_doors": doors.added, "added_windows": added_windows}
    new = {wall.id for wall in walls}
    counts = {
        "Added {} door{} to the walls that were there.": sum(o.wall >= 0 and o.wall not in new for o in borders.made),
        "Marked {} place{} where your own geometry needs a door.": sum(o.wall < 0 for o in borders.made),
        "The new rooms stand in front of {} old window{}.": sum(
            any(map(borders.is_new, pair)) for pair in borders.beside_old("window")
        ),
        "Found no place for a door into {} room{}: add one, or try another seed.": cut_off,
    }
    notes = [sentence.format(count, "s" * (count > 1)) for sentence, count in counts.items() if count]
    return Layout(walls, _numbered(borders.made, old.openings), (), doors.repurposed(rooms)), dict(stats), notes


def _furnished(
    context: Context,
    layout: Layout,
    spaces: list[Space],
    scene: Scene,
    density: float,
    style: str,
    seed: int,
    progress: Progress,
) -> Layout:
    briefs = write_briefs(context, spaces, density, style == "office")
    network, (start, end) = storage.ready(Furnisher, storage.shipped("furnisher")), progress.ends
    blocks: list[Block] = []
    first = _next_id(scene.layout.blocks)
    for done, space in enumerate(furniture.furnish(network, spaces, briefs, seed, progress.tick), 1):
        blocks += space.blocks(0.0, first + len(blocks), len(spaces[done - 1].boxes))
        layout = replace(layout, blocks=tuple(blocks))
        preview = context.to_world(layout) if progress.due() or done == len(spaces) else None
        progress.tell(start + (end - start) * done / len(spaces), "Furnishing", preview)
    return layout


def _markers(context: Context, doors: list[Opening]) -> tuple[Part, ...]:
    walls = {wall.id: wall for wall in context.to_world(Layout(context.walls)).walls}
    return tuple(
        Part(
            f"door_marker.{number:03}",
            block_mesh((door.width, wall.thickness + 0.1, door.height)),
            upright_pose(wall.angle, (*wall.at(door.along), wall.z)),
            "marker",
        )
        for number, door in enumerate(doors)
        for wall in [walls[door.wall]]
    )


def _detail(layout: Layout, seed: int, triangles: int | None, progress: Progress) -> tuple[Part, ...]:
    def relay(share: float, stage: str, preview: Scene | None) -> None:
        progress.report(progress.ends[1] + (1 - progress.ends[1]) * share, stage, None)

    return refining.refine(Scene(layout), seed, "", triangles, report=relay).parts
