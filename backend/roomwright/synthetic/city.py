"""Generated towns: streets on an uneven grid, and blocks of terraces, houses, towers and parks.

Everything is built of cubic modules, as from a game's kit. A model then chooses among few shapes for each cell, which
it learns to draw crisply far sooner than walls that may stand anywhere.
"""

from collections.abc import Iterator
from functools import cache
from itertools import pairwise, product

import numpy as np
import trimesh

from ..core.scene import Mesh, merge
from ..core.shapes import Box, Span, boxes

MODULE = 3.2  # m: a storey, and a bay with one window
KERB = 0.6
STREET = 3  # modules from front to front, with half a module of pavement on each side
RECESS, PIER, SILL, LINTEL = 0.6, 0.9, 1.0, 0.8  # m: a window's depth, and the wall beside, under and over it

Bays = tuple[int, int]  # a span in modules


def make_city(rng: np.random.Generator, side: float = 110.0) -> Mesh:
    """A town over the square from 0 to `side`, with its streets at z = 0. Blocks overhang the square."""
    meshes = [boxes([((-60, side + 60), (-60, side + 60), (-0.55, 0))])]
    density = rng.random()
    for xs, ys in product(_plots(rng, side), _plots(rng, side)):
        meshes.append(boxes([(_metres(xs, MODULE / 2), _metres(ys, MODULE / 2), (-0.3, KERB))]))
        turned = rng.random() < 0.5
        block = merge(list(_block(rng, *((ys, xs) if turned else (xs, ys)), density + rng.normal(0, 0.25))))
        meshes.append(Mesh(block.vertices[:, [1, 0, 2]], block.faces[:, ::-1]) if turned else block)
    return merge(meshes)


def _plots(rng: np.random.Generator, side: float) -> list[Bays]:
    spans, start = [], -int(rng.integers(10))
    while start * MODULE < side:
        spans.append((start, start + int(rng.integers(5, 9))))
        start = spans[-1][1] + STREET
    return spans


def _metres(bays: Bays, margin: float = 0.0) -> Span:
    return MODULE * bays[0] - margin, MODULE * bays[1] + margin


def _block(rng: np.random.Generator, xs: Bays, ys: Bays, density: float) -> Iterator[Mesh]:
    """What stands on a plot. Rows of houses run along X."""
    if rng.random() < 0.1:
        yield from (_tree(x, y) for x in range(xs[0] + 1, xs[1], 2) for y in range(ys[0] + 1, ys[1], 2))
    elif density > 0.85:
        podium, top = int(rng.integers(2, 4)), int(rng.integers(5, 8))
        yield _body(xs, ys, podium)
        xs, ys = (xs[0] + 1, xs[1] - 1), (ys[0] + 1, ys[1] - 1)
        yield from (_body(xs, ys, top), _parapet(xs, ys, top))
    else:
        depth = 2 + (ys[1] - ys[0] > 6)
        for row in (ys[0], ys[0] + depth), (ys[1] - depth, ys[1]):
            yield from _houses(rng, xs, row) if density < 0.3 else _terrace(rng, xs, row, 1 + 4 * density)


def _terrace(rng: np.random.Generator, xs: Bays, ys: Bays, storeys: float) -> Iterator[Mesh]:
    for bays in pairwise([xs[0], *[int(rng.integers(xs[0] + 2, xs[1] - 1))] * (rng.random() < 0.6), xs[1]]):
        top = int(np.clip(round(storeys + rng.normal(0, 0.7)), 2, 5))
        yield _body(bays, ys, top)
        yield _parapet(bays, ys, top) if rng.random() < 0.3 else _gable(bays, ys, top)


def _houses(rng: np.random.Generator, xs: Bays, ys: Bays) -> Iterator[Mesh]:
    """One at each end of the row, and a third where there is room."""
    width, top = 2 + (xs[1] - xs[0] == 7), int(rng.integers(1, 3))
    for start in {xs[0], xs[1] - width} | ({xs[0] + 3} if xs[1] - xs[0] == 8 else set()):
        yield from (_body((start, start + width), ys, top), _gable((start, start + width), ys, top))


def _body(xs: Bays, ys: Bays, storeys: int) -> Mesh:
    """Walls with sunken windows: a core, wrapped in a band at each floor and piers between the windows."""
    top = storeys * MODULE
    extents: list[Box] = [(_metres(xs, -RECESS), _metres(ys, -RECESS), (0, top))]
    floors = MODULE * np.arange(storeys + 1)
    extents += [(_metres(xs), _metres(ys), (max(z - LINTEL, 0), min(z + SILL, top))) for z in floors]
    along_x, along_y = (
        [tuple(np.clip(_metres((at, at), PIER), *_metres(bays))) for at in range(bays[0], bays[1] + 1)]
        for bays in (xs, ys)
    )
    extents += [(x, y, (0, top)) for x in along_x for y in (along_y[0], along_y[-1])]
    extents += [(x, y, (0, top)) for x in (along_x[0], along_x[-1]) for y in along_y[1:-1]]
    return boxes(extents)


def _parapet(xs: Bays, ys: Bays, storeys: int) -> Mesh:
    (x0, x1), (y0, y1), zs = _metres(xs), _metres(ys), (storeys * MODULE - 0.3, storeys * MODULE + 0.8)
    rim = [((x, x + 0.8), (y0, y1), zs) for x in (x0, x1 - 0.8)]
    return boxes(rim + [((x0, x1), (y, y + 0.8), zs) for y in (y0, y1 - 0.8)])


def _gable(xs: Bays, ys: Bays, storeys: int) -> Mesh:
    """A roof at 45 degrees, with its ridge along X."""
    (x0, x1), (y0, y1), top = _metres(xs), _metres(ys), storeys * MODULE - 0.01
    ridge = [[x, (y0 + y1) / 2, top + (y1 - y0) / 2] for x in (x0, x1)]
    vertices = np.array([[x0, y0, top], [x1, y0, top], [x1, y1, top], [x0, y1, top], *ridge])
    faces = np.array([[0, 2, 1], [0, 3, 2], [0, 1, 5], [0, 5, 4], [2, 3, 4], [2, 4, 5], [1, 2, 5], [3, 0, 4]])
    return Mesh(vertices, faces)


@cache
def _crown() -> Mesh:
    sphere = trimesh.creation.icosphere(2, 2.4)
    return Mesh(np.array(sphere.vertices), np.array(sphere.faces))


def _tree(x: int, y: int) -> Mesh:
    centre = np.array([x * MODULE, y * MODULE, 5.0])
    trunk = boxes([(_metres((x, x), 0.5), _metres((y, y), 0.5), (0, centre[2]))])
    return merge([trunk, Mesh(_crown().vertices + centre, _crown().faces)])
