"""The furnisher: a transformer that reads a room's faces and writes its furniture, one piece a pass.

A piece is placed from an anchor, which is a face of the room or an earlier piece, so "against that wall" and "beside
this bed" are exact at any heading. A small network writes the piece's fields one after another from the pass's state.
"""

from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from .unet import fourier

FIELDS = ("kind", "anchor", "turn", "width", "depth", "height", "y_rule", "y_gap", "x_rule", "x_gap")
KIND, ANCHOR, TURN, WIDTH, DEPTH, HEIGHT, Y_RULE, Y_GAP, X_RULE, X_GAP = range(len(FIELDS))
VALUES = 144  # of each field
STOP = 0  # as a kind: the room is done. In any other field: not known
FACES, PIECES = 32, 64  # the most that a room is given, and the most that it gets
PROFILE = (10, 4)  # of a face: places along it, and measures at each
HEAD = 32


@dataclass(frozen=True)
class FurnisherConfig:
    width: int = 96
    layers: int = 3
    purposes: int = 16


@dataclass(frozen=True)
class Rooms:
    """What the model is told of a batch of rooms."""

    purpose: Tensor  # (rooms,)
    facts: Tensor  # (rooms, 4): density, root of the area, whether it holds the kitchen, whether it is public
    face_kinds: Tensor  # (rooms, faces), from 1; 0 pads
    faces: Tensor  # (rooms, faces, 5) boxes
    profiles: Tensor  # (rooms, faces, *PROFILE)


def _feed_forward(width: int, hidden: int) -> nn.Sequential:
    return nn.Sequential(nn.LayerNorm(width), nn.Linear(width, hidden), nn.GELU(), nn.Linear(hidden, width))


class Layer(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.norm, self.qkv, self.out = nn.LayerNorm(width), nn.Linear(width, 3 * width), nn.Linear(width, width)
        self.feed = _feed_forward(width, 3 * width)

    def forward(self, x: Tensor, sees: Tensor, past: Tensor | None) -> tuple[Tensor, Tensor]:
        """Returns the new states, and the keys and values (rooms, 2, heads, tokens, HEAD) of all tokens so far."""
        qkv = self.qkv(self.norm(x)).unflatten(-1, (3, -1, HEAD)).permute(0, 2, 3, 1, 4)
        kv = qkv[:, 1:] if past is None else torch.cat([past, qkv[:, 1:]], 3)
        mixed = F.scaled_dot_product_attention(qkv[:, 0], kv[:, 0], kv[:, 1], sees[:, None])
        x = x + self.out(mixed.transpose(1, 2).flatten(2))
        return x + self.feed(x), kv


class Furnisher(nn.Module):
    Config = FurnisherConfig

    def __init__(self, config: FurnisherConfig = FurnisherConfig()) -> None:
        super().__init__()
        self.config, width = config, config.width
        self.purpose, self.face_kind = nn.Embedding(config.purposes, width), nn.Embedding(8, width)
        self.values = nn.Embedding(len(FIELDS) * VALUES, width)
        for table in (self.purpose, self.face_kind, self.values):
            nn.init.normal_(table.weight, std=0.3)
        self.facts, self.box, self.cover = nn.Linear(4, width), nn.Linear(4 * 16 + 6, width), nn.Linear(1, width)
        self.profile, self.placed_from = nn.Linear(PROFILE[0] * PROFILE[1], width), nn.Linear(width, width)
        self.layers = nn.ModuleList(Layer(width) for _ in range(config.layers))
        self.norm, self.key, self.anchor = nn.LayerNorm(width), nn.Linear(width, VALUES), nn.Linear(width, width)
        self.writer = nn.Sequential(*[_feed_forward(width, 2 * width) for _ in range(2)])
        self.heads = nn.Parameter(torch.zeros(len(FIELDS), width, VALUES))

    def _boxes(self, boxes: Tensor) -> Tensor:
        angle = boxes[..., 4:]
        waves = fourier(boxes[..., :4], 16, 0.6, 40.0).flatten(-2)
        return self.box(torch.cat([waves, boxes[..., :4] / 3, angle.cos(), angle.sin()], -1))

    def _fields(self, fields: Tensor) -> Tensor:
        return self.values(fields + VALUES * torch.arange(len(FIELDS), device=fields.device))

    def _room(self, rooms: Rooms) -> Tensor:
        return (self.purpose(rooms.purpose) + self.facts(rooms.facts))[:, None]

    def read_faces(self, rooms: Rooms) -> Tensor:
        """(rooms, faces + 1, width): a token for each face, and the one that starts the pieces."""
        faces = self.face_kind(rooms.face_kinds) + self._boxes(rooms.faces) + self.profile(rooms.profiles.flatten(-2))
        return F.pad(faces, (0, 0, 0, 1)) + self._room(rooms)

    def read_pieces(self, room: Tensor, fields: Tensor, boxes: Tensor, anchors: Tensor, covered: Tensor) -> Tensor:
        """(rooms, pieces, width). `room` is the starting token; `anchors` are boxes, zero where not known."""
        described = self._fields(fields.index_fill(-1, fields.new_full((1,), ANCHOR), 0)).sum(-2)
        placed = self._boxes(boxes) + self.placed_from(self._boxes(anchors)) + self.cover(10 * covered[..., None])
        return room + described + placed

    def forward(self, tokens: Tensor, sees: Tensor, past: list[Tensor] | None = None) -> tuple[Tensor, list[Tensor]]:
        """The tokens' states, and the cache. `sees` (rooms, tokens, all tokens so far) masks the attention."""
        cache = []
        for number, layer in enumerate(self.layers):
            tokens, kv = layer(tokens, sees, past[number] if past else None)
            cache.append(kv)
        return self.norm(tokens), cache

    def _written(self, x: Tensor) -> Tensor:
        for block in self.writer:
            x = x + block(x)
        return F.layer_norm(x, x.shape[-1:])

    def _pointed(self, queries: Tensor, states: Tensor, there: Tensor) -> Tensor:
        return (queries @ self.key(states).mT / 4).float().masked_fill(~there, -1e4)

    def _anchored(self, states: Tensor, anchors: Tensor) -> Tensor:
        return self.anchor(states.gather(1, anchors[..., None].expand(-1, -1, states.shape[-1])))

    def surprise(self, state: Tensor, states: Tensor, there: Tensor, fields: Tensor) -> Tensor:
        """(rooms, pieces, fields): the cross-entropy of pieces written from `state` (rooms, pieces, width).

        An anchor is a token's number. `there` (rooms, pieces, tokens) says which tokens may be one.
        """
        told = self._fields(fields)
        anchored = self._anchored(states, fields[..., ANCHOR])[:, :, None].to(told.dtype)
        told = torch.cat([torch.zeros_like(anchored), told[:, :, :ANCHOR], anchored, told[:, :, TURN:-1]], 2)
        logits = torch.einsum("rpfw,fwv->rpfv", self._written(state[:, :, None] + told.cumsum(2)), self.heads)
        pointed = self._pointed(logits[:, :, ANCHOR], states, there)
        pointed = F.pad(pointed, (0, VALUES - pointed.shape[-1]), value=-1e4)[:, :, None]
        logits = torch.cat([logits[:, :, :ANCHOR].float(), pointed, logits[:, :, TURN:].float()], 2)
        return -logits.log_softmax(-1).gather(-1, fields[..., None])[..., 0]

    def propose(
        self, state: Tensor, states: Tensor, there: Tensor, kind_bias: Tensor, temperature: Tensor, luck: Tensor
    ) -> Tensor:
        """Ways to place the next piece of each room, all of one kind.

        `luck` (rooms, ways, fields) is uniform in [0, 1), and all that is random. The result has its shape.
        """
        count = luck.shape[1]
        x, fields = state, []
        for field in range(len(FIELDS)):
            logits = (self._written(x) @ self.heads[field]).float()
            if field == ANCHOR:
                logits = self._pointed(logits, states, there[:, None]).expand(-1, count, -1)
            logits = logits + kind_bias[:, None] if field == KIND else logits / temperature[:, None, None]
            chances = logits.softmax(-1)
            total = (chances * (chances > 0.03 * chances.amax(-1, keepdim=True))).cumsum(-1)
            value = (total <= 0.9999 * luck[:, : total.shape[1], field, None] * total[..., -1:]).sum(-1)
            x = x + (self._anchored(states, value) if field == ANCHOR else self.values(value + VALUES * field))
            fields.append(value.expand(-1, count))
        return torch.stack(fields, -1)
