import numpy as np
import pytest
from scipy.linalg import sqrtm

from roomwright.core.shapes import boxes
from roomwright.evaluation import measures, patches, tree
from roomwright.evaluation.scenes import Patches, nearest_sheet, shape_measures
from roomwright.freeform import framing, job


def clouds(count, seed):
    return np.random.default_rng(seed).random((count, 16, 3))


def test_a_shifted_cloud_is_as_far_as_its_shift():
    cloud = 100 * clouds(1, 0)[0]
    shifted = cloud[::-1] + np.array([0, 0.3, 0.4])
    assert measures.earth_mover(cloud, shifted) == pytest.approx(0.5)
    assert measures.chamfer(cloud, shifted) == pytest.approx(2 * 0.5**2)


def test_set_measures_tell_copies_a_like_set_and_a_collapsed_one_apart():
    reference = clouds(40, 1)
    copies, alike, collapsed = (
        measures.set_measures(made, reference, measures.chamfer)
        for made in (reference, clouds(40, 2), np.repeat(clouds(1, 3), 40, 0))
    )
    assert copies == {"mmd": 0, "cov": 1, "1nna": 0}
    assert 0.35 < alike["1nna"] < 0.65
    assert collapsed["cov"] == 1 / 40
    assert collapsed["1nna"] > 0.9


def test_the_frechet_distance_is_that_of_its_textbook_formula():
    rng = np.random.default_rng(0)
    a, b = rng.normal(size=(50, 5)), rng.normal(1, 2, (30, 5)) @ rng.random((5, 5))
    p, q = np.cov(a.T), np.cov(b.T)
    expected = np.square(a.mean(0) - b.mean(0)).sum() + np.trace(p + q - 2 * sqrtm(p @ q).real)
    assert measures.frechet(a, b) == pytest.approx(expected)


def test_quarters_hold_the_surface_in_their_squares_and_no_underside():
    slab = boxes([((-9, 9), (-9, 9), (-0.1, 0))])
    assert [framing.area(quarter) for quarter in patches.quarters(slab, np.ones(2), 3)] == pytest.approx([9] * 4)


def test_reference_rooms_match_themselves_and_not_bare_ground():
    rooms = Patches(patches.reference("home", 5.6, 0)[:2], 5.6)
    ground = Patches([boxes([((-3, 3), (-3, 3), (-1, 0))])] * 2, 5.6)
    assert shape_measures(rooms, rooms)["mmd_emd"] == 0
    assert shape_measures(ground, rooms)["1nna_cd"] > 0.9  # a quarter of a room may be bare too
    assert nearest_sheet(rooms, ground).size == (896, 224)


def test_a_furnished_room_fits_the_papers_bytes_within_two_centimetres():
    stored = tree.stored(job.load("scene"), tree.room(0))
    assert stored["bytes"] < 33_000
    assert stored["surface_error"] < 0.02
