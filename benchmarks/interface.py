"""How long the add-on holds Blender's interface, and how fast a cancel works: python benchmarks/interface.py

It runs in the bpy wheel, and calls the tick that the window's timer calls. The dependency graph update that Blender
runs after a tick is timed too. Drawing is left out. `--cpu-time` counts CPU time, for a machine that is busy.

The wheel has no event loop to empty Blender's queue of notifications, and deleting an object searches that queue. So
the last tick of a re-roll, which deletes the old draft, takes longer here than in a window.
"""

import json
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))
from demo import EXTENSION, blender_with
from install import build_zip

REGION = (0, 0, 20, 14)
SEEDS = range(3)
CLOCK = time.thread_time if "--cpu-time" in sys.argv else time.perf_counter


def held(bpy: Any, action: Callable[[], object]) -> tuple[float, float]:
    """Milliseconds: of the action, and of the action with the update."""
    started = CLOCK()
    action()
    alone = CLOCK() - started
    bpy.context.view_layer.update()
    return alone * 1000, (CLOCK() - started) * 1000


def ticks_of_job(bpy: Any, jobs: Any) -> list[tuple[float, float]]:
    ticks, job = [], jobs.current
    while jobs.current:
        time.sleep(jobs.TICK)
        ticks.append(held(bpy, lambda: job.tick() and jobs.cancel()))
    return ticks


def cancel_seconds(bpy: Any, jobs: Any, after: float) -> float:
    """From a cancel, that long into a large job, until the backend has stopped working on it."""
    bpy.ops.roomwright.extend(region=(100, 0, 160, 40), wait=False)
    backend, number = jobs.current.backend, jobs.current.request.job
    time.sleep(after)
    started = time.perf_counter()
    bpy.ops.roomwright.cancel()
    while (answer := backend.answers.get()).kind == "progress" or answer.job != number:
        pass
    return time.perf_counter() - started


def measure(bpy: Any, folder: Path) -> dict[str, float]:
    jobs = sys.modules[f"{EXTENSION}.link.jobs"]
    ticks, rerolls, clicks, drags, floors = [], [], [], [], []
    for seed in SEEDS:
        bpy.ops.wm.read_homefile(use_empty=True)
        bpy.ops.roomwright.extend(region=REGION, seed=2 * seed, wait=False)
        ticks += ticks_of_job(bpy, jobs)
        # Loading a file empties the queue of notifications.
        bpy.ops.wm.save_as_mainfile(filepath=str(folder / "draft.blend"))
        bpy.ops.wm.open_mainfile(filepath=str(folder / "draft.blend"))
        floors.append(held(bpy, lambda: bpy.context.scene.collection.objects.link(bpy.data.objects.new("empty", None))))
        clicks.append(held(bpy, lambda: bpy.ops.roomwright.reroll(wait=False)))
        rerolls += ticks_of_job(bpy, jobs)
        wall = bpy.data.collections["Extension"].objects[0]
        drags += [held(bpy, lambda: setattr(wall, "location", wall.location * 1.001)) for _ in range(10)]  # noqa: B023
    return {
        "objects": len(bpy.data.objects),
        "longest_tick_ms": np.max(ticks, axis=0)[0],
        "longest_tick_with_update_ms": np.max(ticks, axis=0)[1],
        "longest_reroll_tick_ms": np.max(rerolls, axis=0)[0],
        "longest_reroll_tick_with_update_ms": np.max(rerolls, axis=0)[1],
        "update_after_adding_any_object_ms": np.median(floors, axis=0)[1],
        "reroll_click_ms": np.max(clicks, axis=0)[1],
        "wall_drag_step_ms": np.median(drags, axis=0)[1],
        "slowest_cancel_s": max(cancel_seconds(bpy, jobs, after) for after in (0.3, 1.0, 3.0, 8.0)),
    }


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, blender_with(build_zip(Path(folder), wheel=False)) as blender:
        print(json.dumps({name: round(value, 2) for name, value in measure(blender, Path(folder)).items()}, indent=2))
