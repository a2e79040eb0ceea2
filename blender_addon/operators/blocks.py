"""Blocks: adding one, and bringing a piece's block back to be changed."""

from collections import Counter
from typing import ClassVar

import bpy
from bpy.props import EnumProperty

from ..core.errors import InputError
from ..core.layout import USUAL_SIZE, Block
from ..link import jobs
from ..scene import editing, objects
from ..scene.objects import role, unit
from ..scene.pieces import all_pieces, own_block
from ..scene.properties import KIND_ITEMS


class AddBlock(bpy.types.Operator):
    """Add a block of this kind, at its usual size, at the 3D cursor. Its front is its -Y side"""

    bl_idname = "roomwright.add_block"
    bl_label = "Add Block"
    bl_options: ClassVar = {"REGISTER", "UNDO"}

    kind: EnumProperty(name="Kind", description="What Refine makes of it", items=KIND_ITEMS)

    @classmethod
    def poll(cls, context: bpy.types.Context) -> bool:
        return context.mode == "OBJECT"

    def execute(self, context: bpy.types.Context) -> set[str]:
        base = tuple(context.scene.cursor.location * unit())
        objects.select_only([editing.new_block(Block(0, self.kind, base, USUAL_SIZE[self.kind]), context.collection)])
        if not bpy.app.background:
            jobs.warm("refine", context.scene.roomwright.refine.style)
        return {"FINISHED"}


class EditBlock(bpy.types.Operator):
    """Show the blocks of the selected pieces in their place, to be resized and refined again"""

    bl_idname = "roomwright.edit_block"
    bl_label = "Edit Block"
    bl_options: ClassVar = {"UNDO"}

    @classmethod
    def poll(cls, context: bpy.types.Context) -> bool:
        return context.mode == "OBJECT" and any(role(obj) == "PIECE" for obj in context.selected_objects)

    def execute(self, context: bpy.types.Context) -> set[str]:
        context.view_layer.update()
        users = Counter(piece.roomwright.block for piece in all_pieces())
        pieces = [obj for obj in context.selected_objects if role(obj) == "PIECE"]
        try:
            cubes = [own_block(piece, users) for piece in pieces]
        except InputError as error:
            self.report({"ERROR"}, str(error))
            return {"CANCELLED"}
        for piece, cube in zip(pieces, cubes, strict=True):
            objects.hide(piece, True)
            objects.hide(cube, False)
        objects.select_only(cubes)
        return {"FINISHED"}


classes = (AddBlock, EditBlock)
