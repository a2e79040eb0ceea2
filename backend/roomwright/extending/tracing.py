"""What the artist's meshes and raw scans hold near a region: floor, walls, openings, and things in the way."""

from dataclasses import dataclass, field, replace

import numpy as np
import shapely
from scipy import ndimage
from scipy.spatial import cKDTree
from shapely import Polygon

from ..core.layout import Opening, Wall
from ..core.scene import Mesh, Report, sample_surface
from . import scanned, sections
from .shapes import bodies

PER_M2 = 450  # points sampled on meshes
PIXEL = 0.1
HIGHEST_CUT = 2.3  # above doors and wardrobes, yet below most ceilings
STRAYS = 30  # this many points in one spot outside a scan's rooms may only have come through a window
FEWEST_POINTS = 500  # of a scan


@dataclass(frozen=True)
class Traced:
    walls: tuple[Wall, ...] = ()  # ids count down from -1
    openings: tuple[Opening, ...] = ()
    floor: Polygon = field(default_factory=Polygon)
    things: tuple[Polygon, ...] = ()


def surface_points(triangles: np.ndarray, half: np.ndarray) -> np.ndarray:
    """Points on triangles (n, 3, 3), within `half` of the origin. Huge triangles are halved until they fit there."""
    for _ in range(40):
        low, high = triangles[..., :2].min(1), triangles[..., :2].max(1)
        near = ((low < half) & (high > -half)).all(1)
        triangles, huge = triangles[near], ((low < -half - 3) | (high > half + 3)).any(1)[near]
        if not huge.any():
            break
        big = triangles[huge]
        first = np.linalg.norm(big - np.roll(big, -1, 1), axis=2).argmax(1)
        a, b, c = (big[np.arange(len(big)), (first + k) % 3] for k in range(3))
        triangles = np.concatenate([triangles[~huge], *(np.stack([end, (a + b) / 2, c], 1) for end in (a, b))])
    mesh = Mesh(triangles.reshape(-1, 3), np.arange(3 * len(triangles)).reshape(-1, 3))
    return sample_surface(mesh, PER_M2, np.random.default_rng(0))


def _level_areas(triangles: np.ndarray, points: np.ndarray, half: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The heights of level surfaces and their areas."""
    corners = triangles[np.ptp(triangles[..., 2], axis=1) < 0.03]
    (x, y), (x2, y2) = (corners[:, 1:, :2] - corners[:, :1, :2]).transpose(1, 2, 0)
    areas = np.minimum(np.abs(x * y2 - y * x2) / 2, 2 * half.prod())
    cells = np.floor(points / [0.15, 0.15, 0.05]).astype(np.int64)
    _, first = np.unique(cells @ [1 << 40, 1 << 20, 1], return_index=True)
    # A wall fills its whole column of cells, a floor only one or two.
    _, column, counts = np.unique(cells[first, :2] @ [1 << 20, 1], return_inverse=True, return_counts=True)
    flat = first[counts[column] < 10]
    return np.r_[corners[..., 2].mean(1), points[flat, 2]], np.r_[areas, np.full(len(flat), 0.15**2)]


def floor_and_ceiling(
    triangles: np.ndarray, points: np.ndarray, half: np.ndarray, floor: float | None
) -> tuple[float, float]:
    """The lowest floor, unless it is given, and the ceiling above it, which is infinite where there is none."""
    heights, areas = _level_areas(triangles, points, half)
    lowest = min(triangles[..., 2].min(initial=np.inf), points[:, 2].min(initial=np.inf))
    if areas.sum() < 0.5:
        return lowest if floor is None else floor, np.inf
    bins, index = np.unique(np.rint(heights / 0.04), return_inverse=True)
    shares = np.bincount(index, areas)
    levels = bins[shares > 0.25 * shares.max()] * 0.04

    def exactly(level: float) -> float:
        near = np.flatnonzero(np.abs(heights - level) < 0.03)
        near = near[np.argsort(heights[near])]
        return float(heights[near[np.searchsorted(np.cumsum(areas[near]), areas[near].sum() / 2)]])

    if floor is None:
        # Of a slab, or of a floor just above the ground, the top counts.
        floor = exactly(levels[levels < levels[0] + 0.3].max())
        if len(triangles) and not len(points) and levels[0] > lowest + 1.5:
            floor = lowest  # walls that stand on nothing
    above = levels[levels > floor + 1.95]
    return floor, exactly(above[0]) if len(above) else np.inf


def trace(
    triangles: np.ndarray, points: np.ndarray, ceiling: float, half: np.ndarray, near: np.ndarray, report: Report
) -> Traced:
    """Of geometry whose floor is at z = 0. It is read within `half` of the origin, and its things within `near`."""
    cloud = np.concatenate([surface_points(triangles, half), triangles[:, 0], points])
    cloud = cloud[(np.abs(cloud[:, :2]) < half).all(1) & (cloud[:, 2] > -0.1) & (cloud[:, 2] < min(ceiling + 0.02, 12))]
    if not len(cloud):
        return Traced()
    shape = tuple((2 * half / PIXEL).astype(int) + 1)
    pixels = np.ravel_multi_index(tuple(((cloud[:, :2] + half) / PIXEL).astype(int).T), shape)
    tops, bands = np.zeros(np.prod(shape)), np.zeros((np.prod(shape), 8), bool)
    np.maximum.at(tops, pixels, cloud[:, 2])
    bands[pixels, np.clip(cloud[:, 2] / 0.25, 0, 7).astype(int)] = True
    tall = tops[bands.sum(1) >= 6]
    height = min(ceiling, np.quantile(tall, 0.8, method="higher")) if len(tall) > 3 else 0.0

    body = cloud[(cloud[:, 2] > 0.12) & (cloud[:, 2] < 1.9) & (np.abs(cloud[:, :2]) < near).all(1)]
    report(0.0, "Reading the scene", None)

    cut = sections.cut(triangles, min(height - 0.15, HIGHEST_CUT)) if height > 1.7 else np.empty((0, 2, 2))
    level = triangles[(np.abs(triangles[..., 2]) < 0.03).all(1)]
    sloping = np.ptp(level[..., 2], axis=1) > 1e-4
    areas = shapely.area(shapes := shapely.polygons(level[..., :2]))
    uneven = areas[sloping].sum() > 0.5 * areas.sum()
    if len(points) > FEWEST_POINTS or not sections.is_modelled(cut) or uneven:
        walls, openings = scanned.find_walls(cloud, height, report) if height > 1.7 else ([], [])
        seen = bands[:, :4].any(1) | (bands[:, 7] & np.isfinite(ceiling))
        floor, margin, strays = scanned.find_floor(seen.reshape(shape), PIXEL, half, walls), 0.1, STRAYS
    else:
        walls = sections.pair_faces(sections.find_faces(_clipped(cut, half)))
        tops = ndimage.maximum_filter(tops.reshape(shape), 3)
        walls = [replace(wall, height=_height(wall, tops, half, height)) for wall in walls]
        walls = [replace(w, id=-1 - i) for i, w in enumerate(walls) if w.height > min(height - 0.1, 2.42)]
        openings = _openings(walls, body, near)
        # Furniture has undersides at this height too. They face down, unless all the normals are wrong.
        up = shapely.is_ccw(shapely.get_exterior_ring(shapes))
        up |= areas[up].sum() < 0.25 * areas.sum()
        floor = shapely.union_all(shapes[up & (areas > 1e-4)], grid_size=1e-4) & shapely.box(*-half, *half)
        margin, strays = 0.06, 0
    loose = body[~shapely.contains_xy(shapely.union_all(bodies(walls, margin)), body[:, :2]), :2]
    outdoors = ~shapely.contains_xy(floor, loose) & (strays > 0)
    return Traced(tuple(walls), tuple(openings), floor, _things(loose[~outdoors], 3) + _things(loose[outdoors], strays))


def _clipped(cut: np.ndarray, half: np.ndarray) -> np.ndarray:
    lines = shapely.clip_by_rect(shapely.linestrings(cut), *-half, *half)
    return shapely.get_coordinates(lines[shapely.length(lines) > 1e-3]).reshape(-1, 2, 2)


def _height(wall: Wall, tops: np.ndarray, half: np.ndarray, usual: float) -> float:
    places = np.linspace(wall.at(0, wall.thickness / 2), wall.at(wall.length, wall.thickness / 2), 9)
    own = float(np.median(tops[tuple(np.clip((places + half) / PIXEL, 0, np.subtract(tops.shape, 1)).astype(int).T)]))
    return float(usual) if abs(own - usual) < 0.08 else own


def _openings(walls: list[Wall], body: np.ndarray, near: np.ndarray) -> list[Opening]:
    """Doors and windows are the stretches of a wall where its faces have no points. A shut leaf lies off them."""
    openings, tree = [], cKDTree(body[:, :2], balanced_tree=False, compact_nodes=False)
    for wall in walls:
        places = np.linspace(wall.a, wall.b, int(wall.length / 0.05) + 2)
        close = body[np.array(tree.query_ball_point(places.mean(0), wall.length / 2 + 0.3), int)]
        (along, left), z, step = wall.local(close[:, :2]).T, close[:, 2], wall.length / (len(places) - 1)
        face = np.abs(np.abs(left) - wall.thickness / 2) < (0.003 if wall.thickness > sections.ONE_FACE else 0.02)
        span = -step / 2, wall.length + step / 2
        low, high = (
            np.histogram(along[face & band], len(places), span)[0] > 0 for band in (z < 0.6, np.abs(z - 1.55) < 0.3)
        )
        bare = ~ndimage.binary_opening(high, np.ones(3), border_value=1) & (np.abs(places) < near - 0.3).all(1)
        for (stretch,) in ndimage.find_objects(ndimage.label(bare)[0]):
            centre, width = (stretch.start + stretch.stop - 1) / 2 * step, (stretch.stop - stretch.start) * step
            if 0.55 < width < 3.5:
                door = Opening(-1, "door", wall.id, centre, 0.0, width, 2.05)
                openings.append(
                    door if low[stretch].mean() < 0.3 else replace(door, kind="window", sill=0.9, height=1.2)
                )
    return openings


def _things(points: np.ndarray, few: int) -> tuple[Polygon, ...]:
    """A tight box around the points (n, 2) in each cell of a coarse grid that holds more than a `few`."""
    _, cell, counts = np.unique(np.floor(points / 0.25) @ [1, 1e6], return_inverse=True, return_counts=True)
    ordered, starts = points[np.argsort(cell)], np.cumsum(counts) - counts
    if not len(starts):
        return ()
    low, high = (bound.reduceat(ordered, starts)[counts > few] for bound in (np.minimum, np.maximum))
    return tuple(shapely.box(*(low - 0.002).T, *(high + 0.002).T))
