"""The stretches of wall between rooms, and where in them an opening fits."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import shapely
from shapely import LineString

from ..core.layout import Opening, Point, Room, Wall
from ..rooms import floor_shape
from .context import Context
from .shapes import bodies, grown

OUTSIDE = -1
CASING = 0.07  # stays free beside an opening
LOWEST = 1.9  # a lower wall gets no opening


@dataclass(frozen=True)
class Border:
    """The stretch of a wall that could hold an opening between two rooms. New rooms are numbered before old ones."""

    wall: Wall
    start: float
    stop: float
    rooms: tuple[int, int]  # sorted, so OUTSIDE comes first
    old: bool

    @property
    def length(self) -> float:
        return self.stop - self.start


class Borders:
    """`made` holds the new openings. One whose wall has a negative id marks a place in the artist's own geometry."""

    def __init__(self, context: Context, walls: Sequence[Wall], rooms: Sequence[Room], tick: Callable[[], None]):
        self.context, self.count, self.tick = context, len(rooms), tick
        self.shapes = [floor_shape(room) for room in rooms] + [room.shape for room in context.rooms]
        self.purposes = [room.purpose for room in rooms] + [room.purpose for room in context.rooms]
        self.tree, self.walls = shapely.STRtree(self.shapes), [*walls, *context.walls]
        self.solid = shapely.STRtree(bodies(self.walls))
        high = ((number, wall) for number, wall in enumerate(self.walls) if wall.height > LOWEST)
        self.all = [border for number, wall in high for border in self._along(wall, number >= len(walls))]
        self.outer = [border for border in self.all if border.rooms[0] == OUTSIDE and not border.old]
        self.made: list[Opening] = []
        self.on_wall: dict[int, list[Opening]] = defaultdict(list)
        for opening in context.openings:
            self.on_wall[opening.wall].append(opening)

    def _along(self, wall: Wall, old: bool) -> Iterator[Border]:
        self.tick()
        reach = wall.thickness / 2 + 0.12
        strip = LineString([wall.a, wall.b]).buffer(reach, cap_style="flat")
        corners = wall.local(shapely.get_coordinates(self.tree.geometries[self.tree.query(strip)]))
        marks = corners[(np.abs(corners[:, 1]) < reach + 0.1) & (corners[:, 0] > 0) & (corners[:, 0] < wall.length), 0]
        stretches: list[list] = []
        for start, stop in pairwise(np.unique(np.r_[0, marks, wall.length].round(3))):
            rooms = self.beside(wall, (start + stop) / 2, 0.12)
            if stretches and stretches[-1][2] == rooms:
                stretches[-1][1] = stop
            else:
                stretches.append([start, stop, rooms])
        others = [
            i for i in self.solid.query(strip, "intersects") if abs(np.sin(self.walls[i].angle - wall.angle)) > 0.2
        ]
        met = [wall.local(shapely.get_coordinates(self.solid.geometries[i] & strip))[:, 0] for i in others]
        for start, stop, rooms in stretches:
            if rooms[0] != rooms[1] and stop - start > 0.5:
                for low, high in _left_over(start, stop, [(each.min(), each.max()) for each in met if len(each)]):
                    yield Border(wall, low + CASING, high - CASING, rooms, old)

    def _room_at(self, point: Point) -> int:
        found = self.tree.query(shapely.Point(point), "within")
        return int(found.min()) if len(found) else OUTSIDE

    def beside(self, wall: Wall, along: float, out: float = 0.2) -> tuple[int, int]:
        """The rooms that lie `out` before a wall's two faces, sorted."""
        first, second = sorted(self._room_at(wall.at(along, side * (wall.thickness / 2 + out))) for side in (1, -1))
        return first, second

    def beside_old(self, kind: str) -> list[tuple[int, int]]:
        """The rooms on the two sides of each old door, or window."""
        walls = {wall.id: wall for wall in self.context.walls}
        return [self.beside(walls[o.wall], o.along) for o in self.context.openings if o.kind == kind]

    def is_new(self, room: int) -> bool:
        return 0 <= room < self.count

    def under(self, runs: Sequence[Wall]) -> list[tuple[Border, float, float]]:
        """The part of each run of a plan that lies on each new border, longest first: its middle and its length."""
        new = [border for border in self.all if not border.old]
        tree, parts = shapely.STRtree([LineString([b.wall.at(b.start), b.wall.at(b.stop)]) for b in new]), []
        for run in runs:
            for border in (new[i] for i in np.sort(tree.query(LineString([run.a, run.b]), "dwithin", 0.35))):
                ends = np.sort(border.wall.local((run.a, run.b))[:, 0])
                start, stop = ends.clip(border.start - 2 * CASING, border.stop + 2 * CASING)
                if abs(run.axes[0] @ border.wall.axes[0]) > 0.6 and stop - start > 0.25:
                    parts.append((border, float(start + stop) / 2, float(stop - start)))
        return sorted(parts, key=lambda part: -part[2])

    def places(self, border: Border, width: float) -> np.ndarray:
        """Where along the wall an opening's centre could be."""
        self.tick()
        spare = border.length - width
        places = border.start + width / 2 + np.linspace(0, spare, int(spare / 0.05) + 1) if spare >= 0 else np.empty(0)
        for other in self.on_wall[border.wall.id]:
            places = places[np.abs(places - other.along) > (width + other.width) / 2 + 2 * CASING]
        return places

    def has_view(self, border: Border, along: float) -> bool:
        sight = LineString([border.wall.at(along, side * (border.wall.thickness / 2 + 1.0)) for side in (1, -1)])
        outward = sight - grown(self.shapes[border.rooms[1]], 0.05)
        return border.rooms[0] == OUTSIDE and not len(self.tree.query(outward, "intersects"))

    def add(self, opening: Opening) -> None:
        self.made.append(opening)
        self.on_wall[opening.wall].append(opening)


def nearest(places: np.ndarray, wanted: float, within: float = np.inf) -> float | None:
    off = np.abs(places - wanted)
    return float(places[off.argmin()]) if off.min(initial=np.inf) < within else None


def _left_over(start: float, stop: float, taken: list[tuple[float, float]]) -> Iterator[tuple[float, float]]:
    for low, high in [*sorted(taken), (stop, stop)]:
        if min(low, stop) - start > 0.5:
            yield start, min(low, stop)
        start = max(start, high)
