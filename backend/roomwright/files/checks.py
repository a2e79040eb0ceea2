"""Makes a layout from a file fit to use."""

from dataclasses import replace

import numpy as np
import shapely

from ..core.errors import InputError
from ..core.layout import KINDS, Layout, Room, Wall
from ..rooms import enclosed, make_rooms
from .limits import FARTHEST, LONGEST, MOST_PRIMITIVES
from .storeys import storeys

WIDEST_GAP = 0.1  # m, between two walls that still close a room


def checked(layout: Layout) -> Layout:
    """The layout itself, if every size and place in it is possible and every opening has its wall."""

    def check(name: str, places: tuple[float, ...], sizes: tuple[float, ...]) -> None:
        if not all(abs(place) <= FARTHEST for place in places):
            raise InputError(f"{name} has a coordinate that is NaN or beyond {FARTHEST:,.0f} m.")
        if not all(0 <= size <= LONGEST for size in sizes):
            raise InputError(f"{name} has a size that is not between 0 and {LONGEST:,.0f} m.")

    for primitives in (layout.walls, layout.openings, layout.blocks, layout.rooms):
        if len(primitives) > MOST_PRIMITIVES:
            raise InputError(f"it has {len(primitives):,} primitives of one sort; the limit is {MOST_PRIMITIVES:,}.")
        if len({primitive.id for primitive in primitives}) < len(primitives):
            raise InputError(f"two of its {type(primitives[0]).__name__.lower()}s have the same id.")
    for wall in layout.walls:
        check(f"wall {wall.id}", (*wall.a, *wall.b, wall.z), (wall.length, wall.height, wall.thickness))
    walls = {wall.id for wall in layout.walls}
    for opening in layout.openings:
        check(
            f"a {opening.kind} in wall {opening.wall}", (opening.along, opening.sill), (opening.width, opening.height)
        )
        if opening.kind not in ("door", "window"):
            raise InputError(f"opening {opening.id} is of kind {opening.kind!r:.30}, which is not door or window.")
        if opening.wall not in walls:
            raise InputError(f"{opening.kind} {opening.id} names wall {opening.wall}, and there is no such wall.")
    for block in layout.blocks:
        check(f"block {block.id}", (*block.base, block.angle), block.size)
        if block.kind and block.kind not in KINDS:
            raise InputError(f"block {block.id} is of kind {block.kind!r:.30}, which is not one of {', '.join(KINDS)}.")
    for room in layout.rooms:
        corners = (value for ring in (room.outline, *room.holes) for point in ring for value in point)
        check(f"room {room.id}", (*corners, room.z), (room.height,))
        if min(map(len, (room.outline, *room.holes))) < 3:
            raise InputError(f"room {room.id} has fewer than three corners.")
    return layout


def with_rooms(layout: Layout) -> Layout:
    """The layout with a room wherever its walls close, for the formats that store no floors."""
    rooms: list[Room] = []
    for z, storey in storeys(layout):
        if walls := [wall for wall in storey.walls if wall.length > 0]:
            rooms += make_rooms(enclosed(walls, _bridges(walls)), walls, z, max(wall.height for wall in walls))
    return replace(layout, rooms=tuple(replace(room, id=index) for index, room in enumerate(rooms)))


def _bridges(walls: list[Wall]) -> list[shapely.LineString]:
    """Short lines from wall ends to the walls beside them: other tools end a wall at a face, not a centre line."""
    corners = np.array([[wall.a, wall.b] for wall in walls])
    lines, ends = shapely.linestrings(corners), shapely.points(corners.reshape(-1, 2))
    half = np.array([wall.thickness for wall in walls]) / 2
    end, other = shapely.STRtree(lines).query(ends, "dwithin", 2 * half.max() + WIDEST_GAP)
    gap = shapely.distance(ends[end], lines[other])
    loose = (gap > 1e-3) & (gap < half[end // 2] + half[other] + WIDEST_GAP)
    start, stop = (
        shapely.get_coordinates(shapely.shortest_line(ends[end], lines[other])[loose]).reshape(-1, 2, 2).swapaxes(0, 1)
    )
    overshoot = (stop - start) * (0.005 / gap[loose, None])
    return list(shapely.linestrings(np.stack([start, stop + overshoot], 1)))
