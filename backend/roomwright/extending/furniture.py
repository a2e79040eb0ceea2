"""Runs the furnisher over rooms in batches. A piece that does not fit where it was written is written again."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np
import torch
from torch import Tensor

from roomwright_models import furnisher as model
from roomwright_models.devices import mixed_precision
from roomwright_models.furnisher import Furnisher, Rooms

from ..core.layout import KINDS
from . import placing
from .space import Brief, Space

PROPOSALS = 24
TEMPERATURE = 0.9
MOST_ROOMS = 48  # in a batch: under 100 MB on any device
PATIENCE = 2  # failures, after which a kind is not offered until another piece has been placed
MOST_FAILURES = 8  # in a row


class _Writer:
    """One room's side of the exchange: what the model reads next, and which of its proposals stands."""

    def __init__(self, space: Space, brief: Brief) -> None:
        self.space, self.view = space, placing.View(space, brief)
        self.anchors = self.view.anchors
        self.groups = np.full(len(self.anchors), -1)
        self.given, self.read = len(space.boxes), 0
        self.failures = np.zeros(model.VALUES)
        self.done = False

    def bias(self) -> np.ndarray:
        bias = np.where(self.failures >= PATIENCE + 2 * (self.read < 3), -20.0, 0.0)
        bias[len(KINDS) + 1 :] = -1e4
        return bias.astype(np.float32)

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
        for i in np.flatnonzero(space.fits(kinds, boxes, heights, groups))[:4]:
            if space.add(kinds[i : i + 1], boxes[i : i + 1], heights[i : i + 1], groups[i]):
                self.failures[:] = 0
                return proposals[i], self.view.local(self.anchors[anchors[i : i + 1]])[0]
        self.failures[kind] += 1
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
) -> Iterator[int]:
    """Fills the spaces, and yields how many are done after each batch."""
    device = next(network.parameters()).device
    generator = torch.Generator(device).manual_seed(seed)
    for first in range(0, len(spaces), MOST_ROOMS):
        batch = zip(spaces[first : first + MOST_ROOMS], briefs[first : first + MOST_ROOMS], strict=True)
        with torch.inference_mode(), mixed_precision(device):
            _write(network, [_Writer(space, brief) for space, brief in batch], generator, tick)
        yield min(first + MOST_ROOMS, len(spaces))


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
