"""From a distance field back to one clean surface.

A thin sheet has no inside, so the surface is first found a little outside, where it is sure to be closed. That shell
is then pulled back onto the surface.
"""

from collections.abc import Sequence

import numpy as np
from scipy import ndimage, sparse
from scipy.sparse.csgraph import connected_components
from scipy.spatial import cKDTree
from skimage.measure import marching_cubes

from ..core.layout import Region, turn
from ..core.scene import Mesh, merge
from .fields import Grid

OFFSET = 0.7  # voxels: well over half of one, so that no sheet slips between two samples, even a faint one
PULL_STEPS, PULL_STRIDE = 6, 1 / 3  # of the offset: a blurred field falls more slowly than a distance does
THINNEST = 0.1  # voxels: half the thickness that is left to a sheet


def surface(field: np.ndarray, grid: Grid, reach: float, offset: float = OFFSET, within: Grid | None = None) -> Mesh:
    """The surface of a field that `distance_field` gave for `reach`, facing outward.

    `offset`, in voxels, is how far outside it is looked for: more keeps faint parts, and closes narrow gaps.
    The surfaces `within` neighbouring parts of a field meet exactly, if each is found with 4 voxels around it.
    """
    level = offset * grid.voxel / reach
    if not field.min() < level < field.max():
        return merge([])
    index, faces, *_ = marching_cubes(field, level)
    incidence = sparse.csc_array(
        (np.ones(faces.size, np.float32), faces.ravel(), np.arange(0, faces.size + 1, 3)), (len(index), len(faces))
    )
    a, b, c = index[faces.T]
    normals = incidence @ np.cross(b - a, c - a)
    normals /= np.linalg.norm(normals, axis=1, keepdims=True) + 1e-12

    # Each vertex walks inward for as long as the field falls: to a solid's face, or to a sheet's middle.
    stride = np.float32(offset * PULL_STRIDE)
    values = [np.full(len(index), level, np.float32)]
    for step in range(1, PULL_STEPS + 1):
        values.append(ndimage.map_coordinates(field, (index - step * stride * normals).T, order=1, mode="nearest"))
    falls = np.maximum(-np.diff(values, axis=0), 1e-9)
    to_middle = stride * np.minimum(3 * falls * (reach / grid.voxel / stride), 1).cumprod(0).sum(0)
    to_face = stride * np.minimum.accumulate(np.clip(values[:-1] / falls, 0, 1)).sum(0)
    depth = np.clip(to_middle - THINNEST, 0, to_face)
    depth = incidence @ (incidence.T @ depth) / (3 * incidence.sum(1) + 1e-12)

    if within:
        low = np.rint(grid.index(within.points(np.zeros(3))))
        middle = (a + b + c) / 3
        faces = faces[((middle >= low) & (middle < low + within.shape)).all(1)]
    return compact(grid.points(index - depth[:, None] * normals), faces)


def compact(vertices: np.ndarray, faces: np.ndarray) -> Mesh:
    """The mesh without the vertices that no face uses."""
    used = np.zeros(len(vertices), bool)
    used[faces] = True
    return Mesh(vertices[used], (np.cumsum(used) - 1)[faces])


def near(mesh: Mesh, region: Region, margin: float = 0.0) -> Mesh:
    """The faces, whole, whose bounds come within `margin` of the region in plan."""
    corners = ((mesh.vertices[:, :2] - region.centre) @ turn(region.angle))[mesh.faces.T]
    half = np.array(region.size) / 2 + margin
    return compact(mesh.vertices, mesh.faces[((corners.max(0) > -half) & (corners.min(0) < half)).all(1)])


def components(pairs: np.ndarray, count: int) -> np.ndarray:
    """A label for each of `count` nodes, the same for those that the `pairs` link."""
    links = sparse.coo_array((np.ones(len(pairs), bool), (pairs[:, 0], pairs[:, 1])), (count, count))
    return connected_components(links, directed=False)[1]


def welded(meshes: Sequence[Mesh], tolerance: float) -> Mesh:
    """One mesh, in which the open borders of the given ones are joined where they lie within `tolerance`."""
    mesh = merge(list(meshes))
    count, start, end = len(mesh.vertices), mesh.faces.ravel(), np.roll(mesh.faces, 1, 1).ravel()
    # Inside a surface each edge is met once each way, so a vertex's neighbours cancel.
    border = np.flatnonzero(np.bincount(start, end, count) != np.bincount(end, start, count))
    same = components(cKDTree(mesh.vertices[border]).query_pairs(tolerance, output_type="ndarray"), len(border))
    target = np.arange(count)
    target[border] = border[np.unique(same, return_index=True)[1][same]]
    faces = target[mesh.faces]
    return compact(mesh.vertices, _without_fins(faces[(faces != np.roll(faces, 1, 1)).all(1)]))


def _without_fins(faces: np.ndarray) -> np.ndarray:
    """Simplifying folds some pairs of faces flat onto each other."""
    corners = np.sort(faces)
    order = np.lexsort(corners.T)
    twin = np.flatnonzero((corners[order[1:]] == corners[order[:-1]]).all(1))
    twin = twin[np.diff(twin, prepend=-2) > 1]
    return np.delete(faces, order[np.concatenate([twin, twin + 1])], 0)


def simplified(mesh: Mesh, triangles: int, voxel: float, keep_border: bool = True) -> Mesh:
    """The mesh with about this many triangles, or fewer."""
    from fast_simplification import simplify

    if len(mesh.faces) <= triangles:
        return mesh
    origin, unit = mesh.vertices[0], 20 * voxel  # the library's thresholds are absolute
    vertices, faces = simplify(
        (mesh.vertices - origin) / unit, mesh.faces, target_count=triangles, preserve_border=keep_border
    )
    return Mesh(vertices * unit + origin, faces.astype(np.int64))


def without_crumbs(mesh: Mesh, least_area: float, least_hollow: float) -> Mesh:
    """The mesh without its pieces of under `least_area`, and its sealed hollows narrower than `least_hollow`."""
    if not len(mesh.faces):
        return mesh
    piece = components(mesh.faces[:, [0, 1, 0, 2]].reshape(-1, 2), len(mesh.vertices))
    anchors = mesh.vertices[np.unique(piece, return_index=True)[1]]
    a, b, c = (mesh.vertices - anchors[piece])[mesh.faces.T]
    piece, normals = piece[mesh.faces[:, 0]], np.cross(b - a, c - a)
    area = np.bincount(piece, np.linalg.norm(normals, axis=1) / 2)
    volume = np.bincount(piece, (a * normals).sum(1) / 6)
    hollow = (volume < 0) & (-2 * volume < least_hollow * area)
    return compact(mesh.vertices, mesh.faces[((area >= least_area) & ~hollow)[piece]])
