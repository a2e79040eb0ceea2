"""The one job that runs at a time: its request, its progress, and the arrival of its result in small steps."""

import contextlib
import itertools
import queue
import time
from collections.abc import Callable, Generator
from dataclasses import dataclass, field, replace
from pathlib import Path

import bpy
from bpy.app.handlers import persistent

from ..core.errors import InputError
from ..core.messages import MOST_BYTES, Message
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


def start(job: Job) -> None:
    global current
    job.send()
    current = job


def cancel() -> None:
    if current and current.backend and current.result is None:
        current.backend.cancel(current.request.job)
    end()


def end() -> None:
    global current
    if current:
        current.rewind()
    current = None
    redraw("VIEW_3D")


def redraw(editor: str) -> None:
    for manager in getattr(bpy.data, "window_managers", ()):
        for area in (area for window in manager.windows for area in window.screen.areas if area.type == editor):
            area.tag_redraw()


@persistent
def _rewind(*_: object) -> None:
    if current:
        current.rewind()


@persistent
def _cancel(*_: object) -> None:
    cancel()


handlers = (("undo_pre", _rewind), ("redo_pre", _rewind), ("save_pre", _rewind), ("load_pre", _cancel))
unregister = cancel
