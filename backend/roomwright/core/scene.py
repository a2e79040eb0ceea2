"""What every job takes and gives. Metres, Z up."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from .layout import Layout


@dataclass(frozen=True, eq=False)
class Mesh:
    vertices: np.ndarray  # (n, 3) float
    faces: np.ndarray  # (m, 3) int, anticlockwise seen from outside
    uvs: np.ndarray | None = None  # (m, 3, 2), for each face corner


@dataclass(frozen=True, eq=False)
class Part:
    """A named mesh in place. Parts that hold the same Mesh object are instances of it."""

    name: str
    mesh: Mesh
    pose: np.ndarray = field(default_factory=lambda: np.eye(4))  # (4, 4) float64, from the mesh to the world
    kind: str = ""  # picks the material: a furniture kind, "wall", "floor", "door", ...
    block: int | None = None  # the id of the block that it fills

    def placed(self) -> Mesh:
        """The mesh in the world's frame."""
        faces, uvs = self.mesh.faces, self.mesh.uvs
        if np.linalg.det(self.pose) < 0:
            faces, uvs = faces[:, ::-1], None if uvs is None else uvs[:, ::-1]
        return Mesh(self.mesh.vertices @ self.pose[:3, :3].T + self.pose[:3, 3], faces, uvs)


@dataclass(frozen=True, eq=False)
class Scene:
    """Any mix of primitives, meshes and scanned points. A job's result holds only what is new."""

    layout: Layout = field(default_factory=Layout)
    parts: tuple[Part, ...] = ()
    points: np.ndarray = field(default_factory=lambda: np.empty((0, 3)))  # (n, 3)
    colours: np.ndarray | None = None  # (n, 3) uint8, of the points
    notes: tuple[str, ...] = ()  # sentences for the user: what was found, converted or skipped
    stats: dict[str, float] = field(default_factory=dict)


# report(fraction done, what is happening, a preview that replaces the last one). It may raise Cancelled.
Report = Callable[[float, str, Scene | None], None]


def silent(fraction: float, stage: str, preview: Scene | None) -> None:
    """The Report of a caller who does not watch."""


def merge(meshes: list[Mesh]) -> Mesh:
    """One mesh of many, without UVs."""
    starts = np.cumsum([0] + [len(mesh.vertices) for mesh in meshes])
    faces = [mesh.faces + start for mesh, start in zip(meshes, starts, strict=False)]
    return Mesh(
        np.concatenate([np.empty((0, 3))] + [mesh.vertices for mesh in meshes]),
        np.concatenate([np.empty((0, 3), np.int64), *faces]),
    )


def sample_surface(mesh: Mesh, per_m2: float, rng: np.random.Generator, most: int = 2_000_000) -> np.ndarray:
    """(n, 3) points spread evenly over the mesh."""
    a, b, c = mesh.vertices[mesh.faces.T]
    swept = np.cumsum(np.linalg.norm(np.cross(b - a, c - a), axis=1) / 2)
    area = swept[-1] if len(swept) else 0.0
    count = int(min(area * per_m2, most))
    face = np.searchsorted(swept, (np.arange(count) + 0.5) * (area / max(count, 1)))
    u, v = rng.random((2, count, 1))
    u = np.sqrt(u)
    return a[face] * (1 - u) + b[face] * (u * (1 - v)) + c[face] * (u * v)
