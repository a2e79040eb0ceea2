"""Adding walls, doors and windows by hand."""

from dataclasses import replace
from itertools import pairwise
from typing import ClassVar

import bpy
from bpy.props import EnumProperty

from ..core.fittings import swing_chooser
from ..core.layout import Opening, Wall
from ..scene import editing, objects, reading, rebuilding
from ..scene.objects import OPENINGS, role, unit

USUAL = {"door": Opening(0, "door", 0, 0.0, 0.0, 0.9, 2.05), "window": Opening(0, "window", 0, 0.0, 0.9, 1.2, 1.2)}
USUAL_LENGTH = 3.0  # m
MARGIN = 0.1  # m of wall on each side of a new opening


class AddOpening(bpy.types.Operator):
    """Add one to the active wall: at the 3D cursor if that is on the wall, or else where there is most room"""

    bl_idname = "roomwright.add_opening"
    bl_label = "Add Opening"
    bl_options: ClassVar = {"REGISTER", "UNDO"}

    kind: EnumProperty(name="Kind", description="What to add", items=[(kind, kind.title(), "") for kind in USUAL])

    @classmethod
    def poll(cls, context: bpy.types.Context) -> bool:
        cls.poll_message_set("Select a wall")
        return context.mode == "OBJECT" and role(context.object) == "WALL" and reading.editable(context.object)

    def execute(self, context: bpy.types.Context) -> set[str]:
        context.view_layer.update()
        host, usual = context.object, USUAL[self.kind]
        read = reading.primitives([host, *(obj for obj in reading.visible() if obj != host)])
        wall, reach = read.layout.walls[0], usual.width / 2 + MARGIN
        taken = sorted((o.along - o.width / 2, o.along + o.width / 2) for o in read.layout.openings if o.wall == 0)
        gaps = [(a[1] + reach, b[0] - reach) for a, b in pairwise([(0, 0), *taken, (wall.length, 0)])]
        start, stop = max(gaps, key=lambda gap: gap[1] - gap[0])
        if start > stop:
            self.report({"ERROR"}, f"This wall has no room for another {self.kind}. Make it longer first.")
            return {"CANCELLED"}
        along, left = wall.local(tuple(context.scene.cursor.location.xy * unit()))
        if abs(left) > wall.thickness / 2 + MARGIN or not any(low <= along <= high for low, high in gaps):
            along = (start + stop) / 2
        sill = min(usual.sill, wall.height / 2)
        opening = replace(usual, along=along, sill=sill, height=min(usual.height, 0.95 * wall.height - sill))
        swing = swing_chooser(read.layout)(opening, wall)
        objects.select_only([editing.new_opening(opening, swing, host, host.users_collection[0])])
        rebuilding.refresh()
        return {"FINISHED"}


class AddWall(bpy.types.Operator):
    """Add a wall that starts at the 3D cursor"""

    bl_idname = "roomwright.add_wall"
    bl_label = "Add Wall"
    bl_options: ClassVar = {"REGISTER", "UNDO"}

    @classmethod
    def poll(cls, context: bpy.types.Context) -> bool:
        return context.mode == "OBJECT"

    def execute(self, context: bpy.types.Context) -> set[str]:
        x, y, z = context.scene.cursor.location * unit()
        objects.select_only([editing.new_wall(Wall(0, (x, y), (x + USUAL_LENGTH, y), z), context.collection)])
        rebuilding.refresh()
        return {"FINISHED"}


class Rebuild(bpy.types.Operator):
    """Drop your changes to this mesh, and make it an editable primitive again"""

    bl_idname = "roomwright.rebuild"
    bl_label = "Rebuild"
    bl_options: ClassVar = {"UNDO"}

    @classmethod
    def poll(cls, context: bpy.types.Context) -> bool:
        return context.mode == "OBJECT" and role(context.object) in ("WALL", "FLOOR", *OPENINGS)

    def execute(self, context: bpy.types.Context) -> set[str]:
        data = context.object.data = context.object.data.copy()  # Other objects may use the changed one.
        data.clear_geometry()
        data.roomwright.recipe = 0
        rebuilding.refresh()
        return {"FINISHED"}


classes = (AddOpening, AddWall, Rebuild)
