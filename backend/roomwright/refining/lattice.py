"""The frame in which the piece model works: its forms of furniture, their sizes, and a block's cells."""

import numpy as np

from ..core.layout import KINDS

# Along x, y and z. A mirrored piece spends its 32 cells on its right half; any other, on its whole width.
CELLS = (32, 64, 64)
# The cell at the mirror meets its twin. It is drawn narrower, so that the gap between two doors is as fine as any.
MIDDLE_CELL = 0.35

CORNER_SOFA = "corner_sofa"
FORMS = (CORNER_SOFA, *KINDS)

# The widths, depths and heights that are trained. A block gets a design of the nearest, stretched to fit. With a few
# sizes, seats and shelves fall on the same cells again and again, which a small model learns far sooner.
SIZES: dict[str, list[tuple[float, float, float]]] = {
    CORNER_SOFA: [(2.45, 1.65, 0.85)],
    "bed": [(0.98, 2.05, 0.58), (0.98, 2.05, 0.9), (1.6, 2.05, 0.55), (1.6, 2.05, 0.78), (1.6, 2.05, 1.1)],
    "nightstand": [(0.45, 0.4, 0.36), (0.45, 0.4, 0.53)],
    "wardrobe": [(1.0, 0.55, 1.7), (1.0, 0.58, 2.1), (1.55, 0.58, 2.1), (2.15, 0.58, 2.1)],
    "sofa": [(1.6, 0.9, 0.85), (2.25, 0.9, 0.85)],
    "armchair": [(0.82, 0.85, 0.8), (0.82, 0.85, 0.98)],
    "chair": [(0.45, 0.48, 0.8), (0.43, 0.46, 0.9), (0.6, 0.6, 1.0)],
    "stool": [(0.38, 0.38, 0.46), (0.36, 0.36, 0.72)],
    "table": [
        (0.55, 0.55, 0.48),
        (1.0, 0.58, 0.4),
        (0.95, 0.95, 0.75),
        (1.3, 0.8, 0.75),
        (1.3, 0.5, 0.75),
        (2.1, 1.0, 0.75),
    ],
    "cabinet": [
        (0.48, 0.6, 0.87),
        (0.9, 0.6, 0.87),
        (1.6, 0.6, 0.87),
        (0.5, 0.42, 0.72),
        (1.0, 0.46, 0.78),
        (1.6, 0.45, 0.78),
        (1.35, 0.42, 0.48),
        (0.75, 0.44, 1.25),
    ],
    "bookcase": [(0.75, 0.3, 1.1), (1.4, 0.32, 1.1), (0.78, 0.3, 2.0), (1.3, 0.32, 2.0), (1.9, 0.32, 2.0)],
    "fridge": [(0.58, 0.6, 0.87), (0.62, 0.66, 1.8), (0.9, 0.72, 1.8)],
    "stove": [(0.6, 0.62, 0.87), (0.9, 0.62, 0.9)],
    "washbasin": [(0.58, 0.47, 0.94), (0.9, 0.5, 0.96), (1.35, 0.52, 0.96)],
    "toilet": [(0.38, 0.55, 0.44), (0.4, 0.72, 0.64), (0.4, 0.7, 0.8)],
    "bath": [(1.7, 0.76, 0.57), (1.7, 0.78, 0.7)],
    "desk": [(1.1, 0.6, 0.75), (1.6, 0.75, 0.75)],
}
SORTS = [(form, size) for form, sizes in SIZES.items() for size in sizes]  # the weights index them in this order


def trained_size(form: str, size: tuple[float, float, float] | np.ndarray) -> tuple[float, float, float]:
    """The form's size that needs the least stretching, and changes the shape of the footprint least."""
    # The narrowest washbasin may stand on a pedestal, which will not do for a sink as deep as a kitchen's worktop.
    sizes = SIZES[form][1:] if form == "washbasin" and size[1] > 0.55 else SIZES[form]
    stretch = np.log(np.divide(sizes, size))
    return sizes[(np.square(stretch).sum(1) + np.square(stretch[:, 0] - stretch[:, 1]) / 2).argmin()]


def form_of(kind: str, size: tuple[float, float, float] | np.ndarray) -> str:
    return CORNER_SOFA if kind == "sofa" and size[1] > 1.25 else kind


def is_mirrored(form: str) -> bool:
    return form != CORNER_SOFA


def _x_scale(mirrored: bool) -> tuple[np.ndarray, np.ndarray]:
    """Matching values of x in cells and in the unit block."""
    if not mirrored:
        return np.array([0, CELLS[0]]), np.array([-0.5, 0.5])
    first = 0.5 * MIDDLE_CELL / (CELLS[0] - 1 + MIDDLE_CELL)
    return np.array([-CELLS[0], -1, 1, CELLS[0]]), np.array([-0.5, -first, first, 0.5])


def to_unit(points: np.ndarray, mirrored: bool) -> np.ndarray:
    """(n, 3) points from cells into the unit block: x and y in [-0.5, 0.5], z in [0, 1]."""
    unit = np.clip(points / CELLS, 0, 1) - (0, 0.5, 0)
    unit[:, 0] = np.interp(points[:, 0], *_x_scale(mirrored))
    return unit


def to_cells(points: np.ndarray, mirrored: bool) -> np.ndarray:
    """The inverse of `to_unit`."""
    cells = np.add(points, (0, 0.5, 0)) * CELLS
    cells[:, 0] = np.interp(points[:, 0], *_x_scale(mirrored)[::-1])
    return cells
