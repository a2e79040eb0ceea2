"""A style's generated scenes against reference scenes, by all of LT3SD's measures."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from PIL import Image

from .. import pictures
from ..core.scene import Mesh, Part
from . import features, measures
from .patches import cloud, quarters

CHAMFER_POINTS, MOVER_POINTS = 512, 128
HEADINGS = np.radians([30, 120, 210, 300])


@dataclass(frozen=True)
class Patches:
    meshes: Sequence[Mesh]
    side: float  # metres

    def clouds(self) -> np.ndarray:
        """(4 * count, CHAMFER_POINTS, 3): each patch's quarters, scaled into the unit cube."""
        rng, half = np.random.default_rng(0), self.side / 2
        cubes = [cube for mesh in self.meshes for cube in quarters(mesh, np.zeros(2), half, half)]
        return np.array([cloud(cube, CHAMFER_POINTS, rng) for cube in cubes]) / half

    def pictures(self) -> list[Image.Image]:
        return [picture(mesh, heading) for mesh in self.meshes for heading in HEADINGS]


def picture(patch: Mesh, heading: float = math.radians(120)) -> Image.Image:
    return pictures.render([Part("patch", patch)], size=(features.SIDE, features.SIDE), heading=heading, pitch=1.0)


def shape_measures(generated: Patches, reference: Patches) -> dict[str, float]:
    made, true = generated.clouds(), reference.clouds()
    by_chamfer = measures.set_measures(made, true, measures.chamfer)
    by_mover = measures.set_measures(made[:, :MOVER_POINTS], true[:, :MOVER_POINTS], measures.earth_mover)
    return {f"{k}_{name}": v for name, scores in (("cd", by_chamfer), ("emd", by_mover)) for k, v in scores.items()}


def nearest_sheet(generated: Patches, training: Patches) -> Image.Image:
    """Each generated patch, with the training patch that is nearest to it by Chamfer distance on its right."""
    rng = np.random.default_rng(0)
    pool = [cloud(mesh, 2 * CHAMFER_POINTS, rng) / training.side for mesh in training.meshes]
    shown, labels = [], []
    for mesh in generated.meshes:
        points = cloud(mesh, 2 * CHAMFER_POINTS, rng) / generated.side
        distances = [measures.chamfer(points, other) for other in pool]
        shown += [picture(mesh), picture(training.meshes[int(np.argmin(distances))])]
        labels += ["generated", f"nearest: {min(distances):.4f}"]
    return pictures.sheet(shown, 4, labels)
