"""The clear floor of one room, and the rules for where furniture may stand in it."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import shapely
from shapely import Polygon

from ..core.layout import KINDS, Block, Layout, Point, Room
from ..rooms import clear_shape, floor_shape
from .shapes import offset, outlines, segments

FACE_KINDS = ("wall", "door", "window", "open")
PERSON = 0.27  # half the width of the paths that stay clear
POCKET = 0.03  # m²: less standing room than this may be cut off
DOORWAY = 0.95  # the depth kept clear before a door
TUCK = 0.2  # how far a seat may go under a table
# The depth kept clear before a piece, so that it can be used.
REACH = {"bed": 0.45, "wardrobe": 0.65, "sofa": 0.3, "armchair": 0.3, "cabinet": 0.6, "bookcase": 0.55}
REACH |= {"fridge": 0.75, "stove": 0.75, "washbasin": 0.55, "toilet": 0.5, "bath": 0.4, "nightstand": 0.3}
# The share of a room's clear floor that is covered at density 1.
COVER = {"living": 0.33, "bedroom": 0.42, "kitchen": 0.36, "dining": 0.3, "bathroom": 0.36, "hall": 0.06}
COVER |= {"closet": 0.4, "study": 0.34, "office": 0.33, "meeting": 0.32}

_REACH = np.array([REACH.get(kind, 0.0) for kind in KINDS])
_SEAT = np.isin(KINDS, ("chair", "stool"))
_TABLE = np.isin(KINDS, ("table", "desk"))
_UNIT = np.isin(KINDS, ("cabinet", "stove", "fridge"))
_ELBOW = np.array([{"chair": 0.3, "stool": 0.2, "armchair": 0.15}.get(kind, 0.0) for kind in KINDS])
_CABINET = KINDS.index("cabinet")


@dataclass(frozen=True)
class Gap:
    """A door, a window, or a stretch without a wall. It may lie up to `reach` behind the room's edge."""

    kind: str
    a: Point
    b: Point
    sill: float = 0.0
    reach: float = 0.1


def gaps_of(layout: Layout) -> list[Gap]:
    walls = {wall.id: wall for wall in layout.walls}
    return [
        Gap(o.kind, w.at(o.along - o.width / 2), w.at(o.along + o.width / 2), o.sill, w.thickness / 2 + 0.1)
        for o in layout.openings
        if (w := walls.get(o.wall))
    ]


def box_of(block: Block) -> np.ndarray:
    return np.array([*block.base[:2], *block.size[:2], block.angle])


def overlap(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """(n, m): how deep boxes (n, 5) and (m, 5) go into each other, by separating axes. Negative where apart."""
    x, y, w, d, angle = first.T[:, :, None]
    x2, y2, w2, d2, angle2 = second.T[:, None]
    apart, back, back2 = 2 * (x + 1j * y) - 2 * (x2 + 1j * y2), np.exp(-1j * angle), np.exp(-1j * angle2)
    one, two, between = apart * back, apart * back2, back * back2.conj()
    cos, sin = np.abs(between.real), np.abs(between.imag)
    by_first = np.minimum(w + w2 * cos + d2 * sin - np.abs(one.real), d + w2 * sin + d2 * cos - np.abs(one.imag))
    by_second = np.minimum(w2 + w * cos + d * sin - np.abs(two.real), d2 + w * sin + d * cos - np.abs(two.imag))
    return np.minimum(by_first, by_second) / 2


def _before(boxes: np.ndarray, depth: np.ndarray | float, share: float = 1.0) -> np.ndarray:
    """The boxes of that depth that lie against the fronts of `boxes`, over the middle `share` of their widths."""
    zones = boxes.copy()
    zones[:, :2] = offset(boxes, 0.0, -(boxes[:, 3] + depth) / 2)
    zones[:, 2] *= share
    zones[:, 3] = depth
    return zones


def _elbow_room(kinds: np.ndarray, boxes: np.ndarray, heights: np.ndarray) -> np.ndarray:
    """How far each piece stays from those of other groups. A dining table leaves room for its chairs."""
    table = (kinds == KINDS.index("table")) & (boxes[:, 2] > 0.65) & (boxes[:, 3] > 0.45)
    return np.where(table, np.where(heights > 0.65, 0.7, 0.4), _ELBOW[kinds])


def _parts(walk: Polygon) -> list[Polygon]:
    """The stretches of standing room, largest first."""
    return sorted((part for part in getattr(walk, "geoms", [walk]) if part.area > POCKET), key=lambda part: -part.area)


@dataclass(frozen=True)
class Brief:
    """What a room's furniture depends on, beyond the room itself."""

    density: float = 1.0
    cooks: bool = False  # a living room holds the kitchen
    public: bool = False  # a bathroom has no bath


class Space:
    """A room as it fills up.

    `faces` are boxes without depth along its edge, fronts inward: stretches of wall between doors, and the gaps.
    """

    def __init__(self, clear: Polygon, gaps: Sequence[Gap], purpose: str, ceiling: float = 2.5) -> None:
        self.clear, self.purpose, self.ceiling = shapely.orient_polygons(clear), purpose, ceiling
        self.area = clear.area
        self.free = self.clear  # where new pieces may stand
        shapely.prepare(self.clear)
        self.edges = segments(self.clear.boundary) @ [1, 1j]  # (n, 2), with the room on their left
        self.faces, self.face_kinds, sills = self._faces(gaps)
        gap = self.face_kinds > 0
        kinds = self.face_kinds[gap]
        self.zones = _before(self.faces[gap], np.array([0.0, DOORWAY, 0.45, 0.6])[kinds])
        self.zones[:, 2] += np.where(kinds == 1, 0.1, -0.1)
        self.zone_heights = np.where(kinds == 2, np.clip(sills[gap] + 0.25, 0.9, 1.75), 0.0)  # what may stand there
        self.boxes, self.kinds, self.heights = np.empty((0, 5)), np.empty(0, int), np.empty(0)
        self.fronts, self.elbows, self.groups = np.empty((0, 5)), np.empty(0), np.empty(0, int)
        self.entries = shapely.points(offset(self.faces[np.isin(self.face_kinds, (1, 3))], 0.0, -PERSON))
        self._walkable(self.clear.buffer(-PERSON, join_style="mitre"))

    def _walkable(self, walk: Polygon) -> None:
        """Notes where a person can stand, and which doors open onto the largest stretch of that."""
        parts = _parts(walk)
        self.walk, self.walk_parts = walk, max(len(parts), 1)
        self.entries = self.entries[shapely.dwithin(parts[0] if parts else walk, self.entries, 0.2)]

    @classmethod
    def of(cls, room: Room, layout: Layout, gaps: Sequence[Gap]) -> "Space":
        return cls(clear_shape(floor_shape(room), layout.walls), gaps, room.purpose, room.height)

    def confine(self, region: Polygon, obstacles: Polygon) -> None:
        """Keeps new pieces within `region`, and clear of things that are no pieces."""
        self.free = (self.free & region) - obstacles
        shapely.prepare(self.free)
        self._walkable(self.walk - obstacles.buffer(PERSON - 0.02, quad_segs=2))

    @property
    def covered(self) -> float:
        return float(self.boxes[:, 2] @ self.boxes[:, 3]) / self.area

    def _faces(self, gaps: Sequence[Gap]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        ring, steps = self.edges[:, 0], self.edges[:, 1] - self.edges[:, 0]
        lengths = np.abs(steps)
        headings = steps / np.maximum(lengths, 1e-9)
        ends = np.array([[g.a, g.b] for g in gaps]).reshape(-1, 2, 2) @ [1, 1j]
        local = (ends - ring[:, None, None]) * headings.conj()[:, None, None]  # (edges, gaps, 2)
        low, high = np.maximum(local.real.min(2), 0), np.minimum(local.real.max(2), lengths[:, None])
        on = (np.abs(local.imag).max(2) <= [g.reach for g in gaps]) & (high - low > 0.2)
        rows = []
        for edge in np.flatnonzero(lengths > 0.2):
            spans, start = [], 0.0
            for i in sorted(np.flatnonzero(on[edge]), key=low[edge].__getitem__):
                spans.append((low[edge, i], high[edge, i], FACE_KINDS.index(gaps[i].kind), gaps[i].sill))
                if gaps[i].kind != "window":
                    spans.append((start, low[edge, i] - 0.06, 0, 0.0))
                    start = max(start, high[edge, i] + 0.06)
            for a, b, kind, sill in [*spans, (start, lengths[edge], 0, 0.0)]:
                if b - a > (0.2 if kind else 0.35):
                    centre = ring[edge] + headings[edge] * (a + b) / 2
                    rows.append((centre.real, centre.imag, b - a, 0.0, np.angle(-headings[edge]), kind, sill))
        table = np.array(rows).reshape(-1, 7)
        return table[:, :5], table[:, 5].astype(int), table[:, 6]

    def ahead(self, points: np.ndarray, angles: np.ndarray) -> np.ndarray:
        """(n,): how far the room goes on from `points` (n, 2), out of a front turned by `angles`."""
        local = (self.edges - (points @ [1, 1j])[:, None, None]) * (1j * np.exp(-1j * angles))[:, None, None]
        a, b = local[..., 0], local[..., 1]
        crosses = (a.imag < 0) & (b.imag >= 0)
        distance = a.real + (b.real - a.real) * a.imag / np.where(crosses, a.imag - b.imag, 1)
        nearest = np.where(crosses & (distance > 0.01), distance, np.inf).min(1, initial=np.inf)
        return np.where(np.isfinite(nearest), nearest, 0.0)

    def fits(self, kinds: np.ndarray, boxes: np.ndarray, heights: np.ndarray, groups: np.ndarray) -> np.ndarray:
        """(n,): which pieces could each stand and be used, given the doors, the windows and what is here.

        A group is numbered by its first piece. Within one, pieces may touch.
        """
        reach = _REACH[kinds]
        good = shapely.contains_xy(self.clear, offset(boxes, 0.0, 0.01 - boxes[:, 3] / 2 - reach))
        good &= heights < self.ceiling
        deep = overlap(boxes, np.concatenate([self.zones, self.boxes, self.fronts]))
        in_zones, in_boxes, in_fronts = np.split(deep, [len(self.zones), len(self.zones) + len(self.boxes)], 1)
        good &= ~((in_zones > 0.005) & (heights[:, None] > self.zone_heights)).any(1)
        if len(self.boxes):
            tucked = _SEAT[kinds, None] & _TABLE[self.kinds] & (self.heights > 0.65)
            apart = np.maximum(_elbow_room(kinds, boxes, heights)[:, None], self.elbows)
            good &= ~(in_boxes > 0.004 + np.where(groups[:, None] == self.groups, TUCK * tucked, -apart)).any(1)
            in_the_way = (in_fronts > 0.03) & (self.fronts[:, 3] > 0)
            if self.purpose in ("kitchen", "living"):  # a run of units may turn a corner before its last cabinet
                square = np.abs(np.cos(boxes[:, 4, None] - self.boxes[:, 4])) < 0.1
                in_the_way &= ~(_UNIT[kinds, None] & (self.kinds == _CABINET) & (self.boxes[:, 3] > 0.57) & square)
            good &= ~in_the_way.any(1)
            if len(left := np.flatnonzero(good & (reach > 0))):
                good[left] = ~(overlap(_before(boxes[left], reach[left], 0.6), self.boxes) > 0.03).any(1)
        if len(left := np.flatnonzero(good)):
            good[left] = shapely.contains(self.free, outlines(boxes[left], -0.002))
        return good

    def add(self, kinds: np.ndarray, boxes: np.ndarray, heights: np.ndarray, group: int, force: bool = False) -> bool:
        """Stands the pieces here, unless that would cut off a door or a part of the floor."""
        walk = self.walk
        for outline in outlines(boxes, PERSON):
            walk = shapely.difference(walk, outline)
        parts = _parts(walk)
        if force:
            self._walkable(walk)
        elif 0 < len(parts) <= self.walk_parts and shapely.dwithin(parts[0], self.entries, 0.2).all():
            self.walk, self.walk_parts = walk, len(parts)
        else:
            return False
        self.fronts = np.vstack([self.fronts, _before(boxes, _REACH[kinds], 0.6)])
        self.elbows = np.append(self.elbows, _elbow_room(kinds, boxes, heights))
        self.groups = np.append(self.groups, [group] * len(kinds))
        self.boxes = np.vstack([self.boxes, boxes])
        self.kinds, self.heights = np.append(self.kinds, kinds), np.append(self.heights, heights)
        return True

    def blocks(self, z: float, first_id: int, start: int = 0) -> list[Block]:
        """What stands here, from the piece numbered `start` on."""
        rows = zip(self.kinds[start:], self.boxes[start:].tolist(), self.heights[start:].tolist(), strict=True)
        return [
            Block(first_id + i, KINDS[kind], (x, y, z), (width, depth, height), angle)
            for i, (kind, (x, y, width, depth, angle), height) in enumerate(rows)
        ]
