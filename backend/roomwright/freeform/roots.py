"""The root level of a whole scene: encoded from geometry, refined from a guide, or outpainted."""

from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor

from roomwright_models import patchwise
from roomwright_models.devices import mixed_precision
from roomwright_models.patchwise import Canvas, Predict, Progress, Window
from roomwright_models.scene import FACTORS, GUIDE_REACH, PATCH, REACH, ROOT, SceneTree, root_given
from roomwright_models.tree import pack, unpack

from ..core.scene import Mesh
from .fields import Grid, distance_field, pooled, window

Field = Callable[[Grid, float], np.ndarray]  # a grid and a reach -> the distance field there

REFINE_STEPS = 2
REFINE_TEMPERATURE = 0.5  # less noise than in training gives smoother walls
GROW_STEPS = 6
OVERLAP = (8, 8, 4)
TILE = (48, 48, 24)  # root cells whose field is computed at once


def device_of(model: SceneTree) -> torch.device:
    return next(model.parameters()).device


def noise(model: SceneTree, level: int, shape: tuple[int, ...], *seeds: int) -> Tensor:
    """Drawn on the host, so that every device starts from the same."""
    rng = np.random.default_rng([seed % 2**64 for seed in (level, *seeds)])
    values = rng.standard_normal((1, model.channels(level), *shape), np.float32)
    return torch.from_numpy(values).to(device_of(model)) * model.levels[level].noise


def empty(model: SceneTree, level: int, shape: tuple[int, ...]) -> Tensor:
    """The level's state where there is nothing."""
    nothing = torch.ones(1, 1, *[FACTORS[level]] * 3, device=device_of(model))
    return model.split(level, nothing)[1].repeat(1, 1, *shape)


def encode(model: SceneTree, field: Field, grid: Grid, progress: Progress) -> Tensor:
    """The root's state for existing geometry."""
    state, tiles = empty(model, 0, grid.shape), grid.tiles(TILE)
    for number, (low, high) in enumerate(tiles):
        progress(number / len(tiles))
        middle = pooled(field(grid.part(low, high).finer(2 * FACTORS[0]), REACH * model.config.voxel), 2)
        state[(..., *window(low, high))] = model.split(0, torch.from_numpy(middle).to(state)[None, None])[1]
    return state


def refine(model: SceneTree, coarse: Mesh, grid: Grid, seed: int, progress: Progress, batched: bool = True) -> Tensor:
    """The root's state for a detailed version of the coarse mesh."""
    state = empty(model, 0, grid.shape)
    guide = torch.empty(1, FACTORS[0] ** 3, *grid.shape, dtype=torch.half)
    for low, high in grid.tiles(TILE):
        progress(0)
        middle = distance_field(coarse, grid.part(low, high).finer(FACTORS[0]), GUIDE_REACH * grid.voxel / ROOT)
        guide[(..., *window(low, high))] = pack(torch.from_numpy(middle)[None, None], FACTORS[0])
    known = torch.zeros_like(state[:, :1], dtype=torch.bool)
    canvas = Canvas(state, known, REFINE_TEMPERATURE * noise(model, 0, grid.shape, seed), guide.to(state.device))
    fill(_predictor(model, True), canvas, guide.amin(1)[0].numpy() < 1, PATCH, OVERLAP, REFINE_STEPS, progress, batched)
    return state


def fill(
    predict: Predict,
    canvas: Canvas,
    busy: np.ndarray,
    patch: tuple[int, int, int],
    overlap: tuple[int, int, int],
    steps: int,
    progress: Progress,
    batched: bool,
) -> None:
    """Samples the patches that hold a `busy` cell: as one batch, or one by one with half a patch to go on from."""
    if batched:
        patchwise.together(predict, canvas, _holding(busy, patch, overlap), steps, progress)
    else:
        patchwise.in_turn(predict, canvas, [[one] for one in _holding(busy, patch, _half(patch))], steps, progress)


def grow(model: SceneTree, state: Tensor, known: np.ndarray, wanted: np.ndarray, seed: int, progress: Progress) -> None:
    """Outpaints the `wanted` cells of the state from the `known` ones, starting on the side where those lie."""
    windows = _holding(wanted & ~known, PATCH, _half(PATCH))
    lean = [(np.arange(n) - (n - 1) / 2) @ known.sum((1 - axis, 2)) for axis, n in enumerate(known.shape[:2])]
    windows.sort(key=lambda one: [one[axis].start * (-1 if lean[axis] > 0 else 1) for axis in range(2)])
    mask = torch.from_numpy(known.copy()).to(state.device)[None, None]
    canvas = Canvas(state, mask, noise(model, 0, known.shape, seed), state[:, :0])
    patchwise.in_turn(_predictor(model, False), canvas, patchwise.waves(windows), GROW_STEPS, progress)


def _half(patch: tuple[int, int, int]) -> tuple[int, int, int]:
    return patch[0] // 2, patch[1] // 2, patch[2] // 2


def _holding(busy: np.ndarray, patch: tuple[int, int, int], overlap: tuple[int, int, int]) -> list[Window]:
    return [one for one in patchwise.cover(busy.shape, patch, overlap) if busy[one].any()]


def _predictor(model: SceneTree, guided: bool) -> Predict:
    def predict(patches: Canvas, noisy: Tensor, time: Tensor) -> Tensor:
        guide = unpack(patches.context.float(), FACTORS[0]) if guided else None
        given = root_given(patches.known, guide, guided, 0 if guided else model.config.cover)
        with mixed_precision(noisy.device):
            return model.predict(0, torch.where(patches.known, patches.state, noisy), time, None, given).clamp(-1, 1)

    return predict
