"""Everything that Roomwright keeps in a .blend. Lengths are in Blender units. Only append to an enum."""

import sys
from typing import Any

import bpy
from bpy.props import (
    BoolProperty,
    BoolVectorProperty,
    EnumProperty,
    FloatProperty,
    FloatVectorProperty,
    IntProperty,
    IntVectorProperty,
    PointerProperty,
    StringProperty,
)

from ..core.layout import KINDS
from ..link import preferences
from . import editing, objects

# Blender never releases a property's callbacks, which hold this module's globals. Python clears those at exit only
# if the module is still alive, and without that the bpy 4.2 wheel crashes as it exits.
_THIS = sys.modules[__name__]

ROLES = ("NONE", "WALL", "DOOR", "WINDOW", "FLOOR", "BLOCK", "PIECE", "SCAN", "MARKER", "MESH")
KIND_ITEMS = [(kind, kind.title(), f"A block for a {kind}") for kind in KINDS]


def _changed(self: bpy.types.PropertyGroup, context: bpy.types.Context) -> None:
    self.id_data.update_tag()


def _size(name: str, description: str, least: float = 1e-3) -> Any:
    return FloatProperty(name=name, description=description, min=least, unit="LENGTH", step=1, update=_changed)


def _end(name: str, end: str) -> Any:
    return FloatVectorProperty(
        name=name,
        description="Where this end of the wall's centre line is. Walls that meet there follow",
        size=2,
        subtype="XYZ",
        unit="LENGTH",
        get=lambda self: editing.end_of(self.id_data, end),
        set=lambda self, point: editing.set_end(self.id_data, end, point),
    )


class Primitive(bpy.types.PropertyGroup):
    """`Object.roomwright`. The object's transform places the primitive, and its mesh is derived."""

    version: IntProperty()
    role: EnumProperty(items=[(role, role.title(), "") for role in ROLES])
    pinned: BoolProperty(
        name="Pinned",
        description="Keep it when its region is re-rolled. Whatever you add, move or resize is pinned",
        get=lambda self: objects.pinned(self.id_data),
        set=lambda self, value: objects.pin(self.id_data, value),
    )

    start: _end("Start", "a")
    end: _end("End", "b")
    length: _size("Length", "From the wall's origin, along its X axis")
    height: _size("Height", "From its lower edge to its upper")
    thickness: _size("Thickness", "From face to face. A scanned wall that was seen from one side may have none", 0.0)
    width: _size("Width", "Of the hole in the wall")
    opens_left: BoolProperty(name="Other Side", description="Which side of its wall the door opens to", update=_changed)
    hinged_far: BoolProperty(name="Other Hinge", description="Which jamb the door hangs on", update=_changed)
    swing: FloatProperty(
        name="Open", description="How far the door stands open", min=0, max=3.1, subtype="ANGLE", update=_changed
    )
    purpose: StringProperty(name="Purpose", description="What the room is for, such as bedroom or kitchen")
    rings: StringProperty()  # JSON: a floor's outline and holes, in its own frame

    kind: EnumProperty(
        name="Kind",
        description="What Refine makes of the block",
        items=[("AUTO", "Automatic", "From its name, or else its size and surroundings"), *KIND_ITEMS],
    )
    front: EnumProperty(
        name="Front",
        description="The side of the block that the piece faces",
        items=[(side, side, f"The block's local {side}") for side in objects.FRONTS],
    )
    block: PointerProperty(type=bpy.types.Object)  # of a piece
    to_block: FloatVectorProperty(size=(4, 4), subtype="MATRIX")  # from a piece to its block, less the block's scale
    source: StringProperty()  # the names of the objects that a scan was parsed from, one a line
    home: PointerProperty(type=bpy.types.Collection)  # where Discard puts back an object that a draft replaced

    as_made: IntProperty()  # a checksum of the primitive as it was generated


class Built(bpy.types.PropertyGroup):
    """`Mesh.roomwright`. It is not on the object, because an undo can restore an object and leave its mesh."""

    recipe: IntProperty()  # a checksum of what the mesh was built from
    shape: IntProperty()  # and one of its vertices as built


def _style(default: str, description: str, *kinds: str) -> Any:
    return StringProperty(
        name="Style",
        description=description,
        default=default,
        search=lambda self, context, text: preferences.styles(*kinds),
    )


class SharedOptions:
    seed: IntProperty(name="Seed", description="Each seed gives another result", min=0)
    triangles: IntProperty(
        name="Triangles", description="The most triangles in one piece. 0 leaves it to the model", min=0, soft_max=20000
    )
    mesh_triangles: IntProperty(
        name="Free-Form Triangles",
        description="The most triangles in a free-form result. 0 leaves it to the model",
        min=0,
    )


class ExtendOptions(SharedOptions):
    style: _style("home", "A home, an office, or a free-form style", "rooms", "freeform")
    level: EnumProperty(
        name="Level",
        description="How far to go",
        items=[
            ("walls", "Walls", "Walls, doors, windows and floors"),
            ("blocks", "Blocks", "Also a block for each piece of furniture"),
            ("detail", "Detail", "Also the furniture itself"),
        ],
        default="detail",
    )
    density: FloatProperty(name="Furniture", description="How full the rooms are", default=1, min=0, max=2)
    open_edges: BoolVectorProperty(
        name="Open Edges", description="Sides (-Y, +X, +Y, -X) that get no outer wall, to be extended again", size=4
    )


class RefineOptions(SharedOptions):
    style: _style("", "A furniture style or a free-form style. Empty: the shipped one", "furniture", "freeform")
    strength: FloatProperty(
        name="Strength",
        description="How far free-form detail may stray from the coarse mesh",
        default=1,
        min=0,
        max=1,
        subtype="FACTOR",
    )


class ExtendSettings(ExtendOptions, bpy.types.PropertyGroup):
    centre: FloatVectorProperty(name="Centre", description="Of the region", size=2, subtype="XYZ", unit="LENGTH")
    size: FloatVectorProperty(name="Size", description="Of the region", size=2, min=0, subtype="XYZ", unit="LENGTH")
    angle: FloatProperty(name="Angle", description="The region's turn about its centre", subtype="ANGLE")
    z: FloatProperty(name="Floor", description="The height of the region's floor", unit="LENGTH")
    find_floor: BoolProperty(name="Find Floor", description="Take the floor's height from the scene", default=True)

    # The last result, until it is kept. The other two collections are in no scene.
    draft: PointerProperty(type=bpy.types.Collection)
    replaced: PointerProperty(type=bpy.types.Collection)  # the generated objects that it took the place of
    remains: PointerProperty(type=bpy.types.Collection)  # the parts of those that lay outside the region


class RefineSettings(RefineOptions, bpy.types.PropertyGroup):
    pass


class Settings(bpy.types.PropertyGroup):
    """`Scene.roomwright`."""

    version: IntProperty()
    extend: PointerProperty(type=ExtendSettings)
    refine: PointerProperty(type=RefineSettings)
    offset: IntVectorProperty(
        name="Survey Offset", description="Whole metres that imports take off and exports add back", subtype="XYZ"
    )
    notes: StringProperty()  # of the last job, one a line


classes = (Primitive, Built, ExtendSettings, RefineSettings, Settings)


def register() -> None:
    bpy.types.Object.roomwright = PointerProperty(type=Primitive)
    bpy.types.Mesh.roomwright = PointerProperty(type=Built)
    bpy.types.Scene.roomwright = PointerProperty(type=Settings)


def unregister() -> None:
    del bpy.types.Object.roomwright, bpy.types.Mesh.roomwright, bpy.types.Scene.roomwright
