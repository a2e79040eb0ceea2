"""The Extend tool: dragging a rectangle on the floor."""

from itertools import product
from typing import ClassVar

import bpy
import numpy as np
from bpy.props import FloatVectorProperty
from mathutils import Vector

from ..core.layout import Region, as_point, turn
from ..link import jobs
from ..scene import reading
from ..scene.objects import unit
from . import handles, snapping


class DrawRegion(bpy.types.Operator):
    """Drag the rectangle that Extend fills. It lines up with the nearest wall. Hold Ctrl not to snap"""

    bl_idname = "roomwright.draw_region"
    bl_label = "Drag Region"
    bl_options: ClassVar = {"UNDO", "INTERNAL", "BLOCKING"}

    region: FloatVectorProperty(name="Region", description="For scripts: X0, Y0, X1, Y1 in Blender units", size=4)

    def execute(self, context: bpy.types.Context) -> set[str]:
        handles.set_region(context, Region.between(*(value * unit() for value in self.region)))
        return {"FINISHED"}

    def _spanned(self, second: Vector, reach: float) -> Region:
        corners = np.array([self._first.xy, second.xy]) @ turn(self._angle)
        for corner, axis in product((0, 1), (0, 1)):
            corners[corner, axis] += self._guides.pull(
                self._angle, axis, [corners[corner, axis]], tuple(corners[:, 1 - axis]), reach
            )
        return Region(as_point(turn(self._angle) @ corners.mean(0)), as_point(np.ptp(corners, axis=0)), self._angle)

    def invoke(self, context: bpy.types.Context, event: bpy.types.Event) -> set[str]:
        settings, (x, y) = context.scene.roomwright.extend, snapping.pressed_at(event)
        pixel = x - context.region.x, y - context.region.y
        self._z, pointed = snapping.floor_height(context, pixel)
        if not (point := snapping.on_floor(context, pixel, self._z)):
            self.report({"WARNING"}, "The floor is not under the mouse. Look at the scene from above.")
            return {"CANCELLED"}
        jobs.warm("extend", settings.style)
        self._before = reading.region_of(settings), settings.z, settings.find_floor
        self._guides = snapping.Guides.of(context, self._z, set())
        self._angle = self._guides.heading(point)
        self._first = point
        settings.z, settings.find_floor, settings.size = self._z / unit(), not pointed, (0, 0)
        context.workspace.status_text_set("Ctrl: do not snap     Esc: cancel")
        context.window_manager.modal_handler_add(self)
        return {"RUNNING_MODAL"}

    def modal(self, context: bpy.types.Context, event: bpy.types.Event) -> set[str]:
        settings, pixel = context.scene.roomwright.extend, (event.mouse_region_x, event.mouse_region_y)
        context.area.tag_redraw()
        if event.type in ("MOUSEMOVE", "LEFTMOUSE") and (point := snapping.on_floor(context, pixel, self._z)):
            handles.set_region(context, self._spanned(point, 0.0 if event.ctrl else snapping.reach(context, point)))
        released = (event.type, event.value) == ("LEFTMOUSE", "RELEASE")
        if not released and event.type not in ("ESC", "RIGHTMOUSE"):
            return {"RUNNING_MODAL"}
        context.workspace.status_text_set(None)
        if released and min(settings.size) * unit() >= handles.SMALLEST:
            return {"FINISHED"}
        region, settings.z, settings.find_floor = self._before
        handles.set_region(context, region)
        return {"CANCELLED"}


class ExtendTool(bpy.types.WorkSpaceTool):
    bl_space_type = "VIEW_3D"
    bl_context_mode = "OBJECT"
    bl_idname = handles.TOOL
    bl_label = "Extend"
    bl_description = "Drag a region on the floor, adjust it, and press Enter to fill it with rooms"
    bl_icon = "ops.mesh.primitive_grid_add_gizmo"
    bl_cursor = "CROSSHAIR"
    bl_keymap = (
        (DrawRegion.bl_idname, {"type": "LEFTMOUSE", "value": "CLICK_DRAG", "any": True}, None),
        ("roomwright.extend", {"type": "RET", "value": "PRESS"}, None),
        ("roomwright.extend", {"type": "NUMPAD_ENTER", "value": "PRESS"}, None),
    )

    def draw_settings(context: bpy.types.Context, layout: bpy.types.UILayout, tool: bpy.types.WorkSpaceTool) -> None:
        layout.prop(context.scene.roomwright.extend, "level", expand=True)
        draw_actions(context, layout)


def draw_actions(context: bpy.types.Context, layout: bpy.types.UILayout) -> None:
    settings = context.scene.roomwright.extend
    row = layout.row()
    row.enabled = min(settings.size) > 0
    row.operator("roomwright.extend", icon="PLAY")
    if settings.draft:
        row = layout.row(align=True)
        row.operator("roomwright.reroll", icon="FILE_REFRESH")
        row.operator("roomwright.keep", icon="CHECKMARK")
        row.operator("roomwright.discard", icon="TRASH")


classes = (DrawRegion,)


def register() -> None:
    if not bpy.app.background:
        bpy.utils.register_tool(ExtendTool, separator=True)


def unregister() -> None:
    if not bpy.app.background:
        bpy.utils.unregister_tool(ExtendTool)
