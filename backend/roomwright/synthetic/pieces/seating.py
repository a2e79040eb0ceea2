"""Designs of seats and beds. Coordinates are cells: x to 32, y from the front to 64, z to 64."""

import itertools

from .casework import columns, corner_legs
from .solids import ROUND, Draft, Span


def _arm(d: Draft, x: Span, front: int, z: Span, manner: str, radius: float) -> None:
    if manner == "rolled":
        d.soft((x[0] + 1, x[1] - 1), (front + 1, 63), (z[0], z[1] - 3), radius)
        d.add(x, (front, 63), (z[1] - d.z(0.19), z[1]), corner=ROUND, edge=0.03, axis=1)
    else:
        d.soft(x, (front, 64), z, 0.07 if manner == "round" else radius)


def _cushions(d: Draft, x: Span, front: int, back: int, z: Span, loose_back: bool) -> None:
    """A seat cushion, and the one that leans behind it."""
    corner = max(0.05, 1.3 * d.cell[0])  # or coarse cells would show no seam between two cushions
    d.add(x, (front, back + 2), z, corner=corner, edge=0.05)
    if loose_back:
        lean = d.y(0.08) * d.mirrored  # a corner sofa's cells are too coarse for a slope
        y = (back - d.y(0.19) + lean, back + d.y(0.08))
        d.add(x, y, (z[1] - 3, 64), corner=1.2 * corner, edge=0.06, lean=(0, -lean))


def sofa(d: Draft) -> None:
    """Also an armchair, which is a sofa of one seat."""
    foot, seat = d.z(d.pick(0.04, 0.1, 0.15)), d.z(0.44)
    deck, radius = seat - d.z(0.14), d.pick(0.0, 0.035, 0.035)
    manner, loose_back = d.pick("square", "square", "round", "rolled"), d.chance(0.7)
    inner = 32 - d.x(min(0.2 if manner == "rolled" else d.pick(0.11, 0.18), d.width / 5.5))
    back = 64 - d.y(0.16)
    corner_legs(d, foot + 3, 0.055, 0.045)
    d.add((0, inner + 2), (2, 62), (foot, deck + 1))
    if loose_back:
        d.soft((0, 31), (back, 64), (foot, 58), radius)
    else:
        d.soft((0, inner + 2), (back, 64), (foot, 64), 0.05)
        d.soft((0, inner + 1), (back - 1, 62), (deck, 63), 0.06, lean=(0, -d.y(0.12)))
    _arm(d, (inner, 32), 1, (foot, min(d.z(d.pick(0.57, 0.64)), 57)), manner, radius)
    seats = max(1, round(d.width * inner / 32 / 0.68))
    for left, right in columns(inner, seats):
        # Cushions touch, and one that starts a hair off the mirror has a twin.
        _cushions(d, (max(left - 1, 0.01) if left else 0, right), 0, back, (deck, seat), loose_back)


def corner_sofa(d: Draft) -> None:
    """Not mirrored: x runs across the whole width, and the long seat is on the right."""
    foot, seat, radius = d.z(d.pick(0.04, 0.1)), d.z(0.43), d.pick(0.0, 0.06)
    deck, arm, top = seat - d.z(0.14), d.x(0.17), min(d.z(0.6), 56)
    front, back, long = 64 - d.y(0.92), 64 - d.y(0.16), 32 - arm - d.x(0.7)
    for x, y in ((1, front + 2), (1, 60), (30, 60), (30, 2), (long + 1, 2)):
        d.add((x, x + 1), (y, y + 2), (0, foot + 2))
    d.add((1, 31), (front + 1, 63), (foot, deck + 1))
    d.add((long, 31), (1, 63), (foot, deck + 1))
    d.soft((0, 32), (back, 64), (foot, 58), radius)
    d.soft((0, arm), (front, 64), (foot, top), radius)
    d.soft((32 - arm, 32), (d.pick(0, front), 64), (foot, top), radius)
    seats = 2 + (d.width > 2.8)
    for span in itertools.pairwise(round(arm + (long - arm) * i / seats) for i in range(seats + 1)):
        _cushions(d, span, front, back, (deck, seat), True)
    _cushions(d, (long, 32 - arm), 0, back, (deck, seat), True)


def armchair(d: Draft) -> None:
    if d.chance(0.75):
        sofa(d)
        return
    seat, top, post = d.z(0.43), min(d.z(0.6), 54), 32 - d.x(0.05)
    corner_legs(d, top, 0.05)
    d.add((post - 1, 32), (0, 64), (top - d.z(0.03), top))
    d.add((0, 31), (1, 63), (seat - d.z(0.18), seat - d.z(0.12)))
    d.soft((0, post), (0, 58), (seat - d.z(0.14), seat), 0.045)
    d.soft((0, post + 1), (64 - d.y(0.14), 64), (seat - d.z(0.14), 64), 0.05, lean=(0, -d.y(0.1)))


def _office_chair(d: Draft) -> None:
    seat = d.z(0.48)
    d.add((0, 31), (29, 35), (3, 6))
    d.add((0, 3), (1, 63), (3, 6))
    for x, y in (((26, 31), (29, 35)), ((0, 3), (1, 6)), ((0, 3), (58, 63))):
        d.add(x, y, (0, 3))
    d.add((0, 3.5), (28.5, 35.5), (4, seat - 3), corner=ROUND)
    d.add((0, 27), (0, 56), (seat - d.z(0.08), seat), corner=0.09, edge=0.03)
    d.add((0, 5), (40, 64), (seat - d.z(0.1), seat - d.z(0.06)))
    d.add((0, 5), (60, 64), (seat - d.z(0.1), 50))
    d.add((0, 25), (54, 62), (seat + d.z(0.07), 64), corner=0.09, edge=0.025, axis=1)
    rest = seat + d.z(0.2)
    d.add((0, 32), (30, 36), (seat - d.z(0.09), seat - d.z(0.06)))
    d.add((28, 32), (30, 36), (seat - d.z(0.09), rest))
    d.add((26, 32), (14, 46), (rest - 2, rest))


def chair(d: Draft) -> None:
    if d.width > 0.55 and d.chance(0.75):
        _office_chair(d)
        return
    seat, leg = d.z(0.46) // 2 * 2, d.pick(4, 6)
    back = d.pick("ladder", "slats", "board", "padded")
    rake = d.pick(0, 0, 6)
    post, rear = (32 - leg, 32), 64 - leg - rake
    d.add(post, (2, 2 + leg), (0, seat - 2))
    d.add(post, (rear, rear + leg), (0, seat))
    d.add((0, 30), (4, rear + leg - 2), (seat - 6, seat - 2))
    if back == "padded":
        d.soft((0, 32), (0, rear + leg), (seat - 4, seat + 2), 0.025)
        d.soft((0, 32), (56, 64), (seat - 2, 64), 0.025, lean=(0, -rake))
        return
    d.add((0, 32), (0, rear + leg), (seat - 2, seat))
    if d.chance(0.4):
        d.add(post, (2, rear), (12, 14))
        d.add((0, 32), (28, 32), (12, 14))

    def upright(x: Span, low: int, high: int, thick: int = 4) -> None:
        shift = [rake * (64 - z) / (64 - seat) for z in (high, low)]
        d.add(x, (64 - thick - shift[0], 64 - shift[0]), (low, high), lean=(0, shift[0] - shift[1]))

    upright(post, seat, 64, leg)
    upright((0, 32), 50 if back == "board" else 58, 64)
    if back == "ladder":
        for low in (50, 42)[: 1 + (seat < 36)]:
            upright((0, 32), low, low + 4)
    elif back == "slats":
        upright((0, 32), seat + 4, seat + 7)
        for x in ((0, 4), (12, 18)):
            upright(x, seat + 4, 60)
    if d.width > 0.52:
        rest = min(seat + d.z(0.2), 56)
        d.add(post, (2, 2 + leg), (seat, rest))
        d.add(post, (0, 62 - rake // 2), (rest - 2, rest))


def stool(d: Draft) -> None:
    manner = d.pick("square", "round") if d.chance(0.85) else "column" if d.height > 0.55 else "pouffe"
    if manner == "pouffe":
        d.add((0, 32), (0, 64), (6, 64), corner=d.pick(0.05, ROUND), edge=0.05)
        corner_legs(d, 10, 0.04, 0.18 * d.width)
        return
    padded = manner == "column" or d.chance(0.4)
    under = 64 - d.z(0.06 if padded else 0.035)
    d.add((0, 32), (0, 64), (under, 64), corner=0.03 * padded if manner == "square" else ROUND, edge=0.02 * padded)
    if manner == "column":
        d.add((0, 5), (27, 37), (0, under + 1), corner=ROUND)
        d.add((0, 28), (4, 60), (0, 2), corner=ROUND)
        d.add((0, 16), (10, 14), (22, 24))
        d.add((0, 3), (10, 32), (22, 24))
        return
    outer = 30 if manner == "square" else 22
    for y in (32 - outer, 26 + outer):
        d.add((outer - 6, outer), (y, y + 6), (0, under + 1))
    d.add((0, outer - 1), (33 - outer, 31 + outer), (under - 5, under + 1))
    if d.height > 0.55 or d.chance(0.5):
        d.add((outer - 5, outer - 1), (33 - outer, 31 + outer), (20, 23))
        for y in (33 - outer, 27 + outer):
            d.add((0, outer - 1), (y, y + 4), (20, 23))


def bed(d: Draft) -> None:
    level = min(d.pick(0.48, 0.56), d.height - 0.11)
    top, deck = d.z(level), d.z(level - 0.17)
    head, stand = d.pick("board", "panelled", "padded", "rails"), d.pick("legs", "legs", "box", "footboard")
    foot = d.z(min(0.16, level - 0.28)) if stand != "box" else 0
    d.add((0, 32), (0, 62), (foot, deck + 1))
    corner_legs(d, deck, 0.065)
    if stand == "footboard":
        d.add((0, 32), (0, 2), (foot, min(top + d.z(0.06), 60)))
    if head == "padded":
        d.add((0, 32), (60, 64), (foot, 64), corner=0.07, edge=0.035, axis=1)
    elif head == "panelled" and d.height > 0.75:
        d.add((32 - d.x(0.07), 32), (61, 64), (0, 64))
        d.add((0, 32), (61, 64), (64 - d.z(0.1), 64 - d.z(0.02)))
        d.add((0, 32), (62, 64), (foot, 64 - d.z(0.02)))
    elif head == "rails" and d.height > 0.8:
        d.add((32 - d.x(0.065), 32), (62, 64), (0, 64))
        for high in (63, 63 - d.z(0.17), deck + 1):
            d.add((0, 32), (62, 64), (high - d.z(0.1), high))
    else:
        d.add((0, 32), (62, 64), (foot, 64))
    front = 2 + (stand == "footboard")
    d.soft((0, 30), (front, 62), (deck - d.z(0.06), top), 0.055)
    if d.chance(0.8):
        fold, duvet = d.pick(38, 44), top + d.z(0.03)
        d.soft((0, 31), (front - 1, fold), (deck - d.z(0.06), duvet), 0.07)
        d.soft((0, 31.5), (fold - 7, fold + 1), (deck - d.z(0.06), duvet + d.z(0.025)), 0.06)
    pillow = (2, min(28, 2 + d.x(0.68))) if d.width > 1.25 else (0, min(24, d.x(0.34)))
    d.add(pillow, (47, 60), (top - d.z(0.04), min(top + d.z(0.11), 64)), corner=0.11, edge=0.085)
