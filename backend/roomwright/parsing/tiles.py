"""Runs the parser over one storey, in overlapping tiles, and gathers what it proposes."""

import math
import time
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise, product

import numpy as np
import torch

from roomwright_models import decoding, raster, script
from roomwright_models.devices import mixed_precision
from roomwright_models.parser import Parser

from .maps import Maps
from .points import PointGrid
from .proposals import Proposals

OVERLAP = 3.0  # m, at least
FEWEST_POINTS = 300  # off the floor and ceiling, for a tile to be worth parsing

Stats = defaultdict[str, float]


@dataclass(frozen=True)
class Tile:
    corner: np.ndarray  # (2,) its lowest x and y
    core: np.ndarray  # (2, 2) the low and high corner of the part that it answers for


def cover(grid: PointGrid, top: float) -> list[Tile]:
    """Tiles over everything that stands upright."""
    upright = grid.points.T[:2].compress((grid.points[:, 2] > 0.2) & (grid.points[:, 2] < top - 0.15), 1).T
    if len(upright) < FEWEST_POINTS:
        return []
    axes = [_along(*np.quantile(column[:: len(column) // 20_000 + 1], [0.0005, 0.9995])) for column in upright.T]
    tiles = [Tile(np.array([x, y]), np.array([xs, ys]).T) for (x, xs), (y, ys) in product(*axes)]
    if len(tiles) == 1:
        return tiles
    counts = np.histogramdd(upright, [[-math.inf] + [span[1] for _, span in axis] for axis in axes])[0]
    return [tile for tile, count in zip(tiles, counts.flat, strict=True) if count >= FEWEST_POINTS / 2]


def _along(low: float, high: float) -> list[tuple[float, tuple[float, float]]]:
    """Each tile's start and core on one axis."""
    spare = high - low + 0.3 - script.TILE
    if spare <= 0:
        return [((low + high - script.TILE) / 2, (-math.inf, math.inf))]
    starts = np.linspace(low - 0.5, high + 0.5 - script.TILE, math.ceil((spare + 0.7) / (script.TILE - OVERLAP)) + 1)
    borders = [-math.inf, *(starts[:-1] + starts[1:] + script.TILE) / 2, math.inf]
    return list(zip(starts, pairwise(borders), strict=True))


@torch.inference_mode()
def propose(
    model: Parser, grid: PointGrid, top: float, tile: Tile, mode: str, stats: Stats, heads: int | None = None
) -> tuple[Proposals, Maps]:
    """What the decoder writes for a tile, and the dense maps, both in the tile's own frame. Adds to `stats`."""
    device = model.grid.device
    points = grid.within(tile.corner, tile.corner + script.TILE) - np.array([*tile.corner, 0], np.float32)
    if len(points) > raster.MOST_POINTS:
        points = points[np.random.default_rng(0).choice(len(points), raster.MOST_POINTS, replace=False, shuffle=False)]
    plain = torch.from_numpy(points).to(device)
    mirrored = torch.cat([script.TILE - plain[:, [1, 0]], plain[:, 2:]], 1)
    with mixed_precision(device):
        encoding, other = (model.encode(raster.rasterise(v[None], v.new_tensor([top]))) for v in (plain, mirrored))
        (walls, boxes), (second, _) = model.maps(encoding), model.maps(other)
    # The maps of the mirror image make other mistakes, so the mean of the two makes fewer.
    walls = (walls + second.flip(1, 2).transpose(1, 2)) / 2
    maps = Maps(*(values[0].float().cpu().numpy() for values in (walls, boxes)))
    began = time.perf_counter()
    tokens, passes = decoding.decode(model, encoding, mode, heads)
    stats["decode_seconds"] += time.perf_counter() - began
    stats["tokens"] += len(tokens) + 1
    stats["decoder_passes"] += passes
    return Proposals.from_script(script.read(tokens)), maps


def survey(model: Parser, grid: PointGrid, top: float, mode: str, stats: Stats) -> Iterator[tuple[float, Proposals]]:
    """For each tile, the share of the storey that is done, and the vetted proposals in its core."""
    tiles = cover(grid, top)
    for done, tile in enumerate(tiles, 1):
        decoded, maps = propose(model, grid, top, tile, mode, stats)
        yield done / len(tiles), maps.reviewed(decoded).shifted(tile.corner).within(tile.core)
