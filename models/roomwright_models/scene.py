"""The latent tree in the world's frame: three resolutions, each of 8, 4 and 1 finest voxels to a cell."""

from dataclasses import dataclass
from typing import cast

import torch
from torch import Tensor

from .tree import Denoiser, Level, Tree

FACTORS = (2, 4)  # from the root's cells to the middle ones, and from those to voxels
ROOT = FACTORS[0] * FACTORS[1]  # voxels along a root cell
PATCH = (32, 32, 16)  # root cells
REACH = 3  # voxels: the distance at which the field saturates
GUIDE_REACH = 6  # likewise for the guide, a coarse mesh's field on the middle grid
FOOT = 4  # voxels from the bottom of a patch up to the ground
POLISH_TIME = 0.65  # without a guide, the shaper learns the flow from here down


@dataclass(frozen=True)
class SceneConfig:
    voxel: float = 0.022  # metres
    sketch_widths: tuple[int, ...] = (64, 96, 128)
    sketch_depths: tuple[int, ...] = (1, 1, 2)
    shape_widths: tuple[int, ...] = (32, 48, 64)
    fine_widths: tuple[int, ...] = (16, 32)
    codec_widths: tuple[int, ...] = (16, 32)
    cover: float = 1.0  # the share of the ground to build on when generating, or 0 to leave that to the model


class SceneTree(Tree):
    """The root has two denoisers, since what it must learn is either far-reaching or alike everywhere.

    The *sketcher* is flat, and lays out a whole patch. The *shaper* is solid: it makes clean surfaces of a sketch or of
    a guide, and learns that from small crops.
    """

    Config = SceneConfig

    def __init__(self, config: SceneConfig) -> None:
        root = Level(
            FACTORS[0],
            codec_width=config.codec_widths[0],
            solid_widths=config.shape_widths,
            solid_depths=(1,) * len(config.shape_widths),
            given=2 + FACTORS[0] ** 3,
            noise=2.5,
        )
        fine = Level(
            FACTORS[1],
            codec_width=config.codec_widths[1],
            codec_depth=2,
            solid_widths=config.fine_widths,
            solid_depths=(1,) * len(config.fine_widths),
            noise=1.5,
        )
        super().__init__([root, fine])
        sketch = Level(
            height=PATCH[2], flat_widths=config.sketch_widths, flat_depths=config.sketch_depths, attended=1, noise=7.0
        )
        self.config, self.sketcher = config, Denoiser(sketch, self.channels(0), 2, 0)

    @property
    def shaper(self) -> Denoiser:
        return cast(Denoiser, self.denoisers[0])

    @property
    def detailer(self) -> Denoiser:
        return cast(Denoiser, self.denoisers[1])


def sketch_context(known: Tensor, cover: Tensor | float) -> list[Tensor]:
    """`known` is boolean, (batch, 1, *root grid). `cover` is a number, or (batch, 1, 1, 1, 1)."""
    ones = torch.ones_like(known, dtype=torch.float32)
    return [ones * known, ones * cover]


def shape_context(known: Tensor, guide: Tensor | None = None, guided: Tensor | float = 1.0) -> list[Tensor]:
    """`guide` is a field on the middle grid, packed into root cells. It counts where `guided` is 1."""
    if guide is None:
        guide, guided = known.expand(-1, FACTORS[0] ** 3, -1, -1, -1), 0.0
    return [*sketch_context(known, guided), (1 - guide.float()) * guided]
