"""The recipe of the piece model: parametric designs, and meshes from the catalogue or from the user."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, partial

import numpy as np
import torch

from roomwright_models.piece import PieceConfig, PieceTree

from ..core.layout import KINDS
from ..core.scene import Mesh
from ..refining import voxels
from ..refining.lattice import FORMS, SIZES, form_of, is_mirrored, trained_size
from ..synthetic import catalogue
from ..synthetic.pieces import design, draw_size
from .loop import Recipe
from .pool import Batch, Example

CATALOGUE_SHARE = 0.06  # enough to teach the shapes of meshes, from which a user's style starts
OWN_SHARE = 0.7  # in a user's style; the other examples keep the kinds that it has no mesh for
FINE_SHARE = 16  # the codecs and the finer level learn from one example in this many: they cost more and need fewer
DESIGNS = 16  # for each size of each form
VARIED = {"chair", "sofa"}  # these get twice as many
# Forms with many designs or fine parts are drawn more often.
DRAWN = (*FORMS, "chair", "table", "cabinet", "cabinet", "wardrobe", "bookcase", "bed", "sofa", "chair", "table")


@dataclass(frozen=True, eq=False)
class Meshed:
    """A piece that was made from a mesh."""

    form: str
    size: np.ndarray
    filled: np.ndarray  # uint8 coverage


def _meshed(kind: str, size: np.ndarray, unit: Mesh) -> Meshed:
    form = form_of(kind, size)
    return Meshed(form, size, _bytes(voxels.coverage(unit, is_mirrored(form))))


def _bytes(coverage: np.ndarray) -> np.ndarray:
    return np.round(coverage * 255).astype(np.uint8)


@cache
def _from_catalogue(piece: catalogue.Piece) -> Meshed:
    return _meshed(piece.kind, piece.size, piece.mesh)


def make(seed: int, own: Sequence[Meshed] = (), designs: int = DESIGNS) -> Example:
    rng = np.random.default_rng(seed)
    real = [] if own else [piece for kind in KINDS for piece in catalogue.pieces(kind)]
    meshed = bool(own or real) and rng.random() < (OWN_SHARE if own else CATALOGUE_SHARE)
    if meshed:
        piece = own[rng.integers(len(own))] if own else _from_catalogue(real[rng.integers(len(real))])
        form, filled = piece.form, piece.filled
        # Mostly near its own size, but any block of its form must get a piece.
        size = np.array(trained_size(form, piece.size if rng.random() < 0.7 else draw_size(form, rng)))
    else:
        form = DRAWN[rng.integers(len(DRAWN))]
        sizing = rng.integers(len(SIZES[form]))
        size = np.array(SIZES[form][sizing])
        count = designs * (2 if form in VARIED else 1)
        choices = np.random.default_rng((FORMS.index(form), sizing))
        filled = _bytes(design(form, size, choices, (int(rng.integers(count)), count)).coverage())
    filled = np.ascontiguousarray(filled.transpose(0, 2, 1))
    x, z, y = filled.shape
    sums = filled.reshape(x // 2, 2, z, y).sum(1, np.uint16)
    sums = sums[:, ::2] + sums[:, 1::2]
    return {
        "filled": filled,
        "half": ((sums[..., ::2] + sums[..., 1::2] + 4) // 8).astype(np.uint8),
        "form": np.array(FORMS.index(form), np.int64),
        "size": size.astype(np.float32),
        "meshed": np.array(meshed, np.int64),
    }


def _field(filled: torch.Tensor) -> torch.Tensor:
    return (filled[:, None].float() - 127.5) / 127.5


def prepare(model: PieceTree, batch: Batch, progress: float, own: Sequence[int] = ()) -> Batch:
    if own:
        model.own[list(own)] = 1
    return batch


def losses(model: PieceTree, batch: Batch) -> dict[str, torch.Tensor]:
    few = batch["filled"][: max(len(batch["filled"]) // FINE_SHARE, 2)]
    return model.piece_losses(_field(batch["half"]), _field(few), batch["form"], batch["size"], batch["meshed"])


def validate(model: PieceTree, batch: Batch) -> dict[str, float]:
    """The codec's overlap with the true solid, and how many cells of a sample are undecided, over those of the data."""
    field = _field(batch["filled"])
    solid, restored = field > 0, model.decode(model.encode(field)) > 0
    noises = [noise.to(field.device) for noise in model.noises(list(range(len(field))))]
    sample = model.fill(batch["form"], batch["size"], noises)
    return {
        "codec_iou": ((solid & restored).sum() / (solid | restored).sum()).item(),
        "undecided": ((sample.abs() < 0.5).sum() / (field.abs() < 0.5).sum().clamp(min=1)).item(),
        **{name: loss.item() for name, loss in losses(model, batch).items()},
    }


def recipe(pieces: Sequence[tuple[str, Mesh]] = ()) -> Recipe:
    """With `pieces`, each a kind and a mesh in metres that faces -Y, the recipe of a style in their manner."""
    own = []
    for kind, mesh in pieces:
        low, size = mesh.vertices.min(0), np.maximum(np.ptp(mesh.vertices, axis=0), 1e-3)
        own.append(_meshed(kind, size, Mesh((mesh.vertices - low) / size - (0.5, 0.5, 0), mesh.faces)))
    return Recipe(
        model=lambda: PieceTree(PieceConfig()),
        make=partial(make, own=tuple(own)),
        prepare=partial(prepare, own=sorted({FORMS.index(piece.form) for piece in own})),
        losses=losses,
        validate=validate,
        batch=(16, 256),
        capacity=2_000 if own else 60_000,
        rate=0.004 if own else 0.01,
    )
