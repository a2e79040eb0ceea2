"""The `scene` style: the scene tree at 2.2 cm, on generated furnished buildings."""

from functools import lru_cache

import numpy as np
import shapely

from roomwright_models.scene import SceneConfig, SceneTree

from ..core.layout import Layout, upright_pose
from ..core.meshes import block_mesh
from ..core.scene import Mesh, Part, merge, sample_surface
from ..rooms import floor_shape
from ..synthetic import coarsening, interiors
from ..synthetic.plans import make_plan
from . import patches
from .loop import Recipe
from .pool import Example

CONFIG = SceneConfig()
PATCHES_A_BUILDING = 2
# What is generated is modular. Refine learns from ordinary buildings, and odd ones: slanted, stacked, or no buildings.
SORTS = {"modular": 0.45, "ordinary": 0.35, "odd": 0.2}


@lru_cache(maxsize=1)
def _building(number: int) -> tuple[Layout, Mesh, Mesh, str]:
    """The layout, the detailed mesh, its greybox, and its sort."""
    rng = np.random.default_rng(number)
    sort = rng.choice(list(SORTS), p=list(SORTS.values()))
    plan = make_plan(rng, "home" if rng.random() < 0.88 else "office", sort != "odd")
    if sort == "modular":
        layout, shell, things = interiors.modular(plan, rng)
    else:
        doors = rng.choice(["open", "shut", "none"], p=[0.35, 0.45, 0.2])
        layout, shell, things = interiors.furnished(plan, rng, doors, rng.choice([0, 0.4, 1]))
    if sort == "odd" and rng.random() < 0.3:
        rooms = shapely.union_all([floor_shape(room) for room in layout.rooms])
        shell = merge([shell, *interiors.slabs(rooms, layout.rooms[0].height, rng.uniform(0.02, 0.25))])
    boxes = [Part("", block_mesh(block.size), block.pose).placed() for block in layout.blocks]
    return layout, merge([shell, things]), merge([shell, *boxes]), sort


def make(seed: int) -> Example:
    layout, mesh, greybox, sort = _building(seed // PATCHES_A_BUILDING)
    rng, plain = np.random.default_rng([seed, 1]), sort == "modular"
    corners = np.concatenate([room.outline for room in layout.rooms])
    low, high = corners.min(0), corners.max(0)
    inset = np.minimum(2.4 if plain else 1.5, (high - low) / 2)
    centre = np.append(rng.uniform(low + inset, high - inset + 0.2), 0)
    centre -= centre % interiors.MODULE * plain
    odd = rng.random() if sort == "odd" else 1
    if odd < 0.2:  # a patch that holds the top of one storey and the foot of the next
        storey = layout.rooms[0].height + rng.uniform(0.05, 0.25)
        mesh, greybox = (merge([m, Mesh(m.vertices + np.array([0, 0, storey]), m.faces)]) for m in (mesh, greybox))
        centre[2] = rng.uniform(0.3, storey + 1.5)
    pose = upright_pose(rng.uniform(0, 7) if sort == "odd" and rng.random() < 0.45 else 0, (0, 0, 0))
    pose = pose @ upright_pose(0, -centre)
    mesh, greybox = (Part("", m, pose).placed() for m in (mesh, greybox))
    root = patches.patch_grid(np.zeros(2), 0, CONFIG.voxel)
    if 0.2 <= odd < 0.4:
        mesh = greybox = coarsening.rocks(root, rng)

    spots = np.array([(pose @ b.pose @ [0, 0, b.size[2] / 2, 1])[:3] for b in layout.blocks]).reshape(-1, 3)
    if not len(spots) or odd < 0.4 or rng.random() < 0.3:
        spots = np.vstack([sample_surface(mesh, 1, rng), np.zeros(3)])
    return patches.example(mesh, root, rng.choice(spots), rng, plain, greybox)


def recipe() -> Recipe:
    return patches.recipe(lambda: SceneTree(CONFIG), make, shaping=1 / 4, guiding=0)
