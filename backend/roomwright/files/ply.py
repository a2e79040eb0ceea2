"""PLY: points, meshes and Gaussian splats in, one mesh out."""

import io
import re
from collections.abc import Iterable, Sequence
from itertools import islice
from pathlib import Path

import numpy as np
from plyfile import PlyData, PlyElementParseError

from ..core.errors import InputError
from ..core.scene import Mesh, Part, Scene, merge
from .columns import as_colours, as_points
from .limits import check_count

FACE_LISTS = ("vertex_indices", "vertex_index")
SH_ZERO = 0.28209479  # The constant spherical harmonic, whose coefficient holds a splat's base colour.
FAINTEST_SPLAT = -1.5  # logit of opacity. Fainter splats are haze, not surface.
FLOAT32_REACH = 2048.0  # m. Nearer than this, float32 resolves 0.12 mm.


def read(path: Path) -> Scene:
    vertex, faces = _elements(path)
    names = vertex.dtype.names or ()
    if not {"x", "y", "z"} <= set(names):
        raise InputError("its vertices have no x, y and z.")
    points = as_points([vertex[axis] for axis in "xyz"])
    if len(faces):
        return Scene(parts=(Part(path.stem, Mesh(points.astype(float), faces)),))
    if "f_dc_0" in names and "opacity" in names:
        solid = vertex["opacity"] > FAINTEST_SPLAT
        colours = as_colours([np.clip(0.5 + SH_ZERO * vertex[f"f_dc_{i}"][solid], 0, 1) for i in range(3)])
        note = f"Read the centres of {solid.sum():,} Gaussian splats, and left out {(~solid).sum():,} faint ones."
        return Scene(points=points[solid], colours=colours, notes=(note,))
    for channels in (("red", "green", "blue"), ("diffuse_red", "diffuse_green", "diffuse_blue"), ("r", "g", "b")):
        if set(channels) <= set(names):
            return Scene(points=points, colours=as_colours([vertex[name] for name in channels]))
    return Scene(points=points)


def _elements(path: Path) -> tuple[np.ndarray, np.ndarray]:
    """The vertices as a record array, and (m, 3) triangles."""
    with path.open("rb") as file:
        header, *rest = re.split(rb"(?<=end_header)\r?\n", file.read(1 << 16), maxsplit=1)
    counts = [int(count) for count in re.findall(rb"^element \S+ +(\d+)", header, re.MULTILINE)]
    check_count(max(counts, default=0))
    if sum(counts) > path.stat().st_size:
        raise InputError(f"its header claims {sum(counts):,} points and faces, but the file is cut off.")
    if rest and b"format ascii" in header:
        return _text_elements(path, header, counts)
    try:  # Told that every face is a triangle, plyfile maps the file instead of walking through it.
        ply = PlyData.read(path, known_list_len={"face": dict.fromkeys(FACE_LISTS, 3) | {"texcoord": 6}})
    except PlyElementParseError as error:
        if error.element.name != "face":
            raise
        ply = PlyData.read(path)
    faces = next((ply["face"][name] for name in FACE_LISTS if "face" in ply and name in ply["face"]), np.empty((0, 3)))
    return ply["vertex"].data, _fans(faces) if faces.dtype == object else np.array(faces, np.int64)


def _text_elements(path: Path, header: bytes, counts: list[int]) -> tuple[np.ndarray, np.ndarray]:
    """plyfile reads only the header here: it takes a minute for the rows that numpy reads in a second."""
    empty = re.sub(rb"(?m)^(element \S+ +)\d+", rb"\g<1>0", header.removeprefix(b"\xef\xbb\xbf").replace(b"\r", b""))
    vertex, polygons = np.empty(0), []
    with path.open(encoding="latin-1") as file:
        rows = (line for line in file if line.strip())
        next(line for line in rows if line.strip() == "end_header")
        for element, count in zip(PlyData.read(io.BytesIO(empty + b"\n")), counts, strict=True):
            if element.name == "vertex" and count:
                # Doubles, since text holds survey coordinates whatever type the header names.
                fields = [(p.name, float if p.name in "xyz" else p.val_dtype) for p in element.properties]
                vertex = np.loadtxt(rows, dtype=fields, max_rows=count, ndmin=1)
                found = len(vertex)
            else:
                cells = [line.split() for line in islice(rows, count)]
                found = len(cells)
            if found < count:
                raise InputError(f"it is cut off after {found:,} of its {count:,} {element.name} rows.")
            if element.name == "face" and count:
                polygons = [[int(i) for i in row[1 : 1 + int(row[0])]] for row in cells]
    return vertex, _fans(polygons)


def _fans(polygons: Iterable[Sequence[int]]) -> np.ndarray:
    fans = [(face[0], face[i], face[i + 1]) for face in polygons for i in range(1, len(face) - 1)]
    return np.array(fans, np.int64).reshape(-1, 3)


def write(scene: Scene, path: Path) -> None:
    """All parts as one mesh; the points, if there are no parts."""
    mesh = merge([part.placed() for part in scene.parts])
    points = mesh.vertices if scene.parts else scene.points
    scalar, code = ("float", "<f4") if np.abs(points).max(initial=0) < FLOAT32_REACH else ("double", "<f8")
    colours = None if scene.parts else scene.colours
    vertices = np.empty(len(points), [("xyz", code, 3), ("rgb", "u1", (0 if colours is None else 3,))])
    vertices["xyz"] = points
    header = ["ply", "format binary_little_endian 1.0", "comment Roomwright: metres, Z up"]
    header += [f"element vertex {len(points)}", *(f"property {scalar} {axis}" for axis in "xyz")]
    if colours is not None:
        vertices["rgb"] = colours
        header += [f"property uchar {channel}" for channel in ("red", "green", "blue")]
    faces = np.empty(len(mesh.faces), [("count", "u1"), ("indices", "<i4", 3)])
    faces["count"], faces["indices"] = 3, mesh.faces
    if scene.parts:
        header += [f"element face {len(faces)}", "property list uchar int vertex_indices"]
    with path.open("wb") as file:  # plyfile writes faces one at a time.
        file.writelines(["\n".join([*header, "end_header\n"]).encode(), vertices.tobytes(), faces.tobytes()])
