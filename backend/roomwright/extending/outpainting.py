"""Draws a plan of any size, patch by patch with half a patch of overlap."""

from collections.abc import Callable, Iterable, Sequence

import numpy as np
import torch
from scipy import ndimage

from roomwright_models.devices import batch_size, batched
from roomwright_models.plan import OPEN, OUTSIDE, PATCH, UNDRAWN, WALL, Planner, complete, undecided

from .lattice import CELL

UNSURE = 4  # cells at a patch's far edges, which saw nothing beyond them, are left to the next patch
PATCH_BYTES = 6e6  # of device memory, while it is drawn
VAST = (36.0, 80.0)  # m², by style: a larger room is a flaw
ERASED = 4  # cells around a flaw

Round = tuple[int, int]  # attempts, and steps in each
Drawing = tuple[np.ndarray, np.ndarray]  # each site's class, and its chance of being a door


def waves(cells: tuple[int, int]) -> list[list[tuple[int, int]]]:
    """The patches' first cells, in groups that do not overlap and so can be drawn as one batch."""
    counts = [-(-(count - PATCH) // (PATCH // 2)) + 1 for count in cells]
    starts = [
        np.linspace(0, size - PATCH, count).round().astype(int) for size, count in zip(cells, counts, strict=True)
    ]
    busy = np.zeros(cells, int)
    groups: dict[int, list[tuple[int, int]]] = {}
    for y in starts[1].tolist():
        for x in starts[0].tolist():
            under = busy[x : x + PATCH, y : y + PATCH]
            under[:] = under.max() + 1
            groups.setdefault(int(under[0, 0]), []).append((x, y))
    return [group for _, group in sorted(groups.items())]


def flaws(patch: np.ndarray, free: np.ndarray, vast: float) -> np.ndarray:
    """How untidy a patch is at each site near the `free` ones: loose ends, jogs, missing walls and vast rooms."""
    found, wall = np.zeros(patch.shape), patch >= WALL
    arms = np.array([wall[1:-2:2, 2::2], wall[3::2, 2::2], wall[2::2, 1:-2:2], wall[2::2, 3::2]])
    chosen = free[1:-2:2, 2::2] | free[3::2, 2::2] | free[2::2, 1:-2:2] | free[2::2, 3::2]
    found[2::2, 2::2] = chosen * ((arms.sum(0) == 1) + 0.3 * (arms.sum(0) == 2) * (arms[0] != arms[1]))
    for sites, passable, out in ((patch, free & ~wall, found), (patch.T, (free & ~wall).T, found.T)):
        out[2::2, 1::2] = 0.1 * (sites[1:-2:2, 1::2] != sites[3::2, 1::2]) * passable[2::2, 1::2]
    passable = free & ~wall
    passable[1::2, 1::2] = True
    rooms = ndimage.label(passable)[0][1::2, 1::2]
    found[1::2, 1::2] = 0.2 * CELL**2 * np.maximum(1 - vast / CELL**2 / np.bincount(rooms.ravel())[rooms], 0)
    return found


def sample(
    model: Planner, masks: np.ndarray, style: int, steps: int, rng: np.random.Generator, step: Callable[[], None]
) -> list[Drawing]:
    """A drawing of each patch. The device and the size of its batches change nothing but the rounding."""
    device = next(model.parameters()).device
    luck = rng.random((len(masks), steps, PATCH, PATCH, 3), np.float32)

    def run(rows: Sequence[int]) -> Iterable[Drawing]:
        told, chance = (torch.from_numpy(array[list(rows)]).to(device) for array in (masks, luck))
        classes, doors = complete(model, told, told.new_full((len(rows),), style), chance, step)
        return zip(classes.cpu().numpy(), doors.cpu().numpy(), strict=True)

    size = batch_size(device, PATCH_BYTES, on_cpu=4, most=256)
    return [drawing for _, drawing in batched(run, range(len(masks)), size)]


def _draw(
    drawn: Callable[[np.ndarray, int], list[Drawing]],
    masks: np.ndarray,
    free: np.ndarray,
    rounds: Sequence[Round],
    vast: float,
) -> Drawing:
    """A batch of patches. Each round draws the flawed spots again, and a patch keeps its tidiest version."""
    classes, doors = np.zeros_like(masks), np.zeros(masks.shape, np.float32)
    least, told = np.full(len(masks), np.inf), masks.copy()
    for attempts, steps in rounds:
        todo = np.flatnonzero((least > 0.7) & undecided(told).any((1, 2))).repeat(attempts)
        for i, (patch, chances) in zip(todo, drawn(told[todo], steps), strict=True):
            found = flaws(patch, free[i], vast)
            if found.sum() < least[i]:
                least[i], classes[i], doors[i] = found.sum(), patch, np.maximum(doors[i], chances)
                erased = ndimage.maximum_filter(found > 0.005, 4 * ERASED + 1)
                told[i] = np.where(erased, masks[i], 1 << patch)
    return classes, doors


def outpaint(
    model: Planner,
    masks: np.ndarray,
    wanted: np.ndarray,
    style: int,
    seed: int,
    rounds: Sequence[Round],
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
    total, most_passes = sum(map(len, groups)), sum(steps for _, steps in rounds)

    def window(start: tuple[int, int], trim: int = 0) -> tuple[slice, ...]:
        stops = [first + PATCH - trim * (first + PATCH < count) for first, count in zip(start, cells, strict=True)]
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
            told = np.stack([masks[window(start)] for start in todo])
            free = np.stack([wanted[window(start)] for start in todo]) & undecided(told) & (told & 1 << OPEN > 0)
            for start, patch, chances in zip(todo, *_draw(drawn, told, free, rounds, VAST[style]), strict=True):
                kept = window(start, UNSURE)
                fresh = classes[kept] == UNDRAWN
                part = tuple(slice(count) for count in fresh.shape)
                classes[kept][fresh], doors[kept][fresh] = patch[part][fresh], chances[part][fresh]
                masks[kept] = 1 << classes[kept]
        done, passes = done + len(group), 0
        watch(done / total, classes)
    return np.where(classes == UNDRAWN, OUTSIDE, classes), doors
