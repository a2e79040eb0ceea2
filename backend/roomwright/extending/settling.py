"""What the second drawing of a plan is told: its repaired walls, and what each room is fit for."""

import math

import numpy as np
from scipy import ndimage

from roomwright_models.plan import ANY_FLOOR, ANY_WALL, FIRST_PURPOSE, OPEN, WALL

from ..synthetic.floors import PURPOSES
from .lattice import CELL, Lattice

# The least and the most of a room's area, and of the side of the largest square in it.
FIT = {
    "living": (13, math.inf, 2.7, math.inf),
    "bedroom": (7, 32, 2.3, math.inf),
    "kitchen": (6, 30, 1.9, math.inf),
    "dining": (8, 40, 2.3, math.inf),
    "bathroom": (2.8, 10.5, 1.5, math.inf),
    "hall": (0, math.inf, 0, 2.5),
    "closet": (0, 5, 0, math.inf),
    "study": (5.5, 24, 1.9, math.inf),
    "office": (7, math.inf, 2.3, math.inf),
    "meeting": (9, math.inf, 2.7, math.inf),
}
HALL = 1 << FIRST_PURPOSE + PURPOSES.index("hall")  # goes on only as far as it stays narrow


def settled(lattice: Lattice, plan: np.ndarray) -> np.ndarray:
    """Masks that hold the plan's walls in place, and the purposes that fit their rooms."""
    masks = np.where(lattice.new, lattice.masks & np.where(plan >= WALL, ANY_WALL, 1 << OPEN), lattice.masks)
    masks[masks == 0] = 1 << WALL
    cells = masks[1::2, 1::2]
    cells[:] = lattice.masks[1::2, 1::2]
    passable = masks == 1 << OPEN
    passable[::2, ::2], passable[1::2, 1::2] = False, cells & ~ANY_FLOOR == 0
    rooms = ndimage.label(passable)[0][1::2, 1::2]
    areas = np.outer(*(np.diff(lines) for lines in lattice.lines))
    for room, box in enumerate(ndimage.find_objects(rooms), 1):
        if box:
            own = rooms[box] == room
            told = cells[box][own & (cells[box] != ANY_FLOOR)]
            fit = _fit_for(areas[box][own].sum(), _widest(own) * CELL)
            drawn = 1 << int(np.bincount(plan[1::2, 1::2][box][own]).argmax())
            old = int(np.bincount(told).argmax()) if len(told) else 0
            fit = (old & fit if old == HALL else old) or drawn & fit or fit
            cells[box][own & (cells[box] == ANY_FLOOR)] = fit
    return masks


def _widest(cells: np.ndarray) -> int:
    """The side of the largest square of cells, up to 8."""
    return max(side for side in range(1, 9) if ndimage.minimum_filter(cells, side, mode="constant").any())


def _fit_for(area: float, width: float) -> int:
    fit = [name for name, (a, b, c, d) in FIT.items() if a <= area <= b and c <= width <= d]
    return sum(1 << FIRST_PURPOSE + PURPOSES.index(name) for name in fit) or ANY_FLOOR
