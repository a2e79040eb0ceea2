"""The walls and the floor of a raw scan."""

from dataclasses import replace

import numpy as np
import shapely
from scipy import ndimage
from shapely import Polygon

from ..core.errors import InputError
from ..core.layout import Opening, Wall
from ..core.scene import Report, Scene
from ..parsing.job import parse
from .sections import ONE_FACE, THICKEST
from .shapes import bodies, closed, grown, pieces

BAND = 0.02  # points this near a face lie on it
STEP = 0.2  # along a wall
WHOLE = 0.7  # of a wall's length: a face that is seen less may be furniture


def find_walls(cloud: np.ndarray, top: float, report: Report) -> tuple[list[Wall], list[Opening]]:
    """The walls and openings that Parse finds. Their ids count down from -1."""
    try:
        layout = parse(
            Scene(points=cloud), up="z", unit="m", report=lambda *_: report(0.0, "Finding walls", None)
        ).layout
    except InputError:  # a scan without a room in it is only something to keep clear of
        return [], []
    high = cloud[(cloud[:, 2] > top - 0.45) & (cloud[:, 2] < top - 0.08), :2]
    walls: dict[int, Wall] = {}
    for found in sorted((wall for wall in layout.walls if wall.z < 1), key=lambda wall: -wall.length):
        wall = _between_faces(found, high)
        # Each face of a thick wall may have been found as a wall of its own.
        if not shapely.contains(
            bodies(list(walls.values()), 0.05 + wall.thickness / 2), shapely.LineString([wall.a, wall.b])
        ).any():
            walls[wall.id] = replace(wall, id=-1 - wall.id, z=0.0, thickness=max(wall.thickness, ONE_FACE))
    return list(walls.values()), [replace(o, wall=-1 - o.wall) for o in layout.openings if o.wall in walls]


def _between_faces(wall: Wall, points: np.ndarray) -> Wall:
    """Parse expects a scan from indoors, and puts an outer wall behind one face even if `points` (n, 2) show both."""
    along, left = wall.local(points).T
    near = (along > 0) & (along < wall.length) & (np.abs(left) < THICKEST + wall.thickness)
    steps, left = (along[near] / STEP).astype(int), left[near]

    def seen(offset: float) -> float:
        return len(np.unique(steps[np.abs(left - offset) < BAND])) / np.ceil(wall.length / STEP)

    faces = [offset for offset in (-wall.thickness / 2, wall.thickness / 2) if seen(offset) > WHOLE]
    if len(faces) != 1:
        return wall
    others = faces[0] + np.outer(np.arange(4 * BAND, THICKEST, BAND / 2), (-1, 1)).ravel()
    whole = [offset for offset in others if seen(offset) > WHOLE]
    if not whole:
        return wall
    other = float(np.median(left[np.abs(left - whole[0]) < 2 * BAND]))
    middle = (faces[0] + other) / 2
    return replace(wall, a=wall.at(0, middle), b=wall.at(wall.length, middle), thickness=abs(faces[0] - other))


def find_floor(seen: np.ndarray, pixel: float, half: np.ndarray, walls: list[Wall]) -> Polygon:
    """Where anything was `seen`, on a grid that starts at `-half`, without its holes and strays."""
    seen = ndimage.binary_fill_holes(ndimage.binary_closing(np.pad(seen, 4), np.ones((5, 5))))
    seen = ndimage.binary_opening(seen, np.ones((5, 5)))[3:-3, 3:-3]
    seen[:, [0, -1]] = False
    row, ends = np.nonzero(np.diff(seen, axis=1))
    low, high = np.c_[row[::2] - 1, ends[::2]], np.c_[row[::2], ends[1::2]]
    floor = shapely.union_all(shapely.box(*(low * pixel - half).T, *(high * pixel - half).T), grid_size=1e-4)
    floor = grown(floor.simplify(1.2 * pixel), -pixel / 2)
    # Along a wall, the wall is the floor's edge.
    solid = shapely.union_all(bodies(walls))
    rooms = grown((floor - grown(solid, 0.2)).buffer(-0.15), 0.15)
    return closed(shapely.union_all([solid, *(part for part in pieces(rooms) if part.area > 0.3)]), 0.25)
