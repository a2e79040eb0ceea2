"""Makes what a file holds fit to use."""

from dataclasses import replace

import numpy as np

from ..core.errors import InputError
from ..core.layout import KINDS, Layout
from ..core.scene import Scene
from .limits import FARTHEST, LONGEST, MOST_PRIMITIVES, check_count


def finite(scene: Scene) -> Scene:
    """The scene without its NaN and infinite points, and without the faces that use one."""
    check_count(len(scene.points))
    skipped, meshes = 0, {}
    if not np.isfinite(scene.points).all():
        good = np.isfinite(scene.points).all(1)
        skipped += int((~good).sum())
        scene = replace(
            scene, points=scene.points[good], colours=None if scene.colours is None else scene.colours[good]
        )
    for mesh in {part.mesh for part in scene.parts}:
        if mesh.faces.size and not 0 <= mesh.faces.min() <= mesh.faces.max() < len(mesh.vertices):
            raise InputError("a face uses a vertex that the file does not have.")
        good, meshes[mesh] = np.isfinite(mesh.vertices).all(1), mesh
        if not good.all():
            skipped += int((~good).sum())
            faces = (np.cumsum(good) - 1)[mesh.faces[good[mesh.faces].all(1)]]
            meshes[mesh] = replace(mesh, vertices=mesh.vertices[good], faces=faces, uvs=None)
    if not all(np.isfinite(part.pose).all() for part in scene.parts):
        raise InputError("an object's transform is not a number.")
    parts = tuple(replace(part, mesh=meshes[part.mesh]) for part in scene.parts if len(meshes[part.mesh].faces))
    layout = scene.layout
    if not (parts or len(scene.points) or layout.walls or layout.blocks or layout.rooms):
        raise InputError("all its points are NaN or infinite." if skipped else "it holds no points, faces or walls.")
    notes = (f"Skipped {skipped:,} points that are NaN or infinite.",) if skipped else ()
    return replace(scene, parts=parts, notes=scene.notes + notes)


def checked(layout: Layout) -> Layout:
    """The layout itself, if every size and place in it is possible and every opening has its wall."""

    def check(name: str, places: tuple[float, ...], sizes: tuple[float, ...]) -> None:
        if not all(abs(place) <= FARTHEST for place in places):
            raise InputError(f"{name} has a coordinate that is NaN or beyond {FARTHEST:,.0f} m.")
        if not all(0 <= size <= LONGEST for size in sizes):
            raise InputError(f"{name} has a size that is not between 0 and {LONGEST:,.0f} m.")

    for primitives in (layout.walls, layout.openings, layout.blocks, layout.rooms):
        if len(primitives) > MOST_PRIMITIVES:
            raise InputError(f"it has {len(primitives):,} primitives of one sort; the limit is {MOST_PRIMITIVES:,}.")
        if len({primitive.id for primitive in primitives}) < len(primitives):
            raise InputError(f"two of its {type(primitives[0]).__name__.lower()}s have the same id.")
    for wall in layout.walls:
        check(f"wall {wall.id}", (*wall.a, *wall.b, wall.z), (wall.length, wall.height, wall.thickness))
    walls = {wall.id for wall in layout.walls}
    for opening in layout.openings:
        check(
            f"a {opening.kind} in wall {opening.wall}", (opening.along, opening.sill), (opening.width, opening.height)
        )
        if opening.kind not in ("door", "window"):
            raise InputError(f"opening {opening.id} is of kind {opening.kind!r:.30}, which is not door or window.")
        if opening.wall not in walls:
            raise InputError(f"{opening.kind} {opening.id} names wall {opening.wall}, and there is no such wall.")
    for block in layout.blocks:
        check(f"block {block.id}", (*block.base, block.angle), block.size)
        if block.kind and block.kind not in KINDS:
            raise InputError(f"block {block.id} is of kind {block.kind!r:.30}, which is not one of {', '.join(KINDS)}.")
    for room in layout.rooms:
        corners = (value for ring in (room.outline, *room.holes) for point in ring for value in point)
        check(f"room {room.id}", (*corners, room.z), (room.height,))
        if min(map(len, (room.outline, *room.holes))) < 3:
            raise InputError(f"room {room.id} has fewer than three corners.")
    return layout
