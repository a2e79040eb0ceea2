"""In and out: parsing a scan, opening another tool's layout, and exporting the edited one."""

import tempfile
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import ClassVar

import bpy
from bpy.props import BoolProperty, EnumProperty, StringProperty

from ..core.errors import InputError
from ..core.layout import Layout
from ..core.messages import Message
from ..core.scene import Scene
from ..link import jobs
from ..scene import arrival, reading, scans
from ..scene.objects import role
from .running import JobOperator

SCANS = ".ply .glb .gltf .obj .stl .las .laz .e57 .pcd .pts .ptx .xyz .csv .tsv .asc"
LAYOUTS = ".txt .json"
EXPORTS = {
    ".ifc": "IFC 4",
    ".dxf": "DXF Plan",
    ".svg": "SVG Plan",
    ".glb": "glTF Binary",
    ".obj": "OBJ",
    ".ply": "PLY",
    ".json": "JSON",
    ".spatiallm.txt": "SpatialLM",
    ".txt": "SceneScript",
}
RELATIVE = {"PATH_SUPPORTS_BLEND_RELATIVE"} if bpy.app.version >= (4, 5) else set()
SUFFIXES = f"{SCANS} {LAYOUTS}".split()


def _choices(automatic: str, *values: str) -> list[tuple[str, str, str]]:
    return [("AUTO", "Automatic", automatic), *((value, value, "") for value in values)]


def _arrive(name: str, sources: list[str], answer: Message) -> jobs.Steps:
    result = arrival.result_of(answer.scene)
    with arrival.staged(name) as collection:
        yield from arrival.add_structure(result.layout, Layout(), {}, collection)
        yield from arrival.build_meshes([], collection)
        yield from arrival.add_furniture(result, collection)
        if len(result.points):
            scans.add_scan(result, collection).roomwright.source = "\n".join(sources)
            yield
        bpy.context.scene.roomwright.offset = answer.fields["offset"]
        arrival.enter(collection)


class Parse(JobOperator, bpy.types.Operator):
    """Turn a scan into editable walls, doors, windows and floors, or open a SceneScript, SpatialLM or JSON layout"""

    bl_idname = "roomwright.parse"
    bl_label = "Parse"

    filepath: StringProperty(
        description="The scan or layout. Without it, the selected objects",
        subtype="FILE_PATH",
        options={"SKIP_SAVE", *RELATIVE},
    )
    selected: BoolProperty(description="Do not ask for a file", options={"HIDDEN", "SKIP_SAVE"})
    filter_glob: StringProperty(default=";".join(f"*{suffix}" for suffix in SUFFIXES), options={"HIDDEN"})
    up: EnumProperty(
        name="Up", description="The scan's up axis", items=_choices("Find it", "x", "y", "z", "-x", "-y", "-z")
    )
    unit: EnumProperty(
        name="Unit", description="The scan's unit", items=_choices("Find it", "m", "cm", "mm", "inch", "foot")
    )
    decode: EnumProperty(
        name="Decoding",
        description="How the model writes the layout",
        items=[
            ("ssd", "Self-Speculative", "Several tokens at a time, each of them checked"),
            ("cgd", "Confidence-Guided", "As many tokens at a time as the model is sure of"),
            ("mtp", "Multi-Token", "Several tokens at a time, unchecked"),
            ("ntp", "Next Token", "One token at a time"),
        ],
        options={"HIDDEN"},
    )

    def invoke(self, context: bpy.types.Context, event: bpy.types.Event) -> set[str]:
        if self.filepath or self.selected:
            return super().invoke(context, event)
        self.wait = False
        jobs.warm("parse")
        context.window_manager.fileselect_add(self)
        return {"RUNNING_MODAL"}

    def job(self, context: bpy.types.Context) -> jobs.Job:
        fields = {name: None if getattr(self, name) == "AUTO" else getattr(self, name) for name in ("up", "unit")}
        fields["decode"], fields["offset"] = self.decode, list(context.scene.roomwright.offset)
        fields["keep_offset"] = any(role(obj) != "NONE" for obj in context.scene.objects)
        if self.filepath:
            path = Path(bpy.path.abspath(self.filepath)).absolute()
            if not path.is_file():
                raise InputError(f"There is no file {path}. Choose a scan or a layout.")
            fields |= {"path": str(path), "size": path.stat().st_size}
            return jobs.Job(Message("parse", fields=fields), partial(_arrive, path.stem, []))
        selected = [obj for obj in reading.visible() if obj.select_get()]
        chosen = set(selected) | {child for obj in selected for child in obj.children_recursive}
        scene = reading.geometry(chosen.__contains__)
        if not (scene.parts or len(scene.points)):
            raise InputError("Select the mesh or the points of a scan, or choose a file.")
        arrive = partial(_arrive, f"{selected[0].name} layout", sorted(obj.name for obj in chosen))
        return jobs.Job(Message("parse", fields=fields, scene=scene), arrive)


class Drop(bpy.types.FileHandler):
    bl_idname = "ROOMWRIGHT_FH_parse"
    bl_label = "Roomwright: Parse into Rooms"
    bl_import_operator = Parse.bl_idname
    bl_file_extensions = ";".join(SUFFIXES)

    @classmethod
    def poll_drop(cls, context: bpy.types.Context) -> bool:
        return bool(context.area and context.area.type == "VIEW_3D")


def _save(path: Path, answer: Message) -> jobs.Steps:
    """Replaces `path` only once the new file is whole."""
    try:
        with tempfile.TemporaryDirectory(prefix=".roomwright-", dir=path.parent) as folder:
            (Path(folder) / path.name).write_bytes(answer.file or b"")
            (Path(folder) / path.name).replace(path)
    except OSError as error:
        raise InputError(f"Cannot write {path} ({error.strerror}). Choose another place.") from error
    yield


class Export(JobOperator, bpy.types.Operator):
    """Write the visible walls, openings, rooms and furniture, as edited, in metres and at their survey position"""

    bl_idname = "roomwright.export"
    bl_label = "Export Layout"
    bl_options: ClassVar = set()

    filepath: StringProperty(description="Its suffix picks the format", subtype="FILE_PATH", options=RELATIVE)
    check_existing: BoolProperty(default=True, options={"HIDDEN"})
    format: EnumProperty(
        name="Format",
        description="Sets the file's suffix in the file browser",
        items=[(suffix, f"{name} ({suffix})", "") for suffix, name in EXPORTS.items()],
    )
    ceilings: BoolProperty(name="Ceilings", description="Close the rooms from above, in the mesh formats")

    def invoke(self, context: bpy.types.Context, event: bpy.types.Event) -> set[str]:
        self.wait = False
        self.filepath = self.filepath or str(Path(bpy.data.filepath or "layout").with_suffix(self.format))
        context.window_manager.fileselect_add(self)
        return {"RUNNING_MODAL"}

    def check(self, context: bpy.types.Context) -> bool:
        before = self.filepath
        suffix = next((suffix for suffix in EXPORTS if before.lower().endswith(suffix)), "")
        self.filepath = before[: len(before) - len(suffix)] + self.format
        return self.filepath != before

    def job(self, context: bpy.types.Context) -> jobs.Job:
        shown = reading.visible()
        read, path = reading.primitives(shown), Path(bpy.path.abspath(self.filepath)).resolve()
        blocks = {obj: id for id, obj in enumerate(read.blocks)}
        described = {*read.walls, *read.openings, *read.rooms, *(obj for obj in blocks if role(obj) == "BLOCK")}
        meshed = {
            obj.name: obj for obj in shown if role(obj) not in ("NONE", "SCAN", "MARKER") and obj not in described
        }
        parts = tuple(
            replace(part, block=blocks.get(obj), kind=obj.roomwright.kind if role(obj) == "PIECE" else part.kind)
            for part in reading.geometry(lambda obj: obj.name in meshed, with_uvs=True).parts
            if (obj := meshed.get(part.name))
        )
        if read.layout == Layout() and not parts:
            raise InputError("There is no layout to export. Parse a scan or extend a region first.")
        fields = {"name": path.name, "ceilings": self.ceilings, "offset": list(context.scene.roomwright.offset)}
        return jobs.Job(Message("export", fields=fields, scene=Scene(read.layout, parts)), partial(_save, path))


classes = (Parse, Drop, Export)
