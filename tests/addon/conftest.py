"""The extension, installed from its zip into a throwaway profile of the `bpy` wheel, with the real backend.

These tests import nothing of the backend, so they also run in the Python of another Blender:
ROOMWRIGHT_PYTHON then names the Python that has it.
"""

import importlib
import os
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
PYTHON = os.environ.get("ROOMWRIGHT_PYTHON", sys.executable)
EXTENSION = "bl_ext.user_default.roomwright"

# Two rooms side by side, 4 x 3 m and 3 x 3 m, with a door between them and a window to the south.
FLAT = """\
make_wall, id=0, a_x=0, a_y=0, a_z=0, b_x=7, b_y=0, b_z=0, height=2.5, thickness=0.2
make_wall, id=1, a_x=7, a_y=0, a_z=0, b_x=7, b_y=3, b_z=0, height=2.5, thickness=0.2
make_wall, id=2, a_x=7, a_y=3, a_z=0, b_x=0, b_y=3, b_z=0, height=2.5, thickness=0.2
make_wall, id=3, a_x=0, a_y=3, a_z=0, b_x=0, b_y=0, b_z=0, height=2.5, thickness=0.2
make_wall, id=4, a_x=4, a_y=0, a_z=0, b_x=4, b_y=3, b_z=0, height=2.5, thickness=0.1
make_door, id=1000, wall0_id=4, wall1_id=4, position_x=4, position_y=1, position_z=1, width=0.9, height=2
make_window, id=2000, wall0_id=0, wall1_id=0, position_x=2, position_y=0, position_z=1.5, width=1.2, height=1
"""


@pytest.fixture(scope="session")
def archive(tmp_path_factory):
    """The extension's zip. While it is in use, Blender has a profile and a backend of the tests' own."""
    folder = tmp_path_factory.mktemp("blender")
    (folder / "profile").mkdir()
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("BLENDER_USER_RESOURCES", str(folder / "profile"))
        patch.setenv("ROOMWRIGHT_STYLES", str(folder / "styles"))
        patch.setenv("ROOMWRIGHT_COMMAND", shlex.join([PYTHON, "-I", "-m", "roomwright.worker"]))
        patch.syspath_prepend(ROOT)
        yield importlib.import_module("install").build_zip(folder, wheel=False)


@pytest.fixture(scope="session")
def installed(archive):
    bpy = pytest.importorskip("bpy", reason="There is no bpy wheel in this Python.")
    assert Path(bpy.utils.resource_path("USER")).is_relative_to(archive.parent), "bpy was imported too early."
    bpy.ops.extensions.package_install_files(filepath=str(archive), repo="user_default", enable_on_install=True)
    yield bpy
    bpy.ops.preferences.addon_disable(module=EXTENSION)


@pytest.fixture
def bpy(installed):
    """Blender, with an empty scene."""
    installed.ops.wm.read_homefile(use_empty=True)
    return installed


@pytest.fixture
def module(bpy):
    """Gives a module of the installed extension by its name."""
    return lambda name: sys.modules[f"{EXTENSION}.{name}"]


@pytest.fixture
def having(bpy):
    """Gives the scene's objects of a role, by name."""

    def found(role):
        bpy.context.view_layer.update()
        return sorted((obj for obj in bpy.context.scene.objects if obj.roomwright.role == role), key=lambda o: o.name)

    return found


@pytest.fixture
def layout(module):
    """Gives the layout as the backend would get it."""
    reading = module("scene.reading")
    return lambda: reading.primitives(reading.visible()).layout


@pytest.fixture
def select(bpy, module):
    return lambda *objects: module("scene.objects").select_only(list(objects))


@pytest.fixture
def state(bpy):
    """Gives what the artist would miss: each object's name, place, visibility and vertices."""

    def snapshot():
        bpy.context.view_layer.update()
        return {
            obj.name: (
                [round(value, 4) for row in obj.matrix_basis for value in row],
                obj.visible_get(),
                [round(value, 4) for vertex in obj.data.vertices for value in vertex.co],
            )
            for obj in bpy.context.scene.objects
            if obj.type == "MESH"
        }

    return snapshot


@pytest.fixture
def flat_file(tmp_path):
    (tmp_path / "flat.txt").write_text(FLAT)
    return tmp_path / "flat.txt"


@pytest.fixture
def flat(bpy, flat_file, having):
    """The walls of FLAT, opened in the scene."""
    bpy.ops.roomwright.parse(filepath=str(flat_file))
    return having("WALL")


@pytest.fixture(scope="session")
def scan_file(tmp_path_factory):
    path = tmp_path_factory.mktemp("scan") / "home.ply"
    script = "import sys, roomwright.synthetic.scans as s, roomwright as r; r.write(s.make_scan(2)[0], sys.argv[1])"
    subprocess.run([PYTHON, "-c", script, path], check=True)
    return path
