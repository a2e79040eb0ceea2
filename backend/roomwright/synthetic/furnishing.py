"""Furnishes generated rooms: which groups a room gets for its purpose, and where each one stands."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np
from numpy.random import Generator

from ..core.layout import KINDS, Block, Layout
from ..extending.shapes import offset
from ..extending.space import COVER, Brief, Space, gaps_of
from . import furnishing_groups as groups
from .furnishing_groups import Group

# What fills a room up once it has what it must: (a piece's use, the most side by side), likeliest first.
EXTRAS = {
    "living": (("bookcase", 3), ("cabinet/sideboard", 1), ("armchair", 1), ("cabinet/drawers", 1), ("desk", 1)),
    "bedroom": (("cabinet/drawers", 1), ("desk", 1), ("armchair", 1), ("bookcase", 2), ("wardrobe", 2)),
    "kitchen": (("cabinet/sideboard", 1), ("bookcase", 1)),
    "dining": (("cabinet/sideboard", 1), ("bookcase", 2), ("armchair", 1), ("table/console", 1)),
    "bathroom": (("cabinet/small", 1), ("stool", 1), ("cabinet/drawers", 1)),
    "hall": (("table/console", 1), ("cabinet/drawers", 1), ("wardrobe", 1), ("bookcase", 1)),
    "closet": (("wardrobe", 3), ("bookcase", 2), ("cabinet/small", 1)),
    "study": (("bookcase", 3), ("armchair", 1), ("cabinet/drawers", 1), ("sofa", 1)),
    "office": (("cabinet/filing", 3), ("bookcase", 3), ("desk", 1), ("armchair", 1), ("sofa", 1)),
    "meeting": (("cabinet/sideboard", 2), ("bookcase", 2), ("armchair", 1)),
}
TRIES = 16
WALL_GAP = 0.025  # clears a skirting board


def furnish(layout: Layout, rng: Generator, density: float = 1.0) -> Layout:
    """The same layout with blocks in its rooms."""
    gaps, purposes = gaps_of(layout), {room.purpose for room in layout.rooms}
    brief = Brief(density, "kitchen" not in purposes and "office" not in purposes, "office" in purposes)
    blocks: list[Block] = []
    for room in layout.rooms:
        arranger = Arranger(Space.of(room, layout, gaps), rng, brief)
        arranger.fill()
        blocks += arranger.space.blocks(room.z, len(blocks))
    return replace(layout, blocks=tuple(blocks))


class Arranger:
    """Fills one space. `anchors` holds what each piece was placed from: a face, or len(faces) + an earlier piece."""

    def __init__(self, space: Space, rng: Generator, brief: Brief) -> None:
        self.space, self.rng, self.brief, self.density = space, rng, brief, brief.density
        self.cooks = brief.cooks and space.purpose == "living"
        self.anchors: list[int] = []
        self.walls = np.flatnonzero(space.face_kinds == 0)

    def fill(self) -> None:
        purpose = self.space.purpose
        if self.density <= 0 or purpose not in COVER or not len(self.walls):
            return
        getattr(self, f"_{purpose}", lambda: None)()  # what the room must hold: `_bedroom`, `_kitchen` and so on
        extras = EXTRAS[purpose]
        order = np.argsort(np.arange(len(extras)) + self.rng.normal(0, 1.5, len(extras)))
        for index in np.tile(order, 1 + int(self.space.area * self.density / 25)):
            if not self._has_room():
                break
            use, most = extras[index]
            if use == "desk":
                self.stand(groups.desk(self.rng, "chair/office" if purpose == "office" else "chair"))
            elif use == "armchair":
                self.stand(groups.reading_corner(self.rng), inset=0.15)
            else:
                self.stand(groups.row(use, self.rng, int(self.rng.integers(1, most + 1))), corner=0.65)

    def _has_room(self, share: float = 1.0) -> bool:
        return self.space.covered < COVER[self.space.purpose] * self.density * share

    def _first(self, *makers: Callable[[], Group | None], **how: float) -> bool:
        """Stands the first of the groups that fits."""
        return any((group := make()) and self.stand(group, **how) for make in makers)  # type: ignore[arg-type]

    def stand(
        self,
        group: Group,
        corner: float = 0.3,
        inset: float = WALL_GAP,
        free: float = 0,
        near: np.ndarray | None = None,
    ) -> bool:
        """Stands a group against a wall or, if `free`, at least that far off it.

        `corner` is the chance that it goes to the wall's end, and `inset` how far short of the end it stops.
        """
        space, rng = self.space, self.rng
        boxes, heights = np.array(group.boxes), np.array(group.heights)
        kinds, optional = np.array([KINDS.index(kind) for kind in group.kinds]), np.array(group.optional)
        half = np.where(np.abs(np.sin(boxes[:, 4:])) > 0.5, boxes[:, [3, 2]], boxes[:, 2:4]) / 2
        starts, ends = boxes[:, :2] - half, boxes[:, :2] + half
        needed = ends[~optional, 0].max() - starts[~optional, 0].min()
        walls = self.walls[space.faces[self.walls, 2] >= needed + (0.5 if free else WALL_GAP)]
        if not len(walls):
            return False
        counted = (~optional | (rng.random((TRIES, 1)) < 0.6))[..., None]  # (tries, pieces, 1)
        low, high = np.where(counted, starts, np.inf).min(1), np.where(counted, ends, -np.inf).max(1)
        reach = np.cumsum(space.faces[walls, 2])
        chosen = walls[np.searchsorted(reach, rng.random(TRIES) * reach[-1])]
        faces, draw = space.faces[chosen], rng.random(TRIES)

        play = np.maximum((faces[:, 2] - high[:, 0] + low[:, 0]) / 2 - max(free, inset), 0)
        side, share = np.sign(rng.random(TRIES) - 0.5), rng.uniform(-1, 1, TRIES)
        x = np.where(draw < corner, side, share * (draw > (1 + corner) / 2)) * play - (low + high)[:, 0] / 2
        y = -high[:, 1] - WALL_GAP
        if free:
            spare = space.ahead(faces[:, :2], faces[:, 4]) - high[:, 1] + low[:, 1] - 2 * free
            y = -high[:, 1] - free - np.maximum(spare, 0) * np.where(rng.random(TRIES) < 0.6, 0.5, rng.random(TRIES))
        if near is not None:
            along = ((near - faces[:, :2]) * np.c_[np.cos(faces[:, 4]), np.sin(faces[:, 4])]).sum(1)
            x = np.where(draw < 0.7 + corner / 4, np.clip(along, -play, play) - (low + high)[:, 0] / 2, x)
        placed = boxes[None].repeat(TRIES, 0)
        placed[..., :2] = offset(faces[:, None], x[:, None] + boxes[:, 0], y[:, None] + boxes[:, 1])
        placed[..., 4] += faces[:, None, 4]

        each = np.arange(TRIES * len(kinds)) % len(kinds)
        good = space.fits(kinds[each], placed.reshape(-1, 5), heights[each], np.full(len(each), -1)).reshape(TRIES, -1)
        if not good[:, 0].any():
            return False
        for piece, parent in enumerate(group.parents[1:], 1):
            good[:, piece] &= good[:, parent]
        for piece, parent in enumerate(group.parents[1:], 1):
            if group.kinds[piece] == "chair" and group.kinds[parent] == "desk":
                good[:, parent] &= good[:, piece]
        merit = good.sum(1) + rng.random(TRIES) * 1.2 + 0.6 * (draw < (1 + corner) / 2)
        if near is not None:
            merit -= 2 * np.linalg.norm(placed[:, :, :2] - near, axis=2).min(1)
        possible = np.flatnonzero((good | optional).all(1))
        for attempt in possible[np.argsort(-merit[possible])][:4]:
            keep, first = good[attempt].copy(), len(space.faces) + len(space.boxes)
            for piece, parent in enumerate(group.parents[1:], 1):
                keep[piece] &= keep[parent]
            if space.add(kinds[keep], placed[attempt, keep], heights[keep], len(space.boxes)):
                numbers = first + np.cumsum(keep) - 1
                self.anchors += [int(chosen[attempt]), *numbers[np.array(group.parents)[keep][1:]].tolist()]
                return True
        return False

    def _bedroom(self) -> None:
        rng, area = self.rng, self.space.area
        double, single = partial(groups.bed, rng, True), partial(groups.bed, rng, False)
        if not (area > rng.uniform(7.5, 11) and self._first(double, double, corner=0.1)):
            self._first(single, single, single, corner=0.8)
        if self._has_room(1.2):
            wardrobes = partial(groups.row, "wardrobe", rng, 1 + int(area * self.density / rng.uniform(8, 16)))
            self._first(wardrobes, wardrobes, corner=0.8)
        if area > 24 and self._has_room(0.7):
            self.stand(groups.lounge(rng, False))

    def _lounge(self) -> bool:
        space, first = self.space, len(self.space.boxes)
        lounge = partial(groups.lounge, self.rng, space.area > 22)
        afloat = space.area > 36 and self.rng.random() < 0.3 and self._first(lounge, free=0.8)
        if not (afloat or self._first(lounge, lounge, corner=0.15) or self._first(lounge, free=0.7)):
            return self.stand(groups.row("sofa", self.rng))
        sofa = space.boxes[first]
        depth = space.ahead(sofa[None, :2], sofa[None, 4])[0]
        if space.purpose == "living" and depth < 5.0:
            self.stand(groups.row("cabinet/media", self.rng), near=offset(sofa, 0.0, -depth))
        return True

    def _table(self, per_side: int, seat: str = "chair") -> bool:
        tables = [partial(groups.table, self.rng, count, seat) for count in range(per_side, 0, -1)]
        small = [partial(groups.table, self.rng, count, seat, True) for count in (2, 1)]
        return self._first(*tables[:3], free=0.6, corner=0.3) or self._first(*small, corner=0.1)

    def _units(self) -> None:
        rng, space = self.rng, self.space
        depth, height = float(rng.choice([0.6, 0.625])), float(rng.choice([0.85, 0.875, 0.9]))
        run = partial(groups.units, rng, depth=depth, height=height)
        wanted = np.clip(space.area * rng.uniform(0.45, 0.6), 3.0, 4.2 if self.cooks else 6.5)
        missing = ["fridge", *rng.permutation(["washbasin", "stove"]).tolist()]
        near = None
        for _ in range(3):
            lengths = np.sort(space.faces[self.walls, 2])[::-1] - 2 * WALL_GAP
            lengths = np.minimum(lengths[:3], max(wanted, 0.8 * len(missing)))
            lengths = [*lengths, *(lengths[:2] - 0.65)]
            options = [(missing, length) for length in lengths if length > 0.65 * len(missing) + 0.9]
            options += [(missing[1:], length) for length in lengths if length > 0.65 * len(missing)]
            options += [(missing[-1:], length) for length in (min(wanted, 1.9), 1.3, 0.9)]
            for appliances, length in options:
                first, group = len(space.boxes), run(appliances, length)
                if group is None:
                    continue
                # A later run turns the corner from the last one if it can.
                turns = near is not None and self.stand(group, corner=1, inset=depth + WALL_GAP, near=near)
                if turns or self.stand(group, corner=0.95, near=near):
                    missing, wanted = [kind for kind in missing if kind not in appliances], wanted - length
                    ends = space.boxes[[first, -1]]
                    near = ends[int(space.kinds[-1] != KINDS.index("fridge")), :2]
                    break
            if not missing and wanted < 1:
                break
        if space.area > (35 if self.cooks else 15) and rng.random() < 0.4:
            self.stand(groups.island(rng, height), free=0.9, near=near)

    def _kitchen(self) -> None:
        self._units()
        for _ in range(1 + int(self.space.area / 25)):
            if self.space.area > 7 and self._has_room():
                self._table(1 + int(self.space.area > 11) + int(self.space.area > 20))

    def _living(self) -> None:
        if self.cooks:
            self._units()
        self._lounge()
        for turn in range(int(self.space.area / self.rng.uniform(14, 22))):
            if self._has_room(0.9):
                self._lounge() if turn % 2 else self._table(2 + int(self.space.area > self.rng.uniform(25, 45)))

    def _dining(self, seat: str = "chair") -> None:
        per_side = int(np.clip(self.space.area / self.rng.uniform(4, 6), 2, 7 if seat != "chair" else 4))
        self._table(per_side, seat)
        for _ in range(int(self.space.area / 22)):
            if self._has_room(0.75):
                self._table(min(per_side, 3), seat)

    def _meeting(self) -> None:
        self._dining("chair/office")

    def _bathroom(self) -> None:
        rng, area = self.rng, self.space.area
        bath, toilet = partial(groups.row, "bath", rng), partial(groups.row, "toilet", rng)
        if area > 3.8 and not self.brief.public:
            self._first(bath, bath, corner=0.95)
        basins = partial(groups.row, "washbasin", rng, 1 + int(area > rng.uniform(6, 10)))
        small = partial(groups.row, "washbasin/small", rng)
        self._first(toilet, toilet, toilet, corner=0.5, inset=0.175)
        self._first(basins if area > 3 else small, small, small, corner=0.3)

    def _study(self) -> None:
        desk = partial(groups.desk, self.rng, "chair/office" if self.rng.random() < 0.6 else "chair")
        for _ in range(1 + int(self.space.area / self.rng.uniform(12, 20))):
            self._first(desk, desk)

    def _office(self) -> None:
        rng, area = self.rng, self.space.area
        if area > rng.uniform(15, 22):
            longest = self.space.faces[:, 2].max()
            for _ in range(1 + int(area / 35)):
                if self._has_room(0.8):
                    rows, length = int(np.clip(area / longest / 3.2, 1, 3)), int(np.clip((longest - 1.4) / 1.5, 1, 4))
                    benches = [partial(groups.desk_rows, rng, r, n) for r, n in ((rows, length), (1, 2), (1, 1))]
                    self._first(*benches, free=0.65, corner=0.6)
        elif area > 10 and rng.random() < 0.5:
            self.stand(groups.desk(rng, "chair/office", visitors=True), free=0.65)
        for _ in range(1 + int(area / 8)):
            if not len(self.space.boxes) or self._has_room(0.7):
                self.stand(groups.desk(rng, "chair/office"))

    def _hall(self) -> None:
        if self.space.clear.buffer(-1.6).area > 2:
            self._lounge()
