"""From the mouse to the floor, and from there to the nearest wall. Lengths are in metres."""

import math
from dataclasses import dataclass

import bpy
import numpy as np
from bpy_extras import view3d_utils
from mathutils import Vector, geometry

from ..core.layout import turn
from ..scene import reading
from ..scene.objects import role, unit

PIXELS = 14  # how near the mouse must come
BESIDE = 2.0  # m: a wall further along than this does not catch a side
CATCH_ANGLE = math.radians(4)
LOWEST_WALL = 1.5  # m: the artist's lower meshes are not walls
UP = Vector((0, 0, 1))


def pressed_at(event: bpy.types.Event) -> tuple[int, int]:
    """Where a drag began, in the window. Blender reports it only once the mouse has moved on."""
    return (
        (event.mouse_prev_press_x, event.mouse_prev_press_y)
        if event.value == "CLICK_DRAG"
        else (event.mouse_x, event.mouse_y)
    )


def ray(context: bpy.types.Context, pixel: tuple[int, int]) -> tuple[Vector, Vector]:
    """Two points on the line of sight through a pixel of the region."""
    view = context.region, context.region_data, pixel
    origin = view3d_utils.region_2d_to_origin_3d(*view, clamp=context.region_data.view_distance * 10) * unit()
    return origin, origin + view3d_utils.region_2d_to_vector_3d(*view)


def on_floor(context: bpy.types.Context, pixel: tuple[int, int], z: float) -> Vector | None:
    near, far = ray(context, pixel)
    point = geometry.intersect_line_plane(near, far, UP * z, UP)
    behind = point is not None and context.region_data.is_perspective and (point - near).dot(far - near) < 0
    return None if behind else point


def on_line(context: bpy.types.Context, pixel: tuple[int, int], start: Vector, direction: Vector) -> Vector | None:
    nearest = geometry.intersect_line_line(start, start + direction, *ray(context, pixel))
    return nearest and nearest[0]


def reach(context: bpy.types.Context, point: Vector) -> float:
    """PIXELS, in metres, at a point."""
    view = context.region, context.region_data
    a, b = (view3d_utils.region_2d_to_location_3d(*view, (x, 0), point / unit()) for x in (0, PIXELS))
    return min((a - b).length * unit() * context.preferences.system.ui_scale, 1.0)


def floor_height(context: bpy.types.Context, pixel: tuple[int, int]) -> tuple[float, bool]:
    """The storey to draw on, and whether the artist has pointed to it: by the mouse, or by the active object."""
    near, far = ray(context, pixel)
    hit, at, normal, _, obj, _ = context.scene.ray_cast(context.evaluated_depsgraph_get(), near / unit(), far - near)
    for each in (obj.original if hit else None, *context.selected_objects[:1]):
        if each and role(each) in ("WALL", "FLOOR"):
            return each.matrix_world.translation.z * unit(), True
    if floors := [each.matrix_world.translation.z for each in context.visible_objects if role(each) == "WALL"]:
        return min(floors) * unit(), False
    if bases := [corners[:, 2].min() for corners in _tall_meshes(context)]:
        return float(min(bases)), False
    return (at.z * unit() if hit and normal.z > 0.9 else 0.0), False


def _tall_meshes(context: bpy.types.Context) -> list[np.ndarray]:
    """The corners (8, 3) of the bounds of those of the artist's meshes that could be walls."""
    meshes = (obj for obj in context.visible_objects if obj.type == "MESH" and role(obj) == "NONE")
    poses = ((np.array(obj.bound_box), reading.in_metres(obj.matrix_world)) for obj in meshes)
    bounds = (corners @ pose[:3, :3].T + pose[:3, 3] for corners, pose in poses)
    return [corners for corners in bounds if np.ptp(corners[:, 2]) >= LOWEST_WALL]


@dataclass(frozen=True)
class Guides:
    """The lines that things snap to: the centre lines of walls, and the bounds of the artist's tall meshes."""

    lines: np.ndarray  # (n, 2, 2)

    @classmethod
    def of(cls, context: bpy.types.Context, z: float, without: set[bpy.types.Object]) -> "Guides":
        walls = (reading.wall_of(obj) for obj in context.visible_objects if role(obj) == "WALL" and obj not in without)
        lines = [np.array([[wall.a, wall.b] for wall in walls if abs(wall.z - z) < 1]).reshape(-1, 2, 2)]
        for corners in _tall_meshes(context):
            if corners[:, 2].min() < z + 1 < corners[:, 2].max():
                lines.append(corners[[[0, 3], [3, 7], [7, 4], [4, 0]], :2])
        joined = np.concatenate(lines)
        return cls(joined[np.linalg.norm(joined[:, 1] - joined[:, 0], axis=1) > 0.05])

    def _angles(self) -> np.ndarray:
        dx, dy = (self.lines[:, 1] - self.lines[:, 0]).T
        return np.arctan2(dy, dx)

    def heading(self, point: Vector) -> float:
        """The direction of the nearest long wall, within an eighth of a turn of X."""
        if not len(self.lines):
            return 0.0
        start, along = self.lines[:, 0], self.lines[:, 1] - self.lines[:, 0]
        lengths = np.linalg.norm(along, axis=1)
        share = np.clip(((np.array(point.xy) - start) * along).sum(1) / lengths**2, 0, 1)
        distances = np.linalg.norm(start + along * share[:, None] - point.xy[:], axis=1)
        return math.remainder(self._angles()[np.argmin((distances + 2) / np.minimum(lengths, 4))], math.pi / 2)

    def angle(self, angle: float) -> float:
        misses = (np.append(self._angles(), 0.0) - angle + math.pi / 4) % (math.pi / 2) - math.pi / 4
        miss = misses[np.abs(misses).argmin()]
        return angle + miss * (abs(miss) < CATCH_ANGLE)

    def pull(self, angle: float, axis: int, values: list[float], span: tuple[float, float], reach: float) -> float:
        """The shift that brings one of `values` onto a wall, along an axis of the frame turned by `angle`.

        Only the walls beside `span`, on the other axis, count.
        """
        ends = self.lines @ turn(angle)
        across = ends[:, :, 1 - axis]
        beside = (across.max(1) > min(span) - BESIDE) & (across.min(1) < max(span) + BESIDE)
        misses = (ends[beside, :, axis].reshape(-1, 1) - values).ravel()
        return float(min(misses[np.abs(misses) <= reach], key=abs, default=0.0))

    def point(self, angle: float, point: Vector, reach: float) -> np.ndarray:
        """The point, snapped on both axes of the frame turned by `angle`, and given in that frame."""
        local = np.array(point.xy) @ turn(angle)
        return local + [self.pull(angle, axis, [local[axis]], (local[1 - axis],) * 2, reach) for axis in (0, 1)]
