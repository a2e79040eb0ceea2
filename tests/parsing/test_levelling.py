import math

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from roomwright import files
from roomwright.core.errors import InputError
from roomwright.core.layout import turn
from roomwright.core.meshes import layout_parts
from roomwright.core.scene import merge, sample_surface
from roomwright.parsing.levelling import level, main_direction
from roomwright.parsing.levelling.stance import UNITS, UPS
from roomwright.parsing.levelling.voxels import first_with_key
from roomwright.synthetic.scans import make_scan

ANGLE, PLACE = 0.4, np.array([3.0, -8.0, 1.25])
Y_UP = UPS["y"][0]


@pytest.fixture(scope="module")
def scan():
    """A furnished home at a heading of ANGLE, with its floor at PLACE's height; and its ceiling's height."""
    scene, layout = make_scan(5)
    points = np.random.default_rng(0).permutation(scene.points)[:80_000]
    return Rotation.from_euler("z", ANGLE).apply(points) + PLACE, layout.walls[0].height


def restored(levelled):
    return np.column_stack([levelled.points[:, :2] @ turn(levelled.angle).T, levelled.points[:, 2]]) + levelled.shift


def test_a_level_scan_comes_out_in_its_own_coordinates(scan):
    points, height = scan
    levelled = level(points)
    np.testing.assert_allclose(restored(levelled), points[levelled.kept], atol=1e-5)
    assert levelled.angle == pytest.approx(ANGLE, abs=math.radians(0.1))
    assert (levelled.shift[2], *levelled.storeys[0]) == pytest.approx((PLACE[2], 0, height), abs=0.01)


@pytest.mark.parametrize(("up", "unit", "tilt"), [("y", "mm", 7), ("z", "cm", 15), ("y", "ft", 0), ("x", "in", 3)])
def test_a_scan_saved_another_way_gives_the_same_points(scan, up, unit, tilt):
    points, rng = scan[0], np.random.default_rng(1)
    saved = np.concatenate([Rotation.from_euler("x", tilt, degrees=True).apply(points), rng.normal(0, 80, (800, 3))])
    saved = np.concatenate([(saved + np.array([5e5, 4e6, 0])) @ UPS[up][0] / UNITS[unit][0], np.full((3, 3), np.nan)])
    clean, other = level(points), level(saved)
    assert (other.up, other.scale) == (up, UNITS[unit][0])
    assert (other.kept >= len(points)).sum() <= 2 and "Skipped 3 points" in other.notes[-1]
    _, ours, theirs = np.intersect1d(clean.kept, other.kept, return_indices=True)
    assert len(ours) > 0.9 * len(clean.kept)
    np.testing.assert_allclose(other.points[theirs], clean.points[ours], atol=0.01)
    if not tilt:
        np.testing.assert_allclose(
            restored(other)[theirs], points[other.kept[theirs]] + [5e5, 4e6, 0], rtol=0, atol=1e-4
        )


def test_an_upside_down_scan_is_turned_over(scan):
    assert level(scan[0] * [1, -1, -1] @ Y_UP).up == "-y"


def test_a_scan_without_a_scale_is_scaled_from_its_ceiling_and_says_so(scan):
    levelled = level(scan[0] * 0.21)
    assert levelled.storeys[0][1] == pytest.approx(2.6, abs=0.03)
    assert "estimates" in levelled.notes[1]
    assert level(scan[0] * 0.21, "z", 1 / 0.21).storeys[0][1] == pytest.approx(scan[1], abs=0.01)


def test_a_missing_ceiling_or_floor_does_not_matter(scan):
    points = scan[0]
    roofless, floorless = level(points[points[:, 2] < PLACE[2] + 2.1]), level(points[points[:, 2] > PLACE[2] + 0.03])
    assert roofless.storeys == ((0, None),) and roofless.shift[2] == pytest.approx(PLACE[2], abs=0.01)
    assert floorless.up == "z" and floorless.shift[2] == pytest.approx(PLACE[2], abs=0.08)


def test_a_rug_does_not_tilt_a_level_room(flat):
    mesh = merge([part.placed() for part in layout_parts(flat, ceilings=True, blocks=False)])
    points = sample_surface(mesh, 500, np.random.default_rng(0))
    points[(np.abs(points[:, 2]) < 0.001) & (points[:, 0] > np.median(points[:, 0])), 2] += 0.012
    levelled = level(points, "z", "m")
    np.testing.assert_allclose(restored(levelled), points[levelled.kept], atol=1e-5)


def test_storeys_are_found(scan):
    points, height = scan
    storeys = level(np.concatenate([points, points + np.array([0, 0, height + 0.3])])).storeys
    np.testing.assert_allclose(storeys, [(0, height), (height + 0.3, 2 * height + 0.3)], atol=0.01)


def test_bare_rooms_stay_the_right_way_up(flat):
    mesh = merge([part.placed() for part in layout_parts(flat, ceilings=True, blocks=False)])
    levelled = level(sample_surface(mesh, 300, np.random.default_rng(0)) @ Y_UP)
    assert (levelled.up, levelled.scale, len(levelled.storeys)) == ("y", 1, 1)


@pytest.mark.parametrize("name", ["noise", "terrain", "line", "ball", "plane", "cube", "nan"])
def test_what_holds_no_room_is_refused(name):
    u = np.random.default_rng(0).random((20_000, 3)) * 2 - 1
    points = {
        "noise": u * 1.5,
        "terrain": np.column_stack([u[:, :2] * 15, 2 * np.sin(u[:, 0] * 7) * np.cos(u[:, 1] * 5)]),
        "line": u[:, :1] * [1, 2, 3],
        "ball": u / np.linalg.norm(u, axis=1, keepdims=True) * 1.3,
        "plane": u * [5, 5, 0],
        "cube": u / np.abs(u).max(1, keepdims=True) / 2,
        "nan": u * np.nan,
    }[name]
    with pytest.raises(InputError, match="on a line" if name == "line" else "no room"):
        level(points)


@pytest.mark.parametrize("options", [{"up": "w"}, {"unit": "cubit"}, {"unit": "-1"}, {"unit": "mm"}])
def test_a_wrong_axis_or_unit_is_refused(scan, options):
    with pytest.raises(InputError, match=r"axis|unit"):
        level(scan[0], **options)


def test_slanted_walls_do_not_pull_the_main_direction():
    assert main_direction(
        np.array([0.3, 0.3 + math.pi / 2, 0.3 - math.pi, 0.5]), np.array([2, 2, 2, 5])
    ) == pytest.approx(0.3)


def test_hashing_finds_first_occurrences():
    keys = np.random.default_rng(0).integers(0, 3000, 10_000).astype(np.uint64) << np.uint64(42)
    _, first, inverse = np.unique(keys, return_index=True, return_inverse=True)
    np.testing.assert_array_equal(first_with_key(keys), first[inverse])


def test_real_scans_saved_y_up_in_millimetres_and_tilted(shared_data):
    for path in sorted(shared_data.glob("*/*/scan.p*")):
        scene = files.read(path, blocks=False)
        points = (
            sample_surface(scene.parts[0].mesh, 1500, np.random.default_rng(0), 200_000)
            if scene.parts
            else scene.points
        )
        levelled = level(Rotation.from_euler("y", 7, degrees=True).apply(points) @ Y_UP * 1000)
        storeys = 2 if "two_storeys" in path.parent.name else 1
        assert (levelled.up, levelled.scale, len(levelled.storeys)) == ("y", 0.001, storeys), path
