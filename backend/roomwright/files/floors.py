"""Rooms for the formats that store no floors."""

from dataclasses import replace

import numpy as np
import shapely

from ..core.layout import Layout, Room, Wall
from ..rooms import enclosed, make_rooms
from .storeys import storeys

WIDEST_GAP = 0.1  # m, between two walls that still close a room


def with_rooms(layout: Layout) -> Layout:
    """The layout with a room wherever its walls close."""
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
