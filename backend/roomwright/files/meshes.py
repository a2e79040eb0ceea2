"""glTF, OBJ and STL, through trimesh. It opens no URL and nothing outside the file's folder."""

import io
import logging
from collections import Counter
from dataclasses import replace
from pathlib import Path
from typing import IO, Any
from urllib.parse import unquote

import numpy as np
import trimesh
from trimesh.resolvers import FilePathResolver
from trimesh.visual.material import PBRMaterial

from ..core.blocks import kind_of
from ..core.errors import InputError
from ..core.materials import colour
from ..core.scene import Mesh, Part, Scene
from .columns import joined
from .ply import FLOAT32_REACH

Z_UP = np.array([[1.0, 0, 0, 0], [0, 0, -1, 0], [0, 1, 0, 0], [0, 0, 0, 1]])  # from glTF's frame

logging.getLogger("trimesh").addHandler(logging.NullHandler())


class _OwnFolder(FilePathResolver):
    def get(self, name: str) -> bytes:
        try:
            return self.absolute(unquote(name)).read_bytes()
        except (ValueError, OSError) as error:
            raise InputError(f"it needs '{name[:80]}', which is not a file in its own folder.") from error


def _opened(path: Path, suffix: str) -> IO:
    """Text formats are decoded here, since trimesh fails on a BOM or a name in another encoding."""
    if suffix == "stl":
        with path.open("rb") as file:
            start = file.read(84)
        if path.stat().st_size == 84 + 50 * int.from_bytes(start[80:], "little"):
            return path.open("rb")
        if b"solid" not in start[:16].lower() or b"\0" in start:
            raise InputError("it is cut off or not in STL format: its size does not match its count of triangles.")
    if suffix in ("obj", "stl"):
        return io.BytesIO(path.read_text("utf-8-sig", "replace").encode())
    return path.open("rb")


def read(path: Path) -> Scene:
    suffix = path.suffix.lower()[1:]
    gltf = suffix in ("glb", "gltf")
    options: dict[str, Any] = {"merge_primitives": True} if gltf else {"split_objects": True, "group_material": False}
    with _opened(path, suffix) as file:
        loaded = trimesh.load_scene(file, suffix, _OwnFolder(str(path)), process=False, skip_materials=True, **options)
    frame = Z_UP if gltf else np.eye(4)
    meshes: dict[str, Mesh] = {}
    parts, clouds = [], []
    for node in sorted(loaded.graph.nodes_geometry, key=str):
        matrix, key = loaded.graph[node][0], str(loaded.graph[node][1])
        geometry = loaded.geometry[key]
        if isinstance(geometry, trimesh.Trimesh):
            if gltf and len(geometry.faces) and not geometry.vertices.any():
                raise InputError("its meshes are compressed. Export it again without Draco or meshopt.")
            if key not in meshes:
                meshes[key] = Mesh(np.asarray(geometry.vertices) @ frame[:3, :3].T, np.asarray(geometry.faces))
            unnamed = not gltf and (key in (path.name, str(path)) or key.startswith("geometry"))
            name, kind = (path.stem, "") if unnamed else (str(node), kind_of(str(node)) or kind_of(key))
            parts.append(Part(name, meshes[key], frame @ matrix @ frame.T, kind))
        elif isinstance(geometry, trimesh.PointCloud):
            colours = np.asarray(geometry.colors)[:, :3] if len(geometry.colors) else None
            clouds.append(Scene(points=trimesh.transform_points(geometry.vertices, frame @ matrix), colours=colours))
    return replace(joined(clouds), parts=tuple(parts))


def _unique_names(parts: tuple[Part, ...]) -> list[str]:
    taken, counts, names = {"world"}, Counter[str](), []  # "world" is trimesh's root node.
    for part in parts:
        name = stem = " ".join(part.name.split()) or part.kind or "object"
        while name in taken:
            counts[stem] += 1
            name = f"{stem}.{counts[stem]:03}"
        taken.add(name)
        names.append(name)
    return names


def _gltf_mesh(mesh: Mesh, origin: np.ndarray, material: PBRMaterial) -> trimesh.Trimesh:
    vertices, faces, uvs = (mesh.vertices - origin) @ Z_UP[:3, :3], mesh.faces, None
    if mesh.uvs is not None:  # glTF has one UV for each vertex, so vertices on a seam are doubled.
        corners = np.column_stack([faces.ravel(), mesh.uvs.reshape(-1, 2)])
        first, inverse = trimesh.grouping.unique_rows(corners, digits=5)
        vertices, uvs, faces = vertices[faces.ravel()[first]], corners[first, 1:], inverse.reshape(-1, 3)
    visual = trimesh.visual.TextureVisuals(uv=uvs, material=material)
    return trimesh.Trimesh(vertices, faces, visual=visual, process=False)


def _material(kind: str) -> PBRMaterial:
    rgba = colour(kind)
    mode = "BLEND" if rgba[3] < 1 else "OPAQUE"
    return PBRMaterial(kind or "plain", baseColorFactor=rgba, metallicFactor=0, roughnessFactor=0.7, alphaMode=mode)


def write_glb(scene: Scene, path: Path) -> None:
    """A named node for each part. Instances share one mesh, and parts of a kind one material."""
    parts = tuple(part for part in scene.parts if len(part.mesh.faces))
    if not parts:
        raise InputError("There is no mesh to write.")
    out, materials = trimesh.Scene(), {kind: _material(kind) for kind in {part.kind for part in parts}}
    written: dict[tuple[Mesh, str], tuple[str, np.ndarray]] = {}
    for part, name in zip(parts, _unique_names(parts), strict=True):
        if (part.mesh, part.kind) not in written:
            # Survey coordinates move from the float32 vertices to the node, whose numbers are doubles.
            origin = part.mesh.vertices[0] * (np.abs(part.mesh.vertices[0]).max() > FLOAT32_REACH)
            out.geometry[name] = _gltf_mesh(part.mesh, origin, materials[part.kind])
            written[part.mesh, part.kind] = name, trimesh.transformations.translation_matrix(origin)
        key, offset = written[part.mesh, part.kind]
        out.graph.update(name, matrix=Z_UP.T @ part.pose @ offset @ Z_UP, geometry=key)
    path.write_bytes(trimesh.exchange.gltf.export_glb(out, include_normals=False))


def write_obj(scene: Scene, path: Path) -> None:
    """A named object for each part, with Z up and no materials."""
    out = trimesh.Scene()
    for part, name in zip(scene.parts, _unique_names(scene.parts), strict=True):
        mesh = part.placed()
        out.add_geometry(trimesh.Trimesh(mesh.vertices, mesh.faces, metadata={"name": name}, process=False), name, name)
    path.write_text(trimesh.exchange.obj.export_obj(out, digits=5, header="Roomwright: metres, Z up"), encoding="utf-8")
