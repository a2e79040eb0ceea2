"""What a scanner meets in a building besides its primitives: joinery, curtains, lamps, beams, clutter, the street."""

from dataclasses import dataclass, field, replace

import numpy as np
import shapely

from ..core.layout import Block, Layout, Opening, Point, Room, Wall, as_point, turn
from ..core.meshes import block_mesh, layout_parts
from ..core.scene import Mesh, merge
from ..rooms import floor_shape
from .pieces import clutter_mesh, piece_mesh

Span = tuple[float, float]
CUBE = block_mesh((1.0, 1.0, 1.0))


@dataclass
class Props:
    """Collects loose geometry. Boxes are kept as numbers and meshed at once, since there are hundreds."""

    boxes: list[tuple[float, ...]] = field(default_factory=list)
    meshes: list[Mesh] = field(default_factory=list)

    def box(self, origin: Point, angle: float, x: Span, y: Span, z: Span) -> None:
        self.boxes.append((*origin, angle, *x, *y, *z))

    def on_wall(self, wall: Wall, side: int, along: Span, off: Span, z: Span) -> None:
        """A box whose `off` span is measured from the wall's left (+1) or right (-1) face, outward."""
        half = wall.thickness / 2
        self.box(wall.a, wall.angle, along, (side * (half + off[0]), side * (half + off[1])), z)

    def place(self, mesh: Mesh, base: tuple[float, ...], angle: float, size: tuple[float, ...] | float = 1.0) -> None:
        vertices = mesh.vertices * size
        vertices[:, :2] = vertices[:, :2] @ turn(angle).T
        self.meshes.append(Mesh(vertices + base, mesh.faces))

    def mesh(self) -> Mesh:
        rows = np.array(self.boxes).reshape(-1, 9)
        low, high = rows[:, None, 3::2], rows[:, None, 4::2]
        local = low + (CUBE.vertices + np.array([0.5, 0.5, 0])) * (high - low)
        plan = (local[..., 0] + 1j * local[..., 1]) * np.exp(1j * rows[:, 2:3]) + rows[:, :1] + 1j * rows[:, 1:2]
        vertices = np.stack([plan.real, plan.imag, local[..., 2]], -1).reshape(-1, 3)
        faces = CUBE.faces + len(CUBE.vertices) * np.arange(len(rows))[:, None, None]
        return merge([*self.meshes, Mesh(vertices, faces.reshape(-1, 3))])


def dress(layout: Layout, rng: np.random.Generator, glass: bool) -> tuple[Mesh, Layout]:
    """Everything that stops a ray, and the layout with the wall cabinets that were added. `glass` stops rays too."""
    props, mess = Props(), rng.choice([0.0, 0.3, 1.0, 1.0, 2.0])
    props.meshes += [part.placed() for part in layout_parts(Layout(layout.walls, layout.openings), leaves=False)
                     if part.kind == "wall"]  # fmt: skip
    props.meshes += [part.placed() for part in layout_parts(Layout(rooms=layout.rooms), ceilings=True)]
    building = shapely.union_all([floor_shape(room) for room in layout.rooms])
    shut, depth, trim = rng.choice([0.0, 0.0, 0.2, 0.6]), rng.uniform(0, 0.3), rng.uniform(0, 0.03)
    for wall in layout.walls:
        inside = [side for side in (1, -1) if shapely.contains_xy(building, *wall.at(wall.length / 2, side * 0.15))]
        openings = [opening for opening in layout.openings if opening.wall == wall.id]
        outer = len(inside) == 1
        for opening in openings:
            side = inside[0] if outer else int(rng.choice([-1, 1]))
            add_joinery(
                props, wall, opening, side, depth * outer, trim, rng.random() < (0.9 if outer else shut), glass, rng
            )
            if opening.kind == "window" or (outer and opening.width > 1.2):
                add_drapery(props, wall, opening, side, mess, rng)
        for side in inside:
            add_hangings(props, wall, side, openings, mess, rng)
    blocks = [*layout.blocks, *wall_cabinets(layout, rng)]
    add_furniture(props, blocks, mess, rng)
    for room in layout.rooms:
        _overhead(props, room, mess, rng)
        add_standing(props, room, mess, rng)
    _street(props, building, rng)
    return props.mesh(), replace(layout, blocks=tuple(blocks))


def add_joinery(
    props: Props,
    wall: Wall,
    opening: Opening,
    side: int,
    depth: float,
    trim: float,
    shut: bool,
    glass: bool,
    rng: np.random.Generator,
) -> None:
    """The frame and leaves, seen from `side`. `depth` is how much thicker the wall is than its label says."""
    start, stop = opening.along - opening.width / 2, opening.along + opening.width / 2
    low, high, thick = opening.sill, opening.sill + opening.height, wall.thickness

    def ring(inner: float, outer: float, off: Span) -> None:
        props.on_wall(wall, side, (start - outer, start + inner), off, (low, high))
        props.on_wall(wall, side, (stop - inner, stop + outer), off, (low, high))
        props.on_wall(wall, side, (start - outer, stop + outer), off, (high - inner, high + outer))
        if opening.kind == "window":
            props.on_wall(wall, side, (start - outer, stop + outer), off, (low - outer, low + inner))

    ring(0.0, 0.1, (-thick - depth, -thick))
    if rng.random() < 0.7:
        ring(0.03, 0.04, (-thick - trim, trim))
    sunk = rng.uniform(-0.03, 0.04) if rng.random() < 0.5 else rng.uniform(0, thick + depth)
    pane = (-sunk - 0.04, -sunk)
    if opening.kind == "door" and not shut:
        if rng.random() < 0.75:
            leaves = 1 + (opening.width > 1.15)
            for hinge, way in [(start, 1), (stop, -1)][:: rng.choice([-1, 1])][:leaves]:
                swing = rng.uniform(1.2, 1.75) if rng.random() < 0.7 else rng.uniform(0.3, 3.0)
                angle = wall.angle + (way < 0) * np.pi + way * side * swing
                props.box(
                    wall.at(hinge, side * thick / 2), angle, (0, opening.width / leaves), (-0.02, 0.02), (0, high)
                )
        return
    glazed = opening.kind == "window" or (depth > 0 and rng.random() < (0.8 if opening.width > 1.15 else 0.15))
    if not glazed or (glass and rng.random() < 0.8):
        props.on_wall(wall, side, (start, stop), (pane[0], pane[1] - 0.02 * glazed), (low, high))
    if glazed:
        bar = rng.uniform(0.015, 0.05)
        ring(rng.uniform(0.03, 0.1), 0.0, pane)
        for along in np.linspace(start, stop, 2 + int(opening.width / rng.uniform(0.4, 1.4)))[1:-1]:
            props.on_wall(wall, side, (along - bar, along + bar), pane, (low, high))
        for z in np.linspace(low, high, 2 + rng.choice([0, 0, 0, 1, 2, 4]))[1:-1]:
            props.on_wall(wall, side, (start, stop), pane, (z - 0.015, z + 0.015))
        if opening.kind == "door":
            props.on_wall(wall, side, (start, stop), pane, (0, rng.choice([0.05, 0.15, rng.uniform(0.2, 0.9)])))
        elif rng.random() < 0.4:
            props.on_wall(wall, side, (start - 0.05, stop + 0.05), (0, rng.uniform(0.02, 0.12)), (low - 0.03, low))
        if depth > 0 and rng.random() < 0.1:  # shutters
            for hinge in (start, stop):
                props.on_wall(wall, side, (hinge - 0.02, hinge + 0.02), (-thick - depth - 0.4, -thick), (low, high))


def add_drapery(props: Props, wall: Wall, opening: Opening, side: int, mess: float, rng: np.random.Generator) -> None:
    start, stop = opening.along - opening.width / 2, opening.along + opening.width / 2
    high = opening.sill + opening.height
    if rng.random() < 0.25 * mess:
        drawn, hem = rng.uniform(0.1, 0.5) ** 1.5 + (rng.random() < 0.15), rng.choice([0.05, opening.sill])
        for along in np.arange(start - 0.2, stop + 0.2, 0.09):
            if min(along - start, stop - along) < drawn * opening.width - 0.1:
                off = rng.uniform(0.06, 0.16)
                props.on_wall(wall, side, (along, along + 0.09), (off, off + 0.02), (hem, high + 0.15))
    elif rng.random() < 0.15 * mess:
        props.on_wall(wall, side, (start, stop), (-0.04, -0.03), (high - opening.height * rng.random(), high))
    if opening.sill > 0.6 and rng.random() < 0.3:
        props.on_wall(wall, side, (start + 0.1, stop - 0.1), (0.04, 0.14), (0.12, opening.sill - 0.12))


def add_hangings(
    props: Props, wall: Wall, side: int, openings: list[Opening], mess: float, rng: np.random.Generator
) -> None:
    """Pictures, screens, shelves, piers and soffits."""
    for _ in range(rng.poisson(wall.length * (0.04 + 0.16 * mess))):
        kind = rng.random()
        width = rng.uniform(0.2, 0.5) if kind < 0.1 else rng.uniform(0.3, 1.6)
        start = rng.uniform(0, max(0.01, wall.length - width))
        if width > wall.length or any(abs(start + width / 2 - o.along) < (width + o.width) / 2 for o in openings):
            continue
        low = rng.uniform(0.8, 1.6)
        if kind < 0.1:
            off, z = rng.uniform(0.05, 0.2), (0.0, wall.height)
        elif kind < 0.7:
            off, z = rng.uniform(0.015, 0.1), (low, min(low + rng.uniform(0.3, 1.1), wall.height))
        else:
            off, z = rng.uniform(0.15, 0.35), (low + 0.3, low + 0.3 + rng.choice([0.03, 0.03, 0.3]))
        props.on_wall(wall, side, (start, start + width), (0, off), z)
    if wall.height > 2.45 and rng.random() < 0.04 * (1 + mess):
        drop = rng.uniform(0.1, min(0.6, wall.height - 2.2))
        props.on_wall(wall, side, (0, wall.length), (0, rng.uniform(0.1, 0.6)), (wall.height - drop, wall.height))


def wall_cabinets(layout: Layout, rng: np.random.Generator) -> list[Block]:
    """Over the units of a kitchen, which are known by the stove near them."""
    stoves = [block.base for block in layout.blocks if block.kind == "stove" and rng.random() < 0.7]
    walls = {wall.id: wall for wall in layout.walls}
    holes = [(walls[o.wall].at(o.along), o.width) for o in layout.openings]
    lines = shapely.multilinestrings([[wall.a, wall.b] for wall in layout.walls])
    low, height, depth = rng.uniform(1.35, 1.55), rng.uniform(0.55, 0.95), rng.uniform(0.3, 0.38)
    cabinets: list[Block] = []
    for block in layout.blocks:
        if (
            block.kind == "cabinet"
            and block.size[2] < 1
            and any(np.hypot(*np.subtract(block.base, s)[:2]) < 2.5 for s in stoves)
        ):
            x, y = as_point(block.base[:2] + turn(block.angle) @ [0, (block.size[1] - depth) / 2])
            clear = all(np.hypot(x - p[0], y - p[1]) > (width + block.size[0]) / 2 for p, width in holes)
            if clear and lines.distance(shapely.Point(x, y)) < 0.4:
                size = block.size[0], depth, min(height, layout.walls[0].height - low)
                cabinets.append(Block(1000 + len(cabinets), "cabinet", (x, y, low), size, block.angle))
    return cabinets


def add_furniture(props: Props, blocks: list[Block], mess: float, rng: np.random.Generator) -> None:
    designs: dict[tuple[str, tuple[float, ...]], Mesh] = {}
    for block in blocks:
        key = block.kind, block.size
        designs[key] = designs.get(key) or piece_mesh(block.kind, rng, block.size)
        props.place(designs[key], block.base, block.angle, block.size)
        if block.kind in ("table", "desk", "cabinet", "nightstand", "wardrobe") and not block.base[2]:
            for _ in range(rng.poisson(mess * min(block.size[0], 1.5))):
                spot = block.pose @ [*rng.uniform(-0.35, 0.35, 2) * block.size[:2], block.size[2], 1]
                _thing(props, tuple(spot[:3]), rng.uniform(0.12, 0.6), rng)


def _thing(props: Props, base: tuple[float, ...], largest: float, rng: np.random.Generator) -> None:
    mesh = clutter_mesh(rng) if rng.random() < 0.7 else block_mesh(tuple(rng.uniform(0.1, 0.6, 3).tolist()))
    props.place(mesh, base, rng.uniform(0, 7), min(1.2, largest / np.ptp(mesh.vertices, axis=0).max()))


def _overhead(props: Props, room: Room, mess: float, rng: np.random.Generator) -> None:
    """Lamps, beams, ducts and lowered ceilings."""
    (x0, y0), (x1, y1), top = np.min(room.outline, 0), np.max(room.outline, 0), room.height
    for _ in range(rng.poisson(0.7)):
        spot, drop = rng.normal([(x0 + x1) / 2, (y0 + y1) / 2], [(x1 - x0) / 7, (y1 - y0) / 7]), rng.uniform(0.1, 1.0)
        _thing(props, (*spot, top - drop), min(drop, 0.7), rng)
    if room.area < 0.8 * (x1 - x0) * (y1 - y0) or top < 2.4:
        return
    for _ in range(rng.poisson(2) if rng.random() < 0.08 + 0.3 * (top > 3) + 0.05 * mess else 0):
        width, drop = rng.uniform(0.1, 0.45), rng.uniform(0.1, min(0.6, top - 2.15))
        x, y, z = rng.uniform(x0, x1), rng.uniform(y0, y1), (top - drop, top - rng.choice([0, drop / 2]))
        spans = ((x0, x1), (y, y + width)) if rng.random() < 0.5 else ((x, x + width), (y0, y1))
        props.box((0, 0), 0, *spans, z)
    if rng.random() < 0.08:
        props.box((0, 0), 0, (x0, rng.choice([x1, (x0 + x1) / 2])), (y0, y1), (rng.uniform(2.2, top), top))


def add_standing(props: Props, room: Room, mess: float, rng: np.random.Generator) -> None:
    """Clutter on the floor, columns and stairs."""
    ring = np.array(room.outline)
    for _ in range(rng.poisson(mess * room.area / 9)):
        corner = rng.integers(len(ring))
        edge = ring[corner] + (ring[corner - 1] - ring[corner]) * rng.random()
        _thing(props, (*edge + (ring.mean(0) - edge) * rng.uniform(0.12, 0.6), 0), rng.uniform(0.3, 1.9), rng)
    if room.area > 20 and rng.random() < 0.12:
        half = rng.uniform(0.08, 0.22)
        props.box(as_point(rng.normal(ring.mean(0), 0.8)), 0, (-half, half), (-half, half), (0, room.height))
    run = ring[1] - ring[0]
    if room.purpose in ("living", "hall") and room.area > 12 and np.hypot(*run) > 4 and rng.random() < 0.12:
        solid = rng.random() < 0.5
        for step, z in enumerate(np.arange(0.19, room.height, 0.19)):
            tread = (0.5 + 0.25 * step, 0.75 + 0.25 * step)
            props.box(room.outline[0], np.arctan2(run[1], run[0]), tread, (0, 0.95), (0 if solid else z - 0.2, z))


def _street(props: Props, building: shapely.Geometry, rng: np.random.Generator) -> None:
    """What is seen through the windows."""
    if rng.random() < 0.6:
        return
    x0, y0, x1, y1 = building.bounds
    ground = -rng.choice([0.02, 0.2, 3.0])
    props.box((0, 0), 0, (x0 - 5, x1 + 5), (y0 - 5, y1 + 5), (ground - 1, ground))
    for _ in range(rng.poisson(5)):
        spot = shapely.line_interpolate_point(
            building.buffer(rng.uniform(1.5, 4)).boundary, rng.random(), normalized=True
        )
        props.place(clutter_mesh(rng), (spot.x, spot.y, ground), rng.uniform(0, 7), rng.uniform(0.8, 1.6))
