"""The handles on screen, and the one operator that drags any of them."""

import math
from itertools import pairwise
from typing import ClassVar

import bpy
from bpy.props import FloatVectorProperty, StringProperty
from bpy_extras.view3d_utils import location_3d_to_region_2d
from mathutils import Matrix, Vector

from ..scene.objects import unit
from . import handles, snapping

MOST_HANDLES = 6
RADIUS = 13  # pixels
HINTS = {
    "move": "Move the region",
    "turn": "Turn the region",
    "start": "Move this corner",
    "end": "Move this corner",
    "push": "Push the wall sideways. The walls that meet it follow",
    "slide": "Slide it along its wall",
}


def _arc(inner: float, outer: float, turns: float = 1.0) -> list[tuple[float, float, float]]:
    rim = [(math.cos(angle), math.sin(angle)) for angle in (turns * math.tau * step / 20 for step in range(21))]
    quads = [[(x * radius, y * radius, 0.0) for x, y in pair for radius in (inner, outer)] for pair in pairwise(rim)]
    return [quad[corner] for quad in quads for corner in (0, 1, 2, 2, 1, 3)]


_ARROW = [(0.0, 0.9, 0.0), (0.0, -0.9, 0.0), (1.5, 0.0, 0.0)]
SHAPES = {
    "dot": _arc(0.0, 0.75),
    "arrow": _ARROW,
    "both ways": [(side * (x * 0.8 + 0.2), y * 0.8, z) for side in (1, -1) for x, y, z in _ARROW],
    "ring": [*_arc(0.6, 1.0, 0.75), (0.0, -0.3, 0.0), (0.0, -1.3, 0.0), (0.75, -0.8, 0.0)],
}


def _shape(handle: handles.Handle) -> str:
    special = {"turn": "ring", "push": "both ways", "slide": "both ways"}
    return special.get(handle.name, "dot" if handle.direction is None else "arrow")


class DragHandle(bpy.types.Operator):
    """Drag a handle of the region, or of the active wall, door or window. Hold Ctrl not to snap"""

    bl_idname = "roomwright.drag_handle"
    bl_label = "Drag Handle"
    bl_options: ClassVar = {"UNDO", "INTERNAL", "BLOCKING"}

    handle: StringProperty(name="Handle", description="Such as +x, move, turn, start, end, push, height or slide")
    to: FloatVectorProperty(name="To", description="Where a script puts it, in Blender units", subtype="TRANSLATION")

    @classmethod
    def description(cls, context: bpy.types.Context, properties: bpy.types.OperatorProperties) -> str:
        return HINTS.get(properties.handle, "Drag to resize")

    def _found(self, context: bpy.types.Context) -> handles.Handle | None:
        context.view_layer.update()
        every = (*handles.of_region(context), *handles.of_object(context))
        if not (found := next((handle for handle in every if handle.name == self.handle), None)):
            self.report({"ERROR"}, f"There is no handle '{self.handle}'. Select a wall, a door or a window.")
        return found

    def execute(self, context: bpy.types.Context) -> set[str]:
        if not (handle := self._found(context)):
            return {"CANCELLED"}
        handle.grab()(self.to * unit(), 0.0)
        context.view_layer.update()
        return {"FINISHED"}

    def _pointed(self, context: bpy.types.Context, x: int, y: int) -> Vector | None:
        handle, pixel = self._handle, (x - context.region.x, y - context.region.y)
        if handle.direction is None:
            return snapping.on_floor(context, pixel, handle.place.z)
        return snapping.on_line(context, pixel, handle.place, handle.direction)

    def invoke(self, context: bpy.types.Context, event: bpy.types.Event) -> set[str]:
        if not (handle := self._found(context)):
            return {"CANCELLED"}
        self._handle, self._drag = handle, handle.grab()
        self._offset = handle.place - (self._pointed(context, *snapping.pressed_at(event)) or handle.place)
        context.workspace.status_text_set("Ctrl: do not snap     Esc: cancel")
        context.window_manager.modal_handler_add(self)
        return {"RUNNING_MODAL"}

    def modal(self, context: bpy.types.Context, event: bpy.types.Event) -> set[str]:
        outcome = {"RUNNING_MODAL"}
        if event.type in ("ESC", "RIGHTMOUSE"):
            self._drag(self._handle.place, 0.0)
            outcome = {"CANCELLED"}
        elif (event.type, event.value) == ("LEFTMOUSE", "RELEASE"):
            outcome = {"FINISHED"}
        elif event.type == "MOUSEMOVE" and (point := self._pointed(context, event.mouse_x, event.mouse_y)):
            self._drag(point + self._offset, 0.0 if event.ctrl else snapping.reach(context, point))
        if outcome != {"RUNNING_MODAL"}:
            context.view_layer.update()
            context.workspace.status_text_set(None)
        context.area.tag_redraw()
        return outcome


class Grip(bpy.types.Gizmo):
    """A flat shape that faces the viewer, and is picked if it is the nearest to the mouse."""

    bl_idname = "ROOMWRIGHT_GT_grip"

    def setup(self) -> None:
        self.shapes = {name: self.new_custom_shape("TRIS", corners) for name, corners in SHAPES.items()}
        self.shape = "dot"

    def draw(self, context: bpy.types.Context) -> None:
        self.draw_custom_shape(self.shapes[self.shape])

    def test_select(self, context: bpy.types.Context, location: tuple[int, int]) -> int:
        def distance(grip: bpy.types.Gizmo) -> float:
            pixel = location_3d_to_region_2d(context.region, context.region_data, grip.matrix_basis.translation)
            return math.dist(pixel, location) if pixel and not grip.hide else math.inf

        reach = 1.4 * RADIUS * context.preferences.system.ui_scale
        return 0 if distance(self) <= min(reach, *map(distance, self.group.gizmos)) else -1


class Grips(bpy.types.GizmoGroup):
    bl_idname = "ROOMWRIGHT_GGT_grips"
    bl_label = "Roomwright Handles"
    bl_space_type = "VIEW_3D"
    bl_region_type = "WINDOW"
    bl_options: ClassVar = {"3D", "PERSISTENT", "SHOW_MODAL_ALL"}

    @classmethod
    def poll(cls, context: bpy.types.Context) -> bool:
        return bool(handles.shown(context))

    def setup(self, context: bpy.types.Context) -> None:
        for _ in range(MOST_HANDLES):
            grip = self.gizmos.new(Grip.bl_idname)
            grip.color, grip.color_highlight, grip.alpha, grip.alpha_highlight = (1, 0.6, 0.1), (1, 1, 1), 1, 1
            grip.scale_basis, grip.use_draw_modal = RADIUS / context.preferences.view.gizmo_size, True

    def draw_prepare(self, context: bpy.types.Context) -> None:
        shown, facing = handles.shown(context), context.region_data.view_rotation.to_matrix()
        for index, grip in enumerate(self.gizmos):
            grip.hide = index >= len(shown)
            if not grip.hide:
                handle = shown[index]
                x, y, _ = (handle.direction or Vector((1, 0, 0))) @ facing
                turned = facing @ Matrix.Rotation(math.atan2(y, x), 3, "Z")
                grip.matrix_basis = Matrix.LocRotScale(handle.place / unit(), turned, None)
                grip.shape = _shape(handle)
                if not grip.is_modal:
                    grip.target_set_operator(DragHandle.bl_idname).handle = handle.name


classes = (DragHandle, Grip, Grips)
