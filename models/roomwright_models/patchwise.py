"""Sampling a grid of any size with a denoiser that sees one patch: in turn (LT3SD's Eq. 5), or all at once (Eq. 6).

Grids are (1, channels, X, Y, Z). From a `start` time below 1, the canvas's state is partly noised and drawn again.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import product

import torch
from torch import Tensor, distributed

from .devices import batch_size, batched
from .samplers import sample

Shape = Sequence[int]
Window = tuple[slice, slice, slice]
Progress = Callable[[float], None]
BYTES_A_CELL = 4000  # what a denoiser needs on a GPU, with room to spare


@dataclass(frozen=True)
class Canvas:
    """A level's grids, or a batch of patches of them."""

    state: Tensor  # what is kept where `known` holds, and wherever no patch reaches
    known: Tensor  # boolean, one channel
    noise: Tensor
    context: Tensor  # the denoiser's other input: L, or a guide

    def patches(self, windows: Sequence[Window]) -> "Canvas":
        return Canvas(*(cut(grid, windows) for grid in (self.state, self.known, self.noise, self.context)))


Predict = Callable[[Canvas, Tensor, Tensor], Tensor]  # patches, noisy, time -> clean


def cut(grid: Tensor, windows: Sequence[Window]) -> Tensor:
    return torch.cat([grid[(..., *window)] for window in windows])


def cover(shape: Shape, patch: Shape, overlap: Shape) -> list[Window]:
    """The fewest patches that overlap by at least `overlap`, at even offsets. The shape must be even."""
    spans = []
    for cells, side, shared in zip(shape, patch, overlap, strict=True):
        side = min(side, cells)
        gaps = math.ceil((cells - side) / (side - shared)) if cells > side else 0
        starts = [2 * ((cells - side) // 2 * i // max(gaps, 1)) for i in range(gaps + 1)]
        spans.append([slice(start, start + side) for start in starts])
    return list(product(*spans))  # type: ignore[arg-type]


def waves(windows: Sequence[Window]) -> list[list[Window]]:
    """Batches of patches that do not overlap, each patch after all earlier ones that it overlaps: the diagonals."""
    bounds = torch.tensor([[(span.start, span.stop) for span in window] for window in windows]).view(-1, 3, 2)
    turn = torch.zeros(len(windows), dtype=torch.long)
    batches: dict[int, list[Window]] = {}
    for i, window in enumerate(windows):
        touched = ((bounds[:i, :, 0] < bounds[i, :, 1]) & (bounds[i, :, 0] < bounds[:i, :, 1])).all(1)
        turn[i] = turn[:i][touched].max() + 1 if touched.any() else 0
        batches.setdefault(int(turn[i]), []).append(window)
    return [batches[number] for number in sorted(batches)]


def in_turn(
    predict: Predict,
    canvas: Canvas,
    batches: Sequence[Sequence[Window]],
    steps: int,
    progress: Progress,
    start: float = 1.0,
) -> None:
    """Samples each batch to the end, given all that is known by then, and adds it to the canvas."""

    def finish(windows: Sequence[Window], done: float) -> Tensor:
        patches = canvas.patches(windows)

        def denoise(noisy: Tensor, time: Tensor) -> Tensor:
            progress(done)
            return torch.where(patches.known, patches.state, predict(patches, noisy, time))

        return sample(denoise, patches.state.lerp(patches.noise, start), steps, start)

    for number, batch in enumerate(batches):
        for window, state in _batched(partial(finish, done=number / len(batches)), batch, canvas.state.device):
            canvas.state[(0, ..., *window)] = state
            canvas.known[(..., *window)] = True


def together(
    predict: Predict, canvas: Canvas, windows: Sequence[Window], steps: int, progress: Progress, start: float = 1.0
) -> None:
    """Samples all patches in step, blending their overlaps after each, and adds them to the canvas.

    The processes of a torch.distributed group, which must all hold the same canvas, each take a share of the patches.
    """
    if not windows:
        return
    device, weights = canvas.state.device, torch.zeros_like(canvas.state[:, :1])
    taper = _taper(windows[0], device)
    for window in windows:
        weights[(..., *window)] += taper
    kept = canvas.known | (weights == 0)
    shared = distributed.is_initialized()
    mine = windows[distributed.get_rank() :: distributed.get_world_size()] if shared else windows
    done = 0

    def denoise(noisy: Tensor, time: Tensor) -> Tensor:
        nonlocal done

        def run(batch: Sequence[Window]) -> Tensor:
            progress(done / (steps * len(mine)))
            return predict(canvas.patches(batch), cut(noisy, batch), time.expand(len(batch)))

        total = torch.zeros_like(noisy, memory_format=torch.contiguous_format)
        for window, clean in _batched(run, mine, device):
            total[(0, ..., *window)].addcmul_(clean, taper)
            done += 1
        if shared:
            distributed.all_reduce(total)
        return torch.where(kept, canvas.state, total.div_(weights))

    canvas.state.copy_(sample(denoise, canvas.state.lerp(canvas.noise, start), steps, start))
    canvas.known.logical_or_(weights > 0)


def _taper(window: Window, device: torch.device) -> Tensor:
    """Weights that fall towards a patch's sides, where the denoiser sees least."""
    x, y, z = (torch.arange(span.stop - span.start, device=device) + 0.5 for span in window)
    x, y, z = (torch.minimum(ramp, ramp.flip(0)).clamp(max=8).square() for ramp in (x, y, z))
    return x[:, None, None] * y[:, None] * z


def _batched(
    run: Callable[[Sequence[Window]], Tensor], windows: Sequence[Window], device: torch.device
) -> Iterator[tuple[Window, Tensor]]:
    """Each window with its result. On a CPU one patch fills the cache, and more are no faster."""
    cells = math.prod(span.stop - span.start for span in windows[0]) if windows else 1
    return batched(run, windows, batch_size(device, BYTES_A_CELL * cells, on_cpu=1, most=64))
