"""Where each wall's two faces end: mitred at corners, butted against a wall that runs through."""

import math
from collections.abc import Sequence
from itertools import combinations
from typing import NamedTuple

from .layout import Point, Wall
from .nearby import Nearby, direction, wall_coordinates

TOUCH = 0.02  # m: what counts as touching
STRAIGHT = math.cos(math.radians(30))  # a flatter corner is cut on its bisector, whatever the thicknesses
LONGEST_MITRE = 2.5  # in thicknesses: sharper corners are blunted


class Cuts(NamedTuple):
    """How far from the wall's end `a` its left and right faces start and stop."""

    left_start: float
    right_start: float
    left_stop: float
    right_stop: float
    gaps: tuple[tuple[float, float], ...] = ()  # where another wall crosses it: two tops in one plane render black


class _Arm(NamedTuple):
    """A wall as seen leaving a joint."""

    wall: Wall
    origin: Point
    heading: Point


def wall_cuts(walls: Sequence[Wall]) -> list[Cuts]:
    nearby = Nearby((wall, (wall.a, wall.b), wall.thickness / 2 + TOUCH) for wall in walls)
    cuts = []
    for wall in walls:
        (dx, dy), length = direction(wall), wall.length
        left_a, right_a = _set_back(_Arm(wall, wall.a, (dx, dy)), nearby)
        right_b, left_b = _set_back(_Arm(wall, wall.b, (-dx, -dy)), nearby)
        most = 0.45 * length
        starts, stops = (min(left_a, most), min(right_a, most)), (min(left_b, most), min(right_b, most))
        cuts.append(Cuts(*starts, length - stops[0], length - stops[1], _gaps(wall, nearby)))
    return cuts


def _gaps(wall: Wall, nearby: Nearby[Wall]) -> tuple[tuple[float, float], ...]:
    gaps = []
    for other in nearby.along(wall.a, wall.b):
        prevails = (other.height, other.thickness, wall.id) > (wall.height, wall.thickness, other.id)
        if prevails and abs(other.z - wall.z) < TOUCH:
            (x0, y0), (x1, y1) = wall_coordinates(wall, other.a), wall_coordinates(wall, other.b)
            if y0 * y1 < 0 and min(abs(y0), abs(y1)) > wall.thickness / 2 + TOUCH:
                middle, slope = x0 + (x1 - x0) * y0 / (y0 - y1), abs((x1 - x0) / (y1 - y0))
                half = (other.thickness * math.hypot(1, slope) - wall.thickness * slope) / 2
                if half > 0 and half + TOUCH < middle < wall.length - half - TOUCH:
                    gaps.append((middle - half, middle + half))
    return tuple(sorted(gaps))


def _set_back(arm: _Arm, nearby: Nearby[Wall]) -> tuple[float, float]:
    """How far the arm's left and right faces stop short of its origin. Negative: they run past it."""
    wall, top = arm.wall, arm.wall.z + arm.wall.height
    ending: list[_Arm] = []
    lower: list[_Arm] = []
    passing = []
    (x, y), half = arm.origin, wall.thickness / 2
    for other in nearby.along((x - half, y - half), (x + half, y + half)):
        shared = min(top, other.z + other.height) - max(wall.z, other.z)
        if other is wall or shared < min(wall.height, other.height) / 2:
            continue
        (dx, dy), (along, left) = direction(other), wall_coordinates(other, arm.origin)
        covers = other.z + other.height > top - 0.1
        ends = [_Arm(other, other.a, (dx, dy)), _Arm(other, other.b, (-dx, -dy))]
        nearest = ends[1] if along > other.length / 2 else ends[0]
        # Scanned walls and other tools' walls end anywhere within the joint.
        reach = min(max(half, other.thickness / 2), wall.length / 3, other.length / 3) + TOUCH
        if math.dist(nearest.origin, arm.origin) <= reach:
            (ending if covers else lower).append(nearest)
        elif covers and abs(left) <= other.thickness / 2 + TOUCH and -TOUCH < along < other.length + TOUCH:
            passing.append(ends)
    if crossing := [ends for ends in passing if abs(_cross(ends[0].heading, arm.heading)) > 0.2]:
        return _butt(arm, max(crossing, key=lambda ends: ends[0].wall.thickness))
    taller = [other for other in ending if other.wall.z + other.wall.height > top + 0.1]
    if len(taller) == 1:
        return _butt(arm, [taller[0]]) if abs(_cross(taller[0].heading, arm.heading)) > 0.2 else (0.0, 0.0)
    if not ending:
        past = max((other.wall.thickness / 2 * abs(_cross(other.heading, arm.heading)) for other in lower), default=0)
        return -past, -past
    # The straightest two run through, and the rest butt against them. Every arm of the joint picks the same two.
    arms = taller or sorted([arm, *ending], key=lambda each: (-each.wall.thickness, each.wall.id))
    pair = min(combinations(arms, 2), key=lambda two: round(_dot(two[0].heading, two[1].heading), 1))
    stems = [each for each in arms if each not in pair]
    if stems and pair[0].wall.thickness > pair[1].wall.thickness and _dot(pair[0].heading, pair[1].heading) < -0.9999:
        # The thicker one runs past the others, so that they meet one face.
        past = max(stem.wall.thickness for stem in stems) / 2 * (-1 if arm == pair[0] else 1)
        return (past, past) if arm in pair else _butt(arm, pair[:1])
    if arm not in pair:
        return _butt(arm, pair)
    return _mitre(arm, pair[1] if pair[0] == arm else pair[0])


def _mitre(arm: _Arm, other: _Arm) -> tuple[float, float]:
    cos, sin = _dot(arm.heading, other.heading), _cross(arm.heading, other.heading)
    if cos < -STRAIGHT:
        cut = arm.wall.thickness / 2 * sin / (1 - cos)
        apart = _dot((other.origin[0] - arm.origin[0], other.origin[1] - arm.origin[1]), arm.heading)
        return apart / 2 + cut, apart / 2 - cut
    half = other.wall.thickness / 2
    return _meet(arm, 1, other, -half), _meet(arm, -1, other, half)


def _butt(arm: _Arm, hosts: Sequence[_Arm]) -> tuple[float, float]:
    half = min(host.wall.thickness for host in hosts) / 2
    if sum(_dot(arm.heading, host.heading) for host in hosts) > 0.05:
        # Inside a corner, a straight cut from one host's face to the other's would leave a hole.
        hosts = [max(hosts, key=lambda host: abs(_cross(arm.heading, host.heading)))]

    def stop(side: int) -> float:
        def swept(host: _Arm) -> float:
            return math.atan2(side * _cross(arm.heading, host.heading), _dot(arm.heading, host.heading)) % math.tau

        host = min(hosts, key=swept)
        return _meet(arm, side, host, math.copysign(half, _cross(host.heading, arm.heading)))

    return stop(1), stop(-1)


def _meet(arm: _Arm, side: int, other: _Arm, offset: float) -> float:
    """How far along the arm its left (1) or right (-1) face meets the line `offset` to the left of `other`."""
    sin = _cross(other.heading, arm.heading)
    if abs(sin) < 0.05:
        return 0.0
    (dx, dy), half = arm.heading, side * arm.wall.thickness / 2
    start = (arm.origin[0] - dy * half - other.origin[0], arm.origin[1] + dx * half - other.origin[1])
    most = LONGEST_MITRE * max(arm.wall.thickness, other.wall.thickness)
    return min(max((offset - _cross(other.heading, start)) / sin, -most), most)


def _cross(a: Point, b: Point) -> float:
    return a[0] * b[1] - a[1] * b[0]


def _dot(a: Point, b: Point) -> float:
    return a[0] * b[0] + a[1] * b[1]
