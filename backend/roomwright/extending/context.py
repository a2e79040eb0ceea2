"""What is already there, read from a scene into the frame in which the plan is drawn."""

import math
from dataclasses import dataclass, replace

import numpy as np
import shapely
from shapely import Polygon

from ..core.layout import Block, Layout, Opening, Region, Wall, turn
from ..core.scene import Report, Scene, merge, silent
from ..parsing.levelling import main_direction
from ..rooms import enclosed, floor_shape
from . import tracing
from .shapes import bodies, centre_lines, closed, grown, pieces

REACH = 4.5  # how far around the region the scene is read
STOREY = 1.0  # things whose feet are further than this from the floor belong to another storey
MOST_POINTS = 600_000


@dataclass(frozen=True)
class OldRoom:
    shape: Polygon
    purpose: str = ""
    ours: bool = False


@dataclass(frozen=True)
class Context:
    """The frame's origin is the region's centre at floor height, and its axes follow the walls nearby."""

    angle: float
    origin: tuple[float, float, float]
    region: Region
    walls: tuple[Wall, ...]  # those traced from meshes and scans have negative ids
    openings: tuple[Opening, ...]
    blocks: tuple[Block, ...]
    rooms: tuple[OldRoom, ...]
    things: shapely.STRtree  # the footprints of the blocks, then of whatever else is in the way
    floor: Polygon  # all that is indoors, with the artist's walls
    on_ground: bool  # a bare floor of the artist's lies under the region

    def to_world(self, layout: Layout) -> Layout:
        return layout.moved(self.angle, self.origin)


def survey(scene: Scene, region: Region, report: Report = silent) -> Context:
    half = np.array(region.size) / 2 + REACH
    layout = scene.layout.moved(shift=(-region.centre[0], -region.centre[1], 0.0)).moved(-region.angle)
    layout = _within(layout, shapely.box(*-half, *half))
    triangles, points = _geometry(scene, region, half)
    outline = shapely.box(*(REACH - half), *(half - REACH))
    z, traced = _floor_height(layout, outline, region.z), tracing.Traced()
    if len(triangles) or len(points):
        z, ceiling = tracing.floor_and_ceiling(triangles, points, half, z)
        traced = tracing.trace(triangles - [0, 0, z], points - [0, 0, z], ceiling - z, half, half - REACH + 1.5, report)
    z = z or 0.0
    layout = _storey(layout.moved(shift=(0.0, 0.0, -z)))

    # A scan under its own parsed layout shows the same walls again.
    ours = grown(shapely.union_all(bodies(layout.walls)), 0.2) if traced.walls else Polygon()
    repeated = shapely.length(shapely.intersection(centre_lines(traced.walls), ours))
    foreign = tuple(w for w, length in zip(traced.walls, repeated, strict=True) if length < w.length / 2)
    openings = layout.openings + tuple(o for o in traced.openings if o.wall in {wall.id for wall in foreign})
    rooms, floor, on_ground = _rooms(layout, foreign, traced.floor, outline)
    things = [Polygon(block.corners) for block in layout.blocks]
    things += [thing for thing in traced.things if not ours.contains(thing)]

    walls = layout.walls + foreign
    distances = shapely.distance(centre_lines(walls), outline)
    weights = np.array([min(wall.length, 5) for wall in walls]) / (1 + distances) ** 2
    angle = main_direction(np.array([w.angle for w in walls]), weights) if (distances < 1).any() else 0.0
    angle = 0.0 if abs(angle) < 5e-4 else angle
    turned = Layout(walls, blocks=layout.blocks).moved(-angle)

    def into_frame(shapes: Polygon | np.ndarray) -> Polygon:
        return shapely.transform(shapes, lambda xy: xy @ turn(angle))

    return Context(
        region.angle + angle,
        (*region.centre, z),
        Region((0.0, 0.0), region.size, -angle),
        turned.walls,
        openings,
        turned.blocks,
        tuple(replace(room, shape=into_frame(room.shape)) for room in rooms),
        shapely.STRtree(into_frame(np.array(things, object))),
        into_frame(floor),
        on_ground,
    )


def _within(layout: Layout, window: Polygon) -> Layout:
    near = shapely.intersects(centre_lines(layout.walls), window)
    return Layout(
        tuple(wall for wall, kept in zip(layout.walls, near, strict=True) if kept and wall.length > 0.01),
        layout.openings,
        tuple(block for block in layout.blocks if shapely.contains_xy(window, *block.base[:2])),
        tuple(room for room in layout.rooms if len(room.outline) > 2 and window.intersects(floor_shape(room).envelope)),
    )


def _geometry(scene: Scene, region: Region, half: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The scene's triangles (n, 3, 3) and points (m, 3) near the region, in its frame."""
    filled = {block.id for block in scene.layout.blocks}
    mesh = merge([part.placed() for part in scene.parts if part.kind != "marker" and part.block not in filled])

    def local(points: np.ndarray) -> np.ndarray:
        return np.column_stack([(points[:, :2] - np.array(region.centre)) @ turn(region.angle), points[:, 2]])

    vertices = local(mesh.vertices)
    beyond = np.column_stack([vertices[:, :2] > half, vertices[:, :2] < -half]) @ np.array([1, 2, 4, 8], np.uint8)
    sound = (np.abs(vertices) < 1e7).all(1)
    faces = mesh.faces[(np.bitwise_and.reduce(beyond[mesh.faces], 1) == 0) & sound[mesh.faces].all(1)]
    points = scene.points[
        (np.abs(scene.points[:, :2] - np.array(region.centre, scene.points.dtype)) < math.hypot(*half)).all(1)
    ]
    points = local(points[:: len(points) // MOST_POINTS + 1])
    return vertices[faces], points[(np.abs(points) < [*half, 1e7]).all(1)]


def _floor_height(layout: Layout, outline: Polygon, given: float | None) -> float | None:
    """That of the lowest of our walls and floors nearest the region; but `given`, if none is about that high."""
    heights = np.array([wall.z for wall in layout.walls] + [room.z for room in layout.rooms])
    shapes = [*centre_lines(layout.walls), *(floor_shape(room).envelope for room in layout.rooms)]
    distances = shapely.distance(np.array(shapes, object), outline)
    if given is not None:
        distances[np.abs(heights - given) > 0.05] = np.inf
    if not np.isfinite(distances).any():
        return given
    return float(heights[distances < distances.min() + 0.5].min())


def _storey(layout: Layout) -> Layout:
    walls = tuple(wall for wall in layout.walls if wall.z < STOREY < wall.z + wall.height + 0.5)
    ids = {wall.id for wall in walls}
    return Layout(
        walls,
        tuple(opening for opening in layout.openings if opening.wall in ids),
        tuple(block for block in layout.blocks if block.base[2] < 2 and block.base[2] + block.size[2] > 0.05),
        tuple(room for room in layout.rooms if abs(room.z) < STOREY),
    )


def _rooms(
    layout: Layout, foreign: tuple[Wall, ...], floor: Polygon, region: Polygon
) -> tuple[list[OldRoom], Polygon, bool]:
    """The old rooms, all that is indoors, and whether the region lies on bare ground."""
    rooms = [OldRoom(floor_shape(room).buffer(0), room.purpose, True) for room in layout.rooms]
    floored = shapely.union_all([room.shape for room in rooms])
    for shape in enclosed(layout.walls) if layout.walls else ():
        # A hole among rooms is to be filled. Walls with no floors at all are a room that lacks one.
        if not rooms or not shape.intersects(grown(floored, 0.01)):
            rooms.append(OldRoom(shape, "", True))
    ours = shapely.union_all([room.shape for room in rooms])

    solid = closed(shapely.union_all(bodies(foreign)), 0.2)
    lined = grown(shapely.union_all([solid, *bodies(layout.walls)]), 0.1)
    spaces, on_ground = [], False
    for space in pieces(grown(grown(floor - solid - grown(ours, 0.25), -0.12), 0.12)):
        if (space & region).area > 0.4 * region.area and (space.exterior & lined).length < 0.4 * space.exterior.length:
            on_ground, floor = True, Polygon()
        elif space.area > 0.2:
            spaces.append(space)
    if on_ground or not (spaces or rooms):
        # Without floors to go by, indoors is what lies between walls.
        every = shapely.union_all([solid, *bodies(layout.walls)])
        holes = [Polygon(ring) for part in pieces(solid) for ring in part.interiors]
        between = pieces(grown(grown(closed(every, 3.0) - every - region - ours, -0.3), 0.3))
        known = shapely.union_all(spaces)
        spaces += [space for space in pieces(shapely.union_all(holes + between) - known) if space.area > 0.5]
    rooms += [OldRoom(space) for space in spaces]
    indoors = shapely.union_all([ours, floor, *spaces, *bodies(foreign)])
    return rooms, closed(indoors, 0.06).simplify(1e-3), on_ground
