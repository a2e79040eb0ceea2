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
from roomwright.freeform import detailing, job, roots
from roomwright.freeform.fields import Grid
from roomwright.synthetic.coarsening import voxel_art
from roomwright.synthetic.plans import make_plan
from roomwright.training.scene import furnished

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
def samplers(width: float = 12, depth: float = 9) -> None:
    """Batched refinement against patch by patch, from the coarse mesh to the finest field."""
    model = job.load("scene")
    mesh, _, grid = job.framed(job.geometry(coarse_home(0, (width, depth))), 0.176)
    seconds = {}
    for name, batched in (("warm-up", True), ("batched", True), ("patch by patch", False)):
        began = time.perf_counter()
        with torch.inference_mode():
            root = roots.refine(model, mesh, grid, 0, lambda share: None, batched)
            list(detailing.bricks(model, root, grid, 0, lambda share: None, batched))
        seconds[name] = time.perf_counter() - began
    print(roots.device_of(model), seconds, f"{seconds['patch by patch'] / seconds['batched']:.2f} times faster")


@app.command("pictures")
def draw(out: Path = REPOSITORY / "docs" / "images") -> None:
    """The samples of docs/freeform.md, at the first seeds."""
    size = 560, 400
    coarse = [coarse_home(seed, (8, 6.5)) for seed in range(2)]
    pairs = [pictures.render(scene, size=size) for given in coarse for scene in (given, job.refine(given))]
    pictures.sheet(pairs, 2, ["given", "refined"] * 2).save(out / "freeform-refine.jpg", quality=85)

    for style, side in (("scene", 9.0), ("city", 90.0)):
        first = [job.extend(Scene(), Region.between(0, 0, side, side), seed, style) for seed in range(2)]
        beside = job.extend(first[0], Region.between(side, 0, 1.7 * side, side), 0, style)
        tinted = Scene(parts=(*first[0].parts, *(Part(p.name, p.mesh, p.pose, "door") for p in beside.parts)))
        shown = [pictures.render(scene, size=size) for scene in (*first, tinted)]
        shown.append(pictures.render(first[1], size=size, heading=0.6, pitch=0.55))
        labels = ["seed 0", "seed 1", "seed 0, extended", "seed 1, from another side"]
        pictures.sheet(shown, 2, labels).save(out / f"freeform-{style}.jpg", quality=85)


if __name__ == "__main__":
    app()
