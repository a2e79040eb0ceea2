"""Which way is up, and what the unit is: of all pairs, the one most like a furnished building wins."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np

from .directions import is_flat, is_upright, straightening, vertical, wall_direction
from .likeness import LIKEST, cues, likeness
from .storeys import find_storeys, wall_span
from .surfels import Surfels

# The rotation that takes each axis to +Z, and the log odds that a file has it up, and down.
# Photogrammetry and splats often have Y down.
UPS = {
    "z": (np.eye(3), 0.0, -3.0),
    "y": (np.array([[1.0, 0, 0], [0, 0, -1], [0, 1, 0]]), -0.7, -2.2),
    "x": (np.array([[0.0, 1, 0], [0, 0, 1], [1, 0, 0]]), -2.0, -4.0),
}
UPSIDE_DOWN = np.diag([1.0, -1, -1])
# Metres in each unit, its name, and its log odds.
UNITS = {
    "m": (1.0, "metres", 0.0),
    "cm": (0.01, "centimetres", -0.5),
    "mm": (0.001, "millimetres", -0.5),
    "in": (0.0254, "inches", -1.8),
    "ft": (0.3048, "feet", -1.5),
}
AS_SAVED_ODDS = 1.0  # on top, for metres with Z up
NO_UNIT_ODDS = -5.0
USUAL_CEILING = 2.6  # m
MOST_TILT = math.radians(20)


@dataclass(frozen=True)
class Stance:
    up: str  # "z", "-y", ...
    axes: np.ndarray  # (3, 3): takes that axis to +Z
    tilt: np.ndarray  # (3, 3): then takes the true vertical to +Z
    scale: float  # metres in a unit of the file
    unit: str  # a key of UNITS, or "" where the scale comes from the ceiling's height or from the user
    prior: float  # log odds, from what files are usually like
    cues: dict[str, float]

    @property
    def odds(self) -> float:
        return self.prior + likeness(self.cues)


def stances(surfels: Surfels, up: str | None, scale: float | None, likest: float = LIKEST) -> list[Stance]:
    """The ways in which the surfels could be a building, within what the user has fixed, and the likeliest first.

    Those are passed over that would not win even with a likeness of `likest`.
    """
    found: list[Stance] = []

    def hopeful(*priors: float) -> bool:
        return all(sum(priors) + likest > stance.odds for stance in found)

    for axis, (axes, up_odds, down_odds) in UPS.items():
        if (up and up[-1] != axis) or not hopeful(up_odds):
            continue
        plumb = vertical(surfels.transformed(axes))
        if plumb[2] < math.cos(MOST_TILT) or not _has_walls(surfels.transformed(straightening(plumb) @ axes)):
            continue
        # Most scanners know gravity, so a tilt of more than a degree or two is evidence against an axis.
        odds = -min(math.degrees(math.acos(min(plumb[2], 1.0))) / 1.5, 1.2)
        for name, flip, prior in ((axis, np.eye(3), odds + up_odds), (f"-{axis}", UPSIDE_DOWN, odds + down_odds)):
            if up not in (None, name) or not hopeful(prior):
                continue
            tilt = straightening(flip @ plumb * flip[2, 2])
            upright = surfels.transformed(tilt @ flip @ axes)
            for unit, metres, unit_odds in _scales(upright, scale, partial(hopeful, prior)):
                seen = cues(upright.transformed(np.eye(3), metres))
                unit_odds += AS_SAVED_ODDS * (name == "z" and metres == 1)
                found.append(Stance(name, flip @ axes, tilt, metres, unit, prior + unit_odds, seen))
    return sorted(found, key=lambda stance: -stance.odds)


def _has_walls(surfels: Surfels) -> bool:
    """Whether most of the surface is level or plumb, and faces more than one way. Terrain and statues fail."""
    share = surfels.areas / surfels.areas.sum()
    flat, upright = is_flat(surfels.normals), is_upright(surfels.normals)
    heading = wall_direction(surfels)
    along = np.abs(surfels.normals[:, :2] @ [math.cos(heading), math.sin(heading)])
    ways = sorted([share[flat].sum(), share[upright & (along > 0.87)].sum(), share[upright & (along < 0.5)].sum()])
    square = share[flat | upright].sum()
    # Hills seen from the side are half upright, but have nothing level.
    return square > (0.5 if share[flat].sum() > 0.03 else 0.85) and share[upright].sum() > 0.06 and ways[1] > 0.03


def _scales(
    surfels: Surfels, scale: float | None, hopeful: Callable[[float], bool]
) -> Iterator[tuple[str, float, float]]:
    """Each unit's key, its metres and its log odds."""
    if scale:
        yield "", scale, 0.0
        return
    bottom, top = wall_span(surfels)
    for unit, (metres, _, odds) in UNITS.items():
        if 1.0 < (top - bottom) * metres < 150 and surfels.cell * metres < 1.0 and hopeful(odds):
            yield unit, metres, odds
    for count in (1, 2, 3) if hopeful(NO_UNIT_ODDS) else ():
        rough = (count * (USUAL_CEILING + 0.3) - 0.3) / (top - bottom)
        storeys = find_storeys(surfels.transformed(np.eye(3), rough))
        if len(storeys) == count:
            yield "", rough * USUAL_CEILING / (storeys[0].top - storeys[0].floor), NO_UNIT_ODDS
