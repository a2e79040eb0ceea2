"""The quality of the free-form path: its scores on the test homes, its two samplers, and its pictures.

python benchmarks/freeform.py homes | samplers | pictures
"""

import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import torch
import typer

import roomwright
from roomwright import pictures
from roomwright.core.layout import Region
from roomwright.core.scene import Part, Scene, merge
from roomwright.freeform import bounds, detailing, job, roots
from roomwright.freeform.fields import Grid
from roomwright.synthetic.coarsening import voxel_art
from roomwright.synthetic.interiors import furnished
from roomwright.synthetic.plans import make_plan

REPOSITORY = Path(__file__).resolve().parents[1]
app = typer.Typer(add_completion=False)


def coarse_home(seed: int, size: tuple[float, float]) -> Scene:
    """A held-out generated home in 17.6 cm cubes."""
    rng = np.random.default_rng(seed)
    mesh = merge(list(furnished(make_plan(rng, "home", True, size), rng, "open")[1:]))
    grid = Grid.at(mesh.vertices.min(0) - 0.25, 0.176, np.ptp(mesh.vertices, axis=0) / 0.176 + 4)
    return Scene(parts=(Part("coarse", voxel_art(mesh, grid)),))


@app.command()
def homes(shared: Path = REPOSITORY.parent / "shared", seed: int = 0) -> None:
    """Each test home's coarse.ply refined: its distance to the real home, over the coarse mesh's."""
    for home in sorted((shared / "data" / "homes").iterdir()):
        with tempfile.TemporaryDirectory() as folder:
            out = Path(folder) / "refined.ply"
            stats = roomwright.refine(home / "coarse.ply", out, seed=seed).stats
            scorer = [sys.executable, shared / "tools" / "score_scene.py", "detail", out, home]
            print(home.name, json.loads(subprocess.check_output(scorer)) | stats, flush=True)


@app.command()
def samplers(width: float = 12, depth: float = 9, cpu_time: bool = False) -> None:
    """Batched refinement against patch by patch, from the coarse mesh to the finest field."""
    model = job.load("scene")
    mesh, _, grid = job.framed(job.geometry(coarse_home(0, (width, depth))), 0.176)
    bound = bounds.around(mesh, grid.voxel, 1)
    seconds, clock = {}, time.process_time if cpu_time else time.perf_counter
    for name, batched in (("warm-up", True), ("batched", True), ("patch by patch", False)):
        began = clock()
        with torch.inference_mode():
            root = roots.refine(model, mesh, grid, bound, 0, lambda share: None, batched)
            list(detailing.bricks(model, root, grid, 0, lambda share: None, batched, bound))
        seconds[name] = clock() - began
    print(roots.device_of(model), seconds, f"{seconds['patch by patch'] / seconds['batched']:.2f} times faster")


@app.command("pictures")
def draw(out: Path = REPOSITORY / "docs" / "images") -> None:
    """The samples of docs/freeform.md, at the first seeds."""
    given = coarse_home(0, (6.5, 5))
    pair = [pictures.render(scene, size=(480, 360)) for scene in (given, job.refine(given))]
    pictures.sheet(pair, 2, ["given", "refined"]).save(out / "freeform-refine.jpg", quality=85)

    rooms = [pictures.render(job.extend(Scene(), Region((0, 0), (8, 8)), seed), size=(480, 360)) for seed in (0, 1)]
    pictures.sheet(rooms, 2).save(out / "freeform-scene.jpg", quality=85)

    town = job.extend(Scene(), Region.between(0, 0, 90, 90), 0, "city")
    beside = job.extend(town, Region.between(90, 0, 150, 90), 0, "city")
    tinted = Scene(parts=(*town.parts, *(Part(part.name, part.mesh, part.pose, "door") for part in beside.parts)))
    pictures.render(tinted, size=(960, 600)).save(out / "freeform-city.jpg", quality=85)


if __name__ == "__main__":
    app()
