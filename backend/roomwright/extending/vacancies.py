"""Which floors get furniture: the new rooms, and the old ones in the region that are nearly empty."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

import numpy as np
import shapely
from shapely import Polygon, affinity

from ..core.fittings import WIDEST_LEAF, door_swings, leaf_mesh
from ..core.layout import KINDS, Layout, Wall
from ..rooms import clear_shape, floor_shape
from .context import Context, OldRoom
from .shapes import bare_edges, bodies, centre_lines, grown, pieces
from .space import Brief, Gap, Space, box_of, gaps_of

EMPTY = 0.1  # an old room with less of its floor covered is furnished
KITCHEN_REACH = 9.0  # a living room with no kitchen this near holds its own
LARGEST = 110.0  # m²: a larger room is furnished in parts


def find_spaces(context: Context, built: Layout, old_rooms: Sequence[OldRoom], tick: Callable[[], None]) -> list[Space]:
    """A space for each, holding the blocks that are there. `old_rooms` are the context's, all with a purpose."""
    walls = [*built.walls, *context.walls]
    lines, region = shapely.STRtree(centre_lines(walls)), grown(Polygon(context.region.corners), 0.02)
    gaps = gaps_of(Layout(tuple(walls), built.openings + context.openings))
    near_gaps = shapely.STRtree(shapely.linestrings(np.array([[g.a, g.b] for g in gaps]).reshape(-1, 2, 2)))
    height = min((room.height for room in built.rooms), default=max((wall.height for wall in walls), default=2.5))

    ours = tuple(wall for wall in walls if wall.id >= 0)
    leaves = open_leaves(replace(built, walls=ours, openings=built.openings + context.openings))
    spaces = []
    for floor, purpose in _floors(context, built, old_rooms, walls, lines):
        tick()
        near = [walls[i] for i in lines.query(floor, "dwithin", 0.5)]
        clear = clear_shape(floor, [wall for wall in near if wall.id >= 0])
        clear -= shapely.union_all(bodies([wall for wall in near if wall.id < 0]))
        clear = max(pieces(clear), key=lambda piece: piece.area, default=Polygon())
        for part in _parts(clear.simplify(0.01)) if clear.area > 1 else ():
            own = [gaps[i] for i in near_gaps.query(part, "dwithin", 0.5)]
            own += [Gap("open", way.a, way.b) for way in bare_edges([part], near)]
            space = _stocked(part, own, purpose, height, context, region)
            for leaf in leaves.geometries[leaves.query(part.buffer(-0.02), "intersects")]:
                space.confine(region - _past_the_edge(leaf), leaf)
            if (space.face_kinds == 0).any() or space.area > 20:
                spaces.append(space)
    return spaces


def write_briefs(context: Context, spaces: Sequence[Space], density: float, office: bool) -> list[Brief]:
    kitchens = [space.clear for space in spaces if space.purpose == "kitchen"]
    kitchens += [room.shape for room in context.rooms if room.purpose == "kitchen"]
    kitchens += [shapely.Point(block.base[:2]) for block in context.blocks if block.kind == "stove"]
    # The artist's rooms do not say what they are for, so any of them may be the kitchen.
    kitchens += [room.shape for room in context.rooms if not room.ours and len(context.things)]
    near = shapely.STRtree(kitchens)
    return [Brief(density, not (office or len(near.query(s.clear, "dwithin", KITCHEN_REACH))), office) for s in spaces]


def _floors(
    context: Context, built: Layout, old_rooms: Sequence[OldRoom], walls: Sequence[Wall], lines: shapely.STRtree
) -> Iterator[tuple[Polygon, str]]:
    """The shape and the purpose of each floor to furnish. `lines` are the walls' centre lines."""
    old, merged = shapely.STRtree([room.shape for room in old_rooms]), set[int]()
    for new in built.rooms:
        # A room that goes on from one of ours is furnished as a whole with it, so that it gets no second bed.
        shape = floor_shape(new)
        seams = bare_edges([shape], [walls[i] for i in lines.query(shape, "dwithin", 0.5)]) if old_rooms else []
        touched = old.query(shapely.centroid(centre_lines(seams)), "dwithin", 0.02)[1]
        beyond = {i for i in touched if old_rooms[i].ours} - merged
        merged |= beyond
        whole = shapely.union_all([grown(part, 0.02) for part in (shape, *old.geometries[sorted(beyond)])])
        yield (grown(whole, -0.02) if beyond else shape), new.purpose
    region = grown(Polygon(context.region.corners), 0.02)
    for number, room in enumerate(old_rooms):
        things = shapely.union_all(context.things.geometries[context.things.query(room.shape, "intersects")])
        inside = (room.shape & region).area
        if number not in merged and inside > max(0.3 * room.shape.area, 1) and (things & region).area < EMPTY * inside:
            yield room.shape, room.purpose


def open_leaves(layout: Layout) -> shapely.STRtree:
    """The footprints of the doors' leaves, as they stand open in the empty rooms."""
    walls, swings, leaves = {wall.id: wall for wall in layout.walls}, door_swings(layout), []
    for door in (opening for opening in layout.openings if opening.id in swings and opening.wall in walls):
        wall = walls[door.wall]
        mesh = leaf_mesh(door.width, door.height, wall.thickness, swings[door.id])
        feet = mesh.vertices[mesh.vertices[:, 2] < 0.1, :2]
        for side in (feet[:, 0] < 0, feet[:, 0] > 0) if door.width > WIDEST_LEAF else (slice(None),):
            if len(feet):
                leaves.append(shapely.multipoints((feet[side] + [door.along, 0]) @ wall.axes + wall.a).convex_hull)
    return shapely.STRtree(leaves)


def _past_the_edge(leaf: Polygon) -> Polygon:
    """The strip in line with a leaf. Furniture there would make the door be hung another way."""
    return affinity.scale(leaf, 2.45, 2.45).buffer(0.02, quad_segs=1)


def _parts(clear: Polygon) -> list[Polygon]:
    if clear.area <= LARGEST:
        return [clear]
    x0, y0, x1, y1 = clear.bounds
    half = shapely.box(x0, y0, (x0 + x1) / 2, y1) if x1 - x0 > y1 - y0 else shapely.box(x0, y0, x1, (y0 + y1) / 2)
    return [
        part
        for side in (clear & half, clear - half)
        for piece in pieces(side)
        if piece.area > 1
        for part in _parts(piece)
    ]


def _stocked(clear: Polygon, gaps: list[Gap], purpose: str, height: float, context: Context, region: Polygon) -> Space:
    space = Space(clear, gaps, purpose, height)
    others = []
    for number in np.sort(context.things.query(clear, "intersects")):
        block = context.blocks[number] if number < len(context.blocks) else None
        if block and block.kind in KINDS:
            box = box_of(block)[None]
            space.add(np.array([KINDS.index(block.kind)]), box, np.array(block.size[2:]), len(space.boxes), force=True)
        else:
            others.append(context.things.geometries[number])
    space.confine(region, shapely.union_all(shapely.buffer(np.array(others, object), 0.03, join_style="mitre")))
    return space
