"""Keeps the meshes of walls, openings and floors in step with their objects, however those were changed."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from itertools import chain

import bpy
from bpy.app.handlers import persistent
from bpy.types import Object
from mathutils import Matrix

from ..core.fittings import Swing
from ..core.joints import Cuts, wall_cuts
from ..core.layout import Opening, Room, Wall
from ..core.meshes import floor_mesh, opening_meshes, wall_mesh
from ..core.scene import Mesh, Part
from . import editing, following, objects, reading
from .objects import OPENINGS, role, unit
from .reading import Reading

STRUCTURAL = ("WALL", "FLOOR", *OPENINGS)

# The last state seen, by session id, which tells what has moved since.
_walls: dict[int, Wall] = {}
_floors: dict[int, Matrix] = {}
_seen: tuple = ()
_busy = False


def builds(read: Reading) -> Iterator[tuple[Object, Callable[[], None]]]:
    """Each object, with a function that brings its mesh up to date."""
    held = defaultdict(list)
    for obj, opening in zip(read.openings, read.layout.openings, strict=True):
        held[opening.wall].append((obj, opening))
    for obj, wall, cuts in zip(read.walls, read.layout.walls, wall_cuts(read.layout.walls), strict=True):
        openings = [opening for _, opening in held[wall.id]]
        to_local = ((obj.matrix_world.to_3x3() * unit()).inverted() @ Matrix.Rotation(wall.angle, 3, "Z")).to_4x4()
        sizes = [wall.height, wall.thickness, *chain(cuts[:4], *cuts.gaps, *sorted(map(_sizes, openings)))]
        yield obj, partial(_build, obj, sizes, to_local, partial(_wall_meshes, wall, cuts, openings))
        for child, opening in held[wall.id]:
            keep = child.roomwright
            swing = Swing(1 if keep.opens_left else -1, 1 if keep.hinged_far else -1, round(math.degrees(keep.swing)))
            frame = reading.in_wall(child).inverted_safe() @ to_local
            frame @= Matrix.Translation((opening.along, 0.0, opening.sill))
            sizes = [opening.width, opening.height, wall.thickness, *swing]
            yield child, partial(_build, child, sizes, frame, partial(opening_meshes, opening, wall.thickness, swing))
    for obj, room in zip(read.rooms, read.layout.rooms, strict=True):
        yield obj, partial(_build_floor, obj, room)


def _sizes(opening: Opening) -> tuple[float, ...]:
    return opening.along, opening.sill, opening.width, opening.height


def _wall_meshes(wall: Wall, cuts: Cuts, openings: list[Opening]) -> dict[str, Mesh]:
    return {"wall": wall_mesh(wall, cuts, openings)}


def _build_floor(obj: Object, room: Room) -> None:
    def meshes() -> dict[str, Mesh]:
        x, y, z = obj.matrix_world.translation * unit()
        mesh, pose = floor_mesh(room)
        pose[:3, 3] -= x, y, z
        return {"floor": Part("", mesh, pose).placed()}

    to_local = (obj.matrix_world.to_3x3() * unit()).inverted().to_4x4()
    _build(obj, [objects.checksum(obj.roomwright.rings)], to_local, meshes)


def _build(obj: Object, sizes: list[float], to_local: Matrix, meshes: Callable[[], dict[str, Mesh]]) -> None:
    numbers = [*sizes, *(value for row in to_local for value in row)]
    recipe = objects.checksum([round(value * 10_000) for value in numbers])
    if recipe == obj.data.roomwright.recipe or obj.library or obj.data.library or obj.mode != "OBJECT":
        return
    if not objects.remodelled(obj):
        if obj.data.users > 1:
            obj.data = obj.data.copy()
        objects.fill(obj.data, meshes(), to_local)
        obj.data.roomwright.recipe = recipe


def sync() -> None:
    """Running it again changes nothing, so an undo step may be made before it or after."""
    global _walls, _floors, _seen
    # Blender does not place a disabled object, so its matrix may be any. An opening is read from its own fields.
    depsgraph = bpy.context.view_layer.depsgraph
    ours = (obj for obj in bpy.context.scene.objects if role(obj) in STRUCTURAL)
    everything = [obj for obj in ours if role(obj) in OPENINGS or obj.evaluated_get(depsgraph).is_evaluated]
    read = reading.structure(everything)
    walls = {obj.session_uid: replace(wall, id=0) for obj, wall in zip(read.walls, read.layout.walls, strict=True)}
    moves = [(old, new) for uid, new in walls.items() if (old := _walls.get(uid, new)).a != new.a or old.b != new.b]
    if moves and _seen[:2] == _scene_now()[:2]:
        rooms = (_followed(obj, room, moves) for obj, room in zip(read.rooms, read.layout.rooms, strict=True))
        read.layout = replace(read.layout, rooms=tuple(rooms))
    for _, build in builds(read):
        build()
    for obj in everything:
        if role(obj) in OPENINGS and obj.parent is None:  # Its wall is deleted. A new parent brings it back.
            _build(obj, [], Matrix(), dict)
    _walls, _floors, _seen = walls, {obj.session_uid: obj.matrix_world.copy() for obj in read.rooms}, _scene_now()


def _followed(obj: Object, room: Room, moves: list[following.Move]) -> Room:
    if obj.library or _floors.get(obj.session_uid) != obj.matrix_world:
        return room
    near = [(old, new) for old, new in moves if abs(old.z - room.z) < 1]
    outline, *holes = (following.followed(ring, near) for ring in (room.outline, *room.holes))
    if (moved := replace(room, outline=outline, holes=tuple(holes))) != room:
        editing.write_rings(obj, moved)
    return moved


def _scene_now() -> tuple:
    return bpy.context.scene.session_uid, unit(), len(bpy.context.scene.objects)


@persistent
def _on_update(scene: bpy.types.Scene, depsgraph: bpy.types.Depsgraph) -> None:
    global _busy
    if _busy or depsgraph.mode != "VIEWPORT" or scene != bpy.context.scene:
        return
    changed = (update.id.original for update in depsgraph.updates if isinstance(update.id, Object))
    if _seen != _scene_now() or any(role(obj) in STRUCTURAL for obj in changed):
        _busy = True
        try:
            sync()
        finally:
            _busy = False


@persistent
def _forget(*_: object) -> None:
    """After an undo or a load, nothing has moved: the state is another one."""
    global _walls, _floors, _seen
    _walls, _floors, _seen = {}, {}, ()


@persistent
def refresh(*_: object) -> None:
    """`sync`, for a caller that may have moved objects since Blender last placed them."""
    bpy.context.view_layer.update()
    sync()


handlers = (
    ("depsgraph_update_post", _on_update),
    *((f"{event}_pre", _forget) for event in ("undo", "redo", "load")),
    *((f"{event}_post", refresh) for event in ("undo", "redo", "load")),
)
unregister = _forget
