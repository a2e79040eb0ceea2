"""Styles of the user's own: the shipped trees, trained on from the user's scenes or furniture."""

import math
import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import torch
from PIL import Image

from roomwright_models import storage
from roomwright_models.devices import best_device
from roomwright_models.group import is_first, join_group, leave_group
from roomwright_models.scene import PATCH, ROOT, SceneTree

from .. import pictures, styles
from ..core.errors import InputError
from ..core.layout import KINDS, Region, as_point, upright_pose
from ..core.scene import Mesh, Part, Report, Scene, sample_surface, silent
from ..freeform import framing, job
from ..freeform.surfaces import near
from . import loop, patches
from .pool import Example

INDOORS = 0.066  # m: styles with smaller voxels start from `scene`, and the others from `city`
FILLED = 112  # of a patch's 128 voxels in height, how many the meshes take up unless a voxel size is given
SPOTS = 2000  # surface points around which patches are cut
PICTURES = 4  # in one run
LEAST_PICTURE_SECONDS = 90

Trainee = tuple[loop.Recipe, Callable[[], Image.Image]]  # with a picture of what the saved weights make


def train_style(
    scenes: Sequence[Scene],
    name: str,
    minutes: float,
    voxel: float | None = None,
    furniture: bool = False,
    seed: int = 0,
    report: Report = silent,
    fresh: bool = False,
    workers: int = 1,
) -> Scene:
    """Trains the style `name`, going on from where it stood unless `fresh`. The result holds notes and scores.

    Each scene is one stretch of the world, in metres. With `furniture`, each part is a piece of the kind it names.
    """
    path = styles.new_path(name, "furniture" if furniture else "freeform")
    if not 0 < minutes < math.inf:
        raise InputError("Training needs a time limit of more than 0 minutes.")
    resumed = path if path.exists() and not fresh else None
    recipe, draw = _furniture(scenes, path, resumed) if furniture else _freeform(scenes, path, resumed, voxel)
    join_group()
    first, alone = is_first(), not torch.distributed.is_initialized()
    if not resumed:
        path.with_suffix(".checkpoint").unlink(missing_ok=True)
    samples, drawn = path.with_suffix(".samples"), time.monotonic()

    def picture() -> Path:
        samples.mkdir(exist_ok=True)
        file = samples / f"{len(list(samples.glob('*.png'))) + 1:03}.png"
        with torch.random.fork_rng(devices=[]):  # loading a model draws weights, which must not steer the training
            draw().save(file)
        return file

    def watch(fraction: float, stage: str, preview: Scene | None) -> None:
        nonlocal drawn
        report(0.97 * fraction, stage, preview)
        due = time.monotonic() - drawn > max(60 * minutes / PICTURES, LEAST_PICTURE_SECONDS)
        if alone and due and fraction < 0.9 and path.exists():
            report(0.97 * fraction, f"Drew {picture()}", None)
            drawn = time.monotonic()

    scores = loop.train(recipe, loop.Run(path, minutes, best_device(), None, seed, workers), watch)
    leave_group()
    if not first:
        return Scene()
    report(0.97, "Drawing a sample", None)
    return Scene(notes=(f"The style '{name}' is in {path}.", f"A sample is in {picture()}."), stats=scores)


def _freeform(scenes: Sequence[Scene], path: Path, resumed: Path | None, voxel: float | None) -> Trainee:
    meshes = [mesh for mesh in map(job.geometry, scenes) if framing.has_surface(mesh)]
    if not meshes:
        raise InputError("There is no usable mesh to train on. Give meshes with faces, not points or curves.")
    if voxel is not None and not 0 < voxel < math.inf:
        raise InputError("The voxel size must be more than 0 metres.")
    if resumed:
        kept = storage.load(SceneTree, resumed, torch.device("cpu")).config.voxel
        if voxel and not math.isclose(voxel, kept, rel_tol=1e-4):
            raise InputError(f"'{path.stem}' has voxels of {kept:g} m. Keep that size, or train under another name.")
        voxel = kept
    sizes = np.array([np.ptp(mesh.vertices, axis=0) for mesh in meshes])
    voxel = voxel or float(f"{max(np.percentile(sizes[:, 2], 90) / FILLED, np.median(sizes.max(1)) / 4000):.2g}")
    if sizes.max() < 2 * ROOT * voxel:
        raise InputError(f"The meshes are too small for voxels of {voxel:g} m. Choose a smaller voxel size.")
    base = storage.load(
        SceneTree, resumed or storage.shipped("scene" if voxel < INDOORS else "city"), torch.device("cpu")
    )
    base.config = replace(base.config, voxel=voxel, cover=0.0)

    meshes = [framing.upright(mesh, ROOT * voxel)[0] for mesh in meshes]
    rng, density = np.random.default_rng(0), SPOTS / sum(framing.area(mesh) for mesh in meshes)
    spots = [np.vstack([sample_surface(mesh, density, rng), mesh.vertices[:1]]) for mesh in meshes]
    phases = [framing.phase(mesh, 2 * ROOT * voxel, np.zeros(2)) for mesh in meshes]
    make = partial(_cut, meshes, spots, phases, voxel)
    capacity = 3000 if best_device().type == "cuda" else 160
    recipe = patches.recipe(lambda: base.train().requires_grad_(), make, shaping=3 / 16)
    recipe = replace(recipe, capacity=capacity, rate=0.006)

    def draw() -> Image.Image:
        side = (PATCH[0] - 5) * ROOT * voxel  # one patch, with Extend's margins
        return pictures.render(
            job.extend_with(storage.ready(SceneTree, path), Scene(), Region((0, 0), (side, side))), size=(480, 360)
        )

    return recipe, draw


def _cut(meshes: list[Mesh], spots: list[np.ndarray], phases: list[np.ndarray], voxel: float, seed: int) -> Example:
    """A patch around a random point of the surface, kept within its mesh where that is large enough."""
    rng = np.random.default_rng(seed)
    counts = np.array([len(points) for points in spots])
    chosen = rng.choice(len(meshes), p=counts / counts.sum())
    mesh, focus, size = meshes[chosen], rng.choice(spots[chosen]), np.array(PATCH) * ROOT * voxel
    low, high = mesh.vertices.min(0), mesh.vertices.max(0)
    inset = np.minimum(size, high - low) / 2
    centre = np.clip(focus + size * rng.uniform(-0.3, 0.3, 3), low + inset, high - inset)
    centre += size * rng.uniform(-0.06, 0.06, 3)
    # A shape that always meets the cells in the same way is learned far sooner.
    centre[:2] -= (centre[:2] - phases[chosen]) % (2 * ROOT * voxel)
    grounded = bool(focus[2] < size[2] or rng.random() < 0.3)
    root = patches.patch_grid(centre, 0 if grounded else focus[2] - size[2] / 2, voxel)
    around = Region(as_point((centre + focus) / 2), as_point(2 * size + np.abs(centre - focus)))
    return patches.example(near(mesh, around), root, focus, rng, grounded)


def _furniture(scenes: Sequence[Scene], path: Path, resumed: Path | None) -> Trainee:
    from roomwright_models.piece import PieceTree

    from ..refining.gallery import sample_sheet
    from . import piece

    pieces = [(part.kind, _unturned(part)) for scene in scenes for part in scene.parts if part.kind in KINDS]
    pieces = [(kind, mesh) for kind, mesh in pieces if framing.has_surface(mesh)]
    if not pieces:
        raise InputError(f"No mesh is named as furniture. Name each for its kind: {', '.join(KINDS)}.")
    base = storage.load(PieceTree, resumed or storage.shipped("piece"), torch.device("cpu"))
    recipe = replace(piece.recipe(pieces), model=lambda: base.train().requires_grad_())
    return recipe, partial(sample_sheet, path, list(dict.fromkeys(kind for kind, _ in pieces)), 4)


def _unturned(part: Part) -> Mesh:
    """The part in metres, turned back so that its own X axis is the world's."""
    angle = math.atan2(part.pose[1, 0], part.pose[0, 0]) + math.pi * (np.linalg.det(part.pose) < 0)
    return replace(part, pose=upright_pose(-angle, (0, 0, 0)) @ part.pose).placed()
