import torch

from roomwright.core.shapes import boxes
from roomwright.refining.lattice import CELLS, FORMS
from roomwright.training import piece
from roomwright.training.pool import on_device, stack
from roomwright_models import storage
from roomwright_models.piece import GRID, PieceConfig, PieceTree

CPU = torch.device("cpu")


def test_the_model_has_room_for_the_lattice_and_its_forms():
    assert (CELLS[0], CELLS[2], CELLS[1]) == GRID and len(FORMS) <= PieceConfig().forms


def test_the_losses_reach_every_weight():
    recipe = piece.recipe()
    model = recipe.model()
    sum(recipe.losses(model, on_device(stack(recipe.make, range(3)), CPU)).values()).backward()
    assert all(weight.grad is not None and weight.grad.isfinite().all() for weight in model.parameters())


def test_the_shipped_tree_restores_designs_that_it_has_not_seen(monkeypatch):
    monkeypatch.delenv("ROOMWRIGHT_CATALOGUE", raising=False)
    model = storage.load(PieceTree, storage.shipped("piece"), CPU)
    assert piece.validate(model, on_device(stack(piece.make, range(6)), CPU))["codec_iou"] > 0.99


def test_a_style_learns_the_users_kinds_from_their_meshes_and_keeps_the_others():
    bench = boxes([((3, 5), (0, 1), (1.6, 1.7)), ((3.9, 4.1), (0, 1), (1, 1.6))])
    recipe = piece.recipe([("table", bench)])
    batch, model = on_device(stack(recipe.make, range(20)), CPU), recipe.model()
    recipe.prepare(model, batch, 0.0)
    own = batch["meshed"] == 1
    assert model.own.nonzero().flatten().tolist() == batch["form"][own].unique().tolist() == [FORMS.index("table")]
    assert 0 < own.sum() < 20
    filled = batch["filled"][own][0] > 127  # x, z, y
    assert filled[:, -4:].all() and filled[:2, :50].all() and not filled[8:, :50].any()
