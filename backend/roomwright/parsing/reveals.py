"""A wall seen from the front. A real opening has a reveal, a frame or a pane behind the face; a shadow has none."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from ..core.layout import Opening, Wall
from .points import PointGrid, binned

STEP = 0.05  # m: the cells in which windows are looked for
LOWEST_SILL = 0.35  # m
DOOR_WIDTHS, DOOR_HEIGHT = (0.6, 1.3), 2.05  # m
FURNITURE = 0.04  # m: what stands this far before a wall is not its door


@dataclass(frozen=True)
class Elevation:
    spots: np.ndarray  # (2, n): along the wall, and up
    proud: np.ndarray  # (n,) how far before the better-seen face; negative behind it
    noise: float  # the median distance of that face's points from it

    @classmethod
    def of(cls, wall: Wall, grid: PointGrid) -> "Elevation":
        along, left, z = grid.beside(wall, wall.thickness / 2 + 0.6)
        right, other = (np.count_nonzero(np.abs(side * left - wall.thickness / 2) < 0.03) for side in (-1, 1))
        proud = (-left if right > other else left) - wall.thickness / 2
        near = np.abs(proud[np.abs(proud) < 0.04])
        return cls(np.array([along, z]), proud, float(np.median(near)) if len(near) else 0.04)


def is_imagined(opening: Opening, view: Elevation) -> bool:
    """Whether nothing lies behind the face there, and the wall is whole, hidden, or unscanned all around."""
    near = np.abs(view.spots[0] - opening.along) < opening.width / 2 + 0.3
    spots, proud = view.spots.compress(near, 1), view.proud[near]

    def seen(chosen: np.ndarray, margin: float) -> np.ndarray:
        low = opening.along - opening.width / 2 - margin, opening.sill - margin
        high = opening.along + opening.width / 2 + margin, opening.sill + opening.height + margin
        columns, rows = (max(round((stop - start) / 0.15), 1) for start, stop in zip(low, high, strict=True))
        return binned(spots.compress(chosen, 1), (columns, rows), low, high) > 0

    if seen((proud < -0.025) & (proud > -0.5), 0.05).mean() > 0.055:
        return False
    around = seen(np.abs(proud) < 0.06, 0.3)
    framed = (around.sum() - around[2:-2, 2:-2].sum()) / (around.size - around[2:-2, 2:-2].size)
    return seen(proud > -0.015, -0.1).mean() > 0.6 or framed < 0.55


def bare_windows(wall: Wall, view: Elevation) -> list[Opening]:
    """Holes in the face that have a reveal, and wall under them."""
    proud, rough = view.proud, max(0.018, 4 * view.noise)
    shape = max(round(wall.length / STEP), 1), max(int(wall.height / STEP) - 1, 1)
    face, reveal, before = (
        binned(view.spots.compress(chosen, 1), shape, (0, 0), (wall.length, shape[1] * STEP)) > 0
        for chosen in (np.abs(proud) < rough, (proud < -rough - 0.005) & (proud > 0.02 - wall.thickness), proud > 0.04)
    )
    solid, covered = (ndimage.grey_closing(cells, (5, 3)) for cells in (face, face | before))
    empty = ndimage.grey_closing(~covered, (3, 1))  # across mullions
    found = []
    for columns, rows in ndimage.find_objects(ndimage.label(empty)[0]):
        start, stop = (column * wall.length / shape[0] for column in (columns.start, columns.stop))
        sill, top = rows.start * STEP, rows.stop * STEP
        if sill < LOWEST_SILL or stop - start < 0.35 or empty[columns, rows].mean() < 0.7:
            continue
        revealed = reveal[columns, rows.start - 1 : rows.stop + 2].any(1).mean()
        if revealed > 0.3 and solid[columns, rows.start - 5 : rows.start].mean() > 0.7:
            found.append(Opening(0, "window", wall.id, (start + stop) / 2, sill, stop - start, top - sill))
    return found


def shut_doors(wall: Wall, view: Elevation) -> list[Opening]:
    """Door-sized panels that stand a centimetre or two off the face, from the floor up to a lintel that does not."""
    near = np.abs(view.proud) < 0.05
    spots, proud, count = view.spots.compress(near, 1), view.proud[near], max(round(wall.length / 0.1), 1)

    def offsets(low: float, high: float) -> np.ndarray:
        counts, sums = (binned(spots, (count, 1), (0, low), (wall.length, high), w)[:, 0] for w in (None, proud))
        return np.where(counts > 0, sums, np.nan) / counts.clip(1)

    body, found = offsets(0.6, 1.9), []
    for sign in (-1, 1):
        for (run,) in ndimage.find_objects(ndimage.label(sign * body > max(0.006, 2 * view.noise))[0]):
            start, stop = (column * wall.length / count for column in (run.start, run.stop))
            step = np.median(body[run])
            if DOOR_WIDTHS[0] < stop - start < DOOR_WIDTHS[1] and step + 2 * view.noise < FURNITURE:
                foot, lintel = offsets(0.15, 0.6)[run] - step, offsets(DOOR_HEIGHT + 0.15, wall.height - 0.08)[run]
                if (np.abs([foot, lintel]) < abs(step) / 2).mean(1).min() > 0.6:
                    found.append(Opening(0, "door", wall.id, (start + stop) / 2, 0.0, stop - start, DOOR_HEIGHT))
    return found
