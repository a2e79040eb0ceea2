"""The latent tree that fills one block with a piece of furniture of a given sort: a form at one of its sizes.

Fields are (batch, 1, X, Z, Y), from -1 (empty) to 1 (solid). Depth comes last, so the finer denoiser sees a piece from
the front, with depth as channels: a shelf or a drawer is then the same pattern at any height.

Every piece stands in the same frame, so the root needs no convolutions. Its codec is linear, and its flow runs in the
few directions in which the pieces of one sort differ. That trains in minutes on a CPU, and samples stay whole.
"""

import math
from dataclasses import dataclass
from typing import cast

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from . import samplers
from .tree import LATENT_NOISE, Level, Tree
from .unet import fourier

GRID, HALF_GRID, ROOT_GRID = (32, 64, 64), (16, 32, 32), (2, 4, 4)
ROOT_FACTOR = 8
ROOT_CELLS = math.prod(ROOT_GRID)
STEPS = (16, 2)
SETTLING_STEPS, SETTLING_TIME = 12, 0.15
EARLIEST = 0.03  # the least time that is trained
SORT_WIDTH = 128


@dataclass(frozen=True)
class PieceConfig:
    sorts: int = 64
    latent: int = 13  # channels of the root's H
    directions: int = 32  # in which the pieces of one sort may differ
    root_width: int = 256
    root_depth: int = 3
    fine_widths: tuple[int, ...] = (48, 64)
    fine_depths: tuple[int, ...] = (1, 1)


def _principal(rows: Tensor, count: int) -> tuple[Tensor, Tensor]:
    """The `count` leading directions of (n, width) rows, and the rows' root mean square along each. Spares are zero."""
    squares, mixes = torch.linalg.eigh((rows @ rows.T).double())
    lengths, mixes = squares.flip(0)[:count].clamp(min=0).sqrt(), mixes.flip(1)[:, :count]
    # Fixed signs, so that fitting again to much the same rows keeps what the denoiser has learnt about them.
    mixes = mixes * (torch.arange(len(rows), device=rows.device).double().square().sin() @ mixes).sign()
    directions = torch.where(lengths > 0.3, mixes / lengths, 0).T.float() @ rows
    spare = count - len(lengths)
    return F.pad(directions, (0, 0, 0, spare)), F.pad(lengths.float() / len(rows) ** 0.5, (0, spare))


class LinearCodec(nn.Module):
    """H holds the principal components of what L leaves out. They are stored as bytes, to halve the weights."""

    shapes: Tensor
    scales: Tensor

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.register_buffer("shapes", torch.zeros(channels * ROOT_CELLS, math.prod(HALF_GRID), dtype=torch.int8))
        self.register_buffer("scales", torch.zeros(channels * ROOT_CELLS))

    def _split(self, fine: Tensor) -> tuple[Tensor, Tensor]:
        coarse = F.avg_pool3d(fine, ROOT_FACTOR)
        return coarse, (fine - F.interpolate(coarse, HALF_GRID)).flatten(1)

    def fit(self, fine: Tensor) -> None:
        shapes = _principal(self._split(fine)[1], len(self.shapes))[0]
        self.scales.copy_(shapes.abs().amax(1) / 127)
        self.shapes.copy_((shapes / self.scales[:, None].clamp(min=1e-9)).round())

    def encode(self, fine: Tensor) -> tuple[Tensor, Tensor]:
        """L and H. A unit of either changes the field by the same amount."""
        coarse, rest = self._split(fine)
        latent = rest @ self.shapes.T.float() * self.scales / ROOT_FACTOR**1.5
        return coarse, latent.view(len(fine), -1, *ROOT_GRID)

    def decode(self, coarse: Tensor, latent: Tensor) -> Tensor:
        rest = (latent.flatten(1) * self.scales * ROOT_FACTOR**1.5) @ self.shapes.float()
        return F.interpolate(coarse, HALF_GRID) + rest.view(-1, 1, *HALF_GRID)


class RootDenoiser(nn.Module):
    """Denoises a *code*: the root's L and H, as distances from their sort's mean along its principal directions."""

    means: Tensor
    directions: Tensor
    units: Tensor

    def __init__(self, config: PieceConfig, noise: float) -> None:
        super().__init__()
        self.noise, width, state = noise, config.root_width, (1 + config.latent) * ROOT_CELLS
        self.register_buffer("means", torch.zeros(config.sorts, state))
        self.register_buffer("directions", torch.zeros(config.sorts, config.directions, state))
        self.register_buffer("units", torch.zeros(config.sorts, config.directions))
        self.sort = nn.Embedding(config.sorts, (1 + config.root_depth) * width)
        self.stem, self.head = nn.Linear(config.directions + 16, width), nn.Linear(width, config.directions)
        self.first = nn.ModuleList(nn.Linear(width, width) for _ in range(config.root_depth))
        self.second = nn.ModuleList(nn.Linear(width, width) for _ in range(config.root_depth))
        nn.init.normal_(self.sort.weight, std=0.5)
        nn.init.zeros_(self.head.weight)

    def fit(self, states: Tensor, sorts: Tensor) -> None:
        for sort in sorts.unique().tolist():
            own = states[sorts == sort].flatten(1) * ROOT_FACTOR**1.5
            self.means[sort] = own.mean(0) / ROOT_FACTOR**1.5
            self.directions[sort], spreads = _principal(own - own.mean(0), self.units.shape[1])
            # Halfway to equal spreads, so that a handle counts for nearly as much as a leg.
            units = (spreads * spreads[0]).sqrt() / ROOT_FACTOR**1.5
            self.units[sort] = units * self.directions[sort].any(1)

    def code(self, state: Tensor, sort: Tensor) -> Tensor:
        along = (self.directions[sort] * (state.flatten(1) - self.means[sort])[:, None]).sum(2)
        return along / self.units[sort].clamp(min=1e-6)

    def state(self, code: Tensor, sort: Tensor) -> Tensor:
        offset = (self.directions[sort] * (code * self.units[sort])[..., None]).sum(1)
        return (self.means[sort] + offset).view(len(code), -1, *ROOT_GRID)

    def forward(self, noisy: Tensor, time: Tensor, sort: Tensor) -> Tensor:
        used = self.units[sort] > 0
        noisy = used * noisy / torch.hypot(0.5 * (1 - time), self.noise * time)[:, None]
        start, *gains = self.sort(sort).chunk(1 + len(self.first), 1)
        x = start + 2 * self.stem(torch.cat([noisy, 0.5 * fourier(time, 16, 0.3, 8)], 1))
        for first, second, gain in zip(self.first, self.second, gains, strict=True):
            x = x + second(F.silu(first(F.layer_norm(x, x.shape[1:]) * (1 + gain))))
        return used * self.head(x).float()


class PieceTree(Tree):
    Config = PieceConfig
    fitted_to: Tensor

    def __init__(self, config: PieceConfig) -> None:
        root = Level(factor=ROOT_FACTOR, latent=config.latent, noise=0.5)
        fine = Level(height=HALF_GRID[2], flat_widths=config.fine_widths, flat_depths=config.fine_depths)
        super().__init__([root, fine], SORT_WIDTH)
        self.config = config
        self.codecs[0], self.denoisers[0] = LinearCodec(config.latent), RootDenoiser(config, root.noise)
        self.sort = nn.Embedding(config.sorts, SORT_WIDTH)
        nn.init.normal_(self.sort.weight, std=0.3)
        self.register_buffer("fitted_to", torch.tensor(-1))  # a checksum of the data, which training keeps

    @property
    def root(self) -> RootDenoiser:
        return cast(RootDenoiser, self.denoisers[0])

    def fit(self, half: Tensor, sorts: Tensor) -> None:
        """Learns the root's linear parts, in closed form, from fields at half resolution."""
        cast(LinearCodec, self.codecs[0]).fit(half.unique(dim=0))
        self.root.fit(self.split(0, half)[1], sorts)

    def noises(self, seeds: list[int]) -> list[Tensor]:
        """Each level's noise, on the CPU. A piece's noise depends on its seed alone."""
        generators = [torch.Generator().manual_seed(seed) for seed in seeds]
        shapes = (self.config.directions,), (self.channels(1), *HALF_GRID)
        return [torch.stack([torch.randn(shape, generator=generator) for generator in generators]) for shape in shapes]

    def coarse(self, code: Tensor, sort: Tensor) -> Tensor:
        """The field at half resolution that a code stands for."""
        return self.join(0, None, self.root.state(code, sort)).clamp(-1, 1)

    def fill(self, sort: Tensor, noises: list[Tensor], steps: tuple[int, int] = STEPS) -> Tensor:
        """A field for each of the sorts (batch,), from coarse to fine."""
        code = samplers.sample(lambda x, time: self.root(x, time, sort), self.root.noise * noises[0], steps[0])
        # A code may end between two designs. Denoising it again and again climbs to the nearer one.
        time = code.new_full((len(code),), SETTLING_TIME)
        for _ in range(SETTLING_STEPS):
            code = self.root((1 - SETTLING_TIME) * code, time, sort)
        coarse, vector = self.coarse(code, sort), self.sort(sort)
        latent = samplers.sample(lambda x, time: self.predict(1, x, time, coarse, vector), noises[1], steps[1])
        return self.join(1, coarse, latent).clamp(-1, 1)

    def root_loss(self, code: Tensor, sort: Tensor) -> Tensor:
        time = samplers.training_times(code, EARLIEST)
        noisy = samplers.noised(code, self.root.noise * torch.randn_like(code), time)
        return _robust((self.root(noisy, time, sort) - code).square())

    def fine_losses(self, field: Tensor, coarse: Tensor, sort: Tensor) -> dict[str, Tensor]:
        """Given `coarse` as the root might make it, and judged on the decoded field, this level learns to mend it."""
        latent, time = self.split(1, field)[1], samplers.training_times(field, EARLIEST)
        noisy = samplers.noised(latent.detach(), torch.randn_like(latent), time)
        guess = self.predict(1, noisy, time, coarse, self.sort(sort))
        # Half of the examples train the codec; the others carry the denoiser's guess through the decoder.
        half = len(field) // 2
        blurred = latent[:half] + LATENT_NOISE * torch.randn_like(latent[:half])
        decoded = self.join(1, coarse, torch.cat([blurred, guess[half:]]))
        # Overshooting an empty or solid cell costs nothing, so flat faces decode to exactly -1 and 1.
        miss = torch.where((field.abs() >= 1) & (decoded * field >= 1), 0, decoded - field)
        return {
            "codec1": _robust(miss.square()) + miss.abs().mean() + 0.002 * latent.abs().mean(),
            "flow1": 0.3 * _robust((guess - latent.detach()).square()),
        }


def _robust(squares: Tensor) -> Tensor:
    """The mean of each example's root mean square, so that light noise and slender pieces count as much as the rest."""
    return (squares.flatten(1).mean(1) + 1e-4).sqrt().mean()
