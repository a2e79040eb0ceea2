"""A field of coverage as a closed mesh, by dual contouring: flat faces lie exactly on the lattice, with sharp edges."""

import numpy as np
from scipy.sparse import coo_array

from ..core.scene import Mesh

SURE = 0.1  # coverage this near to 0 or 1 counts as exactly that
BEYOND = 8  # cells past the mirror, so that simplifying leaves no seam there
SMOOTHING = (0.6, -0.62) * 4  # Taubin's steps, which even out curved faces without shrinking them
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

    quads, crossings, flat, axes = map(np.concatenate, zip(*(_faces(field, axis) for axis in range(3)), strict=True))
    corners, numbers = np.unique(quads.ravel(), return_inverse=True)
    quads, lattice = numbers.reshape(-1, 4), np.stack(np.unravel_index(corners, field.shape), 1)
    # A slope passes through the lattice now and then. A face that is truly flat has a corner where all faces are.
    curved = np.bincount(numbers, ~flat.repeat(4)) > 0
    flat &= ~curved[quads].all(1)
    # Flat faces hold their corners in their planes. Along the other axes, the curved faces place them.
    held = np.stack([np.bincount(numbers, (flat & (axes == axis)).repeat(4)) > 0 for axis in range(3)], 1)
    held[~curved] = True
    weights = np.where(flat, 1e-3, 1)
    places = np.stack([np.bincount(numbers, (weights * along).repeat(4)) for along in crossings.T], 1)
    places = np.where(held, lattice, places / np.bincount(numbers, weights.repeat(4))[:, None])
    places = _smoothed(places, quads[~flat], held)
    vertices = np.stack([np.interp(places[:, i], np.arange(len(borders[i])), borders[i]) - 2 for i in range(3)], 1)
    return Mesh(vertices, _triangles(vertices, quads))


def _faces(field: np.ndarray, axis: int) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """The faces between solid and empty cells along an axis.

    For each: its corners' flat indices, where the surface crosses it, whether it is flat, and the axis.
    """
    solid, values = field > 0.5, field.ravel()
    steps = np.array([field.shape[1] * field.shape[2], field.shape[2], 1])
    after = np.flatnonzero(solid != np.roll(solid, 1, axis))  # the next cell, whose lowest corner is the face's too
    outward = np.where(solid.ravel()[after], -1, 1)
    step = outward * steps[axis]
    inner = np.where(outward > 0, after - step, after)
    deeper, inside, outside, further = (values[inner + i * step] for i in (-1, 0, 1, 2))
    # A face is flat where the field jumps across it, also at the rim of a round top or the foot of a round leg.
    flat = (outside == 0) & ((inside == 1) | (np.abs(inside - deeper) < 0.03))
    flat |= (inside == 1) & (np.abs(outside - further) < 0.03)
    crossings = np.stack(np.unravel_index(after, field.shape), 1) + 0.5
    crossings[:, axis] += np.where(flat, 0, outward * (inside + outside - 1)) - 0.5
    quads = after[:, None] + _AROUND @ steps[[(axis + 1) % 3, (axis + 2) % 3]]
    return np.where(outward[:, None] > 0, quads, quads[:, ::-1]), crossings, flat, np.full(len(flat), axis)


def _smoothed(places: np.ndarray, quads: np.ndarray, held: np.ndarray) -> np.ndarray:
    ends = quads.ravel(), np.roll(quads, 1, 1).ravel()
    links = coo_array((np.ones(quads.size), ends), (len(places),) * 2).tocsr()
    links = links + links.T
    count = links.sum(1)[:, None]
    share = ~held / np.maximum(count, 1)
    for step in SMOOTHING:
        places = places + step * share * (links @ places - count * places)
    return places


def _without_repeats(field: np.ndarray) -> tuple[np.ndarray, list[np.ndarray]]:
    """Shortens each run of like slices to three, and returns where the borders of the remaining slices lie."""
    borders = []
    for axis in range(3):
        slices = np.moveaxis(field, axis, 0)
        same = (np.abs(slices[1:] - slices[:-1]).max((1, 2)) < 0.02) & ~np.diff(slices > 0.5, axis=0).any((1, 2))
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
