"""Furniture as a few rounded boxes on the piece model's lattice, which become a mesh or a field.

Flat faces lie on cell borders. So their field is exactly -1 or 1, and a model that is roughly right gives a face that
is exactly flat.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cache
from typing import Any, TypeVar

import numpy as np

from ...core.scene import Mesh, merge
from ...refining.lattice import CELLS, to_unit

Choice = TypeVar("Choice")
Span = tuple[float, float]
PAIRED = 0.017  # m
ROUND = 9.0  # a radius that rounds any side of any piece fully


@dataclass(frozen=True)
class Solid:
    """A box from `low` to `high`, in cells. Its outline is rounded as seen along `axis`."""

    low: tuple[float, float, float]
    high: tuple[float, float, float]
    corner: float = 0.0  # the outline's radius, in metres
    edge: float = 0.0  # the radius at both ends of the axis, in metres
    axis: int = 2
    taper: float = 1.0  # the outline's scale at the low end of the axis
    lean: Span = (0.0, 0.0)  # the outline's shift there, in cells
    cut: bool = False  # hollows the solids before it, from above or from the front

    @property
    def order(self) -> list[int]:
        return [(self.axis + 1) % 3, (self.axis + 2) % 3, self.axis]


@dataclass
class Draft:
    """A piece being designed. A mirrored one is drawn from its middle, at x = 0, to its right side."""

    size: np.ndarray  # metres
    rolls: Iterator[float]  # from 0 to 1, one for each choice
    mirrored: bool = True
    solids: list[Solid] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.width, self.depth, self.height = map(float, self.size)
        self.cell = self.size / CELLS / (1 + self.mirrored, 1, 1)

    def x(self, metres: float) -> int:
        return max(1, round(metres / self.cell[0]))

    def y(self, metres: float) -> int:
        return max(1, round(metres / self.cell[1]))

    def z(self, metres: float) -> int:
        return max(1, round(metres / self.cell[2]))

    def pick(self, *choices: Choice) -> Choice:
        return choices[int(next(self.rolls) * len(choices))]

    def chance(self, share: float) -> bool:
        return next(self.rolls) < share

    def add(self, x: Span, y: Span, z: Span, exact: bool = False, **shape: Any) -> None:
        """In a mirrored piece, a solid from x = 0 spans the middle, and any other has a twin."""
        if not exact and not any(shape.get("lean", ())):
            x, y, z = map(_paired, (x, y, z), self.cell, CELLS)
        if x[1] > x[0] and y[1] > y[0] and z[1] > z[0]:
            left = -x[1] if self.mirrored and x[0] == 0 else x[0]
            self.solids.append(Solid((left, y[0], z[0]), (x[1], y[1], z[1]), **shape))

    def soft(self, x: Span, y: Span, z: Span, radius: float, **shape: Any) -> None:
        """A solid with all its edges rounded alike."""
        self.add(x, y, z, corner=radius, edge=radius, **shape)

    def coverage(self) -> np.ndarray:
        """(*CELLS) float32: the share of each cell that the piece fills."""
        filled = np.zeros(CELLS, np.float32)
        for solid in self.solids:
            reach = np.zeros(3)
            reach[solid.order[:2]] = np.abs(solid.lean) + np.subtract(solid.high, solid.low)[solid.order[:2]] * max(
                solid.taper - 1, 0
            )
            starts = np.clip(np.floor(solid.low - reach), 0, CELLS).astype(int)
            ends = np.clip(np.ceil(solid.high + reach), 0, CELLS).astype(int)
            window = tuple(map(slice, starts, ends))
            centres = [steps.astype(np.float32) + 0.5 for steps in np.ogrid[window]]
            share = np.clip(0.5 - _distance(solid, centres, self.cell), 0, 1)
            filled[window] = np.minimum(filled[window], 1 - share) if solid.cut else np.maximum(filled[window], share)
        return filled

    def mesh(self) -> Mesh:
        """A light mesh of overlapping shells in the unit block."""
        shells = []
        for solid, after in zip(self.solids, [*self.solids[1:], None], strict=True):
            if not solid.cut:
                hollow = after if after and after.cut and after.axis == solid.axis == 2 else None
                shell = _shell(solid, hollow, self.cell)
                shells.append(shell)
                if self.mirrored and solid.low[0] > 0:
                    shells.append(Mesh(shell.vertices * (-1, 1, 1), shell.faces[:, ::-1]))
        whole = merge(shells)
        return Mesh(to_unit(whole.vertices, self.mirrored), whole.faces)


def _paired(span: Span, cell: float, cells: int) -> Span:
    """Moves faces to the borders of pairs of cells, if those are fine enough, so the coarser field is sharp too.

    A part one cell thick takes the first of its pair, so that the coarser field tells where it is.
    """
    low, high = span
    if low % 1 or high % 1:
        return span
    if high - low == 1 and high < cells:
        return low + low % 2, high + low % 2
    return (min(low + low % 2, cells - 2), high + high % 2) if cell < PAIRED and high > low else span


def _measures(solid: Solid, cell: np.ndarray) -> tuple[list[float], list[float], list[float], list[float]]:
    """In cells, along the solid's own axes: its centre, half size, the outline's radii and the ends' radii."""
    centre = [(solid.high[i] + solid.low[i]) / 2 for i in solid.order]
    half = [(solid.high[i] - solid.low[i]) / 2 for i in solid.order]
    a, b, c = (float(cell[i]) for i in solid.order)
    corner = [min(solid.corner / a, half[0]), min(solid.corner / b, half[1])]
    edge = [min(solid.edge / math.sqrt(a * b), half[0], half[1]), min(solid.edge / c, half[2])]
    return centre, half, corner, edge


def _distance(solid: Solid, centres: list[np.ndarray], cell: np.ndarray) -> np.ndarray:
    """The signed distance to the solid in cells, exact near its flat faces."""
    centre, half, corner, edge = _measures(solid, cell)
    offset = [centres[axis] - middle for axis, middle in zip(solid.order, centre, strict=True)]
    drop = 0.5 - offset[2] / (2 * half[2]) if solid.taper != 1 or any(solid.lean) else 0.0
    scale = 1 + (solid.taper - 1) * drop
    a, b = (np.abs(offset[i] - solid.lean[i] * drop) / scale - half[i] for i in range(2))
    return _rounded(_rounded(a, b, *corner) * scale, np.abs(offset[2]) - half[2], *edge)


def _rounded(a: np.ndarray, b: np.ndarray, radius_a: float, radius_b: float) -> np.ndarray:
    """The distance to the corner of two faces at distances a and b, where an ellipse rounds it."""
    if min(radius_a, radius_b) < 0.55 or max(radius_a, radius_b) < 1.2:
        return np.maximum(a, b)
    u, v = np.maximum(a / radius_a + 1, 1e-3), np.maximum(b / radius_b + 1, 1e-3)
    norm = np.sqrt(u * u + v * v)
    return np.maximum((norm - 1) * norm / np.sqrt((u / radius_a) ** 2 + (v / radius_b) ** 2), np.maximum(a, b))


def _rings(solid: Solid, cell: np.ndarray, steps: int, open_top: bool) -> np.ndarray:
    """(rings, 4 * steps, 3): outlines from the low end of the axis to the high, with `steps` points to a corner."""
    centre, half, corner, edge = _measures(solid, cell)
    arc = [(1.0, 0.0), (0.3, 0.3), (0.0, 1.0)] if solid.edge else [(0.0, 0.0)]
    levels = [(inset * edge[0], rise * edge[1] - half[2]) for inset, rise in arc]
    levels += [(0.0, half[2])] if open_top else [(inset, -height) for inset, height in reversed(levels)]
    turns = [(quarter + step / max(steps - 1, 1)) * math.pi / 2 for quarter in range(4) for step in range(steps)]
    signs = np.repeat([(1, 1), (-1, 1), (-1, -1), (1, -1)], steps, axis=0)
    outline = signs * np.subtract(half[:2], corner) + np.array([(math.cos(t), math.sin(t)) for t in turns]) * corner
    rings = np.empty((len(levels), 4 * steps, 3))
    for ring, (inset, height) in zip(rings, levels, strict=True):
        drop = 0.5 - height / (2 * half[2])
        scale = [(1 + (solid.taper - 1) * drop) * (1 - inset / half[i]) for i in range(2)]
        ring[:, solid.order[:2]] = outline * scale + [centre[i] + solid.lean[i] * drop for i in range(2)]
        ring[:, solid.axis] = centre[2] + height
    return rings


def _shell(solid: Solid, hollow: Solid | None, cell: np.ndarray) -> Mesh:
    steps = 4 if solid.corner or hollow else 1
    rings = _rings(solid, cell, steps, open_top=hollow is not None)
    if hollow:
        inner = _rings(hollow, cell, steps, open_top=True)[::-1]
        inner[..., 2] = np.minimum(inner[..., 2], solid.high[2])
        rings = np.concatenate([rings, inner])
    return Mesh(rings.reshape(-1, 3), _loft_faces(*rings.shape[:2]))


@cache
def _loft_faces(rings: int, around: int) -> np.ndarray:
    index = np.arange(rings * around).reshape(rings, around)
    ahead = np.roll(index, -1, 1)
    sides = np.stack([index[:-1], ahead[:-1], ahead[1:], index[:-1], ahead[1:], index[1:]], -1).reshape(-1, 3)
    fan = np.array([(0, i, i + 1) for i in range(1, around - 1)])
    return np.concatenate([fan[:, ::-1], sides, fan + index[-1, 0]])
