"""Fast SceneScript: a raster encoder, a causal decoder, and heads that draft the tokens after the next."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from . import raster, script
from .unet import UNet, fourier

HEAD = 32  # channels of an attention head
WALL_MAPS = ("wall", "corner", "door", "window", "sill", "top")  # at 10 cm
BOX_MAPS = script.KINDS + 1 + 8  # at 20 cm: the kind or none; centre, dx, dy, cos, sin, width, depth, height

Pair = tuple[Tensor, Tensor]


@dataclass(frozen=True)
class ParserConfig:
    widths: tuple[int, ...] = (48, 96, 160, 192)
    depths: tuple[int, ...] = (1, 2, 1, 2)
    width: int = 192
    layers: int = 4
    heads: int = 12  # tokens predicted at once: the paper's n


@dataclass(frozen=True)
class Encoding:
    memory: list[Pair]  # each layer's keys and values, (batch, attention heads, cells, HEAD)
    fine: Tensor  # (batch, 128, 128, channels)
    coarse: Tensor  # (batch, 64, 64, channels)
    corner: tuple[int, int] = (0, 0)  # in bins, where the image shows only a part of the tile


def _norm(x: Tensor) -> Tensor:
    return F.layer_norm(x, x.shape[-1:])


def _split(x: Tensor) -> Tensor:
    return x.unflatten(-1, (-1, HEAD)).transpose(1, 2)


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

    def forward(self, x: Tensor, memory: Pair) -> Tensor:
        mixed = F.scaled_dot_product_attention(_split(self.query(_norm(x))), *memory)
        return x + self.out(mixed.transpose(1, 2).flatten(2))


class Layer(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.qkv, self.out = nn.Linear(width, 3 * width), _silent(width, width)
        self.look, self.think = CrossAttention(width), FeedForward(width)

    def forward(self, x: Tensor, memory: Pair, turns: Pair, cache: tuple[Tensor, Tensor, Tensor] | None) -> Tensor:
        """`cache` is this layer's (2, 1, heads, length, HEAD) keys and values, where x goes in it, and the mask."""
        qkv = self.qkv(_norm(x)).unflatten(-1, (3, -1, HEAD)).permute(2, 0, 3, 1, 4)
        q, k, v = torch.addcmul(qkv * turns[0], qkv.roll(HEAD // 2, -1), turns[1]).to(qkv.dtype)
        if cache is None:
            mixed = F.scaled_dot_product_attention(q, k, v, is_causal=True)
        else:
            store, places, mask = cache
            store[0].index_copy_(2, places, k)
            store[1].index_copy_(2, places, v)
            keys, values = store[..., : mask.shape[-1], :]
            mixed = F.scaled_dot_product_attention(q, keys, values, mask)
        return self.think(self.look(x + self.out(mixed.transpose(1, 2).flatten(2)), memory))


class Parser(nn.Module):
    Config = ParserConfig
    LONGEST = 1440  # tokens
    turns: Tensor
    grid: Tensor
    barred: Tensor
    following: Tensor
    back: Tensor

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
        self.confidence = nn.Sequential(nn.Linear(width, 64), nn.SiLU(), nn.Linear(64, 1))
        with torch.no_grad():  # numbers start out like their neighbours, and heat maps cold
            self.get_parameter("unet.head.bias")[:4] = self.box_maps.bias[-8] = -3
            self.tokens.weight[: script.NUMBERS] = fourier(torch.arange(script.NUMBERS), width, 5, 1000)
            self.spelling.weight.copy_(self.tokens.weight * 0.1)

        sin, cos = fourier(torch.arange(self.LONGEST), HEAD, 4, 8000).chunk(2, -1)
        rotary = torch.stack([torch.cat([cos, cos], -1), torch.cat([-sin, sin], -1)])
        still = torch.stack([torch.ones_like(rotary[0]), torch.zeros_like(rotary[0])])
        tables = {
            "turns": torch.stack([rotary, rotary, still], 1)[:, :, None, None],  # for queries and keys, not values
            "grid": fourier(torch.arange(script.NUMBERS), 64, 8, 1000),
            "barred": torch.where(script.ALLOWED, 0, -1e4),
            "following": script.FOLLOWING.clone(),
            "back": script.BACK.clone(),
        }
        for name, table in tables.items():
            self.register_buffer(name, table, persistent=False)

    def encode(self, image: Tensor, corner: tuple[int, int] = (0, 0)) -> Encoding:
        fine, coarse, cells, _ = (level.movedim(1, -1) for level in self.unet.pyramid(F.silu(self.stem(image))))
        xs, ys = (self.grid[start + 4 :: 8][: cells.shape[1]] for start in corner)
        places = torch.cat(torch.broadcast_tensors(xs[:, None], ys[None]), -1)
        memory = _norm(self.remember(_norm(cells)) + 2 * self.locate(places)).flatten(1, 2)
        parts = [_split(part) for part in self.keys(memory).chunk(2 * self.config.layers, -1)]
        return Encoding(list(zip(parts[::2], parts[1::2], strict=True)), _norm(fine), _norm(coarse), corner)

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
    ) -> Tensor:
        """Hidden states at the (n,) `places` of the (batch, length) `tokens`, whose (batch, n) `slots` are given.

        `cache` is every layer's store of keys and values, and the (n, used length) mask.
        """
        back = self.back[slots]
        x, y = (tokens.gather(1, (places - back + i * (back > 0))).clamp(max=script.NUMBERS - 1) for i in (0, 1))
        row = torch.arange(len(tokens), device=tokens.device)[:, None]
        # A token is also told what the encoder saw at its primitive's latest point.
        i, j = (
            ((v - start) >> 1).clamp(0, encoding.fine.shape[1] - 1)
            for v, start in zip((x, y), encoding.corner, strict=True)
        )
        there = [encoding.fine[row, i, j], encoding.coarse[row, i >> 1, j >> 1], self.grid[x], self.grid[y]]
        h = (
            self.tokens(tokens[:, places])
            + self.slots(slots)
            + self.touch(torch.cat(there, -1)) * (back > 0)[..., None]
        )
        cos, sin = self.turns[..., places, :]
        for index, (layer, memory) in enumerate(zip(self.layers, encoding.memory, strict=True)):
            h = layer(h, memory, (cos, sin), cache and (cache[0][index], places, cache[1]))
        return _norm(h)

    def logits(self, hidden: Tensor) -> Tensor:
        return F.linear(self.token_head(hidden), self.spelling.weight)

    def draft(self, encoding: Encoding, hidden: Tensor, count: int) -> Tensor:
        """(batch, n, width) -> (batch, n, count, width): the states that foretell the tokens after the next."""
        h = self.project(torch.addcmul(self.bias[:count], hidden[:, :, None], self.gain[:count]).flatten(1, 2))
        return _norm(self.reproject(self.glance(h, encoding.memory[-1]))).unflatten(1, (-1, count))
