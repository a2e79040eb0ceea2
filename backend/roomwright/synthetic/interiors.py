"""Furnished buildings as the free-form model sees them: whole meshes, without ceilings."""

from dataclasses import replace

import numpy as np
import shapely
import trimesh
from numpy.typing import ArrayLike

from ..core.layout import USUAL_SIZE, Block, Layout, Opening, Wall, as_point
from ..core.meshes import layout_parts
from ..core.scene import Mesh, merge
from ..rooms import floor_shape
from . import dressing
from .furnishing import furnish
from .pieces import design

SLAB = 0.05  # m: the floor's thickness
MODULE = 0.352  # m
STANDARD = {"door": (0.0, 0.88, 2.024), "window": (0.968, 1.056, 1.056)}  # sill, width and height
SLENDER = ("chair", "stool", "table", "desk")  # their legs are too thin to generate


def furnished(plan: Layout, rng: np.random.Generator, doors: str, mess: float = 0.0) -> tuple[Layout, Mesh, Mesh]:
    """A building without ceilings: its layout, its shell with doors and windows, and what stands in it.

    The `doors` are "open", "shut" or "none". `mess` is how much clutter there is, 1 for a lived-in home.
    """
    layout = furnish(plan, rng, rng.uniform(0.75, 1.25))
    layout = replace(layout, blocks=(*layout.blocks, *dressing.wall_cabinets(layout, rng)))
    building = shapely.union_all([floor_shape(room) for room in layout.rooms])
    fittings, things = dressing.Props(), dressing.Props()
    fittings.meshes += [p.placed() for p in layout_parts(replace(plan, rooms=()), leaves=doors == "open")]
    fittings.meshes += slabs(building, -SLAB, SLAB)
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


def slabs(shape: shapely.Geometry, low: float, thickness: float) -> list[Mesh]:
    solids = [trimesh.creation.extrude_polygon(p, thickness, engine="earcut") for p in shapely.get_parts(shape)]
    return [Mesh(solid.vertices + np.array([0, 0, low]), np.array(solid.faces)) for solid in solids]


def modular(plan: Layout, rng: np.random.Generator) -> tuple[Layout, Mesh, Mesh]:
    """Like `furnished`, for a plan on the axes, but built on a grid from a few standard parts, as the towns are."""
    walls = {w.id: Wall(w.id, as_point(_on_grid(w.a)), as_point(_on_grid(w.b)), 0.0, 2.376, 0.12) for w in plan.walls}
    openings: list[Opening] = []
    for old in plan.openings:
        sill, width, height = STANDARD[old.kind]
        along = float(_on_grid(np.clip(old.along, 2 * MODULE, walls[old.wall].length - 2 * MODULE)))
        if along > width / 2 and all(o.wall != old.wall or abs(o.along - along) > 1.3 for o in openings):
            openings.append(replace(old, along=along, sill=sill, width=width, height=height))
    bare = Layout(tuple(wall for wall in walls.values() if wall.length > 0), tuple(openings))
    floor = shapely.union_all([floor_shape(room) for room in plan.rooms]).buffer(0.01, join_style="mitre")
    shell = [part.placed() for part in layout_parts(bare, leaves=False) if part.kind == "wall"]
    shell += slabs(shapely.set_precision(floor, MODULE), -SLAB, SLAB)

    rooms = tuple(replace(room, outline=tuple(map(as_point, _on_grid(room.outline)))) for room in plan.rooms)
    placed = furnish(replace(bare, rooms=tuple(r for r in rooms if floor_shape(r).is_valid)), rng).blocks
    blocks = tuple(_filling_cells(b) for b in placed if b.kind not in SLENDER and abs(np.sin(2 * b.angle)) < 0.01)
    things = dressing.Props()
    for block in blocks:
        mesh = design(block.kind, np.array(USUAL_SIZE[block.kind]), np.random.default_rng(0)).mesh()
        things.place(mesh, block.base, block.angle, block.size)
    return replace(bare, blocks=blocks, rooms=plan.rooms), merge(shell), things.mesh()


def _on_grid(values: ArrayLike, step: float = MODULE) -> np.ndarray:
    return step * np.rint(np.asarray(values) / step)


def _filling_cells(block: Block) -> Block:
    """The block at its kind's usual height, with its sides on half modules."""
    low, high = _on_grid([np.min(block.corners, 0), np.max(block.corners, 0)], MODULE / 2)
    width, depth = np.maximum(high - low, MODULE)[:: 1 if abs(np.cos(block.angle)) > 0.5 else -1]
    return replace(block, base=(*as_point((low + high) / 2), 0.0), size=(width, depth, USUAL_SIZE[block.kind][2]))
