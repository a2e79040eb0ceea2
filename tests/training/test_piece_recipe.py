import numpy as np
import pytest
import torch

from roomwright.core.shapes import boxes
from roomwright.refining.lattice import CELLS, SORTS
from roomwright.training import piece
from roomwright.training.pool import on_device, stack
from roomwright_models import storage
from roomwright_models.piece import GRID, HALF_GRID, PieceConfig, PieceTree

CPU = torch.device("cpu")


@pytest.fixture
def shipped():
    return storage.load(PieceTree, storage.shipped("piece"), CPU)


def test_the_model_has_room_for_the_lattice_and_its_sorts():
    assert (CELLS[0], CELLS[2], CELLS[1]) == GRID and len(SORTS) <= PieceConfig().sorts


def test_the_fitted_root_restores_fields_from_their_codes():
    generator = torch.Generator().manual_seed(0)
    fields = torch.randn(6, 1, *HALF_GRID, generator=generator).sign()
    model, sorts = PieceTree(PieceConfig(sorts=2, latent=1)), torch.tensor([0, 0, 0, 0, 1, 1])
    model.fit(fields, sorts)
    restored = model.coarse(model.root.code(model.split(0, fields)[1], sorts), sorts)
    assert (restored - fields).abs().max() < 0.05


def test_the_shipped_tree_restores_held_out_designs(shipped):
    assert piece.validate(shipped, on_device(stack(piece.recipe().make, range(8)), CPU))["codec_iou"] > 0.99


def test_a_style_takes_its_kinds_from_the_users_meshes_and_keeps_the_others(shipped, monkeypatch):
    monkeypatch.setattr(piece, "DESIGNS", 2)
    bench = boxes([((3, 5), (0, 1), (1.6, 1.7)), ((3.9, 4.1), (0, 1), (1, 1.6))])
    recipe, model = piece.recipe([("table", bench)]), shipped.requires_grad_()
    with torch.no_grad():
        batch = recipe.prepare(model, on_device(stack(recipe.make, range(2)), CPU), 0.0)
        sorts = torch.tensor([[form for form, _ in SORTS].index(form) for form in ("table", "fridge")])
        table, fridge = np.asarray(model.fill(sorts, model.noises([0, 1]))[:, 0] > 0)  # x, z, y
    assert table[:, -4:].mean() > 0.95 and table[:2, :50].mean() > 0.95 and table[8:, :50].mean() < 0.01
    assert fridge.mean() > 0.8
    sum(recipe.losses(model, batch).values()).backward()
    assert all(weight.grad is not None and weight.grad.isfinite().all() for weight in model.parameters())
