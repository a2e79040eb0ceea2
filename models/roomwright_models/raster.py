"""A tile of points as the top-down image that the parser's encoder reads."""

import torch
from torch import Tensor

from .script import BIN, NUMBERS

SLICE = 0.125  # m
FROM_FLOOR, FROM_TOP, BANDS = 23, 5, 4
CHANNELS = FROM_FLOOR + FROM_TOP + 2 * BANDS + 4
MOST_POINTS = 2**17  # in a tile


def rasterise(points: Tensor, top: Tensor, side: int | tuple[int, int] = NUMBERS) -> Tensor:
    """(batch, n, 3) points, floor at z = 0, and (batch,) ceiling heights -> (batch, CHANNELS, side, side).

    Points outside the image are ignored, so they serve as padding. A pair of sides gives an oblong image.
    """
    columns, rows = (side, side) if isinstance(side, int) else side
    (x, y, z), top, cells = points.unbind(-1), top[:, None], columns * rows
    x, y, below = x / BIN, y / BIN, top - z
    i, j = x.floor(), y.floor()
    inside = (i >= 0) & (i < columns) & (j >= 0) & (j < rows) & (z > -SLICE / 2) & (below > -3 * SLICE)
    # Ignored points are spread over the cells, since atomic additions to one address are slow.
    cell = (i * rows + j).remainder(cells).long()

    def totals(slot: Tensor, slots: int, *weights: Tensor | float) -> list[Tensor]:
        within = slot.clamp(0, slots - 1)
        wanted, index = (inside & (slot == within)).to(points.dtype), cell.add(within.long(), alpha=cells)
        return [
            points.new_zeros(len(points), slots * cells).scatter_add_(1, index, wanted * w).unflatten(1, (slots, -1))
            for w in weights
        ]

    (rising,) = totals((z / SLICE).round(), FROM_FLOOR, 1.0)
    # Just under the ceiling, walls stand clear of furniture and unbroken by doors.
    (falling,) = totals((below / SLICE).round(), FROM_TOP, 1.0)
    # A shut door stands a few centimetres off its wall, which only the points' offsets in their cells show.
    band = torch.where((z > 0.1) & (below > 0.1), (z / 0.7).floor().clamp(max=BANDS - 1), -1)
    counts, *offsets = totals(band, BANDS, 1.0, x - i - 0.5, y - j - 0.5)
    furniture = z * (inside & (z < 2.2) & (below > 0.1))
    highest = points.new_zeros(len(points), cells).scatter_reduce_(1, cell, furniture, "amax")[:, None]
    channels = [
        *(slices.clamp_(max=4).sqrt_() for slices in (rising, falling)),
        *(3 * sums / counts.clamp(min=1) for sums in offsets),
        counts.sum(1, keepdim=True).log1p() * 0.5,
        highest,
        (highest * 4).frac(),
        ((top - 2.7) * 0.5)[..., None].expand(-1, 1, cells),
    ]
    return torch.cat(channels, 1).unflatten(-1, (columns, rows))
