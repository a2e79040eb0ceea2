"""Pieces of furniture that belong together, laid out in a frame of their own with the front at -Y."""

from dataclasses import dataclass, field

import numpy as np
from numpy.random import Generator

from ..extending.shapes import offset

Size = tuple[float, float, float]

# The least and the most of a piece's width, depth and height, by its kind and its use.
SIZES: dict[str, tuple[Size, Size]] = {
    "bed/double": ((1.4, 1.95, 0.6), (1.9, 2.2, 1.15)),
    "bed/single": ((0.9, 1.95, 0.55), (1.15, 2.1, 0.95)),
    "nightstand": ((0.35, 0.35, 0.45), (0.55, 0.45, 0.6)),
    "wardrobe": ((0.8, 0.5, 1.8), (1.6, 0.62, 2.1)),
    "sofa": ((1.6, 0.85, 0.75), (2.5, 1.0, 0.92)),
    "armchair": ((0.7, 0.75, 0.75), (0.95, 0.9, 0.98)),
    "chair": ((0.42, 0.45, 0.8), (0.5, 0.54, 0.98)),
    "chair/office": ((0.5, 0.52, 0.85), (0.6, 0.6, 1.05)),
    "stool": ((0.34, 0.34, 0.42), (0.42, 0.42, 0.52)),
    "table/coffee": ((0.8, 0.5, 0.35), (1.3, 0.7, 0.46)),
    "table/side": ((0.4, 0.4, 0.45), (0.55, 0.55, 0.58)),
    "table/console": ((0.8, 0.32, 0.75), (1.3, 0.42, 0.85)),
    "cabinet/drawers": ((0.7, 0.42, 0.7), (1.3, 0.52, 1.1)),
    "cabinet/sideboard": ((1.1, 0.4, 0.72), (1.9, 0.5, 0.9)),
    "cabinet/media": ((1.1, 0.38, 0.42), (1.9, 0.48, 0.6)),
    "cabinet/small": ((0.35, 0.32, 0.7), (0.65, 0.45, 1.0)),
    "cabinet/filing": ((0.45, 0.45, 0.72), (1.0, 0.55, 1.3)),
    "bookcase": ((0.6, 0.28, 1.5), (1.2, 0.4, 2.1)),
    "fridge": ((0.6, 0.62, 1.6), (0.8, 0.7, 1.95)),
    "washbasin": ((0.5, 0.4, 0.85), (0.95, 0.55, 0.98)),
    "washbasin/small": ((0.4, 0.3, 0.85), (0.5, 0.38, 0.95)),
    "toilet": ((0.37, 0.62, 0.7), (0.43, 0.75, 0.82)),
    "bath": ((1.5, 0.7, 0.52), (1.8, 0.82, 0.62)),
    "desk": ((1.1, 0.6, 0.73), (1.7, 0.8, 0.77)),
}


@dataclass
class Group:
    """Each piece but the first is placed from an earlier one, its parent. Optional pieces go where they fit."""

    kinds: list[str] = field(default_factory=list)
    boxes: list[np.ndarray] = field(default_factory=list)
    heights: list[float] = field(default_factory=list)
    parents: list[int] = field(default_factory=list)
    optional: list[bool] = field(default_factory=list)

    def put(
        self, use: str, size: Size, parent: int = -1, x: float = 0, y: float = 0, quarters: int = 0, may: bool = False
    ) -> int:
        """Adds a piece at (x, y) of its parent's frame, turned from it by `quarters`. Returns its number."""
        frame = self.boxes[parent] if parent >= 0 else np.zeros(5)
        self.boxes.append(np.array([*offset(frame, x, y), *size[:2], frame[4] + quarters * np.pi / 2]))
        self.kinds.append(use.split("/")[0])
        self.heights.append(size[2])
        self.parents.append(parent)
        self.optional.append(may)
        return len(self.kinds) - 1

    def beside(self, use: str, size: Size, parent: int, side: int, gap: float = 0.0, may: bool = False) -> int:
        """Adds a piece to one side of its parent, back in line with back."""
        width, depth = self.boxes[parent][2:4]
        return self.put(use, size, parent, side * ((width + size[0]) / 2 + gap), (depth - size[1]) / 2, may=may)

    def facing(
        self, use: str, size: Size, parent: int, side: int, gap: float, along: float = 0, may: bool = False
    ) -> int:
        """Adds a piece that looks at its parent's front (side 0), right, back or left (side 3)."""
        away = (self.boxes[parent][3 - side % 2] + size[1]) / 2 + gap
        x, y = ((along, -away), (away, along), (along, away), (-away, along))[side]
        return self.put(use, size, parent, x, y, side + 2, may)


def size_of(use: str, rng: Generator) -> Size:
    width, depth, height = (np.round(rng.uniform(*SIZES[use]) / 0.025) * 0.025).tolist()
    return width, depth, height


def row(use: str, rng: Generator, count: int = 1) -> Group:
    """Up to `count` like pieces side by side."""
    group, size, side = Group(), size_of(use, rng), 1 if rng.random() < 0.5 else -1
    group.put(use, size)
    for last in range(count - 1):
        group.beside(use, size, last, side, may=True)
    return group


def bed(rng: Generator, double: bool) -> Group:
    group, stand = row("bed/double" if double else "bed/single", rng), size_of("nightstand", rng)
    for side in (-1, 1):
        group.beside("nightstand", stand, 0, side, 0.05, may=True)
    return group


def lounge(rng: Generator, large: bool) -> Group:
    """A sofa with its coffee table, and armchairs or a second sofa around that."""
    group, table, seat = row("sofa", rng), size_of("table/coffee", rng), size_of("armchair", rng)
    width, depth = group.boxes[0][2:4]
    group.put("table", table, 0, 0, -(depth + table[1]) / 2 - 0.4)
    for side in (1, 3):
        if rng.random() < (0.8 if large else 0.45):
            group.facing("armchair", seat, 1, side, max(0.45, round((width - table[0]) / 2 - 0.1, 1)), -0.1, True)
    if large and rng.random() < 0.35:
        group.facing("sofa", (width, depth, group.heights[0]), 1, 0, 0.4, may=True)
    if rng.random() < 0.45:
        group.beside("table", size_of("table/side", rng), 0, 1 if rng.random() < 0.5 else -1, 0.05, may=True)
    return group


def reading_corner(rng: Generator) -> Group:
    group = row("armchair", rng)
    side = 1 if rng.random() < 0.5 else -1
    group.beside("table", size_of("table/side", rng), 0, side, 0.1, may=True)
    if rng.random() < 0.4:
        group.beside("armchair", (group.boxes[0][2], group.boxes[0][3], group.heights[0]), 1, side, 0.1, may=True)
    return group


def table(rng: Generator, per_side: int, seat: str = "chair", on_wall: bool = False) -> Group:
    """A table with `per_side` chairs along it. One that stands against a wall has them in front and at its ends."""
    group, chair, pitch = Group(), size_of(seat, rng), rng.choice([0.6, 0.7]) + 0.1 * (seat == "chair/office")
    depth = rng.uniform(0.7, 0.85) if on_wall else rng.uniform(0.8, 1.0) + 0.06 * max(per_side - 2, 0)
    width = depth if per_side == 1 else per_side * pitch + rng.uniform(0.05, 0.25)
    group.put("table", (width, depth, 0.75))
    tuck = rng.choice([-0.15, -0.1, -0.05])
    for side in (0,) if on_wall else (0, 2):
        for place in range(per_side):
            group.facing(seat, chair, 0, side, tuck, (place - (per_side - 1) / 2) * pitch)
    if on_wall or rng.random() < 0.45:
        for side in (1, 3):
            group.facing(seat, chair, 0, side, -0.05, may=True)
    return group


def desk(rng: Generator, seat: str = "chair", visitors: bool = False) -> Group:
    group, chair = row("desk", rng), size_of(seat, rng)
    group.facing(seat, chair, 0, 0, -0.1)
    if visitors:
        chair = size_of("chair", rng)
        for along in (-0.3, 0.3):
            group.facing("chair", chair, 0, 2, 0.15, along)
    elif rng.random() < 0.3:
        group.beside("cabinet", (0.45, 0.5, 0.7), 0, 1 if rng.random() < 0.5 else -1, may=True)
    return group


def desk_rows(rng: Generator, rows: int, length: int) -> Group:
    """`rows` benches of desks back to back, each `length` desks long, with aisles between them."""
    group, size, chair = Group(), size_of("desk", rng), size_of("chair/office", rng)
    aisle, first = rng.choice([1.8, 2.0, 2.2]), -1
    for bench in range(rows):
        last = first = group.put("desk", size, first, 0, -(2 * size[1] + aisle) if bench else 0, may=bench > 0)
        for place in range(length):
            last = group.beside("desk", size, last, 1, may=True) if place else last
            group.facing("chair", chair, last, 0, -0.1, may=last > 0)
            opposite = group.put("desk", size, last, 0, size[1], 2, may=last > 0)
            group.facing("chair", chair, opposite, 0, -0.1, may=last > 0)
    return group


def units(rng: Generator, appliances: list[str], length: float, depth: float, height: float) -> Group | None:
    """A run of `length` with the appliances in their order and cabinets between, or None if that is too short."""
    sizes = {"fridge": size_of("fridge", rng), "stove": (0.6, depth, height)}
    sizes["washbasin"] = (float(rng.choice([0.6, 0.8, 0.9])), depth, height + 0.1)
    spare = length - sum(sizes[kind][0] for kind in appliances)
    if spare < 0:
        return None
    count = int(spare / 0.7 + 0.5)
    width = min(np.floor(spare / max(count, 1) / 0.025) * 0.025, 1.0)
    # Worktop goes between the appliances first, then at the end without the fridge.
    slots = [*range(len(appliances) - 1, 0, -1), len(appliances)]
    cabinets = np.bincount(np.resize(slots, count), minlength=len(appliances) + 1)
    order = [kind for i, last in enumerate([*appliances, ""]) for kind in ["cabinet"] * cabinets[i] + [last] if kind]
    group, side = Group(), 1 if rng.random() < 0.5 else -1
    for number, kind in enumerate(order):
        size = sizes.get(kind, (width, depth, height))
        group.beside(kind, size, number - 1, side) if number else group.put(kind, size)
    return group if order else None


def island(rng: Generator, height: float) -> Group:
    group, size, stool = Group(), (float(rng.choice([0.7, 0.8, 0.9])), 0.7, height), (0.375, 0.375, 0.65)
    group.put("cabinet", size)
    for last in range(rng.integers(1, 3)):
        group.beside("cabinet", size, last, 1)
    for cabinet in range(len(group.kinds)):
        group.facing("stool", stool, cabinet, 2, 0.05)
    return group
