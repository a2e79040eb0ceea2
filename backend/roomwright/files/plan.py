"""What a floor plan shows of one storey, as shapes in metres. The SVG and the DXF both draw this."""

import math
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import shapely
from shapely import LineString, Polygon

from ..core.fittings import WIDEST_LEAF, Swing, door_swings
from ..core.joints import Cuts, wall_cuts
from ..core.layout import Layout, Opening, Point, Room, Wall, as_point
from ..rooms import clear_shape, floor_shape

THINNEST = 0.03  # m: a wall seen from one side is still drawn
SHORTEST_DIMENSION = 0.7  # m


@dataclass(frozen=True)
class Arc:
    """A door leaf that stands open from `hinge` to `tip`, and swings shut to `latch`."""

    hinge: Point
    tip: Point
    latch: Point

    @property
    def anticlockwise(self) -> bool:
        return bool(np.linalg.det(np.subtract([self.tip, self.latch], self.hinge)) > 0)


@dataclass(frozen=True)
class Space:
    shape: Polygon  # between the walls' faces
    label_at: Point
    label: tuple[str, ...]  # lines


@dataclass(frozen=True)
class Plan:
    walls: list[Polygon]  # joined, and cut at their openings
    windows: list[tuple[Point, ...]]  # closed outlines
    doors: list[Arc]
    spaces: list[Space]
    dimensions: list[tuple[Point, Point]]  # each with the outside to its right


def wall_outline(wall: Wall, cuts: Cuts, thinnest: float) -> tuple[Point, ...]:
    """The mitred footprint, anticlockwise, as distances along the wall and to its left."""
    half = max(wall.thickness, thinnest) / 2
    return (cuts.right_start, -half), (cuts.right_stop, -half), (cuts.left_stop, half), (cuts.left_start, half)


def draw(storey: Layout) -> Plan:
    walls, swings = {wall.id: wall for wall in storey.walls}, door_swings(storey)
    outlines = [
        shapely.make_valid(Polygon([wall.at(*corner) for corner in wall_outline(wall, cuts, THINNEST)]))
        for wall, cuts in zip(storey.walls, wall_cuts(storey.walls), strict=True)
    ]
    outlines += [LineString([w.a, w.b]).buffer(max(w.thickness, THINNEST) / 2, cap_style="flat") for w in storey.walls]
    # Growing and shrinking by a millimetre closes the hairlines between walls that only touch.
    solid = shapely.union_all(shapely.buffer(outlines, 1e-3, join_style="mitre")).buffer(-1e-3, join_style="mitre")
    gaps = shapely.union_all([Polygon(_strip(o, walls[o.wall], 0.51)) for o in storey.openings])
    windows = [_strip(o, walls[o.wall], half) for o in storey.openings if o.kind == "window" for half in (0.5, 0.1)]
    doors = [arc for o in storey.openings if o.kind == "door" for arc in _arcs(o, walls[o.wall], swings[o.id])]
    sweeps = [Polygon([arc.hinge, arc.tip, np.add(arc.tip, arc.latch) - arc.hinge, arc.latch]) for arc in doors]
    furniture = shapely.STRtree([Polygon(block.corners) for block in storey.blocks] + sweeps)
    spaces = [space for room in storey.rooms if (space := _space(room, storey.walls, furniture))]
    floors = shapely.union_all([floor_shape(room).buffer(0) for room in storey.rooms])
    return Plan(_polygons(solid.difference(gaps)), windows, doors, spaces, _dimensions(storey.walls, solid, floors))


def _polygons(shape: shapely.Geometry) -> list[Polygon]:
    return [part for part in shapely.get_parts(shape) if isinstance(part, Polygon) and part.area > 1e-5]


def _strip(opening: Opening, wall: Wall, half: float) -> tuple[Point, ...]:
    deep, wide = max(wall.thickness, THINNEST) * half, opening.width / 2
    return tuple(wall.at(opening.along + x * wide, y * deep) for x, y in ((-1, -1), (1, -1), (1, 1), (-1, 1)))


def _arcs(door: Opening, wall: Wall, swing: Swing) -> list[Arc]:
    hinges = (-1, 1) if door.width > WIDEST_LEAF else (swing.hinge,)
    leaf, face = door.width / len(hinges), swing.side * wall.thickness / 2
    jambs = [(door.along + hinge * door.width / 2, hinge) for hinge in hinges]
    if leaf > WIDEST_LEAF:
        return []
    return [
        Arc(wall.at(jamb, face), wall.at(jamb, face + swing.side * leaf), wall.at(jamb - hinge * leaf, face))
        for jamb, hinge in jambs
    ]


def _space(room: Room, walls: tuple[Wall, ...], furniture: shapely.STRtree) -> Space | None:
    shape = clear_shape(floor_shape(room).buffer(0), walls)
    if shape.area < 0.01:
        return None
    free = shape.difference(shapely.union_all(furniture.geometries[furniture.query(shape)]))
    centre = shapely.maximum_inscribed_circle(free if free.area > 0.2 * shape.area else shape, 0.03).coords[0]
    label = [(room.purpose or f"room {room.id + 1}").capitalize(), f"{room.area or shape.area:.1f} m²"]
    box = shape.minimum_rotated_rectangle
    if shape.area > max(0.96 * box.area, 3):
        long, short = sorted((math.dist(*side) for side in pairwise(box.exterior.coords[:3])), reverse=True)
        label.append(f"{long:.2f} \N{MULTIPLICATION SIGN} {short:.2f}")
    return Space(shape, centre, tuple(label))


def _dimensions(
    walls: tuple[Wall, ...], solid: shapely.Geometry, floors: shapely.Geometry
) -> list[tuple[Point, Point]]:
    """The outer faces of the building, and the whole length of each wall that bounds no room."""
    reach = max((wall.thickness for wall in walls), default=0) + 0.05
    building = shapely.union(floors, solid.intersection(floors.buffer(reach, join_style="mitre")))
    building = building.buffer(-0.13, join_style="mitre").buffer(0.13, join_style="mitre")  # without stubs
    rings = [shapely.orient_polygons(part.simplify(0.04)).exterior.coords for part in _polygons(building)]
    sides = [side for ring in rings for side in pairwise(ring)]
    if walls:
        middle = np.mean([wall.a for wall in walls], 0)
        for wall in walls:
            if not shapely.dwithin(floors, shapely.Point(wall.at(wall.length / 2)), reach):
                sides.append((wall.a, wall.b) if wall.local(as_point(middle))[1] > 0 else (wall.b, wall.a))
    return [side for side in sides if math.dist(*side) >= SHORTEST_DIMENSION]
