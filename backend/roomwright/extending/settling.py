"""What the second drawing of a plan is told: its repaired walls, and what each room may be for."""

import math
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from roomwright_models.plan import ANY_FLOOR, ANY_WALL, OPEN, WALL

from .lattice import CELL, Lattice, commonest_purpose, purpose_mask

# The least and the most of a room's area, and of the side of the largest square in it.
FIT = {
    "living": (13, math.inf, 2.7, math.inf),
    "bedroom": (8.5, 32, 2.3, math.inf),
    "kitchen": (6, 30, 1.9, math.inf),
    "dining": (8, 40, 2.3, math.inf),
    "bathroom": (2.8, 10.5, 1.5, math.inf),
    "hall": (0, math.inf, 0, 2.9),
    "closet": (0, 6.5, 0, math.inf),
    "study": (5.5, 24, 1.9, math.inf),
    "office": (7, math.inf, 2.3, math.inf),
    "meeting": (9, math.inf, 2.7, math.inf),
}
NEIGHBOURHOOD = 9.0  # m between rooms' centres: about one home
# By style: the rooms in a neighbourhood for each one of a purpose, at least; and the purposes that each should have.
RARITY: tuple[dict[str, float], ...] = (
    {"kitchen": 20, "dining": 20, "living": 12, "study": 6, "bathroom": 6, "office": math.inf, "meeting": math.inf},
    {"kitchen": 20, "living": 20, "study": 10, "bathroom": 4, "meeting": 4, "bedroom": math.inf, "dining": math.inf},
)
NEEDED = (("living", "bedroom", "bathroom"), ("office", "bathroom"))


@dataclass
class _Room:
    cells: tuple[np.ndarray, ...]
    centre: tuple[float, float]
    fit: set[str]
    drawn: str
    purposes: set[str]  # that it may have; none until it is settled
    old: bool  # it has cells outside the site


def settled(lattice: Lattice, plan: np.ndarray, style: int) -> np.ndarray:
    """Masks that hold the plan's walls in place, and the purposes that fit their rooms and their neighbourhoods."""
    masks = np.where(lattice.new, lattice.masks & np.where(plan >= WALL, ANY_WALL, 1 << OPEN), lattice.masks)
    masks[masks == 0] = 1 << WALL
    cells = masks[1::2, 1::2]
    cells[:] = lattice.masks[1::2, 1::2]
    rooms = sorted(_rooms(lattice, masks, plan), key=lambda room: -len(room.cells[0]))
    _mix(rooms, style)
    for room in rooms:
        mask = sum(map(purpose_mask, room.purposes)) or ANY_FLOOR
        cells[room.cells] = np.where(cells[room.cells] == ANY_FLOOR, mask, cells[room.cells])
    return masks


def _rooms(lattice: Lattice, masks: np.ndarray, plan: np.ndarray) -> Iterator[_Room]:
    cells, passable = masks[1::2, 1::2], masks == 1 << OPEN
    passable[::2, ::2], passable[1::2, 1::2] = False, cells & ~ANY_FLOOR == 0
    labels = ndimage.label(passable)[0][1::2, 1::2]
    areas, (x, y) = np.outer(*map(np.diff, lattice.lines)), (places[1::2] for places in lattice.places)
    for label, own in ndimage.value_indices(labels, ignore_value=0).items():
        box = labels[tuple(slice(index.min(), index.max() + 1) for index in own)] == label
        area, width = areas[own].sum(), _widest(box) * CELL
        fit = {name for name, (a, b, c, d) in FIT.items() if a <= area <= b and c <= width <= d}
        told = commonest_purpose(np.log2(cells[own][cells[own] != ANY_FLOOR]).astype(int))
        kept = {told} & fit if told == "hall" else {told} - {""}  # a hall goes on only as far as it stays narrow
        centre, old = (x[own[0]].mean(), y[own[1]].mean()), not lattice.new[1::2, 1::2][own].all()
        yield _Room(own, centre, fit, commonest_purpose(plan[1::2, 1::2][own]), kept, old)


def _mix(rooms: list[_Room], style: int) -> None:
    """Rooms keep what they were drawn as while their neighbourhood has use for it. The model chooses for the rest."""
    centres = np.array([room.centre for room in rooms]).reshape(-1, 2)
    near = [[rooms[i] for i in np.flatnonzero(np.hypot(*(centres - c).T) < NEIGHBOURHOOD)] for c in centres]

    def counts(around: list[_Room]) -> Counter[str]:
        return Counter(purpose for room in around for purpose in room.purposes)

    def wanted(room: _Room, around: list[_Room]) -> set[str]:
        have = counts(around)
        return {purpose for purpose in room.fit if have[purpose] < len(around) / RARITY[style].get(purpose, 1)}

    free = [(room, around) for room, around in zip(rooms, near, strict=True) if not room.purposes]
    for room, around in free:
        room.purposes = wanted(room, around) & {room.drawn}
    for need in NEEDED[style]:
        # Rooms without a purpose give way first; among those, the smallest to a bathroom and the largest to the rest.
        for room, around in sorted(free[:: -1 if need == "bathroom" else 1], key=lambda each: bool(each[0].purposes)):
            spare = all(p != "hall" and (p not in NEEDED[style] or counts(around)[p] > 1) for p in room.purposes)
            if need in room.fit and spare and not counts(around)[need] and not any(other.old for other in around):
                room.purposes = {need}
    for room, around in free:
        usual = {purpose for purpose in room.fit if RARITY[style].get(purpose, 1) < math.inf}
        room.purposes = room.purposes or wanted(room, around) or usual & {room.drawn} or usual or room.fit


def _widest(cells: np.ndarray) -> int:
    """The side of the largest square of cells, up to 8."""
    return max(side for side in range(1, 9) if ndimage.minimum_filter(cells, side, mode="constant").any())
