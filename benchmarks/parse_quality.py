"""Parse's accuracy after each of its stages, on generated scans and on folders of scan.ply and layout.txt.

python benchmarks/parse_quality.py [--generated 40] [FOLDER ...]
"""

import argparse
from collections import defaultdict
from pathlib import Path

import numpy as np

from roomwright import files
from roomwright.core.errors import InputError
from roomwright.core.scene import Scene
from roomwright.evaluation.layouts import score
from roomwright.parsing import job, tiles
from roomwright.parsing.fit import fit, unfitted
from roomwright.parsing.levelling import level
from roomwright.parsing.proposals import Proposals
from roomwright.synthetic.scans import make_any_scan, make_scan, seen

FIRST_SEED = 500  # training starts at a million, and the tests use the first few
STAGES = ("decoder alone", "with the maps", "with the fit")
COLUMNS = ("wall", "door", "window", "wall_error_cm", "furniture")


def read_cases(folders):
    return [(files.read(f / "scan.ply", blocks=False), files.read(f / "layout.txt").layout) for f in folders]


def careful_cases(count):
    return [make_scan(FIRST_SEED + number) for number in range(count)]


def any_cases(count):
    scans = (make_any_scan(np.random.default_rng(FIRST_SEED + number), 30) for number in range(count))
    return [(Scene(points=points), seen(layout, points)) for points, layout, _ in scans]


def stages(levelled, mode="ssd", heads=None, stats=None):
    """The lowest storey's layout after each of STAGES."""
    floor, grid, top, ceiling = next(job.storeys(levelled))
    decoded = reviewed = Proposals()
    for _, raw, vetted in tiles.survey(
        job.warm(), grid, top, mode, defaultdict(int) if stats is None else stats, heads
    ):
        decoded, reviewed = decoded + raw, reviewed + vetted
    layouts = unfitted(decoded), unfitted(reviewed), fit(reviewed, grid, top, ceiling)
    return [layout.moved(shift=(0, 0, floor)).moved(levelled.angle, levelled.shift) for layout in layouts]


def print_scores(name, cases):
    pairs = []
    for scene, truth in cases:
        try:
            pairs.append([(layout, truth) for layout in stages(level(job.scan_points(scene)))])
        except InputError:
            pairs.append([(Scene().layout, truth)] * len(STAGES))
    for stage, results in zip(STAGES, zip(*pairs, strict=True), strict=True):
        scores = score(results)
        print(f"| {name} | {stage} | " + " | ".join(f"{scores[c]:.2f}" if c in scores else "" for c in COLUMNS) + " |")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", nargs="*", type=Path)
    parser.add_argument("--generated", type=int, default=40)
    options = parser.parse_args()
    print("| scans | stage | " + " | ".join(COLUMNS) + " |\n" + "|---" * (2 + len(COLUMNS)) + "|")
    if options.folders:
        print_scores("given", read_cases(options.folders))
    if options.generated:
        print_scores("generated, careful", careful_cases(options.generated))
        print_scores("generated, any", any_cases(options.generated))
