"""What every operator that runs a job shares: waiting or going on beside the artist, progress, and cancelling."""

from typing import Any, ClassVar

import bpy
from bpy.props import BoolProperty

from ..core.errors import InputError
from ..core.messages import MessageError
from ..link import jobs
from ..link.jobs import TICK, Job


def draw_progress(layout: bpy.types.UILayout) -> None:
    if jobs.current:
        row = layout.row(align=True)
        row.progress(text=jobs.current.stage, factor=jobs.current.fraction)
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
        jobs.end()
        operator.report({"ERROR"}, str(error))
        return {"CANCELLED"}
    except BaseException:
        jobs.cancel()
        raise
    if job.result and job.result.scene:
        bpy.context.scene.roomwright.notes = "\n".join(job.result.scene.notes)
        for note in job.result.scene.notes:
            operator.report({"INFO"}, note)
    jobs.end()
    return {"FINISHED"}


def _finish(operator: bpy.types.Operator, job: Job) -> set[str]:
    while (outcome := _advance(operator, job, TICK)) is None:
        if job.result and (obstacle := job.obstacle()):
            operator.report({"ERROR"}, f"{obstacle}.")
            return {"CANCELLED"}
    return outcome


def idle(operator: Any, context: bpy.types.Context) -> bool:
    operator.poll_message_set("Wait for the running job, or press Esc" if jobs.current else "Go to Object Mode")
    return jobs.current is None and context.mode == "OBJECT"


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
        try:
            self._job = self.job(context)
            jobs.start(self._job)
        except (InputError, MessageError) as error:
            self.report({"ERROR"}, str(error))
            return {"CANCELLED"}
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
        if jobs.current is not job or (event.type, event.value) == ("ESC", "PRESS"):
            outcome = {"CANCELLED"}
        elif event.type == "TIMER":
            outcome = _advance(self, job, 0.0)
        if outcome:
            self.cancel(context)
        elif self._shown != (shown := (job.fraction, job.stage, job.sketch)):
            self._shown = shown
            context.workspace.status_text_set(_draw_status)
            jobs.redraw("VIEW_3D")
        return outcome or {"PASS_THROUGH"}

    def cancel(self, context: bpy.types.Context) -> None:
        """Blender also calls this when the window closes or another file is loaded."""
        if getattr(self, "_job", None) is jobs.current:
            jobs.cancel()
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
        outcome = {"FINISHED" if jobs.current else "CANCELLED"}
        jobs.cancel()
        return outcome


class Wait(bpy.types.Operator):
    """Wait for a job that was started with wait=False, and put its result in the scene"""

    bl_idname = "roomwright.wait"
    bl_label = "Wait for Job"
    bl_options: ClassVar = {"UNDO", "INTERNAL"}

    def execute(self, context: bpy.types.Context) -> set[str]:
        return _finish(self, jobs.current) if jobs.current else {"CANCELLED"}


classes = (Cancel, Wait)
