"""Draws a plan of any size, patch by patch with half a patch of overlap."""

from collections.abc import Callable

import numpy as np
import torch

from roomwright_models.plan import OUTSIDE, PATCH, UNDRAWN, Planner, complete, undecided

TEMPERATURE = 0.9
UNSURE = 4  # cells at a patch's far edges, which saw nothing beyond them, are left to the next patch
MOST_PATCHES = 32  # in a batch: under 100 MB on any device


def waves(cells: tuple[int, int]) -> list[list[tuple[int, int]]]:
    """The patches' first cells, in groups that do not overlap and so can be drawn as one batch."""
    starts = [
        np.linspace(0, count - PATCH, -(-(count - PATCH) // (PATCH // 2)) + 1).round().astype(int) for count in cells
    ]
    busy = np.zeros(cells, int)
    groups: dict[int, list[tuple[int, int]]] = {}
    for y in starts[1].tolist():
        for x in starts[0].tolist():
            under = busy[x : x + PATCH, y : y + PATCH]
            under[:] = under.max() + 1
            groups.setdefault(int(under[0, 0]), []).append((x, y))
    return [g[i : i + MOST_PATCHES] for _, g in sorted(groups.items()) for i in range(0, len(g), MOST_PATCHES)]


def outpaint(
    model: Planner,
    masks: np.ndarray,
    wanted: np.ndarray,
    style: int,
    seed: int,
    steps: int,
    watch: Callable[[float, np.ndarray | None], None],
) -> tuple[np.ndarray, np.ndarray]:
    """The classes, and each site's chance of being a door. Patches with no `wanted` site to draw are skipped.

    `watch` gets the share done at every step, and after each batch the classes so far.
    """
    device = next(model.parameters()).device
    generator = torch.Generator(device).manual_seed(seed)
    masks, classes, doors = (
        masks.copy(),
        np.where(undecided(masks), UNDRAWN, np.log2(masks).astype(int)),
        np.zeros(masks.shape, np.float32),
    )
    cells = masks.shape[0] // 2, masks.shape[1] // 2
    groups = waves(cells)
    done, total = 0.0, sum(map(len, groups))

    def window(start: tuple[int, int], trim: int = 0) -> tuple[slice, ...]:
        stops = [first + PATCH - trim * (first + PATCH < count) for first, count in zip(start, cells, strict=True)]
        return tuple(slice(2 * first, 2 * stop) for first, stop in zip(start, stops, strict=True))

    for group in groups:
        todo = [start for start in group if (wanted[kept := window(start, UNSURE)] & (classes[kept] == UNDRAWN)).any()]
        if todo:
            batch = torch.from_numpy(np.stack([masks[window(start)] for start in todo])).to(device)

            def step(share: float, done: float = done, count: int = len(group)) -> None:
                watch((done + share * count) / total, None)

            drawn, chances = complete(
                model, batch, batch.new_full((len(todo),), style), generator, steps, TEMPERATURE, step
            )
            for start, patch, chance in zip(todo, drawn.cpu().numpy(), chances.cpu().numpy(), strict=True):
                kept = window(start, UNSURE)
                fresh = classes[kept] == UNDRAWN
                part = tuple(slice(count) for count in fresh.shape)
                classes[kept][fresh], doors[kept][fresh] = patch[part][fresh], chance[part][fresh]
                masks[kept] = 1 << classes[kept]
        done += len(group)
        watch(done / total, classes)
    return np.where(classes == UNDRAWN, OUTSIDE, classes), doors
