"""The decoder proposes a wall, and the points decide the centimetre: each face is fitted robustly."""

import math
from dataclasses import replace

import numpy as np
from scipy import ndimage

from ..core.layout import Wall
from ..rooms import USUAL_THICKNESS
from .points import PointGrid, binned, occupied

SEARCH = 0.2  # m from where a face is proposed
TRUST = 0.08  # m: how far the decoder's faces are usually off
THINNEST, THICKEST = 0.05, 0.6
BIN = 0.01


def fit_wall(wall: Wall, grid: PointGrid, top: float) -> Wall | None:
    """The wall moved onto its faces, or None if no points support it."""
    half = wall.thickness / 2
    along, left, z = around = grid.beside(wall, half + 0.7)
    inset = min(0.12, wall.length / 5)
    chosen = (
        (np.abs(left) < half + SEARCH)
        & (z > 0.12)
        & (z < top - 0.08)
        & (np.abs(along - wall.length / 2) < wall.length / 2 - inset)
    )
    if chosen.sum() < 8:
        return None
    along, left, z = along[chosen] - wall.length / 2, left[chosen], z[chosen]
    weight = area_weights(along, left, z)
    slope = _best_slope(wall, along, left, weight)
    offsets, strength = profiles(left - slope * along, weight, half + SEARCH)
    faces = _faces(offsets, strength[0], half, open_sides(around, wall, slope))

    known = [side for side in (0, 1) if faces[side] is not None]
    at, slope, pivot, on_face = _refined(np.array([faces[side] for side in known]), slope, along, left, weight)
    covered = occupied(along[on_face], 0.15) * 0.15
    square = _square_slope(wall)
    if covered < (0.15 * min(wall.length, 3) if abs(slope - square) < 0.06 else 0.55 * wall.length - 0.2):
        return None
    if abs(slope - square) * wall.length < (0.008 if wall.length > 1 else 0.04):
        at, slope = at + (slope - square) * pivot, square
    thickness = float(at[1] - at[0]) if len(known) == 2 else USUAL_THICKNESS
    middle = at.mean() if len(known) == 2 else at[0] + (0.5 - known[0]) * thickness
    swing = slope * wall.length / 2
    return replace(
        wall, a=wall.at(0, middle - swing), b=wall.at(wall.length, middle + swing), thickness=max(thickness, THINNEST)
    )


def _refined(
    at: np.ndarray, slope: float, along: np.ndarray, left: np.ndarray, weight: np.ndarray
) -> tuple[np.ndarray, float, float, np.ndarray]:
    """Least squares for the offsets `at` of one or two faces and the slope that they share, in a narrowing band.

    Also gives where along the wall the faces' points have their middle, and which points those are.
    """
    band = 0.03
    for _ in range(3):
        across = left - slope * along
        face = (across > at.mean()) * (len(at) - 1)
        residual = across - at[face]
        share = weight * np.maximum(1 - (residual / band) ** 2, 0) ** 2
        design, total = np.array([*(face == i for i in range(len(at))), along]), share.sum() + 1e-9
        # A little stiffness keeps a face that is seen only in one spot from turning.
        stiffness = np.diag([1e-6] * len(at) + [0.01 * total + 1e-6])
        weighted = design * share
        step = np.linalg.solve(weighted @ design.T + stiffness, weighted @ residual)
        at, slope = at + step[:-1], slope + step[-1]
        band = min(max(4.5 * math.sqrt(share @ residual**2 / total), 0.012), 0.06)
    return at, slope, share @ along / total, np.abs(residual) < max(band, 0.04)


def coverage(wall: Wall, grid: PointGrid, top: float) -> float:
    """The share of the wall's upper half where a face has points on it."""
    along, left, z = grid.beside(wall, wall.thickness / 2 + 0.025)
    on_face = (np.abs(left) > wall.thickness / 2 - 0.025) & (z > top / 2) & (z < top - 0.08)
    inset = min(0.1, wall.length / 4)
    shape = max(round(wall.length / 0.15) - 1, 1), 3
    covered = binned(np.array([along, z])[:, on_face], shape, (inset, top / 2), (wall.length - inset, top - 0.08)) > 0
    return float(max(covered.mean(), covered[:, -1].mean() / 2))  # a doorway leaves only its lintel


def area_weights(along: np.ndarray, left: np.ndarray, z: np.ndarray) -> np.ndarray:
    """Makes a face count by its area, not by how near the scanner stood; and most where furniture does not reach."""
    column, layer, row = (((v - v.min()) / step).astype(int) for v, step in ((along, 0.2), (left, 0.04), (z, 0.25)))
    cell = (column * (layer.max() + 1) + layer) * (row.max() + 1) + row
    return np.interp(z, [0.9, 2.2], [0.5, 1.5]) * (np.bincount(cell).clip(1) ** -0.7)[cell]


def _square_slope(wall: Wall) -> float:
    """The slope, in the wall's frame, of the nearest main axis."""
    return math.tan(-math.remainder(wall.angle, math.pi / 2))


def profiles(offsets: np.ndarray, weight: np.ndarray, reach: float) -> tuple[np.ndarray, np.ndarray]:
    """Offsets from the centre line, and how much surface lies at each, for every row of `offsets`."""
    offsets, count = np.atleast_2d(offsets), 2 * math.ceil(reach / BIN) + 11
    bins = (offsets * (1 / BIN) + count / 2).clip(0, count - 1).astype(int)
    bins += count * np.arange(len(offsets))[:, None]
    sums = np.bincount(bins.ravel(), np.tile(weight, len(offsets)), count * len(offsets)).reshape(-1, count)
    return (np.arange(count) - count // 2) * BIN, ndimage.gaussian_filter1d(sums, 1.2, mode="constant")


def _best_slope(wall: Wall, along: np.ndarray, left: np.ndarray, weight: np.ndarray) -> float:
    """The slope at which the points bunch most sharply. A main axis wins a near tie."""
    most, square = min(0.4 / wall.length, 0.5), _square_slope(wall)
    slopes = np.append(np.linspace(-most, most, 23), np.clip(square, -most, most))
    few = slice(None, None, len(along) // 1200 + 1)
    sharpness = (
        profiles(left[few] - slopes[:, None] * along[few], weight[few], wall.thickness / 2 + SEARCH)[1] ** 2
    ).sum(1)
    sharpness[-1] *= 1.08 if wall.length > 2 else 1.25
    return float(slopes[sharpness.argmax()])


def open_sides(around: np.ndarray, wall: Wall, slope: float) -> np.ndarray:
    """How much was scanned in the space to the right and to the left of the wall."""
    along, left, z = around
    off = left - slope * (along - wall.length / 2)
    cells = np.floor(along / 0.2) * 2 + (z > 0.15)
    return np.array([occupied(cells[side * off > wall.thickness / 2 + 0.2], 1) for side in (-1, 1)])


def _faces(offsets: np.ndarray, strength: np.ndarray, half: float, scanned: np.ndarray) -> list[float | None]:
    """The offsets of the right and the left face. One that was not seen is None."""
    is_peak = strength == ndimage.maximum_filter1d(strength, 5)
    scores = is_peak * strength * np.exp(-0.5 * ((offsets - np.array([[-half], [half]])) / TRUST) ** 2)
    gap = offsets[None] - offsets[:, None]
    pairs = np.sqrt(scores[0][:, None] * scores[1]) * (gap >= THINNEST) * (gap <= THICKEST)
    right, left = np.unravel_index(pairs.argmax(), pairs.shape)
    weaker, stronger = sorted((strength[right], strength[left]))
    dips = strength[right : left + 1].min(initial=np.inf) < 0.8 * weaker
    both = scanned.min() / (scanned.max() + 1e-9)
    if pairs.max() > 0.2 * scores.max() and dips and weaker * min(1, 2.5 * both) > 0.12 * stronger:
        return [float(offsets[right]), float(offsets[left])]
    side = int(np.argmax(scores.max(1) * (scanned + 2.0)))
    return [float(offsets[scores[side].argmax()]) if side == which else None for which in (0, 1)]
