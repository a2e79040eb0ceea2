"""Draws a plan of any size, patch by patch with overlap."""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from scipy import ndimage

from roomwright_models.devices import batch_size, batched
from roomwright_models.plan import OUTSIDE, PATCH, UNDRAWN, Planner, complete, undecided

STRIDE = 20  # cells from one patch to the next, at most
UNSURE = 4  # cells at a patch's far edges, which saw nothing beyond them, are left to the next patch
PATCH_BYTES = 6e6  # of device memory, while it is drawn

Drawing = tuple[np.ndarray, np.ndarray]  # each site's class, and its chance of being a door


@dataclass(frozen=True)
class Method:
    """How a patch is drawn. Each round after the first draws the flawed spots again."""

    rounds: Sequence[tuple[int, int]]  # attempts, and steps in each
    flaws: Callable[[np.ndarray, np.ndarray, int], np.ndarray]  # of classes, the masks that were chosen from, a style
    erased: int  # sites around a flaw


def waves(cells: tuple[int, int]) -> list[list[tuple[int, int]]]:
    """The patches' first cells, in groups that do not overlap and so can be drawn as one batch."""
    spans = [max(count - PATCH, 0) for count in cells]
    starts = [np.linspace(0, span, math.ceil(span / STRIDE) + 1).round().astype(int) for span in spans]
    busy = np.zeros(cells, int)
    groups: dict[int, list[tuple[int, int]]] = {}
    for y in starts[1].tolist():
        for x in starts[0].tolist():
            under = busy[x : x + PATCH, y : y + PATCH]
            under[:] = under.max() + 1
            groups.setdefault(int(under[0, 0]), []).append((x, y))
    return [group for _, group in sorted(groups.items())]


def sample(
    model: Planner, masks: np.ndarray, style: int, steps: int, rng: np.random.Generator, step: Callable[[], None]
) -> list[Drawing]:
    """A drawing of each patch. The device and the size of its batches change nothing but the rounding."""
    device = next(model.parameters()).device
    luck = rng.random((len(masks), steps, masks.shape[1] // 2, masks.shape[2] // 2, 3), np.float32)

    def run(rows: Sequence[int]) -> Iterable[Drawing]:
        told, chance = (torch.from_numpy(array[list(rows)]).to(device) for array in (masks, luck))
        classes, doors = complete(model, told, told.new_full((len(rows),), style), chance, step)
        return zip(classes.cpu().numpy(), doors.cpu().numpy(), strict=True)

    size = batch_size(device, PATCH_BYTES, on_cpu=4, most=256)
    return [drawing for _, drawing in batched(run, range(len(masks)), size)]


def _draw(
    drawn: Callable[[np.ndarray, int], list[Drawing]],
    masks: np.ndarray,
    wanted: np.ndarray,
    method: Method,
    style: int,
) -> Drawing:
    """A batch of patches. Each keeps its least flawed version."""
    classes, doors = np.zeros_like(masks), np.zeros(masks.shape, np.float32)
    least, told = np.full(len(masks), np.inf), masks.copy()
    chosen = masks * (wanted & undecided(masks))
    for attempts, steps in method.rounds:
        todo = np.flatnonzero((least > 0.7) & undecided(told).any((1, 2))).repeat(attempts)
        for i, (patch, chances) in zip(todo, drawn(told[todo], steps), strict=True):
            found = method.flaws(patch, chosen[i], style)
            if found.sum() < least[i]:
                least[i], classes[i], doors[i] = found.sum(), patch, np.maximum(doors[i], chances)
                erased = ndimage.maximum_filter(found > 0.002, 2 * method.erased + 1)
                told[i] = np.where(erased, masks[i], 1 << patch)
    return classes, doors


def outpaint(
    model: Planner,
    masks: np.ndarray,
    wanted: np.ndarray,
    style: int,
    seed: int,
    method: Method,
    watch: Callable[[float, np.ndarray | None], None],
) -> Drawing:
    """The classes, and each site's chance of being a door. Patches with no `wanted` site to draw are skipped.

    `watch` gets the share done at every step, and after each batch the classes so far.
    """
    rng = np.random.default_rng(seed)
    masks, doors = masks.copy(), np.zeros(masks.shape, np.float32)
    classes = np.where(undecided(masks), UNDRAWN, np.log2(masks).astype(int))
    cells = masks.shape[0] // 2, masks.shape[1] // 2
    groups, done, passes = waves(cells), 0, 0
    total, most_passes = sum(map(len, groups)), sum(steps for _, steps in method.rounds)

    def window(start: tuple[int, int], trim: int = 0) -> tuple[slice, ...]:
        stops = [
            first + PATCH - trim if first + PATCH < count else count for first, count in zip(start, cells, strict=True)
        ]
        return tuple(slice(2 * first, 2 * stop) for first, stop in zip(start, stops, strict=True))

    def step() -> None:
        nonlocal passes
        passes += 1
        watch((done + len(group) * min(passes / most_passes, 1)) / total, None)

    def drawn(told: np.ndarray, steps: int) -> list[Drawing]:
        return sample(model, told, style, steps, rng, step)

    for group in groups:
        todo = [start for start in group if (wanted[kept := window(start, UNSURE)] & (classes[kept] == UNDRAWN)).any()]
        if todo:
            told, asked = (np.stack([sites[window(start)] for start in todo]) for sites in (masks, wanted))
            for start, patch, chances in zip(todo, *_draw(drawn, told, asked, method, style), strict=True):
                kept = window(start, UNSURE)
                fresh = classes[kept] == UNDRAWN
                part = tuple(slice(count) for count in fresh.shape)
                classes[kept][fresh], doors[kept][fresh] = patch[part][fresh], chances[part][fresh]
                masks[kept] = 1 << classes[kept]
        done, passes = done + len(group), 0
        watch(done / total, classes)
    return np.where(classes == UNDRAWN, OUTSIDE, classes), doors
