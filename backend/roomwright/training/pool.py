"""A cache of training examples on the device, which worker processes fill while training runs."""

import multiprocessing
import os
import warnings
from collections import deque
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor

import numpy as np
import torch

Example = dict[str, np.ndarray]
Batch = dict[str, torch.Tensor]
# Makes the example of one seed: arrays whose shapes never vary. It runs in another process, so it must pickle.
Maker = Callable[[int], Example]

HELD_OUT = 1_000_000  # seeds below this are never trained on
CHUNK = 8


def stack(make: Maker, seeds: range) -> Example:
    examples = [make(seed) for seed in seeds]
    return {name: np.stack([example[name] for example in examples]) for name in examples[0]}


def on_device(examples: Example, device: torch.device) -> Batch:
    return {name: torch.from_numpy(array).to(device) for name, array in examples.items()}


class Pool:
    """Holds the examples of up to `capacity` seeds from `first_seed` on, within `gigabytes` of memory."""

    def __init__(
        self, make: Maker, first_seed: int, capacity: int, gigabytes: float, workers: int, device: torch.device
    ) -> None:
        sample = on_device(stack(make, range(first_seed, first_seed + 1)), device)
        capacity = max(1, min(capacity, int(gigabytes * 2**30 / sum(t.nbytes for t in sample.values()))))
        self.store = {name: t.new_empty(capacity, *t.shape[1:]) for name, t in sample.items()}
        self.size, self.capacity, self.device = 0, capacity, device
        os.environ["OMP_NUM_THREADS"] = os.environ["OPENBLAS_NUM_THREADS"] = "1"  # read by the workers as they start
        self.workers = ProcessPoolExecutor(workers, multiprocessing.get_context("spawn"))
        seeds = range(first_seed, first_seed + capacity)
        self.pending = deque(self.workers.submit(stack, make, seeds[i : i + CHUNK]) for i in range(0, capacity, CHUNK))

    def collect(self, at_least: int) -> None:
        """Takes in what the workers have finished, and waits for them until `at_least` examples are held."""
        while self.pending and (self.size < at_least or self.pending[0].done()):
            chunk = self.pending.popleft()
            # One degenerate building in many thousands should not end a long run.
            if self.size and chunk.exception():
                warnings.warn(f"Some examples were skipped: {chunk.exception()!r}", stacklevel=1)
                continue
            for name, examples in on_device(chunk.result(), self.device).items():
                self.store[name][self.size : self.size + len(examples)] = examples
            self.size += len(examples)

    def draw(self, count: int) -> Batch:
        chosen = torch.randint(self.size, (count,), device=self.device)
        return {name: examples[chosen] for name, examples in self.store.items()}

    def close(self) -> None:
        self.workers.shutdown(cancel_futures=True)
