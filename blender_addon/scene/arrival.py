"""A job's result as objects. They are built out of sight, a few at a time, and enter the scene together."""

import math
from collections.abc import Iterator
from contextlib import contextmanager

import bpy
from bpy.types import Collection, Object

from ..core.errors import InputError
from ..core.fittings import Swing, swing_chooser
from ..core.layout import KINDS, Layout
from ..core.scene import Mesh, Part, Scene
from . import editing, objects, reading, rebuilding
from .objects import role
from .pieces import tie

CREASE = math.radians(35)  # a piece's sharper edges are not shaded smooth

Meshes = dict[tuple[Mesh, str], bpy.types.Mesh]


@contextmanager
def staged(name: str) -> Iterator[Collection]:
    """A collection in no scene. Unless it is in one by the end, it goes, with all that it holds."""
    collection = bpy.data.collections.new(name)
    try:
        yield collection
    finally:
        if not collection.users:
            objects.remove(collection.objects, collection)


def enter(collection: Collection) -> None:
    scene = bpy.context.scene
    scene.roomwright.version = objects.FORMAT
    scene.collection.children.link(collection)


def add_structure(new: Layout, old: Layout, walls: dict[int, Object], collection: Collection) -> Iterator[None]:
    """Walls, openings and floors, still without meshes. `walls` has the old walls by id, and gains the new."""
    for wall in new.walls:
        if wall.length > 1e-3:
            walls[wall.id] = editing.new_wall(wall, collection)
        yield
    both = Layout(old.walls + new.walls, old.openings + new.openings, old.blocks + new.blocks, old.rooms + new.rooms)
    choose, hosts = swing_chooser(both), {wall.id: wall for wall in both.walls}
    for opening in new.openings:
        yield
        if opening.wall in walls:
            swing = choose(opening, hosts[opening.wall]) if opening.kind == "door" else Swing()
            editing.new_opening(opening, swing, walls[opening.wall], collection)
    for room in new.rooms:
        editing.new_floor(room, collection)
        yield


def build_meshes(neighbours: list[Object], *collections: Collection) -> Iterator[None]:
    """The meshes of staged structure, joined to the walls that will stand beside it."""
    fresh = [obj for collection in collections for obj in collection.objects]
    read = reading.structure([*(obj for obj in neighbours if role(obj) == "WALL"), *fresh])
    yield
    own = set(fresh)
    for obj, build in rebuilding.builds(read):
        if obj in own:
            build()
            yield


def add_furniture(result: Scene, collection: Collection) -> Iterator[None]:
    """Blocks, the pieces that fill them, and any other meshes."""
    pieces, meshes = {part.block: part for part in result.parts}, Meshes()
    for block in result.layout.blocks:
        cube = editing.new_block(block, collection)
        if part := pieces.get(block.id):
            piece = new_part(part, "PIECE", collection, meshes)
            tie(piece, cube, cube.matrix_world)
            cube.hide_viewport = cube.hide_render = True
        yield
    blocks = {block.id for block in result.layout.blocks}
    for part in result.parts:
        if part.block not in blocks:
            obj = new_part(part, "MARKER" if part.kind == "marker" else "MESH", collection, meshes)
            if part.kind == "marker":
                obj.display_type, obj.show_in_front, obj.show_name, obj.hide_render = "BOUNDS", True, True, True
            yield


def new_part(part: Part, role: str, collection: Collection, meshes: Meshes) -> Object:
    """Parts that share a mesh share it in Blender too."""
    name = part.kind if role == "PIECE" and part.kind else part.name
    if (part.mesh, part.kind) not in meshes:
        data = meshes[part.mesh, part.kind] = bpy.data.meshes.new(name)
        objects.fill(data, {part.kind: part.mesh})
        data.shade_smooth()
        data.set_sharp_from_angle(angle=CREASE)
    obj = objects.new(name, role, collection, meshes[part.mesh, part.kind])
    objects.place(obj, objects.in_units(part.pose))
    obj.roomwright.kind = part.kind if part.kind in KINDS else "AUTO"
    return obj


def result_of(scene: Scene | None) -> Scene:
    if scene is None or (scene.layout == Layout() and not scene.parts):
        raise InputError(" ".join(scene.notes) if scene and scene.notes else "The job found nothing to add here.")
    return scene
