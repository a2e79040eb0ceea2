"""From a distance field back to one clean surface.

A thin sheet has no inside, so the surface is first found a little outside, where it is sure to be closed. That shell
is then pulled back onto the surface, and the shells around closed hollows are dropped.
"""

import numpy as np
from scipy import ndimage, sparse
from scipy.sparse.csgraph import connected_components
from skimage.measure import marching_cubes

from ..core.scene import Mesh, merge
from .fields import Grid

OFFSET = 0.55  # voxels: over half of one, so that no sheet slips between two samples
PULL_STEPS = 4
THINNEST = 0.1  # voxels: half the thickness that is left to a sheet


def surface(field: np.ndarray, grid: Grid, reach: float, offset: float | None = None) -> Mesh:
    """The surface of a field that `distance_field` gave for `reach`, facing outward and open at the grid's border.

    `offset`, in metres, is how far outside it is looked for. More keeps faint parts, and closes narrow gaps.
    """
    offset = offset or OFFSET * grid.voxel
    if min(field.shape) < 2 or not field.min() < offset / reach < field.max():
        return merge([])
    index, faces, *_ = marching_cubes(field, offset / reach, allow_degenerate=True)
    normals = _vertex_normals(index, faces)
    # Each vertex walks inward for as long as the field falls: to a solid's face, or to a sheet's middle.
    walk = np.linspace(0, offset / grid.voxel, PULL_STEPS + 1, dtype=np.float32)
    values = [ndimage.map_coordinates(field, (index - step * normals).T, order=1, mode="nearest") for step in walk]
    falls = -np.diff(values, axis=0) * (reach / grid.voxel / walk[1])
    depth = walk[1] * np.clip(2 * falls, 0, 1).cumprod(0).sum(0)
    depth = np.maximum(_smoothed(depth[:, None], faces) - THINNEST, 0)
    # Vertices on the border stay on it, so that the surfaces of neighbouring tiles meet.
    free = (index > 0) & (index < np.array(field.shape) - 1)
    return Mesh(grid.points(index - depth * normals * free), faces.astype(np.int64))


def _incidence(faces: np.ndarray, count: int) -> sparse.csc_array:
    """(vertices, faces): ones where a face has a vertex."""
    starts = np.arange(0, faces.size + 1, 3)
    return sparse.csc_array((np.ones(faces.size, np.float32), faces.ravel(), starts), (count, len(faces)))


def _vertex_normals(vertices: np.ndarray, faces: np.ndarray) -> np.ndarray:
    a, b, c = vertices[faces.T]
    normals = _incidence(faces, len(vertices)) @ np.cross(b - a, c - a)
    return normals / (np.linalg.norm(normals, axis=1, keepdims=True) + 1e-12)


def _smoothed(values: np.ndarray, faces: np.ndarray) -> np.ndarray:
    """Each vertex's (n, k) values averaged over its faces."""
    incidence = _incidence(faces, len(values))
    return incidence @ (incidence.T @ values) / (3 * incidence.sum(1)[:, None] + 1e-12)


def without_crumbs(mesh: Mesh, least_area: float) -> Mesh:
    """The mesh without pieces of under `least_area`, and without the inward-facing shells of closed hollows."""
    if not len(mesh.faces):
        return mesh
    a, b, c = mesh.vertices[mesh.faces.T]
    edges = sparse.coo_array(
        (np.ones(2 * len(a), bool), (np.tile(mesh.faces[:, 0], 2), mesh.faces[:, 1:].T.ravel())),
        (len(mesh.vertices),) * 2,
    )
    piece = connected_components(edges, directed=False)[1][mesh.faces[:, 0]]
    area = np.bincount(piece, np.linalg.norm(np.cross(b - a, c - a), axis=1) / 2)
    used, faces = np.unique(mesh.faces[area[piece] >= least_area], return_inverse=True)
    return Mesh(mesh.vertices[used], faces.reshape(-1, 3))
