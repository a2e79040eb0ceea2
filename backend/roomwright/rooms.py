"""Rooms from walls, and the primitives as shapely shapes."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
import shapely
from shapely import LineString, Polygon

from .core.layout import Layout, Opening, Ring, Room, Wall

SMALLEST_ROOM = 0.5  # m², clear
USUAL_THICKNESS = 0.12  # m, given to a wall that was seen from one side only


def footprint(wall: Wall) -> Polygon:
    return LineString([wall.a, wall.b]).buffer(max(wall.thickness, 1e-3) / 2, cap_style="square")


def floor_shape(room: Room) -> Polygon:
    return Polygon(room.outline, room.holes)


def clear_shape(floor: Polygon, walls: Sequence[Wall]) -> Polygon:
    """The largest part of a floor that lies between the walls' faces."""
    lines = shapely.linestrings(np.array([[w.a, w.b] for w in walls]).reshape(-1, 2, 2))
    near = np.flatnonzero(shapely.dwithin(lines, floor, np.array([w.thickness for w in walls])))
    clear = floor.difference(shapely.union_all([footprint(walls[i]) for i in near]))
    return max(shapely.get_parts(clear), key=lambda part: part.area, default=Polygon()).simplify(1e-3)


def enclosed(walls: Sequence[Wall], borders: Sequence[LineString] = ()) -> list[Polygon]:
    """The shapes that the centre lines of one storey's walls close off, with the help of `borders`."""
    # Lines overshoot a little, so that a wall that ends on a slanted one crosses it despite rounding.
    lines = [LineString([w.at(-0.005), w.at(w.length + 0.005)]) for w in walls]
    noded = shapely.union_all([*lines, *borders], grid_size=1e-4)
    return [shape.simplify(1e-3) for shape in shapely.get_parts(shapely.polygonize([noded]))]


def make_rooms(floors: Sequence[Polygon], walls: Sequence[Wall], z: float, height: float) -> tuple[Room, ...]:
    """A room for each floor that is more than a sliver."""

    def ring(line: LineString) -> Ring:
        return tuple(line.coords[:-1])

    rooms: list[Room] = []
    for floor in shapely.orient_polygons(list(floors)):
        area = clear_shape(floor, walls).area
        if area >= SMALLEST_ROOM:
            rooms.append(Room(len(rooms), ring(floor.exterior), z, height, area, "", tuple(map(ring, floor.interiors))))
    return tuple(rooms)


def shortened(layout: Layout, spans: Mapping[int, Sequence[tuple[float, float]]]) -> Layout:
    """Replaces each wall by its `spans` (distances along it), renumbered. Openings stay where they mostly fit."""
    walls: list[Wall] = []
    openings: list[Opening] = []
    held = defaultdict(list)
    for opening in layout.openings:
        held[opening.wall].append(opening)
    for wall in layout.walls:
        for start, stop in spans[wall.id]:
            for opening in held[wall.id]:
                if start + opening.width / 3 < opening.along < stop - opening.width / 3:
                    openings.append(replace(opening, id=len(openings), wall=len(walls), along=opening.along - start))
            walls.append(replace(wall, id=len(walls), a=wall.at(start), b=wall.at(stop)))
    return replace(layout, walls=tuple(walls), openings=tuple(openings))
