"""Refine: each block becomes a piece of furniture. A scene without blocks is refined as free-form geometry."""

import time
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from roomwright_models import storage
from roomwright_models.piece import PieceTree

from .. import styles
from ..core.errors import InputError
from ..core.layout import KINDS, Block, Layout
from ..core.meshes import block_name
from ..core.scene import Mesh, Part, Report, Scene, silent
from ..core.shapes import with_uvs
from . import naming, sampling
from .finishing import light_mesh
from .lattice import form_of, is_mirrored, trained_size
from .sampling import Design
from .surroundings import Surroundings

TRIANGLES = 2000  # the most in one piece, by default
FEWEST_TRIANGLES = 12
MOST_BLOCKS = 20_000
THINNEST = 0.001  # m
ALIKE = 0.12  # blocks of a kind in one room share a design if no side differs by more than this share
SAME = 0.004  # m: and one mesh, if none differs by more than this
VARIANTS = 6  # rooms that are furnished differently; further rooms repeat them, so that large scenes cost little more


def weights(style: str) -> Path | None:
    """The piece model of a style, or None for a free-form style."""
    found = styles.find(style or "home")
    return None if found.kind == "freeform" else found.path or storage.shipped("piece")


def warm(style: str = "") -> None:
    from ..freeform import job as freeform

    if path := weights(style):
        warm_pieces(path)
    freeform.warm("" if path else style)


def warm_pieces(path: Path) -> None:
    sampling.first_pass(storage.ready(PieceTree, path))


def refine(
    scene: Scene,
    seed: int = 0,
    style: str = "",
    triangles: int | None = None,
    strength: float = 1.0,
    report: Report = silent,
) -> Scene:
    """One Part for each block. The layout holds the unnamed blocks, with the kind and front that they were given.

    `triangles` is the most in one piece. `strength` concerns free-form geometry alone.
    """
    path = weights(style)
    if path is None or not scene.layout.blocks:
        from ..freeform import job as freeform

        return freeform.refine(scene, seed, style, strength, triangles, report)
    _check(scene.layout.blocks, triangles)
    report(0.0, "Looking at the blocks", None)
    blocks = naming.named(Surroundings(scene), report)
    parts = furniture(replace(scene, layout=replace(scene.layout, blocks=blocks)), path, seed, triangles, report)
    guessed = tuple(new for old, new in zip(scene.layout.blocks, blocks, strict=True) if not old.kind)
    notes = (f"Guessed the kind and front of {len(guessed)} unnamed block{'s' * (len(guessed) > 1)}.",)
    stats: dict[str, float] = {"pieces": len(parts), "meshes": len({part.mesh for part in parts})}
    stats["triangles"] = sum(len(part.mesh.faces) for part in parts)
    return Scene(Layout(blocks=guessed), parts, notes=notes if guessed else (), stats=stats)


def _check(blocks: Sequence[Block], triangles: int | None) -> None:
    if triangles is not None and triangles < FEWEST_TRIANGLES:
        raise InputError(f"A piece needs at least {FEWEST_TRIANGLES} triangles: raise the budget.")
    if len(blocks) > MOST_BLOCKS:
        raise InputError(f"There are {len(blocks):,} blocks: refine at most {MOST_BLOCKS:,} at a time.")
    for block in blocks:
        if not np.isfinite([*block.base, *block.size, block.angle]).all():
            raise InputError(f"The block '{block_name(block)}' has no finite place or size: move or delete it.")
        if min(block.size) < THINNEST:
            raise InputError(f"The block '{block_name(block)}' has no volume: give it a width, a depth and a height.")
        if block.kind and block.kind not in KINDS:
            raise InputError(f"There is no kind '{block.kind}'. Choose one of: {', '.join(KINDS)}.")


def furniture(scene: Scene, path: Path, seed: int, triangles: int | None, report: Report) -> tuple[Part, ...]:
    """A piece for each of the scene's blocks, which all have a kind, from the weights in `path`."""
    blocks, around = scene.layout.blocks, Surroundings(scene)
    wanted = share_designs(blocks, [(seed % 2**63, room % VARIANTS) for room in around.rooms()])
    parts: dict[int, Part] = {}
    shown, shown_at = 0, 0.0
    for design, coverage in sampling.sample(storage.ready(PieceTree, path), list(wanted)):
        if coverage is not None:
            mirrored = is_mirrored(design.form)
            unit = light_mesh(coverage, np.array(design.size), mirrored, triangles or TRIANGLES)
            meshes: dict[tuple[float, ...], Mesh] = {}
            for i in wanted[design]:
                # A corner sofa's long seat is on its right, unless only its left is near a wall.
                flipped = not mirrored and around.to_walls[i, 3] < min(around.to_walls[i, 1], 1.0)
                mesh = _fitted(unit, blocks[i], flipped, meshes)
                parts[i] = Part(block_name(blocks[i]), mesh, blocks[i].pose, blocks[i].kind, blocks[i].id)
        preview = None
        # A preview holds every piece so far, so they come ever more rarely.
        if len(parts) > 1.25 * shown and time.monotonic() - shown_at > 0.3:
            preview, shown, shown_at = Scene(parts=tuple(parts.values())), len(parts), time.monotonic()
        report(len(parts) / len(blocks), "Making furniture", preview)
    return tuple(parts[i] for i in range(len(blocks)))


def share_designs(blocks: Sequence[Block], seeds: Sequence[tuple[int, ...]]) -> dict[Design, list[int]]:
    """The designs to sample, each with the indices of the blocks that it fills."""
    firsts: dict[tuple[str, tuple[int, ...]], dict[Design, np.ndarray]] = defaultdict(dict)
    wanted: dict[Design, list[int]] = defaultdict(list)
    for i, (block, seed) in enumerate(zip(blocks, seeds, strict=True)):
        form, size = form_of(block.kind, block.size), np.array(block.size)[[1, 0, 2] if _crosswise(block) else ...]
        # Chairs that were measured a little differently must match, even if their nearest trained sizes differ.
        alike = (design for design, first in firsts[form, seed].items() if np.abs(np.log(first / size)).max() < ALIKE)
        design = next(alike, None) or Design(form, trained_size(form, size), seed)
        firsts[form, seed].setdefault(design, size)
        wanted[design].append(i)
    return wanted


def _crosswise(block: Block) -> bool:
    """A table has no front, so one that is deeper than it is wide takes a wide design, turned."""
    return block.kind == "table" and block.size[1] > block.size[0]


def _fitted(unit: Mesh, block: Block, flipped: bool, made: dict[tuple[float, ...], Mesh]) -> Mesh:
    """The unit mesh at the block's size: one of those already `made`, if it is as good."""
    key = (flipped, *np.round(np.divide(block.size, SAME) + 0.17))  # the offset keeps round sizes away from a tie
    if key not in made:
        vertices = unit.vertices[:, [1, 0, 2]] * (-1, 1, 1) if _crosswise(block) else unit.vertices
        vertices = vertices * block.size * (-1 if flipped else 1, 1, 1)
        made[key] = with_uvs(vertices, unit.faces[:, ::-1] if flipped else unit.faces)
    return made[key]
