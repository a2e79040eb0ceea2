"""Primitives as the network gives them: near the truth, but not yet fitted or joined."""

from dataclasses import dataclass, field, replace
from typing import Literal

import numpy as np

from roomwright_models import script

from ..core.layout import KINDS, Block, Layout, Point, Wall, as_point

REACH = 0.2  # m that a wall is kept past its tile's core, so that it meets its other half


@dataclass(frozen=True)
class Hole:
    """An opening that is not yet given to a wall."""

    kind: Literal["door", "window"]
    centre: Point
    width: float
    sill: float
    top: float


@dataclass(frozen=True, eq=False)
class Proposals:
    walls: tuple[Wall, ...] = ()
    holes: tuple[Hole, ...] = ()
    blocks: tuple[Block, ...] = ()
    # (n, 6) cells where the maps see an opening: x, y, the heat of a door and of a window, its sill and its top.
    glow: np.ndarray = field(default_factory=lambda: np.empty((0, 6)))

    @classmethod
    def from_script(cls, primitives: list[tuple[int, list[float]]]) -> "Proposals":
        walls, holes, blocks = [], [], []
        for command, (x, y, *rest) in primitives:
            if command == script.WALL:
                walls.append(Wall(0, (x, y), (rest[0], rest[1]), 0.0, rest[2], max(rest[3], 0.04)))
            elif command == script.BOX:
                kind, angle, width, depth, height, z = rest
                blocks.append(Block(0, KINDS[int(kind)], (x, y, z), (width, depth, height), angle))
            else:
                holes.append(Hole("door" if command == script.DOOR else "window", (x, y), *rest))
        return cls(tuple(wall for wall in walls if wall.length > 0.1), tuple(holes), tuple(blocks))

    @property
    def open_spots(self) -> np.ndarray:
        """(n, 2) cells that are likely within a door or a window."""
        return self.glow[self.glow[:, 2:4].sum(1) > 0.6, :2]

    def __add__(self, other: "Proposals") -> "Proposals":
        glow = np.concatenate([self.glow, other.glow])
        return Proposals(self.walls + other.walls, self.holes + other.holes, self.blocks + other.blocks, glow)

    def shifted(self, shift: np.ndarray) -> "Proposals":
        moved = Layout(self.walls, (), self.blocks).moved(shift=(shift[0], shift[1], 0.0))
        holes = tuple(replace(hole, centre=as_point(hole.centre + shift)) for hole in self.holes)
        return Proposals(moved.walls, holes, moved.blocks, self.glow + np.pad(shift, (0, 4)))

    def within(self, core: np.ndarray) -> "Proposals":
        """What lies in the (2, 2) box, or a little past it: neighbouring tiles may place one thing on either side."""
        low, high = core[0] - REACH, core[1] + REACH

        def inside(point: tuple[float, ...]) -> bool:
            return bool((point[:2] > low).all() and (point[:2] < high).all())

        walls = []
        for wall in self.walls:
            entries, exits = np.sort((np.array([low, high]) - wall.a) / (wall.axes[0] + 1e-12), axis=0)
            start, stop = max(0, *entries), min(wall.length, *exits)
            if stop - start > 0.1:
                walls.append(replace(wall, a=wall.at(start), b=wall.at(stop)))
        holes = tuple(hole for hole in self.holes if inside(hole.centre))
        glow = self.glow[((self.glow[:, :2] > low) & (self.glow[:, :2] < high)).all(1)]
        return Proposals(tuple(walls), holes, tuple(block for block in self.blocks if inside(block.base)), glow)
