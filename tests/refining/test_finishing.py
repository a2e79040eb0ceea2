import numpy as np
import pytest
import trimesh
from scipy import ndimage

from roomwright.refining.cleaning import cleaned
from roomwright.refining.finishing import light_mesh
from roomwright.refining.lattice import CELLS
from roomwright.refining.surface import contour
from roomwright.synthetic.pieces import design, draw_size

METRE = np.ones(3)


def solid(mesh):
    return trimesh.Trimesh(mesh.vertices, mesh.faces, process=False)


def table():
    field = np.zeros(CELLS, np.float32)
    field[:, :, 60:] = field[28:, :4] = field[28:, 60:] = 1
    return field


def test_a_slightly_noisy_table_comes_out_exactly_flat_and_light():
    noisy = np.clip(table() + np.random.default_rng(0).uniform(-0.08, 0.08, CELLS), 0, 1)
    mesh = solid(light_mesh(cleaned(noisy, True)[0], METRE, True, 1500))
    assert np.abs(mesh.face_normals).max(1) == pytest.approx(1)
    assert len(mesh.faces) < 70
    assert mesh.volume == pytest.approx(table().mean(), rel=0.02)


def test_a_faint_patch_on_a_flat_face_is_rounded_away_and_a_curve_is_not():
    blemished = table()
    blemished[5:20, 20:40, 59] = 0.25
    assert (cleaned(blemished, True)[0] == table()).all()
    across = np.linalg.norm(np.stack(np.indices(CELLS)[:2], -1) + 0.5 - (0, 32), axis=-1)
    drum = np.clip(31.5 - across, 0, 1)
    assert (cleaned(drum, True)[0] == drum).all()


def test_a_ball_is_round_to_a_tenth_of_a_cell():
    distance = np.linalg.norm(np.stack(np.indices(CELLS), -1) + 0.5 - (16, 32, 32), axis=-1)
    vertices = contour(np.clip(12.5 - distance, 0, 1), False).vertices
    assert np.abs(np.linalg.norm(vertices - (16, 32, 32), axis=1) - 12).mean() < 0.1


def test_crumbs_and_hollows_go_and_a_loose_leg_is_a_fault():
    field = np.zeros(CELLS, np.float32)
    field[:, 4:] = 1
    expected = field.copy()
    field[:5, 20:30, 20:30], field[9, 0, 9] = 0, 1
    assert (cleaned(field, True)[0] == expected).all()
    broken = table()
    broken[:, :4, 40:45] = 0
    top = table() * (np.arange(64) > 40)
    assert cleaned(top, True)[1] > 1
    assert cleaned(table(), True)[1] < 1 < cleaned(broken, True)[1]


@pytest.mark.parametrize("budget", [12, 60, 300, 1500])
@pytest.mark.parametrize("form", ["chair", "corner_sofa", "washbasin"])
def test_any_budget_is_kept_by_one_closed_body_that_fills_the_block(form, budget):
    rng = np.random.default_rng(budget)
    draft = design(form, draw_size(form, rng), rng)
    mesh = solid(light_mesh(cleaned(draft.coverage(), draft.mirrored)[0], draft.size, draft.mirrored, budget))
    assert len(mesh.faces) <= budget and mesh.is_volume and mesh.body_count == 1
    assert mesh.bounds == pytest.approx(np.array([(-0.5, -0.5, 0), (0.5, 0.5, 1)]))


@pytest.mark.parametrize("level", [-9, -0.5, 0.0, 9])
def test_even_an_untrained_models_field_gives_one_closed_body(level):
    noise = ndimage.gaussian_filter(np.random.default_rng(0).standard_normal(CELLS), 3) * 30
    mesh = solid(light_mesh(cleaned(np.clip(noise + level, 0, 1), True)[0], METRE, True, 1500))
    assert mesh.is_volume and mesh.body_count == 1
