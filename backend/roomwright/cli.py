"""The `roomwright` command. Everything heavy is imported inside the command that needs it."""

import gc
import json
import os
import signal
import sys
from collections.abc import Callable
from enum import StrEnum
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from .core.errors import InputError, explanation

if TYPE_CHECKING:
    from .core.scene import Scene

LOADING = "Loading"
SETTINGS: dict[str, Any] = {"add_completion": False, "rich_markup_mode": None, "pretty_exceptions_enable": False}
app = typer.Typer(no_args_is_help=True, context_settings={"help_option_names": ["-h", "--help"]}, **SETTINGS)

evaluate = typer.Typer(no_args_is_help=True, help="Score parsed layouts, or generated scenes.", **SETTINGS)
app.add_typer(evaluate, name="evaluate")

Decode = StrEnum("Decode", ["ntp", "mtp", "ssd", "cgd"])
Level = StrEnum("Level", ["walls", "blocks", "detail"])
Edge = StrEnum("Edge", ["south", "east", "north", "west"])  # in the order of Region.corners

Out = Annotated[
    Path,
    typer.Option(
        "--out", "-o", help="Its suffix picks the format: glb, ply, obj, txt, spatiallm.txt, json, ifc, dxf, svg."
    ),
]
Stats = Annotated[Path | None, typer.Option(help="Write times and counts to this file, as JSON.")]
Seed = Annotated[int, typer.Option(min=0, max=2**31 - 1, help="Each seed gives another result.")]
Triangles = Annotated[int | None, typer.Option(min=12, help="The most triangles in one piece, or in a free-form mesh.")]
Up = Annotated[str | None, typer.Option(help="The input's up axis: x, y, z, -x, -y or -z. A scan's is found.")]
Unit = Annotated[str | None, typer.Option(help="The input's unit: m, cm, mm, in, ft, or metres. A scan's is found.")]
Ceilings = Annotated[bool, typer.Option("--ceilings", help="Add ceilings to mesh output.")]


def _version(wanted: bool) -> None:
    if wanted:
        print("roomwright", import_module("importlib.metadata").version("roomwright"))
        raise typer.Exit


@app.callback()
def about(
    version: Annotated[bool, typer.Option("--version", callback=_version, help="Print the version.")] = False,
) -> None:
    """Parse scans into editable rooms, extend scenes, and refine blocks into furniture. Metres, Z up."""


@app.command()
def parse(
    scan: Annotated[Path, typer.Argument(help="PLY, OBJ, GLB, glTF, STL, LAS, LAZ, E57, PCD, PTS, PTX, XYZ or CSV.")],
    out: Out,
    decode: Annotated[Decode, typer.Option(help="How tokens are decoded.")] = Decode.ssd,
    up: Up = None,
    unit: Unit = None,
    ceilings: Ceilings = False,
    stats: Stats = None,
) -> None:
    """Turn a scan into walls, doors, windows, rooms and blocks."""
    from . import api

    _show(api.parse, stats, scan, out=out, decode=decode.value, up=up, unit=unit, ceilings=ceilings)


@app.command()
def extend(
    region: Annotated[str, typer.Option(metavar="X0,Y0,X1,Y1", help="Two opposite corners, in metres.")],
    out: Out,
    scene: Annotated[Path | None, typer.Argument(help="A layout, mesh or scan. Default: nothing.")] = None,
    seed: Seed = 0,
    style: Annotated[str, typer.Option(help="home, office, or a free-form style such as city.")] = "home",
    level: Annotated[Level, typer.Option(help="How far to go.")] = Level.detail,
    density: Annotated[float, typer.Option(min=0, max=2, help="How much furniture.")] = 1.0,
    open_edge: Annotated[list[Edge] | None, typer.Option(help="Leave this edge open. North is +Y.")] = None,
    triangles: Triangles = None,
    up: Up = None,
    unit: Unit = None,
    ceilings: Ceilings = False,
    stats: Stats = None,
) -> None:
    """Fill a region with rooms that continue a scene."""
    from . import api

    try:
        corners = [float(number) for number in region.split(",")]
    except ValueError:
        raise InputError(f"A region is four numbers, X0,Y0,X1,Y1, and '{region}' is not.") from None
    edges = [list(Edge).index(edge) for edge in open_edge or ()]
    options = dict(level=level.value, density=density, open_edges=edges, triangles=triangles, ceilings=ceilings)
    _show(api.extend, stats, scene, corners, out=out, seed=seed, style=style, up=up, unit=unit, **options)


@app.command()
def refine(
    blockout: Annotated[Path, typer.Argument(help="A file with blocks, or any coarse mesh.")],
    out: Out,
    seed: Seed = 0,
    style: Annotated[str, typer.Option(help="A style that you trained.")] = "",
    triangles: Triangles = None,
    up: Up = None,
    unit: Unit = None,
    strength: Annotated[float, typer.Option(min=0, max=1, help="How far free-form detail may stray.")] = 1.0,
    stats: Stats = None,
) -> None:
    """Turn blocks into furniture, or add detail to a coarse mesh."""
    from . import api

    options = {"triangles": triangles, "strength": strength, "up": up, "unit": unit}
    _show(api.refine, stats, blockout, out=out, seed=seed, style=style, **options)


@app.command()
def convert(source: Path, out: Out, ceilings: Ceilings = False) -> None:
    """Write a layout, mesh or scan in another format."""
    from . import files

    files.writer(out)
    scene = files.read(source, blocks=out.suffix.lower() not in files.MESH_SUFFIXES)
    files.write(scene, out, ceilings)
    print(*scene.notes, f"Wrote {out}: {_contents(scene)}.", sep="\n")


@app.command()
def worker() -> None:
    """Serve the Blender add-on over standard input and output."""
    from .worker import serve

    serve()


def _contents(scene: "Scene") -> str:
    layout = scene.layout
    counts = {
        "wall": len(layout.walls),
        "door": sum(opening.kind == "door" for opening in layout.openings),
        "window": sum(opening.kind == "window" for opening in layout.openings),
        "room": len(layout.rooms),
        "block": len(layout.blocks),
        "object": len(scene.parts),
    }
    counts = counts if any(counts.values()) else {"point": len(scene.points)}
    return ", ".join(f"{count:,} {name}{'s' * (count != 1)}" for name, count in counts.items() if count) or "nothing"


def _show(job: Callable[..., "Scene"], stats: Path | None, *arguments: Any, out: Path, **options: Any) -> None:
    """Runs a job under a progress bar, and prints what it made."""
    from rich.console import Console
    from rich.progress import Progress

    from . import files

    if stats and not stats.exists():
        files.check_writable(stats)
    with Progress(console=Console(stderr=True), transient=True, disable=not sys.stderr.isatty()) as bar:
        task = bar.add_task(LOADING, total=1)

        def report(fraction: float, stage: str, preview: "Scene | None") -> None:
            if bar.tasks[task].description == LOADING:
                gc.freeze()  # A full collection would otherwise spend 0.1 s of the job on torch's objects.
            bar.update(task, completed=fraction, description=stage)

        result = job(*arguments, out, report=report, **options)
    if stats:
        stats.write_text(json.dumps(result.stats, indent=2, default=float) + "\n")
    print(*result.notes, f"Wrote {out}: {_contents(result)}, in {result.stats['seconds']:.2f} s.", sep="\n")


def _mount(group: typer.Typer, name: str, module: str, function: str, summary: str) -> None:
    """Adds a command whose options are declared beside its code, and imports that only when it runs."""
    passing = {"allow_extra_args": True, "ignore_unknown_options": True}

    @group.command(name, help=summary, add_help_option=False, context_settings=passing)
    def hand_over(context: typer.Context) -> None:
        command = typer.Typer(**SETTINGS)
        command.command()(getattr(import_module(module, __package__), function))
        command(context.args, prog_name=context.command_path)


_mount(app, "train", ".training.command", "train", "Train a model, or a style from your own meshes.")
_mount(app, "doctor", ".doctor", "doctor", "Print the device, versions and weights, and what is wrong.")
_mount(evaluate, "layouts", ".evaluation.layouts", "command", "Score layouts against references.")
_mount(evaluate, "scenes", ".evaluation.command", "evaluate", "Score generated scenes by LT3SD's measures.")


def _interrupted(number: int, frame: object) -> None:
    """Exits by an exception, so that temporary files and child processes are cleaned up."""
    signal.signal(number, signal.SIG_DFL)
    print("roomwright: interrupted.", file=sys.stderr)
    raise SystemExit(128 + number)


def _explain(error: Exception) -> str:
    text = " ".join(str(error).split())
    if known := text if isinstance(error, OSError) else explanation(error):
        return known
    return f"failed ({type(error).__name__}: {text[:200]}). Try `roomwright doctor`; ROOMWRIGHT_DEBUG=1 shows more."


def main() -> None:
    signal.signal(signal.SIGINT, _interrupted)
    signal.signal(signal.SIGTERM, _interrupted)
    try:
        app(prog_name="roomwright")
    except Exception as error:
        if os.environ.get("ROOMWRIGHT_DEBUG"):
            raise
        sys.exit(f"roomwright: {_explain(error)}")
