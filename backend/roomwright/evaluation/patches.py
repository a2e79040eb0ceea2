"""The patches that LT3SD's measures compare: generated ones, and reference ones."""

from collections.abc import Iterator, Sequence
from itertools import product

import numpy as np
from trimesh.intersections import slice_faces_plane

from roomwright_models.scene import PATCH, ROOT

from .. import api, styles
from ..core.errors import InputError
from ..core.layout import Region
from ..core.scene import Mesh, Scene, merge, sample_surface
from ..freeform import framing, job
from ..freeform.surfaces import near
from ..synthetic.city import make_city
from ..synthetic.interiors import furnished
from ..synthetic.plans import make_plan
from ..training.scene import CONFIG

SPAN = 2.15  # patches along a scene's side: four are cut from its middle, which leaves out its outer walls


def patch_side(style: str) -> float:
    """In metres: 5.6 for rooms, as in the paper."""
    found = styles.find(style)
    if found.kind == "furniture":
        raise InputError(f"'{style}' is a furniture style, and makes no scenes. Choose a room or free-form style.")
    return PATCH[0] * ROOT * (CONFIG.voxel if found.kind == "rooms" else job.load(style).config.voxel)


def generated(style: str, side: float, seed: int) -> list[Mesh]:
    """Four patches of a scene grown from nothing."""
    scene = api.extend(None, Region((0, 0), (SPAN * side, SPAN * side)), seed=seed, style=style)
    return list(quarters(job.geometry(scene, without=("ceiling", "marker")), np.zeros(2), side))


def reference(style: str, side: float, seed: int, own: Sequence[Scene] = ()) -> list[Mesh]:
    """Four patches of a scene from the style's training generator, or of one of the user's `own`."""
    rng, span = np.random.default_rng(seed), SPAN * side
    if own:
        mesh = framing.upright(job.geometry(own[seed % len(own)]), side / PATCH[0])[0]
    elif style == "city":
        return list(quarters(make_city(rng, span), np.full(2, span / 2), side))
    elif style in ("home", "office", "scene"):
        plan = make_plan(rng, "office" if style == "office" else "home", True, (span, span))
        _, shell, things = furnished(plan, rng, "open")
        mesh = merge([shell, things])
    else:
        raise InputError(f"'{style}' is your own style. Give the folder that it was trained on as --reference.")
    low, high = mesh.vertices[:, :2].min(0), mesh.vertices[:, :2].max(0)
    play = np.maximum(high - low - span, 0) * rng.uniform(-0.5, 0.5, 2)
    return list(quarters(mesh, (low + high) / 2 + play, side))


def quarters(mesh: Mesh, centre: np.ndarray, side: float, height: float | None = None) -> Iterator[Mesh]:
    """The four squares of this side that meet at `centre`, each moved to the origin, up to `height` or half a side.

    What lies under the ground is left out: floors are slabs in one path and sheets in the other.
    """
    height = height or side / 2
    for signs in product((-0.5, 0.5), repeat=2):
        moved = Mesh(mesh.vertices - np.append(centre + side * np.array(signs), 0), mesh.faces)
        part = near(moved, Region((0, 0), (side, side)))
        vertices, faces = part.vertices, part.faces
        for axis, sign, limit in [*product((0, 1), (-1, 1), [side / 2]), (2, 1, height), (2, -1, height / 125)]:
            outward = sign * np.eye(3)[axis]
            vertices, faces, _ = slice_faces_plane(vertices, faces, -outward, limit * outward)
        yield Mesh(vertices, faces)


def cloud(patch: Mesh, count: int, rng: np.random.Generator) -> np.ndarray:
    """(count, 3) points of the surface, in random order; all at the origin for an empty patch."""
    if not framing.has_surface(patch):
        return np.zeros((count, 3))
    return rng.permutation(sample_surface(patch, (count + 0.5) / framing.area(patch), rng))
