"""The `scene` style: the scene tree at 2.2 cm, on generated furnished buildings."""

from dataclasses import replace
from functools import lru_cache

import numpy as np
import shapely
import trimesh

from roomwright_models.scene import SceneConfig, SceneTree

from ..core.layout import Layout, upright_pose
from ..core.meshes import block_mesh, layout_parts
from ..core.scene import Mesh, Part, merge, sample_surface
from ..rooms import floor_shape
from ..synthetic import coarsening, dressing
from ..synthetic.furnishing import furnish
from ..synthetic.plans import make_plan
from . import patches
from .loop import Recipe
from .pool import Example

CONFIG = SceneConfig()
PATCHES_A_BUILDING = 2
SLAB = 0.05  # m: the floor's thickness


def furnished(plan: Layout, rng: np.random.Generator, doors: str, mess: float = 0.0) -> tuple[Layout, Mesh, Mesh]:
    """A building without ceilings: its layout, its shell with doors and windows, and what stands in it.

    The `doors` are "open", "shut" or "none". `mess` is how much clutter there is, 1 for a lived-in home.
    """
    layout = furnish(plan, rng, rng.uniform(0.75, 1.25))
    layout = replace(layout, blocks=(*layout.blocks, *dressing.wall_cabinets(layout, rng)))
    building = shapely.union_all([floor_shape(room) for room in layout.rooms])
    fittings, things = dressing.Props(), dressing.Props()
    fittings.meshes += [p.placed() for p in layout_parts(replace(plan, rooms=()), leaves=doors == "open")]
    fittings.meshes += _slabs(building, -SLAB, SLAB)
    for wall in layout.walls:
        openings = [opening for opening in layout.openings if opening.wall == wall.id]
        for door in openings:
            if door.kind == "door" and doors == "shut":
                off, along = (
                    rng.uniform(0.04, wall.thickness),
                    (door.along - door.width / 2, door.along + door.width / 2),
                )
                fittings.on_wall(wall, 1, along, (-off, 0.04 - off), (0, door.height))
        for side in (1, -1):
            if rng.random() < mess and shapely.contains_xy(building, *wall.at(wall.length / 2, side * 0.15)):
                dressing.add_hangings(things, wall, side, openings, mess, rng)
    dressing.add_furniture(things, list(layout.blocks), mess, rng)
    for room in layout.rooms if mess else ():
        dressing.add_standing(things, room, mess / 2, rng)
    return layout, fittings.mesh(), things.mesh()


def _slabs(shape: shapely.Geometry, low: float, thickness: float) -> list[Mesh]:
    solids = [trimesh.creation.extrude_polygon(p, thickness, engine="earcut") for p in shapely.get_parts(shape)]
    return [Mesh(solid.vertices + np.array([0, 0, low]), np.array(solid.faces)) for solid in solids]


@lru_cache(maxsize=1)
def _building(number: int) -> tuple[Layout, Mesh, Mesh, bool]:
    """The layout, the detailed mesh, its greybox, and whether rooms like these are to be generated."""
    rng = np.random.default_rng(number)
    plain = rng.random() < 0.62
    plan = make_plan(rng, "home" if rng.random() < 0.88 else "office", plain)
    doors = rng.choice(["open", "shut", "none"], p=[0.4, 0.2, 0.4] if plain else [0.25, 0.65, 0.1])
    layout, shell, things = furnished(plan, rng, doors, rng.choice([0, 0.4] if plain else [0.4, 1]))
    if not plain and rng.random() < 0.2:
        rooms = shapely.union_all([floor_shape(room) for room in layout.rooms])
        shell = merge([shell, *_slabs(rooms, layout.rooms[0].height, rng.uniform(0.02, 0.25))])
    boxes = [Part("", block_mesh(block.size), block.pose).placed() for block in layout.blocks]
    return layout, merge([shell, things]), merge([shell, *boxes]), plain


def make(seed: int) -> Example:
    layout, mesh, greybox, plain = _building(seed // PATCHES_A_BUILDING)
    rng = np.random.default_rng([seed, 1])
    corners = np.concatenate([room.outline for room in layout.rooms])
    low, high = corners.min(0), corners.max(0)
    inset = np.minimum(2.4 if plain else 1.2, (high - low) / 2)
    centre = np.append(rng.uniform(low + inset, high - inset + 0.2), 0)
    odd = 1 if plain else rng.random()
    if odd < 0.12:  # a patch that holds the top of one storey and the foot of the next
        storey = layout.rooms[0].height + rng.uniform(0.05, 0.25)
        mesh, greybox = (merge([m, Mesh(m.vertices + np.array([0, 0, storey]), m.faces)]) for m in (mesh, greybox))
        centre[2] = rng.uniform(0.3, storey + 1.5)
    pose = upright_pose(rng.uniform(0, 7) if rng.random() < 0.25 * (not plain) else 0, (0, 0, 0))
    pose = pose @ upright_pose(0, -centre)
    mesh, greybox = (Part("", m, pose).placed() for m in (mesh, greybox))
    root = patches.patch_grid(np.zeros(2), 0, CONFIG.voxel)
    if 0.12 <= odd < 0.24:
        mesh = greybox = coarsening.rocks(root, rng)

    spots = np.array([(pose @ b.pose @ [0, 0, b.size[2] / 2, 1])[:3] for b in layout.blocks]).reshape(-1, 3)
    if not len(spots) or odd < 0.24 or rng.random() < 0.3:
        spots = np.vstack([sample_surface(mesh, 1, rng), np.zeros(3)])
    return patches.example(mesh, root, rng.choice(spots), rng, plain, greybox)


def recipe() -> Recipe:
    return patches.recipe(lambda: SceneTree(CONFIG), make, refining=0.7)
