"""Samples designs in batches, and again where one comes out broken."""

from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import torch

from roomwright_models.devices import mixed_precision
from roomwright_models.piece import PieceTree

from .cleaning import cleaned
from .lattice import SORTS, is_mirrored

ATTEMPTS = 3
CPU_BATCH = 6  # small, for frequent progress
PIECE_BYTES = 40e6  # of device memory, while it is sampled


@dataclass(frozen=True)
class Design:
    """What decides a piece's shape."""

    form: str
    size: tuple[float, float, float]  # one of the form's trained sizes
    seed: tuple[int, ...]


def coverages(model: PieceTree, designs: Sequence[Design], attempts: Sequence[int]) -> np.ndarray:
    """(designs, *CELLS): the share of each cell that the model fills."""
    device = model.fitted_to.device
    seeds = [
        np.random.SeedSequence([*d.seed, n]).generate_state(1).item() for d, n in zip(designs, attempts, strict=True)
    ]
    sorts = torch.tensor([SORTS.index((design.form, design.size)) for design in designs], device=device)
    with torch.inference_mode(), mixed_precision(device):
        fields = model.fill(sorts, [noise.to(device) for noise in model.noises(seeds)])
        return ((fields[:, 0].float().mT + 1) / 2).contiguous().cpu().numpy()


def sample(model: PieceTree, designs: Sequence[Design]) -> Iterator[tuple[Design, np.ndarray | None]]:
    """Each design with its clean coverage, as it is ready; before that, with None for each attempt that failed."""
    device = model.fitted_to.device
    batch = (
        int(np.clip(torch.cuda.mem_get_info(device)[0] / PIECE_BYTES, 1, 64)) if device.type == "cuda" else CPU_BATCH
    )
    waiting = deque((design, 0) for design in designs)
    best: dict[Design, tuple[np.ndarray, float]] = {}
    while waiting:
        taken = [waiting.popleft() for _ in range(min(batch, len(waiting)))]
        try:
            fields = coverages(model, *zip(*taken, strict=True))
        except torch.OutOfMemoryError:
            if batch == 1:
                raise
            batch //= 2
            waiting.extendleft(reversed(taken))
            continue
        for (design, attempt), field in zip(taken, fields, strict=True):
            result = cleaned(field, is_mirrored(design.form))
            result = min(best.pop(design, result), result, key=lambda entry: entry[1])
            if result[1] < 1 or attempt + 1 == ATTEMPTS:
                yield design, result[0]
            else:
                best[design] = result
                waiting.appendleft((design, attempt + 1))
                yield design, None
