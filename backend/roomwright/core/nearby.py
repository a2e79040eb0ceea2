"""Finding what lies at a point of the plan, in time that does not grow with the building."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import pairwise, product
from typing import Generic, TypeVar

from .layout import Point, Room, Wall

Item = TypeVar("Item")


class Nearby(Generic[Item]):
    """Items in a grid, each with the points that bound it and a margin around them."""

    def __init__(self, entries: Iterable[tuple[Item, Sequence[Point], float]]) -> None:
        bounds = []
        for item, points, margin in entries:
            xs, ys = zip(*points, strict=True)
            bounds.append((item, min(xs) - margin, min(ys) - margin, max(xs) + margin, max(ys) + margin))
        self.cell = max([3.0] + [max(x1 - x0, y1 - y0) / 64 for _, x0, y0, x1, y1 in bounds])
        self.cells: dict[tuple[int, int], list[tuple[Item, float, float, float, float]]] = defaultdict(list)
        for entry in bounds:
            i0, j0, i1, j1 = (int(value // self.cell) for value in entry[1:])
            for key in product(range(i0, i1 + 1), range(j0, j1 + 1)):
                self.cells[key].append(entry)

    def at(self, point: Point) -> list[Item]:
        """The items whose bounds hold the point."""
        x, y = point
        cell = self.cells.get((int(x // self.cell), int(y // self.cell)), ())
        return [item for item, x0, y0, x1, y1 in cell if x0 <= x <= x1 and y0 <= y <= y1]

    def along(self, a: Point, b: Point) -> list[Item]:
        """The items whose bounds meet those of a segment, each once."""
        (left, right), (low, high) = sorted((a[0], b[0])), sorted((a[1], b[1]))
        i0, j0, i1, j1 = (int(value // self.cell) for value in (left, low, right, high))
        entries = (entry for key in product(range(i0, i1 + 1), range(j0, j1 + 1)) for entry in self.cells.get(key, ()))
        met = (item for item, x0, y0, x1, y1 in entries if x0 <= right and left <= x1 and y0 <= high and low <= y1)
        return list({id(item): item for item in met}.values())


def direction(wall: Wall) -> Point:
    """`wall.axes[0]` in plain floats, which are several times faster for one point."""
    length = wall.length
    return ((wall.b[0] - wall.a[0]) / length, (wall.b[1] - wall.a[1]) / length) if length else (1.0, 0.0)


def wall_coordinates(wall: Wall, point: Point) -> Point:
    """`wall.local` in plain floats."""
    (dx, dy), x, y = direction(wall), point[0] - wall.a[0], point[1] - wall.a[1]
    return x * dx + y * dy, y * dx - x * dy


def encloses(room: Room, point: Point) -> bool:
    x, y = point
    edges = (edge for ring in (room.outline, *room.holes) for edge in pairwise(ring + ring[:1]))
    crossed = sum((y0 > y) != (y1 > y) and x < x0 + (x1 - x0) * (y - y0) / (y1 - y0) for (x0, y0), (x1, y1) in edges)
    return crossed % 2 == 1
