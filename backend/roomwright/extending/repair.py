"""Makes whole rooms of a drawn plan: closes small gaps, drops loose walls, and gives slivers to their neighbours."""

from collections import Counter, defaultdict

import numpy as np
from scipy import ndimage
from scipy.cluster.hierarchy import DisjointSet
from skimage.segmentation import watershed

from roomwright_models.plan import OPEN, OUTSIDE, WALL

from .lattice import Lattice

WIDEST_GAP = 3  # cells
NARROWEST_ROOM = 0.95  # between centre lines
SMALLEST_ROOM = 1.6  # m²


def repair(lattice: Lattice, drawn: np.ndarray) -> np.ndarray:
    """The plan with a wall between any two rooms and none within one, but for the walls that were given."""
    plan = drawn.copy()
    for view, masks, new in ((plan, lattice.masks, lattice.new), (plan.T, lattice.masks.T, lattice.new.T)):
        for flip in (1, -1):
            _close_gaps(view[::flip], new[::flip] & (masks[::flip] != 1 << OPEN))
    rooms = _without_necks(_rooms(lattice, plan))
    for room, box in enumerate(ndimage.find_objects(rooms), 1):
        if box:
            cells = plan[1::2, 1::2][box]
            cells[rooms[box] == room] = np.bincount(cells[rooms[box] == room]).argmax()
    parted = np.zeros(plan.shape, bool)
    parted[2:-1:2, 1::2], parted[1::2, 2:-1:2] = rooms[1:] != rooms[:-1], rooms[:, 1:] != rooms[:, :-1]
    edges = lattice.new.copy()
    edges[1::2, 1::2] = False
    plan[edges & parted & (plan == OPEN) & (lattice.masks != 1 << OPEN)] = WALL
    plan[edges & ~parted & (lattice.masks & 1 << OPEN > 0)] = OPEN
    plan[edges & ~parted & (plan > WALL)] = WALL
    return plan


def changed_share(lattice: Lattice, drawn: np.ndarray, repaired: np.ndarray) -> float:
    """Of the edges that hold a new inner wall before or after the repair, the share that it changed."""
    before, after = (lattice.new & (plan >= WALL) for plan in (drawn, repaired))
    return float((before != after).sum() / max((before | after).sum(), 1))


def _close_gaps(plan: np.ndarray, may: np.ndarray) -> None:
    """Takes each loose wall that heads along +X on to the next wall, if that is near."""
    wall = np.pad(plan >= WALL, 1)
    behind, others = wall[:-2:2, 1:-1:2], wall[2::2, 1:-1:2] | wall[1:-1:2, :-2:2] | wall[1:-1:2, 2::2]
    for x, y in np.argwhere(behind & ~others):
        ahead = (others | behind)[x + 1 : x + 1 + WIDEST_GAP, y]
        gap = int(ahead.argmax()) + 1 if ahead.any() else 0
        stretch = slice(2 * x + 1, 2 * (x + gap), 2), 2 * y
        if gap and x >= gap and behind[x - gap + 1 : x + 1, y].all() and may[stretch].all():
            plan[stretch] = WALL


def _rooms(lattice: Lattice, plan: np.ndarray) -> np.ndarray:
    """A number for each cell's room, and 0 off the site."""
    cells = plan[1::2, 1::2]
    passable = lattice.new & (plan == OPEN)
    passable[2:-1:2, 1::2] &= cells[1:] == cells[:-1]
    passable[1::2, 2:-1:2] &= cells[:, 1:] == cells[:, :-1]
    passable[1::2, 1::2] = lattice.new[1::2, 1::2]
    rooms = ndimage.label(passable)[0][1::2, 1::2]
    for _ in range(6):
        sets = DisjointSet(range(rooms.max() + 1))
        borders = _borders(lattice, plan, rooms)
        for room, others in borders.items():
            for other, border in others.items():
                if border["kept open"] or border["open"] > border["wall"] + border["kept wall"]:
                    sets.merge(room, other)
        if sets.n_subsets > rooms.max():
            for room in _slivers(lattice, plan, rooms):
                if borders[room] and sets.subset_size(room) == 1:
                    merit = {o: 3 * b["open"] + b["wall"] - 20 * b["kept wall"] for o, b in borders[room].items()}
                    sets.merge(room, max(merit, key=merit.__getitem__))
        if sets.n_subsets > rooms.max():
            break
        rooms = np.unique([sets[room] for room in range(rooms.max() + 1)], return_inverse=True)[1][rooms]
    return rooms


def _without_necks(rooms: np.ndarray) -> np.ndarray:
    """With a room split in two where it narrows to one cell, which nobody could walk through."""
    split = rooms.copy()
    for room, box in enumerate(ndimage.find_objects(rooms), 1):
        own = rooms[box] == room
        cores = ndimage.label(ndimage.binary_erosion(own, np.ones((2, 2))))[0]
        cores[np.bincount(cores.ravel())[cores] < 4] = 0
        if len(np.unique(cores)) > 2:
            split[box][own] = split.max() + watershed(np.zeros(own.shape), cores, mask=own)[own]
    return split


def _borders(lattice: Lattice, plan: np.ndarray, rooms: np.ndarray) -> dict[int, dict[int, Counter[str]]]:
    """For each room and each neighbour, what the edges between them hold."""
    borders: dict[int, dict[int, Counter[str]]] = defaultdict(lambda: defaultdict(Counter))
    for step in np.eye(2, dtype=int):
        one, two = rooms[: len(rooms) - step[0], : rooms.shape[1] - step[1]], rooms[step[0] :, step[1] :]
        for cell in np.argwhere((one != two) & (one > 0) & (two > 0)):
            edge = tuple(2 * cell + 1 + step)
            held = "open" if plan[edge] == OPEN else "wall"
            if lattice.masks[edge] == 1 << OPEN or not lattice.masks[edge] & 1 << OPEN:
                held = f"kept {held}"
            first, second = int(one[tuple(cell)]), int(two[tuple(cell)])
            borders[first][second][held] += 1
            borders[second][first][held] += 1
    return borders


def _slivers(lattice: Lattice, plan: np.ndarray, rooms: np.ndarray) -> list[int]:
    """The rooms that are too small or too narrow to stand in, even with the old floor that they go on from."""
    widths, depths = (np.diff(lines) for lines in lattice.lines)
    old = ~lattice.new & (plan == OPEN)
    old[::2, ::2], old[1::2, 1::2] = False, (rooms == 0) & (plan[1::2, 1::2] != OUTSIDE)

    def cramped(own: np.ndarray, box: tuple[slice, ...]) -> bool:
        narrowest = min((widths[box[0]] @ own).max(), (own @ depths[box[1]]).max())
        area = widths[box[0]] @ own @ depths[box[1]]
        return (
            area < SMALLEST_ROOM or narrowest < NARROWEST_ROOM or not ndimage.binary_erosion(own, np.ones((2, 2))).any()
        )

    def with_old_floor(room: int) -> np.ndarray:
        own = np.zeros(plan.shape, bool)
        own[1::2, 1::2] = rooms == room
        return ndimage.binary_propagation(own, mask=own | old)[1::2, 1::2]

    boxes = enumerate(ndimage.find_objects(rooms), 1)
    return [
        room for room, box in boxes if cramped(rooms[box] == room, box) and cramped(with_old_floor(room), np.s_[:, :])
    ]
