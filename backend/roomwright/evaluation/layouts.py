"""Scores a parsed layout against a reference. Walls, doors and windows are compared as upright rectangles."""

import json
import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import combinations
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import typer
from scipy.optimize import linear_sum_assignment
from shapely import Polygon

from .. import files
from ..core.errors import InputError
from ..core.layout import Block, Layout, Wall

MOST_TURN, MOST_OFFSET, LEAST_IOU = math.radians(5), 0.2, 0.5  # for two rectangles to match
SHORTEST_WALL = 0.3  # m
CORNER_DISTANCES = np.array([1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 15, 25, 30, 50, 75, 100]) / 100  # m
FURNITURE_IOU = 0.25


def joined(walls: Sequence[Wall]) -> list[Wall]:
    """Walls that continue each other in line become one, so that where a wall is split does not matter."""
    result, count = sorted(walls, key=lambda wall: -wall.length), math.inf
    while len(result) < count:
        count, absorbed = len(result), set()
        for i, j in combinations(range(len(result)), 2):
            if i in absorbed or j in absorbed or abs(math.sin(result[i].angle - result[j].angle)) >= 0.05:
                continue
            wall, (along, off) = result[i], result[i].local((result[j].a, result[j].b)).T
            meets = along.min() < wall.length + 0.15 and along.max() > -0.15
            if meets and np.abs(off).max() < 0.12 and abs(wall.z - result[j].z) < 1:
                result[i] = replace(wall, a=wall.at(min(along.min(), 0)), b=wall.at(max(along.max(), wall.length)))
                absorbed.add(j)
        result = sorted((wall for i, wall in enumerate(result) if i not in absorbed), key=lambda wall: -wall.length)
    return result


def rectangles(layout: Layout) -> dict[str, list[Wall]]:
    """By "wall", "door" and "window". An opening is a short wall of no thickness."""
    found = {"wall": [wall for wall in joined(layout.walls) if wall.length >= SHORTEST_WALL], "door": [], "window": []}
    hosts = {wall.id: wall for wall in layout.walls}
    for o in layout.openings:
        host = hosts[o.wall]
        ends = host.at(o.along - o.width / 2), host.at(o.along + o.width / 2)
        found[o.kind].append(Wall(o.id, *ends, host.z + o.sill, o.height, 0.0))
    return found


def face_gap(predicted: Wall, reference: Wall) -> float:
    """Between their faces, on the side where those agree best: a scan often sees only one."""
    offset = abs(reference.local(predicted.at(predicted.length / 2))[1])
    return float(abs(offset - abs(predicted.thickness - reference.thickness) / 2))


def plane_iou(predicted: Wall, reference: Wall) -> float:
    """In the reference's plane; 0 for a rectangle that is turned or far from it."""
    if abs(math.sin(predicted.angle - reference.angle)) > math.sin(MOST_TURN):
        return 0.0
    if face_gap(predicted, reference) > MOST_OFFSET:
        return 0.0
    start, stop = sorted(reference.local((predicted.a, predicted.b))[:, 0])
    shared = _shared(start, stop - start, 0, reference.length)
    shared *= _shared(predicted.z, predicted.height, reference.z, reference.height)
    return shared / max(predicted.length * predicted.height + reference.length * reference.height - shared, 1e-9)


def corner_distance(predicted: Wall, reference: Wall) -> float:
    """SceneScript's: the largest distance between matching corners."""
    rise = max(abs(predicted.z - reference.z), abs(predicted.z + predicted.height - reference.z - reference.height))
    orders = (predicted.a, predicted.b), (predicted.b, predicted.a)
    return math.hypot(min(max(math.dist(a, reference.a), math.dist(b, reference.b)) for a, b in orders), rise)


def box_iou(predicted: Block, reference: Block) -> float:
    shared = Polygon(predicted.corners).intersection(Polygon(reference.corners)).area
    shared *= _shared(predicted.base[2], predicted.size[2], reference.base[2], reference.size[2])
    return shared / max(math.prod(predicted.size) + math.prod(reference.size) - shared, 1e-9)


def _shared(start: float, length: float, other_start: float, other_length: float) -> float:
    return max(min(start + length, other_start + other_length) - max(start, other_start), 0.0)


def _table(measure: Callable[[Any, Any], float], predicted: Sequence, reference: Sequence) -> np.ndarray:
    return np.array([[measure(p, r) for r in reference] for p in predicted]).reshape(len(predicted), len(reference))


def _matches(allowed: np.ndarray, merit: np.ndarray | float = 0.0) -> list[tuple[int, int]]:
    """As many allowed pairs as there can be, each row and column used once."""
    rows, columns = linear_sum_assignment(allowed * (1000 + merit), maximize=True)
    return [(row, column) for row, column in zip(rows, columns, strict=True) if allowed[row, column]]


def _f1(allowed: np.ndarray) -> float:
    """NaN where there is nothing to find and nothing was found."""
    return 2 * len(_matches(allowed)) / sum(allowed.shape) if sum(allowed.shape) else math.nan


def plane_f1(predicted: Layout, reference: Layout) -> dict[str, float]:
    """F1 of "wall", "door" and "window" at a plane IoU of 0.5, and the median face gap as "wall_error_cm"."""
    ours, theirs = rectangles(predicted), rectangles(reference)
    ious = {kind: _table(plane_iou, ours[kind], theirs[kind]) for kind in ours}
    gaps = [face_gap(ours["wall"][i], theirs["wall"][j]) for i, j in _matches(ious["wall"] >= LEAST_IOU, ious["wall"])]
    scores = {kind: _f1(table >= LEAST_IOU) for kind, table in ious.items()}
    return scores | {"wall_error_cm": 100 * float(np.median(gaps)) if gaps else math.nan}


def corner_f1(predicted: Layout, reference: Layout) -> dict[str, float]:
    """For each kind, F1 at 5 cm ("wall_5cm") and its mean over 1 cm to 1 m ("wall_corners")."""
    ours, theirs, scores = rectangles(predicted), rectangles(reference), {}
    for kind in ours:
        distances = _table(corner_distance, ours[kind], theirs[kind])
        scores[f"{kind}_5cm"] = _f1(distances <= 0.05)
        scores[f"{kind}_corners"] = float(np.mean([_f1(distances <= limit) for limit in CORNER_DISTANCES]))
    return scores


def furniture_f1(predicted: Layout, reference: Layout) -> float:
    """F1 of the blocks at a 3D IoU of 0.25, with the right kind."""
    ious = _table(lambda p, r: box_iou(p, r) if p.kind == r.kind else 0.0, predicted.blocks, reference.blocks)
    return _f1(ious >= FURNITURE_IOU)


def score(pairs: Sequence[tuple[Layout, Layout]]) -> dict[str, float]:
    """Every figure's mean over the (predicted, reference) pairs that define it, and "mean" of the three plane F1s."""
    scenes = [
        plane_f1(ours, theirs)
        | corner_f1(ours, theirs)
        | {"furniture": furniture_f1(ours, theirs) if theirs.blocks else math.nan}
        for ours, theirs in pairs
    ]
    defined = {name: [scene[name] for scene in scenes if not math.isnan(scene[name])] for name in scenes[0]}
    means = {name: float(np.mean(values)) for name, values in defined.items() if values}
    kinds = [means[kind] for kind in ("wall", "door", "window") if kind in means]
    return ({"mean": float(np.mean(kinds))} if kinds else {}) | means


def command(
    layouts: Annotated[list[Path], typer.Argument(metavar="PREDICTED REFERENCE [PREDICTED REFERENCE ...]")],
) -> None:
    """Score layouts against references by plane IoU, corner distance and furniture IoU. Prints JSON."""
    if len(layouts) % 2:
        raise InputError("Give the layouts in pairs: each predicted one, then its reference.")
    loaded = [files.read(path).layout for path in layouts]
    for path, layout in zip(layouts, loaded, strict=True):
        if not (layout.walls or layout.blocks):
            raise InputError(f"{path} holds no layout. Give SceneScript text, SpatialLM text or JSON.")
    scores = score(list(zip(loaded[::2], loaded[1::2], strict=True)))
    print(json.dumps({name: round(value, 3) for name, value in scores.items()}, indent=2))
