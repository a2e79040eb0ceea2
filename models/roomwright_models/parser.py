"""Fast SceneScript: a raster encoder, a causal decoder, and heads that draft the tokens after the next.

Two things go beyond the paper, so that it learns from little training. The decoder sees the encoder's cells relative
to the primitive that it is writing, and it can give a coordinate by pointing at a cell.
"""

import math
from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from . import raster, script
from .unet import UNet, fourier

HEAD = 32  # channels of an attention head
WALL_MAPS = ("wall", "corner", "door", "window", "sill", "top")  # at 10 cm
BOX_MAPS = script.KINDS + 1 + 8  # at 20 cm: the kind or none; centre, dx, dy, cos, sin, width, depth, height
CELL = 8  # bins to a cell of the memory
STRIDE = 16  # bins to a cell of the UNet's coarsest level
POINTERS = 3  # sorts of point that a cell may hold: a wall's end, an opening, a box

Pair = tuple[Tensor, Tensor]


@dataclass(frozen=True)
class ParserConfig:
    widths: tuple[int, ...] = (32, 48, 96, 128)
    depths: tuple[int, ...] = (1, 1, 1, 1)
    width: int = 128
    layers: int = 3
    heads: int = 12  # tokens predicted at once: the paper's n


@dataclass(frozen=True)
class Encoding:
    memory: list[Pair]  # each layer's keys and values, (batch, attention heads, cells, HEAD)
    targets: Tensor  # (batch, attention heads * HEAD, cells) the keys that the pointer chooses among
    spots: Tensor  # (batch, 2, side, side, POINTERS * CELL) for each axis and cell, the chances of its bins
    fine: Tensor  # (batch, 128, 128, channels)
    coarse: Tensor  # (batch, 64, 64, channels)
    corner: tuple[int, int] = (0, 0)  # in bins, where the image shows only a part of the tile


def _norm(x: Tensor) -> Tensor:
    return F.layer_norm(x, x.shape[-1:])


def _split(x: Tensor) -> Tensor:
    return x.unflatten(-1, (-1, HEAD)).transpose(1, 2)


def _turned(x: Tensor, turns: Pair) -> Tensor:
    """Rotary position coding, with `turns` as `_turns` gives them."""
    return torch.addcmul(x * turns[0], x.roll(HEAD // 2, -1), turns[1]).to(x.dtype)


def _turns(phase: Tensor) -> Pair:
    cos, sin = phase.cos(), phase.sin()
    return torch.cat([cos, cos], -1), torch.cat([-sin, sin], -1)


def _frequencies(heads: int) -> Tensor:
    """(3, heads, HEAD / 2) radians a bin along x, y and the sweep. Five pairs of each head do not turn."""
    table = torch.zeros(3, heads, HEAD // 2)
    for axis, (first, count) in enumerate(((0, 3), (3, 3), (6, 5))):
        periods = torch.logspace(math.log10(20), math.log10(900), count * heads)
        table[axis, :, first : first + count] = math.tau / periods.view(count, heads).T
    return table


def _silent(inputs: int, outputs: int) -> nn.Linear:
    layer = nn.Linear(inputs, outputs)
    nn.init.zeros_(layer.weight)
    return layer


class FeedForward(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.up, self.down = nn.Linear(width, 3 * width), _silent(3 * width, width)

    def forward(self, x: Tensor) -> Tensor:
        return x + self.down(F.silu(self.up(_norm(x))))


class CrossAttention(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.query, self.out = nn.Linear(width, width), _silent(width, width)

    def forward(self, x: Tensor, memory: Pair, view: Pair) -> Tensor:
        mixed = F.scaled_dot_product_attention(_turned(_split(self.query(_norm(x))), view), *memory)
        return x + self.out(mixed.transpose(1, 2).flatten(2))


class Layer(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.qkv, self.out = nn.Linear(width, 3 * width), _silent(width, width)
        self.look, self.think = CrossAttention(width), FeedForward(width)

    def forward(
        self, x: Tensor, memory: Pair, view: Pair, turns: Pair, cache: tuple[Tensor, Tensor, Tensor] | None
    ) -> Tensor:
        """`cache` is this layer's (2, batch, heads, length, HEAD) keys and values, where x goes in it, and the mask."""
        qkv = self.qkv(_norm(x)).unflatten(-1, (3, -1, HEAD)).permute(2, 0, 3, 1, 4)
        q, k, v = _turned(qkv, turns)
        if cache is None:
            mixed = F.scaled_dot_product_attention(q, k, v, is_causal=True)
        else:
            store, places, mask = cache
            index = places[:, None, :, None].expand_as(k)
            store[0].scatter_(2, index, k)
            store[1].scatter_(2, index, v)
            keys, values = store[..., : mask.shape[-1], :]
            mixed = F.scaled_dot_product_attention(q, keys, values, mask)
        return self.think(self.look(x + self.out(mixed.transpose(1, 2).flatten(2)), memory, view))


class Parser(nn.Module):
    Config = ParserConfig
    LONGEST = 1440  # tokens
    turns: Tensor
    grid: Tensor
    allowed: Tensor
    masks: Tensor
    mask_of_slot: Tensor
    following: Tensor
    back: Tensor
    axis: Tensor
    steers: Tensor
    frequencies: Tensor

    def __init__(self, config: ParserConfig) -> None:
        super().__init__()
        self.config, width, (fine, coarse, cells, _) = config, config.width, config.widths
        self.stem = nn.Conv2d(raster.CHANNELS, 64, 2, 2)
        self.unet = UNet(64, len(WALL_MAPS), config.widths, config.depths)
        self.box_maps = nn.Linear(coarse, BOX_MAPS)
        self.remember, self.locate = nn.Linear(cells, width), nn.Linear(128, width)
        self.keys = nn.Linear(width, 2 * width * config.layers)
        self.touch = nn.Linear(fine + coarse + 128, width)
        self.tokens, self.slots = nn.Embedding(script.VOCABULARY, width), nn.Embedding(len(script.BACK), width)
        self.layers = nn.ModuleList(Layer(width) for _ in range(config.layers))
        # All heads share one projection block and one token head. Each has only a gain and a bias of its own.
        self.gain = nn.Parameter(torch.ones(config.heads - 1, width) + 0.3 * torch.randn(config.heads - 1, width))
        self.bias = nn.Parameter(0.5 * torch.randn(config.heads - 1, width))
        self.project, self.glance, self.reproject = FeedForward(width), CrossAttention(width), FeedForward(width)
        self.token_head = nn.Sequential(nn.Linear(width, 2 * width), nn.SiLU(), nn.Linear(2 * width, width))
        self.spelling = nn.Embedding(script.VOCABULARY, width)
        self.aim, self.targets = nn.Linear(width, width), nn.Linear(width, width)
        self.spots, self.gate = nn.Linear(cells, 2 * POINTERS * CELL), nn.Linear(width, 2 * POINTERS + 1)
        self.confidence = nn.Sequential(nn.Linear(width, 64), nn.SiLU(), nn.Linear(64, 1))
        with torch.no_grad():  # numbers start out like their neighbours, and heat maps cold
            self.get_parameter("unet.head.bias")[:4] = self.box_maps.bias[-8] = -3
            self.tokens.weight[: script.NUMBERS] = fourier(torch.arange(script.NUMBERS), width, 5, 1000)
            self.targets.bias.fill_(1.0)  # so that place alone can draw the pointer
            self.keys.bias.fill_(0.5)
            self.spelling.weight.copy_(self.tokens.weight * 0.1)

        periods = torch.logspace(math.log10(4), math.log10(8000), HEAD // 2)
        rotary = torch.stack(_turns(torch.arange(self.LONGEST)[:, None] * math.tau / periods))
        still = torch.stack([torch.ones_like(rotary[0]), torch.zeros_like(rotary[0])])
        tables = {
            "turns": torch.stack([rotary, rotary, still], 1),  # for queries and keys, not values
            "grid": fourier(torch.arange(script.NUMBERS), 64, 8, 1000),
            "allowed": script.ALLOWED.float(),
            "masks": script.MASKS.float(),
            "mask_of_slot": script.MASK_OF_SLOT.clone(),
            "following": script.FOLLOWING.clone(),
            "back": script.BACK.clone(),
            "steers": script.STEERS.clone(),
            "axis": script.AXIS.clone(),
            "frequencies": _frequencies(width // HEAD),
        }
        for name, table in tables.items():
            self.register_buffer(name, table, persistent=False)

    def encode(self, image: Tensor, corner: tuple[int, int] = (0, 0)) -> Encoding:
        """`image` shows the tile from the bin `corner` on. Its sides are multiples of STRIDE."""
        fine, coarse, cells, _ = (_norm(level.movedim(1, -1)) for level in self.unet.pyramid(F.silu(self.stem(image))))
        xs, ys = (
            start + CELL // 2 + CELL * torch.arange(count, device=image.device)
            for start, count in zip(corner, cells.shape[1:3], strict=True)
        )
        x, y = (v.flatten() for v in torch.meshgrid(xs, ys, indexing="ij"))
        places = torch.cat([self.grid[x], self.grid[y]], -1)
        memory = _norm(self.remember(cells.flatten(1, 2)) + self.locate(places))
        view = self.view(torch.stack([x, x, y], -1)[None])
        parts = [_split(part) for part in self.keys(memory).chunk(2 * self.config.layers, -1)]
        pairs = [(_turned(keys, view), values) for keys, values in zip(parts[::2], parts[1::2], strict=True)]
        targets = _turned(_split(self.targets(memory)), view).mT.flatten(1, 2)
        spots = self.spots(cells).unflatten(-1, (2, POINTERS, CELL)).softmax(-1).flatten(-2).movedim(3, 1)
        side = max(cells.shape[1:3])
        spots = F.pad(spots, (0, 0, 0, side - len(ys), 0, side - len(xs)))  # square, so that the axes share one product
        spots = torch.stack([spots[:, 0], spots[:, 1].transpose(1, 2)], 1)
        return Encoding(pairs, targets, spots, fine, coarse, corner)

    def view(self, anchors: Tensor) -> Pair:
        """The turns of attention from (batch, n, 3) anchors: the latest x, and the x and y where a primitive starts."""
        latest, x, y = anchors[:, None, :, :, None].float().unbind(3)
        along_x, along_y, along_sweep = self.frequencies[:, :, None]
        return _turns(latest * along_x + y * along_y + (x + script.SWEEP * y) * along_sweep)

    def maps(self, encoding: Encoding) -> Pair:
        """The dense WALL_MAPS and BOX_MAPS, channels last. They speed up learning, and vet what is decoded."""
        return self.unet.head(encoding.fine.movedim(-1, 1)).movedim(1, -1), self.box_maps(encoding.coarse)

    def decode(
        self,
        encoding: Encoding,
        tokens: Tensor,
        slots: Tensor,
        places: Tensor,
        cache: tuple[Tensor, Tensor] | None = None,
    ) -> tuple[Tensor, Pair]:
        """Hidden states and their views at the `places` of the (batch, length) `tokens`, with (batch, n) `slots`.

        `places` is (n,) or (batch, n). `cache` is every layer's keys and values, and a (batch, 1, n, used length) mask.
        """
        back, places = self.back[slots], places.expand_as(slots)
        fed = tokens.gather(1, places)
        x, y = (tokens.gather(1, (places - back + i * (back > 0))).clamp(max=script.NUMBERS - 1) for i in (0, 1))
        row = torch.arange(len(tokens), device=tokens.device)[:, None]
        # A token is also told what the encoder saw at its primitive's latest point.
        i, j = (
            ((v - start) >> 1).clamp(0, count - 1)
            for v, start, count in zip((x, y), encoding.corner, encoding.fine.shape[1:3], strict=True)
        )
        there = [encoding.fine[row, i, j], encoding.coarse[row, i >> 1, j >> 1], self.grid[x], self.grid[y]]
        h = self.tokens(fed) + self.slots(slots) + self.touch(torch.cat(there, -1)) * (back > 0)[..., None]
        parts = torch.where(tokens == script.PART, torch.arange(tokens.shape[1], device=tokens.device), 0)
        start = parts.cummax(1).values.gather(1, (places - 3).clamp(min=0))
        x, y = (tokens.gather(1, (start + i) * (start > 0)) * (start > 0) for i in (2, 3))
        view = self.view(torch.stack([torch.where(self.axis[slots] == 1, fed, x), x, y], -1))
        cos, sin = self.turns[:, :, places[:, None]]
        for index, (layer, memory) in enumerate(zip(self.layers, encoding.memory, strict=True)):
            h = layer(h, memory, view, (cos, sin), cache and (cache[0][index], places, cache[1]))
        return _norm(h), view

    def predict(self, encoding: Encoding, hidden: Tensor, view: Pair) -> Pair:
        """The token head: (batch, n, VOCABULARY) chances of the tokens, and (batch, n, cells) of the pointer's cell."""
        aim = _turned(_split(self.aim(hidden)), view).transpose(1, 2).flatten(2)
        cells = (aim @ encoding.targets * 0.125).float().softmax(-1)
        side, (columns, rows) = encoding.spots.shape[2], (count * 2 // CELL for count in encoding.fine.shape[1:3])
        grid = F.pad(cells.unflatten(-1, (columns, rows)), (0, side - rows, 0, side - columns))
        # (batch, axis, cells along it, n, POINTERS * CELL): the other axis is summed out.
        bins = torch.stack([grid.movedim(1, 2), grid.permute(0, 3, 1, 2)], 1) @ encoding.spots
        gate = self.gate(hidden).float().softmax(-1)
        shares = gate[..., 1:].unflatten(-1, (2, POINTERS)).transpose(1, 2)[:, :, None, :, :, None]
        pointed = (bins.unflatten(-1, (POINTERS, CELL)) * shares).sum(-2).transpose(2, 3).flatten(3)
        chances = F.linear(self.token_head(hidden), self.spelling.weight).float().softmax(-1) * gate[..., :1]
        for axis, start in enumerate(encoding.corner):
            chances = chances + F.pad(pointed[:, axis], (start, script.VOCABULARY - start - pointed.shape[-1]))
        return chances + 1e-9, cells

    def draft(self, encoding: Encoding, hidden: Tensor, view: Pair, count: int) -> tuple[Tensor, Pair]:
        """For each of n states, the `count` that foretell the tokens after the next: (batch, n * count, width)."""
        h = self.project(torch.addcmul(self.bias[:count], hidden[:, :, None], self.gain[:count]).flatten(1, 2))
        cos, sin = (turn.repeat_interleave(count, 2) for turn in view)
        return _norm(self.reproject(self.glance(h, encoding.memory[-1], (cos, sin)))), (cos, sin)
