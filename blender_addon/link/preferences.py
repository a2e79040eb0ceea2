"""Which backend runs, and on what. The command never comes from a .blend."""

import json
import os
import shlex
import shutil
import sys
from pathlib import Path

import bpy
from bpy.props import EnumProperty, IntProperty, StringProperty

from ..core.errors import InputError
from .process import Backend

EXTENSION = __package__.rpartition(".")[0]
FOLDER = Path(__file__).parent.parent

running: Backend | None = None
_started_with: tuple[list[str], str] | None = None


def own_environment() -> Path:
    """Where the Install button puts the backend."""
    return Path(bpy.utils.extension_path_user(EXTENSION, create=True)) / "backend"


def command() -> list[str]:
    """The first of: the preference, ROOMWRIGHT_COMMAND, what install.py noted, the button's install, and PATH."""
    if line := chosen().command.strip() or os.environ.get("ROOMWRIGHT_COMMAND", "").strip():
        try:
            return [word.strip('"') for word in shlex.split(line, posix=sys.platform != "win32")]
        except ValueError as error:
            raise InputError("The backend's command has an open quote. Fix it in Roomwright's preferences.") from error
    noted = FOLDER / "backend.json"
    if noted.is_file() and Path((words := json.loads(noted.read_text("utf-8"))["command"])[0]).is_file():
        return words
    programs = own_environment() / ("Scripts" if sys.platform == "win32" else "bin")
    if shutil.which("roomwright", path=programs) and (python := shutil.which("python", path=programs)):
        return [python, "-I", "-m", "roomwright.worker"]
    if found := shutil.which("roomwright"):
        return [found, "worker"]
    raise InputError("The backend is not installed. Press Install Backend in Roomwright's preferences.")


def chosen() -> "Preferences":
    return bpy.context.preferences.addons[EXTENSION].preferences


def backend() -> Backend:
    """The running backend, or a new one if it has gone, is stuck, or the preferences have changed."""
    global running, _started_with
    wanted = command(), "" if chosen().device == "AUTO" else chosen().device
    if running is None or not running.usable or wanted != _started_with:
        stop_backend()
        running, _started_with = Backend(*wanted), wanted
    return running


def stop_backend() -> None:
    global running
    if running:
        running.stop()
    running = None


def styles(*kinds: str) -> list[str]:
    """The backend's styles of those kinds, as it last listed them."""
    if running and "styles" in running.state and chosen().styles != (listed := json.dumps(running.state["styles"])):
        chosen().styles = listed
    return [name for name, kind in json.loads(chosen().styles).items() if kind in kinds]


def status() -> str:
    if running is None or running.process.poll() is not None:
        return "Stopped. It starts with the next job"
    return f"Running on {running.state['device']}" if running.state.get("device") else "Starting"


class Preferences(bpy.types.AddonPreferences):
    bl_idname = EXTENSION

    command: StringProperty(
        name="Command",
        description="What starts the backend, such as 'ssh host roomwright worker'. Leave it empty for the one found",
    )
    device: EnumProperty(
        name="Device",
        description="Where a backend on this machine runs its models",
        items=[
            ("AUTO", "Best Available", "CUDA, else Apple's GPU, else the CPU"),
            ("cuda", "CUDA", "An NVIDIA GPU"),
            ("mps", "Metal", "Apple's GPU"),
            ("cpu", "CPU", "Leaves the GPU to Blender"),
        ],
    )
    idle: IntProperty(
        name="Exit When Idle (s)", description="The backend frees its memory after this long", default=600, min=1
    )
    styles: StringProperty(default='{"home": "rooms", "office": "rooms", "scene": "freeform", "city": "freeform"}')

    def draw(self, context: bpy.types.Context) -> None:
        from . import installing  # It imports this module.

        layout = self.layout
        try:
            found = shlex.join(command())
            row = layout.row()
            row.label(text=f"Backend: {status()}", icon="CHECKMARK")
            row.operator("roomwright.stop_backend")
        except InputError as error:
            found = ""
            layout.label(text=str(error), icon="ERROR")
        layout.prop(self, "command", placeholder=found)
        layout.prop(self, "device")
        layout.prop(self, "idle")
        installing.draw(layout)


classes = (Preferences,)
unregister = stop_backend
