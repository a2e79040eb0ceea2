"""The scene as the backend takes it: primitives and meshes in metres, as they stand after the artist's edits."""

import json
import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace

import bpy
import numpy as np
from bpy.types import Object
from mathutils import Matrix, Vector

from ..core.blocks import as_block, kind_of
from ..core.layout import KINDS, Block, Layout, Opening, Region, Ring, Room, Wall
from ..core.meshes import block_mesh
from ..core.scene import Mesh, Part, Scene
from . import objects
from .objects import FRONTS, OPENINGS, role, unit


@dataclass
class Reading:
    """A layout, and its objects: each primitive's id is its object's index."""

    layout: Layout = field(default_factory=Layout)
    walls: list[Object] = field(default_factory=list)
    openings: list[Object] = field(default_factory=list)
    rooms: list[Object] = field(default_factory=list)
    blocks: list[Object] = field(default_factory=list)


def editable(obj: Object) -> bool:
    """Whether a wall or floor still is a primitive. Once tilted or remodelled, it is an ordinary mesh."""
    up = obj.matrix_world.col[2].xyz
    return up.z > 0.9999 * up.length and obj.matrix_world.determinant() != 0 and not objects.remodelled(obj)


def wall_of(obj: Object, id: int = 0) -> Wall:
    held, matrix, metres = obj.roomwright, obj.matrix_world, unit()
    (xx, yx, _, x), (xy, yy, _, y), (_, _, zz, z), _ = matrix
    a, reach = (x * metres, y * metres), held.length * metres
    across = abs(xx * yy - xy * yx) / (math.hypot(xx, xy) or 1.0)
    b = a[0] + xx * reach, a[1] + xy * reach
    return Wall(id, a, b, z * metres, held.height * zz * metres, held.thickness * across * metres)


def in_wall(obj: Object) -> Matrix:
    """An opening's matrix in its wall's frame. Unlike `matrix_world`, it is never out of date."""
    return obj.matrix_parent_inverse @ obj.matrix_basis


def opening_of(obj: Object, wall: Wall, id: int = 0) -> Opening:
    held, local, host = obj.roomwright, in_wall(obj), obj.parent.roomwright
    wide, tall = wall.length / (host.length or 1.0), wall.height / (host.height or 1.0)
    along = min(max(local.translation.x * wide, 0.0), wall.length)
    width, height = held.width * local.col[0].xyz.length * wide, held.height * local.col[2].xyz.length * tall
    return Opening(id, held.role.lower(), wall.id, along, local.translation.z * tall, width, height)


def room_of(obj: Object, id: int = 0) -> Room:
    held, matrix, metres = obj.roomwright, obj.matrix_world, unit()
    (xx, yx, _, x), (xy, yy, _, y), (_, _, zz, z), _ = matrix

    def placed(ring: list[list[float]]) -> Ring:
        points = tuple(((xx * u + yx * v + x) * metres, (xy * u + yy * v + y) * metres) for u, v in ring)
        return points if xx * yy > xy * yx else points[::-1]

    outline, *holes = map(placed, json.loads(held.rings))
    return Room(id, outline, z * metres, held.height * zz * metres, 0.0, held.purpose, tuple(holes))


def structure(candidates: Iterable[Object]) -> Reading:
    """The walls, openings and floors among the objects, in their order."""
    roles = [(obj, role(obj)) for obj in candidates]
    reading = Reading(
        walls=[obj for obj, each in roles if each == "WALL" and editable(obj)],
        rooms=[obj for obj, each in roles if each == "FLOOR" and editable(obj)],
    )
    walls = {obj: wall_of(obj, id) for id, obj in enumerate(reading.walls)}
    reading.openings = [obj for obj, each in roles if each in OPENINGS and obj.parent in walls]
    openings = tuple(opening_of(obj, walls[obj.parent], id) for id, obj in enumerate(reading.openings))
    rooms = tuple(room_of(obj, id) for id, obj in enumerate(reading.rooms))
    reading.layout = Layout(tuple(walls.values()), openings, (), rooms)
    return reading


def primitives(candidates: list[Object]) -> Reading:
    """The structure, and a block for each block or piece. A block that shows stands for its piece."""
    reading, blocks, present = structure(candidates), [], set(candidates)
    for obj in candidates:
        stands = role(obj) == "BLOCK" or (role(obj) == "PIECE" and obj.roomwright.block not in present)
        if stands and (block := block_of(obj, len(reading.blocks))):
            reading.blocks.append(obj)
            blocks.append(block)
    reading.layout = replace(reading.layout, blocks=tuple(blocks))
    return reading


def block_matrix(piece: Object) -> Matrix:
    """Where a piece's hidden block belongs: it follows the piece, at its own scale."""
    held = piece.roomwright
    return piece.matrix_world @ held.to_block @ Matrix.Diagonal((*held.block.scale, 1.0))


def block_of(obj: Object, id: int) -> Block | None:
    """The upright cuboid that an object is, or that a piece fills."""
    if role(obj) != "PIECE":
        cube, part = obj, part_of(obj)
    elif cube := obj.roomwright.block:
        part = replace(part_of(cube), pose=in_metres(block_matrix(obj)))
    else:
        low, high = Vector(obj.bound_box[0]), Vector(obj.bound_box[6])
        base = Matrix.Translation((*(low + high).xy / 2, low.z))
        cube, part = obj, Part(obj.name, block_mesh(tuple(high - low)), in_metres(obj.matrix_world @ base))
    if not len(part.mesh.faces) or not (block := as_block(part, id)):
        return None
    held = cube.roomwright
    kind, quarters = kind_of(cube.name) if held.kind == "AUTO" else held.kind, FRONTS.index(held.front)
    (width, depth, height), angle = block.size, block.angle + quarters * math.pi / 2
    size = (depth, width, height) if quarters % 2 else block.size
    return replace(block, kind=kind if kind in KINDS else "", size=size, angle=angle, name=cube.name)


def region_of(settings: bpy.types.PropertyGroup) -> Region:
    metres = unit()
    centre, size = (tuple(value * metres for value in pair) for pair in (settings.centre, settings.size))
    return Region(centre, size, settings.angle, None if settings.find_floor else settings.z * metres)


def in_metres(matrix: Matrix) -> np.ndarray:
    pose = np.array(matrix, float)
    pose[:3] *= unit()
    return pose


def mesh_of(evaluated: Object, with_uvs: bool = False) -> Mesh:
    """With its modifiers applied. A point cloud has no faces."""
    if evaluated.type == "POINTCLOUD":
        return Mesh(objects.vertices_of(evaluated.data), np.empty((0, 3), np.int32))
    data = evaluated.data
    faces, uvs = np.empty((len(data.loop_triangles), 3), np.int32), None
    data.loop_triangles.foreach_get("vertices", faces.ravel())
    if with_uvs and data.uv_layers.active:
        corners, uvs = np.empty_like(faces), np.empty((len(data.loops), 2), np.float32)
        data.loop_triangles.foreach_get("loops", corners.ravel())
        data.uv_layers.active.uv.foreach_get("vector", uvs.ravel())
        uvs = uvs[corners]
    return Mesh(objects.vertices_of(data), faces, uvs)


def part_of(obj: Object) -> Part:
    evaluated = obj.evaluated_get(bpy.context.evaluated_depsgraph_get())
    return Part(obj.name, mesh_of(evaluated), in_metres(obj.matrix_world), kind_of(obj.name))


def geometry(wanted: Callable[[Object], bool], near: np.ndarray | None = None, with_uvs: bool = False) -> Scene:
    """The meshes and points of the wanted objects and of their instances. `near` is (2, 2): a box in plan."""
    parts, clouds, meshes = [], [np.empty((0, 3))], {}
    for instance in bpy.context.evaluated_depsgraph_get().object_instances:
        evaluated, owner = instance.object, (instance.parent if instance.is_instance else instance.object).original
        # A curve, text or metaball comes again as an instance, which is a mesh.
        if evaluated.type not in ("MESH", "POINTCLOUD") or not wanted(owner):
            continue
        pose = in_metres(instance.matrix_world)
        if near is not None:
            corners = np.array(evaluated.bound_box) @ pose[:2, :3].T + pose[:2, 3]
            if (corners.max(0) < near[0]).any() or (corners.min(0) > near[1]).any():
                continue
        if (key := evaluated.data.as_pointer()) not in meshes:
            meshes[key] = mesh_of(evaluated, with_uvs)
        part = Part(evaluated.name, meshes[key], pose, kind_of(evaluated.name))
        if len(part.mesh.faces):
            parts.append(part)
        else:
            clouds.append(part.placed().vertices)
    return Scene(parts=tuple(parts), points=np.concatenate(clouds))


def visible() -> list[Object]:
    """By name, so that the same scene gives the same request. A hidden door still makes its hole."""
    bpy.context.view_layer.update()
    shown = (obj for obj in bpy.context.view_layer.objects if obj.visible_get() or role(obj) in OPENINGS)
    return sorted(shown, key=lambda obj: obj.name)


def surroundings(reading: Reading, candidates: list[Object], near: np.ndarray) -> Scene:
    """The layout, and whatever else stands near. A parsed scan is left out: its edited layout stands for it."""
    skipped = {*reading.walls, *reading.openings, *reading.rooms, *reading.blocks}
    parsed = {name for obj in bpy.context.scene.objects if role(obj) == "SCAN" for name in sources(obj)}
    skipped |= {obj for obj in candidates if role(obj) in ("SCAN", "MARKER") or (reading.walls and obj.name in parsed)}
    repeated = {obj for obj in reading.walls if any(each.type in ("ARRAY", "MIRROR") for each in obj.modifiers)}
    wanted = set(candidates) - skipped | repeated
    return replace(geometry(wanted.__contains__, near), layout=reading.layout)


def sources(scan: Object) -> list[str]:
    return scan.roomwright.source.splitlines()
