"""The latent tree that fills one block with a piece of furniture, given its form and size.

Fields are (batch, 1, X, Z, Y), from -1 (empty) to 1 (solid). Depth comes last, so the denoisers see a piece from the
front, with depth as channels: a shelf or a drawer is then the same pattern at any height.
"""

from dataclasses import dataclass

import torch
from torch import Tensor, nn

from . import samplers
from .tree import LATENT_NOISE, Level, Tree
from .unet import fourier

GRID = (32, 64, 64)
ROOT_GRID, FINE_GRID = (8, 16, 16), (16, 32, 32)
STEPS = (8, 2)
SIZE_WIDTH = 16  # Fourier features of each side
VECTOR_WIDTH = 128


@dataclass(frozen=True)
class PieceConfig:
    forms: int = 24
    root_widths: tuple[int, ...] = (128, 192)
    root_depths: tuple[int, ...] = (1, 3)
    fine_widths: tuple[int, ...] = (96, 128)
    fine_depths: tuple[int, ...] = (1, 2)
    attended: int = 1


class PieceTree(Tree):
    Config = PieceConfig
    own: Tensor

    def __init__(self, config: PieceConfig) -> None:
        root = Level(
            height=ROOT_GRID[2],
            flat_widths=config.root_widths,
            flat_depths=config.root_depths,
            attended=config.attended,
            given=1,
            noise=3.0,
        )
        fine = Level(height=FINE_GRID[2], flat_widths=config.fine_widths, flat_depths=config.fine_depths, noise=1.0)
        super().__init__([root, fine], VECTOR_WIDTH)
        self.config = config
        self.form = nn.Embedding(config.forms, VECTOR_WIDTH)
        self.meshed = nn.Embedding.from_pretrained(torch.zeros(config.forms, VECTOR_WIDTH), freeze=False)
        self.size = nn.Linear(3 * SIZE_WIDTH, VECTOR_WIDTH)
        self.mix = nn.Sequential(nn.SiLU(), nn.Linear(VECTOR_WIDTH, VECTOR_WIDTH), nn.SiLU())
        # Tells the root where each cell is, and what usually stands there in a piece of this form and size.
        self.template = nn.Linear(VECTOR_WIDTH, ROOT_GRID[0] * ROOT_GRID[1] * ROOT_GRID[2])
        # The forms that a style has meshes of its own for.
        self.register_buffer("own", torch.zeros(config.forms, dtype=torch.int64))

    def describe(self, form: Tensor, size: Tensor, meshed: Tensor) -> tuple[Tensor, Tensor]:
        """The root's template, and the vector that both levels get. `meshed` is 1 for a piece made from a mesh."""
        sides = fourier(size.log(), SIZE_WIDTH, 0.25, 12).flatten(1)
        vector = self.mix(self.form(form) + self.meshed(form) * meshed[:, None] + self.size(sides))
        return self.template(vector).float().view(-1, 1, *ROOT_GRID), vector

    def noises(self, seeds: list[int]) -> list[Tensor]:
        """Each level's noise, on the CPU. A piece's noise depends on its seed alone."""
        generators = [torch.Generator().manual_seed(seed) for seed in seeds]
        return [
            torch.stack([torch.randn(self.channels(level), *grid, generator=generator) for generator in generators])
            for level, grid in enumerate((ROOT_GRID, FINE_GRID))
        ]

    def fill(self, form: Tensor, size: Tensor, noises: list[Tensor], steps: tuple[int, int] = STEPS) -> Tensor:
        """Fields for forms (batch,) and sizes (batch, 3) in metres."""
        template, vector = self.describe(form, size, self.own[form])
        return self.generate(noises, steps, [template, None], vector)

    def piece_losses(
        self, half: Tensor, field: Tensor, form: Tensor, size: Tensor, meshed: Tensor
    ) -> dict[str, Tensor]:
        """The codecs' and the denoisers' losses, for fields at `half` resolution and the first few of them in full.

        The finer level is given the root's own guess at L, and judged on the decoded field, so it learns to mend
        what the root gets slightly wrong.
        """
        template, vector = self.describe(form, size, meshed)
        few = len(field)

        with torch.no_grad():
            root = self.split(0, half)[1]
        time = _times(len(root), field.device)
        # The root's guesses that go on to the finer level are as good as those of its last steps.
        time = torch.cat([0.08 + 0.25 * time[:few], time[few:]])
        guess = self.predict(0, self._noised(0, root, time), time, None, template, vector)
        error = (guess - root).square()
        coarse, state = self.split(0, half[:few])
        restored = self.join(0, None, torch.cat([torch.cat([coarse, _blurred(state[:, 1:])], 1), guess[:few].detach()]))

        coarse = restored[few:].detach().clamp(-1, 1)
        latent = self.split(1, field[:few])[1]
        time = _times(few, field.device)
        fine_guess = self.predict(1, self._noised(1, latent.detach(), time), time, coarse, None, vector[:few])
        # Half of the examples train the codec; the others carry the denoiser's guess through the decoder.
        decoded = self.join(1, coarse, torch.cat([_blurred(latent[: few // 2]), fine_guess[few // 2 :]]))
        return {
            "codec0": _misfit(restored[:few], half[:few]) + 0.002 * state[:, 1:].abs().mean(),
            "flow0": _robust(error + error[:, :1]),
            "codec1": _misfit(decoded, field[:few]) + 0.002 * latent.abs().mean(),
            "flow1": 0.3 * _robust((fine_guess - latent.detach()).square()),
        }

    def _noised(self, level: int, clean: Tensor, time: Tensor) -> Tensor:
        return samplers.noised(clean, self.levels[level].noise * torch.randn_like(clean), time)


def _times(count: int, device: torch.device) -> Tensor:
    return (0.04 + torch.rand(count, device=device)).clamp(max=1)


def _blurred(latent: Tensor) -> Tensor:
    return latent + LATENT_NOISE * torch.randn_like(latent)


def _robust(squares: Tensor) -> Tensor:
    """The mean of each example's root mean square, so that light noise and slender pieces count as much as the rest."""
    return (squares.flatten(1).mean(1) + 1e-4).sqrt().mean()


def _misfit(restored: Tensor, field: Tensor) -> Tensor:
    """Overshooting an empty or solid cell costs nothing, so flat faces decode to exactly -1 and 1."""
    miss = torch.where((field.abs() >= 1) & (restored * field >= 1), 0, restored - field)
    return _robust(miss.square()) + miss.abs().mean()
