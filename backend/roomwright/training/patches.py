"""Training the scene tree on patches cut from meshes: what the scene, city and user styles share."""

from collections.abc import Callable
from functools import partial

import numpy as np
import torch
from torch import Tensor

from roomwright_models.samplers import sample
from roomwright_models.scene import FACTORS, FOOT, GUIDE_REACH, PATCH, REACH, ROOT, SceneTree, root_given

from ..core.scene import Mesh
from ..freeform.fields import Grid, distance_field, pooled, window
from ..synthetic import coarsening
from .loop import Recipe
from .pool import Batch, Example, Maker

SLACK = 4  # root cells by which an example is wider than a patch, for random crops
FINE_CROP = (96, 96, 64)  # voxels
FINE_SHARE = 3  # the fine level trains on one example, or one step, in this many
SMALL_CROP = 48  # voxels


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


def recipe(model: Callable[[], SceneTree], make: Maker, refining: float) -> Recipe:
    """`refining` is the share of the training that goes to refining guides, and not to generating."""
    return Recipe(model, make, partial(prepare, refining=refining), losses, validate, batch=(5, 48), held_out=6)


def prepare(model: SceneTree, batch: Batch, progress: float, refining: float) -> Batch:
    """A GPU's batch trains everything at once. A CPU's does one task a step, on as few cells as that needs."""
    plain = batch["plain"].view(-1, 1, 1, 1, 1)
    if plain.is_cuda:
        root = _root(batch, (torch.rand(plain.shape, device=plain.device) < refining) | ~plain)
        return root | {"fine": _turned(batch["fine"][: len(plain) // FINE_SHARE])[0], "coded": root["middle"]}
    if torch.rand(()) < refining or not plain.any():
        root = _root(batch, torch.ones_like(plain))
        root = _cropped(root, [PATCH[0] // 2] * 3, {"middle": FACTORS[0]})  # a guide leaves only local choices
    else:
        root = _root({name: examples[batch["plain"]] for name, examples in batch.items()}, ~plain[batch["plain"]])
    if torch.rand(()) > 1 / FINE_SHARE:
        return root
    fine = _cropped({"fine": batch["fine"][:2]}, [SMALL_CROP] * 3)["fine"]
    return root | {"fine": _turned(fine)[0]} | _cropped({"coded": root["middle"]}, [2 * PATCH[2]] * 3)


def _root(batch: Batch, guided: Tensor) -> Batch:
    """A patch of each example, with what the root's denoiser is told. `guided` is boolean, (batch, 1, 1, 1, 1)."""
    x, y = (FACTORS[0] * torch.randint(SLACK + 1, (2,))).tolist()  # drawn on the host, so nothing waits for the device
    side = FACTORS[0] * PATCH[0]
    middle, guides = _turned(*(batch[name][:, :, x : x + side, y : y + side] for name in ("middle", "guides")))
    dice = torch.rand(3, *guided.shape, device=guided.device)
    known = _outside_a_box(len(guided), guided.device) & (dice[0] < torch.where(guided, 0.15, 0.75))
    guide = torch.where(dice[1] < 0.65, guides[:, :1], guides[:, 1:])
    given = root_given(known, guide, guided, _cover(middle) * (~guided & (dice[2] < 0.8)))
    return {"middle": middle, "given": given, "known": known}


def _turned(*fields: Tensor) -> list[Tensor]:
    """Stored fields as floats, all under one of the square's eight symmetries."""
    *mirrors, swap = torch.randint(2, (3,)).tolist()
    flips = [axis for axis, mirror in enumerate(mirrors, 2) if mirror]
    return [(field.flip(flips).transpose(2, 2 + swap) / 127).contiguous() for field in fields]


def _cropped(grids: Batch, sides: list[int], finer: dict[str, int] | None = None) -> Batch:
    """A random box of each example. The grids named in `finer` have that many times the others' resolution."""
    scales = dict.fromkeys(grids, 1) | (finer or {})
    name = next(iter(grids))
    room = torch.tensor(grids[name].shape[2:]) // scales[name] - torch.tensor(sides)
    lows = (torch.rand(len(grids[name]), 3) * (room + 1)).long().numpy()
    return {
        name: torch.stack(
            [
                one[(..., *window(scales[name] * low, scales[name] * (low + sides)))]
                for one, low in zip(grid, lows, strict=True)
            ]
        )
        for name, grid in grids.items()
    }


def _cover(middle: Tensor) -> Tensor:
    """(batch, 1, 1, 1, 1): the share of the columns that hold any surface."""
    return (middle.amin(4, keepdim=True) < 0.8).float().mean((2, 3), keepdim=True)


def _outside_a_box(count: int, device: torch.device) -> Tensor:
    """Masks (count, 1, *PATCH) as outpainting meets them: a half, an L, a U, or all but a hole."""
    inside = torch.ones(count, 1, 1, 1, 1, dtype=torch.bool, device=device)
    for axis, cells in enumerate(PATCH):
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
    parts = {"flow0": model.flow_loss(0, batch["middle"], batch["given"], known=batch["known"])}
    if "fine" in batch:
        parts |= {"codec0": model.codec_loss(0, batch["coded"])} | model.losses(1, batch["fine"])
    return parts


def validate(model: SceneTree, batch: Batch) -> dict[str, float]:
    """Errors of the field near surfaces, in voxels: through the codecs, and refined from voxel art."""
    side = FACTORS[0] * PATCH[0]
    middle, guides = (batch[name][:, :, :side, :side] / 127 for name in ("middle", "guides"))
    fine = batch["fine"] / 127
    noise = model.levels[0].noise * torch.randn(len(middle), model.channels(0), *PATCH, device=middle.device)
    given = root_given(torch.zeros_like(noise[:, :1], dtype=torch.bool), guides[:, :1], 1, 0)
    root = sample(lambda noisy, time: model.predict(0, noisy, time, None, given).clamp(-1, 1), noise, 4)

    def error(made: Tensor, true: Tensor) -> float:
        near = (made.abs() < 0.95) | (true.abs() < 0.95)
        return REACH * float(((made - true).abs() * near).sum() / near.sum().clamp(min=1))

    return {"codec": error(model.decode(model.encode(fine)), fine), "refined": error(model.decode([root]), middle)}
