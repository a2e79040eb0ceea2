"""A piece's field as a light, watertight mesh that fills the unit block."""

import numpy as np
from manifold3d import Manifold, Mesh64
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from ..core.meshes import block_mesh
from ..core.scene import Mesh
from .lattice import CELLS, to_unit
from .surface import contour

FINEST = 0.2  # the least error that simplifying may make, in cells of mean size
GROWTH = 1.3  # of that error, until the budget is met


def light_mesh(coverage: np.ndarray, size: np.ndarray, mirrored: bool, triangles: int) -> Mesh:
    """At most `triangles`, and fewer where the shape needs fewer. Errors are weighed at `size`, in metres."""
    surface = contour(coverage, mirrored)
    solid = Manifold(Mesh64(to_unit(surface.vertices, mirrored) * size, surface.faces.astype(np.uint64)))
    tolerance = FINEST * np.prod(size / CELLS / (1 + mirrored, 1, 1)) ** (1 / 3)
    while tolerance < size.max():
        solid, tolerance = solid.simplify(tolerance), tolerance * GROWTH
        if solid.num_tri() * (1 + mirrored) > triangles:
            continue
        whole = _with_twin(solid) if mirrored else solid
        if 0 < whole.num_tri() <= triangles:
            return _outer_shell(whole.to_mesh64())
    return block_mesh((1, 1, 1))  # all that so small a budget can show


def _with_twin(solid: Manifold) -> Manifold:
    half = solid.trim_by_plane((1, 0, 0), 0)
    return (half + half.mirror((1, 0, 0))).simplify(1e-5)


def _outer_shell(mesh: Mesh64) -> Mesh:
    """The largest shell, stretched to the unit block. Simplifying can pinch off a sliver, or close a crack over."""
    vertices, faces = mesh.vert_properties, mesh.tri_verts.astype(np.int64)
    links = coo_array((np.ones(faces.size), (faces.ravel(), np.roll(faces, 1, 1).ravel())))
    shells = connected_components(links)[1][faces[:, 0]]
    faces = faces[shells == np.bincount(shells, np.linalg.det(vertices[faces])).argmax()]
    used, faces = np.unique(faces.ravel(), return_inverse=True)
    vertices = vertices[used] - vertices[used].min(0)
    return Mesh(vertices / vertices.max(0) - (0.5, 0.5, 0), faces.reshape(-1, 3))
