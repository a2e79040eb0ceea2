"""A job's previews, in the form that the add-on's viewport draws."""

import numpy as np

from .core.materials import srgb
from .core.meshes import layout_parts
from .core.scene import Scene

MOST_FACES = 100_000
LIGHT = np.array([0.35, -0.5, 0.79])


def sketch(preview: Scene) -> Scene:
    """Three points to a triangle, their colours already lit."""
    corners, colours, budget = [np.empty((0, 3, 3))], [np.empty((0, 3))], MOST_FACES
    pieces = [part for part in preview.parts if (budget := budget - len(part.mesh.faces)) > 0]
    filled = {part.block for part in pieces} - {None}
    for part in (*(p for p in layout_parts(preview.layout, leaves=False) if p.block not in filled), *pieces):
        mesh = part.placed()
        corners.append(mesh.vertices[mesh.faces])
        colours.append(np.tile(srgb(part.kind), (len(mesh.faces), 1)))
    triangles = np.concatenate(corners)
    normals = np.cross(triangles[:, 1] - triangles[:, 0], triangles[:, 2] - triangles[:, 0])
    light = 0.7 + 0.3 * normals @ LIGHT / (np.linalg.norm(normals, axis=1) + 1e-12)
    lit = (np.concatenate(colours) * light[:, None]).astype(np.uint8)
    return Scene(points=triangles.reshape(-1, 3).astype(np.float32), colours=lit.repeat(3, axis=0))
