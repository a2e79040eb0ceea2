"""Unselected samples of every kind, on one sheet.

python -m roomwright.refining.gallery pieces.jpg
"""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
from PIL import Image

from roomwright_models import storage

from .. import pictures
from ..core.layout import Block, Layout
from ..core.scene import Scene, silent
from ..synthetic.pieces import draw_size
from .job import furniture
from .lattice import CORNER_SOFA, FORMS


def sample_sheet(
    weights: Path, forms: Sequence[str] = FORMS, count: int = 8, seed: int = 0, side: int = 150
) -> Image.Image:
    """A row of `count` pieces for each form, in blocks of random sizes, each `side` pixels square."""
    rng = np.random.default_rng(seed)
    blocks: list[Block] = []
    for form in forms:
        for number in range(count):
            width, depth, height = draw_size(form, rng).tolist()
            kind = "sofa" if form == CORNER_SOFA else form
            blocks.append(Block(len(blocks), kind, (20.0 * number, 0, 0), (width, depth, height)))
    parts = furniture(Scene(Layout(blocks=tuple(blocks))), weights, seed, None, silent)
    # White fittings would vanish on white paper.
    parts = tuple(
        replace(part, kind="block") if part.kind in ("washbasin", "toilet", "bath") else part for part in parts
    )
    return pictures.sheet([pictures.render([part], size=(side, side)) for part in parts], count)


def main(out: Path, seed: int = 0) -> None:
    sample_sheet(storage.shipped("piece"), seed=seed).save(out, quality=60, optimize=True)


if __name__ == "__main__":
    import typer

    typer.run(main)
