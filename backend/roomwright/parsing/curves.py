"""Curved walls, as chords of even length that stay near the points."""

import math
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np
from scipy.cluster.hierarchy import DisjointSet

from ..core.layout import Wall, as_point
from .corners import TOUCH, neighbours
from .faces import area_weights, fit_wall, open_sides, profiles
from .points import PointGrid

SAG = 0.014  # m between a chord and its arc
GENTLEST, SHARPEST = math.radians(1.5), math.radians(32)  # turns between two chords of one curve


def straight_parts(wall: Wall, grid: PointGrid, top: float) -> list[Wall]:
    """The wall, or where its points bow, chords that stay within SAG of them."""
    along, left, z = grid.beside(wall, 0.45)
    chosen = np.flatnonzero((z > 1.0) & (z < top - 0.08) & (np.abs(along / wall.length - 0.5) < 0.45))
    if wall.length < 1.2 or len(chosen) < 100:
        return [wall]
    chosen = chosen[:: len(chosen) // 400 + 1]
    weight, share = area_weights(along[chosen], left[chosen], z[chosen]), 2 * along[chosen] / wall.length - 1
    tilts, sags = (
        values.reshape(-1, 1) for values in np.meshgrid(np.linspace(-0.12, 0.12, 9), np.linspace(-0.3, 0.3, 21))
    )
    offsets, strength = profiles(left[chosen] - tilts * share - sags * (1 - share**2), weight, 0.45)
    sharpness, sags = (strength**2).sum(1), sags[:, 0]
    best = sharpness.argmax()
    if sharpness[best] < 1.35 * sharpness[np.abs(sags) < 0.01].max():
        return [wall]
    face = offsets[strength[best].argmax()]
    inner = np.argmax(open_sides(grid.beside(wall, 1.0), replace(wall, thickness=0.7), 0.0)) * 2 - 1
    shares = np.linspace(-1, 1, max(2, round(math.sqrt(abs(sags[best]) / SAG))) + 1)
    lefts = face - inner * wall.thickness / 2 + tilts[best] * shares + sags[best] * (1 - shares**2)
    points = [wall.at((share + 1) * wall.length / 2, left) for share, left in zip(shares, lefts, strict=True)]
    return [replace(wall, a=a, b=b) for a, b in pairwise(points)]


def evened(walls: Sequence[Wall], open_spots: np.ndarray, grid: PointGrid, top: float) -> list[Wall]:
    """The walls, with each chain that bends along an arc divided anew, if that fits the points as well.

    `open_spots` are (n, 2) places within doors and windows, which must each lie in one chord.
    """
    chains = DisjointSet(range(len(walls)))
    for i, j in neighbours(walls, TOUCH).tolist():
        first, second = walls[i], walls[j]
        meet = any(math.dist(p, q) < TOUCH for p in (first.a, first.b) for q in (second.a, second.b))
        if meet and GENTLEST < abs(math.remainder(first.angle - second.angle, math.pi)) < SHARPEST:
            chains.merge(i, j)
    result: list[Wall] = []
    for chain in ([walls[i] for i in sorted(members)] for members in chains.subsets()):
        chords = [fit_wall(chord, grid, top) or chord for chord in _along_arc(chain, open_spots)]
        better = chords and _support(chords, grid) > 0.9 * _support(chain, grid)
        result += chords if better else chain
    return result


def _along_arc(chain: Sequence[Wall], open_spots: np.ndarray) -> list[Wall]:
    """Even chords of the circle that fits the chain. There are none if no circle does."""
    if len(chain) < 2:
        return []
    spots = np.concatenate([np.linspace(wall.a, wall.b, int(wall.length / 0.2) + 2) for wall in chain])
    middle = spots.mean(0)
    offsets = spots - middle
    centre = np.linalg.lstsq(np.column_stack([2 * offsets, np.ones(len(spots))]), (offsets**2).sum(1), None)[0][:2]
    rays = (offsets - centre) @ [1, 1j]
    radius, facing = np.abs(rays).mean(), rays.mean() / abs(rays.mean())
    angles = np.log(rays / facing).imag
    count = round(np.ptp(angles) * math.sqrt(radius / SAG / 8))
    if count < 3 or np.ptp(np.abs(rays)) > 0.2:
        return []
    joints, step = np.linspace(angles.min(), angles.max(), count + 1, retstep=True)
    # Each inner joint slides to the nearest place that no opening takes, if there is one.
    slides = np.array(sorted(np.linspace(-0.45, 0.45, 19), key=abs)) * step
    taken = (open_spots - middle - centre) @ [1, 1j] / facing
    taken = np.log(taken[np.abs(np.abs(taken) - radius) < 0.2]).imag
    blocked = (np.abs((joints[1:-1, None] + slides)[..., None] - taken) * radius < 0.06).any(-1)
    joints[1:-1] += slides[blocked.argmin(1)]
    ends = radius * facing * np.exp(1j * joints)
    points = map(as_point, np.column_stack([ends.real, ends.imag]) + middle + centre)
    longest = max(chain, key=lambda wall: wall.length)
    return [replace(longest, a=a, b=b) for a, b in pairwise(points)]


def _support(walls: Sequence[Wall], grid: PointGrid) -> float:
    """How many points lie on the walls' faces."""
    off = [np.abs(grid.beside(wall, wall.thickness / 2 + 0.03)[1]) - wall.thickness / 2 for wall in walls]
    return float(np.exp(-0.5 * (np.concatenate(off) / 0.015) ** 2).sum())
