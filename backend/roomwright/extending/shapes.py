"""Plan shapes that the stages of Extend share.

A box is an array (..., 5) of centre x and y, width, depth and angle, with its front at local -Y.
"""

from collections.abc import Sequence

import numpy as np
import shapely
from shapely import Polygon

from ..core.layout import Wall, as_point

_SQUARE = np.array([[-0.5, -0.5], [0.5, -0.5], [0.5, 0.5], [-0.5, 0.5]])


def offset(boxes: np.ndarray, x: np.ndarray | float, y: np.ndarray | float) -> np.ndarray:
    """(..., 2): the points at (x, y) in the boxes' own frames."""
    points = boxes[..., 0] + 1j * boxes[..., 1] + (x + 1j * y) * np.exp(1j * boxes[..., 4])
    return np.asarray(points)[..., None].view(float)


def outlines(boxes: np.ndarray, margin: float = 0.0) -> np.ndarray:
    """(n,) polygons of boxes (n, 5), grown by `margin`."""
    local = _SQUARE * (boxes[:, None, 2:4] + 2 * margin)
    return shapely.polygons(offset(boxes[:, None], local[..., 0], local[..., 1]))


def bodies(walls: Sequence[Wall], margin: float = 0.0) -> np.ndarray:
    """(n,) footprints that stop at the walls' ends, grown by `margin`."""
    boxes = [[*wall.at(wall.length / 2), wall.length, max(wall.thickness, 0.002), wall.angle] for wall in walls]
    return outlines(np.array(boxes).reshape(-1, 5), margin)


def centre_lines(walls: Sequence[Wall]) -> np.ndarray:
    return shapely.linestrings(np.array([[wall.a, wall.b] for wall in walls]).reshape(-1, 2, 2))


def grown(shape: Polygon, margin: float) -> Polygon:
    return shape.buffer(margin, join_style="mitre")


def closed(shape: Polygon, radius: float) -> Polygon:
    """With gaps narrower than twice `radius` filled."""
    return grown(grown(shape, radius), -radius)


def pieces(shape: shapely.Geometry) -> list[Polygon]:
    return [part for part in shapely.get_parts(shape) if isinstance(part, Polygon) and not part.is_empty]


def segments(lines: shapely.Geometry) -> np.ndarray:
    """(n, 2, 2): the straight stretches of some lines."""
    points, line = shapely.get_coordinates(shapely.get_parts(lines), return_index=True)
    return np.stack([points[:-1], points[1:]], 1)[line[:-1] == line[1:]]


def bare_edges(shapes: Sequence[Polygon], walls: Sequence[Wall]) -> list[Wall]:
    """The stretches of the shapes' edges where no wall stands, as walls without thickness."""
    solid = shapely.STRtree(bodies(walls, 0.04))
    bare = (shape.boundary - shapely.union_all(solid.geometries[solid.query(shape)]) for shape in shapes)
    ways = (Wall(0, as_point(a), as_point(b), thickness=0) for lines in bare for a, b in segments(lines))
    return [way for way in ways if way.length > 0.25]


def left_of(wall: Wall, reach: float = 2000.0) -> Polygon:
    """The half plane to the left of a wall's centre line."""
    return Polygon([wall.at(-reach), wall.at(reach), wall.at(reach, reach), wall.at(-reach, reach)])
