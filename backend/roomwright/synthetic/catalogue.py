"""Real furniture from Debian's `sweethome3d-furniture`, through a small cache that ROOMWRIGHT_CATALOGUE names.

python -m roomwright.synthetic.catalogue /usr/share/sweethome3d/furniture catalogue.npz
"""

import os
import re
import zipfile
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np

from ..core.errors import InputError
from ..core.scene import Mesh

FORMAT = 1
CLUTTER = "clutter"
TRIANGLES = {"piece": 1600, CLUTTER: 500}
STEPS = 30_000  # across the unit block, for vertices stored as int16

# The catalogue's names for each kind. The first match counts.
NAMES = {
    "nightstand": "bedside table",
    "bed": "(iron |child |captain's )?bed",
    "wardrobe": "wardrobe",
    "sofa": r"(clear |burlap |winchester |rattan |corner )?sofa( \d seats)?|(futon )?couch",
    "armchair": "(winchester |modern |rattan )?armchair",
    "chair": "(oak |cafe |teck |plastic |osaka |folding )?chair( with cushion)?",
    "stool": "(bar )?stool|bar chair|puff|piano bench",
    "desk": "(wooden )?desk( table)?|dressing table",
    "table": "(oak|round|coffee|cafe|black|glass|bar|folding|rattan|wooden( alder| teak)?)? ?table",
    "cabinet": "(drawers|(small )?lower|sink|television|filing) cabinet|cupboard|dresser with drawers|tv stand",
    "bookcase": "(full )?bookcase|(vertical )?shelves",
    "fridge": "(large )?fridge|refrigerator",
    "stove": "(large )?stove",
    "washbasin": "washbasin|(double )?vanity",
    "toilet": "toilets unit",
    "bath": "(island )?bath",
    CLUTTER: "(little |decorative |indoor |spider )?plant|ficus|yucca|cactus|spathiphyllum|(desk |little )?lamp|vase"
    "|tv.*[^a-z]|tv|laptop|apple imac.*|speaker|microwave|(open )?cardboard box|box|dustbin|suitcase|backpack|table fan"
    "|clothes (basket|horse|rack)|coffee machine|inkjet.*|water cooler|small step ladder|indoor bike|teddy bear",
}


@dataclass(frozen=True, eq=False)
class Piece:
    kind: str
    size: np.ndarray  # metres
    mesh: Mesh  # in the unit block, facing -Y


def pieces(kind: str) -> list[Piece]:
    """The cached pieces of a kind, or of CLUTTER. None without a cache."""
    path = os.environ.get("ROOMWRIGHT_CATALOGUE")
    return _load(path)[kind] if path else []


@cache
def _load(path: str) -> dict[str, list[Piece]]:
    kinds = defaultdict(list)
    with np.load(path) as file:
        if file["format"] != FORMAT:
            raise InputError(f"The catalogue {path} is of another version: build it again.")
        for i, (kind, size) in enumerate(zip(file["kinds"].tolist(), file["sizes"], strict=True)):
            kinds[kind].append(Piece(kind, size, Mesh(file[f"v{i}"] / STEPS, file[f"f{i}"].astype(np.int64))))
    return kinds


def build(folder: Path, out: Path) -> None:
    """Decimates the furniture in FOLDER's .sh3f files into the cache OUT, and prints who made it."""
    found, creators = [], defaultdict(set)
    for path in sorted(folder.glob("*.sh3f")):
        with zipfile.ZipFile(path) as archive:
            for entry in _entries(archive):
                kind = next((k for k, names in NAMES.items() if re.fullmatch(names, entry["name"].lower())), None)
                if kind and float(entry["height"]) < 260:
                    piece = _piece(kind, entry, archive.read(entry["model"].lstrip("/")).decode("latin-1"))
                    if piece:
                        found.append(piece)
                        creators[path.stem].add(entry["creator"])
    if not found:
        raise InputError(f"There is no furniture in {folder}: install Debian's sweethome3d-furniture.")
    arrays = {"format": FORMAT, "kinds": [piece.kind for piece in found], "sizes": [piece.size for piece in found]}
    for i, piece in enumerate(found):
        arrays[f"v{i}"] = np.round(piece.mesh.vertices * STEPS).astype(np.int16)
        arrays[f"f{i}"] = piece.mesh.faces.astype(np.uint16)
    np.savez_compressed(out, **arrays)  # type: ignore[arg-type]
    for library, names in creators.items():
        print(f"{library}: {', '.join(sorted(names, key=str.lower))}")


def _entries(archive: zipfile.ZipFile) -> Iterator[dict[str, str]]:
    entries: dict[str, dict[str, str]] = defaultdict(dict)
    text = archive.read("PluginFurnitureCatalog.properties").decode("unicode_escape")
    for key, number, value in re.findall(r"^(\w+)#(\d+)=(.*)", text, re.MULTILINE):
        entries[number][key] = value.strip()
    yield from entries.values()


def _piece(kind: str, entry: dict[str, str], obj: str) -> Piece | None:
    """None for a mesh that decimation tears apart, or cannot make light."""
    import fast_simplification
    from trimesh.triangles import area

    mesh = read_obj(obj)
    rotation = np.array(entry.get("modelRotation", "1 0 0 0 1 0 0 0 1").split(), float).reshape(3, 3)
    used, faces = np.unique(mesh.faces, return_inverse=True)
    vertices = (mesh.vertices[used] @ rotation.T)[:, [0, 2, 1]] * (1, -1, 1)  # from Y up, facing +Z
    vertices = (vertices - vertices.min(0)) / np.ptp(vertices, axis=0) - (0.5, 0.5, 0)
    size = np.array([entry[side] for side in ("width", "depth", "height")], float) / 100
    vertices, welded = np.unique(np.round(vertices * size, 4), axis=0, return_inverse=True)
    faces, budget = welded.ravel()[faces.reshape(-1, 3)], TRIANGLES.get(kind, TRIANGLES["piece"])
    whole = area(vertices[faces]).sum()
    if len(faces) > budget:
        vertices, faces = fast_simplification.simplify(vertices, faces, target_count=budget)
    if len(faces) > 2 * budget or area(vertices[faces]).sum() < 0.8 * whole:
        return None
    return Piece(kind, size, Mesh(np.clip(vertices / size, (-0.5, -0.5, 0), (0.5, 0.5, 1)), faces))


def read_obj(text: str) -> Mesh:
    """An OBJ file's surface. Its faces may be concave, which trimesh's fans of triangles would fill in."""
    import mapbox_earcut

    points, polygons = [], []
    for line in text.splitlines():
        if line.startswith("v "):
            points.append(line.split()[1:4])
        elif line.startswith("f "):
            indices = [int(corner.partition("/")[0]) for corner in line.split()[1:]]
            polygons.append([i - 1 if i > 0 else i + len(points) for i in indices])
    vertices, faces = np.array(points, float), []
    for polygon in polygons:
        if len(polygon) <= 4:
            faces += [[polygon[0], *polygon[i : i + 2]] for i in range(1, len(polygon) - 1)]
            continue
        ring = vertices[polygon]
        normal = np.cross(ring, np.roll(ring, -1, 0)).sum(0)
        flat = np.delete(ring, np.abs(normal).argmax(), 1)
        corners = mapbox_earcut.triangulate_float64(np.ascontiguousarray(flat), np.array([len(ring)], np.uint32))
        faces += np.array(polygon)[corners].reshape(-1, 3).tolist()
    return Mesh(vertices, np.array(faces))


if __name__ == "__main__":
    import typer

    typer.run(build)
