"""Losses of the parser's dense maps, whose targets are drawn from the primitives on the device."""

import torch
from torch import Tensor
from torch.nn import functional as F

from roomwright_models import script

FAR = 99.0


def map_losses(
    wall_maps: Tensor, box_maps: Tensor, walls: Tensor, openings: Tensor, boxes: Tensor, corner: tuple[int, int]
) -> dict[str, Tensor]:
    """The primitives are (batch, rows, 11): a command, or 0; its values; and for an opening, its wall's direction."""
    return {
        "wall maps": _wall_loss(wall_maps.float().flatten(1, 2), _centres(wall_maps, 2, corner), walls, openings),
        "box maps": _box_loss(box_maps.float().flatten(1, 2), _centres(box_maps, 4, corner), boxes),
    }


def _centres(maps: Tensor, bins: int, corner: tuple[int, int]) -> tuple[Tensor, Tensor]:
    """x and y, (cells, 1), of every cell of maps whose cells are `bins` wide."""
    side = maps.shape[1]
    cell = torch.arange(side * side, device=maps.device)[:, None]
    return ((cell // side + 0.5) * bins + corner[0]) * script.BIN, ((cell % side + 0.5) * bins + corner[1]) * script.BIN


def _squared_distance(x: Tensor, y: Tensor, a: Tensor, b: Tensor) -> Tensor:
    """(batch, cells, segments), from the cells to segments with (batch, segments, 2) ends."""
    (ax, ay), (dx, dy) = a[:, None].unbind(-1), (b - a)[:, None].unbind(-1)
    share = (((x - ax) * dx + (y - ay) * dy) / (dx * dx + dy * dy + 1e-6)).clamp(0, 1)
    return (x - ax - share * dx) ** 2 + (y - ay - share * dy) ** 2


def _heat(squared: Tensor, wanted: Tensor, spread: float) -> Tensor:
    return (-torch.where(wanted[:, None], squared, FAR).amin(-1) / (2 * spread**2)).exp()


def _nearest(distance: Tensor, rows: Tensor) -> tuple[Tensor, Tensor]:
    least, index = torch.where(rows[:, None, :, 0] > 0, distance, FAR).min(-1)
    return least, rows.gather(1, index[..., None].expand(-1, -1, rows.shape[-1]))


def weighted_mean(values: Tensor, weight: Tensor) -> Tensor:
    return (values * weight).sum() / weight.sum().clamp(min=1)


def _wall_loss(maps: Tensor, centres: tuple[Tensor, Tensor], walls: Tensor, openings: Tensor) -> Tensor:
    real, ends = walls[..., 0] > 0, torch.cat([walls[..., 1:3], walls[..., 3:5]], 1)
    half = openings[..., 9:] * openings[..., 3:4] / 2
    to_openings = _squared_distance(*centres, openings[..., 1:3] - half, openings[..., 1:3] + half)
    heats = [
        _heat(_squared_distance(*centres, walls[..., 1:3], walls[..., 3:5]), real, 0.09),
        _heat(_squared_distance(*centres, ends, ends), torch.cat([real, real], 1), 0.12),
        _heat(to_openings, openings[..., 0] == script.DOOR, 0.09),
        _heat(to_openings, openings[..., 0] == script.WINDOW, 0.09),
    ]
    distance, nearest = _nearest(to_openings, openings)
    heights = weighted_mean((maps[..., 4:] - nearest[..., 4:6]).abs().mean(-1), distance < 0.02)
    return 25 * F.binary_cross_entropy_with_logits(maps[..., :4], torch.stack(heats, -1)) + 0.5 * heights


def _box_loss(maps: Tensor, centres: tuple[Tensor, Tensor], boxes: Tensor) -> Tensor:
    dx, dy = boxes[:, None, :, 1] - centres[0], boxes[:, None, :, 2] - centres[1]
    cos, sin, width, depth = (
        v[:, None] for v in (boxes[..., 4].cos(), boxes[..., 4].sin(), *boxes[..., 5:7].unbind(-1))
    )
    # 1 on a box's edge. Wall cabinets give way to what stands under them.
    within = torch.maximum(
        (dx * cos + dy * sin).abs() / (width / 2 + 0.04), (dy * cos - dx * sin).abs() / (depth / 2 + 0.04)
    )
    distance, box = _nearest(within + 0.4 * boxes[:, None, :, 8].clamp(max=1), boxes)
    covered = distance < 1
    kinds = torch.where(covered, box[..., 3].long(), script.KINDS)
    kind = F.cross_entropy(maps[..., : script.KINDS + 1].flatten(0, 1), kinds.flatten())
    centre = F.binary_cross_entropy_with_logits(maps[..., -8], _heat(dx * dx + dy * dy, boxes[..., 0] > 0, 0.16))
    offset = box[..., 1:3] - torch.cat(centres, -1)
    shape = torch.cat([offset, box[..., 4:5].cos(), box[..., 4:5].sin(), box[..., 5:8]], -1)
    return 4 * kind + 10 * centre + weighted_mean((maps[..., -7:] - shape).abs().mean(-1), covered)
