"""What stands in an opening: its frame, and its leaves or glass. The origin is the middle of its lower edge."""

import math
from collections.abc import Callable, Iterator
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from .layout import Layout, Opening, Point, Wall, turn
from .nearby import Nearby, direction, encloses, wall_coordinates
from .scene import Mesh, merge
from .shapes import Box, boxes, with_uvs

LINING = 0.015  # how far a frame reaches into its opening
CASING = 0.055  # how far it laps over the wall
PROUD = 0.012  # how far it stands out of the wall
SASH = 0.045
LEAF = 0.04
WIDEST_LEAF = 1.25  # a wider door has two leaves, and one over twice this has none
DOORWAY = 0.6  # the depth before a door that other doors' leaves keep out of
WIDEST_PANE = 0.95
SQUARE, FOLDED = 90.0, 172.0  # degrees


class Swing(NamedTuple):
    side: int = 1  # 1: the leaf opens to the wall's left; -1: to its right
    hinge: int = -1  # -1: at the jamb nearer the wall's end `a`; 1: at the other
    angle: float = SQUARE


@lru_cache(maxsize=256)
def frame_mesh(kind: str, width: float, height: float, thickness: float) -> Mesh:
    lining = min(LINING, width / 4, height / 4)
    inner, outer, deep = width / 2 - lining, width / 2 + CASING, (-thickness / 2 - PROUD, thickness / 2 + PROUD)
    foot, head = 0.0 if kind == "door" else lining, height - lining
    bars: list[Box] = [((side * inner, side * outer), deep, (foot, head)) for side in (-1, 1)]
    bars.append(((-outer, outer), deep, (head, height + CASING)))
    if kind == "window":
        sash, slim = min(SASH, inner / 2, (head - foot) / 4), (-0.025, 0.025)
        bars.append(((-outer, outer), (deep[0] - 0.015, deep[1] + 0.015), (foot - 0.04, foot)))
        bars += [((-inner, inner), slim, span) for span in ((foot, foot + sash), (head - sash, head))]
        posts = np.linspace(sash / 2 - inner, inner - sash / 2, min(math.ceil(width / WIDEST_PANE), 64) + 1)
        bars += [((x - sash / 2, x + sash / 2), slim, (foot + sash, head - sash)) for x in posts]
    return boxes(bars)


@lru_cache(maxsize=256)
def glass_mesh(width: float, height: float) -> Mesh:
    return boxes([((-width / 2, width / 2), (-0.003, 0.003), (0.0, height))])


@lru_cache(maxsize=256)
def leaf_mesh(width: float, height: float, thickness: float, swing: Swing) -> Mesh:
    """A door's leaves with their handles. Empty for an opening too wide to have any."""
    leaves = []
    for (x, y), angle, reach, hand in _hung(width, thickness, swing):
        grip = min(1.02, height / 2)
        leaf = boxes(
            [
                ((0.0, reach), (0.0, hand * LEAF), (min(0.005, height / 4), max(height - LINING, height / 2))),
                ((reach - 0.08, reach - 0.06), (-hand * 0.03, hand * (LEAF + 0.03)), (grip, grip + 0.02)),
                ((reach - 0.18, reach - 0.06), (-hand * 0.045, -hand * 0.03), (grip, grip + 0.02)),
                ((reach - 0.18, reach - 0.06), (hand * (LEAF + 0.03), hand * (LEAF + 0.045)), (grip, grip + 0.02)),
            ]
        )
        leaf.vertices[:, :2] = leaf.vertices[:, :2] @ turn(angle).T + (x, y)
        leaves.append(leaf)
    both = merge(leaves)
    return with_uvs(both.vertices, both.faces)


def _hung(width: float, thickness: float, swing: Swing) -> list[tuple[Point, float, float, int]]:
    """Each leaf's hinge, heading and width, and the side of its heading that its body lies on."""
    hinges = [swing.hinge] if width <= WIDEST_LEAF else [-1, 1] if width <= 2 * WIDEST_LEAF else []
    clear, opened = max(width - 2 * LINING, width / 2), math.radians(swing.angle)
    # The body lies behind the jamb when the leaf stands square, so it takes nothing from the doorway.
    out = swing.side * (thickness / 2 + PROUD + (LEAF if swing.angle > SQUARE else 0.0))
    return [
        (
            (hinge * clear / 2, out),
            math.atan2(swing.side * math.sin(opened), -hinge * math.cos(opened)),
            clear / len(hinges),
            -hinge * swing.side,
        )
        for hinge in hinges
    ]


def door_swings(layout: Layout) -> dict[int, Swing]:
    """By door id."""
    walls, choose = {wall.id: wall for wall in layout.walls}, swing_chooser(layout)
    doors = (opening for opening in layout.openings if opening.kind == "door" and opening.wall in walls)
    return {door.id: choose(door, walls[door.wall]) for door in doors}


def _doorways(layout: Layout) -> Iterator[tuple[Opening, Wall]]:
    """Each door, and the way through it as a thick wall."""
    walls = {wall.id: wall for wall in layout.walls}
    for door in (opening for opening in layout.openings if opening.kind == "door" and opening.wall in walls):
        wall = walls[door.wall]
        a, b = (wall.at(door.along + side * door.width / 2) for side in (-1, 1))
        yield door, Wall(-1, a, b, wall.z + door.sill, door.height, wall.thickness + 2 * DOORWAY)


def swing_chooser(layout: Layout) -> Callable[[Opening, Wall], Swing]:
    """Doors open into a room, not a hall or a closet, against the nearer corner, clear of all else."""
    solids = list(layout.walls)
    for block in layout.blocks:  # a block is in the way as a thick wall is
        (x, y, z), (width, depth, height) = block.base, block.size
        dx, dy = math.cos(block.angle) * width / 2, math.sin(block.angle) * width / 2
        solids.append(Wall(-1, (x - dx, y - dy), (x + dx, y + dy), z, height, depth))
    obstacles = Nearby((solid, (solid.a, solid.b), solid.thickness / 2 + LEAF) for solid in solids)
    doorways = Nearby(((door, way), (way.a, way.b), way.thickness / 2 + LEAF) for door, way in _doorways(layout))
    rooms = Nearby((room, room.outline, 0.0) for room in layout.rooms if room.outline)

    def choose(door: Opening, wall: Wall) -> Swing:
        (dx, dy), z = direction(wall), wall.z + door.sill

        def world(x: float, y: float) -> Point:
            return wall.a[0] + (door.along + x) * dx - y * dy, wall.a[1] + (door.along + x) * dy + y * dx

        def unwelcome(side: int) -> float:
            point = world(0.0, side * (wall.thickness / 2 + 0.65))  # a shallower room cannot hold a leaf
            for room in rooms.at(point):
                if abs(room.z - wall.z) < 1 and encloses(room, point):
                    return (room.purpose == "hall" or room.area < 3) + min(room.area, 100) / 1000
            return 100.0  # outside: worse than any number of hits

        def blocked(point: Point, by_leaf: bool) -> bool:
            ways = [way for other, way in doorways.at(point) if other != door] if by_leaf else []
            for solid in obstacles.at(point) + ways:
                if solid is not wall and solid.z < z + door.height - 0.1 and solid.z + solid.height > z + 0.1:
                    along, left = wall_coordinates(solid, point)
                    if -LEAF < along < solid.length + LEAF and abs(left) < solid.thickness / 2 + LEAF:
                        return True
            return False

        def hits(swing: Swing) -> int:
            # A leaf that stands square also needs room to walk round its edge.
            shares = (0.3, 0.65, 1.0, 1.35, 1.7) if swing.angle == SQUARE else (0.3, 0.65, 1.0)
            count = 0
            for (x, y), angle, reach, _ in _hung(door.width, wall.thickness, swing):
                for share in shares:
                    along, left = x + share * reach * math.cos(angle), y + share * reach * math.sin(angle)
                    off_the_wall = not 0 < door.along + along < wall.length
                    count += (off_the_wall or blocked(world(along, left), share <= 1)) * (3 if share <= 1 else 1)
            return count

        corner = -1 if door.along < wall.length / 2 else 1
        options = sorted(
            (dislike + 0.2 * (hinge != corner) + 0.5 * (angle == FOLDED), Swing(side, hinge, angle))
            for side, dislike in ((side, unwelcome(side)) for side in (1, -1))
            for hinge in (-1, 1)
            for angle in (SQUARE, FOLDED)
        )
        best = math.inf, Swing()
        for cost, swing in options:
            if cost < best[0]:
                best = min(best, (cost + hits(swing), swing))
        return best[1]

    return choose
