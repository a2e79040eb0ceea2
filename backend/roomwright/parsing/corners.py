"""Makes fitted walls into one network: none doubled, and ends that meet."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import shapely

from ..core.layout import Point, Wall, as_point
from ..core.nearby import wall_coordinates

PARALLEL = 0.1  # the sine under which two walls run the same way
TOUCH = 0.15  # m within which an end meets a wall
CORNER_REACH = 0.45  # m that an end may move to meet another wall


def neighbours(walls: Sequence[Wall], distance: float) -> np.ndarray:
    """(pairs, 2) indices of different walls within `distance`, in both orders."""
    lines = shapely.linestrings(np.array([[wall.a, wall.b] for wall in walls]).reshape(-1, 2, 2))
    pairs = shapely.STRtree(lines).query(lines, "dwithin", distance).T
    return pairs[pairs[:, 0] != pairs[:, 1]]


def near_each(walls: Sequence[Wall], distance: float) -> list[list[int]]:
    """For each wall, the indices of the others within `distance`."""
    near: list[list[int]] = [[] for _ in walls]
    for i, j in neighbours(walls, distance).tolist():
        near[i].append(j)
    return near


def loose_ends(walls: Sequence[Wall]) -> dict[tuple[int, int], Point]:
    """The ends that meet no other wall, by their wall's index and 0 for `a` or 1 for `b`."""
    near = near_each(walls, TOUCH)
    tips = {(i, end): tip for i, wall in enumerate(walls) for end, tip in enumerate((wall.a, wall.b))}
    return {(i, end): tip for (i, end), tip in tips.items() if all(distance(walls[j], tip) > TOUCH for j in near[i])}


def distance(wall: Wall, point: Point) -> float:
    along, left = wall_coordinates(wall, point)
    return math.hypot(left, max(0, -along, along - wall.length))


def undoubled(walls: Sequence[Wall]) -> list[Wall]:
    """Joins walls that overlap or run on in one line. The longer one keeps its place."""
    walls = sorted(walls, key=lambda wall: -wall.length)
    gone: set[int] = set()
    for i, j in sorted(neighbours(walls, 0.3).tolist()):
        if i < j and not {i, j} & gone and (joined := _joined(walls[i], walls[j])):
            walls[i] = joined
            gone.add(j)
    kept = [wall for index, wall in enumerate(walls) if index not in gone]
    return undoubled(kept) if gone else kept


def _joined(long: Wall, short: Wall) -> Wall | None:
    along, left = long.local((short.a, short.b)).T
    start, stop = along.min(), along.max()
    overlap, off = min(stop, long.length) - max(start, 0), np.abs(left).max()
    if overlap > 0.6 * short.length and off < (long.thickness + short.thickness) / 2 + 0.17:
        return long if off > 0.05 else replace(long, a=long.at(min(start, 0)), b=long.at(max(stop, long.length)))
    if abs(left[1] - left[0]) > PARALLEL * short.length:
        return None
    alike = off + abs(long.thickness - short.thickness) / 2 < 0.022
    if (overlap > -0.25 and alike) or (overlap > 0.3 and off < 0.12):
        return replace(long, a=long.at(min(start, 0)), b=long.at(max(stop, long.length)))
    return None


def closed(walls: Sequence[Wall]) -> list[Wall]:
    """Slides each end along its own wall to where it meets a neighbour."""
    offers: dict[tuple[int, int], list[tuple[float, float, np.ndarray]]] = {}
    for i, j in neighbours(walls, 1.5 * CORNER_REACH).tolist():
        for end in (0, 1):
            if offer := _meeting(walls[i], end, walls[j]):
                offers.setdefault((i, end), []).append(offer)
    ends = np.array([[wall.a, wall.b] for wall in walls]).reshape(-1, 2, 2)
    for (i, end), choices in offers.items():
        # Where walls of different thickness meet, several are about as near: reach the farthest of them.
        cost, onward, _ = min(choices, key=lambda choice: choice[0])
        fair = [choice for choice in choices if choice[0] < cost + 0.1 and abs(choice[1] - onward) < 0.1]
        ends[i, end] = max(fair, key=lambda choice: choice[1])[2]
    moved = [replace(wall, a=as_point(a), b=as_point(b)) for wall, (a, b) in zip(walls, ends, strict=True)]
    return [new for new, old in zip(moved, walls, strict=True) if np.subtract(new.b, new.a) @ old.axes[0] > 0.08]


def _meeting(wall: Wall, end: int, other: Wall) -> tuple[float, float, np.ndarray] | None:
    """How unlikely it is that this end meets `other`, how far outward it must go, and the point."""
    tip, outward = np.array((wall.a, wall.b)[end]), wall.axes[0] * (2 * end - 1)
    (along, left), (d_along, d_left) = other.local(tip), other.axes @ outward
    if abs(d_left) > PARALLEL:
        onward = -left / d_left
        past = max(0, abs(along + onward * d_along - other.length / 2) - other.length / 2)
        if -min(CORNER_REACH * 0.7, wall.length / 2) < onward < CORNER_REACH and past < CORNER_REACH:
            return abs(onward) + past, onward, tip + onward * outward
    # Walls that run on in line, or bend only a little, meet halfway.
    facing = np.array(other.a if d_along > 0 else other.b)
    onward = float((facing - tip) @ outward / 2)
    aside = abs(float((facing - tip) @ wall.axes[1]))
    if abs(d_along) > 0.85 and abs(onward) < CORNER_REACH / 2 and aside < 0.14:
        return 2 * abs(onward) + 0.25, onward, (tip + facing) / 2 if aside < 0.02 else tip + onward * outward
    return None
