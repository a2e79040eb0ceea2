"""Designs of bathroom fittings. Coordinates are cells: x to 32, y from the front to 64, z to 64."""

from .casework import DOOR, Fronts, columns
from .solids import ROUND, Draft


def _tap(d: Draft, middle: int, rim: int) -> None:
    reach = d.x(0.02)
    x = (middle and middle - reach, middle + reach + (middle == 0))
    d.add(x, (61 - d.y(0.04), 61), (rim, 64))
    d.add(x, (61 - d.y(0.16), 61), (62, 64))


def washbasin(d: Draft) -> None:
    rim = 64 - 2 * d.z(0.06)
    bowl = rim - d.z(0.12)
    if d.width < 0.78 and d.chance(0.55):
        corner = d.pick(0.06, 0.2, 0.26)
        d.add((0, 10), (30, 60), (0, bowl), corner=0.08)
        d.add((0, 32), (0, 64), (bowl - 3, rim - 2), corner=corner, taper=0.68, lean=(0, 8))
        d.add((0, 32), (40, 64), (rim - 4, rim))
        d.add((0, 32), (0, 64), (rim - 4, rim), corner=corner)
        d.add((0, 26), (6, 48), (bowl + 1, rim + 8), corner=corner, edge=0.09, cut=True)
        _tap(d, 0, rim)
        return
    foot, under = 2 * d.z(0.045), rim - d.pick(2, 6)
    d.add((0, 29), (DOOR + 4, 64), (0, foot))
    d.add((0, 31), (DOOR, 64), (foot, under))
    fronts = Fronts(d)
    if d.chance(0.5):
        fronts.drawers((0, 32), (foot, under), 2)
    else:
        for x in columns(32, 2 if d.width < 1.2 else 4):
            fronts.door(x, (foot, under))
    d.add((0, 32), (0, 64), (under, rim))
    middle = 16 if d.width > 1.2 else 0
    reach = min(d.x(0.25), 12 if middle else 25)
    x = (middle and middle - reach, middle + reach)
    d.add(x, (9, 49), (bowl, rim + 8), corner=d.pick(0.06, ROUND), edge=0.06, cut=True)
    _tap(d, middle, rim)


def toilet(d: Draft) -> None:
    tank = d.height > 0.55
    rim = d.z(min(0.39, d.height - 0.04))
    back = 64 - d.y(0.19 if tank else 0.07)
    corner = d.pick(0.12, 0.22, 0.22)
    d.add((0, 19), (14, 62), (0, rim - 4), corner=0.1)
    d.add((0, 22), (back - 12, 64), (rim - d.z(0.12) if d.chance(0.5) else 0, rim), corner=0.03)
    d.add((0, 30), (1, back), (rim - d.z(d.pick(0.22, 0.36)), rim), corner=corner, taper=0.62, lean=(0, 5))
    if d.chance(0.65):
        d.add((0, 31), (0, back), (rim, min(rim + d.z(0.04), 64)), corner=corner)
    else:
        d.add((0, 31), (0, back), (rim - 1, rim + d.z(0.025)), corner=corner)
        d.add((0, 20), (7, back - 10), (rim - d.z(0.13), rim + d.z(0.15)), corner=corner, edge=0.09, cut=True)
    if tank:
        corner = d.pick(0.0, 0.04)
        d.add((0, 30), (back + 1, 64), (rim - 1, 60), corner=corner)
        d.add((0, 32), (back, 64), (59, 62), corner=corner)
        d.add((0, 5), (back + 6, 59), (62, 64))
    else:
        d.add((0, 28), (back - 4, 64), (rim - 8, 64), corner=0.02)


def bath(d: Draft) -> None:
    rim = 64 - d.z(0.11) if d.height > 0.62 else 64
    lip = rim - d.z(0.04)
    built_in = d.chance(0.75)
    corner = d.pick(0.12, 0.3) if built_in else 0.36
    outline, taper = (0.0, 1.0) if built_in else (corner, 0.82)
    for x, y, z, slope in (((0, 31), (2, 64 if built_in else 62), (0, lip), taper), ((0, 32), (0, 64), (lip, rim), 1)):
        d.add(x, y, z, corner=outline, taper=slope)
        d.add((0, 29), (7, 55), (d.z(0.12), rim + d.z(0.14)), corner=corner, edge=0.13, taper=0.8, cut=True)
    if built_in and d.chance(0.5):
        d.add((0, 28), (0, 4), (10, lip - 8), cut=True, axis=1)
    if rim < 64:
        _tap(d, 0, rim)
        d.add((3, 5), (57, 61), (rim, rim + d.z(0.05)))
