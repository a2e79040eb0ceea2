"""Makes a sampled field one solid body with clean flat faces, and says how much was wrong with it."""

import numpy as np
from scipy import ndimage

from .lattice import CELLS
from .surface import SURE

CRUMB = 40  # cells: more than this, loose, is a broken part
LEAST_SPAN = 0.8  # of the block along each axis; less means that legs or a back are missing
SMALLEST_CURVE = 40  # cells


def cleaned(coverage: np.ndarray, mirrored: bool) -> tuple[np.ndarray, float]:
    """The coverage without blemishes, crumbs or hollows, and its fault: below 1 for a piece that is fit to keep."""
    bodies, count = ndimage.label(coverage > 0.5)
    if not count:
        return np.ones(CELLS, np.float32), np.inf
    volumes = np.bincount(bodies.ravel())[1:]
    body = bodies == volumes.argmax() + 1
    spaces = ndimage.label(np.pad(~body, ((int(not mirrored), 1), (1, 1), (1, 1)), constant_values=True))[0]
    air = (spaces == spaces[-1, -1, -1])[int(not mirrored) : -1, 1:-1, 1:-1]
    coverage = np.where(air, np.where(bodies > 0, 0, coverage), np.where(body, coverage, 1))
    span = min(body.any(across).mean() for across in ((1, 2), (0, 2), (0, 1)))
    return _without_blemishes(coverage), (volumes.sum() - volumes.max()) / CRUMB + (span < LEAST_SPAN) / span


def _without_blemishes(coverage: np.ndarray) -> np.ndarray:
    """Rounds patches of part-filled cells that are no curve: a curve is large, and takes all values evenly."""
    partial = np.nonzero(np.abs(coverage - 0.5) < 0.5 - SURE)
    # Patches are joined across a few cells, since a thin rim is whole cells wherever it runs along the lattice.
    clumps, touched = tuple(index // 4 for index in partial), np.zeros(np.floor_divide(CELLS, 4), bool)
    touched[clumps] = True
    patches, values = ndimage.label(touched, np.ones((3, 3, 3)))[0][clumps], coverage[partial]
    sizes, middling = np.bincount(patches), np.bincount(patches, np.abs(values - 0.5) < 0.2)
    curve = (sizes >= SMALLEST_CURVE) & (middling > 0.25 * sizes)
    coverage[partial] = np.where(curve[patches], values, values > 0.5)
    return coverage
