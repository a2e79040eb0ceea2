"""What passes between the add-on and the backend: a JSON header, then raw arrays. Never pickle.

A frame is MAGIC, the header's size and the arrays' size (little-endian uint32 and uint64), the header, and the arrays.
"""

import json
import math
import struct
from dataclasses import dataclass, field
from typing import IO, Any

import numpy as np

from .layout import Block, Layout, Opening, Room, Wall
from .scene import Mesh, Part, Scene

MAGIC = b"RWM1"  # the last byte is the protocol's version
PREFIX = struct.Struct("<4sIQ")
MOST_HEADER_BYTES = 64 * 2**20
MOST_BYTES = 2 * 2**30
DTYPES = ("<f4", "<f8", "<i4", "<i8", "|u1")
CHUNK = 2**22


class MessageError(ValueError):
    """The bytes are not a message, or the message is too large."""


@dataclass(frozen=True, eq=False)
class Message:
    kind: str
    job: int = 0  # the number that the add-on gave the request
    fields: dict[str, Any] = field(default_factory=dict)
    scene: Scene | None = None
    file: bytes | None = None


def encode(message: Message) -> list[bytes | memoryview]:
    """The frame, in pieces that share the arrays' memory."""
    arrays: list[np.ndarray] = []
    header = {
        "kind": message.kind,
        "job": message.job,
        "fields": message.fields,
        "scene": None if message.scene is None else _scene_record(message.scene, arrays),
        "file": None if message.file is None else _add(np.frombuffer(message.file, np.uint8), arrays),
        "arrays": [(array.dtype.str, array.shape) for array in arrays],
    }
    text, size = json.dumps(header, default=lambda scalar: scalar.item()).encode(), sum(a.nbytes for a in arrays)
    _check_size(len(text), size)
    return [PREFIX.pack(MAGIC, len(text), size), text, *(array.reshape(-1).view(np.uint8).data for array in arrays)]


def write(stream: IO[bytes], message: Message) -> None:
    stream.writelines(encode(message))
    stream.flush()


def read(stream: IO[bytes]) -> Message | None:
    """The next message, or None where the stream ends between two."""
    if not (first := stream.read(1)):
        return None
    magic, text_size, size = PREFIX.unpack(first + _exactly(stream, PREFIX.size - 1))
    if magic != MAGIC:
        raise MessageError("The other side is not Roomwright, or not the same version of it.")
    _check_size(text_size, size)
    text = _exactly(stream, text_size)
    try:
        header = json.loads(text)
        arrays = []
        for dtype, shape in header["arrays"]:
            nbytes = math.prod(_of(int, side) for side in shape) * int(DTYPES[DTYPES.index(dtype)][-1])
            if not 0 <= nbytes <= size:
                raise ValueError("its arrays are larger than it is")
            arrays.append(np.frombuffer(_exactly(stream, nbytes), dtype).reshape(shape))
            size -= nbytes
        if size:
            raise ValueError("its arrays are smaller than it is")
        return Message(
            _of(str, header["kind"]),
            _of(int, header["job"]),
            _of(dict, header["fields"]),
            None if header["scene"] is None else _scene(header["scene"], arrays),
            None if header["file"] is None else arrays[header["file"]].tobytes(),
        )
    except (ValueError, TypeError, LookupError, OverflowError, RecursionError) as error:
        raise MessageError(f"A message is damaged ({str(error).rstrip('.')}).") from error


def _check_size(text_size: int, size: int) -> None:
    if text_size > MOST_HEADER_BYTES or size > MOST_BYTES:
        raise MessageError(f"That is more than the {MOST_BYTES >> 30} GB that one job can carry. Use a part of it.")


def _exactly(stream: IO[bytes], size: int) -> bytearray:
    """Grows as the bytes arrive, so that a false size costs no memory."""
    data = bytearray()
    while len(data) < size:
        if not (chunk := stream.read(min(size - len(data), CHUNK))):
            raise MessageError("A message is cut off.")
        data += chunk
    return data


def _add(array: np.ndarray | None, arrays: list[np.ndarray]) -> int | None:
    if array is None:
        return None
    wide = "<f8" if array.dtype.kind == "f" else "<i8"
    arrays.append(np.ascontiguousarray(array, array.dtype if array.dtype.str in DTYPES else wide))
    return len(arrays) - 1


def _scene_record(scene: Scene, arrays: list[np.ndarray]) -> dict[str, Any]:
    meshes = {mesh: index for index, mesh in enumerate(dict.fromkeys(part.mesh for part in scene.parts))}
    return {
        "layout": layout_record(scene.layout),
        "meshes": [[_add(array, arrays) for array in (mesh.vertices, mesh.faces, mesh.uvs)] for mesh in meshes],
        "parts": [(part.name, meshes[part.mesh], part.kind, part.block) for part in scene.parts],
        "poses": _add(np.array([part.pose for part in scene.parts], float).reshape(-1, 4, 4), arrays),
        "points": _add(scene.points, arrays),
        "colours": _add(scene.colours, arrays),
        "notes": scene.notes,
        "stats": scene.stats,
    }


def _scene(record: dict[str, Any], arrays: list[np.ndarray]) -> Scene:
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
        Part(_of(str, name), meshes[mesh], pose, _of(str, kind), None if block is None else _of(int, block))
        for (name, mesh, kind, block), pose in zip(record["parts"], poses, strict=True)
    )
    return Scene(
        layout_from(record["layout"]),
        tuple(parts),
        points,
        None if record["colours"] is None else array(record["colours"], "u", len(points), 3),
        tuple(_of(str, note) for note in record["notes"]),
        _of(dict, record["stats"]),
    )


def layout_record(layout: Layout) -> dict[str, list[dict[str, Any]]]:
    """The layout as values that JSON can hold."""
    return {name: [dict(vars(item)) for item in items] for name, items in vars(layout).items()}


def layout_from(record: dict[str, Any]) -> Layout:
    """Raises ValueError, TypeError or KeyError unless every field has its type and every number is finite."""

    def items(name: str, kind: type) -> tuple:
        return tuple(kind(**{k: _FIELDS[k](v) for k, v in _of(dict, item).items()}) for item in record[name])

    return Layout(items("walls", Wall), items("openings", Opening), items("blocks", Block), items("rooms", Room))


def _of(kind: type, value: Any) -> Any:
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
    **dict.fromkeys(("id", "wall"), lambda value: _of(int, value)),
    **dict.fromkeys(("kind", "name", "purpose"), lambda value: _of(str, value)),
    **dict.fromkeys(("z", "height", "thickness", "along", "sill", "width", "angle", "area"), _number),
    **dict.fromkeys(("a", "b"), lambda value: _numbers(value, 2)),
    **dict.fromkeys(("base", "size"), lambda value: _numbers(value, 3)),
    "outline": _ring,
    "holes": lambda rings: tuple(map(_ring, rings)),
}
