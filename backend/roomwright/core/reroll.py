"""Clears a region of generated rooms, so that Extend can fill it anew and the rest stays as it is."""

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from .layout import Layout, Opening, Region, Ring, Room, Wall, as_point, turn
from .nearby import encloses

ON_EDGE = 0.02  # m: a wall this near an edge, and along it, is not in the region
SCRAP = 0.05  # m or m²: less than this is neither cut off nor kept
HAIR = 1.37e-4  # m: floors are cut this far outside the region, so that no corner lies exactly on the cut
STOREY = 1.0  # m: what is further from the region's height belongs to another storey


def clear(generated: Layout, region: Region) -> Layout:
    """Without what lies in the region. Walls and floors are cut at its edge; untouched items stay identical.

    The first piece of a wall or floor keeps its id, and further pieces get ids above all others.
    """
    half = np.array(region.size) / 2

    def local(points: object) -> np.ndarray:
        return (np.asarray(points) - region.centre) @ turn(region.angle)

    def level(z: float) -> bool:
        return region.z is None or abs(z - region.z) < STOREY

    walls: list[Wall] = []
    openings: list[Opening] = []
    by_wall: dict[int, list[Opening]] = {wall.id: [] for wall in generated.walls}
    for opening in generated.openings:
        by_wall.get(opening.wall, openings).append(opening)
    spare = max(by_wall, default=0) + 1
    for wall in generated.walls:
        a, b = local((wall.a, wall.b))
        inside = _span(a, b, half)
        if not (inside and level(wall.z) and _span(a, b, half - ON_EDGE)):
            walls.append(wall)
            openings += by_wall[wall.id]
            continue
        spans = (0.0, inside[0] * wall.length), (inside[1] * wall.length, wall.length)
        for number, (start, stop) in enumerate(span for span in spans if span[1] - span[0] > SCRAP):
            walls.append(replace(wall, id=spare if number else wall.id, a=wall.at(start), b=wall.at(stop)))
            spare += number
            kept = [o for o in by_wall[wall.id] if start < o.along - o.width / 2 and o.along + o.width / 2 < stop]
            openings += [replace(o, wall=walls[-1].id, along=o.along - start) for o in kept]

    rooms: list[Room] = []
    spare = max((room.id for room in generated.rooms), default=0) + 1
    for room in generated.rooms:
        for number, piece in enumerate(_outside(room, region) if level(room.z) else [room]):
            rooms.append(replace(piece, id=spare) if number else piece)
            spare += number > 0
    blocks = [b for b in generated.blocks if not (level(b.base[2]) and (np.abs(local(b.base[:2])) < half).all())]
    return Layout(tuple(walls), tuple(sorted(openings, key=lambda o: o.id)), tuple(blocks), tuple(rooms))


def _span(a: np.ndarray, b: np.ndarray, half: np.ndarray) -> tuple[float, float] | None:
    """The shares of the way from `a` to `b` between which it is within `half` of the origin."""
    first, last = 0.0, 1.0
    for start, step, bound in zip(a.tolist(), (b - a).tolist(), half.tolist(), strict=True):
        if abs(step) > 1e-9:
            low, high = sorted(((-bound - start) / step, (bound - start) / step))
            first, last = max(first, low), min(last, high)
        elif abs(start) > bound:
            return None
    return (first, last) if first < last else None


def _area(ring: np.ndarray) -> float:
    """Positive for an anticlockwise ring."""
    x, y = (ring - ring[0]).T
    return float(x @ np.roll(y, -1) - y @ np.roll(x, -1)) / 2


def _outside(room: Room, region: Region) -> list[Room]:
    """The pieces of a floor outside the region, largest first, by Weiler and Atherton's method."""
    half, rotation = np.array(region.size) / 2 + HAIR, turn(region.angle)
    rings = [(np.array(ring) - region.centre) @ rotation for ring in (room.outline, *room.holes) if len(ring) > 2]
    rings = [ring if (_area(ring) > 0) == (number == 0) else ring[::-1] for number, ring in enumerate(rings)]
    whole = sum(map(_area, rings))
    corners = half * [[-1, -1], [-1, 1], [1, 1], [1, -1]]  # clockwise
    cuts = [[_span(a, b, half) for a, b in zip(ring, np.roll(ring, -1, 0), strict=True)] for ring in rings]
    chains = [chain for ring, spans in zip(rings, cuts, strict=True) for chain in _chains(ring, spans)]
    rings = [ring for ring, spans in zip(rings, cuts, strict=True) if not any(spans)] + list(_linked(chains, corners))
    if not chains and rings and encloses(room, as_point(corners[0] @ rotation.T + region.centre)):
        rings.append(corners)
    if whole - sum(map(_area, rings)) < SCRAP:
        return [room]

    def world(ring: np.ndarray) -> Ring:
        return tuple(map(as_point, ring @ rotation.T + region.centre))

    pieces = []
    for ring in sorted((ring for ring in rings if _area(ring) > SCRAP), key=_area, reverse=True):
        piece = replace(room, outline=world(ring), holes=())
        holes = [hole for hole in rings if _area(hole) < 0 and encloses(piece, world(hole)[0])]
        share = sum(map(_area, [ring, *holes])) / whole
        pieces.append(replace(piece, holes=tuple(map(world, holes)), area=room.area * share))
    return pieces


def _chains(ring: np.ndarray, spans: list[tuple[float, float] | None]) -> Iterator[list[np.ndarray]]:
    """The stretches of a ring from where it leaves the region to where it comes back."""
    for first, span in enumerate(spans):
        if span and span[1] < 1:
            chain = [ring[first] + (ring[(first + 1) % len(ring)] - ring[first]) * span[1]]
            for edge in np.arange(first + 1, first + 1 + len(ring)) % len(ring):
                chain.append(ring[edge])
                if entry := spans[edge]:
                    yield [*chain, ring[edge] + (ring[(edge + 1) % len(ring)] - ring[edge]) * entry[0]]
                    break


def _linked(chains: list[list[np.ndarray]], corners: np.ndarray) -> Iterator[np.ndarray]:
    """Rings of chains, each joined to the next along the region's edge, clockwise."""

    def turned(start: np.ndarray, point: np.ndarray) -> float:
        return (math.atan2(start[1], start[0]) - math.atan2(point[1], point[0])) % math.tau

    left = set(range(len(chains)))
    while left:
        number, ring = min(left), []
        while number in left:
            left.remove(number)
            end = chains[number][-1]
            ring += chains[number]
            way, number = min((turned(end, chain[0]), other) for other, chain in enumerate(chains))
            ring += [corners[i] for far, i in sorted((turned(end, c), i) for i, c in enumerate(corners)) if far < way]
        yield np.array(ring)
