"""Runs the furnisher over rooms in batches. A piece that does not fit where it was written is written again.

Each room is written a few times over, and keeps the most complete attempt.
"""

from collections.abc import Callable, Iterator, Sequence
from copy import copy

import numpy as np
import torch
from torch import Tensor

from roomwright_models import furnisher as model
from roomwright_models.devices import mixed_precision
from roomwright_models.furnisher import Furnisher, Rooms

from ..core.layout import KINDS, USUAL_SIZE
from . import placing
from .space import COVER, Brief, Space, overlap

PROPOSALS = 16
TEMPERATURE = 0.9
ATTEMPTS = (4, 2)  # for each room, and in a job of more than MANY
MANY = 100
MOST_ROOMS = 16  # in a batch: under 100 MB on any device
PATIENCE = 2  # failures, after which a kind is not offered until another piece has been placed
MOST_FAILURES = 6  # in a row
# The least width and depth of each kind. Without it, a bed that fits nowhere would shrink until it did.
SMALLEST = np.array([USUAL_SIZE[kind][:2] for kind in KINDS]) * [
    [0.25 if kind in ("table", "cabinet") else 0.55] for kind in KINDS
]
KITCHEN = ("stove", "washbasin", "fridge", "cabinet")
# What a room should hold, the most telling first.
NEEDS: dict[str, tuple[str, ...]] = {
    "living": ("sofa", "table"),
    "bedroom": ("bed", "wardrobe"),
    "bathroom": ("toilet", "washbasin"),
}
NEEDS |= {"dining": ("table",), "meeting": ("table",), "study": ("desk",), "office": ("desk",)}


class _Writer:
    """One room's side of the exchange: what the model reads next, and which of its proposals stands."""

    def __init__(self, view: placing.View, brief: Brief) -> None:
        space = copy(view.space)
        self.space, self.view, self.brief = space, view, brief
        self.target, self.misses = COVER[space.purpose] * brief.density, 0
        self.anchors = self.view.anchors
        self.groups = np.full(len(self.anchors), -1)
        self.given, self.read = len(space.boxes), 0
        self.failures = np.zeros(model.VALUES)
        self.done = False

    def bias(self) -> np.ndarray:
        bias = np.where(self.failures >= PATIENCE + 2 * (self.read < 3), -20.0, 0.0)
        bias[len(KINDS) + 1 :] = -1e4
        # Refused pieces would leave rooms emptier than those that the model learned from.
        bias[model.STOP] = np.clip(12 * (self.space.covered / self.target - 1), -4, 3)
        return bias.astype(np.float32)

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
            return placing.describe(space.kinds[piece], space.boxes[piece], space.heights[piece])[0], np.zeros(
                5, np.float32
            )
        kind = proposals[0, model.KIND]
        if kind == model.STOP or number >= model.PIECES - 1:
            self.done = True
            return None
        anchors = proposals[:, model.ANCHOR]
        boxes, heights = placing.decode(proposals, self.anchors[anchors])
        kinds, groups = np.full(len(boxes), kind - 1), np.where(self.groups[anchors] < 0, number, self.groups[anchors])
        whole = (boxes[:, 2:4] >= SMALLEST[kind - 1]).all(1)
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
        fields, anchor = taken or (np.zeros(len(model.FIELDS), np.int64), np.zeros(5, np.float32))
        covered = space.boxes[: self.read, 2] @ space.boxes[: self.read, 3] / space.area
        return fields, self.view.local(box[None])[0], anchor, np.array(covered, np.float32), np.array(bool(taken))


def furnish(
    network: Furnisher, spaces: Sequence[Space], briefs: Sequence[Brief], seed: int, tick: Callable[[], None]
) -> Iterator[list[Space]]:
    """Furnished copies of the spaces, a batch at a time."""
    device = next(network.parameters()).device
    generator = torch.Generator(device).manual_seed(seed)
    for first in range(0, len(spaces), MOST_ROOMS):
        batch = zip(spaces[first : first + MOST_ROOMS], briefs[first : first + MOST_ROOMS], strict=True)
        views = [(placing.View(space, brief), brief) for space, brief in batch]
        rooms = [[_Writer(view, brief) for _ in range(ATTEMPTS[len(spaces) > MANY])] for view, brief in views]
        with torch.inference_mode(), mixed_precision(device):
            _write(network, [writer for writers in rooms for writer in writers], generator, tick)
        yield [max(writers, key=_Writer.merit).space for writers in rooms]


def _write(network: Furnisher, writers: list[_Writer], generator: torch.Generator, tick: Callable[[], None]) -> None:
    def tensor(rows: Sequence[np.ndarray]) -> Tensor:
        return torch.from_numpy(np.stack(rows)).to(generator.device)

    rooms = Rooms(**{name: tensor([writer.view.room[name] for writer in writers]) for name in writers[0].view.room})
    tokens = network.read_faces(rooms)
    start, real = tokens[:, -1:], torch.nn.functional.pad(rooms.face_kinds, (0, 1), value=1) > 0
    number = torch.arange(model.FACES + 1, device=generator.device)
    states, cache = network(tokens, real[:, None] & ((number <= number[:, None]) | (number < model.FACES)))
    state = states[:, -1:]
    while writers:
        there = real.clone()
        there[:, model.FACES] = False
        bias = tensor([writer.bias() for writer in writers])
        # A room whose last piece did not fit gets bolder proposals.
        heat = tensor([np.array(TEMPERATURE + 0.25 * min(writer.failures.sum(), 3), np.float32) for writer in writers])
        proposals = network.propose(state, states, there, bias, PROPOSALS, heat, generator).cpu().numpy()
        written = [writer.token(rows) for writer, rows in zip(writers, proposals, strict=True)]
        fields, boxes, anchors, covered, placed = (tensor(column)[:, None] for column in zip(*written, strict=True))
        real = torch.cat([real, placed], 1)
        latest, cache = network(network.read_pieces(start, fields, boxes, anchors, covered), real[:, None], cache)
        states, state = torch.cat([states, latest], 1), torch.where(placed[..., None], latest, state)
        if any(writer.done for writer in writers):
            busy = tensor([np.array(not writer.done) for writer in writers])
            start, real, states, state, *cache = (rows[busy] for rows in (start, real, states, state, *cache))
            writers = [writer for writer in writers if not writer.done]
        tick()
