"""What can happen while a job runs. Nothing of the artist's is lost, and no process is left."""

import os
import shlex
import sys
import threading

import pytest

EXTENSION = "bl_ext.user_default.roomwright"


@pytest.fixture
def started(bpy, flat, module):
    """An Extend that has been asked for, and that nobody has waited for."""
    bpy.ops.roomwright.extend(region=(7, -1, 12, 4), level="blocks", wait=False)
    return module("link.jobs").current


@pytest.fixture
def half_built(bpy, started, module, monkeypatch):
    """That job, with some of its objects made."""
    monkeypatch.setattr(module("link.jobs"), "BUDGET", 0.0)
    count = len(bpy.data.objects)
    while len(bpy.data.objects) < count + 3:
        assert not started.tick(0.02)
    return started


def only_the_scene_holds_objects(bpy):
    return set(bpy.data.objects) == set(bpy.context.scene.objects) and all(mesh.users for mesh in bpy.data.meshes)


def test_a_cancelled_job_leaves_nothing_and_the_next_one_runs(bpy, started, state, having):
    before = state()
    assert bpy.ops.roomwright.cancel() == {"FINISHED"}
    assert bpy.ops.roomwright.wait() == {"CANCELLED"} and state() == before
    bpy.ops.roomwright.extend(region=(-5, 0, 0, 3), level="walls")
    assert max(wall.location.x for wall in having("WALL")) == 7 and len(having("WALL")) > 5


def test_a_cancel_takes_back_half_built_objects(bpy, half_built):
    bpy.ops.roomwright.cancel()
    assert len(bpy.data.objects) == 9 and only_the_scene_holds_objects(bpy)


def test_an_undo_while_the_result_arrives_loses_nothing(bpy, half_built, having):
    half_built.rewind()
    bpy.ops.ed.undo_push()
    bpy.ops.mesh.primitive_monkey_add("EXEC_DEFAULT", True)
    for _ in range(3):
        half_built.tick()
    bpy.ops.ed.undo()
    bpy.ops.roomwright.wait()
    assert "Suzanne" not in bpy.data.objects and len(bpy.data.collections["flat"].objects) == 9
    assert having("BLOCK") and only_the_scene_holds_objects(bpy)


def test_a_file_saved_while_the_result_arrives_holds_none_of_it(bpy, half_built, module, tmp_path):
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "flat.blend"))
    bpy.ops.wm.open_mainfile(filepath=str(tmp_path / "flat.blend"))
    assert module("link.jobs").current is None and len(bpy.data.objects) == 9


def test_loading_another_file_ends_the_job(bpy, started):
    bpy.ops.wm.read_homefile(use_empty=True)
    assert bpy.ops.roomwright.wait() == {"CANCELLED"} and not bpy.data.objects


def test_walls_deleted_in_mid_job_do_not_stop_the_result(bpy, flat, half_built, select, having):
    select(*flat)
    bpy.ops.object.delete()
    bpy.ops.roomwright.wait()
    assert having("WALL") and all(wall.data.polygons for wall in having("WALL"))


def test_a_block_deleted_in_mid_job_gets_no_piece_and_a_moved_one_keeps_its_own(bpy, select, having):
    for kind in ("chair", "stool"):
        bpy.ops.roomwright.add_block(kind=kind)
    chair, stool = having("BLOCK")
    select(chair, stool)
    bpy.ops.roomwright.refine(wait=False)
    bpy.data.objects.remove(chair)
    stool.location.x = 4
    bpy.ops.roomwright.wait()
    assert [(piece.name, piece.location.x) for piece in having("PIECE")] == [("stool", 4)]


def test_a_result_waits_for_edit_mode_to_end(bpy, flat, started, select, having):
    select(flat[0])
    bpy.ops.object.mode_set(mode="EDIT")
    with pytest.raises(RuntimeError, match="Object Mode"):
        bpy.ops.roomwright.wait()
    bpy.ops.object.mode_set(mode="OBJECT")
    bpy.ops.roomwright.wait()
    assert having("BLOCK") and all(wall.data.polygons for wall in having("WALL"))


def test_opening_a_file_starts_no_process(bpy, flat, module, tmp_path):
    bpy.context.scene["command"] = bpy.context.scene.roomwright["command"] = "touch ran"
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "theirs.blend"))
    preferences = module("link.preferences")
    command, backend = preferences.command(), preferences.running
    bpy.ops.wm.open_mainfile(filepath=str(tmp_path / "theirs.blend"))
    assert preferences.command() == command and preferences.running is backend


def test_the_install_button_respects_the_online_setting(bpy):
    assert not bpy.app.online_access and not bpy.ops.roomwright.install_backend.poll()


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["/no/such/program"], "Cannot start"),
        ([sys.executable, "-c", "raise SystemExit('No module named torch')"], "No module named torch"),
        ([sys.executable, "-c", "print('Welcome to the render farm')"], "not Roomwright"),
    ],
)
def test_a_wrong_command_is_explained(bpy, module, flat_file, words, cause):
    chosen = module("link.preferences").chosen()
    chosen.command = shlex.join(words)
    try:
        with pytest.raises(RuntimeError, match=cause):
            bpy.ops.roomwright.parse(filepath=str(flat_file))
    finally:
        chosen.command = ""


def test_a_killed_backend_is_reported_and_the_next_job_starts_another(bpy, started, state, flat_file, having):
    before = state()
    started.backend.process.kill()
    with pytest.raises(RuntimeError, match="The backend stopped"):
        bpy.ops.roomwright.wait()
    assert state() == before
    bpy.ops.roomwright.parse(filepath=str(flat_file))
    assert len(having("WALL")) == 10


def test_an_idle_backend_exits_and_the_next_job_starts_another(bpy, module, flat_file, having):
    preferences = module("link.preferences")
    preferences.chosen().idle = 1
    try:
        bpy.ops.roomwright.parse(filepath=str(flat_file))
        assert preferences.running.process.wait(30) == 0
    finally:
        preferences.chosen().property_unset("idle")
    bpy.ops.roomwright.parse(filepath=str(flat_file))
    assert len(having("WALL")) == 10


def test_disabling_the_add_on_in_mid_job_leaves_no_process_or_thread(bpy, started, state):
    before, backend = state(), started.backend
    bpy.ops.preferences.addon_disable(module=EXTENSION)
    try:
        with pytest.raises(OSError):
            os.kill(backend.process.pid, 0)
        assert not set(backend._threads) & set(threading.enumerate()) and state() == before
    finally:
        bpy.ops.preferences.addon_enable(module=EXTENSION)
