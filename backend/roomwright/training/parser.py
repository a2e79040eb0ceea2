"""Trains the parser on simulated scans."""

import math
from functools import cache

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from roomwright_models import raster, script
from roomwright_models.decoding import decode
from roomwright_models.parser import CELL, Parser, ParserConfig

from ..core.layout import KINDS, Layout, turn
from ..synthetic.scans import make_any_scan, seen
from .loop import Recipe
from .parser_maps import map_losses, weighted_mean
from .pool import Batch, Example

# Where each sort of primitive lies among an example's rows.
WALLS, OPENINGS, BOXES, ROWS = slice(0, 64), slice(64, 112), slice(112, 224), 224
LENGTH = 1024  # tokens
DRAFTED = 96  # places in each script where the other heads are trained
WHOLE_TILES = 0.4  # on a CPU, the share of the last steps that see whole tiles, two at a time
HEAD_DECAY, CONFIDENCE_WEIGHT = 0.9, 0.5  # the paper's lambda_h (there 0.8) and lambda_c
MILLIMETRES = 1000
HALF = script.TILE / 2
REVERSIBLE = (KINDS.index("table"), KINDS.index("stool"))  # these look the same from behind


def recipe() -> Recipe:
    return Recipe(
        lambda: Parser(ParserConfig()), make, prepare, losses, validate, batch=(5, 32), held_out=8, rate=0.006
    )


def make(seed: int) -> Example:
    """A scan cut to a tile around the origin, and its primitives as rows of a command and its values."""
    rng = np.random.default_rng(seed)
    points, layout, centre = make_any_scan(rng, script.TILE)
    angle = rng.uniform(0, math.tau) if rng.random() < 0.12 else rng.normal(0, 0.006)
    points[:, :2] = (points[:, :2] - centre) @ turn(angle).T
    layout = layout.moved(shift=(-centre[0], -centre[1], 0)).moved(angle)
    points = points[(np.abs(points[:, :2]) < HALF).all(1) & (points[:, 2] > -0.2) & (points[:, 2] < 6)]
    if len(points) < 500:
        return make(seed + 2**41)
    points = points[: raster.MOST_POINTS]
    top = min(layout.walls[0].height, np.quantile(points[:4000, 2], 0.998))
    rows = _rows(seen(layout, points))
    solid = rows[WALLS][rows[WALLS, 0] > 0, 1:5].reshape(-1, 2)
    low, high = (solid.min(0) - 0.3, solid.max(0) + 0.3) if len(solid) else ((-HALF, -HALF), (HALF, HALF))
    # Padding lies under the floor, where the raster ignores it.
    padded = rng.integers(-6000, 6000, (raster.MOST_POINTS, 3), np.int16)
    padded[:, 2] = -5 * MILLIMETRES
    padded[: len(points)] = np.round(points * MILLIMETRES)
    bounds = np.clip([low, high], -HALF, HALF).astype(np.float32)
    return {"points": padded, "top": np.array(top, np.float32), "rows": rows, "bounds": bounds}


def _rows(layout: Layout) -> np.ndarray:
    """(ROWS, 11): a command, or 0; its values; and for an opening, its wall's direction."""
    walls = {wall.id: wall for wall in layout.walls}
    groups: tuple[list[tuple[float, ...]], ...] = (
        [(script.WALL, *w.a, *w.b, w.height, w.thickness, 0, 0, 0, 0) for w in layout.walls],
        [
            (command, *wall.at(o.along), o.width, o.sill, o.sill + o.height, 0, 0, 0, *wall.axes[0])
            for o in layout.openings
            for wall, command in [(walls[o.wall], script.DOOR if o.kind == "door" else script.WINDOW)]
        ],
        [(script.BOX, *b.base[:2], KINDS.index(b.kind), b.angle, *b.size, b.base[2], 0, 0) for b in layout.blocks],
    )
    rows = np.zeros((ROWS, 11), np.float32)
    for span, group in zip((WALLS, OPENINGS, BOXES), groups, strict=True):
        kept = [row for row in group if span is WALLS or max(abs(row[1]), abs(row[2])) < HALF][: len(rows[span])]
        rows[span][: len(kept)] = np.reshape(kept, (-1, 11))
    rows[WALLS, 1:5] = rows[WALLS, 1:5].clip(-HALF, HALF)  # `seen` has cut them to within a metre of the tile
    return rows


def prepare(model: Parser, batch: Batch, progress: float) -> Batch:
    """Mirrors, turns, stretches and shifts each tile, and writes its script."""
    quarter = not batch["rows"].is_cuda and progress < 1 and torch.rand(()) > WHOLE_TILES * progress
    if not (quarter or batch["rows"].is_cuda) and progress < 1:
        batch = {name: examples[:2] for name, examples in batch.items()}
    rows, bounds = batch["rows"], batch["bounds"]
    luck = torch.rand(len(rows), 8, device=rows.device)
    extent = bounds[:, 1] - bounds[:, 0]
    scale = (0.92 + 0.16 * luck[:, :1]).minimum(script.TILE / extent.amax(1, keepdim=True))
    scale = torch.where(extent.amax(1, keepdim=True) > script.TILE - 0.1, 1.0, scale)
    mirror = torch.diag_embed(torch.where(luck[:, 1:3] < 0.5, -1.0, 1.0))
    turned = torch.where(luck[:, 3, None, None] < 0.5, mirror.flip(-1), mirror)  # row vectors times this
    matrix = turned * scale[..., None]
    slack = script.TILE - (extent[:, None] @ matrix).abs()
    shift = HALF + (luck[:, None, 4:6] - 0.5) * slack - bounds.mean(1, keepdim=True) @ matrix
    corner, side = torch.zeros(2, dtype=torch.long), script.NUMBERS
    if quarter:
        # A CPU learns several times as fast from quarter tiles, centred on a wall and put anywhere in the tile.
        corner, side = torch.randint(-2, 11, (2,)).clamp(0, 8) * 16, side // 2
        middles = (rows[:, WALLS, 1:3] + rows[:, WALLS, 3:5]) / 2
        chosen = middles[torch.arange(len(rows)), (rows[:, WALLS, 0] + 1e-6).multinomial(1)[:, 0], None]
        chosen = chosen.lerp(bounds.mean(1, keepdim=True), 0.45) + 3 * (luck[:, None, 4:6] - 0.5)
        shift = (corner + side / 2) * script.BIN - chosen @ matrix
    stretch, lift = 0.95 + 0.1 * luck[:, 6:7], (luck[:, 7:] - 0.5) * 0.04

    def move(xy: Tensor) -> Tensor:
        return xy @ matrix + shift

    walls, openings, boxes = rows[:, WALLS].clone(), rows[:, OPENINGS].clone(), rows[:, BOXES].clone()
    a, b = move(walls[..., 1:3]), move(walls[..., 3:5])
    if side < script.NUMBERS:
        a, b = _clipped(a, b, corner * script.BIN, (corner + side) * script.BIN)
    backward = (_order(a) > _order(b))[..., None]
    walls[..., 1:3], walls[..., 3:5] = torch.where(backward, b, a), torch.where(backward, a, b)
    walls[..., 5] *= stretch
    walls[..., 6] *= scale
    walls[..., 0] *= (a - b).norm(dim=-1) > 0.1
    openings[..., 1:3], openings[..., 9:] = move(openings[..., 1:3]), openings[..., 9:] @ turned
    openings[..., 3] *= scale
    openings[..., 4:6] *= stretch[..., None]
    back = torch.stack([-boxes[..., 4].sin(), boxes[..., 4].cos()], -1) @ turned
    angle = torch.atan2(-back[..., 0], back[..., 1])
    reversible = (boxes[..., 3] == REVERSIBLE[0]) | (boxes[..., 3] == REVERSIBLE[1])
    boxes[..., 4] = torch.where(reversible, (angle + 0.7) % math.pi - 0.7, angle)
    boxes[..., 1:3] = move(boxes[..., 1:3])
    boxes[..., 5:7] *= scale[..., None]
    boxes[..., 7:9] *= stretch[..., None]

    placing = torch.cat([matrix, shift, torch.cat([stretch, lift], 1)[:, None]], 1)
    scan = {"points": batch["points"], "placing": placing, "top": batch["top"] * stretch[:, 0]}
    primitives = {"walls": walls, "openings": openings, "boxes": boxes}
    scan |= {"corner": corner, "side": torch.tensor(side)} if side < script.NUMBERS else {}
    if not rows.is_cuda:  # a GPU wants fixed shapes, a CPU no padding
        for some in (openings, boxes):
            some[..., 0] *= ((some[..., 1:3] / script.BIN - corner - side / 2).abs() < side / 2).all(-1)
        primitives = {name: _unpadded(some) for name, some in primitives.items()}
    return scan | primitives | _script(torch.cat([walls, openings, boxes], 1))


def _clipped(a: Tensor, b: Tensor, low: Tensor, high: Tensor) -> tuple[Tensor, Tensor]:
    """The parts of segments that lie in a box. One that misses it gets no length."""
    entries, exits = ((torch.stack([low, high])[:, None, None] - a) / (b - a + 1e-9)).sort(0).values
    start = entries.amax(-1, keepdim=True).clamp(0, 1)
    return a.lerp(b, start), a.lerp(b, exits.amin(-1, keepdim=True).clamp(max=1).maximum(start))


def _unpadded(rows: Tensor) -> Tensor:
    unused = rows[..., 0] == 0
    order = unused.byte().argsort(dim=1, stable=True)[:, : max(int((~unused).sum(1).max()), 1)]
    return rows.take_along_dim(order[..., None], 1)


def _order(xy: Tensor) -> Tensor:
    return xy[..., 0] + script.SWEEP * xy[..., 1]


def _script(rows: Tensor) -> Batch:
    commands, is_wall = rows[..., 0].long(), rows[..., 0] == script.WALL
    sweep = _order(rows[..., 1:3])
    # Near ties go either way, so that the decoder learns to go back for what it has passed.
    sweep += 0.07 * (sweep * 40 + 7 * torch.rand_like(sweep[:, :1])).sin() + 0.002 * _order(rows[..., 3:5]) * is_wall
    order = (sweep + 100 * ~is_wall + 100 * (commands == script.BOX)).argsort(1)
    values = rows[..., 1:9].gather(1, order[..., None].expand(-1, -1, script.WIDEST))
    tokens, slots = script.write(commands.gather(1, order), values, _tables(rows.device), LENGTH + 1)
    length = LENGTH if rows.is_cuda else max(int((slots != script.END_SLOT).sum(1).max()), 2)
    tokens, slots = tokens[:, : length + 1], slots[:, : length + 1]
    # Speculative decoding feeds the decoder numbers that are a little off.
    jitter = (torch.randn(tokens.shape, device=rows.device) * 0.55).round().long()
    fed = torch.where(tokens < script.NUMBERS, (tokens + jitter).clamp(0, script.NUMBERS - 1), tokens)
    used = (slots != script.END_SLOT).sum(1, keepdim=True).clamp(max=length - 1)
    drafted = (torch.rand(len(rows), min(DRAFTED, length // 16 + 1), device=rows.device) * used).long()
    return {"tokens": tokens, "slots": slots, "fed": fed, "drafted": drafted}


@cache
def _tables(device: torch.device) -> Tensor:
    return script.tables(device)


def _image(batch: Batch) -> Tensor:
    points, placing = batch["points"].float() / MILLIMETRES, batch["placing"]
    plan = points[..., :1] * placing[:, :1] + points[..., 1:2] * placing[:, 1:2] + placing[:, 2:3]
    z = points[..., 2:] * placing[:, 3:, :1] + placing[:, 3:, 1:]
    if "corner" not in batch:
        return raster.rasterise(torch.cat([plan, z], -1), batch["top"])
    side, points = int(batch["side"]), torch.cat([plan - batch["corner"] * script.BIN, z], -1)
    wanted = ((points[..., :2] >= 0) & (points[..., :2] < side * script.BIN)).all(-1) & (z[..., 0] > -1)
    each = zip(points, wanted, batch["top"], strict=True)
    return torch.cat([raster.rasterise(some[kept][None], top[None], side) for some, kept, top in each])


def _surprise(chances: Tensor, tokens: Tensor) -> Tensor:
    """Cross-entropy against a label that spreads to a number's neighbours."""
    offsets = torch.arange(-1, 2, device=tokens.device)
    tokens = tokens[..., None]
    near = torch.where(tokens < script.NUMBERS, (tokens + offsets).clamp(0, script.NUMBERS - 1), tokens)
    return -(chances.gather(-1, near).log() * (0.7 - 0.55 * offsets.abs())).sum(-1)


def losses(model: Parser, batch: Batch) -> dict[str, Tensor]:
    corner = tuple(batch["corner"].tolist()) if "corner" in batch else (0, 0)
    encoding = model.encode(_image(batch), corner)
    tokens, slots, drafted = batch["tokens"][:, 1:], batch["slots"][:, 1:], batch["drafted"]
    places = torch.arange(tokens.shape[1], device=tokens.device)
    hidden, view = model.decode(encoding, batch["fed"], batch["slots"][:, :-1], places)
    chances, pointed = model.predict(encoding, hidden, view)

    # The cell of the point that each token belongs to, which teaches the pointer sooner than the token alone does.
    axis, side = model.axis[slots], encoding.spots.shape[2]
    x, y = torch.where(axis == 2, tokens.roll(1, 1), tokens), torch.where(axis == 2, tokens, tokens.roll(-1, 1))
    i, j = (((v - start) // CELL).clamp(0, side - 1) for v, start in zip((x, y), corner, strict=True))
    cell = i * side + j

    def error(chances: Tensor, pointed: Tensor, tokens: Tensor, cell: Tensor, axis: Tensor) -> Tensor:
        return (
            _surprise(chances, tokens) - 0.5 * (axis > 0) * (pointed.gather(-1, cell[..., None])[..., 0] + 1e-9).log()
        )

    steps = torch.arange(1, model.config.heads, device=tokens.device)
    cos, sin = (turn.take_along_dim(drafted[:, None, :, None], 2) for turn in view)
    drafts, view = model.draft(encoding, hidden.take_along_dim(drafted[..., None], 1), (cos, sin), len(steps))
    draft_chances, draft_pointed = model.predict(encoding, drafts, view)
    ahead = (drafted[..., None] + steps).clamp(max=len(places) - 1).flatten(1)
    draft_error = error(draft_chances, draft_pointed, *(v.gather(1, ahead) for v in (tokens, cell, axis)))
    first = (chances * model.allowed[slots]).argmax(-1).gather(1, ahead)
    agreed = script.agree((draft_chances * model.allowed[slots.gather(1, ahead)]).argmax(-1), first)
    belief = model.confidence(drafts)[..., 0].float()
    doubt = F.binary_cross_entropy_with_logits(belief, agreed.float(), reduction="none")

    wanted = slots != script.END_SLOT
    weight = wanted * torch.where(slots < script.FIRST_BOX_SLOT, 1.5, 0.75)
    draft_weight = wanted.gather(1, ahead) * (HEAD_DECAY**steps).repeat(drafted.shape[1])
    return {
        "next": weighted_mean(error(chances, pointed, tokens, cell, axis), weight),
        "drafts": 0.6 * weighted_mean(draft_error, draft_weight),
        "confidence": CONFIDENCE_WEIGHT * weighted_mean(doubt, draft_weight),
    } | map_losses(*model.maps(encoding), batch["walls"], batch["openings"], batch["boxes"], corner)


def validate(model: Parser, batch: Batch) -> dict[str, float]:
    """F1 of decoded primitives whose points lie within 25 cm of a true one's, before any fit, and tokens a pass."""
    batch = prepare(model, batch, 1.0)
    tallies, tokens, passes = np.zeros((len(script.FIELDS), 2)), 0, 0
    for image, truth in zip(_image(batch), batch["tokens"].tolist(), strict=True):
        found, taken = decode(model, model.encode(image[None]))[0]
        tokens, passes = tokens + len(found), passes + taken
        for tally, command in zip(tallies, script.FIELDS, strict=True):
            width = {script.WALL: 4, script.BOX: 3}.get(command, 2)
            ours, theirs = (
                np.reshape([values[:width] for c, values in script.read(text) if c == command], (-1, width))
                for text in (found, truth)
            )
            close = np.abs(ours[:, None] - theirs).max(-1) < 0.25
            tally += 2 * min(close.any(0).sum(), close.any(1).sum()), len(ours) + len(theirs)
    scores = zip(("wall", "door", "window", "box"), tallies[:, 0] / tallies[:, 1].clip(1), strict=True)
    return {name: round(float(score), 3) for name, score in scores} | {"tokens_a_pass": round(tokens / passes, 2)}
