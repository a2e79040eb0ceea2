import math
from dataclasses import replace

import pytest

from roomwright.evaluation.layouts import corner_f1, furniture_f1, plane_f1, score


def test_splitting_and_reversing_a_wall_costs_nothing(flat):
    halves = replace(flat.walls[2], b=(3.0, 4.0)), replace(flat.walls[2], id=9, a=(0.0, 4.0), b=(3.0, 4.0))
    scores = score([(replace(flat, walls=(*flat.walls[:2], *halves, *flat.walls[3:])), flat)])
    assert scores.pop("wall_error_cm") == pytest.approx(0, abs=1e-9)
    assert set(scores.values()) == {1.0}


def test_a_doubled_wall_and_a_missed_window_are_counted(flat):
    doubled = replace(flat.walls[4], id=9, a=(4.15, 0.0), b=(4.15, 4.0))
    scores = plane_f1(replace(flat, walls=(*flat.walls, doubled), openings=flat.openings[:1]), flat)
    assert (scores["wall"], scores["door"], scores["window"]) == pytest.approx((10 / 11, 1, 0))


def test_a_shift_of_seven_centimetres_shows_in_the_corners_and_the_error(flat):
    shifted = flat.moved(0, (0.068, 0, 0))
    assert plane_f1(shifted, flat) == pytest.approx({"wall": 1, "door": 1, "window": 1, "wall_error_cm": 6.8})
    assert (corner_f1(shifted, flat)["wall_5cm"], corner_f1(shifted, flat)["wall_corners"]) == (0, 10 / 16)


def test_furniture_needs_its_kind_and_a_quarter_of_the_volume(flat):
    assert furniture_f1(replace(flat, blocks=(flat.blocks[0], replace(flat.blocks[1], kind="desk"))), flat) == 0.5
    bed = replace(flat, blocks=flat.blocks[:1])
    assert [furniture_f1(bed.moved(0, (x, 0, 0)), bed) for x in (0.95, 0.97)] == [1, 0]
    assert math.isnan(furniture_f1(replace(flat, blocks=()), replace(flat, blocks=())))
