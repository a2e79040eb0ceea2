"""Measures of the latent tree itself: what a scene costs to store in it, and whether its patches leave seams."""

import lzma
from collections.abc import Iterable
from dataclasses import replace

import numpy as np
import torch
from scipy.spatial import cKDTree

from roomwright_models import patchwise
from roomwright_models.scene import FACTORS, PATCH, REACH, ROOT, SceneTree

from ..core.scene import Mesh, merge, sample_surface
from ..freeform import detailing, framing, job, roots, surfaces
from ..freeform.fields import Grid, distance_field, window
from ..synthetic.interiors import furnished
from ..synthetic.plans import make_plan

FIELD_STEP, LATENT_STEP = 1 / 64, 1 / 12  # of quantisation


def room(seed: int) -> Mesh:
    """A furnished 4 x 4 x 2.5 m room."""
    rng = np.random.default_rng(seed)
    plan = make_plan(rng, "home", True, (4, 4))
    plan = replace(plan, walls=tuple(replace(wall, height=2.5) for wall in plan.walls))
    return merge(list(furnished(plan, rng, "open")[1:]))


@torch.inference_mode()
def stored(model: SceneTree, mesh: Mesh) -> dict[str, float]:
    """The bytes of the mesh's tree, quantised and compressed, and the errors of what is decoded from those."""
    voxel, device = model.config.voxel, roots.device_of(model)
    mesh, _, cells = job.framed(mesh, ROOT * voxel)
    used = np.ceil((mesh.vertices.max(0) - cells.corner) / cells.voxel) + 1
    grid = Grid.at(cells.corner, cells.voxel, np.minimum(used, cells.shape)).finer(ROOT)
    field = distance_field(mesh, grid, REACH * voxel)
    size, states = 0, []
    for level, state in enumerate(model.encode(torch.from_numpy(field).to(device)[None, None])):
        steps = torch.full_like(state[:, :, :1, :1, :1], LATENT_STEP)
        steps[:, : level == 0] = FIELD_STEP
        codes = torch.round(state / steps).to(torch.int8)
        # Columns lie together, so that a wall is a run of equal cells.
        size += len(lzma.compress(codes[0].movedim(0, -1).cpu().numpy().tobytes(), preset=9 | lzma.PRESET_EXTREME))
        states.append(codes * steps)
    restored = model.decode(states)[0, 0].cpu().numpy()
    made = surfaces.surface(restored, grid, REACH * voxel)
    return {
        "bytes": size,
        "surface_error": mean_distance(mesh, made),
        "field_error": float(np.square(restored - field).mean() ** 0.5 * REACH * voxel),
    }


def mean_distance(a: Mesh, b: Mesh) -> float:
    """From either surface to the other, in metres. It is taken between sampled points, so it errs high."""
    rng = np.random.default_rng(0)
    p, q = (sample_surface(mesh, 1e6 / framing.area(mesh), rng) for mesh in (a, b))
    trees = [cKDTree(points, balanced_tree=False) for points in (p, q)]
    return float(trees[0].query(q[::50])[0].mean() + trees[1].query(p[::50])[0].mean()) / 2


@torch.inference_mode()
def seams(model: SceneTree, seeds: Iterable[int], cells: int = 64) -> dict[str, float]:
    """The finest field's mean step across patch borders, in scenes of `cells` root cells a side.

    "seams" is over the step everywhere else. A modular style has its walls on every other cell border, patch borders
    among them, so "seams_in_phase" is over the step at the same place in the other pairs of cells.
    """
    grid = Grid.at((0, 0, 0), ROOT * model.config.voxel, (cells, cells, PATCH[2]))
    border = np.zeros(ROOT * cells + 1, bool)
    for windows, voxels in (
        (patchwise.cover(grid.shape, PATCH, [side // 2 for side in PATCH]), ROOT),
        (patchwise.cover(grid.finer(FACTORS[0]).shape, detailing.PATCH, detailing.OVERLAP), FACTORS[1]),
    ):
        border[[voxels * end for x, _, _ in windows for end in (x.start, x.stop)]] = True

    steps = np.zeros(ROOT * cells - 1)
    for seed in seeds:
        root, wanted = roots.empty(model, 0, grid.shape), np.ones(grid.shape, bool)
        roots.grow(model, root, ~wanted, wanted, seed, lambda share: None)
        field = np.ones(grid.finer(ROOT).shape, np.float32)
        for brick in detailing.bricks(model, root, grid, seed, lambda share: None):
            low, inner = (np.rint(g.index(brick.own.points(np.zeros(3)))) for g in (grid.finer(ROOT), brick.grid))
            field[window(low, low + brick.own.shape)] = brick.field[window(inner, inner + brick.own.shape)]
        steps += sum(np.abs(np.diff(field, axis=axis)).mean((1 - axis, 2)) for axis in range(2))
    steps, border, phase = steps[1:-1], border[2:-2], np.arange(2, ROOT * cells - 1) % (2 * ROOT)  # without the caps
    alike = np.mean([steps[(phase == at) & ~border].mean() for at in phase[border]])
    across = steps[border].mean()
    return {"seams": float(across / steps[~border].mean()), "seams_in_phase": float(across / alike)}
