"""Plain meshes that the primitives are made of: boxes, and flat shapes cut into columns."""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from .layout import Point, Ring
from .scene import Mesh

Span = tuple[float, float]
Box = tuple[Span, Span, Span]
Trapezoid = tuple[Span, Span]  # its extent on a column's left edge, and on its right edge
Triangle = tuple[int, int, int]

_CORNERS = np.array([[x, y, z] for x in (0, 1) for y in (0, 1) for z in (0, 1)])
_SIDES = np.array([[0, 1, 3, 2], [4, 6, 7, 5], [0, 4, 5, 1], [2, 3, 7, 6], [0, 2, 6, 4], [1, 5, 7, 3]])
_FACES = _SIDES[:, [0, 1, 2, 0, 2, 3]].reshape(-1, 3)
_ACROSS = np.array([[1, 2], [0, 2], [0, 1]])


def with_uvs(vertices: np.ndarray, faces: np.ndarray) -> Mesh:
    """A mesh with box-projected UVs, one unit to the metre."""
    corners = vertices[faces]  # (m, 3, 3)
    u, v = corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0]
    normals = u[:, [1, 2, 0]] * v[:, [2, 0, 1]] - u[:, [2, 0, 1]] * v[:, [1, 2, 0]]
    across = _ACROSS[np.abs(normals).argmax(axis=1)]
    return Mesh(vertices, faces, vertices[faces[:, :, None], across[:, None, :]])


def boxes(extents: Sequence[Box]) -> Mesh:
    """One mesh of axis-aligned boxes, each given by its extents along X, Y and Z."""
    bounds = np.sort(np.array(extents, float).reshape(-1, 3, 2))
    faces = _FACES + 8 * np.arange(len(bounds))[:, None, None]
    return with_uvs(bounds[:, [0, 1, 2], _CORNERS].reshape(-1, 3), faces.reshape(-1, 3))


def stitch(xs: Sequence[float], columns: Sequence[Sequence[Trapezoid]]) -> tuple[list[Point], list[Triangle]]:
    """Anticlockwise triangles that fill the trapezoids between each x and the next, with no T junctions."""
    heights: list[set[float]] = [set() for _ in xs]
    for i, column in enumerate(columns):
        for left, right in column:
            heights[i].update(left)
            heights[i + 1].update(right)
    points: list[Point] = []
    lines = []
    for x, ys in zip(xs, map(sorted, heights), strict=True):
        lines.append((len(points), ys))
        points += [(x, y) for y in ys]

    def rail(i: int, span: Span) -> range:
        start, ys = lines[i]
        return range(start + bisect_left(ys, span[0]), start + bisect_right(ys, span[1]))

    triangles: list[Triangle] = []
    for i, column in enumerate(columns):
        for left, right in column:
            a, b = rail(i, left), rail(i + 1, right)
            triangles += [(a[0], low, high) for low, high in pairwise(b)]
            triangles += [(low, b[-1], high) for low, high in pairwise(a)]
    return points, triangles


def fill(rings: Sequence[Ring]) -> tuple[list[Point], list[Triangle]]:
    """Triangles that cover what the rings enclose an odd number of times: a concave shape with holes."""
    snapped = [[(round(x, 5), round(y, 5)) for x, y in ring] for ring in rings]
    xs = sorted({x for ring in snapped for x, _ in ring})
    crossings: list[list[Point]] = [[] for _ in xs[1:]]
    for ring in snapped:
        for (x0, y0), (x1, y1) in map(sorted, pairwise(ring + ring[:1])):
            if x0 < x1:
                first, last = bisect_left(xs, x0), bisect_left(xs, x1)
                ys = [round(y0 + (y1 - y0) * (x - x0) / (x1 - x0), 7) for x in xs[first : last + 1]]
                for i, crossing in enumerate(pairwise(ys), first):
                    crossings[i].append(crossing)
    columns = []
    for column in crossings:
        column.sort(key=sum)
        pairs = zip(column[::2], column[1::2], strict=True)
        columns.append([((min(a, c), max(a, c)), (min(b, d), max(b, d))) for (a, b), (c, d) in pairs])
    return stitch(xs, columns)
