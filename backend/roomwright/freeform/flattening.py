"""Makes the broad faces that are nearly level, or nearly square to the frame, exactly so."""

import numpy as np
from scipy import sparse

from ..core.scene import Mesh
from .surfaces import components

SQUARE = np.cos(np.radians(14))  # a face is square to an axis if its normal is this near it
LEAST_AREA = 150  # voxel faces
MOST_SHIFT = 0.8  # voxels
AGREEING = 0.35  # of a region's area, how much must lie near a plane
PLANES = 3  # the most in one region: a low step does not part two faces


def flattened(mesh: Mesh, voxel: float) -> Mesh:
    """Vertices move along an axis only, and by less than a voxel. Round and slanted shapes stay as they are."""
    a, b, c = mesh.vertices[mesh.faces.T]
    normals = np.cross(b - a, c - a) / 2
    area, centres, vertices = np.linalg.norm(normals, axis=1), (a + b + c) / 3, mesh.vertices.copy()
    for axis in range(3):
        for sign in (1, -1):
            square = np.flatnonzero(sign * normals[:, axis] > SQUARE * area)
            faces = mesh.faces[square]
            region = components(faces[:, [0, 1, 0, 2]].reshape(-1, 2), len(vertices))[faces[:, 0]]
            members = sparse.csr_array((np.ones(len(square), bool), (region, square)), (len(vertices), len(area)))
            for number in np.flatnonzero(np.bincount(region, area[square]) > LEAST_AREA * voxel**2):
                own = members.indices[members.indptr[number] : members.indptr[number + 1]]
                _snap(vertices[:, axis], mesh.faces[own], centres[own, axis], area[own], normals[own], voxel)
    return Mesh(vertices, mesh.faces)


def _snap(
    coordinate: np.ndarray, faces: np.ndarray, depth: np.ndarray, area: np.ndarray, normals: np.ndarray, voxel: float
) -> None:
    """Moves the vertices of one region's faces, which lie at `depth`, onto the planes that most of it lies near."""
    reach, free = MOST_SHIFT * voxel, np.unique(faces)
    for _ in range(PLANES):
        order = np.argsort(depth)
        swept = np.cumsum(area[order])
        plane = depth[order[np.searchsorted(swept, swept[-1] / 2)]]
        close = np.abs(depth - plane) < reach
        facing = np.abs(normals[close].sum(0))
        level = facing.max() > np.cos(np.radians(2)) * np.linalg.norm(facing)
        if not level or area[close].sum() < max(AGREEING * swept[-1], LEAST_AREA * voxel**2):
            return
        snapped = np.abs(coordinate[free] - plane) < reach
        coordinate[free[snapped]] = plane
        free, depth, area, normals = free[~snapped], depth[~close], area[~close], normals[~close]
        if not len(depth):
            return
