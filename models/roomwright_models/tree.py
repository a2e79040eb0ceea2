"""The latent tree of LT3SD (Meng et al., 2025), for any field in [-1, 1] on a grid (batch, 1, X, Y, Z).

Each level splits a field into a coarser field L, its average, and a latent H, from which a decoder restores it.
Level 0 is the root: its denoiser generates L and H together. Each finer level's denoiser generates H given L.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import cast

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from . import samplers
from .unet import UNet, fourier

TIME_WIDTH = 32
VECTOR_WIDTH = 64
LATENT_NOISE = 0.12  # the decoder learns to ignore this much, so H may be quantised, or generated a little off
FIELD_NOISE = 0.1  # likewise for L, at most


@dataclass(frozen=True)
class Level:
    """One split and its denoiser, which is a flat UNet or a solid one.

    The flat UNet is 2D and sees the grid's last axis, of `height` cells, as channels: it is cheap and sees far.
    The solid UNet is 3D: it costs more, and does the same thing at every height.
    """

    factor: int = 2  # fine cells along a coarse cell's edge
    latent: int = 4  # channels of H
    codec_width: int = 16
    codec_depth: int = 1  # the decoder's 3 x 3 x 3 convolutions after its first
    height: int = 0
    flat_widths: tuple[int, ...] = ()
    flat_depths: tuple[int, ...] = ()
    attended: int = 0  # how many of the flat UNet's coarsest levels attend
    solid_widths: tuple[int, ...] = ()
    solid_depths: tuple[int, ...] = ()
    given: int = 0  # channels that the caller adds on the coarse grid, such as positions or a mask
    noise: float = 1.0  # the flow's noise over the data's scale; more spends more of training on the large shapes


def pack(field: Tensor, factor: int) -> Tensor:
    """(b, 1, X, Y, Z) -> (b, factor ** 3, X / factor, Y / factor, Z / factor)."""
    b, _, x, y, z = field.shape
    cells = field.reshape(b, x // factor, factor, y // factor, factor, z // factor, factor)
    return cells.permute(0, 1, 3, 5, 2, 4, 6).flatten(4).movedim(-1, 1)


def unpack(cells: Tensor, factor: int) -> Tensor:
    b, _, x, y, z = cells.shape
    field = cells.movedim(1, -1).unflatten(-1, (factor, factor, factor)).permute(0, 1, 4, 2, 5, 3, 6)
    return field.reshape(b, 1, x * factor, y * factor, z * factor)


class Codec(nn.Module):
    def __init__(self, level: Level) -> None:
        super().__init__()
        self.factor, width, cells = level.factor, level.codec_width, level.factor**3
        self.encoder = nn.Sequential(
            nn.Linear(cells + 1, 2 * width),
            nn.SiLU(),
            nn.Linear(2 * width, 2 * width),
            nn.SiLU(),
            nn.Linear(2 * width, level.latent),
        )
        self.stem = nn.Conv3d(1 + level.latent, width, 3, padding=1)
        self.body = nn.ModuleList(nn.Conv3d(width, width, 3, padding=1) for _ in range(level.codec_depth))
        self.head = nn.Linear(width, cells)

    def encode(self, fine: Tensor) -> tuple[Tensor, Tensor]:
        """L and H, with H in (-1, 1). Each coarse cell depends on its own fine cells alone."""
        cells = pack(fine, self.factor).movedim(1, -1)
        coarse = cells.mean(-1, keepdim=True)
        latent = self.encoder(torch.cat([coarse, 3 * (cells - coarse)], -1)).float().tanh()
        return coarse.movedim(-1, 1), latent.movedim(-1, 1)

    def decode(self, coarse: Tensor, latent: Tensor) -> Tensor:
        """The fine field, which overshoots where it saturates: clamp it to [-1, 1]."""
        x = self.stem(torch.cat([coarse, latent], 1).contiguous(memory_format=torch.channels_last_3d))
        for conv in self.body:
            x = x + conv(F.silu(x))
        return unpack(coarse + self.head(F.silu(x).movedim(1, -1)).movedim(-1, 1), self.factor)


class Denoiser(nn.Module):
    """Predicts the clean `channels` from noisy ones and `context` more."""

    def __init__(self, level: Level, channels: int, context: int, condition: int) -> None:
        super().__init__()
        self.noise, inputs = level.noise, channels + context
        self.embed = nn.Sequential(
            nn.Linear(TIME_WIDTH + condition, VECTOR_WIDTH), nn.SiLU(), nn.Linear(VECTOR_WIDTH, VECTOR_WIDTH), nn.SiLU()
        )
        self.flat = self.solid = None
        if level.flat_widths:
            sizes = level.height * inputs, level.height * channels
            self.flat = UNet(*sizes, level.flat_widths, level.flat_depths, VECTOR_WIDTH, level.attended)
        elif level.solid_widths:
            self.solid = UNet(inputs, channels, level.solid_widths, level.solid_depths, VECTOR_WIDTH, 0, dims=3)

    def forward(
        self,
        noisy: Tensor,
        time: Tensor,
        context: Sequence[Tensor],
        vector: Tensor | None = None,
        known: Tensor | None = None,
    ) -> Tensor:
        """`time` is (batch,), 1 for pure noise. Where the boolean `known` holds, `noisy` is clean already."""
        times = fourier(time, TIME_WIDTH, 0.1, 8)
        vector = self.embed(times if vector is None else torch.cat([times, vector.float()], 1))
        spread = torch.hypot(0.5 * (1 - time), self.noise * time).view(-1, 1, 1, 1, 1)
        grids = noisy / (spread if known is None else torch.where(known, 0.5, spread)), *context
        x = torch.cat([grid.movedim(1, -1) for grid in grids], -1)
        if self.solid is not None:
            return self.solid(x.movedim(-1, 1), vector).float()
        columns = cast(UNet, self.flat)(x.flatten(3).movedim(-1, 1), vector)
        return columns.movedim(1, -1).unflatten(-1, (x.shape[3], -1)).movedim(-1, 1).float()

    def errors(self, clean: Tensor, time: Tensor, context: Sequence[Tensor], known: Tensor | None = None) -> Tensor:
        """Squared, of each cell and channel."""
        noise = torch.randn(clean.movedim(1, -1).shape, device=clean.device).movedim(-1, 1)
        noisy = samplers.noised(clean, self.noise * noise, time)
        noisy = noisy if known is None else torch.where(known, clean, noisy)
        return (self(noisy, time, context, known=known) - clean).square()


class Tree(nn.Module):
    """`levels` run from the root to the finest. `condition` is the width of the `vector` that every denoiser gets.

    A level's *state* is what its denoiser generates: L and H stacked at the root, and H below it.
    """

    def __init__(self, levels: Sequence[Level], condition: int = 0) -> None:
        super().__init__()
        self.levels = tuple(levels)
        self.codecs = nn.ModuleList(Codec(level) for level in levels)
        self.denoisers = nn.ModuleList(
            Denoiser(level, self.channels(i), level.given + (i > 0), condition) for i, level in enumerate(levels)
        )

    def channels(self, level: int) -> int:
        return self.levels[level].latent + (level == 0)

    def split(self, level: int, fine: Tensor) -> tuple[Tensor, Tensor]:
        """The level's L and its state."""
        coarse, latent = self.codecs[level].encode(fine)  # type: ignore[operator]
        return coarse, latent if level else torch.cat([coarse, latent], 1)

    def join(self, level: int, coarse: Tensor | None, state: Tensor) -> Tensor:
        """The level's fine field, unclamped. The root needs no `coarse`."""
        coarse, latent = (coarse, state) if level else (state[:, :1], state[:, 1:])
        return self.codecs[level].decode(coarse, latent)  # type: ignore[operator]

    def encode(self, field: Tensor) -> list[Tensor]:
        """The state of each level, the root's first."""
        states = []
        for level in reversed(range(len(self.levels))):
            field, state = self.split(level, field)
            states.append(state)
        return states[::-1]

    def decode(self, states: Sequence[Tensor]) -> Tensor:
        """The field that the states of the first levels, or of all, stand for."""
        field = states[0]
        for level, state in enumerate(states):
            field = self.join(level, field, state).clamp(-1, 1)
        return field

    def predict(self, level: int, noisy: Tensor, time: Tensor, coarse: Tensor, vector: Tensor | None = None) -> Tensor:
        """The clean H of a level below the root, given its L."""
        return self.denoisers[level](noisy, time, [coarse], vector)

    def codec_loss(self, level: int, fine: Tensor) -> Tensor:
        codec = cast(Codec, self.codecs[level])
        coarse, latent = codec.encode(fine)
        restored = codec.decode(shaken(coarse), latent + LATENT_NOISE * torch.randn_like(latent))
        # Overshooting a saturated cell costs nothing, so that empty space decodes to exactly empty.
        miss = torch.where((fine.abs() >= 1) & (restored * fine >= 1), 0, restored - fine)
        # Each coarse cell is decoded by itself, so without this the field would step where two meet.
        steps = sum(miss.diff(dim=axis).abs().mean() for axis in (2, 3, 4))
        return 0.25 * miss.abs().mean() + 2 * miss.square().mean() + 0.2 * steps + 0.004 * latent.abs().mean()


def shaken(coarse: Tensor) -> Tensor:
    """L as a level above might get it wrong: a little off, most where there is a surface."""
    amount = FIELD_NOISE * torch.rand(len(coarse), 1, 1, 1, 1, device=coarse.device) ** 2
    return (coarse + amount * (1.3 - coarse.square()) * torch.randn_like(coarse)).clamp(-1, 1)
