"""The three jobs for Python callers and the CLI: a file or a Scene in, a Scene and optionally a file out."""

import math
import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from importlib import import_module
from pathlib import Path
from typing import Any

from . import files, styles
from .conversion import converted
from .core.blocks import with_blocks
from .core.errors import InputError
from .core.layout import Block, Layout, Region
from .core.scene import Report, Scene, silent
from .files import read, write

__all__ = ["Block", "InputError", "Layout", "Region", "Scene", "extend", "parse", "read", "refine", "write"]

JOBS = {"parse": "parsing", "extend": "extending", "refine": "refining", "free-form": "freeform"}  # their packages

Source = Scene | str | Path
Out = str | Path | None


def parse(
    scan: Source,
    out: Out = None,
    *,
    decode: str = "ssd",
    up: str | None = None,
    unit: str | None = None,
    ceilings: bool = False,
    report: Report = silent,
) -> Scene:
    """The walls, openings, rooms and furniture blocks of a scan. `up` and `unit` are found unless given."""

    def run(job: Any, scene: Scene) -> Scene:
        if scene.layout.walls and not (scene.parts or len(scene.points)):
            raise InputError("That is a layout already, not a scan. `roomwright convert` writes it in another format.")
        return job.parse(scene, decode=decode, up=up, unit=unit, report=report)

    return _run("parse", run, scan, out, ceilings=ceilings)


def extend(
    scene: Source | None,
    region: Region | Sequence[float],
    out: Out = None,
    *,
    seed: int = 0,
    style: str = "home",
    level: str = "detail",
    density: float = 1.0,
    open_edges: Sequence[int] = (),
    triangles: int | None = None,
    up: str | None = None,
    unit: str | None = None,
    ceilings: bool = False,
    report: Report = silent,
) -> Scene:
    """New rooms in `region`, a Region or (x0, y0, x1, y1), that continue `scene`. It returns only what is new."""
    if not isinstance(region, Region):
        if len(region) != 4 or not all(map(math.isfinite, region)):
            raise InputError("A region is four numbers: X0,Y0,X1,Y1.")
        region = Region.between(*region)
    if not min(region.size) > 0:
        raise InputError("The region has no area. Give two opposite corners.")

    def run(job: Any, scene: Scene) -> Scene:
        return job.extend(scene, region, seed, style, level, density, tuple(open_edges), triangles, report)

    return _run("extend", run, Scene() if scene is None else scene, out, style, ceilings, (up, unit))


def refine(
    blockout: Source,
    out: Out = None,
    *,
    seed: int = 0,
    style: str = "",
    triangles: int | None = None,
    up: str | None = None,
    unit: str | None = None,
    strength: float = 1.0,
    report: Report = silent,
) -> Scene:
    """A piece of furniture for each block; or, where there are no blocks, a detailed version of the meshes."""

    def run(job: Any, scene: Scene) -> Scene:
        return job.refine(scene, seed, style, triangles, strength, report)

    return _run("refine", run, blockout, out, style, frame=(up, unit))


def loaded(name: str, style: str = "") -> Any:
    """The module of one of JOBS, with its weights ready."""
    job = import_module(f".{JOBS[name]}.job", __package__)
    job.warm(style)
    return job


def _run(
    name: str,
    run: Callable[[Any, Scene], Scene],
    source: Source,
    out: Out,
    style: str = "",
    ceilings: bool = False,
    frame: tuple[str | None, str | None] | None = None,
) -> Scene:
    """Reads, runs and writes. With a `frame`, (up, unit), the source is converted and its cuboids become blocks.

    The files are checked and read before torch is imported, so that bad input fails fast.
    """
    if out is not None:
        files.writer(Path(out))
    if not isinstance(source, Scene):
        files.reader(Path(source))
        if out is not None and Path(out).exists() and Path(out).samefile(source):
            raise InputError(f"{out} is the input, and the output holds only what is new. Choose another name.")
    opened = time.perf_counter()
    scene = source if isinstance(source, Scene) else read(source, blocks=False)
    if frame:
        scene = converted(scene, *frame, indoors=styles.find(style or "home").kind == "rooms")
        scene = scene if isinstance(source, Scene) else with_blocks(scene)
    reading = time.perf_counter() - opened

    job = loaded(name, style)
    writes = out is not None and import_module("roomwright_models.group").is_first()

    started = time.perf_counter()
    result = run(job, scene)
    result = replace(result, notes=tuple(dict.fromkeys(scene.notes + result.notes)))
    if out is not None and writes:
        if not result.parts and result.layout == Layout():
            raise InputError(" ".join([*result.notes[-1:], f"{out} was not written."]))
        write(result if Path(out).suffix.lower() in files.MESH_SUFFIXES else _with_filled(result, scene), out, ceilings)
    return replace(result, stats=result.stats | {"seconds": reading + time.perf_counter() - started})


def _with_filled(result: Scene, source: Scene) -> Scene:
    """The result, with the source's blocks that its pieces fill: layout formats know furniture only as blocks."""
    wanted = {part.block for part in result.parts} - {block.id for block in result.layout.blocks}
    blocks = result.layout.blocks + tuple(block for block in source.layout.blocks if block.id in wanted)
    return replace(result, layout=replace(result.layout, blocks=blocks))
