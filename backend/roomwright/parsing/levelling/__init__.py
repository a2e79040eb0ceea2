"""Brings a scan as it was saved into the frame that the parser knows: metres, Z up, main walls on the axes."""

import math
from dataclasses import dataclass

import numpy as np

from ...core.errors import InputError
from ...core.layout import upright_pose
from .directions import main_direction, squaring, straightening, wall_direction
from .stance import UNITS, UPS, USUAL_CEILING, Stance, stances
from .storeys import find_storeys, wall_span
from .surfels import FIRST_SAMPLE, Surfels, find_surfels, sample
from .voxels import CHUNK, crowding, thinned

__all__ = ["Levelled", "checked_scale", "checked_up", "level", "main_direction"]

FEWEST_POINTS = 200
VOXEL = 0.02  # m
FINE_CELL = 0.15  # m
WIDEST = 2000.0  # m
LEVEL_ENOUGH = math.radians(0.1)  # A smaller tilt is left in, so that a level scan keeps its exact coordinates.
MARGIN = np.array([2.0, 2.0, 0.7])  # m kept around the flat surfaces


@dataclass(frozen=True, eq=False)
class Levelled:
    """`layout.moved(angle, shift)` takes a layout of `points` to the scan's own heading and position."""

    points: np.ndarray  # (n, 3) float32, about one in each 2 cm voxel. The lowest floor is at z = 0.
    kept: np.ndarray  # (n,) their indices in the input
    storeys: tuple[tuple[float, float | None], ...]  # each floor's and ceiling's z, from the bottom up
    angle: float
    shift: tuple[float, float, float]
    notes: tuple[str, ...]
    up: str  # the input's up axis
    scale: float  # metres in one unit of the input


def level(points: np.ndarray, up: str | None = None, unit: str | float | None = None) -> Levelled:
    """`up` is an axis such as "y" or "-z"; `unit` is m, cm, mm, in, ft or a number of metres. Both can be found."""
    up, scale = checked_up(up), checked_scale(unit)
    some = sample(points, FIRST_SAMPLE)
    if len(some) < FEWEST_POINTS:
        raise InputError(f"The scan holds no room: it has only {len(some):,} usable points.")
    origin = np.median(some[:: len(some) // 4000 + 1], 0)
    surfels = find_surfels(points, origin)
    ranked = _ranked_stances(surfels, some - origin, up, scale)
    # Coarse surfels blur the two faces of a slab into one lump, so look closer where there may be storeys.
    tall = [s.scale for s in ranked if s.odds > ranked[0].odds - 3 and np.ptp(wall_span(_upright(surfels, s))) > 4.4]
    if tall and surfels.cell * max(tall) > FINE_CELL and len(points) > FIRST_SAMPLE:
        surfels = find_surfels(points, origin, FINE_CELL / max(tall))
        ranked = _ranked_stances(surfels, some - origin, up, scale)
    stance = ranked[0]

    rough = upright_pose(-wall_direction(_upright(surfels, stance)), (0, 0, 0))[:3, :3] @ stance.tilt
    aligned = squaring(surfels.transformed(rough @ stance.axes, stance.scale)) @ rough
    tilt = math.acos(min(aligned[2, 2], 1.0))
    straighten = straightening(aligned[2]) if tilt > LEVEL_ENOUGH else np.eye(3)
    turned = aligned @ straighten.T
    angle = math.atan2(turned[0, 1], turned[0, 0])
    rotation = upright_pose(-angle, (0, 0, 0))[:3, :3] @ straighten @ stance.axes
    surfels = surfels.transformed(rotation, stance.scale)
    if np.ptp(surfels.centres, axis=0).max() > WIDEST:
        raise InputError(f"The scan is more than {WIDEST:,.0f} m wide. Check its unit, or cut it into parts.")

    box = surfels.centres.min(0) - MARGIN, surfels.centres.max(0) + MARGIN
    inside, placed, unreadable = _cropped(points, origin, rotation * stance.scale, *box)
    middle = np.array([column.mean(dtype=float) for column in placed.T])
    storeys = _measured_storeys(surfels, placed[:: -(-len(placed) // 100_000), 2])
    centre = np.array([*middle[:2], storeys[0][0]])
    placed -= centre.astype(np.float32)
    cropped = len(points) - unreadable - len(inside)
    kept = thinned(placed, VOXEL)
    placed, inside = placed.T.take(kept, 1).T, inside[kept]
    company = crowding(placed, 0.8)
    lonely = company < np.clip(0.01 * np.median(company[::16]), 3, 6)

    # A tilt is taken out about the scan's middle, which so keeps its place.
    shift = stance.axes @ (origin * stance.scale + rotation.T @ middle) + (0, 0, centre[2] - middle[2])
    notes = _notes(stance, scale, tilt, angle, len(storeys), cropped + int(lonely.sum()), unreadable)
    heights = tuple((floor - centre[2], None if ceiling is None else ceiling - centre[2]) for floor, ceiling in storeys)
    return Levelled(
        placed.T.compress(~lonely, 1).T,
        inside[~lonely],
        heights,
        angle,
        tuple(shift.tolist()),
        notes,
        stance.up,
        stance.scale,
    )


def checked_up(up: str | None) -> str | None:
    name = (up or "auto").lower().removeprefix("+")
    if name != "auto" and name.removeprefix("-") not in UPS:
        raise InputError(f"The up axis must be x, y, z, -x, -y or -z, not '{up}'.")
    return None if name == "auto" else name


def checked_scale(unit: str | float | None) -> float | None:
    name = str("auto" if unit in (None, "") else unit).lower()
    name = {"inch": "in", "foot": "ft"}.get(name, name)
    if name == "auto":
        return None
    if name in UNITS:
        return UNITS[name][0]
    try:
        if 0 < float(name) < math.inf:
            return float(name)
    except ValueError:
        pass
    raise InputError(f"The unit must be {', '.join(UNITS)} or a number of metres, not '{unit}'.")


def _upright(surfels: Surfels, stance: Stance) -> Surfels:
    return surfels.transformed(stance.tilt @ stance.axes, stance.scale)


def _ranked_stances(surfels: Surfels, points: np.ndarray, up: str | None, scale: float | None) -> list[Stance]:
    """The likeliest first. Raises InputError if the scan holds no room."""
    if surfels.flatness < 0.1 or len(surfels.areas) < 30:
        line = np.linalg.eigvalsh(np.cov(points.T))
        cause = "all its points lie on a line" if line[1] <= 1e-5 * line[2] else "its points form no flat surfaces"
        raise InputError(f"The scan holds no room: {cause}.")
    ranked = stances(surfels, up, scale)
    if not ranked:
        raise InputError(f"The scan holds no room: no walls stand upright in it{f' with {up} up' if up else ''}.")
    upright = _upright(surfels, ranked[0])
    size = np.ptp(upright.centres, axis=0)
    if scale and not (size.min() > 0.8 and surfels.cell * scale < 1.5):
        raise InputError(
            f"The scan holds no room in that unit: it would measure {' x '.join(f'{s:.3g}' for s in size)} m."
        )
    if not scale and not (ranked[0].unit and size[2] > 1.9) and _is_bare_box(upright):
        raise InputError("The scan holds no room: it is a plain box, and no unit makes it the size of one.")
    return ranked


def _is_bare_box(surfels: Surfels) -> bool:
    centres = surfels.transformed(upright_pose(-wall_direction(surfels), (0, 0, 0))[:3, :3]).centres
    size = np.ptp(centres, axis=0)
    inset = np.minimum(centres - centres.min(0), centres.max(0) - centres).min(1)
    return bool((inset < 0.03 * size.min()).mean() > 0.99)


def _cropped(
    points: np.ndarray, origin: np.ndarray, matrix: np.ndarray, low: np.ndarray, high: np.ndarray
) -> tuple[np.ndarray, np.ndarray, int]:
    """The indices and new coordinates of the points that land in a box, and the count of those not finite."""
    indices, placed = np.empty(len(points), np.int32), np.empty((3, len(points)), np.float32)
    count = unreadable = 0
    for start in range(0, len(points), CHUNK):
        with np.errstate(all="ignore"):
            moved = matrix @ (np.ascontiguousarray(points[start : start + CHUNK].T) - origin[:, None])
        inside = np.flatnonzero(((moved > low[:, None]) & (moved < high[:, None])).all(0))
        if len(inside) < moved.shape[1]:
            unreadable += int((~np.isfinite(moved).all(0)).sum())
            moved = moved[:, inside]
        indices[count : count + len(inside)], placed[:, count : count + len(inside)] = inside + start, moved
        count += len(inside)
    return indices[:count], placed[:, :count].T, unreadable


def _measured_storeys(surfels: Surfels, heights: np.ndarray) -> list[tuple[float, float | None]]:
    """The surfels' storeys, with each floor and ceiling moved to the middle of its points."""

    def measured(z: float) -> float:
        near = heights[np.abs(heights - z) < 0.1]
        for slack in (0.045, 0.03, 0.02):
            layer = near[np.abs(near - z) < slack]
            z = float(np.median(layer)) if len(layer) else z
        return z

    def foot(z: float) -> float:
        return float(np.quantile(heights[heights < z + 0.6], 0.02))

    return [
        (measured(s.floor) if s.floor_area else foot(s.floor), measured(s.top) if s.ceiling_area else None)
        for s in find_storeys(surfels)
    ]


def _notes(
    stance: Stance, given: float | None, tilt: float, angle: float, storeys: int, strays: int, unreadable: int
) -> tuple[str, ...]:
    if given:
        unit = next((name for metres, name, _ in UNITS.values() if metres == given), f"units of {given:g} m")
    else:
        unit = UNITS[stance.unit][1] if stance.unit else "no known unit"
    converted = bool(stance.up != "z" or stance.scale != 1)
    notes = [
        f"The scan is in {unit} with {stance.up.upper()} up{'; the result is in metres with Z up' * converted}. "
        f"Its main walls run at {round(math.degrees(angle), 1) + 0:.1f}°."
    ]
    if not (given or stance.unit):
        notes.append(
            f"It was scaled by {stance.scale:.4g} to make its ceiling {USUAL_CEILING} m high, so sizes are estimates. "
            "Give the unit if you know it."
        )
    if tilt > LEVEL_ENOUGH:
        notes.append(f"A tilt of {math.degrees(tilt):.1f}° was taken out, about the scan's middle.")
    if storeys > 1:
        notes.append(f"It has {storeys} storeys.")
    if strays:
        notes.append(f"Ignored {strays:,} stray points.")
    if unreadable:
        notes.append(f"Skipped {unreadable:,} points that are NaN or infinite.")
    return tuple(notes)
