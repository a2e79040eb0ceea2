"""Draws a plan of any size, patch by patch with half a patch of overlap."""

from collections.abc import Callable, Sequence

import numpy as np
import torch
from scipy import ndimage

from roomwright_models.plan import OPEN, OUTSIDE, PATCH, UNDRAWN, WALL, Planner, complete, undecided

from .lattice import CELL

UNSURE = 4  # cells at a patch's far edges, which saw nothing beyond them, are left to the next patch
MOST_PATCHES = 16  # in a batch: under 100 MB on any device
VAST = (36.0, 80.0)  # m², by style: a larger room is a flaw
ERASED = 4  # cells around a flaw

Round = tuple[int, int]  # attempts, and steps in each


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
    return [g[i : i + MOST_PATCHES] for _, g in sorted(groups.items()) for i in range(0, len(g), MOST_PATCHES)]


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


def _draw(
    sample: Callable[[np.ndarray, int], tuple[np.ndarray, np.ndarray]],
    masks: np.ndarray,
    free: np.ndarray,
    rounds: Sequence[Round],
    vast: float,
) -> tuple[np.ndarray, np.ndarray]:
    """A batch of patches. Each round draws the flawed spots again, and a patch keeps its tidiest version."""
    classes, doors = np.zeros_like(masks), np.zeros(masks.shape, np.float32)
    least, told = np.full(len(masks), np.inf), masks.copy()
    for attempts, steps in rounds:
        todo = np.flatnonzero((least > 0.7) & undecided(told).any((1, 2))).repeat(attempts)
        for i, patch, chances in zip(todo, *sample(told[todo], steps), strict=True) if len(todo) else ():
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
) -> tuple[np.ndarray, np.ndarray]:
    """The classes, and each site's chance of being a door. Patches with no `wanted` site to draw are skipped.

    `watch` gets the share done at every step, and after each batch the classes so far.
    """
    device = next(model.parameters()).device
    generator = torch.Generator(device).manual_seed(seed)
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
        watch((done + len(group) * passes / most_passes) / total, None)

    def sample(told: np.ndarray, steps: int) -> tuple[np.ndarray, np.ndarray]:
        batch = torch.from_numpy(told).to(device)
        drawn, chances = complete(model, batch, batch.new_full((len(told),), style), generator, steps, step)
        return drawn.cpu().numpy(), chances.cpu().numpy()

    for group in groups:
        todo = [start for start in group if (wanted[kept := window(start, UNSURE)] & (classes[kept] == UNDRAWN)).any()]
        if todo:
            told = np.stack([masks[window(start)] for start in todo])
            free = np.stack([wanted[window(start)] for start in todo]) & undecided(told) & (told & 1 << OPEN > 0)
            for start, patch, chances in zip(todo, *_draw(sample, told, free, rounds, VAST[style]), strict=True):
                kept = window(start, UNSURE)
                fresh = classes[kept] == UNDRAWN
                part = tuple(slice(count) for count in fresh.shape)
                classes[kept][fresh], doors[kept][fresh] = patch[part][fresh], chances[part][fresh]
                masks[kept] = 1 << classes[kept]
        done, passes = done + len(group), 0
        watch(done / total, classes)
    return np.where(classes == UNDRAWN, OUTSIDE, classes), doors
