"""The sidebar's Roomwright tab, and the entries in the File and Add menus."""

import textwrap
from typing import Any, ClassVar

import bpy
from bpy.types import Context, Object, UILayout

from ..core.errors import InputError
from ..link import installing, jobs, preferences
from ..operators.running import draw_progress
from ..scene import objects
from ..scene.objects import FRONTS, OPENINGS, role
from . import handles, region

FIELDS = {
    "WALL": ("start", "end", "height", "thickness"),
    "DOOR": ("width", "height", "swing", "opens_left", "hinged_far"),
    "WINDOW": ("width", "height"),
    "FLOOR": ("purpose", "height"),
    "BLOCK": ("kind", "front"),
}


def _paragraph(context: Context, layout: UILayout, text: str) -> None:
    column = layout.column(align=True)
    column.scale_y = 0.8
    for line in textwrap.wrap(text, max(int(context.region.width / context.preferences.system.ui_scale / 7.2), 20)):
        column.label(text=line)


def _fields(layout: UILayout, data: Any, *names: str) -> UILayout:
    column = layout.column()
    column.use_property_split, column.use_property_decorate = True, False
    for name in names:
        column.prop(data, name)
    return column


class Sidebar:
    bl_space_type = "VIEW_3D"
    bl_region_type = "UI"
    bl_category = "Roomwright"


class ROOMWRIGHT_PT_parse(Sidebar, bpy.types.Panel):
    bl_label = "Parse"

    def draw(self, context: Context) -> None:
        layout, settings = self.layout, context.scene.roomwright
        try:
            preferences.command()
        except InputError as error:
            _paragraph(context, layout.box(), str(error))
            installing.draw(layout)
        row = layout.row(align=True)
        row.operator("roomwright.parse", text="File...", icon="IMPORT")
        row.operator("roomwright.parse", text="Selection", icon="RESTRICT_SELECT_OFF").selected = True
        layout.operator("roomwright.export", text="Export Layout...", icon="EXPORT")
        if any(settings.offset):
            _fields(layout, settings, "offset")
        draw_progress(layout)
        if settings.notes and not jobs.current:
            _paragraph(context, layout.box(), settings.notes)


class ROOMWRIGHT_PT_extend(Sidebar, bpy.types.Panel):
    bl_label = "Extend"

    def draw(self, context: Context) -> None:
        layout, settings = self.layout, context.scene.roomwright.extend
        active = handles.tool_is_active(context)
        button = layout.operator("wm.tool_set_by_id", text="Drag a Region", icon="SELECT_SET", depress=active)
        button.name = "builtin.select_box" if active else handles.TOOL
        layout.row().prop(settings, "level", expand=True)
        _fields(layout, settings, "style", "seed", "density")
        region.draw_actions(context, layout)


class ROOMWRIGHT_PT_region(Sidebar, bpy.types.Panel):
    bl_label = "Region"
    bl_parent_id = "ROOMWRIGHT_PT_extend"
    bl_options: ClassVar = {"DEFAULT_CLOSED"}

    def draw(self, context: Context) -> None:
        settings = context.scene.roomwright.extend
        _fields(self.layout, settings, "centre", "size", "angle", "z", "find_floor", "triangles", "mesh_triangles")
        self.layout.label(text="Open Edges")
        row = self.layout.row(align=True)
        for index, side in enumerate(FRONTS):
            row.prop(settings, "open_edges", index=index, text=side, toggle=True)


class ROOMWRIGHT_PT_refine(Sidebar, bpy.types.Panel):
    bl_label = "Refine"

    def draw(self, context: Context) -> None:
        layout = self.layout
        layout.operator_menu_enum("roomwright.add_block", "kind", icon="MESH_CUBE")
        _fields(layout, context.scene.roomwright.refine, "style", "seed", "triangles")
        row = layout.row(align=True)
        row.operator("roomwright.refine", icon="PLAY")
        row.operator("roomwright.train_style", text="Train Style...")


class ROOMWRIGHT_PT_freeform(Sidebar, bpy.types.Panel):
    bl_label = "Free-Form"
    bl_parent_id = "ROOMWRIGHT_PT_refine"
    bl_options: ClassVar = {"DEFAULT_CLOSED"}

    def draw(self, context: Context) -> None:
        _fields(self.layout, context.scene.roomwright.refine, "strength", "mesh_triangles")


class ROOMWRIGHT_PT_object(Sidebar, bpy.types.Panel):
    bl_label = ""

    @classmethod
    def poll(cls, context: Context) -> bool:
        return role(context.object) not in ("NONE", "SCAN", "MARKER")

    def draw_header(self, context: Context) -> None:
        self.layout.label(text=role(context.object).title())

    def draw(self, context: Context) -> None:
        layout, obj = self.layout, context.object
        if role(obj) in ("WALL", "FLOOR", *OPENINGS) and objects.remodelled(obj):
            _paragraph(context, layout, "You have changed this mesh, so it is left as it is.")
            layout.operator("roomwright.rebuild")
        else:
            self._draw_primitive(obj)
        pinned = obj.roomwright.pinned
        label, icon = ("Pinned", "PINNED") if pinned else ("Pin", "UNPINNED")
        layout.operator("roomwright.pin", text=label, icon=icon, depress=pinned).pinned = not pinned

    def _draw_primitive(self, obj: Object) -> None:
        layout = self.layout
        if role(obj) in OPENINGS:
            column = _fields(layout, obj)
            column.prop(obj, "location", index=0, text="Along")
            column.prop(obj, "location", index=2, text="Sill")
        _fields(layout, obj.roomwright, *FIELDS.get(role(obj), ()))
        if role(obj) == "WALL":
            _draw_openings(layout.row(align=True))
        if role(obj) == "PIECE":
            if obj.roomwright.block:
                _fields(layout, obj.roomwright.block.roomwright, *FIELDS["BLOCK"])
            layout.operator("roomwright.edit_block", icon="MESH_CUBE")


def _draw_openings(layout: UILayout) -> None:
    for kind in ("door", "window"):
        layout.operator("roomwright.add_opening", text=kind.title(), icon="ADD").kind = kind


class ROOMWRIGHT_MT_add(bpy.types.Menu):
    bl_label = "Roomwright"

    def draw(self, context: Context) -> None:
        self.layout.operator("roomwright.add_wall", text="Wall", icon="ADD")
        _draw_openings(self.layout)
        self.layout.separator()
        self.layout.operator_enum("roomwright.add_block", "kind")


def _import_entry(menu: bpy.types.Menu, context: Context) -> None:
    menu.layout.operator("roomwright.parse", text="Roomwright Scan or Layout (.ply, .las, .e57, ...)")


def _export_entry(menu: bpy.types.Menu, context: Context) -> None:
    menu.layout.operator("roomwright.export", text="Roomwright Layout (.ifc, .dxf, .svg, ...)")


def _add_entry(menu: bpy.types.Menu, context: Context) -> None:
    menu.layout.menu("ROOMWRIGHT_MT_add", icon="HOME")


ENTRIES = {"TOPBAR_MT_file_import": _import_entry, "TOPBAR_MT_file_export": _export_entry, "VIEW3D_MT_add": _add_entry}
classes = (
    ROOMWRIGHT_PT_object,
    ROOMWRIGHT_PT_parse,
    ROOMWRIGHT_PT_extend,
    ROOMWRIGHT_PT_region,
    ROOMWRIGHT_PT_refine,
    ROOMWRIGHT_PT_freeform,
    ROOMWRIGHT_MT_add,
)


def register() -> None:
    for menu, entry in ENTRIES.items():
        getattr(bpy.types, menu).append(entry)


def unregister() -> None:
    for menu, entry in ENTRIES.items():
        getattr(bpy.types, menu).remove(entry)
