"""Coarse stand-ins for a detailed mesh, like those that artists hand to Refine."""

import numpy as np
from scipy import ndimage
from skimage.measure import marching_cubes

from ..core.scene import Mesh, merge
from ..freeform.fields import Grid, distance_field


def cubes(solid: np.ndarray, grid: Grid) -> Mesh:
    """The outer faces of the voxels where `solid` holds."""
    padded, sides = np.pad(solid, 1).astype(np.int8), []
    for axis in range(3):
        steps = np.diff(padded, axis=axis)
        at = np.argwhere(steps)
        square = np.roll([[1, 0, 0], [1, 1, 0], [1, 1, 1], [1, 0, 1]], axis, 1)
        faces = 4 * np.arange(len(at))[:, None, None] + np.array([[0, 1, 2], [0, 2, 3]])
        faces = np.where((steps[tuple(at.T)] > 0)[:, None, None], faces[..., ::-1], faces)
        sides.append(Mesh(grid.points((at[:, None] + square).reshape(-1, 3) - 1.5), faces.reshape(-1, 3)))
    return merge(sides)


def voxel_art(mesh: Mesh, grid: Grid, least: int = 1, filled: bool = False) -> Mesh:
    """A cube for each voxel in which the surface passes at least `least` of 27 probes, and the inside if `filled`."""
    probes = distance_field(mesh, grid.finer(3), 0.34 * grid.voxel)
    near = np.abs(probes) < 0.5
    if filled:
        near |= probes < 0
    counts = near.view(np.int8)
    for axis in range(3):
        counts = sum(counts[(slice(None),) * axis + (slice(i, None, 3),)] for i in range(3))  # type: ignore[assignment]
    return cubes(counts >= least, grid)


def sculpt(field: np.ndarray, grid: Grid, rng: np.random.Generator) -> Mesh:
    """A swollen, rounded and lumpy copy of the surface of a field."""
    lumps = ndimage.gaussian_filter(rng.standard_normal(field.shape, np.float32), rng.uniform(1.5, 3))
    soft = ndimage.gaussian_filter(np.maximum(field, -0.3), rng.uniform(0.7, 1.6))
    soft += lumps * (rng.uniform(0, 0.2) / lumps.std()) * np.minimum(1 - soft, 0.5)
    return _level_set(soft - rng.uniform(0.55, 0.85), grid)


def rocks(grid: Grid, rng: np.random.Generator) -> Mesh:
    """Smooth random masses, which teach Refine to follow shapes that are no rooms."""
    noise = ndimage.gaussian_filter(rng.standard_normal(grid.shape, np.float32), rng.uniform(2, 4), mode="wrap")
    return _level_set(noise / noise.std() + rng.uniform(0.3, 1.5), grid)


def _level_set(values: np.ndarray, grid: Grid) -> Mesh:
    """The closed surface around the negative values."""
    if values.min() >= 0:
        return merge([])
    vertices, faces, *_ = marching_cubes(np.pad(values, 1, constant_values=1), 0)
    return Mesh(grid.points(vertices - 1.0), faces)
