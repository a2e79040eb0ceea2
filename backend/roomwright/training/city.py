"""The `city` style: the scene tree at 20 cm, on generated towns."""

from functools import lru_cache

import numpy as np

from roomwright_models.scene import SceneConfig, SceneTree

from ..core.layout import upright_pose
from ..core.scene import Mesh, sample_surface
from ..synthetic import coarsening
from ..synthetic.city import MODULE, make_city
from . import patches
from .loop import Recipe
from .pool import Example

CONFIG = SceneConfig(0.2, shape_widths=(16, 48, 64), cover=0.0)
PATCHES_A_TOWN = 2
# The shares of examples that are rocks, and towns off their modules. They teach Refine to follow any shape.
ROCKS, ASKEW = 0.06, 0.1


@lru_cache(maxsize=1)
def town(number: int) -> Mesh:
    return make_city(np.random.default_rng(number), 90)


def make(seed: int) -> Example:
    mesh, rng = town(seed // PATCHES_A_TOWN), np.random.default_rng(seed)
    odd = rng.random()
    root = patches.patch_grid(MODULE * rng.integers(10, 19, 2), 0, CONFIG.voxel)
    if odd < ROCKS:
        mesh = coarsening.rocks(root, rng)
    elif odd < ROCKS + ASKEW:
        turned = (mesh.vertices - (45, 45, 0)) @ upright_pose(rng.choice([0, rng.uniform(0, 2)]), (0, 0, 0))[:3, :3]
        mesh = Mesh(turned * rng.uniform(0.75, 1.4, 3) + (45, 45, 0), mesh.faces)
    points = np.vstack([sample_surface(mesh, 0.01, rng), [45, 45, 1]])
    points = points[(points[:, 2] > 0) & (np.abs(points[:, :2] - 45) < 45).all(1)]
    return patches.example(mesh, root, rng.choice(points), rng, odd >= ROCKS + ASKEW)


def recipe() -> Recipe:
    return patches.recipe(lambda: SceneTree(CONFIG), make, shaping=3 / 16)
