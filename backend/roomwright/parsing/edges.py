"""The points decide an opening's edges: it is where its wall's face is missing."""

from dataclasses import replace

import numpy as np
from scipy import ndimage

from ..core.layout import Opening, Wall
from .points import PointGrid, binned, occupied

COLUMN, ROW = 0.1, 0.17  # m: the cells in which a face is looked for
FLUSH = 0.007  # m: a cell's points lie on the face if their mean is this near it, or as near as the wall around
SEARCH, SILL_SEARCH = 0.25, 0.6  # m from a proposed edge
FRAME = 0.04  # m of an opening that its frame fills, on each side


def measured(opening: Opening, wall: Wall, grid: PointGrid) -> list[Opening]:
    """The opening with its edges on the points: in parts if piers divide it, and none if the wall is whole there."""
    start = opening.along - opening.width / 2 - 0.4
    along, left, z = grid.beside(replace(wall, a=wall.at(start), b=wall.at(start + opening.width + 0.8)), 0.7)
    spots, proud = np.stack([along + start, z]), np.abs(left) - wall.thickness / 2
    parts = _between_piers(opening, spots, proud)
    if opening.kind == "door":  # it may be shut flush with its wall
        parts = [part for part in parts if part.width > 0.55] or [opening]
        parts = [half for part in parts for half in _either_side_of_a_post(part, spots.compress(proud < 0.03, 1))]
    face = spots.compress(np.abs(proud) < 0.018, 1)
    return [_to_the_floor(_sharpened(part, face), spots, proud) for part in parts]


def _between_piers(opening: Opening, spots: np.ndarray, proud: np.ndarray) -> list[Opening]:
    start, near = opening.along - opening.width / 2, np.abs(proud) < 0.05
    shape = max(round(opening.width / COLUMN), 1), max(round(opening.height * 0.7 / ROW), 1)
    low, high = (
        (start, opening.sill + 0.15 * opening.height),
        (start + opening.width, opening.sill + 0.85 * opening.height),
    )
    counts, sums = (binned(spots.compress(near, 1), shape, low, high, weights) for weights in (None, proud[near]))
    around = near & (spots[1] > 0.2) & (np.abs(spots[0] - opening.along) > opening.width / 2 + 0.1)
    flush = max(FLUSH, 2 * float(np.median(np.abs(proud[around]))) if around.any() else 0)
    solid = ((counts > 0) & (np.abs(sums) < flush * counts)).mean(1) > 0.7
    # A post between two leaves is narrower than a pier.
    wall = ndimage.maximum_filter1d(ndimage.minimum_filter1d(np.r_[True, solid, True], 3), 3)[1:-1]
    step = opening.width / shape[0]
    runs = [run for (run,) in ndimage.find_objects(ndimage.label(~wall)[0]) if (run.stop - run.start) * step > 0.33]
    return [
        replace(opening, along=start + (r.start + r.stop) / 2 * step, width=(r.stop - r.start) * step) for r in runs
    ]


def _either_side_of_a_post(door: Opening, within: np.ndarray) -> list[Opening]:
    """Two doors, if both halves stand open down to the floor and a post stays between them."""
    off, z = np.abs(within[0] - door.along), within[1]
    post = occupied(z[(off < 0.12) & (z > 0.2) & (z < door.height - 0.2)], ROW) * ROW > 0.8 * (door.height - 0.4)
    halves = np.abs(off - door.width / 4) < door.width / 10
    if door.width < 1.4 or not post or (halves & (z > 0.04) & (z < door.height - 0.3)).sum() > 5:
        return [door]
    return [replace(door, along=door.along + side * door.width / 4, width=door.width / 2) for side in (-1, 1)]


def _to_the_floor(opening: Opening, spots: np.ndarray, proud: np.ndarray) -> Opening:
    """A window becomes a door if it reaches the floor, or the floor is seen right up to it and no wall under it."""
    if opening.kind == "door" or opening.sill > 1.3 or opening.height < 0.9 or opening.width < 0.6:
        return opening
    before = (np.abs(spots[0] - opening.along) < opening.width / 2 - 0.15) & (proud < 0.55)
    along, z = spots.compress(before, 1)
    floor, under = (
        occupied(along[chosen], COLUMN) * COLUMN / (opening.width - 0.3)
        for chosen in ((z < 0.05) & (proud[before] > 0) & (proud[before] < 0.15), (z > 0.3) & (z < opening.sill))
    )
    if opening.sill < 0.27 or (floor > 0.8 and under < 0.45):
        return replace(opening, kind="door", sill=0.0, height=opening.sill + opening.height)
    return opening


def _sharpened(opening: Opening, face: np.ndarray) -> Opening:
    """Moves each edge to where the face's (2, n) points stop, if they clearly do."""
    half = opening.width / 2
    edges = np.array([[opening.along - half, opening.along + half], [opening.sill, opening.sill + opening.height]])
    for axis, end in ((0, 0), (0, 1), (1, 0), (1, 1)):
        across, (low, high), sign = face[1 - axis], edges[1 - axis], 1 - 2 * end
        inward = np.sort((face[axis, (across > low + 0.12) & (across < high - 0.12)] - edges[axis, end]) * sign)
        search = SILL_SEARCH if (axis, end) == (1, 0) else SEARCH
        places = np.arange(-search, min(search, np.ptp(edges[axis]) / 2 - 0.1), 0.005)
        solid, empty = np.diff(np.searchsorted(inward, places + np.array([[-0.15], [0], [0.15]])), axis=0)
        best = np.argmax((solid - 3 * empty) * (1 - np.abs(places) / 2)) if len(places) else None
        if best is not None and (axis, end, opening.kind) != (1, 0, "door") and solid[best] > 8 + 3.5 * empty[best]:
            edges[axis, end] += (places[best] - FRAME) * sign
    (start, stop), (sill, top) = edges.tolist()
    return replace(opening, along=(start + stop) / 2, width=stop - start, sill=sill, height=top - sill)
