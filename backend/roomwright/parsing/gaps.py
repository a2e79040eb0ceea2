"""Closes the gaps that the network left in walls, where the points allow it."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ..core.layout import Wall
from .corners import PARALLEL, distance, loose_ends, near_each, neighbours
from .points import PointGrid, occupied

WIDEST = 1.4  # m
CUPBOARD = 0.85  # m: a narrower recess in an outer wall is taken for a void inside it
STEP = 0.1


def run_on(walls: Sequence[Wall], grid: PointGrid, top: float) -> list[Wall]:
    """The walls with their loose ends run on to the next wall."""
    walls, near = list(walls), near_each(walls, 1.5 * WIDEST)
    for i, end in loose_ends(walls):
        wall = walls[i] if end else replace(walls[i], a=walls[i].b, b=walls[i].a)
        reach = min((_onward(wall, walls[j]) for j in near[i]), default=math.inf)
        if reach < WIDEST:
            gap = replace(wall, a=wall.b, b=wall.at(wall.length + reach))
            if _shows_wall(gap, grid, top) or _hides_nothing(gap, grid):
                walls[i] = replace(wall, b=gap.b) if end else replace(walls[i], a=gap.b)
    return walls


def behind_cupboards(walls: Sequence[Wall], grid: PointGrid) -> list[Wall]:
    """The walls, with each outer one run on behind a cupboard that was never opened."""
    walls, pairs = list(walls), neighbours(walls, CUPBOARD + 0.05)
    for i, j in pairs[pairs[:, 0] < pairs[:, 1]]:
        wall = walls[i]
        along, left = wall.local((walls[j].a, walls[j].b)).T
        start, stop = (wall.length, along.min()) if along.mean() > 0 else (along.max(), 0)
        if np.abs(left).max() < 0.04 and 0.3 < stop - start < CUPBOARD:
            gap = replace(wall, a=wall.at(start + 0.12), b=wall.at(stop - 0.12))
            if not grid.beside(gap, 0.5).size:
                walls[i] = replace(wall, a=wall.at(min(start, 0)), b=wall.at(max(stop, wall.length)))
    return walls


def _onward(wall: Wall, other: Wall) -> float:
    """How far past its end `b` the wall would reach the other, or the line of one that stops just short."""
    (first, first_left), (second, second_left) = wall.local((other.a, other.b))
    if abs(second_left - first_left) < PARALLEL * other.length:
        reach = min(first, second) - wall.length if abs(first_left) < 0.1 else math.inf
    else:
        reach = first + (second - first) * first_left / (first_left - second_left) - wall.length
        reach = reach if distance(other, wall.at(wall.length + reach)) < 0.5 else math.inf
    return reach if reach > 0.01 else math.inf


def _covered(along: np.ndarray, wall: Wall) -> float:
    return occupied(along, STEP) / (wall.length // STEP + 1)


def _shows_wall(gap: Wall, grid: PointGrid, top: float) -> bool:
    """Whether something stands along it just under the ceiling, where furniture seldom reaches."""
    along, _, z = grid.beside(gap, gap.thickness / 2 + 0.05)
    return _covered(along[(z > top - 0.35) & (z < top - 0.08)], gap) > 0.7


def _hides_nothing(gap: Wall, grid: PointGrid) -> bool:
    """Whether one side of it was never seen, so that it lies on the scan's outline."""
    along, left, _ = grid.beside(gap, 0.6)
    return min(_covered(along[side * left > gap.thickness / 2 + 0.15], gap) for side in (-1, 1)) < 0.25
