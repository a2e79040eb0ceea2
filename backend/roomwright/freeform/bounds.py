"""How far Refine may stray from the coarse mesh: it adds nothing far from it, and puts back lost parts of voxel art."""

from collections.abc import Callable

import torch
from torch import Tensor
from torch.nn import functional as F

from roomwright_models.scene import REACH, ROOT

from ..core.scene import Mesh
from . import framing
from .fields import Grid, distance_field

INSET = 0.28  # of a cube: the least depth of the surface in voxel art
THIN_CORE, THICK_CORE = 0.36, 0.75  # of a cube: the depth of what must be kept, in parts of one cube and of more
SURE, FAINT = 0.4, 0.5  # a middle field under the first surely holds a surface, and one under the second may

Bound = Callable[[Tensor, Grid], Tensor]  # a middle field (1, 1, X, Y, Z) and its grid -> that field within bounds


def around(coarse: Mesh, cell: float, strength: float) -> Bound:
    """Keeps the result within a root cell of a coarse mesh, and well inside voxel art, whose cubes enclose a shape."""
    cube, reach = min(framing.cube_size(coarse), 2 * cell), REACH * cell / ROOT
    slack = strength * (-INSET * cube if cube else cell)
    far = reach + (THICK_CORE * cube or slack)

    def bound(middle: Tensor, grid: Grid) -> Tensor:
        distance = far * torch.from_numpy(distance_field(coarse, grid, far)).to(middle)[None, None]
        middle = torch.maximum(middle, ((distance - slack) / reach).clamp(-1, 1))
        if not cube:
            return middle
        depth = cube * torch.where(_grown(distance < -0.6 * cube), THICK_CORE, THIN_CORE)
        return _restored(middle, ((distance + depth) / reach).clamp(-1, 1))

    return bound


def _restored(middle: Tensor, core: Tensor) -> Tensor:
    """Puts the core back where the field has nothing near it, and a cell around, to join what it has.

    Unsure where in its cubes a table top lies, the model gives the mean of all such tops, which is too faint to mesh.
    """
    lost = (core < FAINT) & ~_grown(middle < SURE)
    return torch.where(_grown(lost), torch.minimum(middle, core), middle)


def _grown(cells: Tensor) -> Tensor:
    return F.max_pool3d(cells.float(), 3, 1, 1) > 0
