"""Samples designs in batches, and again where one comes out broken."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache, partial

import numpy as np
import torch

from roomwright_models.devices import batch_size, batched, inference
from roomwright_models.piece import PieceTree

from .cleaning import cleaned
from .lattice import SORTS, is_mirrored

ATTEMPTS = 3
PIECE_BYTES = 40e6  # of device memory, while it is sampled


@dataclass(frozen=True)
class Design:
    """What decides a piece's shape."""

    form: str
    size: tuple[float, float, float]  # one of the form's trained sizes
    seed: tuple[int, ...]


def coverages(model: PieceTree, designs: Sequence[Design], attempt: int) -> np.ndarray:
    """(designs, *CELLS): the share of each cell that the model fills."""
    device = model.fitted_to.device
    seeds = [np.random.SeedSequence([*design.seed, attempt]).generate_state(1).item() for design in designs]
    sorts = torch.tensor([SORTS.index((design.form, design.size)) for design in designs], device=device)
    with inference(device):
        fields = model.fill(sorts, [noise.to(device) for noise in model.noises(seeds)])
        return ((fields[:, 0].float().mT + 1) / 2).contiguous().cpu().numpy()


@lru_cache(maxsize=1)
def first_pass(model: PieceTree) -> None:
    """A device loads its kernels when they are first used, which takes seconds on a GPU."""
    coverages(model, [Design(*SORTS[0], (0,))], 0)


def sample(model: PieceTree, designs: Sequence[Design]) -> Iterator[tuple[Design, np.ndarray | None]]:
    """Each design with its clean coverage, as it is ready; before that, with None for each attempt that failed."""
    size = batch_size(model.fitted_to.device, PIECE_BYTES, on_cpu=6, most=64)  # few on a CPU, for frequent progress
    best: dict[Design, tuple[np.ndarray, float]] = {}
    for attempt in range(ATTEMPTS):
        for design, field in batched(partial(coverages, model, attempt=attempt), designs, size):
            result = cleaned(field, is_mirrored(design.form))
            coverage, fault = min(best.pop(design, result), result, key=lambda entry: entry[1])
            if fault < 1 or attempt + 1 == ATTEMPTS:
                yield design, coverage
            else:
                best[design] = coverage, fault
                yield design, None
        designs = list(best)
