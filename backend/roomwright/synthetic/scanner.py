"""Point clouds of a mesh, as tripods, phones and headsets make them."""

from dataclasses import dataclass

import numpy as np

from ..core.scene import Mesh
from ..pictures import caster


@dataclass(frozen=True)
class Scanner:
    rays: int
    reach: float  # m
    noise: float  # m, along the ray
    drift: float = 0.0  # m, between stations: it doubles walls
    warp: float = 0.0  # m, of slow bending
    holes: float = 0.0  # the share of surface that gives no return
    rings: int = 0  # a spinning laser has this many; 0 for even coverage
    voxel: float = 0.0  # m: points are snapped to this grid
    strays: int = 0


def some_scanner(rng: np.random.Generator, area: float, handheld: bool, rough: bool) -> Scanner:
    """A scanner for `area` m² of floor. A `rough` one has the faults that make real scans hard."""
    rays = int(np.clip(area * np.exp(rng.uniform(6.6, 8.4)), 25_000, 200_000))
    if not rough:
        return Scanner(rays, 30, rng.uniform(0.001, 0.009), rng.uniform(0, 0.004), strays=rng.choice([0, 0, 200]))
    return Scanner(
        rays,
        rng.uniform(2.8, 7) if handheld else 30,
        rng.uniform(0.002, 0.02),
        rng.choice([0, 0.008, 0.025]) * rng.random(),
        rng.uniform(0, 0.022),
        rng.choice([0, 0.1, 0.45]) * rng.random(),
        rng.choice([0, 0, 32, 90]) * (not handheld),
        rng.uniform(0.04, 0.1) * (rng.random() < 0.15),
        rng.choice([0, 0, 300, 2500]),
    )


def scan(mesh: Mesh, stations: np.ndarray, scanner: Scanner, rng: np.random.Generator) -> np.ndarray:
    """(n, 3) float32 returns from the (s, 3) stations, in no order."""
    station = rng.integers(len(stations), size=scanner.rays)
    heading, first, second = rng.random((3, scanner.rays), np.float32)
    # More rays near the horizon, where surfaces are far, even out the density.
    rise = first - second if not scanner.rings else np.round((first * 1.5 - 0.6) * scanner.rings) / scanner.rings
    flat, heading = np.sqrt(np.maximum(1 - rise**2, 0)), heading * np.float32(2 * np.pi)
    directions = np.stack([flat * np.cos(heading), flat * np.sin(heading), rise], 1).astype(np.float32)
    face, ranges = caster(mesh)(stations.astype(np.float32)[station], directions)
    ranges = (face >= 0) * ranges + rng.standard_normal(scanner.rays, np.float32) * scanner.noise
    believed = (stations + rng.normal(0, scanner.drift, stations.shape)).astype(np.float32)
    points = (believed[station] + directions * ranges[:, None])[(ranges > 0.25) & (ranges < scanner.reach)]
    if scanner.holes and len(points):
        field = _waves(points, rng.uniform(1, 3.5), 5, rng).sum(1)
        points = points[field > np.quantile(field[:2000], scanner.holes)]
    if scanner.warp:
        points += _waves(points, 0.8, 4, rng) @ rng.normal(0, scanner.warp * 0.7, (4, 3)).astype(np.float32)
    if scanner.voxel:
        shift = rng.random(3, np.float32)
        points = (np.round(points / scanner.voxel + shift) - shift) * np.float32(scanner.voxel)
    if len(points):
        few = points[rng.integers(len(points), size=scanner.strays)]
        points[: scanner.strays] = (few + rng.normal(0, rng.uniform(0.1, 1.5), few.shape))[: len(points)]
    return points


def _waves(points: np.ndarray, frequency: float, count: int, rng: np.random.Generator) -> np.ndarray:
    """(n, count) smooth random functions of place."""
    return np.sin(points @ rng.normal(0, frequency, (3, count)).astype(np.float32) + rng.random(count, np.float32) * 7)
