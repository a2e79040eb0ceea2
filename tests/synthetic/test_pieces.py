import zipfile

import numpy as np
import pytest
from trimesh.triangles import area

from roomwright.core.errors import InputError
from roomwright.core.layout import KINDS
from roomwright.refining import voxels
from roomwright.refining.cleaning import cleaned
from roomwright.refining.lattice import FORMS, to_cells, to_unit
from roomwright.synthetic import catalogue
from roomwright.synthetic.pieces import clutter_mesh, design, draw_size, piece_mesh


@pytest.fixture(autouse=True)
def no_catalogue(monkeypatch):
    monkeypatch.delenv("ROOMWRIGHT_CATALOGUE", raising=False)


@pytest.mark.parametrize("kind", KINDS)
def test_a_piece_fills_the_unit_block_at_any_size(kind):
    rng = np.random.default_rng(0)
    for _ in range(10):
        vertices = piece_mesh(kind, rng, tuple(rng.uniform(0.1, 3.5, 3))).vertices
        assert vertices.min(0) == pytest.approx((-0.5, -0.5, 0), abs=0.07)
        assert vertices.max(0) == pytest.approx((0.5, 0.5, 1), abs=0.07)


@pytest.mark.parametrize("form", FORMS)
def test_every_design_passes_the_checks_that_samples_must_pass(form):
    rng = np.random.default_rng(1)
    for _ in range(8):
        draft = design(form, draw_size(form, rng), rng)
        assert cleaned(draft.coverage(), draft.mirrored)[1] < 1


@pytest.mark.parametrize("form", ["sofa", "corner_sofa", "bed", "cabinet"])
def test_a_designs_mesh_and_its_field_are_the_same_solid(form):
    rng = np.random.default_rng(2)
    draft = design(form, draw_size(form, rng), rng)
    drawn, voxelised = draft.coverage() > 0.5, voxels.coverage(draft.mesh(), draft.mirrored) > 0.5
    assert (drawn & voxelised).sum() / (drawn | voxelised).sum() > 0.85


@pytest.mark.parametrize("mirrored", [True, False])
def test_cells_and_the_unit_block_convert_both_ways(mirrored):
    points = np.random.default_rng(0).uniform((-0.5, -0.5, 0), (0.5, 0.5, 1), (50, 3))
    assert to_unit(to_cells(points, mirrored), mirrored) == pytest.approx(points)


def test_clutter_stands_on_the_origin_without_a_catalogue():
    for seed in range(10):
        vertices = clutter_mesh(np.random.default_rng(seed)).vertices
        assert vertices[:, 2].min() == 0 and np.abs(vertices).max() < 1.3


def test_a_concave_face_is_not_filled_in():
    corners = [(0, 0), (3, 0), (3, 3), (2, 3), (2, 1), (1, 1), (1, 3), (0, 3)]
    mesh = catalogue.read_obj("".join(f"v {x} {y} 0\n" for x, y in corners) + "f 1/1 2/1 3/1 4/1 5/1 6/1 7/1 -1")
    assert area(mesh.vertices[mesh.faces]).sum() == pytest.approx(7)


def test_the_catalogue_turns_its_pieces_z_up_and_credits_them(tmp_path, monkeypatch, capsys):
    fields = {"name": "Chair", "model": "/c.obj", "width": 40, "depth": 50, "height": 90, "creator": "A maker"}
    with zipfile.ZipFile(tmp_path / "library.sh3f", "w") as archive:
        archive.writestr("PluginFurnitureCatalog.properties", "".join(f"{k}#1={v}\n" for k, v in fields.items()))
        # The one high point is at the back, which is -Z there.
        archive.writestr("c.obj", "v 0 0 7\nv 2 0 7\nv 1 5 0\nf 1 2 3\n")
    catalogue.build(tmp_path, tmp_path / "cache.npz")
    monkeypatch.setenv("ROOMWRIGHT_CATALOGUE", str(tmp_path / "cache.npz"))
    (chair,) = catalogue.pieces("chair")
    assert chair.size == pytest.approx((0.4, 0.5, 0.9))
    assert chair.mesh.vertices[chair.mesh.vertices[:, 2].argmax()] == pytest.approx((0, 0.5, 1))
    assert "A maker" in capsys.readouterr().out


def test_a_folder_without_furniture_is_refused(tmp_path):
    with pytest.raises(InputError, match="no furniture"):
        catalogue.build(tmp_path, tmp_path / "cache.npz")
