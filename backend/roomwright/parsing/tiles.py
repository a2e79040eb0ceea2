"""Runs the parser over one storey, in overlapping tiles, and gathers what it proposes."""

import math
import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise, product

import numpy as np
import torch

from roomwright_models import decoding, raster, script
from roomwright_models.devices import mixed_precision
from roomwright_models.parser import STRIDE, Encoding, Parser

from .maps import Maps
from .points import PointGrid
from .proposals import Proposals

OVERLAP = 3.0  # m, at least
MARGIN = 0.5  # m around the building, at least
BATCH = 4  # tiles: a pass is so small that its calls cost more than its arithmetic
FEWEST_POINTS = 300  # off the floor and ceiling, for a tile to be worth parsing

Stats = defaultdict[str, float]


@dataclass(frozen=True)
class Tile:
    corner: np.ndarray  # (2,) its lowest x and y
    sides: tuple[int, int]  # in bins: a small building does not fill the parser's square
    core: np.ndarray  # (2, 2) the low and high corner of the part that it answers for


def survey(
    model: Parser, grid: PointGrid, top: float, mode: str, stats: Stats, heads: int | None = None
) -> Iterator[tuple[float, Proposals, Proposals]]:
    """For each tile: the share of the storey that is done, what was decoded in its core, and that after vetting."""
    tiles = cover(grid, top)
    for first in range(0, len(tiles), BATCH):
        batch = tiles[first : first + BATCH]
        encoding, all_maps = _encoded(model, grid, top, batch)
        began = time.perf_counter()
        scripts = decoding.decode(model, encoding, mode, heads)
        stats["decode_seconds"] += time.perf_counter() - began
        for done, (tile, maps, (tokens, passes)) in enumerate(zip(batch, all_maps, scripts, strict=True), first + 1):
            stats["tokens"] += len(tokens) + 1
            stats["decoder_passes"] += passes
            decoded = Proposals.from_script(script.read(tokens))
            raw, vetted = (found.shifted(tile.corner).within(tile.core) for found in (decoded, maps.reviewed(decoded)))
            yield done / len(tiles), raw, vetted


def cover(grid: PointGrid, top: float) -> list[Tile]:
    """Tiles over everything that stands upright."""
    z = grid.points[:, 2]
    upright = grid.points.T[:2].compress((z > 0.2) & (z < top - 0.15), 1)
    if upright.shape[1] < FEWEST_POINTS:
        return []
    axes = [_along(*np.quantile(row[:: len(row) // 20_000 + 1], [0.0005, 0.9995])) for row in upright]
    tiles = [Tile(np.array([x, y]), (w, d), np.array([xs, ys]).T) for (x, w, xs), (y, d, ys) in product(*axes)]
    if len(tiles) == 1:
        return tiles
    counts = np.histogramdd(upright.T, [[-math.inf] + [core[1] for *_, core in axis] for axis in axes])[0]
    return [tile for tile, count in zip(tiles, counts.flat, strict=True) if count >= FEWEST_POINTS / 2]


def _along(low: float, high: float) -> list[tuple[float, int, tuple[float, float]]]:
    """Each tile's start, side and core on one axis: as few tiles as will do, and those as small."""
    span = high - low + 2 * MARGIN
    count = 1 if span - MARGIN <= script.TILE else math.ceil((span - OVERLAP) / (script.TILE - OVERLAP))
    needed = (span + (count - 1) * OVERLAP) / count / script.BIN
    bins = min(math.ceil(needed / STRIDE) * STRIDE, script.NUMBERS)
    side = bins * script.BIN
    starts = np.linspace(low - MARGIN, high + MARGIN - side, count) if count > 1 else np.array([low + high - side]) / 2
    borders = [-math.inf, *(starts[:-1] + starts[1:] + side) / 2, math.inf]
    return [(start, bins, core) for start, core in zip(starts, pairwise(borders), strict=True)]


@torch.inference_mode()
def _encoded(model: Parser, grid: PointGrid, top: float, tiles: Sequence[Tile]) -> tuple[Encoding, list[Maps]]:
    """Both in each tile's own frame."""
    device = model.grid.device
    images = torch.cat([_image(grid, top, tile, device) for tile in tiles])
    with mixed_precision(device):
        encoding = model.encode(images)
        walls, boxes = (values.float().cpu().numpy() for values in model.maps(encoding))
    return encoding, list(map(Maps, walls, boxes))


def _image(grid: PointGrid, top: float, tile: Tile, device: torch.device) -> torch.Tensor:
    # A CUDA graph has fixed shapes.
    sides = (script.NUMBERS, script.NUMBERS) if device.type == "cuda" else tile.sides
    rows = grid.within(tile.corner, tile.corner + np.multiply(tile.sides, script.BIN)).T
    if (share := raster.MOST_POINTS / rows.shape[1]) < 1:
        rows = rows.compress(np.random.default_rng(0).random(rows.shape[1], np.float32) < share, 1)
    points = torch.from_numpy(rows - np.array([*tile.corner, 0], np.float32)[:, None]).to(device).T
    return raster.rasterise(points[None], points.new_tensor([top]), sides)
