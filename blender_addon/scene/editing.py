"""Writing primitives to their objects: new ones, and edits by a handle or the panel."""

import json
import math
from collections.abc import Callable
from dataclasses import replace

import bpy
import numpy as np
from bpy.types import Collection, Object
from mathutils import Matrix, Vector

from ..core.fittings import Swing
from ..core.layout import KINDS, Block, Opening, Point, Room, Wall, upright_pose
from ..core.meshes import block_mesh, wall_pose
from . import following, objects, reading
from .objects import unit


def write_wall(obj: Object, wall: Wall) -> None:
    held, metres = obj.roomwright, unit()
    held.length, held.height, held.thickness = wall.length / metres, wall.height / metres, wall.thickness / metres
    objects.place(obj, objects.in_units(wall_pose(wall)))


def write_opening(obj: Object, opening: Opening) -> None:
    """It does not take on its wall's scale, so that its own fields show its true size."""
    metres, (wide, _, tall) = unit(), obj.parent.matrix_world.to_scale()
    obj.roomwright.width, obj.roomwright.height = opening.width / metres, opening.height / metres
    obj.matrix_parent_inverse = Matrix.Diagonal((1 / abs(wide), 1.0, 1 / abs(tall), 1.0))
    obj.matrix_basis = Matrix.Translation((opening.along / metres, 0.0, opening.sill / metres))


def write_rings(obj: Object, room: Room) -> None:
    to_local = np.linalg.inv(reading.in_metres(obj.matrix_world)[[0, 1, 3]][:, [0, 1, 3]])
    rings = [np.array(ring) @ to_local[:2, :2].T + to_local[:2, 2] for ring in (room.outline, *room.holes)]
    obj.roomwright.rings = json.dumps([ring.round(6).tolist() for ring in rings])


def new_wall(wall: Wall, collection: Collection) -> Object:
    obj = objects.new("wall", "WALL", collection)
    write_wall(obj, wall)
    return obj


def new_opening(opening: Opening, swing: Swing, wall: Object, collection: Collection) -> Object:
    obj = objects.new(opening.kind, opening.kind.upper(), collection)
    obj.parent = wall
    obj.lock_location[1], obj.lock_rotation = True, (True, True, True)
    held = obj.roomwright
    held.opens_left, held.hinged_far, held.swing = swing.side > 0, swing.hinge > 0, math.radians(swing.angle)
    write_opening(obj, opening)
    return obj


def new_floor(room: Room, collection: Collection) -> Object:
    obj = objects.new(f"floor {room.purpose}".strip(), "FLOOR", collection)
    obj.roomwright.height, obj.roomwright.purpose = room.height / unit(), room.purpose
    objects.place(obj, objects.in_units(upright_pose(0.0, np.append(np.mean(room.outline, axis=0), room.z))))
    write_rings(obj, room)
    return obj


def new_block(block: Block, collection: Collection) -> Object:
    obj = objects.new(f"{block.kind} block".strip(), "BLOCK", collection)
    obj.roomwright.kind = block.kind if block.kind in KINDS else "AUTO"
    objects.fill(obj.data, {block.kind or "block": block_mesh(block.size)})
    objects.place(obj, objects.in_units(block.pose))
    return obj


def corner_mover(obj: Object) -> Callable[[dict[str, Point]], None]:
    """A function that puts ends ("a", "b") of a wall somewhere. Each call starts from the walls as they are now."""
    before = reading.structure(each for each in bpy.context.scene.objects if not each.library)
    walls, touched = before.layout.walls, set[int]()

    def move(targets: dict[str, Point]) -> None:
        moved = following.moved_corners(walls, walls[before.walls.index(obj)], targets)
        touched.update(old.id for old, new in zip(walls, moved, strict=True) if old != new)
        for id in touched:
            write_wall(before.walls[id], moved[id])
        for opening, target in zip(before.layout.openings, before.openings, strict=True):
            if opening.wall in touched:
                write_opening(target, _kept_in_place(opening, walls[opening.wall], moved[opening.wall]))

    return move


def _kept_in_place(opening: Opening, old: Wall, new: Wall) -> Opening:
    """As far as it was from the end that stayed, and within the wall."""
    along = opening.along + (new.length - old.length) * (old.b == new.b)
    margin = min(opening.width / 2 + new.thickness, opening.along, old.length - opening.along, new.length / 2)
    return replace(opening, along=min(max(along, margin), new.length - margin))


def end_of(obj: Object, end: str) -> Vector:
    return Vector(getattr(reading.wall_of(obj), end)) / unit()


def set_end(obj: Object, end: str, point: Point) -> None:
    if objects.role(obj) == "WALL" and reading.editable(obj):
        bpy.context.view_layer.update()
        corner_mover(obj)({end: (point[0] * unit(), point[1] * unit())})
        bpy.context.view_layer.update()  # so that floors have followed before the undo step is made
