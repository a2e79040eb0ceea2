"""Trains a style on a folder of meshes that look like none of the shipped styles, and draws what it grows.

python benchmarks/own_style.py [--minutes 15]
"""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import trimesh
import typer

import roomwright
from roomwright import files, pictures
from roomwright.core.layout import Region
from roomwright.core.scene import Mesh, Part, Scene, merge
from roomwright.core.shapes import boxes

SITES, SIDE, PLOTS = 6, 90, 4  # files; metres and monuments along each one's side


def _steps(x: float, y: float, half: float, count: int, rise: float, run: float) -> Mesh:
    reaches = half - run * np.arange(count)
    return boxes([((x - r, x + r), (y - r, y + r), (-0.2, rise * step)) for step, r in enumerate(reaches, 1)])


def _column(x: float, y: float, radius: float, height: float) -> Mesh:
    column = trimesh.creation.cylinder(radius, segment=[(x, y, -0.2), (x, y, height)])
    return Mesh(np.array(column.vertices), np.array(column.faces))


def _monument(x: float, y: float, rng: np.random.Generator) -> Mesh:
    """A stepped pyramid, a round tower with a wider top, or a platform with columns at its edge."""
    kind = rng.random()
    if kind < 0.5:
        return _steps(x, y, (count := rng.integers(4, 7)) * 1.4, count, 2.0, 1.4)
    if kind < 0.75:
        radius, height = rng.uniform(2.5, 4), rng.uniform(12, 18)
        crown = _column(x, y, radius + 1, 2)
        return merge([_column(x, y, radius, height), Mesh(crown.vertices + np.array([0, 0, height]), crown.faces)])
    spots = [(u, v) for u in (-5, 0, 5) for v in (-5, 0, 5) if u or v]
    return merge([_steps(x, y, 7.5, 1, 1.2, 0), *(_column(x + u, y + v, 1.1, 9) for u, v in spots)])


def site(rng: np.random.Generator) -> Scene:
    centres = (np.indices((PLOTS, PLOTS)).reshape(2, -1).T + rng.uniform(0.4, 0.6, (PLOTS**2, 2))) * SIDE / PLOTS
    ground = boxes([((0, SIDE), (0, SIDE), (-0.5, 0))])
    return Scene(parts=(Part("site", merge([ground, *(_monument(x, y, rng) for x, y in centres)])),))


def main(minutes: float = 15, folder: Path = Path("runs/own_style"), out: Path = Path("runs/own_style.jpg")) -> None:
    os.environ["ROOMWRIGHT_STYLES"] = str(folder / "styles")
    (meshes := folder / "temples").mkdir(parents=True, exist_ok=True)
    sites = [site(np.random.default_rng(seed)) for seed in range(SITES)]
    for number, scene in enumerate(sites):
        files.write(scene, meshes / f"{number}.glb")
    train = [sys.executable, "-m", "roomwright", "train", meshes, "--fresh", "--minutes", str(minutes)]
    subprocess.run(train, check=True)
    grown = [roomwright.extend(None, Region.between(0, 0, SIDE, SIDE), seed=seed, style="temples") for seed in (0, 1)]
    shown = [pictures.render(scene, size=(480, 360)) for scene in (sites[0], *grown)]
    pictures.sheet(shown, 3, ["one of the meshes", "grown, seed 0", "grown, seed 1"]).save(out, quality=85)


if __name__ == "__main__":
    typer.run(main)
