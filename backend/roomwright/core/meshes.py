"""The meshes of a layout. Walls are built around their openings, so there are no booleans to fail."""

import math
from collections import defaultdict
from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from .fittings import Swing, door_swings, frame_mesh, glass_mesh, leaf_mesh
from .joints import Cuts, wall_cuts
from .layout import Block, Layout, Opening, Room, Wall, as_point, turn, upright_pose
from .scene import Mesh, Part
from .shapes import Trapezoid, boxes, fill, stitch, with_uvs

THINNEST = 0.01  # m: a wall seen from one side has no thickness, but its mesh needs one
STEPS = 10_000  # to the metre: openings snap to these, so that their edges compare exactly


def layout_parts(layout: Layout, ceilings: bool = False, leaves: bool = True, blocks: bool = True) -> tuple[Part, ...]:
    """Parts of kind wall, floor, ceiling, frame, door (the leaves) and glass, and a box of its kind for each block."""
    openings = defaultdict(list)
    for opening in layout.openings:
        openings[opening.wall].append(opening)
    swings = door_swings(layout) if leaves else {}
    parts = []
    for wall, cuts in zip(layout.walls, wall_cuts(layout.walls), strict=True):
        parts.append(Part(f"wall.{wall.id:03}", wall_mesh(wall, cuts, openings[wall.id]), wall_pose(wall), "wall"))
        for opening in openings[wall.id]:
            pose = upright_pose(wall.angle, (*wall.at(opening.along), wall.z + opening.sill))
            for kind, mesh in opening_meshes(opening, wall.thickness, swings.get(opening.id)).items():
                suffix = {"frame": "", "door": "_leaf", "glass": "_glass"}[kind]
                parts.append(Part(f"{opening.kind}{suffix}.{opening.id:03}", mesh, pose, kind))
    for room in layout.rooms:
        mesh, pose = floor_mesh(room)
        parts.append(Part(f"floor.{room.id:03}", mesh, pose, "floor"))
        if ceilings:
            raised = upright_pose(0.0, (0.0, 0.0, room.height)) @ pose
            parts.append(Part(f"ceiling.{room.id:03}", with_uvs(mesh.vertices, mesh.faces[:, ::-1]), raised, "ceiling"))
    if blocks:
        parts += [Part(block_name(b), block_mesh(b.size), b.pose, b.kind or "block", b.id) for b in layout.blocks]
    return tuple(part for part in parts if len(part.mesh.faces))


def wall_pose(wall: Wall) -> np.ndarray:
    return upright_pose(wall.angle, (*wall.a, wall.z))


def wall_mesh(wall: Wall, cuts: Cuts, openings: Sequence[Opening]) -> Mesh:
    """A watertight solid in the frame of `wall_pose`: X along the wall, Y to its left."""
    points, triangles = stitch(*_elevation(wall, cuts, openings))
    count, half = len(points), max(wall.thickness, THINNEST) / 2
    ends = {points[0][0]: (cuts.right_start, cuts.left_start), points[-1][0]: (cuts.right_stop, cuts.left_stop)}
    vertices = [
        (ends[x][side] if x in ends else x / STEPS, y, z / STEPS)
        for side, y in enumerate((-half, half))
        for x, z in points
    ]
    edges = {edge for a, b, c in triangles for edge in ((a, b), (b, c), (c, a))}
    rim = sorted((a, b) for a, b in edges if (b, a) not in edges)
    faces = triangles + [(c + count, b + count, a + count) for a, b, c in triangles]
    faces += [face for a, b in rim for face in ((b, a, a + count), (b, a + count, b + count))]
    return with_uvs(np.array(vertices), np.array(faces))


def _elevation(wall: Wall, cuts: Cuts, openings: Sequence[Opening]) -> tuple[list[int], list[list[Trapezoid]]]:
    """The wall seen from its right as columns of solid spans, in STEPS."""
    first, top = math.ceil(max(cuts[:2]) * STEPS), max(round(wall.height * STEPS), 1)
    last = max(math.floor(min(cuts[2:4]) * STEPS), first + 1)
    holes = []
    extents = [(o.along - o.width / 2, o.along + o.width / 2, o.sill, o.sill + o.height) for o in openings]
    for extent in (*extents, *((*gap, 0.0, wall.height) for gap in cuts.gaps)):
        start, stop, low, high = (round(value * STEPS) for value in extent)
        start, stop, low, high = max(start, first + 10), min(stop, last - 10), max(low, 0), min(high, top)
        if start < stop and low < high:
            holes.append((low, high, start, stop))
    # Two holes that touched only at a corner would share an edge among four faces.
    stops = {stop for *_, stop in holes}
    for i, (low, high, start, stop) in enumerate(holes):
        while start in stops:
            start += 1
        holes[i] = low, high, start, stop
    holes = sorted(hole for hole in holes if hole[2] < hole[3])
    xs = sorted({first, last, *(x for hole in holes for x in hole[2:])})
    index = {x: i for i, x in enumerate(xs)}
    columns: list[list[Trapezoid]] = [[] for _ in xs[1:]]
    solid_from = [0] * len(columns)
    for low, high, start, stop in [*holes, (top, top, first, last)]:
        for i in range(index[start], index[stop]):
            if solid_from[i] < low:
                columns[i].append(((solid_from[i], low), (solid_from[i], low)))
            solid_from[i] = max(solid_from[i], high)
    return xs, columns


def opening_meshes(opening: Opening, thickness: float, swing: Swing | None) -> dict[str, Mesh]:
    """By material: the frame, and the glass or (given a swing) the leaves."""
    width, height, thickness = (round(size, 4) for size in (opening.width, opening.height, thickness))
    meshes = {"frame": frame_mesh(opening.kind, width, height, thickness)}
    if opening.kind == "window":
        meshes["glass"] = glass_mesh(width, height)
    elif swing:
        meshes["door"] = leaf_mesh(width, height, thickness, swing)
    return meshes


def floor_mesh(room: Room) -> tuple[Mesh, np.ndarray]:
    """A flat mesh that faces up, and its pose: along the room's longest side, as boards are laid."""
    a, b = max(pairwise(room.outline + room.outline[:1]), key=lambda edge: math.dist(*edge))
    angle = math.atan2(b[1] - a[1], b[0] - a[0])
    rings = [(np.array(ring).reshape(-1, 2) - a) @ turn(angle) for ring in (room.outline, *room.holes)]
    points, triangles = fill([tuple(map(as_point, ring)) for ring in rings])
    vertices = np.array([(x, y, 0.0) for x, y in points]).reshape(-1, 3)
    return with_uvs(vertices, np.array(triangles, np.int64).reshape(-1, 3)), upright_pose(angle, (*a, room.z))


def block_mesh(size: tuple[float, float, float]) -> Mesh:
    return boxes([((-size[0] / 2, size[0] / 2), (-size[1] / 2, size[1] / 2), (0.0, size[2]))])


def block_name(block: Block) -> str:
    return block.name or f"{block.kind or 'block'}.{block.id:03}"
