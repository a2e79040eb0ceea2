"""Scenes to and from files. The suffix picks the format, and each format's library is imported on first use."""

import os
import tempfile
import warnings
from collections.abc import Callable
from dataclasses import replace
from importlib import import_module
from pathlib import Path

import numpy as np

from ..core.blocks import with_blocks
from ..core.errors import InputError
from ..core.meshes import layout_parts
from ..core.scene import Scene
from .checks import finite

# Suffix: "module.function" in this package.
READERS = {
    ".ply": "ply.read",
    ".glb": "meshes.read",
    ".gltf": "meshes.read",
    ".obj": "meshes.read",
    ".stl": "meshes.read",
    ".las": "las.read",
    ".laz": "las.read",
    ".e57": "e57.read",
    ".pcd": "pcd.read",
    ".pts": "tables.read",
    ".xyz": "tables.read",
    ".csv": "tables.read",
    ".tsv": "tables.read",
    ".asc": "tables.read",
    ".ptx": "tables.read_ptx",
    ".txt": "script.read",
    ".json": "layout_json.read",
}
WRITERS = {
    ".ply": "ply.write",
    ".glb": "meshes.write_glb",
    ".obj": "meshes.write_obj",
    ".spatiallm.txt": "script.write_spatiallm",
    ".txt": "script.write_scenescript",
    ".json": "layout_json.write",
    ".ifc": "ifc.write",
    ".dxf": "dxf.write",
    ".svg": "svg.write",
}
MESH_SUFFIXES = (".ply", ".glb", ".obj")


def _codec(path: Path, table: dict[str, str], verb: str) -> Callable:
    for suffix, name in table.items():
        if path.name.lower().endswith(suffix):
            module, function = name.split(".")
            return getattr(import_module(f".{module}", __package__), function)
    raise InputError(f"Cannot {verb} {path.name}: its suffix must be one of {', '.join(table)}.")


def reader(path: Path) -> Callable[[Path], Scene]:
    """The function that reads `path`, with its library imported."""
    if not path.is_file():
        raise InputError(f"Cannot read {path}: {'it is a folder' if path.is_dir() else 'there is no such file'}.")
    if not path.stat().st_size:
        raise InputError(f"Cannot read {path}: the file is empty.")
    return _codec(path, READERS, "read")


def writer(path: Path) -> Callable[[Scene, Path], None]:
    """The function that writes `path`, with its library imported. Call it early, to fail before a long job."""
    check_writable(path)
    return _codec(path, WRITERS, "write")


def check_writable(path: Path) -> None:
    folder = path.resolve().parent
    if path.exists() and not path.is_file():
        raise InputError(f"Cannot write {path}: it is a folder or a device.")
    if not folder.is_dir():
        raise InputError(f"Cannot write {path}: there is no folder {folder}.")
    if not os.access(folder, os.W_OK) or (path.exists() and not os.access(path, os.W_OK)):
        raise InputError(f"Cannot write {path}: permission denied.")


def read(path: str | Path, blocks: bool = True) -> Scene:
    """The scene in a file. With `blocks`, its upright cuboids come as Blocks and not as meshes."""
    path = Path(path)
    load = reader(path)
    try:
        with np.errstate(all="ignore"), warnings.catch_warnings(action="ignore"):
            scene = finite(load(path))
    except InputError as error:
        raise InputError(f"Cannot read {path}: {error}") from error
    except MemoryError as error:
        raise InputError(f"Cannot read {path}: it claims more data than fits in memory.") from error
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror or error}.") from error
    except Exception as error:  # Each library has its own ways to fail on a damaged file.
        detail = " ".join(str(error).strip().partition("\n")[0].split())[:120].rstrip(".") or type(error).__name__
        kind = path.suffix[1:].upper()
        raise InputError(f"Cannot read {path}: it is cut off, damaged or not in {kind} format ({detail}).") from error
    return with_blocks(scene) if blocks else scene


def write(scene: Scene, path: str | Path, ceilings: bool = False) -> None:
    """Replaces `path` only once the new file is whole. Mesh formats get the layout as meshes."""
    path = Path(path)
    save = writer(path)
    if path.suffix.lower() in MESH_SUFFIXES:
        scene = meshed(scene, ceilings)
    elif not (scene.layout.walls or scene.layout.blocks or scene.layout.rooms):
        raise InputError(f"Cannot write {path}: that format holds a layout, and there is none. Use .glb, .ply or .obj.")
    replace_file(path, lambda partial: save(scene, partial))


def meshed(scene: Scene, ceilings: bool = False) -> Scene:
    """The scene with its layout as parts. A block that a part fills gets no box, and markers are left out."""
    filled = {part.block for part in scene.parts}
    bare = replace(scene.layout, blocks=tuple(block for block in scene.layout.blocks if block.id not in filled))
    solid = (part for part in scene.parts if part.kind != "marker")
    return replace(scene, parts=(*layout_parts(bare, ceilings=ceilings), *solid))


def replace_file(path: Path, save: Callable[[Path], object]) -> None:
    """Has `save` write a temporary file of the same name, and moves that to `path`."""
    target = path.resolve()
    try:
        with tempfile.TemporaryDirectory(prefix=".roomwright-", dir=target.parent) as folder:
            partial = Path(folder) / path.name
            save(partial)
            partial.replace(target)
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror or error}.") from error
