"""What is drawn over the viewport and is no object: the region, a job's preview, and the points of scans."""

from functools import lru_cache
from typing import Any

import blf
import bpy
import gpu
import numpy as np
from bpy.app.handlers import persistent
from bpy_extras.view3d_utils import location_3d_to_region_2d
from gpu_extras.batch import batch_for_shader
from mathutils import Vector

from ..core.scene import Scene
from ..link import jobs
from ..scene import objects, reading
from ..scene.objects import SCAN_COLOURS, role, unit
from . import handles

ORANGE, OPEN = (1.0, 0.6, 0.1), (0.55, 0.75, 1.0)
POINT_SHADER = "POINT_FLAT_COLOR" if bpy.app.version >= (4, 5) else "FLAT_COLOR"

_handles: list[Any] = []


def _region_corners(context: bpy.types.Context) -> list[Vector]:
    settings = context.scene.roomwright.extend
    if not (min(settings.size) > 0 and handles.tool_is_active(context)):
        return []
    return [Vector((*corner / unit(), settings.z)) for corner in reading.region_of(settings).corners]


def _draw(name: str, kind: str, corners: list[Vector], **uniforms: Any) -> None:
    shader = gpu.shader.from_builtin(name)
    shader.bind()
    for uniform, value in uniforms.items():
        shader.uniform_float(uniform, value)
    batch_for_shader(shader, kind, {"pos": corners}).draw(shader)


def _coloured(name: str, kind: str, points: np.ndarray, colours: np.ndarray) -> tuple[Any, Any]:
    shader, rgba = gpu.shader.from_builtin(name), np.ones((len(points), 4), np.float32)
    rgba[:, :3] = colours
    return shader, batch_for_shader(shader, kind, {"pos": points.astype(np.float32), "color": rgba})


@lru_cache(maxsize=1)
def _sketch_batch(sketch: Scene) -> tuple[Any, Any]:
    return _coloured("FLAT_COLOR", "TRIS", sketch.points / unit(), np.asarray(sketch.colours) / 255)


@lru_cache(maxsize=32)
def _scan_batch(name: str, uid: int, count: int) -> tuple[Any, Any]:
    data, colours = bpy.data.objects[name].data, np.full((count, 4), 0.5, np.float32)
    if (held := data.color_attributes.get(SCAN_COLOURS)) and held.domain == "POINT":
        held.data.foreach_get("color", colours.ravel())
    return _coloured(POINT_SHADER, "POINTS", objects.vertices_of(data), colours[:, :3] ** (1 / 2.2))


def _draw_scene() -> None:
    context = bpy.context
    gpu.state.depth_test_set("LESS_EQUAL")
    gpu.state.depth_mask_set(True)
    gpu.state.point_size_set(3 * context.preferences.system.pixel_size)
    group = bpy.data.node_groups.get("Roomwright points")  # only a file with a scan has it
    for obj in context.visible_objects if group else ():
        if obj.modifiers and role(obj) == "SCAN" and obj.mode == "OBJECT" and obj.data.vertices:
            with gpu.matrix.push_pop():
                gpu.matrix.multiply_matrix(obj.matrix_world)
                shader, batch = _scan_batch(obj.name, obj.session_uid, len(obj.data.vertices))
                batch.draw(shader)
    if jobs.current and jobs.current.sketch and len(jobs.current.sketch.points):
        shader, batch = _sketch_batch(jobs.current.sketch)
        batch.draw(shader)
    gpu.state.depth_mask_set(False)
    gpu.state.depth_test_set("NONE")
    if corners := _region_corners(context):
        gpu.state.blend_set("ALPHA")
        if not (context.scene.roomwright.extend.draft or jobs.current):
            _draw("UNIFORM_COLOR", "TRIS", [corners[i] for i in (0, 1, 2, 0, 2, 3)], color=(*ORANGE, 0.16))
        line = {"viewportSize": gpu.state.viewport_get()[2:], "lineWidth": 2 * context.preferences.system.pixel_size}
        for side, is_open in enumerate(context.scene.roomwright.extend.open_edges):
            ends = [corners[side], corners[(side + 1) % 4]]
            _draw("POLYLINE_UNIFORM_COLOR", "LINES", ends, color=(*(OPEN if is_open else ORANGE), 1.0), **line)
        gpu.state.blend_set("NONE")


def length_text(metres: float) -> str:
    """In the scene's units."""
    settings = bpy.context.scene.unit_settings
    if settings.system == "NONE":
        return f"{metres:.2f}"
    per_metre = {"MILLIMETERS": (1000, "mm"), "CENTIMETERS": (100, "cm"), "INCHES": (1 / 0.0254, '"')}
    if named := per_metre.get(settings.length_unit):
        return f"{metres * named[0]:.0f} {named[1]}"
    split = settings.system == "IMPERIAL"
    return bpy.utils.units.to_string(settings.system, "LENGTH", metres, precision=3, split_unit=split)


def _draw_sizes() -> None:
    context = bpy.context
    if not (corners := _region_corners(context)):
        return
    scale = context.preferences.system.ui_scale
    blf.size(0, 15 * scale)
    blf.color(0, 1, 1, 1, 1)
    blf.enable(0, blf.SHADOW)
    blf.shadow(0, 6, 0, 0, 0, 1)
    for a, b in (corners[:2], corners[1:3]):
        if pixel := location_3d_to_region_2d(context.region, context.region_data, a.lerp(b, 0.25)):
            text = length_text((b - a).length * unit())
            blf.position(0, pixel.x - blf.dimensions(0, text)[0] / 2, pixel.y - 5 * scale, 0)
            blf.draw(0, text)
    blf.disable(0, blf.SHADOW)


@persistent
def _forget(*_: object) -> None:
    _scan_batch.cache_clear()
    _sketch_batch.cache_clear()


handlers = (("load_post", _forget), ("undo_post", _forget), ("redo_post", _forget))


def register() -> None:
    for draw, stage in ((_draw_scene, "POST_VIEW"), (_draw_sizes, "POST_PIXEL")):
        _handles.append(bpy.types.SpaceView3D.draw_handler_add(draw, (), "WINDOW", stage))


def unregister() -> None:
    while _handles:
        bpy.types.SpaceView3D.draw_handler_remove(_handles.pop(), "WINDOW")
    _forget()
