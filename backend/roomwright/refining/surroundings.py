"""What stands around blocks: how far each side is from a wall, and which blocks share a room."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from scipy.spatial import cKDTree

from ..core.layout import Block, Layout
from ..core.meshes import layout_parts
from ..core.nearby import Nearby, encloses
from ..core.scene import Mesh, Part, Scene, merge
from ..pictures import Caster, caster

FAR = 10.0  # m
LINTEL = 2.2  # m above the floor: a line of sight here passes over furniture, but not through doorways
NEIGHBOURS = 12


def side_normals(block: Block) -> np.ndarray:
    """(4, 2): outward from its front, right, back and left. Turning it i quarters makes side i its front."""
    angles = block.angle + np.pi / 2 * np.arange(-1, 3)
    return np.stack([np.cos(angles), np.sin(angles)], 1)


class Surroundings:
    def __init__(self, scene: Scene) -> None:
        self.scene, self.blocks = scene, scene.layout.blocks
        self.bases = np.array([block.base for block in self.blocks])
        self.origin = self.bases.mean(0)

    def _caster(self, parts: Sequence[Part]) -> Caster:
        mesh = merge([part.placed() for part in parts])
        return caster(Mesh(mesh.vertices - self.origin, mesh.faces))

    @cached_property
    def _walls(self) -> Caster:
        context = [part for part in self.scene.parts if part.block is None and part.kind != "door"]
        return self._caster([*context, *layout_parts(Layout(self.scene.layout.walls))])

    def _gaps(self, cast: Caster, start: float) -> np.ndarray:
        """(blocks, 4): the free distance out of each side, by three rays that set out `start` metres from it."""
        normals = np.array([side_normals(block) for block in self.blocks])
        sizes = np.array([block.size for block in self.blocks])
        out, along = sizes[:, [1, 0, 1, 0], None] / 2 + start, sizes[:, [0, 1, 0, 1], None]
        rays = np.zeros((2, 3, len(sizes), 4, 3))
        rays[0, ..., :2] = normals * out + np.multiply.outer([-0.3, 0, 0.3], np.roll(normals, 1, 1) * along)
        rays[0, ..., 2] = np.minimum(sizes[:, 2:] / 2, 0.35)
        rays[0] += (self.bases - self.origin)[:, None]
        rays[1, ..., :2] = normals
        faces, distances = cast(*rays.reshape(2, -1, 3))
        return np.median(np.where(faces < 0, FAR, distances + start).reshape(3, -1, 4), 0)

    @cached_property
    def to_walls(self) -> np.ndarray:
        """(blocks, 4): metres from each side to a wall, or to any mesh that is not a block."""
        return self._gaps(self._walls, -0.08)

    @cached_property
    def to_blocks(self) -> np.ndarray:
        """(blocks, 4): metres from each side to another block."""
        return self._gaps(self._caster(layout_parts(Layout(blocks=self.blocks))), 0.002)

    @cached_property
    def neighbours(self) -> list[list[int]]:
        """For each block, the nearest others on its storey that no wall hides."""
        places = (self.bases - self.origin) * (1, 1, 4)
        distances, others = cKDTree(places).query(places, NEIGHBOURS + 1, distance_upper_bound=6)
        own, rank = np.nonzero(np.isfinite(distances) & (others != np.arange(len(places))[:, None]))
        other = others[own, rank]
        lines = (self.bases[other] - self.bases[own]) * (1, 1, 0)
        lengths = np.linalg.norm(lines, axis=1) + 1e-6
        faces, free = self._walls(self.bases[own] - self.origin + (0, 0, LINTEL), lines / lengths[:, None] + 1e-9)
        seen = ((faces < 0) | (free > lengths)) & (np.abs(self.bases[other, 2] - self.bases[own, 2]) < 1)
        lists: list[list[int]] = [[] for _ in places]
        for i, j in zip(own[seen].tolist(), other[seen].tolist(), strict=True):
            lists[i].append(j)
        return lists

    def rooms(self) -> list[int]:
        """A number for each block's room, from 0: the layout's room where it has one, or else by line of sight."""
        floors = Nearby(((i, room), room.outline, 0.0) for i, room in enumerate(self.scene.layout.rooms))

        def room_at(x: float, y: float, z: float) -> int:
            level = ((i, room) for i, room in floors.at((x, y)) if -0.3 < z - room.z < room.height - 0.3)
            return next((i for i, room in level if encloses(room, (x, y))), -1)

        found = [room_at(*base) for base in self.bases.tolist()]
        if min(found) < 0:
            pairs = [(i, j) for i, near in enumerate(self.neighbours) for j in near if found[i] == found[j] == -1]
            ends = np.array(pairs, int).reshape(-1, 2).T
            groups = connected_components(coo_array((np.ones(len(pairs)), tuple(ends)), (len(found),) * 2))[1]
            found = [room if room >= 0 else -1 - group for room, group in zip(found, groups.tolist(), strict=True)]
        numbers: dict[int, int] = {}
        return [numbers.setdefault(room, len(numbers)) for room in found]
