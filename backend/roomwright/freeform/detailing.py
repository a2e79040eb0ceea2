"""From the root level to the finest field, streamed in tiles, so that memory does not depend on the scene's size."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from roomwright_models.patchwise import Canvas, Progress
from roomwright_models.scene import FACTORS, ROOT, SceneTree

from . import roots
from .bounds import Bound
from .fields import Grid, window
from .roots import SEEN

STEPS = 2
TILE = (72, 72, 24)  # root cells
PATCH, OVERLAP = (40, 40, 32), (8, 8, 8)  # middle cells
BRICK = (20, 20, 16)  # root cells that are decoded and meshed at once
MESHING_MARGIN = 4  # voxels
FAINT = 0.93  # a field above this holds no surface


@dataclass(frozen=True, eq=False)
class Brick:
    """The finest field over `grid`, which is the brick's `own` part of the scene and a margin."""

    field: np.ndarray
    grid: Grid
    own: Grid


@dataclass(frozen=True, eq=False)
class Tile:
    """The middle field and its latent, from the root cell `low` up to `high`."""

    low: np.ndarray
    high: np.ndarray
    middle: Tensor
    latent: Tensor

    def part(self, low: np.ndarray, high: np.ndarray) -> tuple:
        """Where these root cells are in its tensors."""
        return ..., *window(FACTORS[0] * (low - self.low), FACTORS[0] * (high - self.low))


def bricks(
    model: SceneTree,
    root: Tensor,
    grid: Grid,
    seed: int,
    progress: Progress,
    batched: bool = True,
    bound: Bound | None = None,
) -> Iterator[Brick]:
    """The parts of the finest field that hold any surface, for the state `root` over the root cells `grid`."""
    tiles = grid.tiles(TILE)
    done: list[Tile] = []
    for number, (low, high) in enumerate(tiles):

        def advance(share: float, number: int = number) -> None:
            progress((number + share) / len(tiles))

        done = [tile for tile in done if tile.high[0] > low[0] - 2 * SEEN]
        around = grid.grown(low, high, 2 * SEEN)
        middle = roots.middle(model, root, grid, *around, bound)
        tile = Tile(*around, middle, roots.empty(model, 1, tuple(middle.shape[2:])))
        _fill(model, tile, done, (seed, number), lambda share: advance(0.5 * share), batched)
        # Later tiles take over all of H that this one's cells are decoded from, so that their surfaces meet.
        trusted = grid.grown(low, high, SEEN)
        tile = Tile(*trusted, tile.middle[tile.part(*trusted)], tile.latent[tile.part(*trusted)])
        done.append(tile)
        parts = grid.part(low, high).tiles(BRICK)
        for count, (start, stop) in enumerate(parts):
            advance(0.5 + 0.5 * count / len(parts))
            if brick := _decode(model, tile, grid, low + start, low + stop):
                yield brick


def _fill(
    model: SceneTree, tile: Tile, done: list[Tile], seeds: tuple[int, int], progress: Progress, batched: bool
) -> None:
    """Samples the tile's latent, keeping what it shares with the tiles that are `done`."""
    known = torch.zeros_like(tile.middle, dtype=torch.bool)
    for other in done:
        shared = np.maximum(tile.low, other.low), np.minimum(tile.high, other.high)
        if (shared[0] < shared[1]).all():
            tile.latent[tile.part(*shared)] = other.latent[other.part(*shared)]
            known[tile.part(*shared)] = True

    canvas = Canvas(tile.latent, known, roots.noise(model.detailer, tile.latent, *seeds, 2), tile.middle)
    busy = ((tile.middle < FAINT) & ~known)[0, 0].cpu().numpy()
    predict = roots.predictor(model.detailer, lambda patches: [patches.context], sees_known=False)
    roots.fill(predict, canvas, busy, PATCH, OVERLAP, STEPS, progress, batched)


def _decode(model: SceneTree, tile: Tile, grid: Grid, low: np.ndarray, high: np.ndarray) -> Brick | None:
    start, stop = grid.grown(low, high, SEEN)
    middle, latent = tile.middle[tile.part(start, stop)], tile.latent[tile.part(start, stop)]
    if middle.min() > FAINT:
        return None
    voxels = grid.finer(ROOT)
    first, last = voxels.grown(ROOT * low, ROOT * high, MESHING_MARGIN)
    field = model.join(1, middle, latent)[0, 0][window(first - ROOT * start, last - ROOT * start)]
    values = field.clamp(-1, 1).contiguous().cpu().numpy()
    for axis in range(3):  # what the scene's border cuts is capped there
        if first[axis] == 0:
            np.moveaxis(values, axis, 0)[0] = 1
        if last[axis] == voxels.shape[axis]:
            np.moveaxis(values, axis, 0)[-1] = 1
    return Brick(values, voxels.part(first, last), voxels.part(ROOT * low, ROOT * high))
