"""A tile of points as the top-down image that the parser's encoder reads."""

import torch
from torch import Tensor

from .script import BIN, NUMBERS

SLICE = 0.125  # m
FROM_FLOOR, FROM_TOP, BANDS = 23, 5, 4
CHANNELS = FROM_FLOOR + FROM_TOP + 2 * BANDS + 4
MOST_POINTS = 2**17  # in a tile


def rasterise(points: Tensor, top: Tensor, side: int = NUMBERS) -> Tensor:
    """(batch, n, 3) points, floor at z = 0, and (batch,) ceiling heights -> (batch, CHANNELS, side, side).

    Points outside the tile are ignored, so they serve as padding.
    """
    batch, cells, z, top = len(points), side**2, points[..., 2], top[:, None]
    place = points[..., :2] / BIN
    whole = place.floor()
    inside = ((whole >= 0) & (whole < side)).all(-1) & (z > -SLICE / 2) & (z < top + 3 * SLICE)
    first = torch.arange(batch, device=points.device)[:, None] * cells
    # Ignored points are spread over the cells, since atomic additions to one address are slow.
    cell = first + (whole[..., 0].long() * side + whole[..., 1].long()) % cells

    def totals(slot: Tensor, slots: int, weight: Tensor) -> Tensor:
        wanted = inside & (slot >= 0) & (slot < slots)
        index = cell * slots + slot.clamp(0, slots - 1).long()
        sums = points.new_zeros(batch * cells * slots).index_add_(0, index.flatten(), (weight * wanted).flatten())
        return sums.view(-1, slots)

    one, below = torch.ones_like(z), top - z
    rising = totals((z / SLICE).round(), FROM_FLOOR, one)
    # Just under the ceiling, walls stand clear of furniture and unbroken by doors.
    falling = totals((below / SLICE).round(), FROM_TOP, one)
    # A shut door stands a few centimetres off its wall, which only the points' offsets in their cells show.
    band = torch.where((z > 0.1) & (below > 0.1), (z / 0.7).floor().clamp(max=BANDS - 1), -1)
    counts = totals(band, BANDS, one)
    offsets = [3 * totals(band, BANDS, (place - whole)[..., axis] - 0.5) / counts.clamp(min=1) for axis in (0, 1)]
    furniture = (z * (inside & (z < 2.2) & (below > 0.1))).flatten()
    highest = points.new_zeros(batch * cells).scatter_reduce_(0, cell.flatten(), furniture, "amax")[:, None]
    upright = counts.sum(1, keepdim=True)
    channels = [
        (torch.cat([rising, falling], 1) * 4).clamp(max=16).sqrt() * 0.5,
        *offsets,
        upright.log1p() * 0.5,
        highest,
        (highest * 4 % 1) * (highest > 0),
        (top - 2.7).repeat_interleave(cells, 0) * 0.5,
    ]
    return torch.cat(channels, 1).view(batch, side, side, CHANNELS).movedim(-1, 1)
