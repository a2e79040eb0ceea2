"""Training the scene tree on patches cut from meshes: what the scene, city and user styles share."""

import math
from collections.abc import Callable
from functools import partial

import numpy as np
import torch
from torch import Tensor

from roomwright_models import scene
from roomwright_models.samplers import sample, training_times
from roomwright_models.scene import FACTORS, FOOT, GUIDE_REACH, PATCH, REACH, ROOT, SceneTree
from roomwright_models.tree import pack, shaken

from ..core.scene import Mesh
from ..freeform.fields import Grid, distance_field, pooled, window
from ..synthetic import coarsening
from .loop import Recipe
from .pool import Batch, Example, Maker

SLACK = 4  # root cells by which an example is wider than a patch, for random crops
FINE_CROP = (96, 96, 64)  # voxels
SHAPE_SIDES = (20, 20, 16)  # root cells that the shaper learns from at once
FINE_SIDES = (12, 12, 12)  # likewise for the codecs and the detailer, in their own cells
FINE_SHARE = 1 / 8  # of a batch
EARLIEST = 0.1  # the least time that is trained


def patch_grid(centre: np.ndarray, ground: float, voxel: float) -> Grid:
    """The root cells of an example."""
    shape = np.add(PATCH, (SLACK, SLACK, 0))
    return Grid.at((*(centre[:2] - shape[:2] * ROOT * voxel / 2), ground - FOOT * voxel), ROOT * voxel, shape)


def example(
    mesh: Mesh, root: Grid, focus: np.ndarray, rng: np.random.Generator, plain: bool = True, greybox: Mesh | None = None
) -> Example:
    """The middle field over `root` with two guides for it, and the finest field around the point `focus`.

    A patch that is not `plain`, such as one that floats or is askew, is refined but never generated.
    """
    voxel, middle = root.voxel / ROOT, root.finer(FACTORS[0])
    # Two samples along a middle cell average to nearly what its four voxels would, in an eighth of the time.
    field = pooled(distance_field(mesh, middle.finer(2), REACH * voxel), 2)
    draw = rng.random()
    rough = greybox if greybox and draw < 0.55 else mesh if draw > 0.88 else coarsening.sculpt(field, middle, rng)
    guides = [distance_field(guide, middle, GUIDE_REACH * voxel) for guide in (_voxel_art(mesh, root, rng), rough)]
    corner = focus - voxel * np.array(FINE_CROP) * rng.uniform(0.25, 0.75, 3)
    corner[2] = max(corner[2], root.corner[2])
    corner -= (corner - root.corner) % root.voxel
    fine = distance_field(mesh, Grid.at(corner, voxel, FINE_CROP), REACH * voxel)
    fields = {"middle": field[None], "guides": np.stack(guides), "fine": fine[None]}
    return {name: np.rint(127 * values).astype(np.int8) for name, values in fields.items()} | {"plain": np.array(plain)}


def _voxel_art(mesh: Mesh, root: Grid, rng: np.random.Generator) -> Mesh:
    """Mostly in cubes of a root cell, which Refine lines up with its own, and often stacked from the ground."""
    size = root.voxel * (1 if rng.random() < 0.7 else rng.uniform(0.7, 1.7))
    shift = rng.uniform(0, size, 3) * [*[rng.random() < 0.3] * 2, rng.random() < 0.5]
    ground = np.array([0, 0, FOOT * root.voxel / ROOT + rng.choice([-1, -1, 1]) * size / 50])
    grid = Grid.at(root.corner + ground - shift - size, size, np.ceil(root.size / size) + 3)
    return coarsening.voxel_art(mesh, grid, 1 if rng.random() < 0.8 else rng.integers(2, 8), rng.random() < 0.3)


def recipe(model: Callable[[], SceneTree], make: Maker, shaping: float, guiding: float = 0.35) -> Recipe:
    """Half of each batch trains the sketcher, and the share `shaping` trains the shaper.

    The shaper gets a guide with the share `guiding` of its plain examples, and with all others.
    """
    prepared = partial(prepare, shaping=shaping, guiding=guiding)
    return Recipe(model, make, prepared, losses, validate, batch=(16, 96), held_out=12)


def prepare(model: SceneTree, batch: Batch, progress: float, shaping: float, guiding: float) -> Batch:
    count = len(batch["plain"])

    def first(name: str, share: float) -> Tensor:
        return batch[name][: math.ceil(share * count)]

    plainest = batch["plain"].byte().argsort(descending=True, stable=True)[: math.ceil(count / 2)]
    fine = _crops(first("fine", FINE_SHARE), FINE_SIDES, FACTORS[1])
    coarse, latent = model.split(1, fine)
    guided = torch.cat([first("middle", shaping), first("guides", shaping)], 1)
    return (
        _for_sketcher(model, _crops(batch["middle"][plainest], PATCH, FACTORS[0]), batch["plain"][plainest])
        | _for_shaper(model, _crops(guided, SHAPE_SIDES, FACTORS[0]), first("plain", shaping), guiding)
        | {"middle": _crops(first("middle", FINE_SHARE), FINE_SIDES, FACTORS[0]), "fine": fine}
        | {"coarse": shaken(coarse), "latent": latent}
    )


def _for_sketcher(model: SceneTree, middle: Tensor, plain: Tensor) -> Batch:
    dice = torch.rand(2, len(middle), 1, 1, 1, 1, device=middle.device)
    known = _outside_a_box(len(middle), PATCH, middle.device) & (dice[0] < 0.7)
    # No job asks for a cover of -1, so what is not plain is never generated.
    cover = torch.where(plain.view_as(dice[1]), _cover(middle) * (dice[1] < 0.8), -1)
    return {"sketch": model.split(0, middle)[1], "sketch_known": known, "cover": cover}


def _for_shaper(model: SceneTree, fields: Tensor, plain: Tensor, guiding: float) -> Batch:
    """`fields` are the middle field and its two guides, as channels."""
    dice = torch.rand(3, len(fields), 1, 1, 1, 1, device=fields.device)
    guided = (dice[0] < guiding) | ~plain.view_as(dice[0])
    known = _outside_a_box(len(fields), SHAPE_SIDES, fields.device) & (dice[1] < torch.where(guided, 0.05, 0.3))
    guide = pack(torch.where(dice[2] < 0.7, fields[:, 1:2], fields[:, 2:]), FACTORS[0])
    return {"shape": model.split(0, fields[:, :1])[1], "shape_known": known, "guide": guide, "guided": guided}


def _crops(stored: Tensor, cells: tuple[int, int, int], factor: int) -> Tensor:
    """A random box of each stored field as floats, all under one of the square's eight symmetries."""
    sides = factor * np.array(cells)
    stride = 2 * factor  # patches lie at even cells
    # Drawn on the host, so that nothing waits for the device.
    lows = stride * (torch.rand(len(stored), 3).numpy() * ((stored.shape[2:] - sides) // stride + 1)).astype(int)
    boxes = torch.stack([one[(..., *window(low, low + sides))] for one, low in zip(stored, lows, strict=True)])
    *mirrors, swap = torch.randint(2, (3,)).tolist()
    flips = [axis for axis, mirror in enumerate(mirrors, 2) if mirror]
    return boxes.flip(flips).transpose(2, 2 + swap).contiguous() / 127


def _cover(middle: Tensor) -> Tensor:
    """(batch, 1, 1, 1, 1): the share of the columns that hold any surface."""
    return (middle.amin(4, keepdim=True) < 0.8).float().mean((2, 3), keepdim=True)


def _outside_a_box(count: int, shape: tuple[int, int, int], device: torch.device) -> Tensor:
    """Masks (count, 1, *shape) as outpainting meets them: a half, an L, a U, or all but a hole."""
    inside = torch.ones(count, 1, 1, 1, 1, dtype=torch.bool, device=device)
    for axis, cells in enumerate(shape):
        kind, start, closed, length = torch.rand(4, count, 1, device=device)
        often = 1 if axis < 2 else 0.12
        low = torch.where(kind < 0.45 * often, 0.5, 0.7 * start * (kind < 0.7 * often))
        high = torch.where(closed < 0.25 * often, low + 0.15 + length * (0.85 - low), 1)
        place = (torch.arange(cells, device=device) + 0.5) / cells
        within = (place > low) & (place < high)
        within = torch.where(torch.rand(count, 1, device=device) < 0.3, within.flip(1), within)
        inside = inside & within.view(count, 1, *[cells if i == axis else 1 for i in range(3)])
    return ~inside


def losses(model: SceneTree, batch: Batch) -> dict[str, Tensor]:
    times = partial(training_times, earliest=EARLIEST)

    def root_loss(errors: Tensor) -> Tensor:
        return errors.mean() + errors[:, 0].mean()  # H is only as good as the L under it

    state, known = batch["sketch"], batch["sketch_known"]
    sketch = model.sketcher.errors(state, times(state), scene.sketch_context(known, batch["cover"]), known)
    state, known, guided = batch["shape"], batch["shape_known"], batch["guided"]
    time = times(state) * torch.where(guided.flatten(), 1, scene.POLISH_TIME)
    shape = model.shaper.errors(state, time, scene.shape_context(known, batch["guide"], guided), known)
    return {
        "sketch": root_loss(sketch),
        "shape": root_loss(shape),
        "detail": model.detailer.errors(batch["latent"], times(batch["latent"]), [batch["coarse"]]).mean(),
        "codec0": model.codec_loss(0, batch["middle"]),
        "codec1": model.codec_loss(1, batch["fine"]),
    }


def validate(model: SceneTree, batch: Batch) -> dict[str, float]:
    """Errors of the field near surfaces, in voxels: through the codecs, and refined from voxel art."""
    side = FACTORS[0] * PATCH[0]
    middle, guides = (batch[name][:, :, :side, :side] / 127 for name in ("middle", "guides"))
    fine = batch["fine"] / 127
    noise = model.shaper.noise * torch.randn(len(middle), model.channels(0), *PATCH, device=middle.device)
    known = torch.zeros_like(noise[:, :1], dtype=torch.bool)
    context = scene.shape_context(known, pack(guides[:, :1], FACTORS[0]), 1)
    root = sample(lambda noisy, time: model.shaper(noisy, time, context).clamp(-1, 1), noise, 4)

    def error(made: Tensor, true: Tensor) -> float:
        near = (made.abs() < 0.95) | (true.abs() < 0.95)
        return REACH * float(((made - true).abs() * near).sum() / near.sum().clamp(min=1))

    return {"codec": error(model.decode(model.encode(fine)), fine), "refined": error(model.decode([root]), middle)}
