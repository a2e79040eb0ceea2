"""The latent tree in the world's frame: three resolutions, each of 8, 4 and 1 finest voxels to a cell."""

from dataclasses import dataclass

import torch
from torch import Tensor

from .tree import Level, Tree, pack

FACTORS = (2, 4)  # from the root's cells to the middle ones, and from those to voxels
ROOT = FACTORS[0] * FACTORS[1]  # voxels along a root cell
PATCH = (32, 32, 16)  # root cells
REACH = 3  # voxels: the distance at which the field saturates
GUIDE_REACH = 6  # likewise for the guide, a coarse mesh's field on the middle grid
FOOT = 4  # voxels from the bottom of a patch up to the ground


@dataclass(frozen=True)
class SceneConfig:
    voxel: float = 0.022  # metres
    flat_widths: tuple[int, ...] = (64, 64, 96)
    flat_depths: tuple[int, ...] = (1, 1, 1)
    root_widths: tuple[int, ...] = (16, 32)
    fine_widths: tuple[int, ...] = (16, 32)
    codec_widths: tuple[int, ...] = (16, 32)
    cover: float = 1.0  # the share of the ground to build on when generating, or 0 to leave that to the model
    noise: float = 3.0  # of the root's flow


class SceneTree(Tree):
    Config = SceneConfig

    def __init__(self, config: SceneConfig) -> None:
        root = Level(
            FACTORS[0],
            codec_width=config.codec_widths[0],
            height=PATCH[2],
            flat_widths=config.flat_widths,
            flat_depths=config.flat_depths,
            attended=1,
            solid_widths=config.root_widths,
            solid_depths=(1,) * len(config.root_widths),
            given=3 + FACTORS[0] ** 3,
            noise=config.noise,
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
        self.config = config


def root_given(known: Tensor, guide: Tensor | None, guided: Tensor | float, cover: Tensor | float) -> Tensor:
    """What the root's denoiser is told.

    `known` is boolean, (batch, 1, *root grid). `guide` is (batch, 1, *middle grid), and counts where `guided` is 1.
    `guided` and `cover` are numbers, or one for each patch as (batch, 1, 1, 1, 1).
    """
    ones = torch.ones_like(known, dtype=torch.float32)
    cells = ones.expand(-1, FACTORS[0] ** 3, -1, -1, -1) if guide is None else pack(guide, FACTORS[0])
    return torch.cat([ones * known, ones * guided, ones * cover, (1 - cells) * guided], 1)
