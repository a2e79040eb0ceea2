"""Any mesh of a piece as the share of each cell that it fills. The mesh may be open, with normals either way."""

import numpy as np
from scipy import ndimage

from ..core.scene import Mesh, sample_surface
from .lattice import CELLS, to_cells

SAMPLES = 14  # on a cell's face: enough that few half cells of a surface are missed


def coverage(mesh: Mesh, mirrored: bool) -> np.ndarray:
    """(*CELLS) float32 for a mesh in the unit block. Hollows are filled, and thin parts are a whole cell thick."""
    vertices = to_cells(mesh.vertices, mirrored)
    faces = mesh.faces[(vertices[mesh.faces, 0] > 0).any(1)]
    a, b, c = vertices[faces.T]
    normals = np.abs(np.cross(b - a, c - a))
    flat = (normals.max(1) > 0.98 * normals.sum(1)) & (normals.max(1) > 8)

    solid = _touched(Mesh(vertices, faces[~flat]), 2)
    # Flat faces fill their cells, which puts them on the lattice like those of the parametric designs.
    sheets = _touched(Mesh(vertices, faces[flat]), 1)
    solid |= sheets.repeat(2, 0).repeat(2, 1).repeat(2, 2)
    spaces = ndimage.label(~_grown(solid))[0]  # grown, to seal cracks
    # Meshes often lack an underside or a back, so air comes in from the front, the top and the sides alone.
    doors = [spaces[:, 0], spaces[:, :, -1], spaces[-1], spaces[-1 if mirrored else 0]]
    air = np.zeros(spaces.max() + 1, bool)
    air[np.concatenate([door.ravel() for door in doors])] = True
    air[0] = False
    solid |= ~_grown(air[spaces])
    share = solid.reshape(CELLS[0], 2, CELLS[1], 2, CELLS[2], 2).mean((1, 3, 5), np.float32)
    # Blurring evens out the eighths that a curved surface was counted in. Sheets and rods gain what it takes.
    blurred = ndimage.gaussian_filter(share, 0.65)
    blurred /= np.clip(ndimage.maximum_filter(blurred, 5), 0.2, 1)
    curved = _grown((share > 0) & (share < 1))
    return np.where(curved & ~sheets, blurred, share)


def _grown(cells: np.ndarray) -> np.ndarray:
    """With all 26 neighbours of each cell."""
    for axis in range(3):
        before = np.moveaxis(cells, axis, 0)
        after = before.copy(order="K")
        after[1:] |= before[:-1]
        after[:-1] |= before[1:]
        cells = np.moveaxis(after, 0, axis)
    return cells


def _touched(mesh: Mesh, split: int) -> np.ndarray:
    """Which cells the surface passes through, with each cell split this many times along each axis."""
    shape = np.multiply(CELLS, split)
    points = sample_surface(mesh, SAMPLES * split, np.random.default_rng(0))
    cells = (points[points[:, 0] >= 0] * split).astype(int)
    touched = np.zeros(shape, bool)
    touched[tuple(np.minimum(cells, shape - 1).T)] = True
    return touched
