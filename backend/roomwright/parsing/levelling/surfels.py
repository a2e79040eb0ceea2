"""A scan as a few thousand small flat patches, found without knowing its unit."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.sparse.csgraph import connected_components
from scipy.spatial import cKDTree

from .voxels import cell_keys, one_per_key, touching_cells

NEIGHBOURS = 11
FIRST_SAMPLE, LARGEST_SAMPLE = 48_000, 800_000  # points. A fifth as many cells are filled.
MOST_SURFELS = 20_000


@dataclass(frozen=True)
class Surfels:
    centres: np.ndarray  # (n, 3)
    normals: np.ndarray  # (n, 3), of either sign
    areas: np.ndarray  # (n,)
    rough: np.ndarray  # (m, 3): points where the scan is not flat: chairs, corners, the two faces of a slab
    cell: float  # the usual distance between the points that they were fitted to
    flatness: float  # the share of the scan's surface that is flat enough to have surfels

    def transformed(self, rotation: np.ndarray, scale: float = 1.0) -> "Surfels":
        centres, rough = (points @ (rotation.T * scale) for points in (self.centres, self.rough))
        return Surfels(
            centres, self.normals @ rotation.T, self.areas * scale**2, rough, self.cell * scale, self.flatness
        )


def sample(points: np.ndarray, count: int) -> np.ndarray:
    """About `count` of the finite points, as float64."""
    if len(points) > count:
        points = points.take(np.random.default_rng(0).choice(len(points), count, replace=False, shuffle=False), 0)
    return points.compress(np.abs(points) @ np.ones(3) < 1e15, 0).astype(float)


def find_surfels(points: np.ndarray, origin: np.ndarray, widest_cell: float = np.inf) -> Surfels:
    """Surfels measured from `origin`, without far strays. A large building needs, and gets, finer ones."""
    count = FIRST_SAMPLE
    best = _fit(sample(points, count) - origin, count / 5)
    while (best.flatness < 0.48 or best.cell > widest_cell) and count < min(len(points), LARGEST_SAMPLE):
        count *= 4
        finer = _fit(sample(points, count) - origin, count / 5)
        if finer.flatness < 0.8 * best.flatness:  # The cells are down to the scanner's noise.
            break
        best = finer
    return _main_body(best)


def _fit(points: np.ndarray, cells: float) -> Surfels:
    wanted = min(cells, len(points) / 2)
    cell = float(np.quantile(np.linalg.norm(points[:: len(points) // 4000 + 1], axis=1), 0.75)) * 4 / wanted**0.5 or 1.0
    for _ in range(2):  # A surface fills cells in inverse proportion to their squared size.
        cell *= max(len(one_per_key(cell_keys(points, cell))) / wanted, 0.05) ** 0.5
    points = points[one_per_key(cell_keys(points, cell))]
    stride = -(-len(points) // MOST_SURFELS)
    distances, near = cKDTree(points, balanced_tree=False, compact_nodes=False).query(
        points[::stride], NEIGHBOURS, distance_upper_bound=6 * cell
    )
    dense = np.isfinite(distances[:, -1])
    patches, radii = points.take(near[dense], 0), distances[dense, -1]
    centres = np.einsum("nkc->nc", patches) / NEIGHBOURS
    patches -= centres[:, None]
    spreads, axes = np.linalg.eigh(patches.transpose(0, 2, 1) @ patches)
    # Loose enough that the two faces of a thin wall pass as one surface.
    flat = (spreads[:, 0] < 0.17 * spreads[:, 1]) & (spreads[:, 1] > 0.03 * spreads[:, 2])
    areas = np.pi * np.minimum(radii, 2.5 * cell) ** 2 / NEIGHBOURS * stride
    return Surfels(
        centres[flat],
        axes[flat, :, 0],
        areas[flat],
        points[::stride][dense][~flat],
        cell,
        float(flat.sum() / max(len(flat), 1)),
    )


def _main_body(surfels: Surfels) -> Surfels:
    """Without the small groups that lie apart: reflections, trees seen through a window, stray clusters."""
    if not len(surfels.areas):
        return surfels
    cells, touching = touching_cells(surfels.centres, 5 * np.median(surfels.areas) ** 0.5)
    group = connected_components(touching, directed=False)[1][cells]
    sizes = np.bincount(group)
    kept = sizes[group] >= 0.08 * sizes.max()
    centres, rough = surfels.centres[kept], surfels.rough
    near = ((rough > centres.min(0) - surfels.cell) & (rough < centres.max(0) + surfels.cell)).all(1)
    return replace(
        surfels, centres=centres, normals=surfels.normals[kept], areas=surfels.areas[kept], rough=rough[near]
    )
