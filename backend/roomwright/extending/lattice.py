"""The grid on which a plan is drawn, and what is known on it before the model starts."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import shapely

from roomwright_models.plan import (
    ANY_CELL,
    ANY_EDGE,
    ANY_FLOOR,
    ANY_WALL,
    DOOR,
    FIRST_PURPOSE,
    OPEN,
    OUTSIDE,
    PATCH,
    WALL,
    WINDOW,
)

from ..core.layout import Wall
from ..synthetic.floors import PURPOSES
from .context import Context
from .shapes import centre_lines, grown, segments
from .site import Site, axis_of

CELL = 0.4
STYLES = ("home", "office")
CONTEXT, RIM = 8, 2  # cells drawn beside the region, where there is something and where there is nothing
SMALLEST_PATCH = 24  # cells: a small plan is padded to this, or to the next size that the UNet can halve twice
TELLS = {"bed": "bedroom", "bath": "bathroom", "toilet": "bathroom", "stove": "kitchen", "sofa": "living"}
SOLID = 1 << WALL | 1 << DOOR


@dataclass(frozen=True)
class Lattice:
    """Arrays over the sites of roomwright_models.plan. Lines are moved onto the walls that are there."""

    lines: tuple[np.ndarray, np.ndarray]  # along X, and along Y
    masks: np.ndarray  # the classes that each site may take
    new: np.ndarray  # the cells of the site, and the edges between them where no wall stands yet

    @property
    def places(self) -> tuple[np.ndarray, np.ndarray]:
        """The X of each row of sites, and the Y of each column."""
        return _places(self.lines[0]), _places(self.lines[1])


def purpose_mask(purpose: str) -> int:
    """Any floor, for a purpose that the model does not know."""
    return 1 << FIRST_PURPOSE + PURPOSES.index(purpose) if purpose in PURPOSES else ANY_FLOOR


def commonest_purpose(classes: np.ndarray) -> str:
    """Empty if none of the classes is a floor."""
    classes = classes[(classes >= FIRST_PURPOSE) & (classes < OPEN)]
    return PURPOSES[np.bincount(classes).argmax() - FIRST_PURPOSE] if len(classes) else ""


def _places(lines: np.ndarray) -> np.ndarray:
    return np.interp(np.arange(2 * len(lines) - 1) / 2, np.arange(len(lines)), lines)


def _lines(context: Context, site: Site, axis: int) -> np.ndarray:
    """Lines about a cell apart: through each cut wall first, then along the site's edges and the walls in it."""
    corners = context.region.corners
    low, high = corners[:, axis].min(), corners[:, axis].max()
    edges = segments(site.shape.boundary) if not site.shape.is_empty else np.empty((0, 2, 2))
    edges = edges[np.ptp(edges[..., axis], axis=1) < 0.02]
    edges = edges[np.argsort(-np.ptp(edges[..., 1 - axis], axis=1))]
    wanted = [(stub.a[axis], 0.025) for stub in site.stubs if axis_of(stub) == 1 - axis]
    wanted += [(place, 0.25) for place in edges[:, 0, axis]]
    wanted += [(w.a[axis], 0.3) for w in context.walls if axis_of(w) == 1 - axis and low < w.a[axis] < high]
    keys: list[float] = []
    for place, apart in [*wanted, (low, 0.7), (high, 0.7)]:
        if all(abs(place - key) > apart for key in keys):
            keys.append(place)
    keys.sort()
    lines = np.concatenate(
        [keys[:1], *(np.linspace(a, b, max(round((b - a) / CELL), 1) + 1)[1:] for a, b in pairwise(keys))]
    )

    seen = shapely.get_coordinates([context.floor, site.beyond, *centre_lines(context.walls)])[:, axis]
    margins = np.where([(seen < low - 0.5).any(), (seen > high + 0.5).any()], CONTEXT, RIM)
    spare = PATCH - (len(lines) - 1)
    if margins.sum() > spare >= np.minimum(margins, 5).sum():  # a little less context saves a second patch
        margins = np.minimum(margins, 5)
    cells = len(lines) - 1 + margins.sum()
    if cells < PATCH:
        spare = max(SMALLEST_PATCH - cells, -cells % 4)
        margins += spare // 2, spare - spare // 2
    return np.r_[lines[0] - CELL * np.arange(margins[0], 0, -1), lines, lines[-1] + CELL * np.arange(1, margins[1] + 1)]


def _sides(cells: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each site, the values of the cells on its two sides. A cell has itself on both."""
    doubled = np.pad(cells, 1, mode="edge").repeat(2, 0).repeat(2, 1)
    return doubled[1:-2, 1:-2], doubled[2:-1, 2:-1]


def _crossed(wall: Wall, places: tuple[np.ndarray, np.ndarray]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The edges whose two cells the wall parts: their rows, their columns, and how far along it they are."""
    ends = np.array([wall.a, wall.b])
    spans = [
        np.searchsorted(p, [e.min() - CELL, e.max() + CELL]).clip(1, len(p) - 1)
        for p, e in zip(places, ends.T, strict=True)
    ]
    rows, columns = (index.ravel() for index in np.meshgrid(np.arange(*spans[0]), np.arange(*spans[1])))
    rows, columns = (index[(rows + columns) % 2 == 1] for index in (rows, columns))
    across = 1 - rows % 2, 1 - columns % 2
    one, two = (wall.local(np.c_[places[0][rows + s * across[0]], places[1][columns + s * across[1]]]) for s in (-1, 1))
    parted = (one[:, 1] > 0) != (two[:, 1] > 0)
    one, two = one[parted], two[parted]
    along = one[:, 0] + (two[:, 0] - one[:, 0]) * one[:, 1] / (one[:, 1] - two[:, 1])
    on = (along > 0) & (along < wall.length)
    return rows[parted][on], columns[parted][on], along[on]


def draw_known(context: Context, site: Site) -> Lattice:
    lines = _lines(context, site, 0), _lines(context, site, 1)
    places = _places(lines[0]), _places(lines[1])
    centres = np.stack(np.meshgrid(places[0][1::2], places[1][1::2], indexing="ij"), -1)
    new = shapely.contains_xy(site.shape, centres[..., 0], centres[..., 1])
    cells = _cells(context, site, centres, new)

    (one, two), (one_new, two_new) = _sides(cells), _sides(new)
    outside = (one == 1 << OUTSIDE).astype(int) + (two == 1 << OUTSIDE)
    new = one_new & two_new
    unknown = (one == ANY_CELL) | (two == ANY_CELL)
    masks = np.select([unknown, outside == 1, new], [ANY_EDGE, ANY_WALL, SOLID | 1 << OPEN], 1 << OPEN)
    masks[1::2, 1::2] = cells
    is_edge = np.add.outer(*(np.arange(count) for count in masks.shape)) % 2 == 1

    def edges(which: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        rows, columns = np.nonzero(which & is_edge)
        ends = [np.c_[places[0][rows + s * (rows % 2)], places[1][columns + s * (columns % 2)]] for s in (-1, 1)]
        return rows, columns, shapely.linestrings(np.stack(ends, 1))

    for stub in site.stubs:
        rows, columns, along = _crossed(stub, places)
        first = np.flatnonzero(new[rows, columns] & (along < 0.75) & (axis_of(stub) is not None))
        masks[rows[first], columns[first]] = np.where(along[first] <= along[first].min(initial=1), 1 << WALL, SOLID)
    walls = {wall.id: wall for wall in context.walls}
    doorways = []
    for door in (opening for opening in context.openings if opening.kind == "door"):
        wall, half = walls[door.wall], door.width / 2 + 0.03
        deep = wall.thickness / 2 + 0.75
        doorways.append(
            shapely.Polygon([wall.at(door.along + x * half, y * deep) for x, y in ((-1, -1), (1, -1), (1, 1), (-1, 1))])
        )
    if doorways or len(context.things):
        rows, columns, stretches = edges(new & (masks != 1 << WALL))
        hit = np.r_[
            context.things.query(stretches, "dwithin", site.inner.thickness / 2)[0],
            shapely.STRtree(doorways).query(stretches, "intersects")[0],
        ]
        masks[rows[hit], columns[hit]] = 1 << OPEN

    for wall in context.walls:
        rows, columns, along = _crossed(wall, places)
        rim, seam = outside[rows, columns] == 1, (one_new | two_new)[rows, columns]
        # Shut doors and glass are easily missed in a mesh, and a wall beside the site may yet get a door.
        drawn = np.where(rim, ANY_WALL if wall.id < 0 else 1 << WALL, np.where(seam | (wall.id < 0), SOLID, 1 << WALL))
        for opening in (opening for opening in context.openings if opening.wall == wall.id):
            within = np.abs(along - opening.along) < max(opening.width, 0.8) / 2
            drawn[within] = 1 << DOOR if opening.kind == "door" else np.where(rim[within], 1 << WINDOW, 1 << WALL)
        real = outside[rows, columns] < 2
        masks[rows[real], columns[real]] = drawn[real]
        new[rows, columns] = False
    masks[::2, ::2] = 1 << OPEN
    new[::2, ::2] = False
    return Lattice(lines, masks, new)


def _cells(context: Context, site: Site, centres: np.ndarray, new: np.ndarray) -> np.ndarray:
    """What each cell may be. One whose centre is inside a wall goes with that side of it."""
    probes = centres.reshape(-1, 2).copy()
    near = shapely.STRtree(shapely.points(probes[~new.ravel()]))
    old = np.flatnonzero(~new.ravel())
    for wall, line in zip(context.walls, centre_lines(context.walls), strict=True):
        inside = old[near.query(line, "dwithin", wall.thickness / 2 + 0.02)]
        left = wall.local(probes[inside])[:, 1:]
        probes[inside] += (np.where(left > 0, 1, -1) * (wall.thickness / 2 + 0.04) - left) * wall.axes[1]
    cells = np.where(shapely.contains_xy(site.beyond, probes), ANY_CELL, 1 << OUTSIDE)
    near = shapely.STRtree(shapely.points(probes[old]))
    for room in context.rooms:
        cells[old[near.query(grown(room.shape, 0.03), "contains")]] = purpose_mask(room.purpose)
    cells[new.ravel()] = ANY_FLOOR
    for block in (block for block in context.blocks if block.kind in TELLS):
        cell = np.abs(probes - block.base[:2]).max(1).argmin()
        if cells[cell] == ANY_FLOOR and np.abs(probes[cell] - block.base[:2]).max() < CELL:
            cells[cell] = purpose_mask(TELLS[block.kind])
    return cells.reshape(new.shape)
