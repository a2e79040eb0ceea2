"""From a mesh to its truncated distance field.

The distance is negative inside closed solids. Open sheets have no inside, so any triangle soup has a field.
"""

from dataclasses import dataclass
from itertools import pairwise, product

import numpy as np

from ..core.scene import Mesh

SQUARED = 256  # squared distances are integers, this many to a squared voxel
NUDGE = np.array([1.3e-4, 0.7e-4, 0.31e-4])  # keeps grid lines off the edges of meshes that lie on the same lattice


@dataclass(frozen=True)
class Grid:
    """Voxels of edge `voxel` from the low `corner` on. Values stand at their centres."""

    corner: tuple[float, float, float]
    voxel: float
    shape: tuple[int, int, int]

    @classmethod
    def at(cls, corner: np.ndarray | tuple[float, ...], voxel: float, shape: np.ndarray | tuple[int, ...]) -> "Grid":
        (x, y, z), (i, j, k) = map(float, corner), map(int, shape)
        return cls((x, y, z), voxel, (i, j, k))

    @property
    def size(self) -> np.ndarray:
        return self.voxel * np.array(self.shape)

    def finer(self, factor: int) -> "Grid":
        return Grid.at(self.corner, self.voxel / factor, factor * np.array(self.shape))

    def part(self, low: np.ndarray, high: np.ndarray) -> "Grid":
        """The voxels from index `low` up to `high`."""
        return Grid.at(self.corner + self.voxel * low, self.voxel, high - low)

    def grown(self, low: np.ndarray, high: np.ndarray, by: int) -> tuple[np.ndarray, np.ndarray]:
        """The indices of a part with a margin, as far as the grid goes."""
        return np.maximum(low - by, 0), np.minimum(high + by, self.shape)

    def tiles(self, most: tuple[int, int, int]) -> list[tuple[np.ndarray, np.ndarray]]:
        """The low and high indices of the fewest even parts that have at most these sides."""
        cuts = [np.linspace(0, n, -(-n // side) + 1).astype(int) for n, side in zip(self.shape, most, strict=True)]
        return [tuple(np.array(spans).T) for spans in product(*map(pairwise, cuts))]  # type: ignore[misc]

    def index(self, points: np.ndarray) -> np.ndarray:
        """Points (..., 3) in voxels, with the first centre at 0."""
        return (points - self.corner) / self.voxel - 0.5

    def points(self, index: np.ndarray) -> np.ndarray:
        return (index + 0.5) * self.voxel + self.corner


def window(low: np.ndarray, high: np.ndarray) -> tuple[slice, slice, slice]:
    x, y, z = (slice(int(start), int(stop)) for start, stop in zip(low, high, strict=True))
    return x, y, z


def distance_field(mesh: Mesh, grid: Grid, reach: float) -> np.ndarray:
    """`grid.shape` float32: the signed distance to the mesh over `reach`, clipped to [-1, 1].

    Exact distances along grid lines are spread sideways as in a separable distance transform, so the cost is that of
    a few passes over the grid, whatever the mesh. A rod that fits between the lines is missed.
    """
    triangles = (grid.index(mesh.vertices) + NUDGE)[mesh.faces]
    radius = reach / grid.voxel
    margin = int(np.ceil(radius)) - 1
    shape = np.array(grid.shape) + 2 * margin  # surfaces just outside the grid count too
    triangles += margin
    low, high = np.minimum.reduce(triangles.swapaxes(0, 1)), np.maximum.reduce(triangles.swapaxes(0, 1))
    covers = (np.floor(high) >= np.maximum(np.ceil(low), 0)) & (low <= shape - 1)
    crossings = [_crossings(triangles[covers[:, a - 1] & covers[:, a - 2]], a, shape) for a in range(3)]

    votes = sum(_enclosed(*crossings[axis], axis, shape).view(np.int8) for axis in range(3))
    inside = np.asarray(votes) >= 2
    x, y, z = (_along_lines(*crossings[axis][:2], axis, shape, radius) for axis in range(3))
    across = np.minimum(_spread(x, 1, margin), _spread(y, 0, margin))
    squared = np.minimum(_spread(across, 2, margin), _spread(_spread(z, 0, margin), 1, margin))

    # Faces buried where solids overlap are no surface.
    squared[_eroded(inside, margin + 1)] = SQUARED * radius**2
    core = tuple(slice(margin, margin + count) for count in grid.shape)
    field = np.sqrt(squared[core] * np.float32(1 / int(SQUARED * radius**2)))
    return np.negative(field, out=field, where=inside[core])


def point_field(points: np.ndarray, grid: Grid, reach: float) -> np.ndarray:
    """Like `distance_field`, for scanned points, each taken to lie at its voxel's centre."""
    radius, index = reach / grid.voxel, np.rint(grid.index(points)).astype(np.int64)
    squared = np.full(grid.shape, SQUARED * radius**2, np.int16)
    squared[tuple(index[((index >= 0) & (index < grid.shape)).all(1)].T)] = 0
    for axis in range(3):
        squared = _spread(squared, axis, int(radius))
    return np.sqrt(squared * np.float32(1 / int(SQUARED * radius**2)))


def pooled(field: np.ndarray, factor: int) -> np.ndarray:
    """The means of cubes of `factor` voxels a side."""
    for axis in range(3):
        field = np.add.reduce([field[(slice(None),) * axis + (slice(i, None, factor),)] for i in range(factor)])
    return field / factor**3


def _ranges(low: np.ndarray, high: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """Every integer from 0 to `count` - 1 in each interval: which interval it is in, and its value."""
    first = np.clip(np.ceil(low), 0, count).astype(np.int64)
    lengths = np.maximum(np.clip(np.ceil(high), 0, count).astype(np.int64) - first, 0)
    owner = np.repeat(np.arange(len(first)), lengths)
    return owner, np.arange(len(owner)) + (first - np.cumsum(lengths) + lengths)[owner]


def _crossings(triangles: np.ndarray, axis: int, shape: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Where grid lines along `axis` cross triangles: each line's flat index, the place on it, and +1 on entering."""
    u, v = (axis + 1) % 3, (axis + 2) % 3
    normals = np.cross(triangles[:, 1] - triangles[:, 0], triangles[:, 2] - triangles[:, 0])
    facing = np.abs(normals[:, axis]) > 1e-9
    triangles, normals = triangles[facing], normals[facing]
    a, b, c = np.take_along_axis(triangles, triangles[:, :, u].argsort(1)[..., None], 1).swapaxes(0, 1)

    face, row = _ranges(a[:, u], c[:, u], shape[u])
    a, b, c, normals = a[face], b[face], c[face], normals[face]
    early = (row < b[:, u])[:, None]
    ends = [
        p[:, v] + (row - p[:, u]) * (q[:, v] - p[:, v]) / (q[:, u] - p[:, u])
        for p, q in ((a, c), (np.where(early, a, b), np.where(early, b, c)))
    ]
    slope = -normals[:, v] / normals[:, axis]
    start = a[:, axis] - (row - a[:, u]) * normals[:, u] / normals[:, axis] - a[:, v] * slope
    span, column = _ranges(np.minimum(*ends), np.maximum(*ends), shape[v])
    strides = _strides(shape)
    entering = np.where(normals[:, axis] < 0, 1, -1).astype(np.int8)
    return row[span] * strides[u] + column * strides[v], start[span] + column * slope[span], entering[span]


def _strides(shape: np.ndarray) -> tuple[int, int, int]:
    return shape[1] * shape[2], shape[2], 1


def _enclosed(lines: np.ndarray, places: np.ndarray, entering: np.ndarray, axis: int, shape: np.ndarray) -> np.ndarray:
    """The voxels from which both ways along `axis` lead out of a solid."""
    after = np.maximum(np.ceil(places), 0)
    within = after < shape[axis]
    steps, total = np.zeros(shape, np.int8), np.zeros(shape, np.int8)
    np.add.at(
        steps.reshape(-1), lines[within] + after[within].astype(np.int64) * _strides(shape)[axis], entering[within]
    )
    np.add.at(total.reshape(-1), lines, entering)
    layers = np.moveaxis(steps, axis, 0)
    for i in range(1, len(layers)):  # several times faster than cumsum, which is not vectorised
        layers[i] += layers[i - 1]
    return steps > np.maximum(total.take([0], axis), 0)


def _along_lines(lines: np.ndarray, places: np.ndarray, axis: int, shape: np.ndarray, radius: float) -> np.ndarray:
    """Squared distances to the nearest crossing on the same line."""
    squared = np.full(shape, SQUARED * radius**2, np.int16)
    owner, index = _ranges(places - radius, places + radius, shape[axis])
    values = (SQUARED * (index - places[owner]) ** 2).astype(np.int16)
    np.minimum.at(squared.reshape(-1), lines[owner] + index * _strides(shape)[axis], values)
    return squared


def _spread(squared: np.ndarray, axis: int, most: int) -> np.ndarray:
    result = squared.copy()
    source, target = np.moveaxis(squared, axis, 0), np.moveaxis(result, axis, 0)
    for step in range(1, most + 1):
        farther = source + np.int16(SQUARED * step**2)
        np.minimum(target[step:], farther[:-step], out=target[step:])
        np.minimum(target[:-step], farther[step:], out=target[:-step])
    return result


def _eroded(solid: np.ndarray, steps: int) -> np.ndarray:
    for axis in list(range(3)) * steps:
        source = np.moveaxis(solid, axis, 0)
        solid = solid.copy()
        target = np.moveaxis(solid, axis, 0)
        target[1:] &= source[:-1]
        target[:-1] &= source[1:]
    return solid
