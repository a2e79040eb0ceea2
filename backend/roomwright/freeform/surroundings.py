"""What Extend finds in and around its region, and which part of the region is left for it to fill."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from roomwright_models.scene import FOOT, PATCH, REACH, ROOT

from ..core.layout import Region, turn, upright_pose
from ..core.scene import Mesh, Part
from . import framing
from .fields import Grid, distance_field, point_field
from .surfaces import near

BARE = 0.9  # a root cell whose field is above this holds nothing


@dataclass(frozen=True, eq=False)
class Surroundings:
    """In the tree's frame, which `pose` takes to the world's."""

    pose: np.ndarray
    region: Region
    mesh: Mesh
    points: np.ndarray

    @classmethod
    def of(cls, mesh: Mesh, points: np.ndarray, region: Region, cell: float) -> "Surroundings":
        """`cell` is the edge of a root cell."""
        margin = cell * PATCH[0] / 2
        mesh, local = near(mesh, region, margin), (points[:, :2] - region.centre) @ turn(region.angle)
        points = points[(np.abs(local) < np.array(region.size) / 2 + margin).all(1)]
        z = region.z
        if z is None and len(mesh.faces):
            z = framing.ground(mesh, cell)
        elif z is None:
            z = float(np.percentile(points[:, 2], 3)) if len(points) else 0.0
        angle = framing.heading(mesh, region.angle)
        pose = upright_pose(angle, (*region.centre, z))
        inverse = np.linalg.inv(pose)
        moved = Region((0, 0), region.size, region.angle - angle)
        return cls(pose, moved, Part("", mesh, inverse).placed(), points @ inverse[:3, :3].T + inverse[:3, 3])

    def field(self, grid: Grid, reach: float) -> np.ndarray:
        field = distance_field(self.mesh, grid, reach)
        return np.minimum(field, point_field(self.points, grid, reach)) if len(self.points) else field

    def grid(self, cell: float) -> Grid:
        """Root cells over the region, and up to half a patch of what lies beside it, in step with its modules."""
        half = np.abs(self.region.corners).max(0)
        old = np.vstack([self.mesh.vertices[:, :2], self.points[:, :2], -half, half])
        before, after = (np.clip(np.ceil((far - half) / cell), 2, PATCH[0] // 2) for far in (-old.min(0), old.max(0)))
        corner = -half - before * cell
        corner -= (corner - framing.phase(self.mesh, 2 * cell, -half - cell)) % (2 * cell)
        shape = np.maximum(2 * np.ceil(((half - corner) / cell + after) / 2 - 1e-6), PATCH[:2])
        return Grid.at((*corner, -FOOT * cell / ROOT), cell, (*shape, PATCH[2]))

    def outside(self, grid: Grid) -> np.ndarray:
        """(X, Y, 1): how far each column stands outside the region, in metres; negative inside."""
        plan = (np.moveaxis(np.indices(grid.shape[:2]), 0, -1) + 0.5) * grid.voxel + grid.corner[:2]
        return (np.abs(plan @ turn(self.region.angle)) - np.array(self.region.size) / 2).max(-1, keepdims=True)

    def known(self, coarse: np.ndarray, grid: Grid) -> tuple[np.ndarray, bool]:
        """The root cells to keep, given the old geometry's coarse field, and whether they are whole columns.

        Ground that holds anything is kept up to the sky. Only where there is no other, the air over it is filled.
        """
        inside, held = self.outside(grid) < 0, coarse < BARE
        built = held.any(2, keepdims=True)
        if (inside & ~built).sum() > 0.01 * inside.sum():
            # The outermost cells hold a cut edge, which is no part of what should go on.
            whole = ndimage.binary_erosion(built, np.ones((3, 3, 1)), 2, border_value=1)
            return np.broadcast_to(whole, grid.shape), True
        return (built & ~inside) | held, False

    def trimmed(self, field: np.ndarray, grid: Grid, columns: bool) -> np.ndarray:
        """A finest field, without what lies outside the region or is there already."""
        reach = REACH * grid.voxel
        field = np.maximum(field, np.minimum(self.outside(grid) / reach, 1).astype(np.float32))
        if not len(self.mesh.faces) + len(self.points):
            return field
        old = self.field(grid, reach)
        if not columns:
            return np.maximum(field, np.minimum(2 * (0.85 - old), 1))
        taken = ndimage.binary_closing(np.pad(old.min(2) < 0.2, 2, "edge"), np.ones((3, 3)))[2:-2, 2:-2]
        return np.where(ndimage.binary_erosion(taken, border_value=1)[..., None], np.float32(1), field)
