"""Runs the furnisher over rooms in batches. A piece that does not fit where it was written is written again.

Each room is written a few times over, and keeps the most complete attempt.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from copy import copy
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor

from roomwright_models import furnisher as model
from roomwright_models.devices import batch_size, batched, inference
from roomwright_models.furnisher import Furnisher, Rooms

from ..core.layout import KINDS, USUAL_SIZE
from ..refining.lattice import SIZES
from . import placing
from .space import COVER, Brief, Space, overlap

PROPOSALS = 16
TEMPERATURE = 0.9
EAGERNESS = (0, 0.5, 1, 2), (0, 0.55, 1.45, 2)  # densities, and those asked of the model: some pieces get refused
ATTEMPTS = (4, 2)  # for each room, and in a job of more than MANY
MANY = 100
BAREST = 0.15  # the share of its floor that even a hall may cover
URGE = 8  # logits against stopping, in a room that is far from full
ROOM_BYTES = 6e6  # of device memory, for all attempts at one room
PATIENCE = 2  # failures, after which a kind is not offered until another piece has been placed
MOST_FAILURES = 6  # in a row
# The least width and depth of each kind. Without it, a bed that fits nowhere would shrink until it did.
SMALLEST = np.array([USUAL_SIZE[kind][:2] for kind in KINDS]) * [
    [0.25 if kind in ("table", "cabinet") else 0.55] for kind in KINDS
]
TALLEST = [1.25 * max(height for *_, height in SIZES[kind]) for kind in KINDS]  # or a piece is stretched out of shape
NO_BOX = np.zeros(5, np.float32)
KITCHEN = ("stove", "washbasin", "fridge", "cabinet")
# What a room should hold, the most telling first.
NEEDS: dict[str, tuple[str, ...]] = {
    "living": ("sofa", "table"),
    "bedroom": ("bed", "wardrobe"),
    "bathroom": ("toilet", "washbasin"),
    "dining": ("table",),
    "meeting": ("table",),
    "study": ("desk",),
    "office": ("desk",),
}


class _Writer:
    """One room's side of the exchange: what the model reads next, and which of its proposals stands."""

    def __init__(self, view: placing.View, brief: Brief, rng: np.random.Generator) -> None:
        space = copy(view.space)
        self.space, self.view, self.brief, self.rng = space, view, brief, rng
        self.target, self.misses = max(COVER[space.purpose], BAREST) * brief.density, 0
        self.anchors = self.view.anchors
        self.groups = np.full(len(self.anchors), -1)
        self.given, self.read = len(space.boxes), 0
        self.failures = np.zeros(model.VALUES)
        self.done = False

    def request(self) -> tuple[np.ndarray, ...]:
        """What the next proposals are drawn with: a bias for each kind, the temperature, and their luck."""
        bias = np.where(self.failures >= PATIENCE + 2 * (self.read < 3), -20.0, 0.0)
        bias[len(KINDS) + 1 :] = -1e4
        bias[model.STOP] = np.clip(12 * (self.space.covered / self.target - 1), -URGE, 3)
        heat = TEMPERATURE + 0.25 * min(self.failures.sum(), 3)  # bolder after a piece that did not fit
        luck = self.rng.random((PROPOSALS, len(model.FIELDS)), np.float32)
        return bias.astype(np.float32), np.array(heat, np.float32), luck

    def merit(self) -> float:
        """High for a room that holds what it is for, whose tables have chairs, and that is as full as was asked."""
        space = self.space
        kinds = np.array(KINDS)[space.kinds]
        cooks = space.purpose == "kitchen" or (space.purpose == "living" and self.brief.cooks)
        needs = [*NEEDS.get(space.purpose, ()), *KITCHEN * cooks]
        held = sum((kind in kinds) * (2 if number else 4) for number, kind in enumerate(needs))
        surplus = sum(max((kinds == kind).sum() - 1, 0) for kind in ("bed", "bath", "toilet", "stove", "fridge"))
        stray = sum(
            kind not in needs and kind != "washbasin" for kind in set(kinds) & {"bed", "toilet", "stove", "fridge"}
        )
        return (
            held
            - 2 * surplus
            - 3 * stray
            - 1.5 * self.unseated()
            - 0.1 * self.misses
            - 3 * abs(space.covered / self.target - 1)
        )

    def unseated(self) -> int:
        """How many chairs are missing from desks and dining tables, or stand at none."""
        space = self.space
        kinds, (width, depth) = np.array(KINDS)[space.kinds], space.boxes[:, 2:4].T
        dining = (kinds == "table") & (space.heights > 0.65) & (depth > 0.6)
        wanted = np.where(kinds == "desk", 1, dining * np.maximum(2, width // 0.6))
        at = overlap(space.boxes[kinds == "chair"], space.boxes[wanted > 0]) > -0.2
        return int(np.maximum(wanted[wanted > 0] - at.sum(0), 0).sum() + (~at.any(1)).sum())

    def take(self, proposals: np.ndarray) -> tuple[np.ndarray, np.ndarray] | None:
        """The fields and the anchor's box of the next piece, if there is one now."""
        space, number = self.space, self.read
        if number < self.given:
            piece = slice(number, number + 1)
            return placing.describe(space.kinds[piece], space.boxes[piece], space.heights[piece])[0], NO_BOX
        kind = proposals[0, model.KIND]
        if kind == model.STOP or number >= model.PIECES - 1:
            self.done = True
            return None
        anchors = proposals[:, model.ANCHOR]
        boxes, heights = placing.decode(proposals, self.anchors[anchors])
        kinds, groups = np.full(len(boxes), kind - 1), np.where(self.groups[anchors] < 0, number, self.groups[anchors])
        whole = (boxes[:, 2:4] >= SMALLEST[kind - 1]).all(1) & (heights <= TALLEST[kind - 1])
        for i in np.flatnonzero(whole & space.fits(kinds, boxes, heights, groups))[:4]:
            if space.add(kinds[i : i + 1], boxes[i : i + 1], heights[i : i + 1], groups[i]):
                self.failures[:] = 0
                return proposals[i], self.view.local(self.anchors[anchors[i : i + 1]])[0]
        self.failures[kind] += 1
        self.misses += 1
        self.done = self.failures.sum() >= MOST_FAILURES
        return None

    def token(self, proposals: np.ndarray) -> tuple[np.ndarray, ...]:
        """The next token's fields, box, anchor and the share covered; and whether it is a piece or only pads."""
        taken, space = self.take(proposals), self.space
        box, group = (space.boxes[self.read], space.groups[self.read]) if taken else (np.zeros(5), -1)
        self.anchors, self.groups = np.vstack([self.anchors, box]), np.append(self.groups, group)
        self.read += bool(taken)
        fields, anchor = taken or (np.zeros(len(model.FIELDS), np.int64), NO_BOX)
        covered = space.boxes[: self.read, 2] @ space.boxes[: self.read, 3] / space.area
        return fields, self.view.local(box[None])[0], anchor, np.array(covered, np.float32), np.array(bool(taken))


def furnish(
    network: Furnisher, spaces: Sequence[Space], briefs: Sequence[Brief], seed: int, tick: Callable[[], None]
) -> Iterator[Space]:
    """A furnished copy of each space. The device and the size of its batches change nothing but the rounding."""
    device, attempts = next(network.parameters()).device, range(ATTEMPTS[len(spaces) > MANY])
    briefs = [replace(brief, density=float(np.interp(brief.density, *EAGERNESS))) for brief in briefs]

    def run(numbers: Sequence[int]) -> list[Space]:
        views = {i: placing.View(spaces[i], briefs[i]) for i in numbers}
        rooms = [[_Writer(views[i], briefs[i], np.random.default_rng((seed, i, n))) for n in attempts] for i in numbers]
        with inference(device):
            _write(network, [writer for writers in rooms for writer in writers], device, tick)
        return [max(writers, key=_Writer.merit).space for writers in rooms]

    size = batch_size(device, ROOM_BYTES, on_cpu=16, most=512)
    return (space for _, space in batched(run, range(len(spaces)), size))


def _write(network: Furnisher, writers: list[_Writer], device: torch.device, tick: Callable[[], None]) -> None:
    """The host checks the proposals, so each step waits for the device once, for all rooms together."""

    def tensors(rows: Iterable[Iterable[np.ndarray]]) -> list[Tensor]:
        return [torch.from_numpy(np.stack(column)).to(device) for column in zip(*rows, strict=True)]

    rooms = Rooms(**dict(zip(writers[0].view.room, tensors(w.view.room.values() for w in writers), strict=True)))
    tokens = network.read_faces(rooms)
    start, real = tokens[:, -1:], torch.nn.functional.pad(rooms.face_kinds, (0, 1), value=1) > 0
    number = torch.arange(model.FACES + 1, device=device)
    states, cache = network(tokens, real[:, None] & ((number <= number[:, None]) | (number < model.FACES)))
    state = states[:, -1:]
    while writers:
        there = real.clone()
        there[:, model.FACES] = False
        proposals = network.propose(state, states, there, *tensors(writer.request() for writer in writers))
        written = map(_Writer.token, writers, proposals.cpu().numpy())
        fields, boxes, anchors, covered, placed = (column[:, None] for column in tensors(written))
        busy = torch.tensor([i for i, writer in enumerate(writers) if not writer.done], dtype=torch.long, device=device)
        real = torch.cat([real, placed], 1)
        latest, cache = network(network.read_pieces(start, fields, boxes, anchors, covered), real[:, None], cache)
        states, state = torch.cat([states, latest], 1), torch.where(placed[..., None], latest, state)
        if len(busy) < len(writers):
            start, real, states, state, *cache = (rows[busy] for rows in (start, real, states, state, *cache))
            writers = [writer for writer in writers if not writer.done]
        tick()
