"""Runs inside a Blender window, and uses the add-on with simulated mouse and key events. See test_window.py.

Arguments after `--`: the extension's zip, a scan, a layout, and the folder for the outcome and the screenshots.
"""

import math
import os
import shutil
import sys
import time
import traceback
from pathlib import Path

import bpy
from bpy_extras.view3d_utils import location_3d_to_region_2d
from mathutils import Euler, Vector

ARCHIVE, SCAN, LAYOUT, OUT = map(Path, sys.argv[sys.argv.index("--") + 1 :])
EXTENSION = "bl_ext.user_default.roomwright"
PATIENCE = 240  # s, for any one wait

mouse = [0, 0]


def module(name):
    return sys.modules[f"{EXTENSION}.{name}"]


def window():
    return bpy.context.window_manager.windows[0]


def viewport(kind="WINDOW"):
    area = next(area for area in window().screen.areas if area.type == "VIEW_3D")
    return area, next(region for region in area.regions if region.type == kind)


def in_viewport():
    area, region = viewport()
    return bpy.context.temp_override(window=window(), area=area, region=region)


def look(at, distance, heading=20, pitch=42):
    view = viewport()[1].data
    view.view_location, view.view_distance = at, distance
    view.view_rotation = Euler((math.radians(pitch), 0, math.radians(heading))).to_quaternion()
    yield from ticks(3)


def ticks(count):
    yield from range(count)


def until(done):
    deadline = time.monotonic() + PATIENCE
    while not done():
        assert time.monotonic() < deadline, "It never happened."
        yield


def send(kind, value, **modifiers):
    window().event_simulate(kind, value, x=mouse[0], y=mouse[1], **modifiers)
    yield from ticks(2)


def key(kind, **modifiers):
    yield from send(kind, "PRESS", **modifiers)
    yield from send(kind, "RELEASE")


def point_at(place):
    region = viewport()[1]
    pixel = location_3d_to_region_2d(region, region.data, Vector(place))
    mouse[:] = round(pixel.x) + region.x, round(pixel.y) + region.y
    yield from send("MOUSEMOVE", "NOTHING")


def drag(start, stop, release=True):
    yield from point_at(start)
    yield from point_at(start)
    yield from send("LEFTMOUSE", "PRESS")
    for share in (0.3, 0.6, 1.0):
        yield from point_at(Vector(start).lerp(Vector(stop), share))
    if release:
        yield from send("LEFTMOUSE", "RELEASE")


def shot(name):
    """Blender's own screenshot is black under Xvfb, so this copies Xvfb's frame buffer."""
    yield from ticks(3)
    if (screen := OUT / "Xvfb_screen0").exists():
        shutil.copy(screen, OUT / f"{name}.xwd")


def layout():
    reading = module("scene.reading")
    return reading.primitives(reading.visible()).layout


def region():
    corners = module("scene.reading").region_of(bpy.context.scene.roomwright.extend).corners
    return [*corners.min(0), *corners.max(0)]


def near(values, wanted, tolerance):
    assert all(abs(a - b) <= tolerance for a, b in zip(values, wanted, strict=True)), (list(values), wanted)


def job_is_over():
    return module("link.jobs").current is None


def open_file(path):
    """As dropping it into the viewport does."""
    with in_viewport():
        assert bpy.ops.roomwright.parse("INVOKE_DEFAULT", True, filepath=str(path)) == {"RUNNING_MODAL"}
    yield from until(job_is_over)


def use_tool(name):
    with in_viewport():
        bpy.ops.wm.tool_set_by_id(name=name)
    yield from ticks(2)


def open_sidebar():
    viewport()[0].spaces.active.show_region_ui = True
    yield from ticks(6)
    viewport("UI")[1].active_panel_category = "Roomwright"


def session():
    bpy.data.batch_remove(bpy.data.objects)
    viewport()[0].spaces.active.shading.show_cavity = True
    viewport()[0].spaces.active.shading.studio_light = "paint.sl"
    bpy.ops.ed.undo_push()
    yield from open_sidebar()

    yield "parse a scan"
    yield from open_file(SCAN)
    ends = [wall.a for wall in layout().walls]
    yield from look(
        Vector((*(sum(axis) / len(ends) for axis in zip(*ends, strict=True)), 0)) + Vector((2.2, -0.5, 0)),
        18,
        heading=-12,
        pitch=24,
    )
    yield from point_at((0, 0, 0))
    yield from shot("parse")
    yield from key("Z", ctrl=True)
    assert not bpy.data.objects

    yield "drag a region"
    yield from open_file(LAYOUT)
    yield from look((9.6, 2, 0), 21, heading=14, pitch=34)
    yield from use_tool("roomwright.extend_tool")
    yield from drag((7.12, -2.5, 0), (12, 5, 0))
    near(region()[:1], [7], 1e-4)  # It has snapped to the wall.
    near(region()[1:], [-2.5, 12, 5], 0.1)

    yield "move a handle, and undo and redo that"
    yield from drag((12, 1.25, 0), (14, 1.25, 0))
    near(region(), [7, -2.5, 14, 5], 0.15)
    yield from shot("region")
    yield from key("Z", ctrl=True)
    near(region(), [7, -2.5, 12, 5], 0.1)
    yield from key("Z", ctrl=True, shift=True)
    near(region(), [7, -2.5, 14, 5], 0.15)

    yield "turn the region, and think better of it"
    yield from drag((14, 5, 0), (12, 6.5, 0), release=False)
    assert bpy.context.scene.roomwright.extend.angle > 0.3
    yield from key("ESC")
    yield from send("LEFTMOUSE", "RELEASE")
    near(region(), [7, -2.5, 14, 5], 0.15)

    yield "cancel a job"
    flat = layout()
    window().event_simulate("RET", "PRESS", x=mouse[0], y=mouse[1])
    yield from until(lambda: not job_is_over())
    yield from key("ESC")
    yield from send("RET", "RELEASE")
    assert job_is_over() and layout() == flat

    yield "extend, and undo and redo that"
    yield from key("RET")
    yield from until(lambda: job_is_over() or module("link.jobs").current.sketch)
    yield from shot("preview")
    yield from until(job_is_over)
    extended = layout()
    assert len(extended.walls) > len(flat.walls) and extended.blocks
    yield from shot("extend")
    yield from key("Z", ctrl=True)
    assert layout() == flat, (layout(), flat)
    yield from key("Z", ctrl=True, shift=True)
    assert layout() == extended

    yield "edit a wall, and undo and redo that"
    yield from use_tool("builtin.select_box")
    yield from look((6.2, 0, 0.5), 18, heading=-25, pitch=44)
    yield from point_at((-0.1, 2, 1.5))
    yield from key("LEFTMOUSE")
    assert bpy.context.view_layer.objects.active.name == "wall.003"
    yield from drag((0, 0, 0), (-1.5, -0.8, 0))
    edited = layout()
    near([*edited.walls[3].b, *edited.walls[0].a], [-1.5, -0.8] * 2, 0.1)
    assert min(x for room in edited.rooms for x, _ in room.outline) < -1.3
    yield from shot("wall")
    yield from key("Z", ctrl=True)
    assert layout() == extended
    yield from key("Z", ctrl=True, shift=True)
    assert layout() == edited

    yield "slide a window"
    yield from point_at(bpy.data.objects["window"].matrix_world @ Vector((-0.3, 0, 0.5)))
    yield from key("LEFTMOUSE")
    pane = bpy.context.view_layer.objects.active
    before = pane.location.x
    yield from drag(*(pane.matrix_world @ Vector((x, 0, 0.5)) for x in (0, -1)))
    near([bpy.data.objects["window"].location.x], [before - 1], 0.1)
    yield from shot("window")

    yield "export through the file browser"
    with in_viewport():
        bpy.ops.roomwright.export("INVOKE_DEFAULT", filepath=str(OUT / "plan.svg"), format=".svg")
    yield from ticks(10)
    yield from key("RET")
    yield from until(lambda: (OUT / "plan.svg").exists() and job_is_over())

    yield "draw every panel"
    for obj in {obj.roomwright.role: obj for obj in bpy.context.view_layer.objects}.values():
        bpy.context.view_layer.objects.active = obj
        viewport()[0].tag_redraw()
        yield from ticks(2)
    area = viewport()[0]
    area.type, bpy.context.preferences.active_section = "PREFERENCES", "ADDONS"
    bpy.context.window_manager.addon_search = "Roomwright"
    yield from ticks(2)
    bpy.ops.preferences.addon_expand(module=EXTENSION)
    area.tag_redraw()
    yield from shot("preferences")
    area.type = "VIEW_3D"

    yield "quit in mid-job"
    with in_viewport():
        bpy.ops.roomwright.extend("INVOKE_DEFAULT", region=(-14, 0, -4, 8))
    (OUT / "backend.pid").write_text(str(module("link.preferences").running.process.pid))


def step(steps):
    try:
        if isinstance(name := next(steps), str):
            print(f"step: {name}", flush=True)
        return 0.02
    except StopIteration:
        (OUT / "outcome.txt").write_text("passed")
    except Exception:
        (OUT / "outcome.txt").write_text(traceback.format_exc())
        list(shot("failure"))
    with in_viewport():
        bpy.ops.wm.quit_blender()
    return None


assert os.environ["BLENDER_USER_RESOURCES"], "This would change your own preferences."
bpy.context.preferences.view.show_splash = bpy.context.preferences.view.use_save_prompt = False
bpy.context.preferences.view.smooth_view = 0
bpy.context.preferences.view.filebrowser_display_type = "SCREEN"
bpy.context.preferences.system.viewport_aa = "FXAA"
bpy.ops.extensions.package_install_files(filepath=str(ARCHIVE), repo="user_default", enable_on_install=True)
steps = session()
bpy.app.timers.register(lambda: step(steps), first_interval=1.0, persistent=True)
