"""The frame in which the tree sees a scene: its main direction along X, and its ground at z = 0."""

import numpy as np

from ..core.layout import upright_pose
from ..core.scene import Mesh, Part


def _area_normals(mesh: Mesh) -> np.ndarray:
    a, b, c = mesh.vertices[mesh.faces.T]
    return np.cross(b - a, c - a) / 2


def area(mesh: Mesh) -> float:
    return float(np.linalg.norm(_area_normals(mesh), axis=1).sum())


def has_surface(mesh: Mesh) -> bool:
    return 0 < area(mesh) < np.inf


def upright(mesh: Mesh, cell: float) -> tuple[Mesh, np.ndarray]:
    """The mesh in the frame of a tree with root cells of edge `cell`, and the pose that takes it back."""
    pose = upright_pose(heading(mesh), mesh.vertices[0] * (1, 1, 0))
    pose[2, 3] = ground(Part("", mesh, np.linalg.inv(pose)).placed(), cell)
    return Part("", mesh, np.linalg.inv(pose)).placed(), pose


def heading(mesh: Mesh, default: float = 0.0) -> float:
    """The direction, within 45 degrees of +X, to which most upright faces are square; `default` if there is none."""
    sideways = _area_normals(mesh)[:, :2] @ np.array([1, 1j])
    areas, turns = np.abs(sideways), np.exp(4j * np.angle(sideways))
    votes = np.bincount(np.rint(np.angle(turns) * 18 / np.pi).astype(int) % 36, areas, 36)
    near = (turns * np.exp(-1j * votes.argmax() * np.pi / 18)).real > 0.97
    return float(np.angle(areas[near] @ turns[near]) / 4) if areas[near].sum() > 0.3 * areas.sum() else default


def phase(mesh: Mesh, period: float, default: np.ndarray) -> np.ndarray:
    """For X and Y, one of the planes `period` apart near which the upright faces lie; `default` if there are none."""
    areas, centres = np.abs(_area_normals(mesh)[:, :2]), mesh.vertices[mesh.faces, :2].mean(1)
    votes = (areas * np.exp(2j * np.pi * centres / period)).sum(0)
    return np.where(np.abs(votes) > 0.2 * areas.sum(0), np.angle(votes) * period / (2 * np.pi), default)


def cube_size(mesh: Mesh) -> float:
    """The edge of the cubes, if the mesh is voxel art that is square to the axes; else 0."""
    planes = [np.unique(np.round(column - column.min(), 4)) for column in mesh.vertices.T]
    gaps = np.concatenate([np.diff(column) for column in planes])
    gaps = gaps[gaps > 5e-4]
    normals = np.sort(np.abs(_area_normals(mesh)))
    if len(gaps) < 9 or normals[:, :2].sum() > 0.01 * normals[:, 2].sum():
        return 0.0
    cubes = gaps / gaps.min()
    return float(gaps.min()) if np.abs(cubes - np.rint(cubes)).max() < 0.05 and np.median(cubes) < 2.5 else 0.0


def ground(mesh: Mesh, cell: float) -> float:
    """The height of the broadest floor within two root cells of the mesh's underside, or else of the underside.

    Voxel art hides its floor somewhere in a layer of cubes. If z = 0 is in that layer, it is there.
    """
    up, heights = _area_normals(mesh)[:, 2], mesh.vertices[mesh.faces, 2].mean(1)
    lowest, cube = mesh.vertices[:, 2].min(), cube_size(mesh)
    low = (up > 0) & (heights <= lowest + 2.2 * max(cell, cube))
    if not low.any() or up[low].sum() < 0.1 * np.ptp(mesh.vertices[:, :2], axis=0).prod():
        return float(lowest)
    layer = np.rint((heights[low] - lowest) * 4 / cell).astype(int)
    broadest = layer == np.bincount(layer, up[low]).argmax()
    top = float(np.average(heights[low][broadest], weights=up[low][broadest]))
    return 0.0 if top - 1.01 * cube <= 0 <= top + 0.01 * cube else max(float(lowest + top) / 2, top - cube)
