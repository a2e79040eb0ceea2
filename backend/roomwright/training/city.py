"""The `city` style: the scene tree at 20 cm, on generated towns."""

from functools import lru_cache

import numpy as np

from roomwright_models.scene import SceneConfig, SceneTree

from ..core.scene import Mesh, sample_surface
from ..synthetic.city import make_city
from . import patches
from .loop import Recipe
from .pool import Example

CONFIG = SceneConfig(0.2, flat_widths=(64, 96, 96), flat_depths=(1, 1, 2), root_widths=(), cover=0.0, noise=6.0)
PATCHES_A_TOWN = 2


@lru_cache(maxsize=1)
def town(number: int) -> Mesh:
    return make_city(np.random.default_rng(number), 90)


def make(seed: int) -> Example:
    mesh, rng = town(seed // PATCHES_A_TOWN), np.random.default_rng(seed)
    points = sample_surface(mesh, 0.01, rng)
    points = points[(points[:, 2] > 0) & (np.abs(points[:, :2] - 45) < 45).all(1)]
    root = patches.patch_grid(rng.uniform(30, 60, 2), 0, CONFIG.voxel)
    return patches.example(mesh, root, rng.choice(points), rng)


def recipe() -> Recipe:
    return patches.recipe(lambda: SceneTree(CONFIG), make, refining=0.1)
