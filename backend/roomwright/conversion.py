"""Brings the input of Extend and Refine to metres with Z up. Parse does that itself, as part of levelling."""

from dataclasses import replace

import numpy as np

from .core.errors import InputError
from .core.layout import upright_pose
from .core.scene import Scene
from .parsing.levelling import checked_scale, checked_up, level
from .parsing.levelling.stance import UPS, UPSIDE_DOWN


def converted(scene: Scene, up: str | None, unit: str | None, indoors: bool = True) -> Scene:
    """A room scan's axis, unit and tilt are found as Parse finds them. The rest changes only as `up` and `unit` say."""
    axis, scale = checked_up(up), checked_scale(unit)
    if indoors and len(scene.points) and not (scene.parts or scene.layout.walls):
        try:
            return _levelled(scene, up, unit)
        except InputError:  # Points need not be a room for a region to be grown beside them.
            pass
    if axis is None and scale is None:
        return scene
    axis, frame = axis or "z", np.eye(4)
    frame[:3, :3] = (UPSIDE_DOWN if axis[0] == "-" else np.eye(3)) @ UPS[axis[-1]][0] * (scale or 1.0)
    meshes = {part.mesh: replace(part.mesh, vertices=part.mesh.vertices @ frame[:3, :3].T) for part in scene.parts}
    parts = tuple(replace(p, mesh=meshes[p.mesh], pose=frame @ p.pose @ np.linalg.inv(frame)) for p in scene.parts)
    note = f"The input was taken to be in units of {scale or 1:g} m with {axis.upper()} up."
    return replace(scene, parts=parts, points=scene.points @ frame[:3, :3].T, notes=(*scene.notes, note))


def _levelled(scene: Scene, up: str | None, unit: str | None) -> Scene:
    found = level(scene.points, up, unit)
    pose = upright_pose(found.angle, found.shift)
    points = found.points @ pose[:3, :3].T + pose[:3, 3]
    return replace(scene, points=points, colours=None, notes=scene.notes + found.notes)
