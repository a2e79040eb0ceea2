"""Makes a sampled field one solid body, and says how much was wrong with it."""

import numpy as np
from scipy import ndimage

from .lattice import CELLS


def cleaned(coverage: np.ndarray, mirrored: bool) -> tuple[np.ndarray, float]:
    """The coverage without crumbs or hollows, and its fault: below 1 for a piece that is fit to keep."""
    bodies, count = ndimage.label(coverage > 0.5)
    if not count:
        return np.ones(CELLS, np.float32), np.inf
    volumes = np.bincount(bodies.ravel())[1:]
    body = bodies == volumes.argmax() + 1
    spaces = ndimage.label(np.pad(~body, ((not mirrored, 1), (1, 1), (1, 1)), constant_values=True))[0]
    air = (spaces == spaces[-1, -1, -1])[int(not mirrored) : -1, 1:-1, 1:-1]
    coverage = np.where(air, np.where(bodies > 0, 0, coverage), np.where(body, coverage, 1))
    return coverage, (volumes.sum() - volumes.max()) / 40
