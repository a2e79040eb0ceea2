"""Doors: those that the plan shows, then the fewest that make every room reachable without a long detour."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import shapely
from scipy.cluster.hierarchy import DisjointSet
from scipy.sparse import coo_array
from scipy.sparse.csgraph import shortest_path

from ..core.layout import Opening, Room, Wall
from ..synthetic.plans import PRIVACY, PRIVATE
from .borders import OUTSIDE, Border, Borders, nearest
from .lattice import Lattice
from .shapes import bare_edges, pieces
from .site import Site

WIDTH, NARROWEST, HEIGHT = 0.85, 0.68, 2.05
ENTRANCE_AREA = 80.0  # m² to a front door
DETOUR = 7  # doors: neighbouring shared rooms that are further apart than this get a door of their own


class Doors:
    def __init__(self, borders: Borders, site: Site, lattice: Lattice, chances: np.ndarray) -> None:
        """`chances` holds each site's chance of being a door."""
        self.borders, self.site, self.lattice_places, self.chances = borders, site, lattice.places, chances
        self.joined = DisjointSet(range(len(borders.shapes)))
        self.links: set[tuple[int, int]] = set()  # the pairs of rooms that one can walk between
        self.hung = np.empty((0, 3))  # the doors' centres, and their walls' angles
        self.drawn: dict[Border, float] = {}
        self.added = 0  # beyond those that the plan shows

    def copy(self, runs: Sequence[Wall]) -> None:
        """Each of the plan's runs of door edges goes to the nearest place that it fits, in a new wall.

        A door of a private room is only noted: `connect` makes it unless a better way in leaves it a short cut.
        """
        for border, wanted, length in self.borders.under(runs):
            shared, outer = all(map(self._is_shared, border.rooms)), border.rooms[0] == OUTSIDE
            width = min(round(min(length - 0.2, 2.0), 1) if shared and length > 1.3 else WIDTH, border.length)
            if width < NARROWEST or border.rooms in self.links or (outer and not self._may_enter(border.rooms[1])):
                continue
            if not outer:
                self.drawn.setdefault(border, wanted)
            places = self._places(border, width)
            along = nearest(places[self._roomy(border, places, width)], wanted, 0.6)
            if shared and along is not None and (not outer or self.borders.has_view(border, along)):
                self._hang(border, along, width)

    def connect(self) -> int:
        """Adds doors until all rooms are joined, the likeliest first. Returns how many rooms are still cut off."""
        borders, context = self.borders, self.borders.context
        ours = [borders.count + number for number, room in enumerate(context.rooms) if room.ours]
        trusted = {*range(borders.count), *ours}
        seams = bare_edges([borders.shapes[room] for room in sorted(trusted)], borders.walls)
        links = borders.beside_old("door") + [borders.beside(way, way.length / 2) for way in seams if way.length > 0.6]
        self.links.update(link for link in links if link[0] != link[1])
        for link in filter(trusted.issuperset, links):
            self.joined.merge(*link)
        inner = [border for border in borders.all if borders.is_new(border.rooms[0])]
        # Furniture may bar the way through the artist's rooms, so ours are first joined without them.
        self._join([border for border in inner if trusted.issuperset(border.rooms)])
        for link in (link for link in links if link[0] != OUTSIDE):
            self.joined.merge(*link)
        for part in pieces(context.floor):
            within = [room for room in borders.tree.query(part, "intersects") if room not in trusted]
            for room in within:
                self.joined.merge(within[0], room)
        self._join(inner)
        self._shorten([b for b in inner if borders.is_new(b.rooms[1]) and all(map(self._is_shared, b.rooms))])
        return self._enter()

    def repurposed(self, rooms: Sequence[Room]) -> tuple[Room, ...]:
        """A hall that leads nowhere is a closet, and a closet that leads somewhere is a hall."""
        ways = Counter(room for pair in self.links for room in pair)
        return tuple(
            replace(room, purpose="hall" if ways[number] > 1 or room.area > 9 else "closet")
            if room.purpose in ("hall", "closet")
            else room
            for number, room in enumerate(rooms)
        )

    def _join(self, borders: list[Border]) -> None:
        for border, *_ in self._ranked([b for b in borders if not self.joined.connected(*b.rooms)]):
            if not self.joined.connected(*border.rooms):
                self._add(border)

    def _shorten(self, borders: list[Border]) -> None:
        """Without loops, a large building is a maze in which one blocked door cuts off a wing."""
        for border, *_ in self._ranked([b for b in borders if b.rooms not in self.links and b.length >= WIDTH]):
            pairs = np.array([pair for pair in self.links if pair[0] != OUTSIDE], np.int32).reshape(-1, 2)
            graph = coo_array((np.ones(len(pairs)), pairs.T), (len(self.borders.shapes),) * 2)
            if DETOUR < shortest_path(graph, directed=False, indices=border.rooms[0])[border.rooms[1]] < np.inf:
                self._add(border)

    def _enter(self) -> int:
        """Gives a front door to each group of rooms that has no way in. Returns how many rooms still have none."""
        count = self.borders.count
        reached = {self.joined[room] for room in range(count, len(self.borders.shapes))}
        reached |= {self.joined[pair[1]] for pair in self.links if pair[0] == OUTSIDE}
        for border, along, width in self._ranked(self.borders.outer):
            if self.joined[border.rooms[1]] not in reached and self.borders.has_view(border, along):
                self._hang(border, along, width)
                self.added += 1
                reached.add(self.joined[border.rooms[1]])
        if count and not self.site.beyond.is_empty:
            reached.add(self.joined[0])
        return sum(self.joined[room] not in reached for room in range(count))

    def _ranked(self, borders: list[Border]) -> list[tuple[Border, float, float]]:
        """The best door for each border, best first: where the model wanted one, between rooms that are not private."""
        doors = []
        for border in borders:
            width = max(min(WIDTH, border.length), NARROWEST)
            if len(places := self._places(border, width)):
                liked, roomy = self._liked(border, places), self._roomy(border, places, width)
                privacy = [self._privacy(room) for room in border.rooms if room != OUTSIDE]
                cost = sum(privacy) + 3 * min(privacy) - min(2 * liked.max(), 3)
                cost += 8 * (width < WIDTH) + 10 * (not roomy.any()) + 100 * border.old
                if border in self.drawn:
                    cost, liked = cost - 6, -np.abs(places - self.drawn[border])
                doors.append((cost, border, float(places[(liked + 100 * roomy).argmax()]), width))
        return [door[1:] for door in sorted(doors, key=lambda door: door[0])]

    def _liked(self, border: Border, places: np.ndarray) -> np.ndarray:
        """The model's chances of a door, summed around each place."""
        points = np.array(border.wall.a) + places[:, None] * border.wall.axes[0]
        x, y = (np.searchsorted(p, points[:, i]).clip(2, len(p) - 2) for i, p in enumerate(self.lattice_places))
        return np.sum([self.chances[x + dx, y + dy] for dx in (-2, -1, 0, 1) for dy in (-2, -1, 0, 1)], 0)

    def _places(self, border: Border, width: float) -> np.ndarray:
        """Where a door fits, with no thing and no wall of ours close before it."""
        wall, places, things = border.wall, self.borders.places(border, width), self.borders.context.things
        if not len(places):
            return places
        doorway = np.array([[-1, -1], [1, -1], [1, 1], [-1, 1]]) * [width / 2, wall.thickness / 2 + 0.6]
        doorways = shapely.polygons((doorway + np.c_[places, 0 * places][:, None]) @ wall.axes + wall.a)
        place, met = self.borders.solid.query(doorways, "intersects")
        apart = ~shapely.intersects(self.borders.solid.geometries[met], shapely.LineString([wall.a, wall.b]))
        ours = np.array([self.borders.walls[i].id >= 0 for i in met], bool)
        return np.delete(places, np.r_[place[apart & ours], things.query(doorways, "intersects")[0]])

    def _roomy(self, border: Border, places: np.ndarray, width: float) -> np.ndarray:
        """Which places are not just round a corner from a door, where one's leaf would bar the other."""
        along, left = border.wall.local(self.hung[:, :2]).T
        near = (np.abs(left) < 1.1) & (np.abs(np.sin(self.hung[:, 2] - border.wall.angle)) > 0.5)
        return (np.abs(places[:, None] - along[near]) > width / 2 + 0.45).all(1)

    def _add(self, border: Border) -> None:
        """Hangs the border's best door, unless the doors made since it was ranked have taken its place."""
        for door in self._ranked([border]):
            self._hang(*door)
            self.added += border not in self.drawn

    def _hang(self, border: Border, along: float, width: float) -> None:
        wall = border.wall
        self.borders.add(Opening(0, "door", wall.id, along, 0.0, width, min(HEIGHT, wall.height - 0.12)))
        self.links.add(border.rooms)
        self.hung = np.vstack([self.hung, [*wall.at(along), wall.angle]])
        if border.rooms[0] != OUTSIDE:
            self.joined.merge(*border.rooms)

    def _privacy(self, room: int) -> int:
        return PRIVACY.get(self.borders.purposes[room], PRIVATE)

    def _is_shared(self, room: int) -> bool:
        return room == OUTSIDE or self._privacy(room) < PRIVATE

    def _may_enter(self, room: int) -> bool:
        """Whether the building could do with another front door, into this room."""
        entrances = sum(pair[0] == OUTSIDE for pair in self.links) + bool(self.borders.context.rooms)
        return self._is_shared(room) and entrances < self.site.shape.area / ENTRANCE_AREA
