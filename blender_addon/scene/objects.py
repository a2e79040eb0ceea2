"""Making, placing, hiding and removing Roomwright's objects, and telling what the artist has changed."""

import zlib
from collections import Counter
from collections.abc import Iterable

import bpy
import numpy as np
from bpy.types import Collection, Object
from mathutils import Matrix

from ..core.materials import colour
from ..core.scene import Mesh, merge

FORMAT = 1  # Objects of a later format are treated as ordinary meshes.
FRONTS = ("-Y", "+X", "+Y", "-X")  # each a quarter turn on from the last
OPENINGS = ("DOOR", "WINDOW")
SCAN_COLOURS = "scan colour"


def unit() -> float:
    """Metres in one Blender unit."""
    settings = bpy.context.scene.unit_settings
    return 1.0 if settings.system == "NONE" else settings.scale_length


def role(obj: Object | None) -> str:
    if obj is None or obj.type != "MESH" or not obj.is_property_set("roomwright", ghost=False):
        return "NONE"
    return obj.roomwright.role if obj.roomwright.version <= FORMAT else "NONE"


def by_uid() -> dict[int, Object]:
    """Session ids outlive an undo or a rename, which Python's references and names do not."""
    return {obj.session_uid: obj for obj in bpy.context.scene.objects}


def new(name: str, role: str, collection: Collection, mesh: bpy.types.Mesh | None = None) -> Object:
    obj = bpy.data.objects.new(name, mesh or bpy.data.meshes.new(name))
    obj.roomwright.version, obj.roomwright.role = FORMAT, role
    collection.objects.link(obj)
    return obj


def in_units(pose: np.ndarray) -> Matrix:
    """The matrix of an object whose mesh, like its place, has been turned from metres to Blender units."""
    matrix = Matrix(pose.tolist())
    matrix.translation = pose[:3, 3] / unit()
    return matrix


def place(obj: Object, matrix: Matrix) -> None:
    """Sets the world matrix exactly, under any parent."""
    if obj.parent:
        obj.matrix_parent_inverse = obj.parent.matrix_world.inverted_safe()
    obj.matrix_world = matrix
    obj.matrix_basis = matrix


def hide(obj: Object, hidden: bool) -> None:
    obj.hide_render = hidden
    obj.hide_viewport = False
    obj.hide_set(hidden)


def select_only(chosen: list[Object]) -> None:
    for obj in bpy.context.selected_objects:
        obj.select_set(False)
    for obj in chosen:
        obj.select_set(True)
    bpy.context.view_layer.objects.active = chosen[0]


def remove(objects: Iterable[Object], *others: bpy.types.ID) -> None:
    """With the meshes that only they use. Anything parented to them stays where it is."""
    doomed = set(objects)
    for obj in bpy.data.objects if doomed else ():
        if obj.parent in doomed and obj not in doomed:
            matrix, obj.parent = obj.matrix_world.copy(), None
            obj.matrix_world = matrix
    uses = Counter(obj.data for obj in doomed if obj.data)
    if everything := [*doomed, *others, *(mesh for mesh, count in uses.items() if mesh.users == count)]:
        bpy.data.batch_remove(everything)


def material(kind: str) -> bpy.types.Material:
    """Shared by name, so that the artist restyles every wall at once."""
    name = f"Roomwright {kind or 'plain'}"
    if made := bpy.data.materials.get(name):
        return made
    made, rgba = bpy.data.materials.new(name), colour(kind)
    made.diffuse_color, made.roughness = rgba, 0.1 if kind == "glass" else 0.6
    if made.node_tree is None:
        made.use_nodes = True
    inputs = next(node for node in made.node_tree.nodes if node.type == "BSDF_PRINCIPLED").inputs
    inputs["Base Color"].default_value, inputs["Alpha"].default_value = rgba, rgba[3]
    inputs["Roughness"].default_value = made.roughness
    return made


def fill(data: bpy.types.Mesh, meshes: dict[str, Mesh], matrix: Matrix | None = None) -> None:
    """Replaces the geometry by meshes in metres, a material slot each. Materials that are there stay.

    `matrix` takes them to the object's frame. Without it, they are only turned to Blender units.
    """
    whole = merge(list(meshes.values()))
    frame = np.diag([1 / unit()] * 3 + [1.0]) if matrix is None else np.array(matrix)
    order = slice(None, None, -1 if np.linalg.det(frame) < 0 else 1)
    data.clear_geometry()
    set_vertices(data, whole.vertices @ frame[:3, :3].T + frame[:3, 3])
    data.loops.add(whole.faces.size)
    data.polygons.add(len(whole.faces))
    data.loops.foreach_set("vertex_index", whole.faces[:, order].astype(np.int32).ravel())
    data.polygons.foreach_set("loop_start", np.arange(0, whole.faces.size, 3, dtype=np.int32))
    uvs = [mesh.uvs for mesh in meshes.values() if mesh.uvs is not None]
    if len(whole.faces) and len(uvs) == len(meshes):
        layer = data.attributes.new("UVMap", "FLOAT2", "CORNER")
        layer.data.foreach_set("vector", np.concatenate(uvs)[:, order].astype(np.float32).ravel())
        data.uv_layers.active_index = 0
    for kind in list(meshes)[len(data.materials) :]:
        data.materials.append(material(kind))
    if len(meshes) > 1:
        slots = np.repeat(np.arange(len(meshes), dtype=np.int32), [len(mesh.faces) for mesh in meshes.values()])
        data.polygons.foreach_set("material_index", slots)
    data.update(calc_edges=True)
    data.shade_flat()
    data.roomwright.shape = _shape_of(data)


def set_vertices(data: bpy.types.Mesh, vertices: np.ndarray) -> None:
    if len(vertices):
        data.vertices.add(len(vertices))
        data.attributes["position"].data.foreach_set("vector", vertices.astype(np.float32).ravel())


def vertices_of(data: bpy.types.Mesh) -> np.ndarray:
    """Of a mesh or a point cloud."""
    if (positions := data.attributes.get("position")) is None:
        return np.empty((0, 3), np.float32)
    vertices = np.empty((len(positions.data), 3), np.float32)
    positions.data.foreach_get("vector", vertices.ravel())
    return vertices


def checksum(value: object) -> int:
    """Never 0, which stands for none."""
    return zlib.crc32(value if isinstance(value, bytes) else repr(value).encode()) >> 1 or 1


def _shape_of(data: bpy.types.Mesh) -> int:
    return checksum(vertices_of(data).tobytes())


def remodelled(obj: Object) -> bool:
    """Whether the artist has changed or replaced a mesh that Roomwright built. Such a mesh is never built again."""
    return bool(obj.data.vertices) and obj.data.roomwright.shape != _shape_of(obj.data)


def _as_it_stands(obj: Object) -> int:
    held = obj.roomwright
    transform = (*obj.location, *obj.rotation_euler, *obj.scale)
    sizes = held.length, held.height, held.thickness, held.width
    choices = held.kind, held.front, held.swing, held.opens_left, held.hinged_far
    return checksum((transform, sizes, choices, len(obj.modifiers)))


def pinned(obj: Object) -> bool:
    """A piece is also pinned by its block."""
    if role(obj) == "NONE" or obj.roomwright.as_made != _as_it_stands(obj) or remodelled(obj):
        return True
    return bool(block := obj.roomwright.block) and block.roomwright.as_made != _as_it_stands(block)


def pin(obj: Object, value: bool) -> None:
    obj.roomwright.as_made = 0 if value else _as_it_stands(obj)
    if block := not value and obj.roomwright.block:
        block.roomwright.as_made = _as_it_stands(block)
