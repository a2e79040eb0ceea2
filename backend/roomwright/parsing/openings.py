"""Gives each proposed door and window to its wall, and moves its edges to where the wall's points stop."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ..core.layout import Opening, Wall
from ..core.nearby import Nearby
from .points import PointGrid
from .proposals import Hole

SMALLEST = 0.2  # m
SEARCH = 0.12  # m from a proposed edge


def place_holes(holes: Sequence[Hole], walls: Sequence[Wall], grid: PointGrid | None) -> list[Opening]:
    """Openings that lie within their walls and do not overlap. Without `grid`, their edges stay as proposed."""
    nearby = Nearby((wall, (wall.a, wall.b), 0.4) for wall in walls)
    held: dict[int, list[Opening]] = defaultdict(list)
    for hole in holes:
        wall = min(nearby.at(hole.centre), key=lambda wall: _misfit(hole, wall), default=None)
        if wall is None or _misfit(hole, wall) > 0.3 + hole.width / 4:
            continue
        along = float(wall.local(hole.centre)[0])
        edges = np.array(
            [[along - hole.width / 2, along + hole.width / 2], [hole.sill * (hole.kind == "window"), hole.top]]
        )
        edges = edges if grid is None else _sharpened(edges, wall, grid)
        (start, stop), (sill, top) = edges.clip([[0.04], [0.0]], [[wall.length - 0.04], [wall.height]]).tolist()
        for other in held[wall.id]:
            if sill > other.sill + other.height - 0.15:  # a light over a door
                sill = max(sill, other.sill + other.height + 0.02)
                continue
            if top < other.sill + 0.15:
                top = min(top, other.sill - 0.02)
                continue
            low, high = other.along - other.width / 2 - 0.02, other.along + other.width / 2 + 0.02
            start, stop = (start, min(stop, low)) if along < other.along else (max(start, high), stop)
        if min(stop - start, top - sill) > SMALLEST and stop - start > 0.6 * hole.width:
            held[wall.id].append(Opening(0, hole.kind, wall.id, (start + stop) / 2, sill, stop - start, top - sill))
    return [replace(opening, id=i) for i, opening in enumerate(o for wall in walls for o in held[wall.id])]


def _misfit(hole: Hole, wall: Wall) -> float:
    along, left = wall.local(hole.centre)
    return abs(left) + max(0, abs(along - wall.length / 2) + hole.width / 2 - wall.length / 2) / 2


def _sharpened(edges: np.ndarray, wall: Wall, grid: PointGrid) -> np.ndarray:
    """`edges` is ((start, stop), (sill, top))."""
    start, stop = edges[0, 0] - 0.3, edges[0, 1] + 0.3
    along, left, z = grid.beside(replace(wall, a=wall.at(start), b=wall.at(stop)), wall.thickness / 2 + 0.02)
    spots = np.stack([along + start, z])[:, np.abs(left) > wall.thickness / 2 - 0.015]
    sharp = edges.copy()
    for axis, end in ((0, 0), (0, 1), (1, 0), (1, 1)):
        across, (low, high) = spots[1 - axis], edges[1 - axis]
        inward = np.sort(
            (spots[axis, (across > low + 0.12) & (across < high - 0.12)] - edges[axis, end]) * (1 - 2 * end)
        )
        places = np.arange(-SEARCH, SEARCH, 0.005)
        solid, empty = np.diff(np.searchsorted(inward, places + np.array([[-0.1], [0], [0.1]])), axis=0)
        best = np.argmax(solid - 3 * empty)
        if edges[axis, end] > 0 and np.ptp(edges[axis]) > 4 * SEARCH and solid[best] > 8 + 5 * empty[best]:
            sharp[axis, end] += places[best] * (1 - 2 * end)
    return sharp
