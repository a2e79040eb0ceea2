"""The root level of a whole scene: encoded from geometry, refined from a guide, or outpainted."""

from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor

from roomwright_models import patchwise, scene
from roomwright_models.devices import mixed_precision
from roomwright_models.patchwise import Canvas, Predict, Progress, Window
from roomwright_models.scene import FACTORS, GUIDE_REACH, PATCH, REACH, ROOT, SceneTree
from roomwright_models.tree import Denoiser, pack

from ..core.scene import Mesh
from .bounds import Bound
from .fields import Grid, distance_field, pooled, window

Field = Callable[[Grid, float], np.ndarray]  # a grid and a reach -> the distance field there

SKETCH_STEPS = 16
# The shaper's steps, the time that they start from, and its noise over that of training: less gives smoother walls.
REFINE_STEPS, REFINE_START, REFINE_TEMPERATURE = 2, 0.4, 0.3
POLISH_STEPS, POLISH_START, POLISH_TEMPERATURE = 5, scene.POLISH_TIME, 0.6
SEEN = 2  # root cells: how far around a cell a decoder or a bound looks, with what meshing needs
OVERLAP = (8, 8, 4)
TILE = (48, 48, 24)  # root cells whose field is computed at once


def device_of(model: SceneTree) -> torch.device:
    return next(model.parameters()).device


def noise(denoiser: Denoiser, like: Tensor, *seeds: int) -> Tensor:
    """Drawn on the host, so that every device starts from the same."""
    rng = np.random.default_rng([seed % 2**64 for seed in seeds])
    return torch.from_numpy(rng.standard_normal(like.shape, np.float32)).to(like.device) * denoiser.noise


def predictor(denoiser: Denoiser, context: Callable[[Canvas], list[Tensor]], sees_known: bool = True) -> Predict:
    """With `sees_known`, the denoiser is shown the known cells without noise, as the root's two were in training."""

    def predict(patches: Canvas, noisy: Tensor, time: Tensor) -> Tensor:
        shown = torch.where(patches.known, patches.state, noisy) if sees_known else noisy
        with mixed_precision(noisy.device):
            return denoiser(shown, time, context(patches), known=patches.known if sees_known else None).clamp(-1, 1)

    return predict


def empty(model: SceneTree, level: int, shape: tuple[int, ...]) -> Tensor:
    """The level's state where there is nothing."""
    nothing = torch.ones(1, 1, *[FACTORS[level]] * 3, device=device_of(model))
    return model.split(level, nothing)[1].repeat(1, 1, *shape)


def encode(model: SceneTree, field: Field, grid: Grid, progress: Progress) -> Tensor:
    """The root's state for existing geometry."""
    state, tiles = empty(model, 0, grid.shape), grid.tiles(TILE)
    for number, (low, high) in enumerate(tiles):
        progress(number / len(tiles))
        values = pooled(field(grid.part(low, high).finer(2 * FACTORS[0]), REACH * model.config.voxel), 2)
        state[(..., *window(low, high))] = model.split(0, torch.from_numpy(values).to(state)[None, None])[1]
    return state


def middle(
    model: SceneTree, root: Tensor, grid: Grid, low: np.ndarray, high: np.ndarray, bound: Bound | None
) -> Tensor:
    """The middle field of the root cells from `low` up to `high`."""
    first, last = grid.grown(low, high, SEEN)
    field = model.decode([root[(..., *window(first, last))]])
    field = bound(field, grid.part(first, last).finer(FACTORS[0])) if bound else field
    return field[(..., *window(FACTORS[0] * (low - first), FACTORS[0] * (high - first)))]


def refine(
    model: SceneTree, coarse: Mesh, grid: Grid, bound: Bound, seed: int, progress: Progress, batched: bool = True
) -> Tensor:
    """The root's state for a detailed version of the coarse mesh: the shaper's mean, bounded, and then drawn again."""
    state = empty(model, 0, grid.shape)
    guide = torch.empty(1, FACTORS[0] ** 3, *grid.shape, dtype=torch.half)
    for low, high in grid.tiles(TILE):
        progress(0)
        field = distance_field(coarse, grid.part(low, high).finer(FACTORS[0]), GUIDE_REACH * grid.voxel / ROOT)
        guide[(..., *window(low, high))] = pack(torch.from_numpy(field)[None, None], FACTORS[0])
    busy, guide = guide.amin(1)[0].numpy() < 1, guide.to(state.device)
    gentle = REFINE_TEMPERATURE * noise(model.shaper, state, seed)
    predict = predictor(model.shaper, lambda patches: scene.shape_context(patches.known, patches.context))

    def draw(steps: int, start: float, done: float) -> None:
        canvas = Canvas(state, torch.zeros_like(state[:, :1], dtype=torch.bool), gentle, guide)
        fill(predict, canvas, busy, PATCH, OVERLAP, steps, lambda share: progress(done + share / 2), batched, start)

    draw(1, 1, 0)
    mean = state.clone()
    for low, high in grid.tiles(TILE):
        progress(0.5)
        state[(..., *window(low, high))] = model.split(0, middle(model, mean, grid, low, high, bound))[1]
    draw(REFINE_STEPS, REFINE_START, 0.5)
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
    start: float = 1.0,
) -> None:
    """Samples the patches that hold a `busy` cell: as one batch, or one by one with half a patch to go on from."""
    if batched:
        patchwise.together(predict, canvas, _holding(busy, patch, overlap), steps, progress, start)
    else:
        singly = [[one] for one in _holding(busy, patch, _half(patch))]
        patchwise.in_turn(predict, canvas, singly, steps, progress, start)


def grow(model: SceneTree, state: Tensor, known: np.ndarray, wanted: np.ndarray, seed: int, progress: Progress) -> None:
    """Sketches the `wanted` cells of the state, starting on the side where the `known` ones lie, and polishes them."""
    windows = _holding(wanted & ~known, PATCH, _half(PATCH))
    lean = [(np.arange(n) - (n - 1) / 2) @ known.sum((1 - axis, 2)) for axis, n in enumerate(known.shape[:2])]
    windows.sort(key=lambda one: [one[axis].start * (-1 if lean[axis] > 0 else 1) for axis in range(2)])
    mask = torch.from_numpy(known.copy()).to(state.device)[None, None]
    canvas = Canvas(state, mask.clone(), noise(model.sketcher, state, seed), state[:, :0])
    predict = predictor(model.sketcher, lambda patches: scene.sketch_context(patches.known, model.config.cover))
    patchwise.in_turn(predict, canvas, patchwise.waves(windows), SKETCH_STEPS, lambda share: progress(share / 2))

    canvas = Canvas(state, mask, POLISH_TEMPERATURE * noise(model.shaper, state, seed, 1), state[:, :0])
    predict = predictor(model.shaper, lambda patches: scene.shape_context(patches.known))
    windows = _holding(wanted & ~known, PATCH, OVERLAP)
    patchwise.together(predict, canvas, windows, POLISH_STEPS, lambda share: progress(0.5 + share / 2), POLISH_START)


def _half(patch: tuple[int, int, int]) -> tuple[int, int, int]:
    return patch[0] // 2, patch[1] // 2, patch[2] // 2


def _holding(busy: np.ndarray, patch: tuple[int, int, int], overlap: tuple[int, int, int]) -> list[Window]:
    return [one for one in patchwise.cover(busy.shape, patch, overlap) if busy[one].any()]
