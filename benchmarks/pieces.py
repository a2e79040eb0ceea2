"""The quality of Refine on blocks: its pieces, its guesses at unnamed blocks, and its scores on the test homes.

python benchmarks/pieces.py [--samples 12] [--seeds 3] [--shared ../shared]
"""

import argparse
import json
import math
import subprocess
import sys
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import trimesh

import roomwright
from roomwright import files
from roomwright.core.scene import Scene
from roomwright.refining import job, naming, sampling
from roomwright.refining.cleaning import cleaned
from roomwright.refining.finishing import light_mesh
from roomwright.refining.lattice import FORMS, is_mirrored, trained_size
from roomwright.refining.surroundings import Surroundings
from roomwright.synthetic.furnishing import furnish
from roomwright.synthetic.pieces import draw_size
from roomwright.synthetic.plans import make_plan
from roomwright_models import storage
from roomwright_models.piece import PieceTree


def pieces(samples: int) -> None:
    model, rng = storage.ready(PieceTree, storage.shipped("piece")), np.random.default_rng(0)
    print("| form | passes at once | passes in the end | one closed body | flat | triangles |\n" + "|---" * 6 + "|")
    table = []
    for form in FORMS:
        designs = [sampling.Design(form, trained_size(form, draw_size(form, rng)), (seed,)) for seed in range(samples)]
        faults, mirrored, rows = {}, is_mirrored(form), []
        for design, field in zip(designs, sampling.coverages(model, designs, 0), strict=True):
            faults[design] = cleaned(field, mirrored)[1]
        for design, field in sampling.sample(model, designs):
            if field is not None:
                unit = light_mesh(field, np.array(design.size), mirrored, job.TRIANGLES)
                mesh = trimesh.Trimesh(unit.vertices * design.size, unit.faces, process=False)
                flat = mesh.area_faces[np.abs(mesh.face_normals).max(1) > math.cos(math.radians(1))].sum() / mesh.area
                whole = mesh.is_volume and mesh.body_count == 1
                rows.append((faults[design] < 1, cleaned(field, mirrored)[1] < 1, whole, flat, len(mesh.faces)))
        table.append(np.mean(rows, 0))
        print("| {} | {:.2f} | {:.2f} | {:.2f} | {:.2f} | {:.0f} |".format(form, *table[-1]), flush=True)
    print("| all | {:.2f} | {:.2f} | {:.2f} | {:.2f} | {:.0f} |".format(*np.mean(table, 0)))


def guesses(title: str, scenes: list[Scene]) -> None:
    """Blocks lose their kinds, and get any side as their front. A desk counts as a table, which has no front."""
    rng, right = np.random.default_rng(0), []
    for scene in scenes:
        bare = tuple(naming.turned(block, "", int(rng.integers(4))) for block in scene.layout.blocks)
        guessed = naming.named(Surroundings(replace(scene, layout=replace(scene.layout, blocks=bare))))
        for guess, true in zip(guessed, scene.layout.blocks, strict=True):
            front = math.nan if true.kind in ("table", "stool") else math.cos(guess.angle - true.angle) > 0.9
            right.append((guess.kind == true.kind or {guess.kind, true.kind} == {"table", "desk"}, front))
    print(
        "{}: {} unnamed blocks, kind right {:.2f}, front right {:.2f}".format(title, len(right), *np.nanmean(right, 0))
    )


def scores(shared: Path, homes: list[Path], seeds: int) -> None:
    with tempfile.TemporaryDirectory() as folder:
        out = Path(folder) / "refined.ply"
        for seed in range(seeds):
            rows = []
            for home in homes:
                roomwright.refine(home / "blockout.glb", out=out, seed=seed)
                command = [sys.executable, shared / "tools" / "score_scene.py", "refine", out, home]
                rows.append(json.loads(subprocess.run(command, check=True, capture_output=True).stdout))
            print(f"seed {seed}:", ", ".join(f"{name} {np.mean([row[name] for row in rows]):.3f}" for name in rows[0]))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--samples", type=int, default=12, help="of each form")
    parser.add_argument("--seeds", type=int, default=3, help="for the test homes")
    parser.add_argument("--shared", type=Path, default=Path(__file__).parents[2] / "shared")
    options = parser.parse_args()
    pieces(options.samples)
    rng = np.random.default_rng(1)
    guesses("Generated homes", [Scene(furnish(make_plan(rng), rng)) for _ in range(20)])
    homes = sorted((options.shared / "data" / "homes").glob("*/"))
    if not homes:
        print(f"There are no test homes in {options.shared}: skipped.")
        return
    guesses("Test homes", [files.read(home / "blockout.glb") for home in homes])
    scores(options.shared, homes, options.seeds)


if __name__ == "__main__":
    main()
