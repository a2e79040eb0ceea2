"""Generated buildings: walls, doors, windows and rooms."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
import shapely
from scipy.sparse.csgraph import minimum_spanning_tree
from shapely import Polygon

from ..core.layout import Layout, Opening, Point, Room, Wall, as_point
from .floors import PURPOSES, make_floors

__all__ = ["PURPOSES", "make_plan"]

OUTSIDE = -1
# How unwilling people are to walk through a room. Doors form the cheapest tree.
PRIVACY = {"hall": 0, "living": 1, "dining": 2, "office": 4, "kitchen": 4, "closet": 12, "bathroom": 14}
PRIVATE = 7


@dataclass(frozen=True)
class Border:
    """A straight stretch of wall between two rooms, from `start` to `end` along it."""

    wall: int
    start: float
    end: float
    rooms: tuple[int, int]  # sorted, so OUTSIDE comes first

    @property
    def length(self) -> float:
        return self.end - self.start


def make_plan(
    rng: np.random.Generator, style: str = "home", regular: bool = False, size: Point | None = None
) -> Layout:
    """One storey of a "home" or an "office" at z = 0, unfurnished.

    A `regular` one has all its walls on the axes, and with a `size` it fills that rectangle, from the origin.
    """
    shapes, purposes = make_floors(rng, style, regular, size)
    if not size and rng.random() < 0.5:
        shapes = list(shapely.transform(shapes, lambda points: points[:, ::-1]))
    ends, sides = _segments(shapes)
    if not regular and rng.random() < 0.14:
        warp = _perspective(rng, ends.max((0, 1)))
        shapes, ends = list(shapely.transform(shapes, warp)), warp(ends)
    height = rng.uniform(2.3, 2.8) if rng.random() < (0.7 if style == "home" else 0.3) else rng.uniform(2.2, 4.1)
    walls, borders = _walls(ends, sides, round(height, 2), rng)
    doors = _doors(walls, borders, purposes, rng)
    openings = [*doors, *_windows(walls, borders, purposes, doors, rng)]
    if not regular:
        openings += _high_lights(walls, borders, openings, rng)
        walls += _stubs(walls, borders, openings, shapes, rng)
    inner = min(wall.thickness for wall in walls)
    rooms = [
        Room(i, tuple(s.exterior.coords[:-1]), 0.0, walls[0].height, s.area - s.length * inner / 2, purposes[i], holes)
        for i, s in enumerate(shapely.orient_polygons(shapes))
        for holes in [tuple(tuple(ring.coords[:-1]) for ring in s.interiors)]
    ]
    return Layout(tuple(walls), tuple(replace(o, id=i) for i, o in enumerate(openings)), (), tuple(rooms))


def _perspective(rng: np.random.Generator, size: np.ndarray) -> Callable[[np.ndarray], np.ndarray]:
    """A map of the plan that keeps lines straight, but not parallel or square."""
    shear, taper = rng.normal(0, 0.15) * (rng.random() < 0.5), rng.uniform(-0.3, 0.4) / size[1]
    return lambda p: (p + shear * p[..., 1:] * [1, 0]) / (1 + taper * (p[..., 1:] - size[1] / 2))


def _segments(shapes: list[Polygon]) -> tuple[np.ndarray, np.ndarray]:
    """The (n, 2, 2) ends of every straight border, and the (n, 2) rooms on its two sides."""
    lines = shapely.line_merge(shapely.union_all(shapely.boundary(shapes), grid_size=1e-3))
    points, line = shapely.get_coordinates(shapely.simplify(shapely.get_parts(lines), 2e-3), return_index=True)
    ends = np.stack([points[:-1], points[1:]], 1)[line[:-1] == line[1:]]
    ends = ends[np.linalg.norm(ends[:, 1] - ends[:, 0], axis=1) > 0.02]
    across = (ends[:, 1] - ends[:, 0])[:, ::-1] * [1, -1]
    across *= 0.02 / np.linalg.norm(across, axis=1, keepdims=True)
    probes = ends.mean(1)[:, None] + np.stack([across, -across], 1)
    inside = shapely.contains_xy(np.array(shapes)[:, None, None], probes[..., 0], probes[..., 1])
    sides = np.sort(np.where(inside.any(0), inside.argmax(0), OUTSIDE), axis=1)
    real = sides[:, 0] != sides[:, 1]
    return ends[real], sides[real]


def _walls(
    ends: np.ndarray, sides: np.ndarray, height: float, rng: np.random.Generator
) -> tuple[list[Wall], list[Border]]:
    """Joins borders that run on in one line into walls."""
    outer, inner = round(rng.uniform(0.14, 0.4), 3), round(rng.uniform(0.07, 0.15), 3)
    lines = defaultdict(list)
    for (a, b), rooms in zip(ends, sides, strict=True):
        a, b = (a, b) if (b - a) @ [1, 0.37] > 0 else (b, a)
        x, y = (b - a) / np.linalg.norm(b - a)
        lines[round(x, 2), round(y, 2), round(a @ [-y, x], 2), rooms[0] == OUTSIDE].append((a @ [x, y], a, b, rooms))
    walls: list[Wall] = []
    borders = []
    for (*_, outside), pieces in lines.items():
        thickness = outer if outside else inner if rng.random() < 0.85 else round(rng.uniform(0.1, 0.28), 3)
        end = None
        for _, a, b, rooms in sorted(pieces, key=lambda piece: piece[0]):
            if end is None or np.linalg.norm(a - end) > 0.03:
                walls.append(Wall(len(walls), as_point(a), as_point(a), 0.0, height, thickness))
            start, end = walls[-1].length, b
            walls[-1] = replace(walls[-1], b=as_point(b))
            borders.append(Border(walls[-1].id, start, walls[-1].length, (int(rooms[0]), int(rooms[1]))))
    return walls, borders


def _doors(walls: list[Wall], borders: list[Border], purposes: list[str], rng: np.random.Generator) -> list[Opening]:
    height, usual = min(rng.uniform(1.98, 2.15), walls[0].height - 0.12), rng.uniform(0.78, 0.95)
    margin = max(wall.thickness for wall in walls) / 2 + 0.03

    def door(border: Border, width: float) -> Opening:
        width = max(0.7, min(width, border.length - 2 * margin))
        slack = max(0, border.length - width - 2 * margin)
        # Most doors stand near a corner, which leaves the wall free for furniture.
        off = slack * rng.random() if width > 1.1 or rng.random() < 0.35 else min(slack, rng.uniform(0.03, 0.3))
        along = (border.start + border.end) / 2 + (slack / 2 - off) * rng.choice([-1, 1])
        return Opening(0, "door", border.wall, float(along), 0.0, width, height)

    privacy = np.array([PRIVACY.get(purpose, PRIVATE) for purpose in purposes])
    wide = sorted((border for border in borders if border.length > 0.95), key=lambda border: border.length)
    longest = {border.rooms: border for border in wide if border.rooms[0] != OUTSIDE}
    costs = np.zeros((len(purposes), len(purposes)))
    for rooms, border in longest.items():
        pair = privacy[list(rooms)]
        costs[rooms] = 0.1 + pair.sum() + 3 * pair.min() + rng.random() + 20 * (border.length < 0.75 + 2 * margin)
    tree = minimum_spanning_tree(costs).toarray()
    doors = []
    for rooms, border in longest.items():
        shared = privacy[list(rooms)].max() <= PRIVACY["kitchen"] and "office" not in (purposes[r] for r in rooms)
        if tree[rooms] or tree[rooms[::-1]] or (shared and border.length > 1.5 and rng.random() < 0.5):
            doors.append(door(border, rng.uniform(1.1, 2.0) if shared and rng.random() < 0.4 else usual))
    entrances = [border for border in wide if border.rooms[0] == OUTSIDE and border.length > 0.8 + 2 * margin]
    entrances.sort(key=lambda border: privacy[border.rooms[1]] + 2 * rng.random())
    for number, border in enumerate(entrances[: rng.choice([1, 1, 1, 2, 2, 3])]):
        doors.append(door(border, rng.uniform(1.2, 2.4) if number and rng.random() < 0.6 else rng.uniform(0.85, 1.05)))
    return doors


def _windows(
    walls: list[Wall], borders: list[Border], purposes: list[str], doors: list[Opening], rng: np.random.Generator
) -> list[Opening]:
    top = min(rng.uniform(2.0, 2.3) + max(0, walls[0].height - 2.8) * rng.random(), walls[0].height - 0.12)
    usual_sill, usual_width, chance = rng.uniform(0.6, 1.15), rng.uniform(0.75, 1.7), rng.uniform(0.55, 0.95)
    windows = []
    for border in borders:
        purpose = purposes[border.rooms[1]]
        small = purpose in ("bathroom", "closet", "hall")
        if border.rooms[0] != OUTSIDE or rng.random() > chance * (0.5 if small else 1):
            continue
        sill, width = usual_sill, usual_width
        if small and rng.random() < 0.8:
            sill, width = rng.uniform(1.05, top - 0.4), rng.uniform(0.45, 1.0)
        elif rng.random() < 0.3:
            sill, width = rng.uniform(0.3, 1.25), rng.uniform(0.6, 2.8)
        free = border.length - walls[border.wall].thickness - 0.25
        width = min(width, free)
        count = max(1, int(free / (width + rng.uniform(0.3, 2.6)))) if width > 0.44 else 0
        shift = rng.uniform(-0.5, 0.5) * (free / max(count, 1) - width) * (rng.random() < 0.6)
        for number in range(count):
            along = (border.start + border.end) / 2 + (number + 0.5 - count / 2) * free / count + shift
            if all(d.wall != border.wall or abs(d.along - along) > (d.width + width) / 2 + 0.15 for d in doors):
                windows.append(Opening(0, "window", border.wall, along, sill, width, top - sill))
    return windows


def _high_lights(
    walls: list[Wall], borders: list[Border], openings: list[Opening], rng: np.random.Generator
) -> list[Opening]:
    """Low windows set high: over doors, and in any wall."""
    chance, lights = rng.choice([0, 0.03, 0.15]), []
    for door in openings:
        height = min(rng.uniform(0.25, 0.5), walls[0].height - door.height - 0.1)
        if door.kind == "door" and height > 0.24 and rng.random() < chance:
            lights.append(replace(door, kind="window", sill=door.height + 0.05, height=height))
    for border in borders:
        if border.length > 1.6 and rng.random() < chance * (1 if border.rooms[0] == OUTSIDE else 0.3):
            along, width = rng.uniform(border.start + 0.8, border.end - 0.8), rng.uniform(0.5, 1.2)
            if all(o.wall != border.wall or abs(o.along - along) > (o.width + width) / 2 + 0.1 for o in openings):
                height = rng.uniform(0.28, 0.6)
                lights.append(Opening(0, "window", border.wall, along, rng.uniform(1.8, 2.15) - height, width, height))
    return lights


def _stubs(
    walls: list[Wall], borders: list[Border], openings: list[Opening], shapes: list[Polygon], rng: np.random.Generator
) -> list[Wall]:
    """Partitions that reach part of the way into a large room."""
    stubs: list[Wall] = []
    for border in borders:
        shape = shapes[border.rooms[1]]
        if border.length < 3 or shape.area < 16 or rng.random() > 0.05:
            continue
        wall, along = walls[border.wall], rng.uniform(border.start + 0.9, border.end - 0.9)
        reach = rng.uniform(0.6, 2.4) * (1 if shapely.contains_xy(shape, *wall.at(along, 0.1)) else -1)
        clear = all(o.wall != wall.id or abs(o.along - along) > o.width / 2 + 0.15 for o in openings)
        if clear and shape.contains(shapely.Point(wall.at(along, reach)).buffer(0.55)):
            ends = wall.at(along), wall.at(along, reach)
            stubs.append(Wall(len(walls) + len(stubs), *ends, 0.0, wall.height, rng.uniform(0.07, 0.15)))
    return stubs
