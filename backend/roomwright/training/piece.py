"""The recipe of the piece model: parametric designs, or the user's meshes for the kinds that they cover."""

import zlib
from collections.abc import Mapping, Sequence
from functools import partial

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from roomwright_models.piece import PieceConfig, PieceTree

from ..core.scene import Mesh
from ..refining import voxels
from ..refining.lattice import SORTS, form_of, is_mirrored, trained_size
from ..synthetic.pieces import design
from .loop import Recipe
from .pool import Batch, Example

Own = Mapping[int, Sequence[np.ndarray]]  # for some sorts, the user's pieces as bytes of coverage

DESIGNS = 40  # of each sort, from which the root learns
OWN_SHARE = 0.6  # of the finer level's examples, in a user's style
CODES = 256  # that the root trains on, for each field that the finer level does
JITTER = 0.12  # the most that a code is moved, to stand for the root's errors


def _bytes(coverage: np.ndarray) -> np.ndarray:
    return np.ascontiguousarray(np.round(coverage * 255).astype(np.uint8).transpose(0, 2, 1))


def _field(filled: Tensor) -> Tensor:
    return (filled[:, None].float() - 127.5) / 127.5


def _designed(sort: int, rng: np.random.Generator, number: tuple[int, int] = (0, 1)) -> np.ndarray:
    form, size = SORTS[sort]
    return _bytes(design(form, np.array(size), rng, number).coverage())


def make(seed: int, own: Own) -> Example:
    rng = np.random.default_rng(seed)
    sort = int(rng.choice(list(own)) if own and rng.random() < OWN_SHARE else rng.integers(len(SORTS)))
    filled = own[sort][rng.integers(len(own[sort]))] if sort in own else _designed(sort, rng)
    return {"filled": filled, "sort": np.array(sort, np.int64)}


class Preparation:
    """At the first step, fits the root's linear parts if the data is new to them, and encodes what the root learns."""

    def __init__(self, own: Own) -> None:
        self.own = own
        self.table: tuple[Tensor, Tensor] | None = None

    def _encode(self, model: PieceTree) -> tuple[Tensor, Tensor]:
        halves, device, checksum = [], model.fitted_to.device, 0
        for sort in range(len(SORTS)):
            numbers = [(i, DESIGNS) for i in range(DESIGNS)]
            pieces = self.own.get(sort) or [_designed(sort, np.random.default_rng(sort), number) for number in numbers]
            filled = np.stack([pieces[i % len(pieces)] for i in range(max(len(pieces), DESIGNS))])
            checksum = zlib.crc32(np.packbits(filled > 100).tobytes(), checksum)
            halves.append(F.avg_pool3d(_field(torch.from_numpy(filled).to(device)), 2))
        sorts = torch.cat([torch.full((len(half),), sort, device=device) for sort, half in enumerate(halves)])
        half = torch.cat(halves)
        if model.fitted_to != checksum:
            model.fit(half, sorts)
            model.fitted_to.fill_(checksum)
        return model.root.code(model.split(0, half)[1], sorts), sorts

    def __call__(self, model: PieceTree, batch: Batch, progress: float) -> Batch:
        codes, sorts = self.table = self.table or self._encode(model)
        field, sort = _field(batch["filled"]), batch["sort"]
        code = model.root.code(model.split(0, F.avg_pool3d(field, 2))[1], sort)
        jitter = JITTER * torch.rand_like(code[:, :1]).square() * torch.randn_like(code)
        drawn = torch.randint(len(codes), (CODES * len(field),), device=codes.device)
        coarse = model.coarse(code + jitter, sort)
        return {"field": field, "coarse": coarse, "sort": sort, "codes": codes[drawn], "sorts": sorts[drawn]}


def losses(model: PieceTree, batch: Batch) -> dict[str, Tensor]:
    fine = model.fine_losses(batch["field"], batch["coarse"], batch["sort"])
    return {"flow0": model.root_loss(batch["codes"], batch["sorts"]), **fine}


def validate(model: PieceTree, batch: Batch) -> dict[str, float]:
    """The codecs' overlap with the true solid, and the samples' half-filled cells over the data's."""
    field = _field(batch["filled"])
    solid, restored = field > 0, model.decode(model.encode(field)) > 0
    sample = model.fill(batch["sort"], [noise.to(field.device) for noise in model.noises(list(range(len(field))))])
    return {
        "codec_iou": ((solid & restored).sum() / (solid | restored).sum()).item(),
        "undecided": ((sample.abs() < 0.5).sum() / (field.abs() < 0.5).sum().clamp(min=1)).item(),
    }


def _by_sort(pieces: Sequence[tuple[str, Mesh]]) -> Own:
    """Each piece goes to the sort nearest its size. The other sorts of its form get all the pieces of that form."""
    found = []
    for kind, mesh in pieces:
        low, size = mesh.vertices.min(0), np.maximum(np.ptp(mesh.vertices, axis=0), 1e-3)
        form, unit = form_of(kind, size), Mesh((mesh.vertices - low) / size - (0.5, 0.5, 0), mesh.faces)
        found.append((form, trained_size(form, size), _bytes(voxels.coverage(unit, is_mirrored(form)))))
    own = {}
    for sort, (form, size) in enumerate(SORTS):
        alike = [(at, filled) for other, at, filled in found if other == form]
        if alike:
            own[sort] = [filled for at, filled in alike if at == size] or [filled for _, filled in alike]
    return own


def recipe(pieces: Sequence[tuple[str, Mesh]] = ()) -> Recipe:
    """With `pieces`, each a kind and a mesh in metres that faces -Y, the recipe of a style in their manner."""
    own = _by_sort(pieces)
    return Recipe(
        model=lambda: PieceTree(PieceConfig()),
        make=partial(make, own=own),
        prepare=Preparation(own),
        losses=losses,
        validate=validate,
        batch=(3, 32),
        capacity=2_000,
        held_out=16,
        rate=0.008,
    )
