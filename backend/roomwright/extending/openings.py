"""Doors and windows: those that the plan shows, then the fewest doors that make every room reachable."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np
import shapely
from scipy.cluster.hierarchy import DisjointSet
from shapely import LineString, Polygon

from roomwright_models.plan import DOOR, WINDOW

from ..core.layout import Opening, Room, Wall
from ..rooms import floor_shape
from ..synthetic.plans import PRIVACY, PRIVATE
from .building import runs
from .context import Context
from .lattice import Lattice
from .shapes import bodies, grown, pieces, segments
from .site import Site
from .space import Gap

OUTSIDE = -1
DOOR_WIDTH, NARROWEST_DOOR, DOOR_HEIGHT = 0.85, 0.68, 2.05
ENTRANCE_AREA = 80.0  # m² to a front door
CASING = 0.07  # stays free beside an opening
DARK = ("bathroom", "closet", "hall")  # need no window


@dataclass(frozen=True)
class Border:
    """The stretch of a wall that could hold an opening between two rooms. New rooms are numbered before old ones."""

    wall: Wall
    start: float
    stop: float
    rooms: tuple[int, int]  # sorted, so OUTSIDE comes first
    old: bool


def open_seams(shapes: Sequence[Polygon], walls: Sequence[Wall]) -> list[Gap]:
    """The stretches of the shapes' edges where no wall stands."""
    solid, gaps = shapely.STRtree(bodies(walls, 0.04)), []
    for shape in shapes:
        bare = shape.boundary - shapely.union_all(solid.geometries[solid.query(shape)])
        gaps += [
            Gap("open", tuple(a), tuple(b)) for a, b in segments(bare).tolist() if np.hypot(*np.subtract(a, b)) > 0.25
        ]
    return gaps


class Openings:
    """`made` holds the new openings. One whose wall has a negative id marks a place in the artist's own geometry."""

    def __init__(
        self,
        context: Context,
        site: Site,
        lattice: Lattice,
        walls: Sequence[Wall],
        rooms: Sequence[Room],
        tick: Callable[[], None],
    ):
        self.tick = tick
        self.context, self.site, self.lattice, self.count = context, site, lattice, len(rooms)
        self.shapes = [floor_shape(room) for room in rooms] + [room.shape for room in context.rooms]
        self.purposes = [room.purpose for room in rooms] + [room.purpose for room in context.rooms]
        self.tree, self.walls = shapely.STRtree(self.shapes), [*walls, *context.walls]
        self.solid = shapely.STRtree(bodies(self.walls))
        self.borders = [b for number, wall in enumerate(self.walls) for b in self._borders(wall, number >= len(walls))]
        self.made: list[Opening] = []
        self.on_wall: dict[int, list[Opening]] = defaultdict(list)
        for opening in context.openings:
            self.on_wall[opening.wall].append(opening)
        self.joined = DisjointSet(range(len(self.shapes)))
        self.with_door: set[tuple[int, int]] = set()
        self.lit: set[int] = set()
        self.doors = np.empty((0, 3))  # the centres of those made, and their walls' angles
        self.drawn: dict[Border, float] = {}
        self.added = {DOOR: 0, WINDOW: 0}  # beyond those that the plan shows
        windows = [o for o in context.openings if o.kind == "window" and o.height > 0.8 and o.sill > 0.4]
        self.sill = float(np.median([o.sill for o in windows] or [0.9]))
        self.head = float(np.median([o.sill + o.height for o in windows] or [2.1]))

    def _room_at(self, point: tuple[float, float]) -> int:
        found = self.tree.query(shapely.Point(point), "within")
        return int(found.min()) if len(found) else OUTSIDE

    def _borders(self, wall: Wall, old: bool) -> Iterator[Border]:
        self.tick()
        reach = wall.thickness / 2 + 0.12
        strip = LineString([wall.a, wall.b]).buffer(reach, cap_style="flat")
        corners = wall.local(shapely.get_coordinates(self.tree.geometries[self.tree.query(strip)]))
        marks = corners[(np.abs(corners[:, 1]) < reach + 0.1) & (corners[:, 0] > 0) & (corners[:, 0] < wall.length), 0]
        stretches: list[list] = []
        for start, stop in pairwise(np.unique(np.r_[0, marks, wall.length].round(3))):
            rooms = tuple(sorted(self._room_at(wall.at((start + stop) / 2, side * reach)) for side in (1, -1)))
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

    def _is_new(self, room: int) -> bool:
        return 0 <= room < self.count

    def _places(self, border: Border, width: float, door: bool) -> np.ndarray:
        """Where along the wall an opening's centre could be."""
        self.tick()
        wall, half = border.wall, width / 2
        spare = border.stop - border.start - width
        places = border.start + half + np.linspace(0, spare, int(spare / 0.05) + 1) if spare >= 0 else np.empty(0)
        for other in self.on_wall[wall.id]:
            places = places[np.abs(places - other.along) > half + other.width / 2 + 2 * CASING]
        if len(places) and door and len(self.context.things):
            deep = wall.thickness / 2 + 0.6
            corners = (
                np.array([[-half, -deep], [half, -deep], [half, deep], [-half, deep]])
                + np.c_[places, 0 * places][:, None]
            )
            places = np.delete(
                places, self.context.things.query(shapely.polygons(corners @ wall.axes + wall.a), "intersects")[0]
            )
        return places

    def _roomy(self, border: Border, places: np.ndarray, width: float) -> np.ndarray:
        """Which places are not just round a corner from a door, where one's leaf would bar the other."""
        along, left = border.wall.local(self.doors[:, :2]).T
        near = (np.abs(left) < 1.1) & (np.abs(np.sin(self.doors[:, 2] - border.wall.angle)) > 0.5)
        return (np.abs(places[:, None] - along[near]) > width / 2 + 0.45).all(1)

    def _add(self, border: Border, kind: int, along: float, width: float) -> None:
        top = border.wall.height - 0.12
        if kind == DOOR:
            opening = Opening(0, "door", border.wall.id, float(along), 0.0, width, min(DOOR_HEIGHT, top))
            self.with_door.add(border.rooms)
            self.doors = np.vstack([self.doors, [*border.wall.at(along), border.wall.angle]])
            if border.rooms[0] != OUTSIDE:
                self.joined.merge(*border.rooms)
        else:
            head = min(self.head, top)
            sill = min(max(self.sill, 1.3 * (self.purposes[border.rooms[1]] in DARK)), head - 0.5)
            opening = Opening(0, "window", border.wall.id, float(along), float(sill), width, float(head - sill))
            self.lit.add(border.rooms[1])
        self.made.append(opening)
        self.on_wall[border.wall.id].append(opening)

    def _has_view(self, border: Border, along: float) -> bool:
        sight = LineString([border.wall.at(along, side * (border.wall.thickness / 2 + 1.0)) for side in (1, -1)])
        outward = sight - grown(self.shapes[border.rooms[1]], 0.05)
        return border.rooms[0] == OUTSIDE and not len(self.tree.query(outward, "intersects"))

    def _is_shared(self, room: int) -> bool:
        return room == OUTSIDE or PRIVACY.get(self.purposes[room], PRIVATE) < PRIVATE

    def _may_enter(self, room: int) -> bool:
        """Whether the building could do with another front door, into this room."""
        entrances = sum(pair[0] == OUTSIDE for pair in self.with_door) + bool(self.context.rooms)
        return self._is_shared(room) and entrances < self.site.shape.area / ENTRANCE_AREA

    def copy_from(self, plan: np.ndarray) -> None:
        """Each run of door or window edges goes to the nearest place that it fits, in a new wall.

        A door of a private room is only noted: `connect` makes it unless a better way in leaves it a short cut.
        """
        borders = [border for border in self.borders if not border.old and border.wall.height > 1.9]
        tree = shapely.STRtree([LineString([b.wall.at(b.start), b.wall.at(b.stop)]) for b in borders])
        for kind in (DOOR, WINDOW):
            for run in sorted(runs(self.lattice, plan == kind), key=lambda run: -run.length):
                centre = run.at(run.length / 2)
                near = tree.query_nearest(shapely.Point(centre), 0.35, all_matches=False)
                border = borders[near[0]] if len(near) else None
                if not border or abs(run.axes[0] @ border.wall.axes[0]) < 0.6:
                    continue
                along, room = border.wall.local(centre)[0], border.stop - border.start
                if kind == DOOR:
                    wide = run.length > 1.3 and all(self._is_shared(each) for each in border.rooms)
                    width = min(round(min(run.length - 0.2, 2.0), 1) if wide else DOOR_WIDTH, room)
                    wanted = width >= NARROWEST_DOOR and border.rooms not in self.with_door
                    wanted &= border.rooms[0] != OUTSIDE or self._may_enter(border.rooms[1])
                else:
                    width = min(round(max(run.length, 0.6), 1), room - 0.1)
                    wanted = width >= 0.5
                places = self._places(border, width, kind == DOOR) if wanted else np.empty(0)
                places = places[self._roomy(border, places, width) | (kind == WINDOW)]
                if len(places) and np.abs(places - along).min() < 0.6:
                    along = places[np.abs(places - along).argmin()]
                    if kind == DOOR and not all(map(self._is_shared, border.rooms)):
                        self.drawn[border] = float(along)
                    elif (kind == DOOR and border.rooms[0] != OUTSIDE) or self._has_view(border, along):
                        self._add(border, kind, along, width)

    def _old_links(self, seams: Sequence[Gap]) -> list[tuple[int, int]]:
        """The pairs of rooms that an old door or an open seam joins."""
        walls = {wall.id: wall for wall in self.context.walls}
        ways = [(walls[o.wall], o.along) for o in self.context.openings if o.kind == "door"]
        ways += [(way, way.length / 2) for gap in seams if (way := Wall(0, gap.a, gap.b, thickness=0)).length > 0.6]
        pairs = [
            [self._room_at(way.at(along, side * (way.thickness / 2 + 0.2))) for side in (1, -1)] for way, along in ways
        ]
        return [(min(pair), max(pair)) for pair in pairs if pair[0] != pair[1]]

    def connect(self, chances: np.ndarray, seams: Sequence[Gap]) -> int:
        """Adds doors until all rooms are joined, the likeliest first. Returns how many rooms are still cut off."""
        ours = [self.count + number for number, room in enumerate(self.context.rooms) if room.ours]
        trusted = {*range(self.count), *ours}
        links = self._old_links([*seams, *open_seams([self.shapes[room] for room in ours], self.walls)])
        self.with_door.update(links)
        for link in links:
            if trusted.issuperset(link):
                self.joined.merge(*link)
        inner = [b for b in self.borders if self._is_new(b.rooms[0]) and b.wall.height > 1.9]
        # Furniture may bar the way through the artist's rooms, so ours are first joined without them.
        self._join([b for b in inner if trusted.issuperset(b.rooms)], chances)
        for link in links:
            if link[0] != OUTSIDE:
                self.joined.merge(*link)
        for part in pieces(self.context.floor):
            within = [room for room in self.tree.query(part, "intersects") if room not in trusted]
            for room in within:
                self.joined.merge(within[0], room)
        self._join(inner, chances)

        outward = {self.joined[pair[1]] for pair in self.with_door if pair[0] == OUTSIDE}
        reached = {self.joined[room] for room in range(self.count, len(self.shapes))} | outward
        for border, along, width in self._ranked(
            [b for b in self.borders if b.rooms[0] == OUTSIDE and not b.old], chances
        ):
            if self.joined[border.rooms[1]] not in reached and self._has_view(border, along):
                self._add(border, DOOR, along, width)
                self.added[DOOR] += 1
                reached.add(self.joined[border.rooms[1]])
        if not self.site.beyond.is_empty:
            reached.add(self.joined[0] if self.count else 0)
        return sum(self.joined[room] not in reached for room in range(self.count))

    def _join(self, borders: list[Border], chances: np.ndarray) -> None:
        for border, *_ in self._ranked([b for b in borders if not self.joined.connected(*b.rooms)], chances):
            if not self.joined.connected(*border.rooms):
                # The doors made since the ranking may have taken its place.
                for _, along, width in self._ranked([border], chances):
                    self.added[DOOR] += border not in self.drawn
                    self._add(border, DOOR, along, width)

    def _ranked(self, borders: list[Border], chances: np.ndarray) -> list[tuple[Border, float, float]]:
        """The best door for each border, best first: where the model wanted one, between rooms that are not private."""
        doors = []
        for border in borders:
            width = max(min(DOOR_WIDTH, border.stop - border.start), NARROWEST_DOOR)
            places = self._places(border, width, True)
            if len(places):
                points = np.array(border.wall.a) + places[:, None] * border.wall.axes[0]
                x, y = (np.searchsorted(p, points[:, i]).clip(2, len(p) - 2) for i, p in enumerate(self.lattice.places))
                liked = np.sum([chances[x + dx, y + dy] for dx in (-2, -1, 0, 1) for dy in (-2, -1, 0, 1)], 0)
                privacy = [PRIVACY.get(self.purposes[room], PRIVATE) for room in border.rooms if room != OUTSIDE]
                cost = (
                    sum(privacy)
                    + 3 * min(privacy)
                    - min(2 * liked.max(), 3)
                    + 8 * (width < DOOR_WIDTH)
                    + 100 * border.old
                )
                if border in self.drawn:
                    cost, liked = cost - 6, -np.abs(places - self.drawn[border])
                roomy = self._roomy(border, places, width)
                cost, liked = cost + 10 * (not roomy.any()), liked + 100 * roomy
                doors.append((cost, border, float(places[liked.argmax()]), width))
        return [door[1:] for door in sorted(doors, key=lambda door: door[0])]

    def light(self) -> None:
        """Gives a window to each room to live in that has an outer wall and no window."""
        outer = [border for border in self.borders if border.rooms[0] == OUTSIDE and not border.old]
        for border in sorted(outer, key=lambda border: border.start - border.stop):
            room, width = border.rooms[1], round(min(1.6, border.stop - border.start - 0.6), 1)
            if room not in self.lit and self.purposes[room] not in DARK and width >= 0.6 and border.wall.height > 1.9:
                places = self._places(border, width, False)
                along = places[np.abs(places - (border.start + border.stop) / 2).argmin()] if len(places) else None
                if along is not None and self._has_view(border, along):
                    self._add(border, WINDOW, along, width)
                    self.added[WINDOW] += 1

    def repurposed(self, rooms: Sequence[Room]) -> tuple[Room, ...]:
        """A hall that leads nowhere is a closet, and a closet that leads somewhere is a hall."""
        ways = Counter(room for pair in self.with_door for room in pair)
        return tuple(
            replace(room, purpose="hall" if ways[number] > 1 or room.area > 9 else "closet")
            if room.purpose in ("hall", "closet")
            else room
            for number, room in enumerate(rooms)
        )

    def blinded(self) -> int:
        """How many old windows now look into a new room."""
        walls = {wall.id: wall for wall in self.context.walls}
        windows = [(walls[o.wall], o.along) for o in self.context.openings if o.kind == "window"]
        return sum(
            any(self._is_new(self._room_at(w.at(at, s * (w.thickness / 2 + 0.2)))) for s in (1, -1))
            for w, at in windows
        )


def _left_over(start: float, stop: float, taken: list[tuple[float, float]]) -> Iterator[tuple[float, float]]:
    for low, high in [*sorted(taken), (stop, stop)]:
        if min(low, stop) - start > 0.5:
            yield start, min(low, stop)
        start = max(start, high)
