"""The one training loop: seeded, resumable, and timed."""

import json
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from safetensors import safe_open
from torch import Tensor, distributed, nn

from roomwright_models import storage
from roomwright_models.devices import mixed_precision
from roomwright_models.muon import Muon

from ..core.scene import Report, silent
from .pool import HELD_OUT, Batch, Maker, Pool, on_device, stack

SAVE_SECONDS = 60
WARM_UP_STEPS = 60
COOL_DOWN = 0.6  # the last share of a run, over which the rate falls to zero


@dataclass(frozen=True)
class Recipe:
    """What is particular to training one model."""

    model: Callable[[], nn.Module]  # untrained
    make: Maker
    # Augments a drawn batch on its device. Gets the model and the share of the run that is over.
    prepare: Callable[[Any, Batch, float], Batch]
    # Named losses of a prepared batch; their sum is minimised. Compiled on CUDA, so shapes must not vary.
    losses: Callable[[Any, Batch], dict[str, Tensor]]
    # Named scores on unprepared examples of held-out seeds.
    validate: Callable[[Any, Batch], dict[str, float]]
    batch: tuple[int, int]  # on a CPU, and on a GPU
    capacity: int = 200_000  # the most examples worth making
    held_out: int = 32
    rate: float = 0.01


@dataclass(frozen=True)
class Run:
    out: Path  # the weights file; its checkpoint lies beside it
    minutes: float
    device: torch.device
    start: Path | None = None  # weights to go on from, where there is no checkpoint
    seed: int = 0
    workers: int = 1
    gigabytes: float = 4.0  # for cached examples
    steps: int | None = None  # with this, the run does not depend on the machine's speed, and repeats exactly


def train(recipe: Recipe, run: Run, report: Report = silent) -> dict[str, float]:
    """Trains, writes `run.out`, and returns the validation scores."""
    began = time.monotonic()
    torch.manual_seed(run.seed)
    model = recipe.model().to(run.device)
    if run.start:
        model = storage.load(type(model), run.start, run.device).train().requires_grad_()
    optimisers = _optimisers(model, recipe.rate)
    checkpoint = run.out.with_suffix(".checkpoint")
    done = _resume(checkpoint, model, optimisers) if checkpoint.exists() else 0
    rank = distributed.get_rank() if distributed.is_initialized() else 0
    stream = hash((run.seed, rank, done)) % 2**40
    torch.manual_seed(stream)

    on_gpu = run.device.type == "cuda"
    torch.backends.cudnn.benchmark = on_gpu
    losses = torch.compile(recipe.losses, dynamic=False) if on_gpu else recipe.losses
    batch = recipe.batch[on_gpu]
    pool = Pool(recipe.make, HELD_OUT + stream, recipe.capacity, run.gigabytes, run.workers, run.device)
    if run.steps:
        pool.collect(pool.capacity)
    step, saved, shown, progress = 0, began, began, 0.0
    with closing(pool), _without_denormals():
        while progress < 1:
            pool.collect(batch)
            with torch.no_grad():
                prepared = recipe.prepare(model, pool.draw(batch), progress)
            with mixed_precision(run.device, training=True):
                parts = losses(model, prepared)
            torch.stack([part.float() for part in parts.values()]).sum().backward()
            step, now = step + 1, time.monotonic()
            _update(model, optimisers, min(step / WARM_UP_STEPS, 1, (1 - progress) / COOL_DOWN))
            progress = _shared(step / run.steps if run.steps else (now - began) / (60 * run.minutes), run.device)
            if now - shown > 1:
                shown, figures = now, ", ".join(f"{name} {part.item():.4f}" for name, part in parts.items())
                report(min(progress, 1), f"step {done + step}, {pool.size} examples: {figures}", None)
            if rank == 0 and (now - saved > SAVE_SECONDS or progress >= 1):
                saved = now
                _save_checkpoint(checkpoint, model, optimisers, done + step)
                storage.save(model, run.out, steps=done + step)

    with torch.no_grad():
        scores = recipe.validate(model.eval(), on_device(stack(recipe.make, range(recipe.held_out)), run.device))
    if rank == 0:
        storage.save(model, run.out, steps=done + step, validation=scores)
    return scores


@contextmanager
def _without_denormals() -> Iterator[None]:
    """A CPU is many times slower at the tiny numbers that gradients are full of."""
    torch.set_flush_denormal(True)
    try:
        yield
    finally:
        torch.set_flush_denormal(False)


def _optimisers(model: nn.Module, rate: float) -> list[torch.optim.Optimizer]:
    """Muon for hidden layers. AdamW for embeddings, vectors, and layers with few inputs or outputs."""
    layers = [m for m in model.modules() if isinstance(m, nn.Linear | nn.Conv2d | nn.Conv3d)]
    hidden = {id(m.weight): m.weight for m in layers if min(len(m.weight), m.weight[0].numel()) >= 16}
    rest = [weight for weight in model.parameters() if id(weight) not in hidden]
    return [Muon(list(hidden.values()), rate), torch.optim.AdamW(rest, rate / 5, (0.9, 0.98), weight_decay=0)]  # type: ignore[arg-type]


def _update(model: nn.Module, optimisers: list[torch.optim.Optimizer], rate_share: float) -> None:
    if distributed.is_initialized():
        for weight in model.parameters():
            if weight.grad is not None:
                distributed.all_reduce(weight.grad.div_(distributed.get_world_size()))
    nn.utils.clip_grad_norm_(model.parameters(), 1.0)
    for optimiser in optimisers:
        for group in optimiser.param_groups:
            group["lr"] = optimiser.defaults["lr"] * rate_share
        optimiser.step()
    model.zero_grad()


def _shared(progress: float, device: torch.device) -> float:
    """The first process's progress, so that all take the same steps."""
    if not distributed.is_initialized():
        return progress
    value = torch.tensor(progress, device=device)
    distributed.broadcast(value, 0)
    return value.item()


def _save_checkpoint(path: Path, model: nn.Module, optimisers: list[torch.optim.Optimizer], steps: int) -> None:
    tensors = {f"model/{name}": tensor for name, tensor in model.state_dict().items()}
    for number, optimiser in enumerate(optimisers):
        for index, state in optimiser.state_dict()["state"].items():
            tensors |= {f"{number}/{index}/{name}": tensor for name, tensor in state.items()}
    storage.save_tensors(tensors, path, {"steps": json.dumps(steps)})


def _resume(path: Path, model: nn.Module, optimisers: list[torch.optim.Optimizer]) -> int:
    """Restores a checkpoint, and returns the steps that it had taken."""
    states: list[dict[int, dict[str, Tensor]]] = [{} for _ in optimisers]
    with storage.explained(path), safe_open(path, "pt") as file:
        weights, keys = {}, file.keys()
        for key in keys:
            owner, *rest = key.split("/")
            if owner == "model":
                weights[rest[0]] = file.get_tensor(key)
            else:
                states[int(owner)].setdefault(int(rest[0]), {})[rest[1]] = file.get_tensor(key)
        model.load_state_dict(weights)
        for optimiser, state in zip(optimisers, states, strict=True):
            optimiser.load_state_dict(optimiser.state_dict() | {"state": state})
        return int(file.metadata()["steps"])
