"""The one job that runs at a time: its request, its progress, and the arrival of its result in small steps."""

import contextlib
import itertools
import queue
import time
from collections.abc import Callable, Generator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, ClassVar

import bpy
from bpy.app.handlers import persistent
from bpy.props import BoolProperty

from ..core.errors import InputError
from ..core.messages import MOST_BYTES, Message, MessageError
from ..core.scene import Scene
from . import preferences
from .process import Backend

TICK = 0.02  # s between ticks
BUDGET = 0.006  # s of work, after which a tick hands back to Blender
MOST_RESTARTS = 10

# Puts a result into the scene. It may be closed at any `yield`, and must then leave nothing behind.
Steps = Generator[None, None, None]

_numbers = itertools.count(1)


@dataclass(eq=False)
class Job:
    """It holds no Blender data between ticks but within `steps`, which an undo closes first."""

    request: Message
    arrive: Callable[[Message], Steps]
    scene: int = field(default_factory=lambda: bpy.context.scene.session_uid)
    backend: Backend | None = None
    fraction: float = 0.0
    stage: str = "Starting the backend"
    sketch: Scene | None = None
    result: Message | None = None
    steps: Steps | None = None
    last_tick: float = 0.0
    restarts: int = 0
    retried: bool = False

    def send(self) -> None:
        self.backend = preferences.backend()
        fields = self.request.fields | {"idle": preferences.chosen().idle}
        self.request = replace(self.request, job=next(_numbers), fields=fields)
        self.backend.send(self.request)

    def tick(self, wait: float = 0.0) -> bool:
        """Does a little of the work, and says whether that was the last of it."""
        with contextlib.suppress(queue.Empty):
            while self.result is None and self.backend:
                self._hear(self.backend.answers.get(timeout=wait))
        if self.result is None:
            return False
        if obstacle := self.obstacle():
            self.stage = obstacle
            return False
        self.fraction, self.stage = 1.0, "Building the objects"
        # In a heavy scene Blender's own work between ticks outweighs ours, so fewer and longer ticks end sooner.
        started = time.perf_counter()
        deadline = started + BUDGET * min(max((started - self.last_tick) / (3 * TICK), 1), 5 if self.steps else 1)
        self.steps = self.steps or self.arrive(self.result)
        try:
            return all(time.perf_counter() < deadline for _ in self.steps)
        except ReferenceError:  # The artist has deleted something that the steps held. They start again.
            self.steps, self.restarts = None, self.restarts + 1
            if self.restarts > MOST_RESTARTS:
                raise
            return False
        finally:
            self.last_tick = time.perf_counter()

    def rewind(self) -> None:
        if self.steps:
            self.steps.close()
        self.steps = None

    def obstacle(self) -> str:
        if all(scene.session_uid != self.scene for scene in bpy.data.scenes):
            raise InputError("The job's scene is gone, so its result was dropped.")
        if bpy.context.scene.session_uid != self.scene:
            return "Go back to the job's scene to get its result"
        return "" if bpy.context.mode == "OBJECT" else "Go back to Object Mode to get the result"

    def _hear(self, answer: Message) -> None:
        if answer.kind == "stopped":
            if answer.fields["status"] or self.retried:
                raise InputError(f"The backend stopped ({answer.fields['cause']}). Run the job again to restart it.")
            self.retried = True  # It left for want of work just as the request went out.
            self.send()
        elif answer.job != self.request.job:
            return
        elif answer.kind == "progress":
            self.fraction, self.stage = answer.fields["fraction"], answer.fields["stage"]
            self.sketch = answer.scene or self.sketch
        elif answer.kind == "unreachable":
            self.request = replace(self.request, file=_contents(Path(self.request.fields["path"])))
            self.send()
        elif answer.kind == "result":
            self.result = answer
        else:
            raise InputError(answer.fields.get("text", "The backend cancelled the job."))


current: Job | None = None


def _contents(path: Path) -> bytes:
    try:
        if path.stat().st_size > MOST_BYTES:
            raise InputError(f"{path.name} is too large to send. Put it at the same path on the backend's machine.")
        return path.read_bytes()
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from error


def warm(job: str, style: str = "") -> None:
    """Has the backend load a job's models while the artist is still choosing."""
    with contextlib.suppress(InputError):  # The job itself says what is wrong.
        if current is None:
            fields = {"job": job, "style": style, "idle": preferences.chosen().idle}
            preferences.backend().send(Message("warm", next(_numbers), fields))


def cancel() -> None:
    if current and current.backend and current.result is None:
        current.backend.cancel(current.request.job)
    _end()


def _end() -> None:
    global current
    if current:
        current.rewind()
    current = None
    redraw("VIEW_3D")


def redraw(editor: str) -> None:
    for manager in getattr(bpy.data, "window_managers", ()):
        for area in (area for window in manager.windows for area in window.screen.areas if area.type == editor):
            area.tag_redraw()


def draw_progress(layout: bpy.types.UILayout) -> None:
    if current:
        row = layout.row(align=True)
        row.progress(text=current.stage, factor=current.fraction)
        row.operator("roomwright.cancel", text="", icon="X")


def _draw_status(header: bpy.types.Header, context: bpy.types.Context) -> None:
    header.layout.label(text="Cancel", icon="EVENT_ESC")
    row = header.layout.row()
    row.ui_units_x = 22
    draw_progress(row)


def _advance(operator: bpy.types.Operator, job: Job, wait: float) -> set[str] | None:
    """One tick. Gives the operator's return value once the job is over."""
    try:
        if not job.tick(wait):
            return None
    except (InputError, MessageError) as error:
        _end()
        operator.report({"ERROR"}, str(error))
        return {"CANCELLED"}
    except BaseException:
        cancel()
        raise
    if job.result and job.result.scene:
        bpy.context.scene.roomwright.notes = "\n".join(job.result.scene.notes)
        for note in job.result.scene.notes:
            operator.report({"INFO"}, note)
    _end()
    return {"FINISHED"}


def _finish(operator: bpy.types.Operator, job: Job) -> set[str]:
    while (outcome := _advance(operator, job, TICK)) is None:
        if job.result and (obstacle := job.obstacle()):
            operator.report({"ERROR"}, f"{obstacle}.")
            return {"CANCELLED"}
    return outcome


def idle(operator: Any, context: bpy.types.Context) -> bool:
    operator.poll_message_set("Wait for the running job, or press Esc" if current else "Go to Object Mode")
    return current is None and context.mode == "OBJECT"


class JobOperator:
    """Runs the job that `job` makes: to its end when a script calls, and beside the artist's work when they do."""

    bl_options: ClassVar = {"UNDO"}

    wait: BoolProperty(
        name="Wait",
        description="Return once the result is in the scene. Otherwise, see roomwright.wait and roomwright.cancel",
        default=True,
        options={"HIDDEN", "SKIP_SAVE"},
    )

    def job(self, context: bpy.types.Context) -> Job:
        raise NotImplementedError

    def option(self: Any, name: str, settings: bpy.types.PropertyGroup) -> Any:
        """The caller's value, or else the panel's."""
        return getattr(self if self.properties.is_property_set(name) else settings, name)

    @classmethod
    def poll(cls, context: bpy.types.Context) -> bool:
        return idle(cls, context)

    def invoke(self, context: bpy.types.Context, event: bpy.types.Event) -> set[str]:
        self.wait = False
        return self.execute(context)

    def execute(self: Any, context: bpy.types.Context) -> set[str]:
        global current
        try:
            self._job = self.job(context)
            self._job.send()
        except (InputError, MessageError) as error:
            self.report({"ERROR"}, str(error))
            return {"CANCELLED"}
        current = self._job
        if self.wait:
            return _finish(self, self._job)
        if bpy.app.background:
            return {"FINISHED"}
        self._shown = ()
        self._timer = context.window_manager.event_timer_add(TICK, window=context.window)
        context.window_manager.modal_handler_add(self)
        return {"RUNNING_MODAL"}

    def modal(self: Any, context: bpy.types.Context, event: bpy.types.Event) -> set[str]:
        job: Job = self._job
        outcome = None
        if current is not job or (event.type, event.value) == ("ESC", "PRESS"):
            outcome = {"CANCELLED"}
        elif event.type == "TIMER":
            outcome = _advance(self, job, 0.0)
        if outcome:
            self.cancel(context)
        elif self._shown != (shown := (job.fraction, job.stage, job.sketch)):
            self._shown = shown
            context.workspace.status_text_set(_draw_status)
            redraw("VIEW_3D")
        return outcome or {"PASS_THROUGH"}

    def cancel(self, context: bpy.types.Context) -> None:
        """Blender also calls this when the window closes or another file is loaded."""
        if getattr(self, "_job", None) is current:
            cancel()
        if timer := getattr(self, "_timer", None):
            context.window_manager.event_timer_remove(timer)
            self._timer = None
        if context.workspace:
            context.workspace.status_text_set(None)


class Cancel(bpy.types.Operator):
    """Stop the running job. The scene stays as it was"""

    bl_idname = "roomwright.cancel"
    bl_label = "Cancel Job"

    def execute(self, context: bpy.types.Context) -> set[str]:
        outcome = {"FINISHED" if current else "CANCELLED"}
        cancel()
        return outcome


class Wait(bpy.types.Operator):
    """Wait for a job that was started with wait=False, and put its result in the scene"""

    bl_idname = "roomwright.wait"
    bl_label = "Wait for Job"
    bl_options: ClassVar = {"UNDO", "INTERNAL"}

    def execute(self, context: bpy.types.Context) -> set[str]:
        return _finish(self, current) if current else {"CANCELLED"}


@persistent
def _rewind(*_: object) -> None:
    if current:
        current.rewind()


@persistent
def _cancel(*_: object) -> None:
    cancel()


classes = (Cancel, Wait)
handlers = (("undo_pre", _rewind), ("redo_pre", _rewind), ("save_pre", _rewind), ("load_pre", _cancel))
unregister = cancel
