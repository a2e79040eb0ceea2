"""The rooms of a parsed storey. Where a scan stops short, walls are run on to bound the floor that was seen."""

from collections.abc import Sequence

import numpy as np
import shapely
from shapely import LineString, Polygon

from ..core.layout import Room, Wall
from ..rooms import enclosed, make_rooms
from .corners import near_each
from .points import CELL, PointGrid

SMALL_GAP = 0.3  # m: walls this near close a room


def find_rooms(walls: Sequence[Wall], grid: PointGrid, height: float) -> tuple[Room, ...]:
    spots = shapely.STRtree(shapely.points((np.argwhere(grid.seen) + 0.5) * CELL + grid.origin))

    def scanned(shapes: Sequence[Polygon], least: float) -> list[Polygon]:
        inner = shapely.buffer(np.array(shapes, object), -0.22, join_style="mitre")
        counts = np.bincount(spots.query(inner, "contains")[0], minlength=len(shapes))
        return [
            s
            for s, count, area in zip(shapes, counts, shapely.area(inner), strict=True)
            if count * CELL**2 >= least * area
        ]

    links, loose = _links(walls)
    rooms = scanned(enclosed(walls, links), 0.2)
    if loose:
        lines = shapely.multilinestrings([[wall.a, wall.b] for wall in walls])
        frame = lines.envelope.buffer(0.002, join_style="mitre").exterior
        stops = shapely.union(lines, frame)
        onward = [_until(ray, stops) for ray in loose]
        taken = shapely.union_all(rooms)
        cells = [c for c in enclosed(walls, [*links, *onward, frame]) if not taken.contains(c.point_on_surface())]
        cells = [cell for cell in cells if not cell.buffer(-0.25).is_empty]
        # Shrinking and growing back takes off the strips between a wall and the frame.
        open_floor = (
            shapely.union_all(scanned(cells, 0.5)).buffer(-0.25, join_style="mitre").buffer(0.253, join_style="mitre")
        )
        pieces = enclosed(walls, [*links, *shapely.get_rings(shapely.get_parts(open_floor))])
        rooms += [piece for piece in pieces if piece.area > 1.5 and open_floor.contains(piece.point_on_surface())]
    return make_rooms(rooms, walls, 0.0, height)


def _links(walls: Sequence[Wall]) -> tuple[list[LineString], list[LineString]]:
    """Lines across the small gaps at walls' ends, and a long line onward from each end that meets nothing."""
    lines = np.array([LineString([wall.a, wall.b]) for wall in walls], object)
    links, loose = [], []
    for wall, near in zip(walls, near_each(walls, SMALL_GAP), strict=True):
        for tip, far in ((wall.a, wall.at(-30)), (wall.b, wall.at(wall.length + 30))):
            gaps = shapely.shortest_line(shapely.Point(tip), lines[near])
            gap = min(gaps, key=lambda line: line.length, default=None)
            if gap is None or gap.length > SMALL_GAP:
                loose.append(LineString([tip, far]))
            elif gap.length > 1e-4:
                a, b = np.array(gap.coords)
                links.append(LineString([a, b + (b - a) * 0.005 / gap.length]))
    return links, loose


def _until(ray: LineString, stops: shapely.Geometry) -> LineString:
    """The ray, a little past the first thing that it crosses."""
    distances = shapely.line_locate_point(ray, shapely.points(shapely.get_coordinates(ray.intersection(stops))))
    return LineString([ray.coords[0], ray.interpolate(min(distances[distances > 0.01], default=0) + 0.01)])
