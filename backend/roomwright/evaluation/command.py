"""`roomwright evaluate scenes`."""

import json
from pathlib import Path
from typing import Annotated

import typer

from .. import files, styles

TRAINING_SCENES = 8  # times --scenes: how many are searched for the nearest training patch
STORED_ROOMS = 4
CAVEAT = "The reference is {}, not 3D-FRONT, so these figures do not compare with the paper's."


def evaluate(
    style: Annotated[str, typer.Option(help="home or office for the default path, or a free-form style.")] = "home",
    scenes: Annotated[int, typer.Option(min=1, max=200, help="Each gives 4 patches and 16 point clouds.")] = 4,
    seed: Annotated[int, typer.Option(min=0, max=100_000)] = 0,
    reference: Annotated[Path | None, typer.Option(help="A folder of meshes. Default: generated scenes.")] = None,
    fid: Annotated[bool, typer.Option("--fid", help="Add FID, which downloads microsoft/resnet-50 once.")] = False,
    nearest: Annotated[Path | None, typer.Option(help="Draw each patch beside its nearest training patch.")] = None,
    tree: Annotated[bool, typer.Option(help="Add a free-form style's seams, bytes and errors.")] = True,
) -> None:
    """Score a style's scenes by LT3SD's measures, and print them as JSON."""
    kind = styles.find(style).kind
    if nearest:
        files.check_writable(nearest)
    from ..training.folders import read_meshes

    own = read_meshes(reference)[0] if reference else []

    import numpy as np
    from rich.console import Console
    from rich.progress import track

    from ..freeform.job import load
    from ..training.pool import HELD_OUT
    from . import features, measures, patches
    from . import tree as tree_measures
    from .scenes import Patches, nearest_sheet, shape_measures

    side, seeds = patches.patch_side(style), range(seed, seed + scenes)
    extract = features.extractor() if fid else None

    def references(numbers: range) -> Patches:
        return Patches([patch for number in numbers for patch in patches.reference(style, side, number, own)], side)

    true, watched = references(seeds), track(seeds, "Generating", console=Console(stderr=True), transient=True)
    made = Patches([patch for number in watched for patch in patches.generated(style, side, number)], side)
    scores: dict[str, float | str] = {"patches": len(made.meshes), **shape_measures(made, true)}
    if extract:
        distance = measures.frechet(extract(made.pictures()), extract(true.pictures()))
        scores |= {"fid": distance, "fid_network": features.NETWORK}
    if nearest:
        training = references(range(HELD_OUT, HELD_OUT + TRAINING_SCENES * scenes))
        nearest_sheet(made, training).save(nearest, None if nearest.suffix else "png")
    if tree and kind == "freeform":
        model = load(style)
        meshes = map(tree_measures.room, range(seed, seed + STORED_ROOMS)) if style == "scene" else true.meshes[:4]
        stored = [tree_measures.stored(model, mesh) for mesh in meshes if len(mesh.faces)]
        scores |= {f"tree_{name}": float(np.mean([one[name] for one in stored])) for name in stored[0]}
        scores |= tree_measures.seams(model, seeds)
    scores["note"] = CAVEAT.format("your own meshes" if own else "Roomwright's own generated data")
    print(json.dumps(scores, indent=2))
