"""A job's result as objects. They are built out of sight, a few at a time, and enter the scene together."""

import math
from collections.abc import Iterator
from contextlib import contextmanager

import bpy
import numpy as np
from bpy.types import Collection, Object
from mathutils import Matrix

from ..core.errors import InputError
from ..core.fittings import Swing, swing_chooser
from ..core.layout import KINDS, Layout
from ..core.scene import Mesh, Part, Scene
from . import editing, objects, reading, rebuilding
from .objects import SCAN_COLOURS, role, unit

CREASE = math.radians(35)  # a piece's sharper edges are not shaded smooth
POINT_RADIUS = 0.005  # m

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
    both = Layout(old.walls + new.walls, (), old.blocks + new.blocks, old.rooms + new.rooms)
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


def tie(piece: Object, block: Object, matrix: Matrix) -> None:
    """Notes which block a piece fills, given the block's world matrix."""
    unscaled = matrix @ Matrix.Diagonal((*block.scale, 1.0)).inverted_safe()
    piece.roomwright.block = block
    piece.roomwright.to_block = (piece.matrix_world.inverted_safe() @ unscaled).transposed()


def add_scan(result: Scene, collection: Collection) -> Object:
    """Coloured vertices. A modifier makes them points, and the overlay colours them where Solid shading would not."""
    obj = objects.new("scan", "SCAN", collection)
    objects.set_vertices(obj.data, result.points / unit())
    colours = np.ones((len(result.points), 4), np.float32)
    if result.colours is not None:
        colours[:, :3] = result.colours / 255
    elif len(result.points):
        low, high = np.percentile(result.points[:, 2], (1, 99))
        rise = np.clip((result.points[:, 2:] - low) / (high - low + 1e-6), 0, 1)
        colours[:, :3] = (1 - rise) * (0.15, 0.45, 0.85) + rise * (1.0, 0.7, 0.25)
    obj.data.color_attributes.new(SCAN_COLOURS, "FLOAT_COLOR", "POINT").data.foreach_set("color", _linear(colours))
    obj.modifiers.new("Points", "NODES").node_group = _points_group()
    obj.hide_select = True
    return obj


def _linear(srgb: np.ndarray) -> np.ndarray:
    return (srgb**2.2).ravel()


def _points_group() -> bpy.types.NodeTree:
    if group := bpy.data.node_groups.get("Roomwright points"):
        return group
    material = objects.material("scan")
    shading = material.node_tree
    attribute = shading.nodes.new("ShaderNodeAttribute")
    attribute.attribute_name, attribute.location = SCAN_COLOURS, (-250, 250)
    surface = next(node for node in shading.nodes if node.type == "BSDF_PRINCIPLED")
    shading.links.new(attribute.outputs["Color"], surface.inputs["Base Color"])

    group = bpy.data.node_groups.new("Roomwright points", "GeometryNodeTree")
    for way in ("INPUT", "OUTPUT"):
        group.interface.new_socket("Geometry", in_out=way, socket_type="NodeSocketGeometry")
    kinds = "NodeGroupInput", "GeometryNodeMeshToPoints", "GeometryNodeSetMaterial", "NodeGroupOutput"
    nodes = [group.nodes.new(kind) for kind in kinds]
    nodes[1].inputs["Radius"].default_value = POINT_RADIUS / unit()
    nodes[2].inputs["Material"].default_value = material
    for index in range(1, len(nodes)):
        nodes[index].location = 200 * index, 0
        group.links.new(nodes[index - 1].outputs[0], nodes[index].inputs[0])
    return group


def result_of(scene: Scene | None) -> Scene:
    if scene is None or (scene.layout == Layout() and not scene.parts):
        raise InputError(" ".join(scene.notes) if scene and scene.notes else "The job found nothing to add here.")
    return scene
