"""Floors and ceilings of an upright scan in metres."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from .directions import is_upright, planes
from .surfels import Surfels

LOWEST_CEILING = 1.9  # m
THICKEST_SLAB = 1.6  # m, from a ceiling to the floor above, with ducts between


@dataclass(frozen=True)
class Storey:
    floor: float
    top: float  # the ceiling, or where the walls end
    floor_area: float  # m² seen
    ceiling_area: float  # m² seen; 0 where there is no ceiling


def wall_span(surfels: Surfels) -> tuple[float, float]:
    """The heights between which the walls stand, in any unit, without a thin tail of outliers at either end."""
    upright = is_upright(surfels.normals)
    heights, step = surfels.centres[upright, 2], surfels.cell / 2
    bins = ((heights - heights.min()) / step).astype(int)
    density = ndimage.uniform_filter1d(np.bincount(bins, surfels.areas[upright]), 3, mode="constant")
    dense = np.flatnonzero(density > 0.12 * np.median(density[bins]))
    # A patch is flat only some way from a wall's edge.
    return heights.min() + (dense[0] - 1) * step, heights.min() + (dense[-1] + 2) * step


def _level_planes(surfels: Surfels) -> tuple[np.ndarray, np.ndarray]:
    """Their heights and areas. Rough points count too, less what they have at every height: a thin slab is rough."""
    chosen = ~is_upright(surfels.normals)
    heights = np.concatenate([surfels.centres[chosen, 2], surfels.rough[:, 2]])
    if not len(heights):
        return np.empty(0), np.empty(0)
    weights = np.concatenate([surfels.areas[chosen], np.full(len(surfels.rough), np.median(surfels.areas))])
    return planes(heights, weights, 0.07, above_background=True)


def find_storeys(surfels: Surfels) -> list[Storey]:
    """From the bottom up. There is always one, though its floor may be only where the walls begin."""
    bottom, top = wall_span(surfels)
    places, areas = _level_planes(surfels)
    largest, reach = areas.max(initial=0), 0.3 + surfels.cell

    def plane(low: float, high: float, least: float) -> tuple[float, float] | None:
        """The largest between two heights, if it has `least` of the area of the largest of all."""
        inside = np.where((places >= low) & (places <= high) & (areas >= least * largest), areas, 0)
        return (float(places[inside.argmax()]), float(inside.max())) if inside.any() else None

    storeys: list[Storey] = []
    floor = (
        plane(bottom - 2 * reach, bottom + 0.3, 0.15)
        or plane(bottom, min(bottom + 1.5, top - LOWEST_CEILING), 0.7)  # Stairs lead down from it.
        or plane(bottom - reach, bottom + 0.2, 0.02)
        or (bottom, 0.0)
    )
    while True:
        z, area = floor
        # A slab has headroom both below and above it, and covers much of the building.
        slabs = places[(places >= z + LOWEST_CEILING) & (places <= top - 1.5) & (areas >= 0.2 * largest)]
        under = plane(slabs[0], slabs[0] + 0.12, 0) if len(slabs) else None
        if not under:
            break
        above = plane(under[0] + 0.12, min(under[0] + THICKEST_SLAB, top - 1.4), 0.12)
        if not above and (under[1] < 0.5 * largest or top - under[0] < LOWEST_CEILING):
            break
        floor = above or under  # Only one face of a slab may have been seen.
        ceiling = plane(under[0], floor[0] - 0.1, 0) or under
        storeys.append(Storey(z, ceiling[0], area, ceiling[1]))
    highest = plane(z + LOWEST_CEILING, top + 2 * reach, 0.14) or plane(max(top - 0.2, z + 0.5), top + reach, 0.3)
    ceiling = highest or (top, 0.0)
    if ceiling[1] < 0.25 * largest and ceiling[0] < top - 0.45:  # the tops of wardrobes
        ceiling = top, 0.0
    return [*storeys, Storey(z, ceiling[0], area, ceiling[1])]
