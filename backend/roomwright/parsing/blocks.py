"""Settles proposed blocks among the fitted walls: square to them, out of them, on points, and none twice."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import shapely

from ..core.layout import Block, Wall, turn
from ..core.nearby import Nearby
from ..rooms import footprint
from .points import PointGrid

SIDES = (0.1, 3.5)  # m: what counts as a block
LOOSE = ("chair", "armchair", "stool", "table")  # kinds that often stand askew
SQUARE_WITHIN = {True: math.radians(9), False: math.radians(45)}  # by whether the kind is loose


def settle_blocks(blocks: Sequence[Block], walls: Sequence[Wall], grid: PointGrid) -> tuple[Block, ...]:
    nearby = Nearby(((wall, footprint(wall)), (wall.a, wall.b), 2.5) for wall in walls)
    settled = []
    for block in blocks:
        centre = shapely.Point(block.base[:2])
        near = sorted(nearby.at(block.base[:2]), key=lambda entry: entry[1].distance(centre))[:4]
        skews = [math.remainder(wall.angle - block.angle, math.pi / 2) for wall, _ in near[:2]]
        skew = min(skews, key=abs, default=0.0)
        angle = block.angle + skew * (abs(skew) < SQUARE_WITHIN[block.kind in LOOSE])
        block = replace(block, angle=math.remainder(angle, math.tau))
        outline = shapely.polygons(block.corners)
        for wall, shape in near:
            if shape.intersects(outline):
                block = _out_of(block, wall)
        if _is_seen(block, grid):
            settled.append(replace(block, size=tuple(np.clip(block.size, *SIDES).tolist())))
    return tuple(replace(block, id=index) for index, block in enumerate(_distinct(settled)))


def _is_seen(block: Block, grid: PointGrid) -> bool:
    corners = block.corners
    points = grid.within(corners.min(0), corners.max(0)).T - np.array(block.base)[:, None]
    (across, back), z = np.abs(turn(-block.angle) @ points[:2]), points[2]
    width, depth, height = block.size
    return ((across < width / 2 + 0.05) & (back < depth / 2 + 0.05) & (z > 0.1) & (z < height + 0.1)).sum() >= 5


def _out_of(block: Block, wall: Wall) -> Block:
    """Takes half of a shallow overlap off the block's size, and moves it by the rest."""
    along, left = wall.local(block.base[:2])
    outward = wall.axes[1] * math.copysign(1, left)
    depth = wall.thickness / 2 - float(((block.corners - wall.a) @ outward).min())
    if not (0 < along < wall.length and 0 < depth < 0.6):
        return block
    shrink = np.where(np.abs(outward @ turn(block.angle)) > 0.99, depth / 2, 0)
    x, y = (block.base[:2] + outward * (depth - shrink.sum() / 2)).tolist()
    return replace(block, base=(x, y, block.base[2]), size=tuple(np.subtract(block.size, [*shrink, 0]).tolist()))


def _distinct(blocks: Sequence[Block]) -> list[Block]:
    """Drops each block that mostly shares its space with an earlier one."""
    shapes = shapely.polygons(np.array([block.corners for block in blocks]).reshape(-1, 4, 2))
    first, second = shapely.STRtree(shapes).query(shapes, "intersects")
    shared = shapely.area(shapely.intersection(shapes[first], shapes[second]))
    dropped: set[int] = set()
    for i, j, area in sorted(zip(first.tolist(), second.tolist(), shared, strict=True)):
        a, b = blocks[i], blocks[j]
        rise = min(a.base[2] + a.size[2], b.base[2] + b.size[2]) - max(a.base[2], b.base[2])
        smaller, larger = sorted((math.prod(a.size), math.prod(b.size)))
        tucked = {a.kind, b.kind} & {"chair", "stool"} and {a.kind, b.kind} & {"table", "desk"}
        if i < j and i not in dropped and area * rise > 0.45 * (larger if tucked else smaller):
            dropped.add(j)
    return [block for index, block in enumerate(blocks) if index not in dropped]
