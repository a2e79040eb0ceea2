"""What follows a wall that moves: the walls that meet it, and the edges of floors. Plain geometry, no bpy."""

import math
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

from ..core.joints import TOUCH
from ..core.layout import Point, Ring, Wall
from ..core.nearby import direction, wall_coordinates

Move = tuple[Wall, Wall]  # as it was, and as it is
Line = tuple[Point, Point]  # a point and a unit direction
PARALLEL = 0.05  # the sine under which lines are not intersected
SHORTEST = 0.05  # m


def moved_corners(walls: Sequence[Wall], dragged: Wall, targets: dict[str, Point]) -> list[Wall]:
    """The walls after ends of `dragged` go to their targets. Ends that met them follow, and T joints stay joined."""

    def cornered(wall: Wall, point: Point) -> Point:
        met = (to for end, to in targets.items() if math.dist(point, getattr(dragged, end)) <= TOUCH)
        return next(met, point) if abs(wall.z - dragged.z) < 1 else point

    first = [replace(wall, a=cornered(wall, wall.a), b=cornered(wall, wall.b)) for wall in walls]
    moves = [(old, new) for old, new in zip(walls, first, strict=True) if old != new]

    def butted(wall: Wall, point: Point) -> Point:
        for old, new in moves:
            along, left = wall_coordinates(old, point)
            if old.id != wall.id and abs(wall.z - old.z) < 1 and abs(left) <= TOUCH < along < old.length - TOUCH:
                return _crossing(_line(wall), _line(new)) or point
        return point

    joined = [replace(wall, a=butted(wall, wall.a), b=butted(wall, wall.b)) for wall in first]
    return [new if new.length >= SHORTEST else old for old, new in zip(walls, joined, strict=True)]


def followed(ring: Ring, moves: Sequence[Move]) -> Ring:
    """The ring with each edge that lay on a wall's centre line now on the moved wall's."""
    edges = [edge for a, b in pairwise(ring + ring[:1]) for edge in _carried(a, b, moves)]
    if not any(move for _, _, move in edges):
        return ring
    points: list[Point] = []
    for (_, before, earlier), (corner, after, later) in pairwise(edges[-1:] + edges):
        if crossing := _crossing(*(_line(m[1]) if m else (corner, d) for m, d in ((earlier, before), (later, after)))):
            points.append(crossing)
        else:
            points += [_taken_along(corner, move) if move else corner for move in (earlier, later)]
    simple = _without_straight_corners(points)
    return simple if len(simple) >= 3 else ring


def _carried(a: Point, b: Point, moves: Sequence[Move]) -> list[tuple[Point, Point, Move | None]]:
    """An edge in stretches: each one's start, its direction, and the move of the wall that it lay on."""
    edge, spans = Wall(0, a, b), []
    for move in moves:
        (start, left_a), (stop, left_b) = sorted(wall_coordinates(edge, end) for end in (move[0].a, move[0].b))
        if max(abs(left_a), abs(left_b)) <= TOUCH and min(stop, edge.length) - max(start, 0) > SHORTEST:
            spans.append((max(start, 0.0), stop, move))
    stretches: list[tuple[float, Move | None]] = []
    reached = 0.0
    for start, stop, move in sorted(spans, key=lambda span: span[0]):
        if start - reached > SHORTEST:
            stretches.append((reached, None))
        stretches.append((start if stretches else 0.0, move))
        reached = stop
    if edge.length - reached > SHORTEST or not stretches:
        stretches.append((reached, None))
    return [(edge.at(start), direction(edge), move) for start, move in stretches]


def _taken_along(point: Point, move: Move) -> Point:
    old, new = move
    return new.at(wall_coordinates(old, point)[0] / old.length * new.length)


def _line(wall: Wall) -> Line:
    return wall.a, direction(wall)


def _crossing(first: Line, second: Line) -> Point | None:
    ((x, y), (dx, dy)), ((u, v), (du, dv)) = first, second
    if abs(sin := dx * dv - dy * du) < PARALLEL:
        return None
    along = ((u - x) * dv - (v - y) * du) / sin
    return x + along * dx, y + along * dy


def _without_straight_corners(points: list[Point]) -> Ring:
    kept = [b for a, b in pairwise(points[-1:] + points) if math.dist(a, b) > 1e-4]
    corners = zip(kept[-1:] + kept, kept, kept[1:] + kept[:1], strict=False)
    return tuple(b for a, b, c in corners if abs(wall_coordinates(Wall(0, a, c), b)[1]) > 1e-4)
