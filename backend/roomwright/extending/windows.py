"""Windows: those that the plan shows, then one for each room to live in that has an outer wall and none."""

from collections.abc import Sequence

import numpy as np

from ..core.layout import Opening, Wall
from .borders import Border, Borders, nearest

DARK = ("bathroom", "closet", "hall")  # need no window


def glaze(borders: Borders, runs: Sequence[Wall]) -> int:
    """Adds windows, as high as the old ones. Returns how many there are beyond the plan's `runs`."""
    old = [o for o in borders.context.openings if o.kind == "window" and o.height > 0.8 and o.sill > 0.4]
    sill, head = np.median([(o.sill, o.sill + o.height) for o in old] or [(0.9, 2.1)], 0).tolist()
    lit: set[int] = set()

    def add(border: Border, wanted: float, width: float, within: float) -> None:
        along, room = nearest(borders.places(border, width), wanted, within), border.rooms[1]
        if along is not None and borders.has_view(border, along):
            high = min(head, border.wall.height - 0.12)
            low = min(max(sill, 1.3 * (borders.purposes[room] in DARK)), high - 0.5)
            borders.add(Opening(0, "window", border.wall.id, along, low, width, high - low))
            lit.add(room)

    for border, along, length in borders.under(runs):
        if (width := min(round(max(length, 0.6), 1), border.length - 0.1)) >= 0.5:
            add(border, along, width, 0.6)
    drawn = len(lit)
    for border in sorted(borders.outer, key=lambda border: -border.length):
        room, width = border.rooms[1], round(min(1.6, border.length - 0.6), 1)
        if room not in lit and borders.purposes[room] not in DARK and width >= 0.6:
            add(border, (border.start + border.stop) / 2, width, np.inf)
    return len(lit) - drawn
