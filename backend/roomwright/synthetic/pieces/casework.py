"""Designs of furniture made of boards. Coordinates are cells: x to 32, y from the front to 64, z to 64."""

import itertools

import numpy as np

from .solids import ROUND, Draft, Span

HANDLE, DOOR = 4, 8  # where handles end and the carcass begins, from the front


def columns(side: int, count: int) -> list[Span]:
    """The right half of `count` equal columns between -side and side, a cell apart."""
    borders = [min(2 * round(x / 2), side) for x in np.linspace(-side, side, count + 1) if x > -0.01]
    return [(0, borders[0])] * (count % 2) + [(left + 1, right) for left, right in itertools.pairwise(borders)]


def rows(bottom: float, top: float, count: int) -> list[Span]:
    """`count` equal rows, a cell apart, from the top down."""
    gaps = [2 * round(z / 2) for z in np.linspace(top, bottom, count + 1)[1:-1]]
    return list(zip([gap + 1 for gap in gaps] + [bottom], [top, *gaps], strict=True))


def corner_legs(d: Draft, top: float, thick: float, inset: float = 0.0, y: Span = (0, 64)) -> None:
    """Four legs, `thick` metres across and `inset` metres from the sides."""
    ix, iy = (d.x(inset), d.y(inset)) if inset else (0, 0)
    wide, deep = max(d.x(thick), 2), max(d.y(thick), 2)
    for front in (y[0] + iy, y[1] - iy - deep):
        d.add((32 - ix - wide, 32 - ix), (front, front + deep), (0, top))


class Fronts:
    """Doors and drawers in one manner."""

    def __init__(self, d: Draft, panelled: float = 0.35) -> None:
        self.d, self.knobs, self.panelled = d, d.chance(0.3), d.chance(panelled)

    def _slab(self, x: Span, z: Span) -> None:
        d = self.d
        d.add(x, (HANDLE, DOOR), z, exact=True)
        if self.panelled and z[1] - z[0] > d.z(0.3):
            across, up = d.x(0.07), d.z(0.08)
            d.add((x[0] and x[0] + across, x[1] - across), (0, HANDLE + 2), (z[0] + up, z[1] - up), cut=True, axis=1)

    def _pull(self, x: Span, top: float) -> None:
        d, middle = self.d, x[0] and (x[0] + x[1]) // 2
        reach = min(d.x(0.018 if self.knobs else 0.075), (x[1] - middle) // 2) + (x[0] == 0)
        d.add((middle and middle - reach, middle + reach), (0, DOOR), (top - max(d.z(0.025), 2), top))

    def drawers(self, x: Span, z: Span, count: int) -> None:
        for low, high in rows(*z, count):
            self._slab(x, (low, high))
            self._pull(x, high - min((high - low) // 2 - 1, self.d.z(0.08)))

    def door(self, x: Span, z: Span, hinged_right: bool = True) -> None:
        d = self.d
        self._slab(x, z)
        top = min(z[1] - d.z(0.04), max(d.z(1.2), z[0] + d.z(0.3)))
        if x[0] == 0:
            self._pull(x, top)
            return
        left = x[0] + d.x(0.025) if hinged_right else x[1] - d.x(0.025) - d.x(0.022)
        length = 0.04 if self.knobs else 0.26 if d.height > 1.5 else 0.13
        d.add((left, left + max(d.x(0.022), 2)), (0, DOOR), (top - d.z(length), top))


def _carcass(d: Draft, stand: str, lid: bool) -> tuple[int, int, int]:
    """A closed case. Returns its side, and the bottom and top of its fronts."""
    foot = d.z(min({"legs": 0.13, "kick": 0.09, "plinth": 0.06}[stand], d.height / 4))
    foot, top = foot + foot % 2, 64 - 2 * lid * d.z(0.015)
    d.add((0, 32), (DOOR, 64), (foot, 64))
    if lid:
        d.add((0, 32), (0, 64), (top, 64))
    if stand == "legs":
        corner_legs(d, foot, 0.045, 0.02, (DOOR, 64))
    else:
        d.add((0, 32), (DOOR + 4 if stand == "kick" else HANDLE, 64), (0, foot))
    return 32, foot + (stand == "plinth"), top


def cabinet(d: Draft) -> None:
    kitchen = d.depth > 0.52 and d.height > 0.8
    side, bottom, top = _carcass(d, "kick" if kitchen else d.pick("legs", "plinth"), kitchen or d.chance(0.7))
    fronts, manner = Fronts(d), d.pick("drawers", "doors", "both")
    count = max(1, round(d.width / (0.8 if manner == "drawers" else 0.42)))
    for number, x in enumerate(columns(side, count)):
        if d.height < 0.65 and x[0] == 0 and count > 1:  # open shelves in the middle of a low unit
            for z in rows(bottom + d.z(0.02), top - d.z(0.02), 2):
                d.add(x, (0, 60), (z[0] + 1, z[1] - 1), cut=True, axis=1)
            continue
        if manner == "drawers" or (x[0] == 0 and count > 1):
            fronts.drawers(x, (bottom, top), max(2, round(d.height / 0.25)))
            continue
        drawer = 2 * d.z(0.08) if manner == "both" and d.height > 0.6 else 0
        if drawer:
            fronts.drawers(x, (top - drawer + 1, top), 1)
        fronts.door(x, (bottom, top - drawer), count < 4 or number % 2 == 1)


def wardrobe(d: Draft) -> None:
    side, bottom, top = _carcass(d, d.pick("plinth", "plinth", "kick", "legs"), d.chance(0.6))
    fronts, drawers, count = Fronts(d, 0.5), d.pick(0, 0, 1, 2), max(2, round(d.width / 0.52))
    split = bottom + drawers * 2 * d.z(0.11) + (drawers > 0 and bottom % 2 == 0)
    for number, x in enumerate(columns(side, count)):
        if drawers:
            fronts.drawers(x, (bottom, split - 1), drawers)
        fronts.door(x, (split, top), count < 4 or number % 2 == 1)


def nightstand(d: Draft) -> None:
    manner = d.pick("drawers", "niche", "table")
    if manner == "table":
        d.add((0, 32), (0, 64), (60, 64))
        d.add((0, 30), (DOOR, 62), (40, 60))
        corner_legs(d, 60, 0.04, 0.012, (DOOR - 2, 64))
        if d.chance(0.6):
            d.add((0, 30), (DOOR, 62), (10, 14))
        Fronts(d).drawers((0, 24), (42, 58), 1)
        return
    side, bottom, top = _carcass(d, d.pick("legs", "plinth"), d.chance(0.7))
    if manner == "drawers":
        Fronts(d, 0).drawers((0, side), (bottom, top), 2 + (d.height > 0.58))
    else:
        d.add((0, 28), (0, 60), (bottom + 3, 40), cut=True, axis=1)
        Fronts(d).drawers((0, side), (43, top), 1)


def bookcase(d: Draft) -> None:
    thick, shelf, foot = d.pick(0.025, 0.025, 0.05), d.z(0.025), 2 * d.z(0.035)
    board = d.x(thick)
    d.add((32 - board, 32), (0, 64), (0, 64))
    d.add((0, 32), (60, 64), (0, 64))
    d.add((0, 32), (0, 64), (64 - d.z(thick), 64))
    d.add((0, 32), (0, 64), (0, foot))
    bays = columns(32 - board, max(1, round(d.width / d.pick(0.45, 0.9))))
    for left, _ in bays:
        if left:
            d.add((left - d.x(0.025), left), (0, 64), (0, 64))
    levels = rows(foot, 64 - shelf, max(2, round(d.height / d.pick(0.3, 0.4))))
    for low, _ in levels[:-1]:
        d.add((0, 32), (0, 64), (low - shelf, low))
    if len(levels) > 3 and d.chance(0.3):
        top = levels[-2][1]
        d.add((0, 32 - board), (0, DOOR), (foot, top), cut=True, axis=1)
        d.add((0, 32), (DOOR, 64), (0, top))
        fronts = Fronts(d)
        for x in columns(32 - board, 2 * len(bays) if d.width > 1.2 else 2):
            fronts.door(x, (foot, top))


def fridge(d: Draft) -> None:
    d.add((0, 32), (DOOR, 64), (2, 64))
    d.add((0, 30), (12, 62), (0, 2))
    if d.height < 1.3 and d.chance(0.5):  # under a worktop
        d.add((0, 32), (0, 64), (62, 64))
    split = d.pick(24, 24, 44) if d.height > 1.3 else 2
    if d.width > 0.78:
        split = d.pick(2, 22)
        d.add((1, 32), (HANDLE, DOOR), (split + 1, 64), exact=True)
        d.add((3, 5), (0, 4), (split + 8, 54))
        doors = [(3, split, split - 4)]
    else:
        doors = [(3, split, split - 4), (split + 1, 64, split + 4 if split > 2 else 56)]
    reach = d.pick(12, 24)
    for low, high, handle in doors:
        if high > low:
            d.add((0, 32), (HANDLE, DOOR), (low, high), exact=True)
            d.add((0, reach), (0, 4), (handle, handle + 2))


def stove(d: Draft) -> None:
    top = d.pick(62, 62, 58)
    d.add((0, 32), (7, 64), (4, top))
    d.add((0, 30), (11, 64), (0, 4))
    d.add((0, 32), (HANDLE, 64), (top - 10, top))
    d.add((0, 32), (58, 64), (top, 64 if top < 62 else top))
    sill = d.pick(4, 15)
    d.add((0, 32), (HANDLE, DOOR), (4, sill - 1))
    for x in columns(32, 1 + (d.width > 0.8)):
        d.add(x, (HANDLE, DOOR), (sill, top - 12), exact=True)
        inner = (x[0] and x[0] + 5, x[1] - 5)
        d.add(inner, (0, 6), (sill + 6, top - 22), cut=True, axis=1)
        d.add(inner, (0, 4), (top - 18, top - 16))
    for knob in (6, 14, 22):
        d.add((knob, knob + d.x(0.035)), (0, HANDLE), (top - 8, top - 4))
    if d.chance(0.3):  # a glass hob
        d.add((0, 28), (10, 54), (top, top + 2))
        return
    reach = d.x(0.085)
    for ring, y in itertools.product((0, 21) if d.width > 0.8 else (15,), (19, 44)):
        d.add((ring and ring - reach, ring + reach), (y - 9, y + 9), (top, top + 2), corner=ROUND)


def _table_frame(d: Draft, under: int, manner: str) -> None:
    thick = d.pick(0.045, 0.06, 0.08) if d.width > 0.9 else d.pick(0.04, 0.055)
    if manner == "legs":
        inset = d.pick(0.0, 0.04, 0.04)
        corner_legs(d, under, thick, inset)
        if d.chance(0.75):
            d.add((0, 31 - d.x(inset)), (1 + d.y(inset), 63 - d.y(inset)), (under - d.z(0.06), under))
        if d.height < 0.55 and d.chance(0.4):
            d.add((0, 31 - d.x(inset)), (1 + d.y(inset), 63 - d.y(inset)), (16, 16 + d.z(0.02)))
    elif manner == "panels":
        d.add((32 - d.x(0.035), 32), (0, 64), (0, under))
        d.add(
            (0, 32), (52, 52 + d.y(0.025)) if d.height > 0.55 else (0, 64), (30, under) if d.height > 0.55 else (12, 16)
        )
    elif manner == "trestles":
        x = (32 - d.x(0.22) - d.x(0.07), 32 - d.x(0.22))
        d.add(x, (24, 40), (0, under))
        for low in (0, under - d.z(0.05)):
            d.add(x, (6, 58), (low, low + d.z(0.05)))
        d.add((0, x[1]), (30, 34), (18, 24))
    else:  # a closed steel loop at each end
        corner_legs(d, under, 0.045, 0.03)
        for low in (0, under - d.z(0.04)):
            d.add(
                (32 - d.x(0.03) - max(d.x(0.045), 2), 32 - d.x(0.03)),
                (d.y(0.03), 64 - d.y(0.03)),
                (low, low + d.z(0.04)),
            )


def table(d: Draft) -> None:
    under = 64 - d.z(d.pick(0.025, 0.04))
    if abs(d.width / d.depth - 1) > 0.12 or d.chance(0.4):
        d.add((0, 32), (0, 64), (under, 64))
        other = "panels" if d.height < 0.55 else "trestles" if d.width > 1.3 else "legs"
        _table_frame(d, under, d.pick("legs", "legs", "legs", "legs", "loops", other))
        return
    d.add((0, 32), (0, 64), (under, 64), corner=ROUND)
    if d.chance(0.45):
        d.add((0, 4), (28, 36), (0, under), corner=ROUND)
        d.add((0, 16), (16, 48), (0, d.z(0.03)), corner=ROUND)
    else:
        corner_legs(d, under, 0.05, 0.18 * d.width)
        d.add((0, 19), (13, 51), (under - d.z(0.06), under))


def desk(d: Draft) -> None:
    under = 64 - d.z(0.03)
    d.add((0, 32), (0, 64), (under, 64))
    manner = d.pick("legs", "panels", "loops", "pedestals" if d.width > 1.25 else "panels")
    if manner == "pedestals":
        x: Span = (31 - d.x(0.36), 31)
        d.add(x, (DOOR, 62), (0, under))
        d.add((0, 31), (56, 58), (26, under))
        Fronts(d, 0).drawers(x, (5, under - 1), 3)
    elif manner == "legs":
        corner_legs(d, under, 0.05, 0.02, (DOOR - 2, 64))
        d.add((0, 30), (DOOR, 61), (under - 10, under))
        fronts = Fronts(d, 0)
        for x in columns(27, 2 + (d.width > 1.4)):
            fronts.drawers(x, (under - 9, under), 1)
    else:
        _table_frame(d, under, manner)
