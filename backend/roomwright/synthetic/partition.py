"""Divides a rectangle as builders do: large shared rooms, and halls lined with private ones."""

from dataclasses import dataclass, replace

import numpy as np


@dataclass(frozen=True)
class Cell:
    """A rectangle of floor. Its role is "hub", "hall", "room" or "small", or "spare" if a neighbour should take it."""

    x0: float
    y0: float
    x1: float
    y1: float
    role: str = "room"

    @property
    def width(self) -> float:
        return self.x1 - self.x0

    @property
    def depth(self) -> float:
        return self.y1 - self.y0

    @property
    def area(self) -> float:
        return self.width * self.depth

    def transposed(self) -> "Cell":
        return Cell(self.y0, self.x0, self.y1, self.x1, self.role)

    def cut_x(self, width: float) -> tuple["Cell", "Cell"]:
        x = round(self.x0 + width, 1)
        return replace(self, x1=x), replace(self, x0=x)

    def cut_y(self, depth: float) -> tuple["Cell", "Cell"]:
        y = round(self.y0 + depth, 1)
        return replace(self, y1=y), replace(self, y0=y)

    def named(self, role: str) -> "Cell":
        return replace(self, role=role)


def divide(cell: Cell, rng: np.random.Generator, scale: float) -> list[Cell]:
    """Cells that tile `cell`. `scale` is about 1 for homes, and more where rooms are larger."""
    if cell.depth > cell.width:
        return _transposed(divide(cell.transposed(), rng, scale))
    if cell.depth > 12 * scale or cell.area > rng.uniform(120, 190) * scale**3:
        first, second = cell.cut_x(cell.width * rng.uniform(0.4, 0.6))
        between = []
        if rng.random() < 0.4:
            hall, second = second.cut_x(rng.uniform(1.3, 1.8) * scale)
            between = [hall.named("hall")]
        return divide(first, rng, scale) + between + divide(second, rng, scale)
    cells = _dwelling(cell, rng, scale)
    for axis in np.flatnonzero(rng.random(2) < 0.5):
        cells = [_mirrored(part, cell, axis) for part in cells]
    return cells


def _transposed(cells: list[Cell]) -> list[Cell]:
    return [cell.transposed() for cell in cells]


def _mirrored(cell: Cell, within: Cell, axis: int) -> Cell:
    if axis:
        return _mirrored(cell.transposed(), within.transposed(), 0).transposed()
    ends = within.x0 + within.x1
    return replace(cell, x0=round(ends - cell.x1, 1), x1=round(ends - cell.x0, 1))


def _dwelling(cell: Cell, rng: np.random.Generator, scale: float) -> list[Cell]:
    if cell.width < 6.2 or cell.area < rng.uniform(24, 38):
        return _studio(cell, rng)
    if scale > 1.1 and cell.depth > 5 and rng.random() < 0.4:
        return _wing(cell, rng, scale)
    hub_width = min(max(rng.uniform(3.6, 6.0) * scale, rng.uniform(16, 28) / cell.depth), cell.width * 0.58)
    before = []
    if cell.width - hub_width > 6 and rng.random() < 0.35:
        side, cell = cell.cut_x(rng.uniform(2.8, min(4.4, cell.width - hub_width - 2.8)))
        before = _transposed(_strip(side.transposed(), rng, scale))
    hub, rest = cell.cut_x(hub_width)
    shared = [hub.named("hub")]
    if hub.depth > 6.4 and hub.area > rng.uniform(26, 50) * scale**2:
        side, hub = hub.cut_y(rng.uniform(2.4, min(3.8 * scale, hub.depth - 3.8)))
        shared = [hub.named("hub"), *_strip(side, rng, scale)]
    return before + shared + _wing(rest, rng, scale)


def _studio(cell: Cell, rng: np.random.Generator) -> list[Cell]:
    if cell.width < 5 or cell.depth < 3.2 or rng.random() < 0.15:
        return [cell.named("hub")]
    side, hub = cell.cut_x(rng.uniform(1.7, min(2.5, cell.width - 3)))
    small, rest = side.cut_y(rng.uniform(1.9, min(3.0, cell.depth - 1.2)))
    return [hub.named("hub"), small.named("small"), rest.named(rng.choice(["spare", "spare", "hall", "small"]))]


def _wing(cell: Cell, rng: np.random.Generator, scale: float) -> list[Cell]:
    """Private rooms that are reached from the cell's -X side."""
    hall_width = rng.uniform(1.15, 1.7) * scale
    if cell.width < 4.6 or cell.depth < 2.7 + hall_width:
        return _strip(cell, rng, scale) if cell.width > 5.2 else _transposed(_strip(cell.transposed(), rng, scale))
    if cell.width < 6.2 and cell.depth > 6 and rng.random() < 0.5:
        return _transposed(_lined_hall(cell.transposed(), hall_width, rng, scale))
    return _lined_hall(cell, hall_width, rng, scale)


def _lined_hall(cell: Cell, hall_width: float, rng: np.random.Generator, scale: float) -> list[Cell]:
    """A hall along X, with rooms on one side or both, and maybe across its far end."""
    cells = []
    if cell.width > 6 and rng.random() < (0.6 if scale < 1.1 else 0.2):
        cell, end = cell.cut_x(cell.width - rng.uniform(2.8, min(4.2, cell.width - 2.8)))
        cells += _transposed(_strip(end.transposed(), rng, scale))
    spare = cell.depth - hall_width
    if spare > 4.9:
        near, cell = cell.cut_y(np.clip(spare * rng.uniform(0.38, 0.62), 2.1, spare - 2.7))
        cells += _strip(near, rng, scale)
    hall, far = cell.cut_y(hall_width)
    if not cells[2:] and hall.width > 5 and rng.random() < 0.3:
        hall, end = hall.cut_x(hall.width - rng.uniform(1.0, 1.6))
        cells.append(end.named(rng.choice(["spare", "small"])))
    return [*cells, hall.named("hall"), *_strip(far, rng, scale)]


def _strip(cell: Cell, rng: np.random.Generator, scale: float) -> list[Cell]:
    """Rooms side by side along X."""
    cells: list[Cell] = []
    while True:
        small = cell.depth < 2.5 or (rng.random() < 0.36 / scale**2 and (not cells or cells[-1].role == "room"))
        width = rng.uniform(1.7, 2.6) if small else rng.uniform(2.7, 4.5) * scale * (1.5 if rng.random() < 0.1 else 1)
        if not small and 4.5 * scale < cell.width < width + 1.7:
            width = cell.width - 1.85
        last = cell.width - width < 1.7
        part, cell = (cell, cell) if last else cell.cut_x(width)
        if min(part.width, part.depth) > 2.55 and part.area > 7.5:
            cells.append(part.named("room"))
        elif part.depth > 3.6 and rng.random() < 0.7:
            lesser, greater = sorted(part.cut_y(part.depth * rng.uniform(0.35, 0.65)), key=lambda half: half.depth)
            cells += [lesser.named("small"), greater.named(rng.choice(["spare", "small"]))]
        else:
            cells.append(part.named("small"))
        if last:
            return cells
