"""From the edges of a plan to straight walls, and from those to rooms."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
import shapely
from shapely import LineString, Polygon

from roomwright_models.plan import WALL, WINDOW

from ..core.layout import Room, Wall
from ..rooms import enclosed, make_rooms
from ..synthetic.floors import PURPOSES
from .context import Context
from .lattice import Lattice, commonest_purpose
from .shapes import bodies, centre_lines, grown, pieces, segments
from .site import Site, axis_of, in_line


def runs(lattice: Lattice, which: np.ndarray) -> Iterator[Wall]:
    """The straight runs of the chosen edges."""
    for axis, edges in enumerate((which[1::2, ::2].T, which[::2, 1::2])):
        line, ends = np.nonzero(np.diff(np.pad(edges, ((0, 0), (1, 1))), axis=1))
        for across, (start, stop) in zip(
            lattice.lines[1 - axis][line[::2]], lattice.lines[axis][ends].reshape(-1, 2), strict=True
        ):
            a, b = (float(start), float(across)), (float(stop), float(across))
            yield Wall(0, a[::-1], b[::-1]) if axis else Wall(0, a, b)


def sketch_walls(site: Site, lattice: Lattice, plan: np.ndarray) -> list[Wall]:
    """The plan's inner walls, from line to line of the lattice."""
    drawn = runs(lattice, lattice.new & (plan >= WALL) & (plan <= WINDOW))
    return [in_line(replace(site.inner, a=run.a, b=run.b), site.stubs) for run in drawn]


def build_walls(context: Context, site: Site, lattice: Lattice, plan: np.ndarray) -> list[Wall]:
    """All new walls, outer ones first, each ending on another, on the old floor's edge, or on an open edge."""
    inner = sketch_walls(site, lattice, plan)
    edge, inside = site.shape.boundary, grown(site.shape, 1e-3)
    drawn = shapely.STRtree(centre_lines(inner))
    rims = shapely.STRtree([*shapely.linestrings(segments(edge)), *centre_lines(context.walls)])
    walls = []
    for wall in inner:
        # The site's edge and the old walls need not lie on a line of the lattice.
        loose = [len(drawn.query(shapely.Point(end), "dwithin", 1e-3)) < 2 for end in (wall.a, wall.b)]
        wall = _reaching(wall, rims, [1.2 * each for each in loose], 0.3)
        for a, b in segments(shapely.line_merge(LineString([wall.a, wall.b]) & inside)):
            start, stop = np.sort(wall.local(np.array([a, b]))[:, 0])
            if stop - start > 0.05:
                walls.append(replace(wall, a=wall.at(start), b=wall.at(stop)))

    built = grown(shapely.union_all(centre_lines([*site.outer, *walls])), 0.03) if site.stubs else Polygon()
    stoppers = shapely.STRtree([*centre_lines([*site.outer, *walls]), *shapely.linestrings(segments(edge))])
    for stub in site.stubs:
        if axis_of(stub) is None and not built.contains(LineString([stub.at(0.1), stub.at(0.3)])):
            onward = _reaching(replace(stub, b=stub.at(0.4)), stoppers, [0.0, 8.0], 0.0)
            if not len(context.things.query(LineString([stub.at(0.2), onward.b]), "intersects")):
                walls.append(onward)

    every = shapely.STRtree(centre_lines([*walls, *site.outer]))
    old = shapely.STRtree(bodies(context.walls, 0.005))
    outer = []
    for wall in site.outer:
        ends = shapely.points([wall.a, wall.b])
        loose = [len(every.query(end, "dwithin", 2e-3)) < 2 and not len(old.query(end, "intersects")) for end in ends]
        outer.append(_reaching(wall, every, [0.35 * each for each in loose], 0.0))
    return [_from_the_cut(wall, site.stubs) for wall in outer + walls]


def _reaching(wall: Wall, lines: shapely.STRtree, reaches: Sequence[float], back: float) -> Wall:
    """With each end moved to the nearest of the lines that cross it, at most its reach onward or `back` back."""
    ends = [0.0, wall.length]
    for side, (sign, reach) in enumerate(zip((-1, 1), reaches, strict=True)):
        if reach:
            ray = LineString(
                [wall.at(ends[side] - sign * min(back, wall.length / 2)), wall.at(ends[side] + sign * reach)]
            )
            near = shapely.get_coordinates(lines.geometries[lines.query(ray, "dwithin", 2e-3)]).reshape(-1, 2, 2)
            (x, y), (x2, y2) = wall.local(near).transpose(1, 2, 0)
            across = np.abs(y - y2) > 0.02
            hits = x[across] + (x2 - x)[across] * y[across] / (y - y2)[across]
            if len(hits):
                ends[side] = hits[np.abs(hits - ends[side]).argmin()]
    return replace(wall, a=wall.at(ends[0]), b=wall.at(ends[1]))


def _from_the_cut(wall: Wall, stubs: Sequence[Wall]) -> Wall:
    """A wall that continues a cut one starts where that stops, even if the floor starts elsewhere."""
    for stub in stubs:
        (start, left), (onward, _) = wall.local((stub.a, stub.b))
        if abs(left) < 0.03 and onward - start > 0.99 and -0.5 < start < min(0.5, wall.length - 0.1):
            wall = replace(wall, a=wall.at(start))
        elif abs(left) < 0.03 and start - onward > 0.99 and max(wall.length - 0.5, 0.1) < start < wall.length + 0.5:
            wall = replace(wall, b=wall.at(start))
    return wall


def purpose_of(shape: Polygon, lattice: Lattice, plan: np.ndarray, given: str = "") -> str:
    """What most of the plan's cells in the shape are for, unless a purpose that the models know is given."""
    if given in PURPOSES:
        return given
    x, y = (places[1::2] for places in lattice.places)
    left, low, right, high = shape.bounds
    rows, columns = (slice(*np.searchsorted(p, span)) for p, span in ((x, (left, right)), (y, (low, high))))
    cells = plan[1::2, 1::2][rows, columns][shapely.contains_xy(shape, x[rows, None], y[columns])]
    return commonest_purpose(cells) or "closet"


def build_rooms(context: Context, site: Site, lattice: Lattice, plan: np.ndarray, walls: list[Wall]) -> list[Room]:
    every = [*walls, *context.walls]
    shapes = [shape for shape in enclosed(every, [site.shape.boundary]) if shape.area > 0.05]
    shapes = [shape for shape in shapes if site.shape.contains(shape.representative_point())]
    # Noding leaves hairs where a wall starts a hair's breadth from the floor's edge.
    shapes = [part.simplify(2e-3) for shape in shapes for part in pieces(grown(grown(shape, -5e-3), 5e-3))]
    tree, rooms = shapely.STRtree(centre_lines(every)), []
    for shape in shapes:
        near = [every[i] for i in tree.query(shape, "dwithin", 0.5)]
        for room in make_rooms([shape], near, 0.0, site.inner.height):
            rooms.append(replace(room, purpose=purpose_of(shape, lattice, plan)))
    return rooms
