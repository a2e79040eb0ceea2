"""A storey's points, sorted so that those in a rectangle are found without looking at the rest."""

import math

import numpy as np

from ..core.layout import Point, Wall
from ..core.nearby import direction

CELL = 0.25  # m
DENSEST = 220  # points in a cell, on average: more add time and no accuracy


def occupied(values: np.ndarray, step: float) -> int:
    """How many bins of width `step` hold any of the values."""
    bins = np.floor(values / step).astype(int)
    return np.count_nonzero(np.bincount(bins - bins.min(initial=0)))


def binned(
    spots: np.ndarray, shape: tuple[int, int], low: Point, high: Point, weights: np.ndarray | None = None
) -> np.ndarray:
    """The histogram of (2, n) spots over a rectangle. Several times faster than numpy's, which searches for bins."""
    column, row = (
        np.floor((values - start) * (count / max(stop - start, 1e-9))).clip(-1, count).astype(int) + 1
        for values, count, start, stop in zip(spots, shape, low, high, strict=True)
    )
    columns, rows = shape[0] + 2, shape[1] + 2
    return np.bincount(column * rows + row, weights, columns * rows).reshape(columns, rows)[1:-1, 1:-1]


class PointGrid:
    def __init__(self, points: np.ndarray) -> None:
        """`points` is (n, 3) float32 and not empty, with the floor at z = 0."""
        self.origin = float(points[:, 0].min()), float(points[:, 1].min())
        column, row = (((points[:, axis] - self.origin[axis]) / CELL).astype(np.int32) for axis in (0, 1))
        self.seen = np.zeros((column.max() + 1, row.max() + 1), bool)  # which cells hold points
        keys = column * self.seen.shape[1] + row
        self.seen.reshape(-1)[keys] = True
        coordinates, share = points.T, DENSEST * np.count_nonzero(self.seen) / len(keys)
        if share < 1:
            chosen = np.flatnonzero(np.random.default_rng(0).random(len(keys), np.float32) < share)
            coordinates, keys = coordinates.take(chosen, 1), keys[chosen]
        order = np.argsort(keys.astype(np.uint16) if self.seen.size <= 2**16 else keys, kind="stable")
        self.points, self._keys = coordinates.take(order, 1).T, keys[order]

    def within(self, low: np.ndarray | Point, high: np.ndarray | Point) -> np.ndarray:
        """(n, 3): the points of all cells that the rectangle touches."""
        (x0, x1), (y0, y1) = (
            (max(math.floor((first - start) / CELL), 0), min(math.floor((last - start) / CELL) + 1, count))
            for first, last, start, count in zip(low, high, self.origin, self.seen.shape, strict=True)
        )
        columns = np.arange(x0, x1, dtype=np.int32) * self.seen.shape[1]
        starts, stops = self._keys.searchsorted(columns + np.array([[y0], [y1]], np.int32)).tolist()
        rows = self.points.T
        return np.concatenate([rows[:, :0], *(rows[:, i:j] for i, j in zip(starts, stops, strict=True))], 1).T

    def beside(self, wall: Wall, reach: float) -> np.ndarray:
        """(3, n): how far along the wall, to its left, and up, for the points within `reach` of its line."""
        (x0, x1), (y0, y1) = map(sorted, zip(wall.a, wall.b, strict=True))
        x, y, z = self.within((x0 - reach, y0 - reach), (x1 + reach, y1 + reach)).T
        (cos, sin), x, y = direction(wall), x - wall.a[0], y - wall.a[1]
        along, left = x * cos + y * sin, y * cos - x * sin
        kept = np.flatnonzero((np.abs(left) < reach) & (along > 0) & (along < wall.length))
        return np.array([along[kept], left[kept], z[kept]], float)
