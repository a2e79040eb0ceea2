"""The UNet behind every grid model, in two or three dimensions."""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional as F


def fourier(values: Tensor, width: int, shortest: float, longest: float) -> Tensor:
    """(...) -> (..., width): sines and cosines with periods from `shortest` to `longest`."""
    periods = torch.logspace(math.log10(shortest), math.log10(longest), width // 2, device=values.device)
    phase = values[..., None].float() * (2 * math.pi / periods)
    return torch.cat([phase.sin(), phase.cos()], -1)


def _conv(dims: int, inputs: int, outputs: int, kernel: int, stride: int = 1) -> nn.Conv2d | nn.Conv3d:
    return (nn.Conv2d if dims == 2 else nn.Conv3d)(inputs, outputs, kernel, stride, (kernel - 1) // 2)


def _normed(x: Tensor) -> Tensor:
    # Each cell is normalised by itself, so a result does not depend on the size of the patch around it.
    return F.layer_norm(x.movedim(1, -1), x.shape[1:2]).movedim(-1, 1).to(x.dtype)


class Residual(nn.Module):
    def __init__(self, dims: int, width: int, condition: int) -> None:
        super().__init__()
        self.first, self.second = _conv(dims, width, width, 3), _conv(dims, width, width, 3)
        self.film = nn.Linear(condition, 2 * width) if condition else None
        nn.init.zeros_(self.second.weight)

    def forward(self, x: Tensor, condition: Tensor | None) -> Tensor:
        h = self.first(F.silu(_normed(x)))
        if self.film is not None:
            scale, shift = self.film(condition).view(len(h), -1, *[1] * (h.dim() - 2)).chunk(2, 1)
            h = torch.addcmul(shift, h, 1 + scale)
        return x + self.second(F.silu(h))


class Attention(nn.Module):
    """Self-attention over all cells, in heads of 32 channels."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.qkv, self.out = nn.Linear(width, 3 * width), nn.Linear(width, width)
        nn.init.zeros_(self.out.weight)

    def forward(self, x: Tensor, condition: Tensor | None) -> Tensor:
        cells = _normed(x).movedim(1, -1)
        q, k, v = self.qkv(cells.flatten(1, -2)).unflatten(-1, (3, -1, 32)).permute(2, 0, 3, 1, 4)
        mixed = F.scaled_dot_product_attention(q, k, v).transpose(1, 2).flatten(2)
        return x + self.out(mixed).view(cells.shape).movedim(-1, 1)


class UNet(nn.Module):
    """Level i has `widths[i]` channels and `depths[i]` residual blocks on the way down, and as many on the way up.

    Each level halves the grid. The coarsest `attended` levels attend. `condition` is the width of the vector that
    modulates every block, or 0.
    """

    def __init__(
        self,
        inputs: int,
        outputs: int,
        widths: tuple[int, ...],
        depths: tuple[int, ...],
        condition: int = 0,
        attended: int = 1,
        dims: int = 2,
    ) -> None:
        super().__init__()

        def stage(level: int) -> nn.ModuleList:
            blocks = nn.ModuleList()
            for _ in range(depths[level]):
                blocks.append(Residual(dims, widths[level], condition))
                if level >= len(widths) - attended:
                    blocks.append(Attention(widths[level]))
            return blocks

        finer = range(len(widths) - 1)
        self.layout = torch.channels_last if dims == 2 else torch.channels_last_3d
        self.stem, self.head = _conv(dims, inputs, widths[0], 3), _conv(dims, widths[0], outputs, 1)
        self.down = nn.ModuleList(stage(level) for level in range(len(widths)))
        self.up = nn.ModuleList(stage(level) for level in finer)
        self.shrink = nn.ModuleList(_conv(dims, widths[level], widths[level + 1], 2, 2) for level in finer)
        self.grow = nn.ModuleList(_conv(dims, widths[level + 1], widths[level], 1) for level in finer)

    def pyramid(self, x: Tensor, condition: Tensor | None = None) -> list[Tensor]:
        """The last features of each level, finest first."""

        def run(blocks: nn.Module, x: Tensor) -> Tensor:
            for block in blocks.children():
                x = block(x, condition)
            return x

        levels = [run(self.down[0], self.stem(x.contiguous(memory_format=self.layout)))]
        for level, shrink in enumerate(self.shrink, 1):
            levels.append(run(self.down[level], shrink(levels[-1])))
        for level in reversed(range(len(self.up))):
            coarse = F.interpolate(self.grow[level](levels[level + 1]), scale_factor=2.0)
            levels[level] = run(self.up[level], levels[level] + coarse.to(levels[level].dtype))
        return levels

    def forward(self, x: Tensor, condition: Tensor | None = None) -> Tensor:
        """(batch, inputs, *grid) and (batch, condition) -> (batch, outputs, *grid)."""
        return self.head(self.pyramid(x, condition)[0])
