"""The furnisher's recipe: the pieces of generated rooms, in the order in which they were placed."""

import math
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from roomwright_models import furnisher as model
from roomwright_models.furnisher import FACES, PIECES, Furnisher, Rooms

from ..extending import placing
from ..extending.space import Brief, Space, gaps_of
from ..synthetic.furnishing import Arranger
from ..synthetic.plans import make_plan
from .loop import Recipe
from .pool import Batch, Example

ROOMS = 5  # in an example


def make(seed: int) -> Example:
    rng = np.random.default_rng(seed)
    rooms: list[Example] = []
    while len(rooms) < ROOMS:
        style = "office" if rng.random() < 0.25 else "home"
        layout = make_plan(rng, style, regular=rng.random() < 0.6)
        gaps = gaps_of(layout)
        # Rooms that Extend goes on with are open on one side.
        gaps = [
            replace(gap, kind="open") if gap.kind == "door" and math.dist(gap.a, gap.b) > 1.4 else gap for gap in gaps
        ]
        weights = np.array([min(room.area, 30) + 4 for room in layout.rooms])
        count = min(ROOMS - len(rooms), len(weights))
        for index in rng.choice(len(weights), count, replace=False, p=weights / weights.sum()):
            space = Space.of(layout.rooms[index], layout, gaps)
            if space.area > 0.8 and (space.face_kinds == 0).any():
                density = 1.0 if rng.random() < 0.6 else rng.uniform(0.2, 2.0)
                arranger = Arranger(space, rng, Brief(density, rng.random() < 0.3, style == "office"))
                arranger.fill()
                rooms.append(_written(arranger))
    return {name: np.stack([room[name] for room in rooms]) for name in rooms[0]}


def _written(arranger: Arranger) -> Example:
    space = arranger.space
    view = placing.View(space, arranger.brief)
    tokens = np.r_[np.full(len(space.faces), -1), FACES + 1 + np.arange(len(space.boxes))]
    tokens[view.kept] = np.arange(len(view.kept))
    anchors = tokens[np.array(arranger.anchors, int)]
    count = min([len(anchors), PIECES, *np.flatnonzero(anchors < 0)])
    boxes, anchors = space.boxes[:count], anchors[:count]
    anchor_boxes = np.vstack([view.anchors, boxes])[anchors]
    fields = placing.encode(placing.describe(space.kinds[:count], boxes, space.heights[:count]), boxes, anchor_boxes)
    fields[:, model.ANCHOR] = anchors
    pieces = {
        "fields": fields.astype(np.uint8),
        "boxes": view.local(boxes),
        "anchors": view.local(anchor_boxes),
        "covered": (np.cumsum(boxes[:, 2] * boxes[:, 3]) / space.area).astype(np.float32),
        "scored": np.ones(count + (count == len(space.boxes)), bool)[:PIECES],  # a whole room ends with STOP
    }
    return view.room | {
        name: np.pad(rows, [(0, PIECES - len(rows))] + [(0, 0)] * (rows.ndim - 1)) for name, rows in pieces.items()
    }


def prepare(network: Furnisher, batch: Batch, progress: float) -> Batch:
    """Mirrors and turns each room, and makes the first pieces of some as bare as those that an artist placed."""
    batch = {name: rows.flatten(0, 1) for name, rows in batch.items()}
    if batch["fields"].is_cpu:  # nothing is compiled there, so the padding can go
        longest = max(int(batch["scored"].sum(1).max()), 2)
        batch |= {name: batch[name][:, :longest] for name in ("fields", "boxes", "anchors", "covered", "scored")}
    fields = batch["fields"].long()
    luck = torch.rand(len(fields), 6, device=fields.device)
    mirrored, angle = luck[:, :1] < 0.5, (luck[:, 1:2] * 4).floor() * (math.pi / 2)
    sign = 1 - 2 * mirrored.float()

    def moved(boxes: Tensor) -> Tensor:
        x, y, width, depth, heading = boxes.unbind(-1)
        x, y = x * sign + luck[:, 2:3] - 0.5, y + luck[:, 3:4] - 0.5
        cos, sin = angle.cos(), angle.sin()
        return torch.stack([cos * x - sin * y, sin * x + cos * y, width, depth, heading * sign + angle], -1)

    other = fields.clone()
    other[..., model.TURN] = (1 - fields[..., model.TURN]) % 4 + 1
    other[..., model.X_RULE] = 6 - fields[..., model.X_RULE]
    other[..., model.X_GAP] = len(placing.GAPS) - fields[..., model.X_GAP]
    fields = torch.where(mirrored[..., None] & (fields[..., :1] > 0), other, fields)
    bare = (torch.arange(fields.shape[1], device=fields.device) < luck[:, 4:5] * 6) & (luck[:, 5:] < 0.1)
    field = torch.arange(len(model.FIELDS), device=fields.device)
    return batch | {
        "fields": fields,
        "read": fields * ~(bare[..., None] & ((field == model.TURN) | (field > model.HEIGHT))),
        "faces": moved(batch["faces"]),
        "boxes": moved(batch["boxes"]),
        "anchors": moved(batch["anchors"]) * ~bare[..., None],
        "profiles": torch.where(mirrored[..., None, None], batch["profiles"].flip(2), batch["profiles"]),
    }


def _surprise(network: Furnisher, batch: Batch) -> Tensor:
    """(fields,): the mean cross-entropy for each piece."""
    rooms = Rooms(*(batch[name] for name in ("purpose", "facts", "face_kinds", "faces", "profiles")))
    faces = network.read_faces(rooms)
    pieces = network.read_pieces(
        faces[:, -1:], *(batch[name][:, :-1] for name in ("read", "boxes", "anchors", "covered"))
    )
    count, most = rooms.faces.shape[1], batch["fields"].shape[1]
    number = torch.arange(count + most, device=faces.device)
    real = F.pad(rooms.face_kinds, (0, most), value=1) > 0
    sees = real[:, None] & ((number <= number[:, None]) | (number < count))
    states, _ = network(torch.cat([faces, pieces], 1), sees)
    surprise = network.surprise(states[:, count:], states, sees[:, count:] & (number != count), batch["fields"])
    is_kind = torch.arange(len(model.FIELDS), device=faces.device) == model.KIND
    counts = batch["scored"][..., None] & (is_kind | (batch["fields"][..., :1] != model.STOP))
    return (surprise * counts).sum((0, 1)) / batch["scored"].sum()


def losses(network: Furnisher, batch: Batch) -> dict[str, Tensor]:
    return {"piece": _surprise(network, batch).mean()}


def validate(network: Furnisher, batch: Batch) -> dict[str, float]:
    return dict(zip(model.FIELDS, _surprise(network, prepare(network, batch, 1.0)).tolist(), strict=True))


def recipe() -> Recipe:
    return Recipe(Furnisher, make, prepare, losses, validate, batch=(6, 32), capacity=60_000, held_out=24, rate=0.01)
