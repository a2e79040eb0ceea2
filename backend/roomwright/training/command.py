"""`roomwright train`: a shipped model by name, or a style from a folder of meshes, under a progress bar."""

import json
import time
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path
from typing import Annotated

import typer

from .. import styles
from ..core.errors import InputError
from ..core.scene import Report, Scene

# Each is a module of this package with a function `recipe()`.
MODELS = ("parser", "plan", "furnisher", "piece", "scene", "city")
LOG_SECONDS = 15
OWN, SHIPPED = "For a folder", "For a shipped model"


def train(
    source: Annotated[str, typer.Argument(help=f"A folder of meshes, or one of: {', '.join(MODELS)}.")],
    minutes: Annotated[float, typer.Option(min=0.01, help="The time limit.")] = 30,
    seed: int = 0,
    fresh: Annotated[
        bool, typer.Option("--fresh", help="Start a model from random weights, or a style from the shipped ones.")
    ] = False,
    workers: Annotated[int, typer.Option(min=1, help="Processes that make examples.")] = 1,
    name: Annotated[
        str | None, typer.Option(help="The style's name. Default: the folder's.", rich_help_panel=OWN)
    ] = None,
    voxel: Annotated[
        float | None,
        typer.Option(help="The finest detail, in metres. Default: to fit the height.", rich_help_panel=OWN),
    ] = None,
    furniture: Annotated[
        bool, typer.Option("--furniture", help="The meshes are pieces, named for their kinds.", rich_help_panel=OWN)
    ] = False,
    out: Annotated[
        Path | None, typer.Option("--out", "-o", help="Default: runs/MODEL.safetensors.", rich_help_panel=SHIPPED)
    ] = None,
    start: Annotated[
        Path | None, typer.Option(help="Weights to go on from. Default: the shipped ones.", rich_help_panel=SHIPPED)
    ] = None,
    gigabytes: Annotated[float, typer.Option(help="Device memory for cached examples.", rich_help_panel=SHIPPED)] = 4,
) -> None:
    """Train a style from your own meshes, or one of the shipped models. Run it again to go on where it stopped."""
    if source in MODELS:
        if name or voxel or furniture:
            raise InputError(f"'{source}' is a shipped model. To train on a folder of that name, write ./{source}.")
        out = out or Path("runs") / f"{source}.safetensors"
        _train_model(source, out, minutes, seed, start, fresh, workers, gigabytes)
        return
    if not Path(source).is_dir():
        raise InputError(f"'{source}' is neither a folder nor one of the models: {', '.join(MODELS)}.")
    if out or start:
        raise InputError(f"--out and --start are for the shipped models. Styles are kept in {styles.folder()}.")
    from .folders import read_meshes

    name = name or Path(source).resolve().name
    styles.new_path(name, "furniture" if furniture else "freeform")
    scenes, skipped = read_meshes(Path(source), furniture)
    for line in skipped:
        print(line)

    from .styles import train_style

    with _progress(name) as report:
        result = train_style(scenes, name, minutes, voxel, furniture, seed, report, fresh, workers)
    print(*result.notes, sep="\n")


def _train_model(
    model: str, out: Path, minutes: float, seed: int, start: Path | None, fresh: bool, workers: int, gigabytes: float
) -> None:
    from roomwright_models import storage
    from roomwright_models.devices import best_device
    from roomwright_models.group import join_group

    from . import loop

    join_group()
    start = None if fresh else start or storage.shipped(model)
    run = loop.Run(out, minutes, best_device(), start, seed, workers, gigabytes)
    with _progress(model) as report:
        scores = loop.train(import_module(f"{__package__}.{model}").recipe(), run, report)
    print(json.dumps(scores))


@contextmanager
def _progress(title: str) -> Iterator[Report]:
    """A bar, and a line now and then, which is what a log file gets."""
    from rich.progress import Progress

    with Progress() as bar:
        task, logged = bar.add_task(title, total=1), -float(LOG_SECONDS)

        def report(fraction: float, stage: str, preview: Scene | None) -> None:
            nonlocal logged
            bar.update(task, completed=fraction)
            if time.monotonic() - logged > LOG_SECONDS or not stage.startswith("step"):
                logged = time.monotonic()
                print(f"{fraction:4.0%} {stage}", flush=True)

        yield report


if __name__ == "__main__":
    typer.run(train)
