"""What passes between the add-on and the backend: a JSON header, then raw arrays. Never pickle.

A frame is MAGIC, the header's size and the arrays' size (little-endian uint32 and uint64), the header, and the arrays.
"""

import json
import math
import struct
from dataclasses import dataclass, field
from typing import IO, Any

import numpy as np

from .errors import InputError
from .records import DTYPES, attach, scene_from, scene_record, typed
from .scene import Scene

MAGIC = b"RWM1"  # the last byte is the protocol's version
PREFIX = struct.Struct("<4sIQ")
MOST_HEADER_BYTES = 64 * 2**20
MOST_BYTES = 2 * 2**30
CHUNK = 2**22


class MessageError(InputError):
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
        "scene": None if message.scene is None else scene_record(message.scene, arrays),
        "file": None if message.file is None else attach(np.frombuffer(message.file, np.uint8), arrays),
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
            nbytes = math.prod(typed(int, side) for side in shape) * int(DTYPES[DTYPES.index(dtype)][-1])
            if not 0 <= nbytes <= size:
                raise ValueError("its arrays are larger than it is")
            arrays.append(np.frombuffer(_exactly(stream, nbytes), dtype).reshape(shape))
            size -= nbytes
        if size:
            raise ValueError("its arrays are smaller than it is")
        return Message(
            typed(str, header["kind"]),
            typed(int, header["job"]),
            typed(dict, header["fields"]),
            None if header["scene"] is None else scene_from(header["scene"], arrays),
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
