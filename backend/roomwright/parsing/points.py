"""A storey's points, sorted so that those in a rectangle are found without looking at the rest."""

import numpy as np

from ..core.layout import Wall
from ..core.nearby import direction

CELL = 0.25  # m
DENSEST = 220  # points in a cell, on average: more add time and no accuracy


def occupied(values: np.ndarray, step: float) -> int:
    """How many bins of width `step` hold any of the values."""
    return len(np.unique(values // step))


class PointGrid:
    def __init__(self, points: np.ndarray) -> None:
        """`points` is (n, 3) float32 and not empty, with the floor at z = 0."""
        self.origin = np.array([column.min() for column in points.T[:2]])
        column, row = (((points[:, axis] - self.origin[axis]) / CELL).astype(np.int64) for axis in (0, 1))
        self.shape = np.array([column.max() + 1, row.max() + 1])
        keys = column * self.shape[1] + row
        few = keys[:: len(keys) // 200_000 + 1]
        most = DENSEST * len(np.unique(few))
        if len(keys) > most:
            chosen = np.flatnonzero(np.random.default_rng(0).random(len(keys), np.float32) < most / len(keys))
            points, keys = points[chosen], keys[chosen]
        order = np.argsort(keys.astype(np.uint16) if self.shape.prod() <= 2**16 else keys, kind="stable")
        self.points, self.keys = points[order], keys[order]

    def within(self, low: np.ndarray, high: np.ndarray) -> np.ndarray:
        """The points of all cells that the rectangle touches."""
        first, last = (np.floor((corner - self.origin) / CELL).astype(int) for corner in (low, high))
        first, last = np.maximum(first, 0), np.minimum(last, self.shape - 1)
        columns = np.arange(first[0], last[0] + 1) * self.shape[1]
        starts, stops = np.searchsorted(self.keys, [columns + first[1], columns + last[1] + 1])
        return np.concatenate([self.points[:0], *(self.points[i:j] for i, j in zip(starts, stops, strict=True))])

    def beside(self, wall: Wall, reach: float) -> np.ndarray:
        """(3, n): how far along the wall, to its left, and up, for the points within `reach` of its line."""
        ends = np.array([wall.a, wall.b])
        near = self.within(ends.min(0) - reach, ends.max(0) + reach)
        (cos, sin), x, y = direction(wall), near[:, 0] - wall.a[0], near[:, 1] - wall.a[1]
        along, left = x * cos + y * sin, y * cos - x * sin
        kept = np.flatnonzero((np.abs(left) < reach) & (along > 0) & (along < wall.length))
        return np.array([along[kept], left[kept], near[kept, 2]], float)
