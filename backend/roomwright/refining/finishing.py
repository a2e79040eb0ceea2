"""A piece's field as a light, watertight mesh that fills the unit block."""

import numpy as np
from manifold3d import Manifold, Mesh64

from ..core.scene import Mesh
from .lattice import CELLS, to_unit
from .surface import contour

FINEST = 0.2  # the least error that simplifying may make, in cells of mean size
GROWTH = 1.3


def light_mesh(coverage: np.ndarray, size: np.ndarray, mirrored: bool, triangles: int) -> Mesh:
    """At most `triangles`, and fewer where the shape needs fewer. Errors are weighed at `size`, in metres."""
    surface = contour(coverage, mirrored)
    solid = Manifold(Mesh64(to_unit(surface.vertices, mirrored) * size, surface.faces.astype(np.uint64)))
    tolerance = FINEST * np.prod(size / CELLS / (1 + mirrored, 1, 1)) ** (1 / 3)
    bounds = solid.bounding_box()
    whole = None
    while whole is None or whole.num_tri() > triangles:
        solid, tolerance = solid.simplify(tolerance), tolerance * GROWTH
        if solid.is_empty() or tolerance > size.max():
            whole = Manifold.cube(np.subtract(bounds[3:], bounds[:3]))  # all that so small a budget can show
        elif solid.num_tri() * (1 + mirrored) < 1.2 * triangles:
            whole = _largest(_with_twin(solid) if mirrored else solid)
    mesh = whole.to_mesh64()
    vertices = mesh.vert_properties - mesh.vert_properties.min(0)
    return Mesh(vertices / vertices.max(0) - (0.5, 0.5, 0), mesh.tri_verts.astype(np.int64))


def _with_twin(solid: Manifold) -> Manifold:
    half = solid.trim_by_plane((1, 0, 0), 0)
    return (half + half.mirror((1, 0, 0))).simplify(1e-5)


def _largest(solid: Manifold) -> Manifold | None:
    """Simplifying can pinch off a sliver, or close a crack into a hollow."""
    return max(solid.decompose(), key=Manifold.volume, default=None)
