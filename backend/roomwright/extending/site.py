"""Where to build: the outline of the new floor, its outer walls, and the old walls that go on into it."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import shapely
from shapely import LineString, MultiPolygon, Polygon

from ..core.layout import Wall, as_point
from .context import Context
from .shapes import bodies, centre_lines, closed, grown, left_of, pieces, segments

TAKEOVER = 1.0  # an old outer wall that runs on this near an edge is the outer wall there
TOUCH = 0.08  # the new floor may leave the region by this much to meet the old one
BRIDGE = 0.5  # or by this much, if it would not meet it at all
SEAM = 0.03
SQUARE = math.radians(0.6)  # a wall this near an axis is on it
SMALLEST = 1.2  # m²: no room is built in less


@dataclass(frozen=True)
class Site:
    """`shape` runs along the centre lines of the outer walls, and along the old floor's edge."""

    shape: Polygon
    outer: tuple[Wall, ...]  # with the site on their left
    stubs: tuple[Wall, ...]  # the first metre by which each cut wall goes on
    beyond: Polygon  # what lies past the open edges
    inner: Wall  # a pattern for new inner walls


def axis_of(wall: Wall) -> int | None:
    """0 or 1 for a wall along X or Y, and None for a slanted one."""
    quarters = round(wall.angle / (math.pi / 2))
    return quarters % 2 if abs(wall.angle - quarters * math.pi / 2) < SQUARE else None


def in_line(wall: Wall, stubs: Sequence[Wall]) -> Wall:
    """`wall`, as thick and as high as the cut wall that it continues, if there is one."""
    for stub in stubs:
        along, left = wall.local((stub.a, stub.at(0.3))).T
        if np.abs(left).max() < 0.03 and along.max() > -0.05 and along.min() < wall.length + 0.05:
            return replace(wall, thickness=stub.thickness, height=stub.height)
    return wall


def find_site(context: Context, open_edges: Sequence[int]) -> Site:
    region, old = Polygon(context.region.corners), context.floor
    indoors = shapely.union_all([room.shape for room in context.rooms])
    sides = [_indoor_sides(wall, indoors) for wall in context.walls]
    height = _usual([wall.height for wall in context.walls if wall.height > 2.1], 2.6, 2.1, 12)
    thick = [(w.thickness, sum(s)) for w, s in zip(context.walls, sides, strict=True) if w.thickness > 0.05]
    outer = Wall(0, (0, 0), (1, 0), 0.0, height, _usual([t for t, count in thick if count < 2], 0.24, 0.08, 0.45))
    inner = replace(outer, thickness=_usual([t for t, count in thick if count == 2], 0.11, 0.07, 0.16))

    near = grown(region, TOUCH)
    ours = bodies([wall for wall in context.walls if wall.id >= 0], 0.001)
    limit = shapely.union_all([near, *(ours[shapely.intersects(ours, near)] & grown(region, BRIDGE))])
    if not old.intersects(limit):
        limit = grown(region, BRIDGE)
    ends = _ends(context, limit, indoors, outer, inner)

    shape, beyond, opened, takeovers = grown(region, BRIDGE), [], [], []
    corners = [as_point(corner) for corner in context.region.corners]
    for number in range(4):
        edge = replace(outer, a=corners[number], b=corners[(number + 1) % 4])
        if number in open_edges:
            opened.append(grown(LineString([edge.a, edge.b]), SEAM))
            beyond.append(left_of(replace(edge, a=edge.b, b=edge.a)))
        lines = [edge] if number in open_edges else _outer_lines(edge, ends, context)
        takeovers += [line for line in lines if line.id]
        for line in lines:
            shape &= left_of(line)
    shape = _round_things(shape, context, outer.thickness)
    shape = (shape | (closed(shape | (old & grown(limit, 0.01)), BRIDGE * 0.8) & limit)) - old
    # A strip too narrow to walk in is left out, unless that would leave a hole in the floor.
    wide = grown(grown(shape, -0.3), 0.3) & shape
    around = grown(wide | old, SEAM)
    shape -= shapely.union_all(
        [
            grown(strip, 1e-4)
            for strip in pieces(shape - wide)
            if strip.area > 1e-3 and not around.contains(strip.boundary)
        ]
    )
    shape = grown(grown(shape, -0.005), 0.005)
    shape = shapely.orient_polygons(MultiPolygon([p.simplify(2e-3) for p in pieces(shape) if p.area > SMALLEST]))

    entered = grown(shape, SEAM)
    stubs = tuple(end.stub for end in ends if end.cut and shapely.contains_xy(entered, *end.stub.at(0.3)))
    taken = shapely.union_all([grown(old, SEAM), *bodies(context.walls, SEAM), *opened])
    walls = []
    for a, b in segments(shape.boundary) if not shape.is_empty else ():
        whole = replace(outer, a=as_point(a), b=as_point(b))
        for start, stop in np.sort(whole.local(segments(LineString([a, b]) - taken))[..., 0]):
            if stop - start > 0.25:
                wall = replace(whole, a=whole.at(max(start - SEAM, 0)), b=whole.at(min(stop + SEAM, whole.length)))
                walls.append(in_line(wall, [*stubs, *takeovers]))
    return Site(shape, tuple(walls), stubs, shapely.union_all(beyond), inner)


def _usual(values: list[float], default: float, least: float, most: float) -> float:
    return float(np.clip(np.quantile(values, 0.5, method="higher"), least, most)) if values else default


def _indoor_sides(wall: Wall, indoors: Polygon, along: float | None = None) -> tuple[bool, bool]:
    """Whether there is a room to the wall's left, and to its right."""
    along = wall.length / 2 if along is None else along
    left, right = (shapely.contains_xy(indoors, *wall.at(along, s * (wall.thickness / 2 + 0.15))) for s in (1, -1))
    return bool(left), bool(right)


@dataclass(frozen=True)
class _End:
    """The end of an old wall that points into the region."""

    stub: Wall
    cut: bool  # no other wall meets it
    indoors: int  # 1 for an outer wall with its rooms on the stub's left, -1 on its right, else 0


def _ends(context: Context, limit: Polygon, indoors: Polygon, outer: Wall, inner: Wall) -> list[_End]:
    lines, ends = centre_lines(context.walls), []
    thicknesses = np.array([wall.thickness for wall in context.walls])
    for number in np.flatnonzero(shapely.dwithin(lines, limit, 0.4)):
        wall = context.walls[number]
        for arm in (wall, replace(wall, a=wall.b, b=wall.a)):
            ahead = shapely.Point(arm.at(arm.length + 0.45))
            if not shapely.dwithin(limit, ahead, arm.thickness / 2) or context.floor.contains(ahead.buffer(0.02)):
                continue
            slack = 0.02 if wall.thickness > 0.05 else 0.1
            met = shapely.dwithin(lines, shapely.Point(arm.b), thicknesses / 2 + slack)
            left, right = _indoor_sides(arm, indoors, max(arm.length - 0.3, arm.length / 2))
            side, thickness, shift = left - right, arm.thickness, 0.0
            if thickness < 0.05 and not side and np.median(thicknesses) > 0.05:
                continue  # among walls with two faces, a single one is a screen or a cupboard's front
            if thickness < 0.05:  # only one face is known, and that stays in line
                thickness = outer.thickness if side else inner.thickness
                shift = -side * thickness / 2
            stub = Wall(1, arm.at(arm.length, shift), arm.at(arm.length + 1, shift), 0.0, arm.z + arm.height, thickness)
            if (axis := axis_of(stub)) is not None:
                stub = replace(stub, b=as_point(stub.a + np.eye(2)[axis] * np.sign(stub.axes[0, axis])))
            ends.append(_End(stub, met.sum() == 1, side))
    return ends


def _outer_lines(edge: Wall, ends: list[_End], context: Context) -> list[Wall]:
    """The centre lines that bound the site along an edge of the region. Those of old walls have the id 1."""
    inset = replace(edge, a=edge.at(0, edge.thickness / 2), b=edge.at(edge.length, edge.thickness / 2))
    lines = []
    for end in ends:
        line = end.stub if end.indoors > 0 else replace(end.stub, a=end.stub.at(0.3), b=end.stub.at(-0.7))
        depth = edge.local(end.stub.a)[1]
        usable = end.indoors and (end.cut or axis_of(line) is not None)
        if usable and line.axes[0] @ edge.axes[0] > 0.9 and -line.thickness / 2 - TOUCH < depth < TAKEOVER:
            lines.append((not end.cut, depth, line))
    for wall in context.walls:  # one that stands along the edge
        along, depth = edge.local((wall.a, wall.b)).T
        shared = min(along.max(), edge.length) - max(along.min(), 0)
        if np.ptp(depth) < 0.01 and shared > 0.5 and -0.01 < depth[0] < edge.thickness and wall.id >= 0:
            lines.append((True, 2.0, replace(wall, id=1, a=edge.at(0, depth[0]), b=edge.at(1, depth[0]))))
    if lines:
        line = min(lines, key=lambda each: each[:2])[2]
        leaves = edge.local(np.array([line.at(line.local(corner)[0]) for corner in (edge.a, edge.b)]))[:, 1].min()
        return [line] if leaves > -line.thickness / 2 - TOUCH else [line, inset]
    # An edge that is a little askew is made square with the rooms, at the cost of a sliver.
    heading = round(edge.angle / (math.pi / 2)) * math.pi / 2
    square = replace(inset, b=as_point(inset.a + np.array([math.cos(heading), math.sin(heading)])))
    drift = square.local(inset.b)[1]
    seam = (LineString([edge.a, edge.b]) & grown(context.floor, BRIDGE)).length > edge.length / 2
    if 0 < abs(drift) < 0.7 and not seam:
        return [replace(square, a=square.at(0, max(drift, 0)), b=square.at(1, max(drift, 0)))]
    return [inset]


def _round_things(shape: Polygon, context: Context, thickness: float) -> Polygon:
    """The shape with a notch wherever its outer wall would go through something."""
    if shape.is_empty:
        return shape
    exposed = shape.boundary - grown(context.floor, BRIDGE)
    things = context.things.geometries
    hit = things[context.things.query(exposed, "dwithin", thickness / 2 - 0.01)]
    if not len(hit):
        return shape
    clusters = pieces(
        shapely.union_all(shapely.buffer(things[context.things.query(exposed, "dwithin", 4)], 0.05, quad_segs=1))
    )
    notches = [grown(c.envelope, thickness / 2) for c in clusters if shapely.intersects(c, hit).any()]
    return shape - shapely.union_all(notches)
