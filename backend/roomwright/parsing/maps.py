"""The encoder's dense maps as a second opinion: they vet what the decoder wrote, and show what it passed over."""

import math
from collections.abc import Sequence

import numpy as np
from scipy import ndimage
from scipy.special import expit, softmax

from roomwright_models import script
from roomwright_models.parser import WALL_MAPS

from ..core.layout import KINDS, Block, Wall, as_point
from ..rooms import USUAL_THICKNESS
from .proposals import Proposals

CELL, BOX_CELL = 2 * script.BIN, 4 * script.BIN
DOUBTED, CERTAIN = 0.25, 0.55  # heats below which a proposal is dropped, and above which a missing one is added
FAINT, LIKELY = 0.1, 0.36  # for a missing block: the heat of its centre, and its kind's chance times the root of that
WALL, DOOR, WINDOW, SILL, TOP = map(WALL_MAPS.index, ("wall", "door", "window", "sill", "top"))
HOLE_MAPS = {"door": DOOR, "window": WINDOW}


class Maps:
    def __init__(self, walls: np.ndarray, boxes: np.ndarray) -> None:
        """One tile's WALL_MAPS and BOX_MAPS, channels last."""
        self.walls, self.boxes = walls, boxes
        self.heat = expit(walls)
        self.near = ndimage.maximum_filter(self.heat, (3, 3, 1))
        self.kinds = softmax(boxes[..., : script.KINDS + 1], -1)

    def reviewed(self, decoded: Proposals) -> Proposals:
        walls = [part for wall in decoded.walls for part in self._supported(wall)]
        holes = [hole for hole in decoded.holes if _at(self.near, hole.centre)[HOLE_MAPS[hole.kind]] > DOUBTED]
        blocks = [
            block
            for block in decoded.blocks
            if _at(self.kinds, block.base[:2], BOX_CELL)[-1] < 1 - DOUBTED or block.base[2] > 1
        ]
        height = float(np.median([wall.height for wall in decoded.walls] or [2.5]))
        return Proposals(
            (*walls, *self._missed_walls(walls, height)),
            tuple(holes),
            (*blocks, *self._missed_blocks(blocks)),
            self._glow(),
        )

    def _supported(self, wall: Wall) -> list[Wall]:
        """The wall without the long stretches where the map sees none."""
        count = int(wall.length / CELL) + 2
        heat = _at(self.near, np.linspace(wall.a, wall.b, count))[:, WALL]
        along = np.linspace(0, wall.length, count)[heat > DOUBTED]
        parts = []
        for run in np.split(along, np.flatnonzero(np.diff(along) > 0.75) + 1):
            if (
                len(run) >= min(6, 0.8 * count)
                and np.interp(run, np.linspace(0, wall.length, count), heat).mean() > CERTAIN
            ):
                start, stop = run[0] * (run[0] > 0.35), run[-1] if run[-1] < wall.length - 0.35 else wall.length
                parts.append(Wall(0, wall.at(start), wall.at(stop), 0.0, wall.height, wall.thickness))
        return parts

    def _missed_walls(self, walls: Sequence[Wall], height: float) -> list[Wall]:
        spots = (np.argwhere(self.heat[..., WALL] > CERTAIN) + 0.5) * CELL
        for wall in walls:
            spots = spots[~_close(wall, spots)]
        missed = []
        while len(spots) >= 2:
            # The straight run that takes in most of what is left around one spot.
            offsets = spots - spots[np.argmax(_at(self.heat, spots)[:, WALL])]
            run = max((_run(offsets, angle) for angle in np.arange(0, math.pi, math.pi / 16)), key=len)
            middle = spots[run].mean(0)
            direction = np.linalg.eigh((spots[run] - middle).T @ (spots[run] - middle))[1][:, 1]
            if len(run) < 10:  # too few to tell a slant
                direction = np.eye(2)[np.abs(direction).argmax()] if np.abs(direction).max() > 0.85 else direction
            along = (spots[run] - middle) @ direction
            ends = (as_point(middle + direction * end) for end in (along.min() - 0.17, along.max() + 0.17))
            wall = Wall(0, next(ends), next(ends), 0.0, height, USUAL_THICKNESS)
            missed += [wall] * (wall.length > 0.4)
            spots = np.delete(spots, np.union1d(run, np.flatnonzero(_close(wall, spots))), 0)
        return missed

    def _glow(self) -> np.ndarray:
        cells = np.nonzero(self.heat[..., DOOR] + self.heat[..., WINDOW] > 0.15)
        spots = (np.transpose(cells) + 0.5) * CELL
        return np.column_stack([spots, self.heat[cells][:, [DOOR, WINDOW]], self.walls[cells][:, [SILL, TOP]]])

    def _missed_blocks(self, blocks: Sequence[Block]) -> list[Block]:
        heat = expit(self.boxes[..., -8])
        peaks = np.argwhere((heat > FAINT) & (heat == ndimage.maximum_filter(heat, 3)))
        found = list(blocks)
        for i, j in peaks[np.argsort(-heat[tuple(peaks.T)])]:
            dx, dy, cos, sin, width, depth, height = self.boxes[i, j, -7:].tolist()
            base = (i + 0.5) * BOX_CELL + dx, (j + 0.5) * BOX_CELL + dy, 0.0
            kind = self.kinds[i, j, :-1].argmax()
            apart = all(math.dist(base[:2], b.base[:2]) > max(0.25, min(*b.size[:2], width, depth) / 2) for b in found)
            if apart and self.kinds[i, j, kind] * heat[i, j] ** 0.5 > LIKELY:
                angle = math.atan2(sin, cos)
                if math.hypot(sin, cos) < 0.7:  # torn between headings, whose mean means little
                    angle -= math.remainder(angle, math.pi / 2)
                found.append(Block(0, KINDS[kind], base, (width, depth, height), angle))
        return found[len(blocks) :]


def _at(grid: np.ndarray, spots: np.ndarray | tuple[float, ...], cell: float = CELL) -> np.ndarray:
    index = np.clip((np.asarray(spots) / cell).astype(int), 0, np.subtract(grid.shape[:2], 1))
    return grid[index[..., 0], index[..., 1]]


def _close(wall: Wall, spots: np.ndarray) -> np.ndarray:
    along, left = wall.local(spots).T
    return (np.abs(left) < 0.2) & (along > -0.15) & (along < wall.length + 0.15)


def _run(offsets: np.ndarray, angle: float) -> np.ndarray:
    """Indices of the offsets that form an unbroken line through the origin."""
    along, left = offsets @ [math.cos(angle), math.sin(angle)], offsets @ [-math.sin(angle), math.cos(angle)]
    line = np.flatnonzero(np.abs(left) < 0.11)
    line = line[np.argsort(along[line])]
    runs = np.split(line, np.flatnonzero(np.diff(along[line]) > 0.25) + 1)
    return min(runs, key=lambda run: np.abs(along[run]).min())
