"""One measurement of speed.py, in a process of its own: python speed_runs.py WHAT FOLDER [CASE RUNS]

It writes FOLDER/result.json.
"""

import json
import os
import pickle
import sys
import time
from pathlib import Path
from typing import Any

from speed_cases import CASES, Case, make

PACKAGES = {"parse": "parsing", "extend": "extending", "refine": "refining"}


def machine(folder: Path) -> dict[str, Any]:
    """The CPU's rate in a 2048² float32 matrix product, and the device that jobs run on."""
    import torch

    from roomwright_models.devices import best_device

    a, times = torch.rand(2048, 2048), []
    for _ in range(8):
        started = time.perf_counter()
        a @ a
        times.append(time.perf_counter() - started)
    device = best_device()
    name = torch.cuda.get_device_name(device) if device.type == "cuda" else device.type
    return {"gflops": 2 * 2048**3 / min(times) / 1e9, "threads": torch.get_num_threads(), "device": name}


def file(folder: Path, case: Case, runs: int) -> dict[str, Any]:
    import roomwright

    roomwright.write(make(case.source), folder / case.source)
    return {}


def scene(folder: Path, case: Case, runs: int) -> dict[str, Any]:
    (folder / case.source).write_bytes(pickle.dumps(make(case.source)))
    return {}


def python(folder: Path, case: Case, runs: int, in_memory: bool = False) -> dict[str, Any]:
    started = time.perf_counter()
    import roomwright

    __import__(f"roomwright.{PACKAGES[case.job]}.job", fromlist=["warm"]).warm("")
    start, source = time.perf_counter() - started, folder / case.source if case.source else None
    if in_memory and source:
        source = pickle.loads(source.read_bytes())
    job, out = getattr(roomwright, case.job), None if in_memory else folder / case.out
    stats = [job(source, out=out, **case.options).stats for _ in range(runs)]
    return {"start": start, "seconds": [run["seconds"] for run in stats], "decode": stats[-1].get("decode_seconds")}


def memory(folder: Path, case: Case, runs: int) -> dict[str, Any]:
    return python(folder, case, runs, in_memory=True)


def blender(folder: Path, case: Case, runs: int) -> dict[str, Any]:
    """From the operator's call until its objects are in the scene."""
    sys.path.insert(0, str(Path(__file__).resolve().parents[1]))
    from demo import EXTENSION, blender_with
    from install import build_zip

    with blender_with(build_zip(folder, wheel=False)) as bpy:
        jobs, seconds, sketches = sys.modules[f"{EXTENSION}.link.jobs"], [], []
        started = time.perf_counter()
        jobs.warm(case.job)
        while jobs.preferences.backend().answers.get().kind == "progress":
            pass
        start, source = time.perf_counter() - started, str(folder / case.source)
        for _ in range(runs):
            for obj in list(bpy.data.objects):
                bpy.data.objects.remove(obj)
            if case.source and case.job != "parse":
                (bpy.ops.import_scene.gltf if source.endswith(".glb") else bpy.ops.wm.ply_import)(filepath=source)
            options = {"filepath": source} if case.job == "parse" else case.options
            started = time.perf_counter()
            getattr(bpy.ops.roomwright, case.job)(wait=False, **options)
            job, sketched = jobs.current, None
            while not job.tick(0.005):
                sketched = sketched or (job.sketch and time.perf_counter() - started)
            seconds.append(time.perf_counter() - started)
            sketches.append(sketched or seconds[-1])
            jobs.cancel()
    return {"start": start, "seconds": seconds, "sketch": sketches[0] if case.job == "extend" else None}


if __name__ == "__main__":
    what, where, *rest = sys.argv[1:]
    result = globals()[what](Path(where), *((CASES[rest[0]], int(rest[1])) if rest else ()))
    (Path(where) / "result.json").write_text(json.dumps(result))
    if what == "blender":
        os._exit(0)  # The bpy 4.2 wheel crashes on a normal exit once its glTF importer has run.
