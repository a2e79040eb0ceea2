"""Generated towns: streets on an uneven grid, and blocks of terraces, houses, towers and parks."""

from collections.abc import Iterator
from functools import cache
from itertools import pairwise

import numpy as np
import trimesh

from ..core.layout import upright_pose
from ..core.scene import Mesh, Part, merge
from ..core.shapes import Box, Span, boxes

STOREY = 3.0
KERB = 0.4
PAVEMENT = 2.2
TALLEST = 7  # storeys


def make_city(rng: np.random.Generator, side: float = 110.0) -> Mesh:
    """A town over the square from 0 to `side`, with its streets at z = 0. Blocks overhang the square."""
    meshes = [boxes([((-60, side + 60), (-60, side + 60), (-0.55, 0))])]
    density = rng.random()
    columns, rows = _block_spans(rng, side), _block_spans(rng, side)
    for xs in columns:
        for ys in rows:
            meshes.append(boxes([(xs, ys, (-0.3, KERB))]))
            size = np.array([xs[1] - xs[0], ys[1] - ys[0]])
            shift = (sum(xs) / 2, sum(ys) / 2, KERB)
            meshes += [_placed(mesh, 0, shift) for mesh in _block(rng, size, density + rng.normal(0, 0.25))]
    return merge(meshes)


def _block_spans(rng: np.random.Generator, side: float) -> list[Span]:
    spans, start = [], -rng.uniform(0, 25)
    while start < side:
        spans.append((start, start + rng.uniform(24, 36)))
        start = spans[-1][1] + rng.choice([6.0, 7.0, 9.0])
    return spans


def _placed(mesh: Mesh, angle: float, shift: tuple[float, float, float]) -> Mesh:
    return Part("", mesh, upright_pose(angle, shift)).placed()


def _block(rng: np.random.Generator, size: np.ndarray, density: float) -> Iterator[Mesh]:
    """What stands on a block that is centred on the origin."""
    plot = size - 2 * PAVEMENT
    if rng.random() < 0.1:
        yield from (_tree(rng, *(rng.uniform(-0.45, 0.45, 2) * plot)) for _ in range(rng.integers(7, 14)))
    elif density > 0.85:
        yield from _tower(rng, *(plot * rng.uniform(0.65, 0.95, 2)))
    else:
        storeys, along = 2 + 3 * max(density - 0.3, 0) / 0.55, rng.integers(2)
        length, across = plot[along], plot[1 - along]
        for angle in np.pi / 2 * along + np.array([0, np.pi]):
            row = _houses(rng, length) if density < 0.3 else _terrace(rng, length, across / 2, storeys)
            yield _placed(_placed(merge(list(row)), 0, (0, -across / 2, 0)), angle, (0, 0, 0))
    for side in range(4):
        length, across = size[side % 2], size[1 - side % 2]
        kerbside = [
            _car(x, -across / 2 - 1.1) for x in np.arange(5 - length / 2, length / 2 - 4, 6) if rng.random() < 0.2
        ]
        if rng.random() < 0.3:
            kerbside += [_tree(rng, x, 0.6 - across / 2, 0.75) for x in np.linspace(-0.38, 0.38, 4) * length]
        yield _placed(merge(kerbside), side * np.pi / 2, (0, 0, 0))


def _terrace(rng: np.random.Generator, length: float, room: float, storeys: float) -> Iterator[Mesh]:
    """Joined buildings along X, with their fronts on y = 0."""
    shares = np.cumsum([0, *rng.uniform(1, 1.6, max(2, round(length / 9)))])
    for xs in pairwise((shares / shares[-1] - 0.5) * length):
        ys = 0.0, min(rng.uniform(8, 11), room)
        top = STOREY * np.clip(round(storeys + rng.normal(0, 0.8)), 2, TALLEST - 1)
        yield _body(xs, ys, 0, top)
        yield _flat_roof(rng, xs, ys, top) if rng.random() < 0.35 else _pitched_roof(rng, xs, ys, top, 0)


def _houses(rng: np.random.Generator, length: float) -> Iterator[Mesh]:
    """Detached houses along X, behind front gardens."""
    for left, right in pairwise(np.linspace(-0.5, 0.5, max(2, round(length / 12)) + 1) * length):
        xs, ys = (left + rng.uniform(0.8, 2), right - rng.uniform(0.8, 2)), (1.0, rng.uniform(7.5, 9))
        if rng.random() < 0.12:
            yield _tree(rng, (left + right) / 2, 4)
            continue
        top = STOREY * rng.integers(1, 3)
        yield _body(xs, ys, 0, top)
        yield _pitched_roof(rng, xs, ys, top, rng.choice([0, 0.3]) * (xs[1] - xs[0]))


def _tower(rng: np.random.Generator, width: float, depth: float) -> Iterator[Mesh]:
    """A large building that steps back as it rises."""
    tops = STOREY * np.unique([*rng.integers(1, 6, rng.integers(3)), rng.integers(6, TALLEST + 1)])
    for low, top in pairwise([0, *tops]):
        xs, ys = (-width / 2, width / 2), (-depth / 2, depth / 2)
        yield _body(xs, ys, low, top)
        width, depth = max(width - rng.uniform(3, 7), 8), max(depth - rng.uniform(3, 7), 8)
    yield _flat_roof(rng, xs, ys, top)


def _body(xs: Span, ys: Span, low: float, top: float) -> Mesh:
    """Walls with sunken windows: a core, wrapped in a band at each floor and piers between the windows."""
    inner_x, inner_y = (xs[0] + 0.55, xs[1] - 0.55), (ys[0] + 0.55, ys[1] - 0.55)
    extents: list[Box] = [(inner_x, inner_y, (low, top))]
    extents += [(xs, ys, (max(z - 0.5, low), min(z + 0.9, top))) for z in np.arange(low, top + 1, STOREY)]
    along_x, along_y = (
        [(at - 0.65, at + 0.65) for at in np.linspace(start + 0.65, stop - 0.65, max(2, round((stop - start) / 3) + 1))]
        for start, stop in (xs, ys)
    )
    extents += [(x, y, (low, top)) for x in along_x for y in (along_y[0], along_y[-1])]
    extents += [(x, y, (low, top)) for x in (along_x[0], along_x[-1]) for y in along_y[1:-1]]
    return boxes(extents)


def _flat_roof(rng: np.random.Generator, xs: Span, ys: Span, top: float) -> Mesh:
    """A parapet, and a stair head."""
    zs, (x, y) = (top - 0.3, top + 0.8), (rng.uniform(low + 2.5, max(high, low + 5) - 2.5) for low, high in (xs, ys))
    rim = [((x0, x0 + 0.5), ys, zs) for x0 in (xs[0], xs[1] - 0.5)]
    rim += [(xs, (y0, y0 + 0.5), zs) for y0 in (ys[0], ys[1] - 0.5)]
    return boxes([*rim, ((x - 1.3, x + 1.3), (y - 1.3, y + 1.3), (top - 0.3, top + 2.2))])


def _pitched_roof(rng: np.random.Generator, xs: Span, ys: Span, top: float, hip: float) -> Mesh:
    """A ridge along X that stops `hip` short of both ends, and a chimney."""
    (x0, x1), y0, y1, middle = xs, ys[0] - 0.3, ys[1] + 0.3, (ys[0] + ys[1]) / 2
    ridge = top + (y1 - y0) * rng.uniform(0.3, 0.48)
    eaves = [[x0, y0, top], [x1, y0, top], [x1, y1, top], [x0, y1, top]]
    vertices = np.array([*eaves, [x0 + hip, middle, ridge], [x1 - hip, middle, ridge]])
    faces = np.array([[0, 2, 1], [0, 3, 2], [0, 1, 5], [0, 5, 4], [2, 3, 4], [2, 4, 5], [1, 2, 5], [3, 0, 4]])
    x = rng.uniform(x0 + hip, x1 - hip - 1)
    return merge([Mesh(vertices, faces), boxes([((x, x + 1), (middle + 0.3, middle + 1.3), (top, ridge + 0.9))])])


@cache
def _ball() -> Mesh:
    sphere = trimesh.creation.icosphere(2)
    return Mesh(np.array(sphere.vertices), np.array(sphere.faces))


def _tree(rng: np.random.Generator, x: float, y: float, scale: float = 1.0) -> Mesh:
    radii = scale * rng.uniform(1.9, 2.9) * np.array([1, 1, rng.uniform(0.95, 1.4)])
    centre = np.array([x, y, rng.uniform(1.8, 2.6) + radii[2]])
    trunk = boxes([((x - 0.3, x + 0.3), (y - 0.3, y + 0.3), (-KERB, centre[2]))])
    return merge([trunk, Mesh(_ball().vertices * radii + centre, _ball().faces)])


def _car(x: float, y: float) -> Mesh:
    return boxes(
        [((x - 2.1, x + 2.1), (y - 0.9, y + 0.9), (-KERB, 0.65)), ((x - 1.3, x + 1), (y - 0.8, y + 0.8), (0, 1.25))]
    )
