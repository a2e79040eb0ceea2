"""The editable primitives of an interior. Metres and radians, Z up, angles anticlockwise from +X."""

import math
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

Point = tuple[float, float]
Ring = tuple[Point, ...]

# Each kind's usual width, depth and height. Shipped weights index kinds in this order: only append.
USUAL_SIZE: dict[str, tuple[float, float, float]] = {
    "bed": (1.6, 2.1, 0.9),
    "nightstand": (0.45, 0.4, 0.52),
    "wardrobe": (1.2, 0.58, 2.05),
    "sofa": (2.0, 0.9, 0.85),
    "armchair": (0.82, 0.85, 0.85),
    "chair": (0.45, 0.5, 0.88),
    "stool": (0.38, 0.38, 0.55),
    "table": (1.4, 0.85, 0.75),
    "cabinet": (0.8, 0.55, 0.87),
    "bookcase": (0.9, 0.32, 1.95),
    "fridge": (0.62, 0.66, 1.8),
    "stove": (0.6, 0.62, 0.88),
    "washbasin": (0.65, 0.48, 0.92),
    "toilet": (0.4, 0.7, 0.78),
    "bath": (1.7, 0.76, 0.58),
    "desk": (1.4, 0.7, 0.75),
}
KINDS = tuple(USUAL_SIZE)


def turn(angle: float) -> np.ndarray:
    """The (2, 2) matrix that turns column vectors by `angle`."""
    cos, sin = math.cos(angle), math.sin(angle)
    return np.array([[cos, -sin], [sin, cos]])


def upright_pose(angle: float, shift: np.ndarray | tuple[float, float, float]) -> np.ndarray:
    """The (4, 4) matrix that turns about Z, then shifts."""
    pose = np.eye(4)
    pose[:2, :2], pose[:3, 3] = turn(angle), shift
    return pose


def as_point(xy: np.ndarray) -> Point:
    return float(xy[0]), float(xy[1])


def _rectangle(centre: Point, size: Point, angle: float) -> np.ndarray:
    return np.array([[-0.5, -0.5], [0.5, -0.5], [0.5, 0.5], [-0.5, 0.5]]) * size @ turn(angle).T + centre


@dataclass(frozen=True)
class Wall:
    """A straight wall: its centre line from `a` to `b`, standing at height `z`."""

    id: int
    a: Point
    b: Point
    z: float = 0.0
    height: float = 2.5
    thickness: float = 0.12

    @property
    def length(self) -> float:
        return math.dist(self.a, self.b)

    @property
    def angle(self) -> float:
        return math.atan2(self.b[1] - self.a[1], self.b[0] - self.a[0])

    @property
    def axes(self) -> np.ndarray:
        """(2, 2): the unit vector from `a` to `b`, and the one to its left."""
        return turn(self.angle).T

    def at(self, along: float, left: float = 0.0) -> Point:
        angle = self.angle
        cos, sin = math.cos(angle), math.sin(angle)
        return float(self.a[0] + along * cos - left * sin), float(self.a[1] + along * sin + left * cos)

    def local(self, points: np.ndarray | Point | Ring) -> np.ndarray:
        """Plan points (..., 2) as distances along the wall from `a`, and to its left."""
        return (np.asarray(points) - self.a) @ self.axes.T


@dataclass(frozen=True)
class Opening:
    """A door or window. Its centre is `along` from its wall's end `a`, its lower edge `sill` above the wall's base."""

    id: int
    kind: Literal["door", "window"]
    wall: int
    along: float
    sill: float
    width: float
    height: float


@dataclass(frozen=True)
class Block:
    """An upright cuboid that stands for a piece of furniture. Its front is its local -Y.

    `base` is the centre of its underside. `kind` is one of KINDS, or "" where it is not known.
    """

    id: int
    kind: str
    base: tuple[float, float, float]
    size: tuple[float, float, float]
    angle: float = 0.0
    name: str = ""

    @property
    def pose(self) -> np.ndarray:
        return upright_pose(self.angle, self.base)

    @property
    def corners(self) -> np.ndarray:
        """(4, 2): its footprint, anticlockwise, the front edge first."""
        return _rectangle(self.base[:2], self.size[:2], self.angle)


@dataclass(frozen=True)
class Room:
    """A floor. `outline` runs anticlockwise along its walls' centre lines, so neighbouring floors meet.

    `area` is the clear area between the walls' faces.
    """

    id: int
    outline: Ring
    z: float = 0.0
    height: float = 2.5
    area: float = 0.0
    purpose: str = ""
    holes: tuple[Ring, ...] = ()


@dataclass(frozen=True)
class Region:
    """A rectangle on the floor, turned by `angle` about its centre. Without `z`, the floor's height is found."""

    centre: Point
    size: Point
    angle: float = 0.0
    z: float | None = None

    @classmethod
    def between(cls, x0: float, y0: float, x1: float, y1: float) -> "Region":
        return cls(((x0 + x1) / 2, (y0 + y1) / 2), (abs(x1 - x0), abs(y1 - y0)))

    @property
    def corners(self) -> np.ndarray:
        """(4, 2), anticlockwise from the corner at local -X, -Y."""
        return _rectangle(self.centre, self.size, self.angle)


@dataclass(frozen=True)
class Layout:
    """Primitives of any number of storeys. Ids are unique within each of the four tuples."""

    walls: tuple[Wall, ...] = ()
    openings: tuple[Opening, ...] = ()
    blocks: tuple[Block, ...] = ()
    rooms: tuple[Room, ...] = ()

    def moved(self, angle: float = 0.0, shift: tuple[float, float, float] = (0.0, 0.0, 0.0)) -> "Layout":
        """Turned about the Z axis, then shifted."""
        cos, sin, (dx, dy, dz) = math.cos(angle), math.sin(angle), map(float, shift)

        def move(p: tuple[float, ...]) -> Point:
            return cos * p[0] - sin * p[1] + dx, sin * p[0] + cos * p[1] + dy

        def ring(points: Ring) -> Ring:
            return tuple(map(move, points))

        return Layout(
            tuple(replace(w, a=move(w.a), b=move(w.b), z=w.z + dz) for w in self.walls),
            self.openings,
            tuple(replace(b, base=(*move(b.base), b.base[2] + dz), angle=b.angle + angle) for b in self.blocks),
            tuple(replace(r, outline=ring(r.outline), holes=tuple(map(ring, r.holes)), z=r.z + dz) for r in self.rooms),
        )
