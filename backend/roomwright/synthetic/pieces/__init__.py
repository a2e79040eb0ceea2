"""Furniture to train on: parametric designs, and the catalogue's real meshes where they are cached."""

from collections.abc import Callable, Iterator

import numpy as np

from ...core.layout import USUAL_SIZE
from ...core.scene import Mesh
from ...refining.lattice import CORNER_SOFA, SIZES, form_of, is_mirrored, trained_size
from .. import catalogue
from . import bathroom, casework, seating
from .solids import ROUND, Draft

REAL_SHARE = 0.5

DESIGNS: dict[str, Callable[[Draft], None]] = {
    CORNER_SOFA: seating.corner_sofa,
    "bed": seating.bed,
    "nightstand": casework.nightstand,
    "wardrobe": casework.wardrobe,
    "sofa": seating.sofa,
    "armchair": seating.armchair,
    "chair": seating.chair,
    "stool": seating.stool,
    "table": casework.table,
    "cabinet": casework.cabinet,
    "bookcase": casework.bookcase,
    "fridge": casework.fridge,
    "stove": casework.stove,
    "washbasin": bathroom.washbasin,
    "toilet": bathroom.toilet,
    "bath": bathroom.bath,
    "desk": casework.desk,
}


def draw_size(form: str, rng: np.random.Generator, spread: float = 0.05) -> np.ndarray:
    """One of the form's trained sizes, with each side off by about the share `spread`."""
    return SIZES[form][rng.integers(len(SIZES[form]))] * np.exp(rng.normal(0, spread, 3))


def design(form: str, size: np.ndarray, rng: np.random.Generator, number: tuple[int, int] = (0, 1)) -> Draft:
    """A parametric piece for the trained size nearest to `size`.

    `number` (i, n) asks for the i-th of n designs from equal generators, which between them take each choice evenly.
    """
    draft = Draft(np.array(trained_size(form, size)), _rolls(rng, *number), is_mirrored(form))
    DESIGNS[form](draft)
    return draft


def _rolls(rng: np.random.Generator, index: int, count: int) -> Iterator[float]:
    while True:
        yield (rng.permutation(count)[index] + rng.random()) / count


def piece_mesh(kind: str, rng: np.random.Generator, size: tuple[float, float, float] | None = None) -> Mesh:
    """A light mesh that fills x and y in [-0.5, 0.5] and z in [0, 1], facing -Y, to be stretched to `size`."""
    metres = np.array(size or USUAL_SIZE[kind])
    alike = [p for p in catalogue.pieces(kind) if np.abs(np.log(p.size / metres)).max() < 0.4]
    if rng.random() < REAL_SHARE * min(len(alike) / 4, 1):
        return alike[rng.integers(len(alike))].mesh
    return design(form_of(kind, metres), metres, rng).mesh()


def clutter_mesh(rng: np.random.Generator) -> Mesh:
    """A plant, a lamp, a screen or the like, in metres, standing on the origin."""
    things = catalogue.pieces(catalogue.CLUTTER)
    if things and rng.random() < 0.85:
        thing = things[rng.integers(len(things))]
        return Mesh(thing.mesh.vertices * thing.size, thing.mesh.faces)
    d = Draft(rng.uniform((0.15, 0.15, 0.2), (0.6, 0.45, 1.2)), _rolls(rng, 0, 1))
    if d.chance(0.4):
        d.add((0, 32), (0, 64), (0, 64), corner=d.pick(0.0, ROUND), taper=d.pick(1.0, 0.7))
    else:  # a foot, a stem, and a shade, a crown or a screen
        d.add((0, 18), (14, 50), (0, d.pick(2, 18)), corner=ROUND)
        d.add((0, 3), (29, 35), (0, 44))
        d.soft((0, 32), d.pick((0, 64), (27, 37)), (d.pick(22, 42), 64), d.pick(0.0, ROUND))
    mesh = d.mesh()
    return Mesh(mesh.vertices * d.size, mesh.faces)
