"""The kind and the front of unnamed blocks, from their size, the walls, and the furniture near them."""

import math
from dataclasses import replace

import numpy as np

from ..core.layout import KINDS, Block, turn
from ..core.scene import Report, silent
from .surroundings import Surroundings, side_normals

# Kind, log prior, usual width, depth and height, and the spread of each one's logarithm.
SHAPES = [
    ("bed", 0.5, (1.55, 2.08, 0.8), (0.18, 0.07, 0.35)),
    ("bed", 0.0, (0.98, 2.05, 0.75), (0.12, 0.06, 0.35)),
    ("nightstand", 0.0, (0.45, 0.4, 0.52), (0.2, 0.18, 0.22)),
    ("wardrobe", 0.3, (1.25, 0.56, 2.0), (0.4, 0.15, 0.15)),
    ("sofa", 0.3, (1.95, 0.9, 0.84), (0.22, 0.1, 0.1)),
    ("sofa", 0.0, (2.5, 1.65, 0.84), (0.14, 0.14, 0.08)),
    ("armchair", 0.2, (0.82, 0.84, 0.86), (0.13, 0.11, 0.14)),
    ("chair", 0.8, (0.45, 0.48, 0.88), (0.12, 0.13, 0.1)),
    ("chair", 0.0, (0.6, 0.6, 1.0), (0.09, 0.09, 0.12)),
    ("stool", -0.3, (0.38, 0.38, 0.56), (0.17, 0.17, 0.28)),
    ("table", 0.0, (1.4, 0.88, 0.75), (0.35, 0.25, 0.04)),
    ("table", 0.0, (0.95, 0.58, 0.41), (0.3, 0.3, 0.22)),
    ("table", -0.5, (0.5, 0.5, 0.5), (0.2, 0.2, 0.2)),
    ("desk", 0.0, (1.35, 0.68, 0.75), (0.2, 0.17, 0.035)),
    ("cabinet", 0.6, (0.65, 0.61, 0.88), (0.5, 0.08, 0.05)),
    ("cabinet", -0.3, (1.05, 0.45, 0.78), (0.5, 0.2, 0.35)),
    ("bookcase", 0.2, (0.95, 0.31, 1.9), (0.4, 0.22, 0.25)),
    ("fridge", 0.3, (0.65, 0.66, 1.8), (0.15, 0.09, 0.1)),
    ("stove", -1.0, (0.6, 0.62, 0.88), (0.1, 0.06, 0.05)),
    ("washbasin", -0.7, (0.68, 0.48, 0.93), (0.3, 0.14, 0.08)),
    ("toilet", 0.0, (0.39, 0.7, 0.74), (0.09, 0.14, 0.2)),
    ("bath", 0.0, (1.7, 0.76, 0.6), (0.08, 0.08, 0.14)),
]
FREE_STANDING = {"chair", "stool", "table", "armchair"}
WORKTOPS, WET = {"table", "desk"}, {"toilet", "bath", "washbasin"}
# A kind, the kinds that it stands near, within how many metres, and the log odds with one there and without.
COMPANY = [
    ("nightstand", {"bed"}, 0.35, 2.0, -1.0),
    ("chair", WORKTOPS, 0.4, 1.5, -0.3),
    ("stool", WORKTOPS, 0.4, 0.7, 0.0),
    ("table", {"chair", "stool", "sofa"}, 0.7, 0.7, 0.0),
    ("desk", {"chair"}, 0.5, 0.5, -0.3),
    ("washbasin", {"toilet", "bath"}, 2.5, 2.5, -1.0),
    ("toilet", WET, 2.5, 1.5, 0.3),
    ("bath", WET, 2.5, 2.0, 0.0),
    ("cabinet", {"cabinet", "stove", "fridge"}, 0.08, 1.5, 0.0),
    ("fridge", {"cabinet", "stove"}, 1.0, 1.0, -0.3),
]
# A kind, the kinds that it turns to, within how many metres, and the log odds of facing one.
FACING = [
    ("chair", WORKTOPS, 0.5, 4.0),
    ("desk", {"chair"}, 0.5, 1.5),
    ("sofa", {"table"}, 1.2, 1.5),
    ("armchair", {"table", "sofa"}, 1.5, 2.0),
]
ROUNDS = 3


def named(around: Surroundings, report: Report = silent) -> tuple[Block, ...]:
    """Every block, with a kind. Those that had none are also turned to face the right way."""
    blocks = list(around.blocks)
    unnamed = [i for i, block in enumerate(blocks) if not block.kind]
    if not unnamed:
        return around.blocks
    alone, ways = {}, {}
    for number in range(ROUNDS):
        for count, i in enumerate(unnamed):
            if count % 200 == 0:
                report(0.0, "Guessing the kinds of unnamed blocks", None)
            if not number:
                alone[i] = _odds_alone(blocks[i], around.to_walls[i], around.to_blocks[i])
                ways[i] = {j: _way(blocks[i], blocks[j]) for j in around.neighbours[i]}
            near = [(blocks[j], *way) for j, way in ways[i].items()]
            odds = alone[i] + (_odds_in_company(around.blocks[i], near) if number else 0)
            kind, quarters = divmod(int(odds.argmax()), 4)
            blocks[i] = turned(around.blocks[i], KINDS[kind], quarters)
    return _with_stoves(blocks, around, alone)


def _with_stoves(blocks: list[Block], around: Surroundings, alone: dict[int, np.ndarray]) -> tuple[Block, ...]:
    """A stove has the size of the units beside it, so a kitchen without one gives up its likeliest unnamed unit."""
    for i, block in enumerate(blocks):
        kitchen = around.neighbours[i] if block.kind == "fridge" else []
        units = [j for j in kitchen if j in alone and blocks[j].kind == "cabinet"]
        fits = {j: alone[j][KINDS.index("stove")].max() for j in units}
        if len(units) > 1 and max(fits.values()) > -2 and all(blocks[j].kind != "stove" for j in kitchen):
            stove = max(fits, key=fits.__getitem__)
            blocks[stove] = replace(blocks[stove], kind="stove")
    return tuple(blocks)


def turned(block: Block, kind: str, quarters: int) -> Block:
    """The same cuboid as a `kind`, with its front that many sides further anticlockwise."""
    width, depth, height = block.size
    size = (depth, width, height) if quarters % 2 else block.size
    return replace(block, kind=kind, size=size, angle=math.remainder(block.angle + quarters * math.pi / 2, math.tau))


def _odds_alone(block: Block, to_walls: np.ndarray, to_blocks: np.ndarray) -> np.ndarray:
    """(kinds, 4): the log odds of each kind with each side as its front."""
    sizes = np.log(block.size)[[[0, 1, 2], [1, 0, 2]] * 2]
    odds = np.full((len(KINDS), 4), -np.inf)
    for kind, prior, usual, spread in SHAPES:
        # Student's t, so that one odd side does not rule a kind out.
        fit = prior - 3 * np.log1p(np.square((sizes - np.log(usual)) / spread) / 5).sum(1)
        odds[KINDS.index(kind)] = np.maximum(odds[KINDS.index(kind)], fit)
    backed = np.exp(-np.maximum(np.roll(to_walls, 2), 0) / 0.2)
    cramped = np.exp(-np.maximum(np.minimum(to_walls, to_blocks), 0) / 0.25)
    for row, kind in zip(odds, KINDS, strict=True):
        if kind in FREE_STANDING:
            row += 0.3 * backed - (kind != "table") * np.exp(-np.maximum(to_walls, 0) / 0.25)
        else:
            row += 2.5 * backed - 1.8 * backed.max() - 2.5 * cramped - 0.5 * (to_walls.min() < 9)
    odds[:, 0] += 0.02  # where nothing tells, it stays as the artist turned it
    return odds


def _way(block: Block, other: Block) -> tuple[float, np.ndarray]:
    """The gap between two blocks, and the direction in which the first meets the other's nearest side."""
    axes = turn(other.angle)
    offset = np.subtract(block.base[:2], other.base[:2]) @ axes
    beyond = np.abs(offset) - np.divide(other.size[:2], 2)
    side = int(beyond.argmax())
    direction = -np.sign(offset[side]) * axes[:, side]
    reach = np.abs(direction @ turn(block.angle)) @ block.size[:2] / 2
    return float(np.linalg.norm(np.maximum(beyond, 0)) - reach), direction


def _odds_in_company(block: Block, near: list[tuple[Block, float, np.ndarray]]) -> np.ndarray:
    odds, fronts = np.zeros((len(KINDS), 4)), side_normals(block)
    near = sorted(near, key=lambda entry: entry[1])

    def nearest(kinds: set[str], reach: float) -> tuple[Block, float, np.ndarray] | None:
        return next((entry for entry in near if entry[0].kind in kinds and entry[1] < reach), None)

    for kind, kinds, reach, with_one, without in COMPANY:
        odds[KINDS.index(kind)] += with_one if nearest(kinds, reach) else without
    for kind, kinds, reach, weight in FACING:
        if found := nearest(kinds, reach):
            odds[KINDS.index(kind)] += weight * (fronts @ found[2] - 1) / 2
    if bed := nearest({"bed"}, 0.35):
        odds[KINDS.index("nightstand")] += fronts @ side_normals(bed[0])[0] - 1
    if stand := nearest({"nightstand"}, 0.35):
        odds[KINDS.index("bed")] -= np.sign(fronts @ np.subtract(stand[0].base[:2], block.base[:2]))
    if sum(other.kind == "chair" and gap < 0.4 for other, gap, _ in near) > 1:
        odds[KINDS.index("table")] += 1.5
    return odds
