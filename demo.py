"""Runs the three jobs through the add-on, in the bpy wheel: python demo.py ZIP OUT_DIR [SCAN]

`python install.py --demo` calls it. It writes demo.blend and demo.png, and leaves your own Blender profile alone.
"""

import math
import os
import shlex
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image, ImageDraw

from roomwright.core.layout import Layout, turn

EXTENSION = "bl_ext.user_default.roomwright"
SCAN_SEED = 4
DEPTH, WIDEST = 7.0, 16.0  # m: the region beside the scan
SMALL, LARGE = (520, 380), (1000, 760)  # pixels
PAPER = (246, 244, 240)


@contextmanager
def blender_with(archive: Path) -> Iterator[Any]:
    """`bpy`, with the extension installed in a throwaway profile, and an empty scene."""
    with tempfile.TemporaryDirectory() as profile:
        os.environ["BLENDER_USER_RESOURCES"] = profile
        os.environ.setdefault("ROOMWRIGHT_COMMAND", shlex.join([sys.executable, "-I", "-m", "roomwright.worker"]))
        import bpy

        bpy.ops.extensions.package_install_files(filepath=str(archive), repo="user_default", enable_on_install=True)
        bpy.ops.wm.read_homefile(use_empty=True)
        try:
            yield bpy
        finally:
            bpy.ops.preferences.addon_disable(module=EXTENSION)


def make_scan(path: Path) -> Path:
    """In a process of its own, because bpy brings another build of the ray caster."""
    script = "import sys, roomwright.synthetic.scans as s, roomwright as r; r.write(s.make_scan({})[0], sys.argv[1])"
    subprocess.run([sys.executable, "-I", "-c", script.format(SCAN_SEED), path], check=True)
    return path


def current_layout() -> Layout:
    reading = sys.modules[f"{EXTENSION}.scene.reading"]
    return reading.primitives(reading.visible()).layout


def region_beside(layout: Layout) -> dict[str, Any]:
    """The arguments of Extend for a region against the side of the building that has most wall."""
    ends, lengths = np.array([[w.a, w.b] for w in layout.walls]), np.array([w.length for w in layout.walls])
    heading, sides = layout.walls[lengths.argmax()].angle, []
    for angle in heading + np.arange(4) * math.pi / 2:
        local = ends @ turn(angle)
        outermost = local[..., 0].min(1) > local[..., 0].max() - 0.3
        sides.append((lengths[outermost].sum(), angle, local[..., 0].max(), local[outermost, :, 1]))
    covered, angle, edge, along = max(sides, key=lambda side: side[0])
    along = along if covered else (ends @ turn(angle))[..., 1]
    width = np.clip(np.ptp(along), 5.0, WIDEST)
    x, y = turn(angle) @ (edge + DEPTH / 2, (along.min() + along.max()) / 2)
    return {"region": (x - DEPTH / 2, y - width / 2, x + DEPTH / 2, y + width / 2), "angle": angle}


def set_stage(bpy: Any, heading: float) -> None:
    """A camera that looks down on the building, and daylight. Cycles needs no graphics library."""
    scene = bpy.context.scene
    camera, sun = bpy.data.cameras.new("camera"), bpy.data.lights.new("sun", "SUN")
    camera.lens, camera.clip_end, sun.energy, sun.angle = 85, 2000, 1.9, math.radians(18)
    for data, pitch, swing in ((camera, 26, 0), (sun, 27, 55)):
        obj = bpy.data.objects.new(data.name, data)
        obj.rotation_euler = math.radians(pitch), 0, heading + math.radians(swing)
        scene.collection.objects.link(obj)
    scene.camera, scene.world = bpy.data.objects["camera"], bpy.data.worlds.new("daylight")
    scene.world.color = 0.8, 0.81, 0.85
    if scene.world.node_tree:
        scene.world.node_tree.nodes["Background"].inputs["Color"].default_value[:3] = scene.world.color
    scene.render.engine, scene.render.film_transparent, scene.view_settings.view_transform = "CYCLES", True, "Standard"
    scene.cycles.samples, scene.cycles.max_bounces, scene.cycles.filter_width = 12, 4, 1.2
    scene.cycles.denoising_prefilter, scene.cycles.denoising_quality = "FAST", "BALANCED"


def render(bpy: Any, layout: Layout, size: tuple[int, int], shown: set[str]) -> Image.Image:
    """The objects of the `shown` roles, with the layout filling the frame."""
    scene = bpy.context.scene
    scene.render.resolution_x, scene.render.resolution_y = size
    hidden = [o for o in scene.objects if o.type == "MESH" and not o.hide_render and o.roomwright.role not in shown]
    corners = np.array(
        [(*end, wall.z + up) for wall in layout.walls for end in (wall.a, wall.b) for up in (0, wall.height)]
    )
    corners += 0.08 * (corners - corners.mean(0))
    scene.camera.location, _ = scene.camera.camera_fit_coords(bpy.context.evaluated_depsgraph_get(), corners.ravel())
    for obj in hidden:
        obj.hide_render = True
    with tempfile.TemporaryDirectory() as folder, silenced():
        bpy.ops.render.render()
        bpy.data.images["Render Result"].save_render(f"{folder}/view.png")
        picture = Image.open(f"{folder}/view.png").copy()
    for obj in hidden:
        obj.hide_render = False
    return picture


@contextmanager
def silenced() -> Iterator[None]:
    """Cycles prints hundreds of lines, from C."""
    sys.stdout.flush()
    console = os.dup(1)
    with open(os.devnull, "w") as nowhere:
        os.dup2(nowhere.fileno(), 1)
    try:
        yield
    finally:
        os.dup2(console, 1)
        os.close(console)


def poster(scan: Image.Image, parsed: Image.Image, finished: Image.Image) -> Image.Image:
    sheet = Image.new("RGB", (SMALL[0] + LARGE[0], LARGE[1]), PAPER)
    views = (scan, (0, 0), "Scan"), (parsed, (0, SMALL[1]), "Parse"), (finished, (SMALL[0], 0), "Extend and Refine")
    for view, (x, y), title in views:
        sheet.paste(view, (x, y), view)
        ImageDraw.Draw(sheet).text((x + 16, y + 12), title, (60, 56, 52), font_size=24)
    return sheet


def timed(title: str, operator: Any, **arguments: Any) -> Layout:
    started = time.perf_counter()
    operator(**arguments)
    seconds, layout = time.perf_counter() - started, current_layout()
    counts = ", ".join(f"{len(items)} {name}" for name, items in vars(layout).items())
    print(f"{title}: {seconds:.1f} s. The scene now has {counts}.", flush=True)
    return layout


def main(archive: Path, folder: Path, scan: Path | None = None) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    scan = scan or make_scan(folder / "scan.ply")
    with blender_with(archive) as bpy:
        parsed = timed("Parse, with the backend's start", bpy.ops.roomwright.parse, filepath=str(scan))
        beside, solids = region_beside(parsed), {"WALL", "DOOR", "WINDOW", "FLOOR", "BLOCK", "PIECE"}
        set_stage(bpy, beside["angle"] + math.radians(102))
        if points := bpy.data.node_groups.get("Roomwright points"):
            points.nodes["Mesh to Points"].inputs["Radius"].default_value = 0.016
        views = [render(bpy, parsed, SMALL, shown) for shown in ({"SCAN"}, solids)]
        timed("Extend", bpy.ops.roomwright.extend, level="blocks", **beside)
        bpy.ops.roomwright.keep()
        finished = timed("Refine", bpy.ops.roomwright.refine)
        print("Rendering", flush=True)
        poster(views[0], views[1], render(bpy, finished, LARGE, solids)).save(folder / "demo.png")
        for obj in bpy.context.scene.objects:
            obj.select_set(False)
            obj.hide_render |= obj.roomwright.role == "SCAN"
        bpy.ops.wm.save_as_mainfile(filepath=str(folder / "demo.blend"), compress=True)
    print(f"Wrote {folder / 'demo.blend'} and {folder / 'demo.png'}.")


if __name__ == "__main__":
    if len(sys.argv) not in (3, 4):
        sys.exit(__doc__)
    try:
        main(*(Path(argument).resolve() for argument in sys.argv[1:]))
    except RuntimeError as error:  # An operator's error, which Blender has printed.
        sys.exit(f"The demo stopped. {str(error).strip().removeprefix('Error: ')}")
