"""Simulated scans of generated buildings, with the layout that each one shows."""

from dataclasses import replace

import numpy as np
import shapely
from scipy import ndimage

from ..core.layout import Block, Layout, Opening, Wall
from ..core.scene import Mesh, Scene
from ..rooms import USUAL_THICKNESS, floor_shape, shortened
from .dressing import dress
from .furnishing import furnish
from .plans import make_plan
from .scanner import Scanner, scan, some_scanner

STEP = 0.1  # m: visibility is judged on a grid of this size
BLOCK_SPOTS = np.array([[-1, -2], [1, -2], [-1, -0.5], [1, -0.5], [-1, 0.5], [1, 0.5]]) / 4  # the front two first


def make_scan(seed: int, copy: int = 0) -> tuple[Scene, Layout]:
    """A careful tripod scan of the whole home of `seed`, and its layout. Each `copy` is from other stations."""
    rng = np.random.default_rng(seed)
    mesh, layout = make_building(rng, "home", glass=False)
    rng = np.random.default_rng([seed, copy])
    area = sum(room.area for room in layout.rooms)
    points = scan(mesh, _stations(layout, 7, 1.0, rng), Scanner(int(2500 * area), 12, 0.004), rng)
    return Scene(points=points.astype(float)), seen(layout, points)


def make_any_scan(rng: np.random.Generator, extent: float) -> tuple[np.ndarray, Layout, np.ndarray]:
    """A scan of any kind, whole or partial, within a square of side `extent`.

    Gives the points, the building's whole layout, and the square's centre.
    """
    handheld = rng.random() < 0.45
    rough = rng.random() < (0.85 if handheld else 0.3)
    mesh, layout = make_building(rng, "home" if rng.random() < 0.85 else "office", handheld and rng.random() < 0.6)
    ends = np.array([[wall.a, wall.b] for wall in layout.walls])
    low, high = ends.min((0, 1)), ends.max((0, 1))
    slack = np.maximum(high - low - extent + 1, 0) / 2
    centre = (low + high) / 2 + slack * np.clip(rng.normal(0, 0.9, 2), -1, 1)
    visited = rng.uniform(0.15, 0.8) if rough and rng.random() < 0.55 else 1.0
    stations = _stations(layout, rng.uniform(0.6, 2) if handheld else rng.uniform(3, 16), visited, rng)
    distance = np.abs(stations[:, :2] - centre).max(1)
    stations = stations[distance <= max(extent / 2 + 1, distance.min())]
    area = min(sum(room.area for room in layout.rooms) * visited, extent**2)
    points = scan(mesh, stations, some_scanner(rng, area, handheld, rough), rng)
    if rng.random() < 0.15:  # no ceiling, and maybe not the top of the walls
        points = points[points[:, 2] < layout.walls[0].height - rng.uniform(0.08, 0.6)]
    if rough and rng.random() < 0.12:
        points = points[(points[:, :2] - stations[0, :2]) @ rng.normal(size=2) < rng.uniform(0.3, 3)]
    return points, layout, centre


def make_building(rng: np.random.Generator, style: str, glass: bool) -> tuple[Mesh, Layout]:
    """All the surfaces of a furnished building, and its layout. Outer walls have the thickness that Parse assumes."""
    layout = make_plan(rng, style)
    building = shapely.union_all([floor_shape(room) for room in layout.rooms]).buffer(-0.02)
    walls, openings = [], []
    # Headsets mesh shut doors and windows flat, so some walls show nothing of theirs.
    hidden = 0.6 * (glass and rng.random() < 0.4)
    for wall in layout.walls:
        outer = not shapely.contains_xy(building, *wall.at(wall.length / 2))
        walls.append(replace(wall, thickness=USUAL_THICKNESS) if outer else wall)
        openings += [o for o in layout.openings if o.wall == wall.id and not (outer and rng.random() < hidden)]
    layout = replace(layout, walls=tuple(walls), openings=tuple(openings))
    if rng.random() < 0.94:
        layout = furnish(layout, rng, rng.uniform(0.5, 1.25))
    blocks = tuple(_lived_in(block, layout.walls[0].height, rng) for block in layout.blocks if rng.random() < 0.95)
    return dress(_opened(replace(layout, blocks=blocks), building, rng), rng, glass)


def _lived_in(block: Block, ceiling: float, rng: np.random.Generator) -> Block:
    """Some seats stand askew, and some wardrobes are built in up to the ceiling."""
    if block.kind == "wardrobe" and ceiling < 2.9 and rng.random() < 0.2:
        return replace(block, size=(*block.size[:2], ceiling - rng.uniform(0, 0.15)))
    if block.kind in ("chair", "stool", "armchair") and rng.random() < 0.35:
        return replace(block, angle=block.angle + rng.normal(0, 0.4))
    return block


def _opened(layout: Layout, building: shapely.Geometry, rng: np.random.Generator) -> Layout:
    """Widens some inner doorways into gaps that reach the ceiling."""
    chance = rng.choice([0, 0.05, 0.2])
    spans = {wall.id: [(0.0, wall.length)] for wall in layout.walls}
    for door in layout.openings:
        wall = layout.walls[door.wall]
        if rng.random() < chance and len(spans[wall.id]) == 1 and shapely.contains_xy(building, *wall.at(door.along)):
            half = door.width / 2 + rng.exponential(0.25)
            around = (0.0, door.along - half), (door.along + half, wall.length)
            spans[wall.id] = [(start, stop) for start, stop in around if stop - start > 0.35]
    return shortened(layout, spans)


def _stations(layout: Layout, m2_each: float, visited: float, rng: np.random.Generator) -> np.ndarray:
    """(n, 3) places to scan from, in the share `visited` of the rooms, which lie together."""
    shapes = [floor_shape(room) for room in layout.rooms]
    start = shapes[np.argmax([room.area**0.5 * rng.random() for room in layout.rooms])].centroid
    order = np.argsort(shapely.distance(shapes, start))
    tall = np.array([block.base[:2] for block in layout.blocks if block.size[2] > 1.2]).reshape(-1, 1, 2)
    found = [np.array(start.coords)]
    for shape in (shapes[i] for i in order[: max(1, round(len(shapes) * visited))]):
        count = max(1, round(shape.area / m2_each + rng.random()))
        spots = rng.uniform(shape.bounds[:2], shape.bounds[2:], (8 * count + 8, 2))
        free = shapely.contains_xy(shape.buffer(-0.4), *spots.T) & (np.linalg.norm(spots - tall, axis=2) > 0.7).all(0)
        found.append(spots[free][:count])
    spots = np.concatenate(found[1:] if sum(map(len, found)) > 1 else found)
    return np.column_stack([spots, rng.uniform(1.1, 1.8, len(spots))])


def seen(layout: Layout, points: np.ndarray) -> Layout:
    """The primitives that the points give evidence of, with walls cut down to what was seen of them."""
    if not len(points):
        return Layout()
    origin = points[:, :2].min(0) - 1
    cells = ((points[:, :2] - origin) / STEP).astype(int)
    shape = tuple(cells.max(0) + 10)

    def counts(chosen: np.ndarray) -> np.ndarray:
        grid = np.bincount(np.ravel_multi_index(cells[chosen].T, shape), minlength=np.prod(shape)).reshape(shape)
        return ndimage.uniform_filter(grid.astype(np.float32), 3) * 9

    def look_up(grid: np.ndarray, spots: np.ndarray) -> np.ndarray:
        index = np.clip(((spots - origin) / STEP).astype(int), 0, np.array(shape) - 1)
        return grid[index[..., 0], index[..., 1]]

    z = points[:, 2]
    upright, low = counts((z > 0.2) & (z < layout.walls[0].height - 0.12)), counts((z > 0.12) & (z < 1.0))
    anything = counts(z > -0.1)

    def block_seen(block: Block) -> bool:
        # Something in front of it must be seen too, or the points are those of the wall's other side.
        spots = (BLOCK_SPOTS * block.size[:2]) @ block.pose[:2, :2].T + block.base[:2]
        before = spots[:2] - 0.25 * block.pose[:2, 1]
        return look_up(anything if block.base[2] else low, spots).sum() > 24 and look_up(anything, before).sum() > 1.5

    blocks, spans = tuple(filter(block_seen, layout.blocks)), {}
    # A wall that tall furniture hides is there all the same.
    backs = shapely.multilinestrings(
        [block.corners[2:] for block in blocks if block.size[2] > 1.7] or np.empty((0, 2, 2))
    )
    shapely.prepare(backs)
    for wall in layout.walls:
        faces = np.array([[wall.at(s, side * wall.thickness) for s in (0, wall.length)] for side in (-0.5, 0.5)])
        spots = np.linspace(faces[:, 0], faces[:, 1], int(wall.length / STEP) + 2)
        visible = (look_up(upright, spots) > 5.5) | shapely.dwithin(backs, shapely.points(spots), 0.1)
        spans[wall.id] = _seen_spans(wall, visible.any(1))
    layout = shortened(layout, spans)
    walls = {wall.id: wall for wall in layout.walls}

    def jambs_seen(opening: Opening) -> bool:
        jambs = [walls[opening.wall].at(opening.along + way * opening.width / 2) for way in (-1, 1)]
        return look_up(upright, np.array(jambs)).min() > 5.5

    return replace(layout, openings=tuple(filter(jambs_seen, layout.openings)), blocks=blocks)


def _seen_spans(wall: Wall, visible: np.ndarray) -> list[tuple[float, float]]:
    """Stretches of the wall, from evenly spaced sightings. Short gaps are bridged, as a person would."""
    along = np.linspace(0, wall.length, len(visible))[visible]
    spans = []
    for run in np.split(along, np.flatnonzero(np.diff(along) > 2.2) + 1):
        if len(run) >= min(7, 0.75 * len(visible)):
            spans.append((0.0 if run[0] < 0.8 else run[0], wall.length if run[-1] > wall.length - 0.8 else run[-1]))
    return spans
