"""The directions that a building's surfaces share."""

import math

import numpy as np
from scipy import ndimage
from scipy.spatial.transform import Rotation

from .surfels import Surfels

SQUARE = math.radians(12)  # A surface this near to level is flat, and this near to plumb is upright.


def is_flat(normals: np.ndarray) -> np.ndarray:
    return np.abs(normals[:, 2]) > math.cos(SQUARE)


def is_upright(normals: np.ndarray) -> np.ndarray:
    return np.abs(normals[:, 2]) < math.sin(SQUARE)


def main_direction(angles: np.ndarray, weights: np.ndarray | None = None) -> float:
    """The heading in [-π/4, π/4] that most of `angles` share, up to right angles. Slanted walls do not pull it."""
    if not len(angles):
        return 0.0
    weights = np.ones(len(angles)) if weights is None else weights
    votes = np.bincount((np.degrees(angles) % 90).astype(int) % 90, weights, 90)
    heading = math.radians(ndimage.gaussian_filter1d(votes, 1.5, mode="wrap").argmax() + 0.5)
    for width in np.radians([3, 2, 2, 1.5, 1.5, 1.5]):
        off = (angles - heading + math.pi / 4) % (math.pi / 2) - math.pi / 4
        near = weights * np.exp(-0.5 * (off / width) ** 2)
        heading += float(near @ off / max(near.sum(), 1e-30))
    return math.remainder(heading, math.pi / 2)


def wall_direction(surfels: Surfels) -> float:
    upright = is_upright(surfels.normals)
    # Contiguous, since on strided arrays the last bit of numpy 1.26's arctan2 depends on where they lie in memory.
    x, y, _ = surfels.normals.T.compress(upright, 1)
    return main_direction(np.arctan2(y, x), surfels.areas[upright])


def vertical(surfels: Surfels) -> np.ndarray:
    """The unit vector near +Z that floors face and walls contain."""
    normals, up = surfels.normals, np.array([0.0, 0.0, 1.0])
    for width in np.radians([14, 10, 7, 5, 4, 3, 2.5]):
        cosines = normals @ up
        flat = surfels.areas * np.exp(-0.5 * (1 - cosines**2) / width**2)
        upright = surfels.areas * np.exp(-0.5 * cosines**2 / width**2)
        moments = (normals.T * (flat - upright)) @ normals + 0.01 * surfels.areas.sum() * np.outer(up, up)
        up = np.linalg.eigh(moments)[1][:, -1]
        up *= np.copysign(1, up[2])
    return up


def straightening(up: np.ndarray) -> np.ndarray:
    """The smallest rotation that takes `up` to +Z, so the heading stays."""
    axis = np.cross(up, [0.0, 0.0, 1.0])
    return Rotation.from_rotvec(axis / np.sinc(math.atan2(np.linalg.norm(axis), up[2]) / math.pi)).as_matrix()


def squaring(surfels: Surfels) -> np.ndarray:
    """The small rotation that best lays the large planes of a nearly aligned scan, in metres, along the axes.

    Normals give directions to a tenth of a degree. The far ends of whole planes give them ten times better.
    """
    rotation = np.eye(3)
    facing = [np.abs(surfels.normals[:, axis]) > math.cos(math.radians(6)) for axis in range(3)]
    for slack in (0.06, 0.03, 0.012, 0.006, 0.004):  # The last ones tell a rug from its floor.
        system, pull = np.eye(3) * 1e-3 * surfels.areas.sum(), np.zeros(3)
        for axis, chosen in enumerate(facing):
            if not chosen.any():
                continue
            centres, areas = surfels.centres[chosen] @ rotation.T, surfels.areas[chosen]
            places, _ = planes(centres[:, axis], areas, slack)
            plane = np.searchsorted((places[1:] + places[:-1]) / 2, centres[:, axis])
            weights = areas * np.exp(-2 * ((centres[:, axis] - places[plane]) / slack) ** 2) + 1e-12
            sums = np.stack([np.bincount(plane, weights * column) for column in centres.T], 1)
            centres -= sums[plane] / np.bincount(plane, weights)[plane, None]
            levers = np.cross(centres, np.eye(3)[axis])
            system += (levers.T * weights) @ levers
            pull -= (levers.T * weights) @ centres[:, axis]
        rotation = Rotation.from_rotvec(np.linalg.solve(system, pull)).as_matrix() @ rotation
    return rotation


def planes(
    offsets: np.ndarray, areas: np.ndarray, slack: float, above_background: bool = False
) -> tuple[np.ndarray, np.ndarray]:
    """Where parallel surfels gather, in rising order, and the area within about `slack` of each place."""
    step = max(slack / 4, float(np.ptp(offsets)) / 1e5)
    start = offsets.min() - 12 * step
    bins = ((offsets - start) / step).astype(int)
    density = ndimage.gaussian_filter1d(np.bincount(bins, areas, bins.max() + 13), 3.0) * 3.0 * math.sqrt(2 * math.pi)
    peaks = np.flatnonzero((density[1:-1] > density[:-2]) & (density[1:-1] >= density[2:])) + 1
    before, at, after = density[peaks - 1], density[peaks], density[peaks + 1]
    places = start + (peaks + 0.5 + (after - before) / (4 * at - 2 * before - 2 * after)) * step
    if above_background:
        below, above = (ndimage.median_filter(density, 35, origin=side, mode="constant")[peaks] for side in (17, -17))
        at = np.maximum(at - np.maximum(below, above), 0)
    return places, at
