"""What the worker does for each kind of request. Heavy libraries load on first use, so that it starts at once."""

import gc
import sys
import tempfile
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from . import api, files, styles
from .core.errors import InputError
from .core.layout import Layout, Region, upright_pose
from .core.messages import Message
from .core.scene import Report, Scene

NEAR = 2_000.0  # m from the origin. Blender's float32 is exact to 0.1 mm there
MOST_SHOWN_POINTS = 300_000


def state() -> dict[str, Any]:
    """What the add-on shows of the backend. The device is known once a job has loaded torch."""
    devices = sys.modules.get("roomwright_models.devices")
    return {
        "device": str(devices.best_device()) if devices else "",
        "styles": {style.name: style.kind for style in styles.available()},
    }


def warm(request: Message, report: Report) -> Message:
    api.loaded(request.fields["job"], request.fields["style"])
    gc.freeze()  # A full collection would otherwise spend 0.1 s of some job on torch's objects.
    return Message("result", request.job)


def parse(request: Message, report: Report) -> Message:
    """Parses a scan, or opens a layout. `unreachable` asks the add-on to send the file itself."""
    fields, scene = request.fields, request.scene
    if scene is None:
        path = Path(fields["path"])
        if request.file is not None:
            with tempfile.TemporaryDirectory() as folder:
                copy = Path(folder) / path.name.rpartition("\\")[2]
                copy.write_bytes(request.file)
                scene = _read(copy, report)
        elif path.is_file() and path.stat().st_size == fields["size"]:
            scene = _read(path, report)
        else:
            return Message("unreachable", request.job)
    if scene.layout == Layout():

        def unseen(fraction: float, stage: str, preview: Scene | None) -> None:
            report(fraction, stage, None)  # A preview would not yet be where the result goes.

        scene = api.parse(scene, decode=fields["decode"], up=fields["up"], unit=fields["unit"], report=unseen)
    offset = np.array(fields["offset"], float)
    if request.scene is None:
        offset, scene = _near_origin(scene, offset, fields["keep_offset"])
    return Message("result", request.job, {"offset": [int(value) for value in offset]}, _open_topped(scene))


def _open_topped(scene: Scene) -> Scene:
    """With few enough points to draw, and none at the height of a ceiling, where they would hide the layout."""
    shown = np.arange(0, len(scene.points), -(-len(scene.points) // MOST_SHOWN_POINTS) or 1)
    for top in {round(room.z + room.height, 1) for room in scene.layout.rooms}:
        shown = shown[np.abs(scene.points[shown, 2] - top + 0.05) > 0.2]
    colours = None if scene.colours is None else scene.colours[shown]
    return replace(scene, points=scene.points[shown].astype(np.float32), colours=colours)


def _read(path: Path, report: Report) -> Scene:
    report(0.0, f"Reading {path.name}", None)
    return files.read(path, blocks=False)


def _near_origin(scene: Scene, offset: np.ndarray, keep_offset: bool) -> tuple[np.ndarray, Scene]:
    """The Blender scene's offset in whole metres, and the scene less that offset."""
    layout, notes = scene.layout, scene.notes
    places = [(*wall.a, wall.z) for wall in layout.walls] + [block.base for block in layout.blocks]
    places += [(*room.outline[0], room.z) for room in layout.rooms]
    shift = offset
    if places and np.abs((middle := np.median(places, axis=0)) - offset).max() > NEAR:
        shift = np.floor(middle) if np.abs(middle).max() > NEAR else np.zeros(3)
        if keep_offset:
            notes += ("It lies far from the rest of this scene, so it was put at the origin and exports from there.",)
        else:
            offset = shift
            notes += ("Its survey offset is stored in the scene, and exports add it back.",) * bool(shift.any())
    return offset, replace(scene, layout=layout.moved(0.0, tuple(-shift)), points=scene.points - shift, notes=notes)


def extend(request: Message, report: Report) -> Message:
    fields = dict(request.fields)
    centre, size, angle, z = fields.pop("region")
    region = Region(tuple(centre), tuple(size), angle, z)
    return Message("result", request.job, scene=api.extend(_given(request), region, report=report, **fields))


def refine(request: Message, report: Report) -> Message:
    return Message("result", request.job, scene=api.refine(_given(request), report=report, **request.fields))


def export(request: Message, report: Report) -> Message:
    """The file travels back in the answer, because the backend may be on another machine."""
    scene, fields = _given(request), request.fields
    shift = upright_pose(0.0, fields["offset"])
    parts = tuple(replace(part, pose=shift @ part.pose) for part in scene.parts)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / Path(fields["name"]).name
        files.write(Scene(scene.layout.moved(0.0, fields["offset"]), parts), path, fields["ceilings"])
        return Message("result", request.job, file=path.read_bytes())


def train(request: Message, report: Report) -> Message:
    from .training.styles import train_style

    sample = train_style([_given(request)], report=report, **request.fields)
    return Message("result", request.job, state(), Scene(notes=sample.notes))


def _given(request: Message) -> Scene:
    """The request's scene, with the areas of its rooms, which the add-on cannot measure."""
    import shapely

    from .rooms import clear_shape, floor_shape, footprint

    if request.scene is None:
        raise InputError("The request holds no scene.")
    layout, rooms = request.scene.layout, []
    tree = shapely.STRtree([footprint(wall) for wall in layout.walls])
    for room in layout.rooms:
        floor = floor_shape(room).buffer(0)
        walls = [layout.walls[i] for i in tree.query(floor) if abs(layout.walls[i].z - room.z) < 1]
        rooms.append(replace(room, area=clear_shape(floor, walls).area))
    return replace(request.scene, layout=replace(layout, rooms=tuple(rooms)))


SERVICES: dict[str, Callable[[Message, Report], Message]] = {
    "warm": warm,
    "parse": parse,
    "extend": extend,
    "refine": refine,
    "export": export,
    "train": train,
}
