"""How much surfels, taken as metres with Z up, look like a building that stands the right way up."""

import math

import numpy as np

from .directions import is_flat, is_upright
from .storeys import Storey, find_storeys
from .surfels import Surfels
from .voxels import cell_keys, first_with_key

BANDS = ("under", "floor", "seat", "table", "head", "high", "top")
BAND_STARTS = (-0.2, 0.15, 0.65, 1.15, 1.9)  # m above the floor. "top" is the last 0.3 m of a storey.

# Log odds for each cue. `python benchmarks/levelling.py --fit --scans 400` fits them to generated scans.
WEIGHTS: dict[str, float] = {
    "walls": 1.58,
    "storeys": 0.78,
    "level under": 0.83,
    "level floor": 0.26,
    "level seat": 0.35,
    "level table": 0.25,
    "level head": -1.62,
    "level high": -0.99,
    "level top": 0.07,
    "upright under": -0.11,
    "upright floor": -1.78,
    "upright seat": -0.05,
    "upright table": 0.29,
    "upright head": 0.18,
    "upright high": 0.32,
    "upright top": -0.11,
    "rough under": -0.5,
    "rough floor": -0.84,
    "rough seat": -0.17,
    "rough table": 1.26,
    "rough head": -1.0,
    "rough high": -0.2,
    "rough top": -0.4,
    "fifth 0": -1.81,
    "fifth 1": 2.5,
    "fifth 2": 0.82,
    "fifth 3": -0.33,
    "fifth 4": -0.84,
    "slender": -2.44,
}
LIKEST = 24.0  # With these weights, a true stance has a likeness of about 21.5, and one in twenty has more than this.


def likeness(seen: dict[str, float]) -> float:
    return seen["size"] + sum(weight * seen[name] for name, weight in WEIGHTS.items())


def cues(surfels: Surfels) -> dict[str, float]:
    """Mostly the log shares of level, upright and rough surface at each height, apart from the walls."""
    storeys = find_storeys(surfels)
    floors, tops = np.array([(storey.floor, storey.top) for storey in storeys]).T
    points = np.concatenate([surfels.centres, surfels.rough])
    storey = np.maximum(np.searchsorted(floors, points[:, 2] + 0.1) - 1, 0)
    height, clear = points[:, 2] - floors[storey], (tops - floors)[storey]
    band = np.where(height > clear - 0.3, len(BANDS) - 1, np.searchsorted(BAND_STARTS, height))
    flat, upright = (
        np.append(test(surfels.normals), np.zeros(len(surfels.rough), bool)) for test in (is_flat, is_upright)
    )

    # A column of the plan holds a wall if something stands in it both low and high.
    width = max(2 * float(np.median(surfels.areas)) ** 0.5, 0.25)
    column = first_with_key(cell_keys(np.column_stack([points[:, :2], storey * width]), width))
    low, high = (
        np.bincount(column[~flat & (height > start * clear) & (height < end * clear)], minlength=len(points)) > 0
        for start, end in ((0.1, 0.5), (0.62, 0.92))
    )
    walled = (low & high)[column] & ~flat

    seen = {"walls": math.log(walled.mean() + 0.02), "storeys": min(len(storeys) - 1.0, 1.0)}
    for name, chosen in (("level", flat), ("upright", upright & ~walled), ("rough", ~(flat | upright | walled))):
        shares = np.bincount(band[chosen], minlength=len(BANDS)) / len(points)
        seen |= {f"{name} {place}": math.log(share + 0.004) for place, share in zip(BANDS, shares, strict=True)}
    profile = np.bincount((height / clear * 5).clip(0, 4.9).astype(int)[~flat], minlength=5) / (~flat).sum()
    seen |= {f"fifth {index}": math.log(share + 0.02) for index, share in enumerate(profile)}
    narrowest = max(np.linalg.eigvalsh(np.cov(points.T[:2].compress(~flat, 1)))[0], 1e-6) ** 0.5 * 2.8
    seen["slender"] = float(np.clip(math.log(max(clear.mean(), 0.1) / narrowest), -0.7, 0.7))
    seen["size"] = float(np.mean([_height_odds(storey) for storey in storeys])) + 6 * min(math.log(narrowest / 1.5), 0)
    return seen


def _height_odds(storey: Storey) -> float:
    """Set by hand and not fitted, since real ceilings vary more than generated ones."""
    height = max(storey.top - storey.floor, 0.1)
    if height > 3.2:
        return -4.5 * math.log(height / 3.2)
    if storey.ceiling_area:
        return -250 * min(math.log(height / 2.2), 0) ** 2
    return -0.5 - 16 * min(math.log(height / 2.1), 0) ** 2  # Without a ceiling, walls may be cut short.
