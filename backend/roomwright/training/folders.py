"""The meshes in a folder of the user's."""

from pathlib import Path

from .. import files
from ..core.blocks import kind_of
from ..core.errors import InputError
from ..core.layout import KINDS
from ..core.scene import Part, Scene, merge

SUFFIXES = (".glb", ".gltf", ".obj", ".ply", ".stl")


def read_meshes(folder: Path, furniture: bool = False) -> tuple[list[Scene], list[str]]:
    """A scene for each mesh file in the folder or below it, and a sentence for each that was skipped.

    With `furniture`, a file that is named for a kind is one piece, whatever objects it holds.
    """
    scenes, skipped = [], []
    for path in sorted(path for path in folder.rglob("*") if path.suffix.lower() in SUFFIXES):
        try:
            scene = files.read(path, blocks=False)
        except InputError as error:
            skipped.append(f"{error} It is skipped.")
            continue
        if not any(len(part.mesh.faces) for part in scene.parts):
            skipped.append(f"{path} holds no faces. It is skipped.")
        elif furniture and (kind := kind_of(path.stem)) in KINDS:
            scenes.append(Scene(parts=(Part(path.stem, merge([part.placed() for part in scene.parts]), kind=kind),)))
        else:
            scenes.append(scene)
    if not scenes:
        why = skipped[0].removesuffix(" It is skipped.") if skipped else f"Put {', '.join(SUFFIXES)} files in it."
        raise InputError(f"{folder} holds no usable mesh. {why}")
    return scenes, skipped
