"""Parse: read, level, decode, fit."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from roomwright_models import decoding, storage
from roomwright_models.parser import Parser

from ..core.errors import InputError
from ..core.layout import Layout, upright_pose
from ..core.scene import Report, Scene, merge, sample_surface, silent
from .fit import fit
from .levelling import Levelled, level
from .points import PointGrid
from .proposals import Proposals
from .tiles import survey

SHOWN_POINTS = 400_000  # the most that come back with the layout
MESH_POINTS = (250_000, 2_000_000)  # a mesh is sampled with four points a face, within these bounds


def warm(style: str = "") -> Parser:
    model = storage.ready(Parser, storage.shipped("parser"))
    decoding.prepare(model)
    return model


def parse(
    scene: Scene, decode: str = "ssd", up: str | None = None, unit: str | None = None, report: Report = silent
) -> Scene:
    """The layout of the scene's points and meshes, with a sample of the points in the same frame."""
    if decode not in decoding.MODES:
        raise InputError(f"The decoding mode must be one of {', '.join(decoding.MODES)}, not '{decode}'.")
    report(0.0, "Levelling the scan", None)
    points = scan_points(scene)
    levelled, model, stats, layout = level(points, up, unit), warm(), defaultdict[str, float](int), Layout()
    for number, (floor, grid, top, ceiling) in enumerate(storeys(levelled)):
        proposals = Proposals()
        for done, _, found in survey(model, grid, top, decode, stats):
            proposals += found
            report(0.1 + 0.85 * (number + done) / len(levelled.storeys), "Finding walls", None)
        layout = _stacked(layout, fit(proposals, grid, top, ceiling).moved(shift=(0, 0, floor)))
    if len(layout.walls) < 2 or sum(wall.length for wall in layout.walls) < 3:
        raise InputError("The scan holds no room: no walls were found in it.")

    shown = np.random.default_rng(0).random(len(levelled.points), np.float32) < SHOWN_POINTS / len(levelled.points)
    pose = upright_pose(levelled.angle, levelled.shift)
    coloured = scene.colours is not None and len(scene.colours) == len(points)
    return Scene(
        layout.moved(levelled.angle, levelled.shift),
        points=(pose[:3, :3] @ levelled.points.T.compress(shown, 1) + pose[:3, 3:]).T,
        colours=scene.colours[levelled.kept[shown]] if scene.colours is not None and coloured else None,
        notes=levelled.notes,
        stats=dict(stats),
    )


def scan_points(scene: Scene) -> np.ndarray:
    """The scene's points, and points spread over its meshes. The unit is not yet known, so they go by count."""
    if not scene.parts:
        return scene.points
    mesh = merge([part.placed() for part in scene.parts])
    mesh = replace(mesh, faces=mesh.faces[np.isfinite(mesh.vertices).all(1)[mesh.faces].all(1)])
    count = int(np.clip(4 * len(mesh.faces), *MESH_POINTS))
    return np.concatenate([scene.points, sample_surface(mesh, 1e30, np.random.default_rng(0), count)])


def storeys(levelled: Levelled) -> Iterator[tuple[float, PointGrid, float, bool]]:
    """Each storey's floor height, its points above that floor, the height of their top, and whether it is a ceiling."""
    z = levelled.points[:, 2]
    above = [floor for floor, _ in levelled.storeys[1:]] + [np.inf]
    for (floor, ceiling), limit in zip(levelled.storeys, above, strict=True):
        points = levelled.points.T.compress((z > floor - 0.1) & (z < min(limit - 0.05, (ceiling or np.inf) + 0.4)), 1).T
        if len(points):
            points[:, 2] -= floor
            grid = PointGrid(points)
            top = ceiling - floor if ceiling else float(np.quantile(grid.points[:, 2], 0.998))
            yield floor, grid, top, ceiling is not None


def _stacked(below: Layout, above: Layout) -> Layout:
    """Both, with the ids of `above` going on from those of `below`."""
    walls = len(below.walls)
    return Layout(
        below.walls + tuple(replace(wall, id=wall.id + walls) for wall in above.walls),
        below.openings + tuple(replace(o, id=o.id + len(below.openings), wall=o.wall + walls) for o in above.openings),
        below.blocks + tuple(replace(block, id=block.id + len(below.blocks)) for block in above.blocks),
        below.rooms + tuple(replace(room, id=room.id + len(below.rooms)) for room in above.rooms),
    )
