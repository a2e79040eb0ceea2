from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

import roomwright
from roomwright.core.errors import Cancelled, InputError
from roomwright.core.layout import turn
from roomwright.core.scene import Scene
from roomwright.evaluation.layouts import face_gap, plane_iou, rectangles, score
from roomwright.parsing.job import parse
from roomwright.synthetic.scans import make_scan

SMALL, LARGE = 2, 5  # seeds of a flat that fits one tile, and of a house that needs several


@cache
def parsed(seed, copy=0):
    scene, truth = make_scan(seed, copy)
    return scene, parse(scene), truth


def wall_length(scene):
    return sum(wall.length for wall in scene.layout.walls)


def test_generated_homes_come_back_whole():
    pairs = [(result.layout, truth) for _, result, truth in map(parsed, (SMALL, LARGE))]
    scores = score(pairs)
    assert scores["wall"] >= 0.92
    assert scores["door"] >= 0.85
    assert scores["window"] >= 0.8
    assert scores["furniture"] >= 0.6
    assert scores["wall_error_cm"] <= 1
    for layout, truth in pairs:
        assert sum(room.area for room in layout.rooms) == pytest.approx(sum(r.area for r in truth.rooms), rel=0.1)


def test_the_same_scan_gives_the_same_layout():
    scene, result, _ = parsed(SMALL)
    assert parse(scene).layout == result.layout


def test_two_scans_of_one_home_agree_within_3_cm():
    first, second = (rectangles(parsed(SMALL, copy)[1].layout)["wall"] for copy in (0, 1))
    gaps = [face_gap(a, b) for a in first for b in second if plane_iou(a, b) >= 0.5]
    assert len(gaps) >= 0.9 * len(first)
    assert max(gaps) <= 0.03


def test_the_layout_keeps_the_scans_heading_and_survey_position():
    scene, _, truth = parsed(SMALL)
    shift = (512_345.678, 5_412_345.678, 231.5)
    points = np.column_stack([scene.points[:, :2] @ turn(0.6).T, scene.points[:, 2]]) + shift
    scores = score([(parse(Scene(points=points)).layout, truth.moved(0.6, shift))])
    assert scores["wall"] >= 0.92
    assert scores["wall_error_cm"] <= 1


@pytest.mark.parametrize(
    "saved",
    [
        lambda points: points[:, [0, 2, 1]] * [1000, 1000, -1000],
        lambda points: Rotation.from_euler("x", 7, degrees=True).apply(points),
        lambda points: np.concatenate([points, np.random.default_rng(0).normal(0, 300, (200, 3))]),
    ],
    ids=["y up in mm", "tilted", "far strays"],
)
def test_how_a_scan_was_saved_does_not_change_its_walls(saved):
    scene, result, _ = parsed(SMALL)
    assert wall_length(parse(Scene(points=saved(scene.points)))) == pytest.approx(wall_length(result), rel=0.05)


def test_each_storey_gets_its_own_walls():
    scene, result, truth = parsed(SMALL)
    rise = truth.walls[0].height + 0.3
    layout = parse(Scene(points=np.concatenate([scene.points, np.add(scene.points, (0, 0, rise))]))).layout
    assert sorted({round(wall.z, 2) for wall in layout.walls}) == pytest.approx([0, rise], abs=0.02)
    assert wall_length(Scene(layout)) == pytest.approx(2 * wall_length(result), rel=0.05)
    assert len({wall.id for wall in layout.walls}) == len(layout.walls)
    assert {layout.walls[opening.wall].z for opening in layout.openings} == {wall.z for wall in layout.walls}


def test_points_come_back_with_their_own_colours():
    scene, _, _ = parsed(SMALL)
    result = parse(replace(scene, colours=np.repeat(scene.points[:, 2:] > 1.2, 3, 1).astype(np.uint8) * 255))
    assert np.mean((result.colours[:, 0] > 0) == (result.points[:, 2] > 1.2)) > 0.999


def test_a_job_can_be_cancelled():
    def cancel(fraction, stage, preview):
        if fraction > 0:
            raise Cancelled

    with pytest.raises(Cancelled):
        parse(parsed(SMALL)[0], report=cancel)


def test_a_cloud_with_no_room_gets_an_error_and_no_layout():
    with pytest.raises(InputError, match="no room"):
        parse(Scene(points=np.random.default_rng(0).random((50_000, 3)) * 4))


@pytest.mark.parametrize(
    ("cases", "least", "error_cm"),
    [("homes/*", {"wall": 0.92, "door": 0.85, "window": 0.8}, 1), ("scans/quest_*", {"wall": 0.93}, 3)],
)
def test_other_peoples_scans(shared_data, cases, least, error_cm):
    folders = sorted(shared_data.glob(cases))
    scores = score(
        [(roomwright.parse(f / "scan.ply").layout, roomwright.read(f / "layout.txt").layout) for f in folders]
    )
    assert all(scores[kind] >= least[kind] for kind in least), scores
    assert scores["wall_error_cm"] <= error_cm


def test_walls_that_a_headset_meshed_flat_get_no_openings(shared_data):
    assert [roomwright.parse(f / "scan.ply").layout.openings for f in shared_data.glob("scans/quest_*")] == [(), ()]
