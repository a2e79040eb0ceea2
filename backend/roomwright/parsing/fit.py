"""From proposals to a layout: walls on their points, corners closed, openings in their walls, and rooms."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ..core.layout import Layout, Wall
from .blocks import settle_blocks
from .corners import closed, neighbours, undoubled
from .faces import fit_wall, straight_parts
from .floors import find_rooms
from .gaps import bridged
from .openings import place_holes
from .points import PointGrid
from .proposals import Proposals


def fit(proposals: Proposals, grid: PointGrid, top: float, ceiling: bool) -> Layout:
    """One storey at z = 0. `top` is the height of its `ceiling`, or else of its highest points."""
    decoded = float(np.median([wall.height for wall in proposals.walls] or [top]))
    height = top if ceiling else max(top, decoded)

    def fitted(walls: Sequence[Wall]) -> list[Wall]:
        return list(filter(None, (fit_wall(wall, grid, top) for wall in walls)))

    walls = fitted([part for wall in undoubled(proposals.walls) for part in straight_parts(wall, grid, top)])
    walls, links = bridged(closed(undoubled(walls)), grid, top)
    walls = _attached(undoubled(closed(walls + fitted(links))))
    walls = [replace(wall, id=index, height=height) for index, wall in enumerate(walls)]
    if not walls:
        return Layout()
    openings = place_holes(proposals, walls, grid)
    return Layout(
        tuple(walls), tuple(openings), settle_blocks(proposals.blocks, walls), find_rooms(walls, grid, height)
    )


def unfitted(proposals: Proposals) -> Layout:
    """The proposals as they are, to measure what the fit adds."""
    walls = tuple(replace(wall, id=index) for index, wall in enumerate(proposals.walls))
    blocks = tuple(replace(block, id=index) for index, block in enumerate(proposals.blocks))
    return Layout(walls, tuple(place_holes(proposals, walls, None)), blocks)


def _attached(walls: list[Wall]) -> list[Wall]:
    """Without the short scraps that touch no other wall."""
    touching = set(neighbours(walls, 0.15)[:, 0].tolist())
    return [wall for index, wall in enumerate(walls) if index in touching or wall.length > 1.0]
