"""The shapes and purposes of a generated building's rooms."""

from dataclasses import replace

import numpy as np
import shapely
from shapely import Polygon

from ..core.layout import Point
from .partition import Cell, divide

PURPOSES = ("living", "bedroom", "kitchen", "dining", "bathroom", "hall", "closet", "study", "office", "meeting")
SINGLE_ROOMS = ("living", "living", "bedroom", "kitchen", "dining", "study", "office", "meeting")


def make_floors(
    rng: np.random.Generator, style: str, regular: bool, size: Point | None
) -> tuple[list[Polygon], list[str]]:
    """Shapes that tile one building along its walls' centre lines, and the purpose of each."""
    home = style == "home"
    alone = not regular and rng.random() < 0.16
    area = np.exp(rng.uniform(*np.log((6, 70) if alone else (26, 330) if home else (70, 520))))
    width = float(np.sqrt(area * rng.uniform(1, 2.1)))
    width, depth = size or (width, area / width)
    site = Cell(0, 0, round(width, 1), round(depth, 1), "hub")
    cells = [site] if alone else divide(site, rng, rng.uniform(0.95, 1.1) if home else rng.uniform(1.12, 1.4))
    shapes, roles = _joined(cells if size else _staggered(cells, site, rng), rng)
    purposes = [str(rng.choice(SINGLE_ROOMS))] if alone else _purposes(shapes, roles, home, rng)
    if not regular:
        for change in (_notch, _notch, _cupboard, _cupboard, _cupboard, _cut_corner, _bay):
            if rng.random() < (0.4 if alone and change is _notch else 0.2):
                changed = change(shapes, rng)
                if all(isinstance(s, Polygon) and s.is_valid and s.area > 1 for s in changed):
                    shapes = changed
    return list(shapely.simplify(shapes, 1e-3)), purposes


def shared_lengths(shapes: list[Polygon]) -> np.ndarray:
    """(n, n): the length of border that each pair has in common."""
    borders = shapely.boundary(shapes)
    first, second = shapely.STRtree(shapes).query(shapes)
    lengths = np.zeros((len(shapes), len(shapes)))
    lengths[first, second] = shapely.length(shapely.intersection(borders[first], borders[second])) * (first != second)
    return lengths


def _staggered(cells: list[Cell], site: Cell, rng: np.random.Generator) -> list[Cell]:
    """Drops some corner rooms and pushes some outer ones out, so that the outline is no plain rectangle."""
    eagerness, kept = rng.choice([0, 0.1, 0.25]), []
    for cell in cells:
        outer = [side for side in ("x0", "y0", "x1", "y1") if getattr(cell, side) == getattr(site, side)]
        if len(outer) == 2 and len(cells) > 5 and cell.role in ("room", "small") and rng.random() < eagerness:
            continue
        if outer and cell.role in ("room", "hub") and rng.random() < eagerness:
            side = outer[rng.integers(len(outer))]
            step = rng.uniform(0.6, 1.6) * (1 if side[1] == "1" else -1)
            cell = replace(cell, **{side: round(getattr(cell, side) + step, 1)})
        kept.append(cell)
    return kept


def _joined(cells: list[Cell], rng: np.random.Generator) -> tuple[list[Polygon], list[str]]:
    """Gives spare cells to a neighbour, joins halls that meet, and opens some short halls into a hub."""
    shapes = [shapely.box(cell.x0, cell.y0, cell.x1, cell.y1) for cell in cells]
    lengths, owner = shared_lengths(shapes), np.arange(len(cells))
    for index, cell in enumerate(cells):
        takers = {"spare": ["room", "hub", "hall"], "hall": ["hall"]}.get(cell.role, [])
        if cell.role == "hall" and cell.area < 7 and rng.random() < 0.3:
            takers = ["hub"]
        beside = [j for j in np.flatnonzero(lengths[index] > 1) if cells[j].role in takers]
        if beside:
            owner[owner == owner[index]] = owner[rng.choice(beside)]
    owners = np.unique(owner)
    joined = [shapely.union_all([shapes[j] for j in np.flatnonzero(owner == i)]) for i in owners]
    return joined, [cells[i].role.replace("spare", "small") for i in owners]


def _purposes(shapes: list[Polygon], roles: list[str], home: bool, rng: np.random.Generator) -> list[str]:
    def pick(**shares: float) -> str:
        return str(rng.choice(list(shares), p=list(shares.values())))

    purposes = []
    for shape, role in zip(shapes, roles, strict=True):
        if role == "hall":
            purposes.append("hall")
        elif role == "small":
            purposes.append("closet" if shape.area < 3.4 else pick(bathroom=0.85, closet=0.15))
        elif home:
            purposes.append("living" if role == "hub" else pick(bedroom=0.8, study=0.2))
        elif role == "hub":
            purposes.append(pick(office=0.7, living=0.15, meeting=0.15))
        else:
            purposes.append(pick(office=0.6, meeting=0.22, study=0.1, kitchen=0.08))
    lengths = shared_lengths(shapes)
    for hub in [i for i, purpose in enumerate(purposes) if home and purpose == "living"]:
        beside = [j for j in np.argsort(-lengths[hub]) if lengths[hub, j] > 1.6 and roles[j] == "room"]
        for purpose, chance, least in (("kitchen", 0.75, 2), ("dining", 0.3, 4)):
            if beside and roles.count("room") >= least and rng.random() < chance:
                purposes[beside.pop(0)] = purpose
    if home and len(shapes) > 2 and "bathroom" not in purposes:
        fit = [i for i, shape in enumerate(shapes) if roles[i] in ("small", "room") and 3 < shape.area < 11]
        if fit:
            purposes[min(fit, key=lambda i: shapes[i].area)] = "bathroom"
    return purposes


def _some_corner(shape: Polygon, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """A corner of the shape, and the vectors to the next and the previous corner, anticlockwise."""
    ring = np.array(shapely.orient_polygons(shape.simplify(1e-3)).exterior.coords[:-1])
    i = rng.integers(len(ring))
    return ring[i], ring[(i + 1) % len(ring)] - ring[i], ring[i - 1] - ring[i]


def _unit(vector: np.ndarray) -> np.ndarray:
    return vector / np.linalg.norm(vector)


def _without(shapes: list[Polygon], cut: Polygon) -> list[Polygon]:
    return list(shapely.difference(shapes, cut, grid_size=1e-3))


def _notch(shapes: list[Polygon], rng: np.random.Generator) -> list[Polygon]:
    """A shaft or chimney breast, in a corner or along an outer wall."""
    corner, onward, _ = _some_corner(shapely.union_all(shapes).convex_hull.envelope, rng)
    centre = np.round(corner + onward * rng.uniform(0.2, 0.8) * (rng.random() < 0.4), 1)
    half = np.round(rng.uniform(0.35, 1.0, 2), 1) + 0.03
    return _without(shapes, shapely.box(*centre - half, *centre + half))


def _cupboard(shapes: list[Polygon], rng: np.random.Generator) -> list[Polygon]:
    """A walled-off void along one side of a room, as built-in cupboards and ducts leave."""
    index = rng.integers(len(shapes))
    corner, onward, _ = _some_corner(shapes[index], rng)
    length, along = float(np.linalg.norm(onward)), _unit(onward)
    if length < 2.4 or shapes[index].area < 9:
        return shapes
    width, depth = rng.uniform(0.5, min(2.4, length - 1.2)), rng.uniform(0.4, 0.75)
    if rng.random() < 0.3:
        width, depth = depth + 0.1, min(width, 1.6)
    start = corner + along * rng.choice([0, length - width, (length - width) / 2])
    inward = np.array([-along[1], along[0]])
    void = Polygon(start + np.array([[0, -0.01], [width, -0.01], [width, depth], [0, depth]]) @ [along, inward])
    return [*shapes[:index], *_without([shapes[index]], void), *shapes[index + 1 :]]


def _cut_corner(shapes: list[Polygon], rng: np.random.Generator) -> list[Polygon]:
    """An outer corner made slanted or round."""
    corner, onward, back = _some_corner(shapely.union_all(shapes).envelope, rng)
    room = float(np.linalg.norm([onward, back], axis=1).min())
    u, v = _unit(onward), _unit(back)
    if rng.random() < 0.5:
        radius = rng.uniform(0.2, 0.55) * min(room, 8)
        turn = np.linspace(0, np.pi / 2, max(3, round(radius * np.pi / 2 / 0.65) + 1))[:, None]
        edge = corner + radius * ((1 - np.sin(turn)) * u + (1 - np.cos(turn)) * v)
    else:
        edge = corner + np.array([onward * rng.uniform(0.12, 0.9), back * rng.uniform(0.12, 0.4)])
    return _without(shapes, Polygon([edge[0] - v, *edge, edge[-1] - u, corner - u - v]))


def _bay(shapes: list[Polygon], rng: np.random.Generator) -> list[Polygon]:
    """A three-sided or bowed bay, or a splayed corner that one room takes from its neighbours."""
    index = rng.integers(len(shapes))
    corner, onward, _ = _some_corner(shapes[index], rng)
    length, along = float(np.linalg.norm(onward)), _unit(onward)
    if length < 2.6:
        return shapes
    width, out = rng.uniform(2, min(length, 5)), np.array([along[1], -along[0]])
    turn = np.linspace(0, np.pi, rng.choice([3, 4, 4, round(width / 0.5) + 1]))[:, None]
    middle = corner + onward / 2
    edge = middle - np.cos(turn) * along * width / 2 + np.sin(turn) * out * width * rng.uniform(0.2, 0.5)
    bay = Polygon([*edge, middle - out * 0.05])
    changed = _without(shapes, bay)
    changed[index] = shapely.union(shapes[index], bay, grid_size=1e-3)
    return changed
