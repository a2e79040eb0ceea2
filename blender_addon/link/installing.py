"""The button that installs the backend, in an environment of its own, for someone who has only the zip."""

import sys

import bpy

from ..core.errors import InputError
from . import jobs, preferences
from .process import Child

BUNDLE = preferences.FOLDER / "backend"

_installer: Child | None = None
_last_line = ""


def _progress() -> float | None:
    """A timer. Shows the installer's last line, until it ends."""
    global _installer, _last_line
    if _installer is None:
        return None
    status, _last_line = _installer.process.poll(), "".join(_installer.lines()[-1:])
    jobs.redraw("PREFERENCES")
    if status is None:
        return 0.25
    _last_line = _last_line if status else "The backend is installed."
    _stop()
    return None


def _stop() -> None:
    global _installer
    if _installer:
        _installer.kill()
        _installer.log.close()
    _installer = None


def draw(layout: bpy.types.UILayout) -> None:
    if _installer:
        row = layout.row(align=True)
        row.progress(text=_last_line or "Installing", factor=1 - 0.6 ** len(_installer.lines()))
        row.operator("roomwright.stop_backend", text="", icon="X")
        return
    layout.operator("roomwright.install_backend", icon="IMPORT")
    if _last_line:
        layout.label(text=_last_line, icon="INFO")


class InstallBackend(bpy.types.Operator):
    """Download the backend's libraries into this extension's own folder. Blender's Python is left as it is"""

    bl_idname = "roomwright.install_backend"
    bl_label = "Install Backend"

    @classmethod
    def poll(cls, context: bpy.types.Context) -> bool:
        if not bpy.app.online_access:
            cls.poll_message_set("Turn on Allow Online Access, under Preferences > System > Network")
        return bpy.app.online_access and _installer is None and jobs.current is None

    def invoke(self, context: bpy.types.Context, event: bpy.types.Event) -> set[str]:
        if not self._start():
            return {"CANCELLED"}
        bpy.app.timers.register(_progress, persistent=True)
        return {"FINISHED"}

    def execute(self, context: bpy.types.Context) -> set[str]:
        if not (installer := self._start()):
            return {"CANCELLED"}
        status = installer.process.wait()
        _progress()
        self.report({"ERROR" if status else "INFO"}, _last_line)
        return {"CANCELLED" if status else "FINISHED"}

    def _start(self) -> Child | None:
        global _installer
        try:
            if not (wheel := next(BUNDLE.glob("*.whl"), None)):
                raise InputError("This copy of the extension holds no backend. Use the zip that install.py builds.")
            preferences.stop_backend()
            words = [BUNDLE / "install.py", "--backend", preferences.own_environment(), "--wheel", wheel]
            _installer = Child([sys.executable, "-I", "-u", *map(str, words)], {}, piped=False)
        except InputError as error:
            self.report({"ERROR"}, str(error))
        return _installer


class StopBackend(bpy.types.Operator):
    """End the backend, or its install, and free its memory. The next job starts it again"""

    bl_idname = "roomwright.stop_backend"
    bl_label = "Stop"

    def execute(self, context: bpy.types.Context) -> set[str]:
        _stop()
        jobs.cancel()
        preferences.stop_backend()
        return {"FINISHED"}


classes = (InstallBackend, StopBackend)


def unregister() -> None:
    _stop()
    if bpy.app.timers.is_registered(_progress):
        bpy.app.timers.unregister(_progress)
