import numpy as np
import pytest
import trimesh

from roomwright.core.layout import upright_pose
from roomwright.core.scene import Mesh, Part, merge
from roomwright.core.shapes import boxes
from roomwright.freeform import framing, surfaces
from roomwright.freeform.fields import Grid, distance_field, point_field, pooled, window
from roomwright.synthetic import coarsening

GRID, REACH = Grid((-1, -1, -1), 0.05, (40, 40, 40)), 0.15
CENTRES = GRID.points(np.moveaxis(np.indices(GRID.shape), 0, -1))
SHEET = Mesh(
    np.array([[-0.6, -0.6, 0.01], [0.6, -0.6, 0.01], [0.6, 0.6, 0.01], [-0.6, 0.6, 0.01]]),
    np.array([[0, 1, 2], [0, 2, 3]]),
)


def ball(radius):
    sphere = trimesh.creation.icosphere(3, radius)
    return Mesh(np.array(sphere.vertices), np.array(sphere.faces))


def solid(mesh):
    return trimesh.Trimesh(mesh.vertices, mesh.faces, process=False)


def round_trip(mesh):
    return surfaces.surface(distance_field(mesh, GRID, REACH), GRID, REACH)


@pytest.mark.parametrize("seed", range(8))
def test_a_turned_box_has_its_exact_signed_distance_within_half_a_voxel(seed):
    rng = np.random.default_rng(seed)
    half, pose = rng.uniform(0.15, 0.5, 3), trimesh.transformations.random_rotation_matrix(rng.random(3))
    box = Part("", boxes([tuple((-h, h) for h in half)]), pose).placed()
    beyond = np.abs(CENTRES @ pose[:3, :3]) - half
    exact = np.linalg.norm(np.maximum(beyond, 0), axis=-1) + np.minimum(beyond.max(-1), 0)
    error = np.abs(distance_field(box, GRID, REACH) * REACH - np.clip(exact, -REACH, REACH))
    assert np.percentile(error, 99.9) < GRID.voxel / 2
    assert error[np.abs(exact) < REACH].mean() < GRID.voxel / 8


def test_a_part_of_the_grid_has_the_same_field_as_the_whole():
    low, high = np.array([20, 9, 17]), np.array([38, 22, 25])
    whole = distance_field(ball(0.8), GRID, REACH)
    assert np.allclose(distance_field(ball(0.8), GRID.part(low, high), REACH), whole[window(low, high)], atol=0.02)


def test_a_sheet_and_a_room_that_faces_inward_have_no_inside():
    room = Mesh(ball(0.8).vertices, ball(0.8).faces[:, ::-1])
    assert distance_field(SHEET, GRID, REACH).min() >= 0
    assert distance_field(room, GRID, REACH).min() >= 0


def test_an_empty_mesh_has_an_empty_field_and_no_surface():
    assert (distance_field(merge([]), GRID, REACH) == 1).all()
    assert not len(round_trip(merge([])).faces)


def test_points_have_the_distance_to_their_voxels():
    field = point_field(np.array([CENTRES[7, 8, 9], [50, 0, 0]]), GRID, REACH)
    assert np.allclose(field, np.minimum(np.linalg.norm(CENTRES - CENTRES[7, 8, 9], axis=-1) / REACH, 1), atol=0.01)


def test_pooling_averages_cubes():
    field = np.random.default_rng(0).random((4, 6, 2))
    assert np.allclose(pooled(field, 2), field.reshape(2, 2, 3, 2, 1, 2).mean((1, 3, 5)))


def test_a_solid_comes_back_as_one_outward_surface_that_is_not_inflated():
    made = solid(round_trip(ball(0.7)))
    assert made.is_watertight
    assert made.body_count == 1
    assert made.volume == pytest.approx(solid(ball(0.7)).volume, rel=0.03)


def test_a_sheet_between_two_layers_of_samples_comes_back_thin():
    made = round_trip(SHEET)
    assert solid(made).is_watertight
    assert np.abs(made.vertices[:, 2] - 0.01).mean() < GRID.voxel / 2
    assert np.ptp(made.vertices[:, 0]) == pytest.approx(1.2, abs=GRID.voxel)


def test_tiles_that_are_meshed_and_lightened_alone_weld_watertight():
    field, pieces = distance_field(ball(0.8), GRID, REACH), []
    for low, high in GRID.tiles((15, 20, 25)):
        start, stop = np.maximum(low - 4, 0), np.minimum(high + 4, GRID.shape)
        mesh = surfaces.surface(field[window(start, stop)], GRID.part(start, stop), REACH, within=GRID.part(low, high))
        pieces.append(surfaces.simplified(mesh, len(mesh.faces) // 2, GRID.voxel))
    made = solid(surfaces.welded(pieces, GRID.voxel / 50))
    assert made.is_watertight
    assert made.body_count == 1


def test_crumbs_and_small_hollows_go_and_rooms_stay():
    cave, bubble = (Mesh(ball(r).vertices + at, ball(r).faces[:, ::-1]) for r, at in ((1, 0), (0.3, 1.2)))
    kept = surfaces.without_crumbs(merge([ball(3), cave, bubble, ball(0.02)]), 0.05, 0.4)
    assert solid(kept).area == pytest.approx(solid(ball(3)).area + solid(cave).area)


@pytest.mark.parametrize(("angle", "z"), [(0, 0), (0.4, 3.2), (-0.7, -11)])
def test_the_frame_follows_the_walls_and_the_floor(angle, z):
    room = boxes([((0, 5), (0, 4), (-0.2, 0)), ((0, 5), (0, 0.2), (0, 2.5)), ((1, 3), (1, 2), (0, 0.7))])
    _, pose = framing.upright(Part("", room, upright_pose(angle, (7, -3, z))).placed(), 0.176)
    assert np.arctan2(pose[1, 0], pose[0, 0]) == pytest.approx(angle)
    assert pose[2, 3] == pytest.approx(z)


@pytest.mark.parametrize(("bottom", "floor"), [(-0.13, 0), (5.0, 5.1)])
def test_the_floor_of_voxel_art_lies_inside_its_cubes(bottom, floor):
    cells = np.random.default_rng(0).random((12, 12, 6)) < 0.1
    cells[..., 0] = True
    art = coarsening.cubes(cells, Grid((0.3, 0.3, bottom), 0.2, cells.shape))
    assert solid(art).volume == pytest.approx(cells.sum() * 0.2**3)
    assert framing.cube_size(art) == pytest.approx(0.2)
    assert framing.ground(art, 0.176) == pytest.approx(floor)
