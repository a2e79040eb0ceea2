"""From proposals to a layout: walls on their points, corners closed, openings in their walls, and rooms."""

from dataclasses import replace

import numpy as np

from ..core.layout import Layout, Wall
from .blocks import settle_blocks
from .corners import closed, loose_ends, undoubled
from .curves import evened, straight_parts
from .faces import coverage, fit_wall
from .floors import find_rooms
from .gaps import behind_cupboards, run_on
from .openings import place_holes
from .points import PointGrid
from .proposals import Proposals

SHORT = 1.4  # m


def fit(proposals: Proposals, grid: PointGrid, top: float, ceiling: bool) -> Layout:
    """One storey at z = 0. `top` is the height of its `ceiling`, or else of its highest points."""
    decoded = float(np.median([wall.height for wall in proposals.walls] or [top]))
    height = top if ceiling else max(top, decoded)

    parts = (part for wall in undoubled(proposals.walls) for part in straight_parts(wall, grid, top))
    walls = closed(undoubled([wall for part in parts if (wall := fit_wall(part, grid, top))]))
    walls = closed(behind_cupboards(run_on(walls, grid, top), grid))
    walls = evened(walls, proposals.open_spots, grid, top)
    walls = _without_scraps(undoubled(closed(walls)), grid, top)
    walls = [replace(wall, id=index, height=height) for index, wall in enumerate(walls)]
    if not walls:
        return Layout()
    openings = place_holes(proposals, walls, grid)
    return Layout(
        tuple(walls), tuple(openings), settle_blocks(proposals.blocks, walls, grid), find_rooms(walls, grid, height)
    )


def unfitted(proposals: Proposals) -> Layout:
    """The proposals as they are, to measure what the fit adds."""
    walls = tuple(replace(wall, id=index) for index, wall in enumerate(proposals.walls))
    blocks = tuple(replace(block, id=index) for index, block in enumerate(proposals.blocks))
    return Layout(walls, tuple(place_holes(proposals, walls, None)), blocks)


def _without_scraps(walls: list[Wall], grid: PointGrid, top: float) -> list[Wall]:
    """Short walls need more to be believed: points on most of them, and neighbours at their ends."""
    loose = loose_ends(walls)
    shortest = [(0.2, 0.5, 1.0)[((i, 0) in loose) + ((i, 1) in loose)] for i in range(len(walls))]
    return [
        wall
        for wall, least in zip(walls, shortest, strict=True)
        if wall.length > SHORT or (wall.length > least and coverage(wall, grid, top) > (0.3 if least < 0.3 else 0.55))
    ]
