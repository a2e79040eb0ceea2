"""The plan model: masked discrete diffusion over a grid of floor cells and the edges between them.

A plan is a lattice with two sites to a cell. Sites at (odd, odd) are cells, those at (even, odd) and (odd, even) are
edges, and those at (even, even) are corners, which hold nothing. What is known of a site is a bit mask of the classes
that it may take, so "some floor" and "a wall, perhaps with a door" are as easy to state as "a window".
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from .devices import inference
from .unet import UNet

PATCH = 32  # cells
OUTSIDE, FIRST_PURPOSE, OPEN, WALL, DOOR, WINDOW, CLASSES = 0, 1, 11, 12, 13, 14, 15
UNDRAWN = CLASSES
ANY_FLOOR = (1 << OPEN) - (1 << FIRST_PURPOSE)
ANY_CELL = ANY_FLOOR | 1 << OUTSIDE
ANY_WALL = 1 << WALL | 1 << DOOR | 1 << WINDOW
ANY_EDGE = ANY_WALL | 1 << OPEN
FIRST_SHARE, LAST_SHARE = 0.014, 0.5  # of the undecided sites, drawn by the first step and by the last but one
DOUBT = 0.35  # a drawn site that the model now gives less is drawn again


@dataclass(frozen=True)
class PlanConfig:
    widths: tuple[int, ...] = (32, 64, 96)
    depths: tuple[int, ...] = (1, 1, 2)
    attended: int = 1
    styles: int = 2


def fold(lattice: Tensor) -> Tensor:
    """(batch, 2x, 2y) -> (batch, x, y, 3): each cell, its -X edge and its -Y edge."""
    return torch.stack([lattice[:, 1::2, 1::2], lattice[:, ::2, 1::2], lattice[:, 1::2, ::2]], -1)


def unfold(sites: Tensor) -> Tensor:
    """The inverse of `fold`, with zero at the corners."""
    return F.pixel_shuffle(F.pad(sites[..., [1, 2, 0]], (1, 0)).movedim(-1, 1), 2)[:, 0]


def bits(masks: Tensor) -> Tensor:
    """(...) -> (..., CLASSES) bool."""
    return (masks.short()[..., None] & 2 ** torch.arange(CLASSES, dtype=torch.short, device=masks.device)).bool()


def undecided(masks: Any) -> Any:
    """Which sites may take more than one class, in a tensor or an array."""
    return masks & (masks - 1) > 0


class Planner(nn.Module):
    Config = PlanConfig

    def __init__(self, config: PlanConfig = PlanConfig()) -> None:
        super().__init__()
        self.config = config
        self.read = nn.Linear(6 * CLASSES, 40)
        self.style = nn.Embedding(config.styles, 32)
        self.unet = UNet(40, 3 * CLASSES, config.widths, config.depths, 32, config.attended)

    def forward(self, allowed: Tensor, draft: Tensor, style: Tensor) -> Tensor:
        """Logits (batch, x, y, 3, CLASSES) of the finished plan.

        `allowed` has that shape too. `draft` (batch, x, y, 3) holds the classes drawn so far, which may be wrong.
        """
        drawn = draft[..., None] == torch.arange(CLASSES, device=draft.device)
        known = allowed / (allowed.float() @ torch.ones(CLASSES, 1, device=allowed.device))
        x = self.read(4 * torch.cat([known, drawn.to(known.dtype)], -1).flatten(-2)).movedim(-1, 1)
        logits = self.unet(x, self.style(style)).movedim(1, -1).unflatten(-1, (3, CLASSES))
        return logits.float().masked_fill(~allowed, -1e4)


def complete(
    model: Planner, masks: Tensor, style: Tensor, luck: Tensor, callback: Callable[[], None] = lambda: None
) -> tuple[Tensor, Tensor]:
    """Draws patches, given as lattices of bit masks. Returns their classes, and each site's chance of being a door.

    `luck` (batch, steps, x, y, 3) is uniform in [0, 1), and all that is random. Its first step gives the order of the
    sites. The share of drawn sites grows geometrically, since the first few decide the most.
    """
    with inference(masks.device):
        allowed, free, (turn, *draws) = bits(fold(masks)), undecided(fold(masks)), luck.unbind(1)
        draft, doors = torch.full_like(free, UNDRAWN, dtype=torch.long), torch.zeros_like(turn)
        for step, draw in enumerate(draws):
            # With the classes first, a CPU's softmax is ten times as fast.
            chances = model(allowed, draft, style).movedim(-1, 0).softmax(0)
            share = FIRST_SHARE * (LAST_SHARE / FIRST_SHARE) ** (step / max(len(draws) - 1, 1))
            # Rare classes are cut off: over thousands of sites, they would add up to stray walls.
            weights = F.threshold(chances, 0.01, 0).cumsum(0)
            drawn = (weights <= 0.9999 * draw * weights[-1]).sum(0)
            trusted = (chances.gather(0, draft.clamp(max=CLASSES - 1)[None])[0] >= DOUBT) & (draft != UNDRAWN)
            draft = torch.where(free & (turn <= share) & ~trusted, drawn, draft)
            doors += chances[DOOR] / len(draws)
            callback()
        return unfold(model(allowed, draft, style).argmax(-1)), unfold(doors)
