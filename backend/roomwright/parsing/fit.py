"""From proposals to a layout: walls on their points, corners closed, openings in their walls, and rooms."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import shapely

from ..core.layout import Block, Layout, Wall
from .corners import closed, neighbours, undoubled
from .faces import fit_wall
from .floors import find_rooms
from .openings import place_holes
from .points import PointGrid
from .proposals import Proposals

SIDES = (0.1, 3.5)  # m: what counts as a block


def fit(proposals: Proposals, grid: PointGrid, top: float, ceiling: bool) -> Layout:
    """One storey at z = 0. `top` is the height of its `ceiling`, or else of its highest points."""
    decoded = float(np.median([wall.height for wall in proposals.walls] or [top]))
    height = top if ceiling else max(top, decoded)
    fitted = (fit_wall(wall, grid, top) for wall in undoubled(proposals.walls))
    walls = _attached(undoubled(closed(undoubled([wall for wall in fitted if wall]))))
    walls = [replace(wall, id=index, height=height) for index, wall in enumerate(walls)]
    if not walls:
        return Layout()
    openings = place_holes(proposals.holes, walls, grid)
    return Layout(tuple(walls), tuple(openings), _distinct(proposals.blocks), find_rooms(walls, grid, height))


def unfitted(proposals: Proposals) -> Layout:
    """The proposals as they are, to measure what the fit adds."""
    walls = tuple(replace(wall, id=index) for index, wall in enumerate(proposals.walls))
    blocks = tuple(replace(block, id=index) for index, block in enumerate(proposals.blocks))
    return Layout(walls, tuple(place_holes(proposals.holes, walls, None)), blocks)


def _attached(walls: list[Wall]) -> list[Wall]:
    """Without the short scraps that touch no other wall."""
    touching = set(neighbours(walls, 0.15)[:, 0].tolist())
    return [wall for index, wall in enumerate(walls) if index in touching or wall.length > 1.0]


def _distinct(blocks: Sequence[Block]) -> tuple[Block, ...]:
    """Drops each block that mostly shares its space with an earlier one."""
    sized = [
        replace(b, size=tuple(np.clip(b.size, *SIDES).tolist()), angle=math.remainder(b.angle, math.tau))
        for b in blocks
    ]
    shapes = shapely.polygons(np.array([block.corners for block in sized]).reshape(-1, 4, 2))
    first, second = shapely.STRtree(shapes).query(shapes, "intersects")
    shared = shapely.area(shapely.intersection(shapes[first], shapes[second]))
    dropped: set[int] = set()
    for i, j, area in sorted(zip(first.tolist(), second.tolist(), shared, strict=True)):
        a, b = sized[i], sized[j]
        rise = min(a.base[2] + a.size[2], b.base[2] + b.size[2]) - max(a.base[2], b.base[2])
        smaller, larger = sorted((math.prod(a.size), math.prod(b.size)))
        if i < j and i not in dropped and area * rise > 0.45 * (smaller if a.kind == b.kind else larger):
            dropped.add(j)
    return tuple(
        replace(block, id=index) for index, block in enumerate(b for i, b in enumerate(sized) if i not in dropped)
    )
