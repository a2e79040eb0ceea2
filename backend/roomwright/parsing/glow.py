"""Doors and windows as the dense maps see them, read off along each wall."""

from collections.abc import Iterator, Sequence

import numpy as np
from scipy import ndimage
from scipy.spatial import KDTree

from ..core.layout import Wall
from .corners import neighbours
from .proposals import Hole

STEP = 0.05  # m
FAINT, BRIGHT = 0.35, 0.5  # the heat at an opening's edge, and the least along its middle
HALO = 0.2  # m by which the heat is wider than its opening


def glowing_holes(glow: np.ndarray, walls: Sequence[Wall]) -> list[Hole]:
    """`glow` is as in Proposals."""
    tree, padded = KDTree(glow[:, :2]), np.concatenate([glow[:, 2:], np.zeros((1, 4))])
    junctions: list[list[float]] = [[] for _ in walls]
    for i, j in neighbours(walls, 0.1):
        along, left = walls[i].local((walls[j].a, walls[j].b)).T
        junctions[i] += along[(np.abs(left) < 0.1) & (np.abs(left[::-1]) > 0.3)].tolist()
    holes = []
    for wall, stops in zip(walls, junctions, strict=True):
        along = np.arange(STEP / 2, wall.length, STEP)
        cells = padded[tree.query(wall.a + along[:, None] * wall.axes[0], 5, distance_upper_bound=0.14)[1]]
        door, window, sill, top = cells[np.arange(len(along)), cells[..., :2].sum(-1).argmax(1)].T
        heat = ndimage.uniform_filter1d(door + window, 3)
        heat[np.searchsorted(along, stops).clip(max=len(along) - 1)] = 0  # no opening straddles another wall's end
        for run in _runs(heat):
            open_ends = sum(0 <= at < len(heat) and heat[at] > 0 for at in (run[0] - 1, run[-1] + 1))
            width = len(run) * STEP - HALO / 2 * open_ends
            if width > 0.35 and np.median(heat[run]) > BRIGHT:
                kind = "door" if door[run].sum() > window[run].sum() else "window"
                heights = float(np.median(sill[run])), float(np.median(top[run]))
                holes.append(Hole(kind, wall.at(along[run].mean()), width, *heights))  # type: ignore[arg-type]
    return holes


def _runs(heat: np.ndarray) -> Iterator[np.ndarray]:
    """The indices of each hot stretch. A dip between two peaks parts them."""
    valley = heat < 0.72 * ndimage.grey_closing(heat, 15)
    for (run,) in ndimage.value_indices(ndimage.label((heat > FAINT) & ~valley)[0], ignore_value=0).values():
        yield run
