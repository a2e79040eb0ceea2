"""`roomwright train`: a recipe by name, under a progress bar."""

import json
import time
from importlib import import_module
from pathlib import Path
from typing import Annotated

import typer

from ..core.errors import InputError
from ..core.scene import Scene

# Each is a module of this package with a function `recipe()`.
MODELS = ("parser", "plan", "furnisher", "piece", "scene", "city")


def train(
    model: Annotated[str, typer.Argument(help=f"One of: {', '.join(MODELS)}.")],
    out: Annotated[Path | None, typer.Option("--out", "-o", help="Default: runs/MODEL.safetensors.")] = None,
    minutes: Annotated[float, typer.Option(min=0, help="The time limit.")] = 30,
    seed: int = 0,
    start: Annotated[Path | None, typer.Option(help="Weights to go on from. Default: the shipped ones.")] = None,
    fresh: Annotated[bool, typer.Option("--fresh", help="Start from random weights.")] = False,
    workers: Annotated[int, typer.Option(min=1, help="Processes that make examples.")] = 1,
    gigabytes: Annotated[float, typer.Option(help="Device memory for cached examples.")] = 4,
) -> None:
    """Train a model. A checkpoint beside the output is resumed."""
    from rich.progress import Progress

    from roomwright_models import storage
    from roomwright_models.devices import best_device

    from . import loop

    if model not in MODELS:
        raise InputError(f"There is no model '{model}'. Choose one of: {', '.join(MODELS)}.")
    start = None if fresh else start or storage.shipped(model)
    out = out or Path("runs") / f"{model}.safetensors"
    run = loop.Run(out, minutes, best_device(), start, seed, workers, gigabytes)
    with Progress() as bar:
        task, logged = bar.add_task(model, total=1), 0.0

        def report(fraction: float, stage: str, preview: Scene | None) -> None:
            nonlocal logged
            bar.update(task, completed=fraction)
            if time.monotonic() - logged > 15:
                logged = time.monotonic()
                print(f"{fraction:4.0%} {stage}", flush=True)

        scores = loop.train(import_module(f"{__package__}.{model}").recipe(), run, report)
    print(json.dumps(scores))


if __name__ == "__main__":
    typer.run(train)
