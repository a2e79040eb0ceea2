from dataclasses import replace

import numpy as np
import pytest
import torch
import trimesh
from scipy.spatial import cKDTree

import roomwright
from roomwright.core.errors import Cancelled, InputError
from roomwright.core.layout import Region, upright_pose
from roomwright.core.scene import Mesh, Part, Scene, sample_surface
from roomwright.core.shapes import boxes
from roomwright.evaluation import tree
from roomwright.freeform import detailing, framing, job, surfaces
from roomwright.freeform.fields import Grid
from roomwright.synthetic import coarsening
from roomwright.synthetic.city import MODULE, make_city
from roomwright_models import storage
from roomwright_models.scene import SceneTree

FLOOR, WALL = ((0, 3), (0, 3), (-0.05, 0)), ((0, 3), (1.02, 1.14), (0, 2.5))
CORNER = boxes([FLOOR, WALL, ((0, 0.12), (0, 3), (0, 2.5)), ((0.5, 1.7), (1.2, 1.7), (0, 0.85))])
ART = coarsening.voxel_art(CORNER, Grid((-0.4, -0.4, -0.28), 0.176, (22, 22, 18)))


def scene_of(mesh, pose=None):
    return Scene(parts=(Part("given", mesh, np.eye(4) if pose is None else pose),))


def points_of(mesh, per_m2=3000):
    return sample_surface(mesh, per_m2, np.random.default_rng(0))


def apart(a, b):
    p, q = points_of(a), points_of(b)
    return cKDTree(p).query(q[::20])[0].mean() + cKDTree(q).query(p[::20])[0].mean()


def placed(result):
    (part,) = result.parts
    return part.placed()


def open_edges(mesh):
    edges = np.sort(mesh.faces[:, [0, 1, 1, 2, 2, 0]].reshape(-1, 2))
    return (np.unique(edges, axis=0, return_counts=True)[1] % 2).sum()


@pytest.fixture(scope="module")
def refined():
    reports = []
    return placed(job.refine(scene_of(ART), report=lambda *report: reports.append(report))), reports


def test_voxel_art_becomes_one_closed_surface_near_the_real_one(refined):
    mesh, _ = refined
    assert apart(mesh, CORNER) < 0.5 * apart(ART, CORNER)  # the cubes do not say where in them a thin wall stands
    assert open_edges(mesh) == 0
    assert trimesh.Trimesh(mesh.vertices, mesh.faces, process=False).volume > 0


@pytest.mark.xfail(strict=True, reason="the shipped scene weights reach 0.49 here")
def test_refining_leaves_a_third_of_the_voxel_arts_error(refined):
    assert apart(refined[0], CORNER) < 0.33 * apart(ART, CORNER)


def test_a_table_of_cubes_keeps_its_top_and_its_legs():
    feet = [(x, y) for x in (0.9, 2.1) for y in (0.9, 1.6)]
    legs = [((x - 0.02, x + 0.02), (y - 0.02, y + 0.02), (0, 0.72)) for x, y in feet]
    table = boxes([FLOOR, ((0.85, 2.15), (0.85, 1.65), (0.72, 0.75)), *legs])
    art = coarsening.voxel_art(table, Grid((-0.4, -0.4, -0.28), 0.176, (22, 22, 8)))
    made = cKDTree(points_of(placed(job.refine(scene_of(art)))))
    top = [[x, y, 0.75] for x in np.linspace(0.9, 2.1, 7) for y in np.linspace(0.9, 1.6, 5)]
    assert made.query(top + [[x, y, z] for x, y in feet for z in (0.25, 0.4, 0.55)])[0].max() < 0.176 * 0.75


def test_the_coarse_result_is_shown_early_and_progress_never_goes_back(refined):
    fractions = [fraction for fraction, _, _ in refined[1]]
    fraction, preview = next((fraction, preview) for fraction, _, preview in refined[1] if preview)
    assert fractions == sorted(fractions)
    assert fraction < 0.5
    assert apart(placed(preview), CORNER) < 0.25


def test_a_moved_mesh_gives_the_moved_result_and_tiles_leave_no_crack(refined, monkeypatch):
    monkeypatch.setattr(detailing, "TILE", (16, 32, 16))
    pose = upright_pose(0.5, (4000, -7000, 0))
    mesh = placed(job.refine(scene_of(ART, pose)))
    assert open_edges(mesh) == 0
    assert apart(Part("", mesh, np.linalg.inv(pose)).placed(), refined[0]) < 0.04


def test_no_strength_keeps_the_given_shape_within_a_triangle_budget(refined):
    mesh = placed(job.refine(scene_of(ART), strength=0, triangles=800))
    assert len(mesh.faces) <= 800
    assert apart(mesh, ART) < 0.33 * apart(refined[0], ART)


@pytest.fixture(scope="module")
def extended():
    return points_of(placed(job.extend(scene_of(CORNER), Region.between(3, 0, 5.2, 3))))


def test_a_cut_wall_goes_on(extended):
    on_wall = [[3.2, y, z] for y in (1.02, 1.14) for z in (2.2, 2.3, 2.4)]
    assert np.median(cKDTree(extended).query(on_wall)[0]) < 0.04


def test_a_cut_floor_goes_on_and_nothing_leaves_the_region(extended):
    points = extended
    assert (points[:, :2] > [2.98, -0.02]).all()
    assert (points[:, :2] < [5.22, 3.02]).all()
    assert cKDTree(points).query([[3.15, y, 0] for y in np.linspace(0.2, 2.8, 9)])[0].max() < 0.07


def test_a_hole_is_filled_and_what_is_there_is_not_doubled():
    rim = [((-20, 20), (y, y + 10), (-0.6, 0)) for y in (-20, 10)] + [
        ((x, x + 10), (-10, 10), (-0.6, 0)) for x in (-20, 10)
    ]
    mesh = placed(job.extend(scene_of(boxes(rim)), Region((0, 0), (36, 36)), style="city"))
    assert np.abs(mesh.vertices[:, :2]).max() == pytest.approx(10, abs=0.4)


def test_a_town_grows_from_nothing_the_same_for_a_seed_and_otherwise_for_another():
    region = Region((100, 50), (30, 30), 0.3, z=5)
    first, again, other = (placed(job.extend(Scene(), region, seed, "city")) for seed in (1, 1, 2))
    assert np.array_equal(first.vertices, again.vertices)
    assert first.vertices.shape != other.vertices.shape
    assert first.vertices[:, 2].min() == pytest.approx(4.5, abs=0.4)
    assert first.vertices[:, 2].max() > 10


def test_a_town_goes_on_in_upright_walls_on_the_old_towns_modules():
    shift = np.array([1.1, -0.7])
    town = make_city(np.random.default_rng(0), 60)
    old = surfaces.near(Mesh(town.vertices, town.faces[12:]), Region.between(0, 0, 40, 40))  # without its broad ground
    start = old.vertices[:, 0].max() + shift[0]
    moved = scene_of(old, upright_pose(0, (*shift, 0)))
    mesh = placed(job.extend(moved, Region((start + 21, 20), (40, 40), z=0), style="city"))
    off = (framing.phase(mesh, MODULE, shift + MODULE / 2) - shift + MODULE / 2) % MODULE - MODULE / 2
    assert np.abs(off).max() < 0.3


def test_patch_borders_leave_no_seams():
    assert max(tree.seams(job.load("scene"), [0, 1], cells=48).values()) <= 1.2


def test_a_report_can_cancel():
    def cancel(*_):
        raise Cancelled

    with pytest.raises(Cancelled):
        job.refine(scene_of(ART), report=cancel)
    with pytest.raises(Cancelled):  # and not refused: a town may be far larger than a building
        roomwright.extend(None, (0, 0, 400, 400), style="city", report=cancel)


@pytest.mark.parametrize(
    ("run", "cause"),
    [
        (lambda: job.refine(Scene(points=np.ones((9, 3)))), "no surface"),
        (lambda: job.refine(scene_of(Mesh(ART.vertices * np.nan, ART.faces))), "no surface"),
        (lambda: job.refine(scene_of(Mesh(ART.vertices * 1000, ART.faces))), "too large"),
        (lambda: job.refine(scene_of(Mesh(ART.vertices / 100, ART.faces))), "too small"),
        (lambda: job.refine(scene_of(ART), strength=float("nan")), "strength"),
        (lambda: job.refine(scene_of(ART), style="home"), "not a free-form style"),
        (lambda: job.refine(scene_of(ART), style="../scene"), "no style"),
        (lambda: job.extend(Scene(), Region((0, 0), (1e6, 1e6))), "too large"),
        (lambda: job.extend(Scene(), Region((0, 0), (5, 0))), "at least"),
    ],
)
def test_bad_input_is_refused_with_its_cause(run, cause):
    with pytest.raises(InputError, match=cause):
        run()


@pytest.mark.parametrize("content", [b"", b"not weights", "piece"])
def test_a_damaged_or_mismatched_style_is_named(tmp_path, monkeypatch, content):
    monkeypatch.setenv("ROOMWRIGHT_STYLES", str(tmp_path))
    (tmp_path / "freeform").mkdir()
    data = storage.shipped(content).read_bytes() if content == "piece" else content
    (tmp_path / "freeform" / "odd.safetensors").write_bytes(data)
    with pytest.raises(storage.WeightsError, match="odd"):
        job.refine(scene_of(ART), style="odd")


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA device")
def test_cuda_refines_and_extends_as_the_cpu_does():
    models = [storage.load(SceneTree, storage.shipped("scene"), torch.device(name)) for name in ("cpu", "cuda")]
    on_cpu, on_gpu = (placed(job.refine_with(model, scene_of(ART))) for model in models)
    assert open_edges(on_gpu) == 0
    assert apart(on_cpu, on_gpu) < 0.03
    region = replace(Region.between(3, 0, 5.2, 3), z=0)
    on_cpu, on_gpu = (placed(job.extend_with(model, scene_of(CORNER), region)) for model in models)
    assert apart(on_cpu, on_gpu) < 0.1
