"""The plan model's recipe: patches of generated plans, hidden in the ways that Extend meets."""

import math

import numpy as np
import shapely
import torch
from torch import Tensor
from torch.nn import functional as F

from roomwright_models import plan
from roomwright_models.plan import PATCH, Planner

from ..core.layout import Layout
from ..extending.lattice import CELL, STYLES
from ..rooms import floor_shape
from ..synthetic.plans import PURPOSES, make_plan
from .loop import Recipe
from .pool import Batch, Example

LEAST_DRAWN = 0.001  # the share of undecided sites
SITES = 2 * 72 + 1  # along a stored plan, whose last cells are always outside


def draw(layout: Layout, cell: float, shift: np.ndarray) -> np.ndarray:
    """The lattice of a plan whose walls lie on the axes, with one cell of outside around it."""
    ends = np.array([[wall.a, wall.b] for wall in layout.walls])
    origin = ends.min((0, 1)) - cell * (0.51 + 0.98 * shift)
    shape = np.rint((ends.max((0, 1)) - origin) / cell).astype(int) + 1
    x, y = ((np.arange(count) + 0.5) * cell + start for count, start in zip(shape, origin, strict=True))
    rooms = np.zeros(shape, int)
    for number, room in enumerate(layout.rooms, 1):
        rooms[shapely.contains_xy(floor_shape(room), x[:, None], y)] = number
    lattice = np.full(2 * shape + 1, plan.OPEN, np.uint8)
    classes = [plan.OUTSIDE] + [plan.FIRST_PURPOSE + PURPOSES.index(room.purpose) for room in layout.rooms]
    lattice[1::2, 1::2] = np.array(classes)[rooms]
    lattice[2:-1:2, 1::2][rooms[1:] != rooms[:-1]] = plan.WALL
    lattice[1::2, 2:-1:2][rooms[:, 1:] != rooms[:, :-1]] = plan.WALL
    walls = {wall.id: wall for wall in layout.walls}
    for opening in layout.openings:
        wall = walls[opening.wall]
        centre, along_y = (wall.at(opening.along) - origin) / cell, int(abs(wall.axes[0, 1]) > 0.5)
        count = max(round(opening.width / cell), 2 if opening.kind == "door" else 1)
        first = round(centre[along_y] - count / 2)
        sites = (lattice if along_y else lattice.T)[2 * round(centre[1 - along_y]), 2 * first + 1 :: 2][:count]
        sites[sites == plan.WALL] = plan.DOOR if opening.kind == "door" else plan.WINDOW
    return lattice


def make(seed: int) -> Example:
    rng = np.random.default_rng(seed)
    style = int(rng.random() < 0.3)
    size = None if rng.random() < 0.25 else tuple(np.round(np.exp(rng.uniform(np.log(3), np.log(26), 2)), 1))
    if size and rng.random() < 0.55:
        size = tuple(np.round(rng.uniform(6, 26, 2), 1))
    layout = make_plan(rng, STYLES[style], regular=True, size=size)
    drawn = draw(layout, CELL * rng.uniform(0.94, 1.04), rng.random(2))[: SITES - 2, : SITES - 2]
    lattice = np.full((SITES, SITES), plan.OPEN, np.uint8)
    lattice[1::2, 1::2] = plan.OUTSIDE
    lattice[: len(drawn), : drawn.shape[1]] = drawn
    return {"lattice": lattice, "cells": np.array(drawn.shape) // 2, "style": np.array(style)}


def _patches(batch: Batch) -> Tensor:
    """(batch, 2 PATCH + 3, 2 PATCH + 3): mirrored and turned patches with a rim, which begins at an edge."""
    lattice, device = batch["lattice"], batch["lattice"].device
    luck = torch.rand(len(lattice), 2, 3, device=device)
    spare = batch["cells"] - PATCH
    start = (spare * luck[..., 0] + (luck[..., 1] - 0.5) * 6).round().long()
    steps = torch.arange(-PATCH - 2, PATCH + 1, device=device)
    sites = (2 * start + PATCH)[..., None] + torch.where(luck[..., 2:] < 0.5, steps, -steps)
    sites = torch.where((sites < 0) | (sites >= SITES), SITES - 1 - sites % 2, sites)
    patches = lattice[torch.arange(len(lattice), device=device)[:, None, None], sites[:, 0, :, None], sites[:, 1, None]]
    return torch.where(torch.rand(len(lattice), 1, 1, device=device) < 0.5, patches, patches.mT).long()


def _rectangles(count: int, chances: Tensor) -> Tensor:
    """(count, kinds, 2 PATCH, 2 PATCH) bool. Each side of a rectangle lies within the patch with its kind's chance."""
    luck = torch.rand(count, len(chances), 2, 2, 2, device=chances.device)
    inset = 2 * (luck[..., 0] * PATCH * 0.55).floor() * (luck[..., 1] < chances[:, None, None])
    site = torch.arange(2 * PATCH, device=chances.device)
    within = ((site > inset[..., :1]) | (inset[..., :1] == 0)) & (site < 2 * PATCH - inset[..., 1:])
    return within[:, :, 0, :, None] & within[:, :, 1, None]


def prepare(model: Planner, batch: Batch, progress: float) -> Batch:
    rimmed = _patches(batch)
    truth, count, device = rimmed[:, 2:-1, 2:-1], len(rimmed), rimmed.device
    luck = torch.rand(12, count, 1, 1, device=device)
    odd = torch.arange(2 * PATCH, device=device) % 2 == 1
    is_cell = odd[:, None] & odd

    # In the region, only the footprint is known: where floor is, and so where the outer walls are.
    out = rimmed == plan.OUTSIDE
    sides = torch.where(odd, out[:, 1:-2, 2:-1].long() + out[:, 3:, 2:-1], out[:, 2:-1, 1:-2].long() + out[:, 2:-1, 3:])
    exact = 1 << truth
    edges = torch.where(sides == 0, plan.ANY_EDGE - (1 << plan.WINDOW), torch.where(sides == 1, plan.ANY_WALL, exact))
    footprint = torch.where(is_cell, torch.where(truth == plan.OUTSIDE, exact, plan.ANY_FLOOR), edges)
    # Of meshes and scans, the rooms' purposes are not known, and shut doors look like wall.
    seen = torch.where(is_cell & (luck[0] < 0.45), footprint, exact)
    seen = torch.where((luck[0] < 0.3) & (truth >= plan.WALL), (footprint & plan.ANY_WALL), seen)

    region, kept, framed, visible = _rectangles(count, torch.linspace(0.4, 1.0, 4, device=device)).unbind(1)
    region = (region & ~(kept & (luck[1] < 0.12))) | (luck[2] < 0.12)
    region &= torch.rand(truth.shape, device=device) > 0.03 * luck[3] * (luck[4] < 0.2)
    holes = torch.rand(count, 8, 8, device=device).repeat_interleave(8, 1).repeat_interleave(8, 2) < 0.4 * luck[5]
    unseen = (~framed & (luck[6] < 0.2)) | (~region & (luck[7] < 0.25) & (holes | (~visible & (luck[8] < 0.5))))
    masks = torch.where(region, footprint, seen)
    masks = torch.where(unseen, is_cell * (plan.ANY_CELL - plan.ANY_EDGE) + plan.ANY_EDGE, masks)

    masks, truth = plan.fold(masks), plan.fold(truth)
    allowed, free = plan.bits(masks), plan.undecided(masks)
    share = torch.where(luck[9] < 0.8, (math.log(LEAST_DRAWN) * luck[10]).exp(), luck[10])[..., None]
    turn, slip = torch.rand(2, *truth.shape, device=device)
    # Sites drawn together can disagree, so the model learns to doubt its draft: a wall one cell off, a stray purpose.
    wrong = torch.where(slip < 0.02, truth.roll((1, -1), (1, 2)), truth.roll((-1, 2), (1, 2)))
    wrong = torch.where((slip * 1e4).long() % 3 == 0, truth.roll(1, 0), wrong)
    slipped = (slip < 0.05 * luck[11, ..., None]) & allowed.gather(-1, wrong[..., None])[..., 0]
    draft = torch.where(free & (turn < share), torch.where(slipped, wrong, truth), plan.UNDRAWN)
    return {"allowed": allowed, "draft": draft, "truth": truth, "free": free, "style": batch["style"]}


def losses(model: Planner, batch: Batch) -> dict[str, Tensor]:
    logits = model(batch["allowed"], batch["draft"], batch["style"])
    surprise = F.cross_entropy(logits.movedim(-1, 1), batch["truth"], reduction="none") * batch["free"]
    count = batch["free"].sum() / 3 + 1
    # A room has many cells and few walls, yet its walls must be right to the cell.
    return {"cells": 0.5 * surprise[..., 0].sum() / count, "edges": surprise[..., 1:].sum() / count}


def validate(model: Planner, batch: Batch) -> dict[str, float]:
    torch.manual_seed(0)
    return {name: loss.item() for name, loss in losses(model, prepare(model, batch, 1.0)).items()}


def recipe() -> Recipe:
    return Recipe(Planner, make, prepare, losses, validate, batch=(16, 256), capacity=150_000, held_out=96)
