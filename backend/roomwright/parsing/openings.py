"""Gives each proposed door and window to its wall, so that it lies within it and overlaps no other."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace

from ..core.layout import Opening, Wall
from ..core.nearby import Nearby
from .edges import measured
from .glow import glowing_holes
from .points import PointGrid
from .proposals import Hole, Proposals
from .reveals import Elevation, bare_windows, is_imagined, shut_doors

SMALLEST = {"door": 0.45, "window": 0.2}  # m
SLIT_SILL, SLIT_HEIGHT = 1.22, 0.92  # m: the network sees from above, and misjudges such high, low windows
MARGIN = 0.02  # m between two openings


def place_holes(proposals: Proposals, walls: Sequence[Wall], grid: PointGrid | None) -> list[Opening]:
    """Without `grid`, the openings are only the network's, as it gave them."""
    nearby = Nearby((wall, (wall.a, wall.b), 0.4) for wall in walls)
    proposed: dict[int, list[Opening]] = defaultdict(list)
    for hole in (*glowing_holes(proposals.glow, walls), *proposals.holes):  # The maps' are the more exact.
        wall = min(nearby.at(hole.centre), key=lambda wall: _misfit(hole, wall), default=None)
        if wall is not None and _misfit(hole, wall) <= 0.3 + hole.width / 4:
            along, sill = float(wall.local(hole.centre)[0]), hole.sill * (hole.kind == "window")
            proposed[wall.id].append(Opening(0, hole.kind, wall.id, along, sill, hole.width, hole.top - sill))
    openings = (opening for wall in walls for opening in _openings(wall, proposed[wall.id], grid))
    return [replace(opening, id=index) for index, opening in enumerate(openings)]


def _openings(wall: Wall, proposed: Sequence[Opening], grid: PointGrid | None) -> list[Opening]:
    """Those that were proposed and those that only the points show. Of two in one place, the earlier stays."""
    held: list[Opening] = []

    def hold(openings: Iterable[Opening]) -> None:
        for opening in openings:
            held.extend(_trimmed(opening, wall, held))

    if grid is None:
        hold(proposed)
        return held
    view = Elevation.of(wall, grid)
    bare = bare_windows(wall, view)
    hold(window for window in bare if window.sill > SLIT_SILL and window.height < SLIT_HEIGHT)
    for opening in proposed:
        if _trimmed(opening, wall, held):
            hold(part for part in measured(opening, wall, grid) if not is_imagined(part, view))
    hold([*bare, *shut_doors(wall, view)])
    return held


def _misfit(hole: Hole, wall: Wall) -> float:
    along, left = wall.local(hole.centre)
    return abs(left) + max(0, abs(along - wall.length / 2) + hole.width / 2 - wall.length / 2) / 2


def _trimmed(opening: Opening, wall: Wall, others: Sequence[Opening]) -> list[Opening]:
    """The opening cut back to the free part of its wall, or nothing if too little of it is left."""
    start, stop = (
        max(opening.along - opening.width / 2, 0.04),
        min(opening.along + opening.width / 2, wall.length - 0.04),
    )
    sill, top = max(opening.sill, 0.0), min(opening.sill + opening.height, wall.height)
    for other in others:
        low, high = other.along - other.width / 2 - MARGIN, other.along + other.width / 2 + MARGIN
        if stop <= low or start >= high:
            continue
        if sill > other.sill + other.height - 0.15:  # a light over a door
            sill = max(sill, other.sill + other.height + MARGIN)
        elif top < other.sill + 0.15:
            top = min(top, other.sill - MARGIN)
        else:
            start, stop = (start, low) if opening.along < other.along else (high, stop)
    if min(stop - start, top - sill) < SMALLEST[opening.kind] or stop - start < 0.7 * opening.width:
        return []
    return [replace(opening, along=(start + stop) / 2, width=stop - start, sill=sill, height=top - sill)]
