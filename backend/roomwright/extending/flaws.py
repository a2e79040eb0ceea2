"""What is wrong with a drawn patch, at each site. The flawed spots are drawn again."""

import numpy as np
from scipy import ndimage

from roomwright_models.plan import DOOR, OPEN, OUTSIDE, WALL

from .lattice import CELL

VAST = (36.0, 80.0)  # m², by style: a larger room is a flaw


def untidy(patch: np.ndarray, chosen: np.ndarray, style: int) -> np.ndarray:
    """Loose ends, jogs, missing walls and vast rooms, near the edges where the model could choose a wall."""
    found, wall, free = np.zeros(patch.shape), patch >= WALL, chosen & 1 << OPEN > 0
    arms = np.array([wall[1:-2:2, 2::2], wall[3::2, 2::2], wall[2::2, 1:-2:2], wall[2::2, 3::2]])
    near = free[1:-2:2, 2::2] | free[3::2, 2::2] | free[2::2, 1:-2:2] | free[2::2, 3::2]
    found[2::2, 2::2] = near * ((arms.sum(0) == 1) + 0.3 * (arms.sum(0) == 2) * (arms[0] != arms[1]))
    passable = free & ~wall
    for sites, way, out in ((patch, passable, found), (patch.T, passable.T, found.T)):
        out[2::2, 1::2] = 0.1 * (sites[1:-2:2, 1::2] != sites[3::2, 1::2]) * way[2::2, 1::2]
    passable[1::2, 1::2] = True
    rooms = ndimage.label(passable)[0][1::2, 1::2]
    found[1::2, 1::2] = 0.2 * CELL**2 * np.maximum(1 - VAST[style] / CELL**2 / np.bincount(rooms.ravel())[rooms], 0)
    return found


def cut_off(patch: np.ndarray, chosen: np.ndarray, style: int) -> np.ndarray:
    """One flaw for each group of rooms that no door joins to the largest, and that does not leave the patch."""
    passable = (patch == OPEN) | (patch == DOOR)
    passable[::2, ::2], passable[1::2, 1::2] = False, patch[1::2, 1::2] != OUTSIDE
    groups, count = ndimage.label(passable)
    cells, rim = groups[1::2, 1::2], np.r_[groups[0], groups[:, 0], groups[-1], groups[:, -1]]
    sizes = np.bincount(cells[cells > 0], minlength=count + 1)
    mendable = np.zeros(count + 1, bool)
    mendable[groups[ndimage.binary_dilation(chosen & 1 << DOOR > 0)]] = True
    mendable[np.r_[0, sizes.argmax(), rim]] = False
    found = np.zeros(patch.shape)
    found[1::2, 1::2] = (mendable / np.maximum(sizes, 1))[cells]
    return found
