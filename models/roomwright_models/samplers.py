"""Samplers along a straight flow, as plain functions over a callable that predicts the clean state.

Grids are (batch, channels, X, Y, Z). Time runs from 1, pure noise, down to 0.
"""

from collections.abc import Callable

import torch
from torch import Tensor

Denoise = Callable[[Tensor, Tensor], Tensor]  # noisy, time (batch,) -> clean


def noised(clean: Tensor, noise: Tensor, time: Tensor) -> Tensor:
    return torch.lerp(clean, noise, time.view(-1, *[1] * (clean.dim() - 1)))


def training_times(batch: Tensor, earliest: float) -> Tensor:
    """One for each example, from `earliest` up. That share of them is 1, where every sample starts."""
    return (earliest + torch.rand(len(batch), device=batch.device)).clamp(max=1)


def sample(denoise: Denoise, noisy: Tensor, steps: int, start: float = 1.0) -> Tensor:
    """Euler's method in equal steps from the time `start`. One step gives the mean of all that the model might make."""
    x = noisy
    for left in range(steps, 0, -1):
        x = torch.lerp(x, denoise(x, x.new_full((len(x),), start * left / steps)), 1 / left)
    return x
