"""A field of coverage as a closed mesh, by dual contouring: flat faces lie exactly on the lattice, with sharp edges."""

import numpy as np

from ..core.scene import Mesh

SURE = 0.1  # coverage this near to 0 or 1 counts as exactly that
BEYOND = 8  # cells past the mirror, so that simplifying leaves no seam there
_AROUND = np.array([[0, 0], [1, 0], [1, 1], [0, 1]])


def contour(coverage: np.ndarray, mirrored: bool) -> Mesh:
    """The surface around the cells that are more than half full, in cells. A mirrored one runs on past x = 0."""
    field = np.pad(np.where(np.abs(coverage - 0.5) > 0.5 - SURE, coverage > 0.5, coverage), ((3, 2), (2, 2), (2, 2)))
    if mirrored:
        field[2] = field[3]
    field, borders = _without_repeats(field)
    borders[0] -= 1
    if mirrored:
        borders[0][:3] -= BEYOND
    solid = field > 0.5
    steps = np.array([field.shape[1] * field.shape[2], field.shape[2], 1])
    values = field.ravel()

    quads, crossings, flat_axes = [], [], []
    for axis in range(3):
        changes = solid != np.roll(solid, 1, axis)
        after = np.flatnonzero(changes)  # the cell after each face, whose lowest corner is the face's too
        outward = np.where(solid.ravel()[after], -1, 1)
        step = outward * steps[axis]
        inner = np.where(outward > 0, after - step, after)
        deeper, inside, outside, further = (values[inner + i * step] for i in (-1, 0, 1, 2))
        # A face is flat where the field jumps across it, also at the rim of a round top or the foot of a round leg.
        flat = (outside == 0) & ((inside == 1) | (np.abs(inside - deeper) < 0.03))
        flat |= (inside == 1) & (np.abs(outside - further) < 0.03)
        crossing = np.stack(np.unravel_index(after, field.shape), 1) + 0.5
        crossing[:, axis] += np.where(flat, 0, outward * (inside + outside - 1)) - 0.5
        quad = after[:, None] + _AROUND @ steps[[(axis + 1) % 3, (axis + 2) % 3]]
        quads.append(np.where(outward[:, None] > 0, quad, quad[:, ::-1]))
        crossings.append(crossing)
        flat_axes.append(np.where(flat, axis, -1))

    corners, numbers = np.unique(np.concatenate(quads).ravel(), return_inverse=True)
    lattice = np.stack(np.unravel_index(corners, field.shape), 1)
    crossing, flat_axis = np.concatenate(crossings).repeat(4, 0), np.concatenate(flat_axes).repeat(4)
    vertices = np.empty(lattice.shape)
    for axis in range(3):
        place = np.bincount(numbers, crossing[:, axis]) / np.bincount(numbers)
        held = np.bincount(numbers, flat_axis == axis) > 0
        place = np.where(held, lattice[:, axis], place)
        vertices[:, axis] = np.interp(place, np.arange(len(borders[axis])), borders[axis]) - 2
    return Mesh(vertices, _triangles(vertices, numbers.reshape(-1, 4)))


def _without_repeats(field: np.ndarray) -> tuple[np.ndarray, list[np.ndarray]]:
    """Shortens each run of like slices to three, and returns where the borders of the remaining slices lie."""
    borders = []
    for axis in range(3):
        slices = np.moveaxis(field, axis, 0)
        same = (np.abs(slices[1:] - slices[:-1]).max((1, 2)) < 0.05) & ~np.diff(slices > 0.5, axis=0).any((1, 2))
        keep = np.ones(len(slices), bool)
        keep[5:-2] = ~(same[3:-3] & same[4:-2] & same[5:-1])
        field = field.compress(keep, axis)
        borders.append(np.append(np.flatnonzero(keep), len(keep)))
    return np.ascontiguousarray(field), borders


def _triangles(vertices: np.ndarray, quads: np.ndarray) -> np.ndarray:
    """Splits each quad along its shorter diagonal."""
    a, b, c, d = vertices[quads.T]
    turned = np.square(b - d).sum(1) < np.square(a - c).sum(1)
    return np.where(turned[:, None], np.roll(quads, 1, 1), quads)[:, [0, 1, 2, 0, 2, 3]].reshape(-1, 3)
