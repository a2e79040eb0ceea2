"""Scenes and layouts as values that JSON can hold, and back. A scene's arrays stand apart, named by their index."""

import math
from typing import Any

import numpy as np

from .layout import Block, Layout, Opening, Room, Wall
from .scene import Mesh, Part, Scene

DTYPES = ("<f4", "<f8", "<i4", "<i8", "|u1")


def attach(array: np.ndarray | None, arrays: list[np.ndarray]) -> int | None:
    """Appends the array in one of DTYPES, and gives its index."""
    if array is None:
        return None
    wide = "<f8" if array.dtype.kind == "f" else "<i8"
    arrays.append(np.ascontiguousarray(array, array.dtype if array.dtype.str in DTYPES else wide))
    return len(arrays) - 1


def scene_record(scene: Scene, arrays: list[np.ndarray]) -> dict[str, Any]:
    meshes = {mesh: index for index, mesh in enumerate(dict.fromkeys(part.mesh for part in scene.parts))}
    return {
        "layout": layout_record(scene.layout),
        "meshes": [[attach(array, arrays) for array in (mesh.vertices, mesh.faces, mesh.uvs)] for mesh in meshes],
        "parts": [(part.name, meshes[part.mesh], part.kind, part.block) for part in scene.parts],
        "poses": attach(np.array([part.pose for part in scene.parts], float).reshape(-1, 4, 4), arrays),
        "points": attach(scene.points, arrays),
        "colours": attach(scene.colours, arrays),
        "notes": scene.notes,
        "stats": scene.stats,
    }


def scene_from(record: dict[str, Any], arrays: list[np.ndarray]) -> Scene:
    def array(index: int, kinds: str, rows: int | None, *row: int) -> np.ndarray:
        found = arrays[index]
        if found.dtype.kind not in kinds or found.shape[1:] != row or rows not in (None, len(found)):
            raise ValueError("an array has the wrong type or shape")
        return found

    meshes = []
    for vertices, faces, uvs in record["meshes"]:
        vertices, faces = array(vertices, "fi", None, 3), array(faces, "i", None, 3)
        if faces.size and not 0 <= faces.min() <= faces.max() < len(vertices):
            raise ValueError("a face uses a vertex that is not there")
        meshes.append(Mesh(vertices, faces, None if uvs is None else array(uvs, "f", len(faces), 3, 2)))
    poses, points = array(record["poses"], "f", None, 4, 4), array(record["points"], "fi", None, 3)
    parts = (
        Part(typed(str, name), meshes[mesh], pose, typed(str, kind), None if block is None else typed(int, block))
        for (name, mesh, kind, block), pose in zip(record["parts"], poses, strict=True)
    )
    return Scene(
        layout_from(record["layout"]),
        tuple(parts),
        points,
        None if record["colours"] is None else array(record["colours"], "u", len(points), 3),
        tuple(typed(str, note) for note in record["notes"]),
        typed(dict, record["stats"]),
    )


def layout_record(layout: Layout) -> dict[str, list[dict[str, Any]]]:
    """The layout as values that JSON can hold."""
    return {name: [dict(vars(item)) for item in items] for name, items in vars(layout).items()}


def layout_from(record: dict[str, Any]) -> Layout:
    """Raises ValueError, TypeError or KeyError unless every field has its type and every number is finite."""

    def items(name: str, kind: type) -> tuple:
        return tuple(kind(**{k: _FIELDS[k](v) for k, v in typed(dict, item).items()}) for item in record[name])

    return Layout(items("walls", Wall), items("openings", Opening), items("blocks", Block), items("rooms", Room))


def typed(kind: type, value: Any) -> Any:
    if not isinstance(value, kind):
        raise TypeError(f"a {type(value).__name__} stands where a {kind.__name__} should")
    return value


def _number(value: Any) -> float:
    if not math.isfinite(value):
        raise ValueError("a number is not finite")
    return float(value)


def _numbers(values: Any, count: int) -> tuple[float, ...]:
    if len(values) != count:
        raise ValueError(f"a point has {len(values)} coordinates, not {count}")
    return tuple(map(_number, values))


def _ring(points: Any) -> tuple:
    return tuple(_numbers(point, 2) for point in points)


_FIELDS: dict[str, Any] = {
    **dict.fromkeys(("id", "wall"), lambda value: typed(int, value)),
    **dict.fromkeys(("kind", "name", "purpose"), lambda value: typed(str, value)),
    **dict.fromkeys(("z", "height", "thickness", "along", "sill", "width", "angle", "area"), _number),
    **dict.fromkeys(("a", "b"), lambda value: _numbers(value, 2)),
    **dict.fromkeys(("base", "size"), lambda value: _numbers(value, 3)),
    "outline": _ring,
    "holes": lambda rings: tuple(map(_ring, rings)),
}
