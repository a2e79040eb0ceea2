"""The frame in which the piece model works: its forms of furniture, their sizes, and a block's cells."""

import numpy as np

from ..core.layout import KINDS

# Along x, y and z. A mirrored piece spends its 32 cells on its right half; any other, on its whole width.
CELLS = (32, 64, 64)
# The cell at the mirror meets its twin. It is drawn narrower, so that the gap between two doors is as fine as any.
MIDDLE_CELL = 0.35

CORNER_SOFA = "corner_sofa"
FORMS = (CORNER_SOFA, *KINDS)  # the weights index forms in this order

# The least and greatest width, depth and height that are trained. Other blocks get the nearest design, stretched.
SIZES: dict[str, tuple[tuple[float, float, float], tuple[float, float, float]]] = {
    CORNER_SOFA: ((1.9, 1.35, 0.7), (3.2, 2.2, 0.98)),
    "bed": ((0.8, 1.85, 0.45), (2.1, 2.3, 1.3)),
    "nightstand": ((0.32, 0.3, 0.3), (0.65, 0.55, 0.72)),
    "wardrobe": ((0.6, 0.42, 1.55), (2.6, 0.68, 2.4)),
    "sofa": ((1.3, 0.75, 0.66), (2.8, 1.1, 1.0)),
    "armchair": ((0.62, 0.62, 0.68), (1.1, 1.0, 1.1)),
    "chair": ((0.38, 0.4, 0.74), (0.66, 0.66, 1.12)),
    "stool": ((0.28, 0.28, 0.36), (0.55, 0.55, 0.85)),
    "table": ((0.45, 0.45, 0.25), (2.8, 1.35, 0.95)),
    "cabinet": ((0.32, 0.3, 0.4), (2.2, 0.72, 1.4)),
    "bookcase": ((0.45, 0.22, 0.8), (2.0, 0.45, 2.3)),
    "fridge": ((0.5, 0.55, 0.82), (0.95, 0.78, 2.05)),
    "stove": ((0.5, 0.55, 0.82), (1.0, 0.68, 0.95)),
    "washbasin": ((0.42, 0.36, 0.8), (1.5, 0.62, 1.05)),
    "toilet": ((0.35, 0.52, 0.42), (0.46, 0.82, 0.88)),
    "bath": ((1.4, 0.68, 0.48), (1.95, 0.95, 0.76)),
    "desk": ((0.85, 0.48, 0.7), (2.1, 0.95, 0.8)),
}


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
