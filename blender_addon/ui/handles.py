"""What can be dragged on the region, a wall or an opening. Places are in metres."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import bpy
import numpy as np
from bpy.types import Object
from mathutils import Vector

from ..core.layout import Opening, Point, Region, Wall, as_point, turn
from ..scene import drafts, editing, reading
from ..scene.objects import OPENINGS, role, unit
from .snapping import UP, Guides

TOOL = "roomwright.extend_tool"
SMALLEST = 0.1  # m: a side of the region, an opening or a wall

# drag(where the handle is wanted, how far it may snap)
Drag = Callable[[Vector, float], None]


@dataclass(frozen=True)
class Handle:
    name: str
    place: Vector
    direction: Vector | None  # the line that it slides on. None: anywhere on its level
    grab: Callable[[], Drag]  # each call of the Drag starts from the state at the grab


def tool_is_active(context: bpy.types.Context) -> bool:
    tool = context.workspace and context.workspace.tools.from_space_view3d_mode("OBJECT", create=False)
    return bool(tool) and tool.idname == TOOL and context.mode == "OBJECT"


def shown(context: bpy.types.Context) -> list[Handle]:
    """The region's in the Extend tool, and otherwise the active object's."""
    return of_region(context) if tool_is_active(context) else of_object(context)


def of_object(context: bpy.types.Context) -> list[Handle]:
    obj = context.object
    if context.mode != "OBJECT" or role(obj) not in ("WALL", *OPENINGS) or obj.library or not obj.select_get():
        return []
    wall = obj if role(obj) == "WALL" else obj.parent
    if role(wall) != "WALL" or not reading.editable(wall):
        return []
    return _of_wall(context, obj) if obj == wall else _of_opening(obj)


def _flat(xy: np.ndarray | Point, z: float = 0.0) -> Vector:
    return Vector((*xy, z))


def region_guides(context: bpy.types.Context, z: float) -> Guides:
    """Not the draft's walls, which a re-roll is about to replace."""
    return Guides.of(context, z, drafts.rerollable())


def set_region(context: bpy.types.Context, region: Region) -> None:
    settings = context.scene.roomwright.extend
    settings.centre, settings.size = np.divide(region.centre, unit()), np.divide(region.size, unit())
    settings.angle = region.angle


def of_region(context: bpy.types.Context) -> list[Handle]:
    settings = context.scene.roomwright.extend
    region, z = reading.region_of(settings), settings.z * unit()
    if not min(region.size) > 0:
        return []
    axes, half = turn(region.angle), np.array(region.size) / 2
    middle = np.array(region.centre) @ axes

    def side(axis: int, sign: int, guides: Guides, point: Vector, reach: float) -> None:
        value, fixed = (point.xy[:] @ axes)[axis], middle[axis] - sign * half[axis]
        across = middle[1 - axis] - half[1 - axis], middle[1 - axis] + half[1 - axis]
        value += guides.pull(region.angle, axis, [value], across, reach)
        size, centre = half * 2, middle.copy()
        size[axis] = max((value - fixed) * sign, SMALLEST)
        centre[axis] = fixed + sign * size[axis] / 2
        set_region(context, Region(as_point(axes @ centre), as_point(size), region.angle))

    def move(guides: Guides, point: Vector, reach: float) -> None:
        centre = point.xy[:] @ axes
        spans = [(centre[axis] - half[axis], centre[axis] + half[axis]) for axis in (0, 1)]
        centre += [guides.pull(region.angle, axis, list(spans[axis]), spans[1 - axis], reach) for axis in (0, 1)]
        set_region(context, replace(region, centre=as_point(axes @ centre)))

    def spin(guides: Guides, point: Vector, reach: float) -> None:
        angle = math.atan2(point.y - region.centre[1], point.x - region.centre[0]) - math.atan2(half[1], half[0])
        set_region(context, replace(region, angle=guides.angle(angle) if reach else angle))

    def grab(drag: Callable, *given: int) -> Callable[[], Drag]:
        return lambda: partial(drag, *given, region_guides(context, z))

    centre = _flat(region.centre, z)
    handles = [Handle("move", centre, None, grab(move)), Handle("turn", _flat(region.corners[2], z), None, grab(spin))]
    for name, axis, sign in (("-y", 1, -1), ("+x", 0, 1), ("+y", 1, 1), ("-x", 0, -1)):
        outward = _flat(axes[:, axis] * sign)
        handles.append(Handle(name, centre + outward * half[axis], outward, grab(side, axis, sign)))
    return handles


def _of_wall(context: bpy.types.Context, obj: Object) -> list[Handle]:
    wall = reading.wall_of(obj)
    middle, left, top = wall.at(wall.length / 2), _flat(wall.axes[1]), wall.z + wall.height

    def corner(end: str) -> Drag:
        move, guides = editing.corner_mover(obj), Guides.of(context, wall.z, set())
        return lambda point, reach: move({end: as_point(turn(wall.angle) @ guides.point(wall.angle, point, reach))})

    def push() -> Drag:
        move, guides = editing.corner_mover(obj), Guides.of(context, wall.z, set())

        def drag(point: Vector, reach: float) -> None:
            shift = (guides.point(wall.angle, point, reach) - middle @ turn(wall.angle))[1]
            move({"a": wall.at(0, shift), "b": wall.at(wall.length, shift)})

        return drag

    def resize(name: str, size: Callable[[Vector], float]) -> Drag:
        scale = getattr(obj.roomwright, name) / getattr(wall, name) if getattr(wall, name) else 1 / unit()
        return lambda point, reach: setattr(obj.roomwright, name, size(point) * scale)

    return [
        Handle("start", _flat(wall.a, wall.z), None, partial(corner, "a")),
        Handle("end", _flat(wall.b, wall.z), None, partial(corner, "b")),
        Handle("push", _flat(middle, wall.z), left, push),
        Handle("height", _flat(middle, top), UP, partial(resize, "height", lambda p: max(p.z - wall.z, SMALLEST))),
        Handle(
            "thickness",
            _flat(wall.at(wall.length / 4, wall.thickness / 2), top),
            left,
            partial(resize, "thickness", lambda point: max(2 * wall.local(point.xy[:])[1], 0.0)),
        ),
    ]


def _of_opening(obj: Object) -> list[Handle]:
    wall = reading.wall_of(obj.parent)
    opening, along = reading.opening_of(obj, wall), _flat(wall.axes[0])
    start, stop = opening.along - opening.width / 2, opening.along + opening.width / 2
    low, high = opening.sill, opening.sill + opening.height

    def spanning(start: float, stop: float, low: float, high: float) -> Opening:
        return replace(opening, along=(start + stop) / 2, width=stop - start, sill=low, height=high - low)

    def handle(name: str, x: float, z: float, direction: Vector, change: Callable[[float, float], Opening]) -> Handle:
        def drag(point: Vector, reach: float) -> None:
            editing.write_opening(obj, change(*_in_wall(wall, point)))

        return Handle(name, _flat(wall.at(x), wall.z + z), direction, lambda: drag)

    def slid(x: float, z: float) -> Opening:
        return replace(opening, along=min(max(x, opening.width / 2), wall.length - opening.width / 2))

    level = (low + high) / 2
    handles = [
        handle("slide", opening.along, level, along, slid),
        handle("left", start, level, -along, lambda x, z: spanning(min(x, stop - SMALLEST), stop, low, high)),
        handle("right", stop, level, along, lambda x, z: spanning(start, max(x, start + SMALLEST), low, high)),
        handle("top", opening.along, high, UP, lambda x, z: spanning(start, stop, low, max(z, low + SMALLEST))),
        handle("sill", opening.along, low, -UP, lambda x, z: spanning(start, stop, min(z, high - SMALLEST), high)),
    ]
    return handles if opening.kind == "window" else handles[:-1]


def _in_wall(wall: Wall, point: Vector) -> Point:
    """The nearest place on the wall: how far along it, and how far up."""
    return min(max(wall.local(point.xy[:])[0], 0.0), wall.length), min(max(point.z - wall.z, 0.0), wall.height)
