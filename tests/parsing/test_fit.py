from dataclasses import replace
from functools import cache

import numpy as np
import pytest
import shapely

from roomwright.core.layout import Block, Wall
from roomwright.parsing.corners import closed, undoubled
from roomwright.parsing.fit import fit
from roomwright.parsing.points import PointGrid
from roomwright.parsing.proposals import Hole, Proposals
from roomwright.rooms import enclosed
from roomwright.synthetic.scans import make_scan


@cache
def scanned(seed):
    scene, truth = make_scan(seed)
    return PointGrid(scene.points.astype(np.float32)), truth


def roughly(truth, rng):
    """Proposals that are a bin or so off, as the decoder's are."""

    def near(point):
        return tuple(point + rng.uniform(-0.05, 0.05, 2))

    walls = {wall.id: wall for wall in truth.walls}
    holes = [Hole(o.kind, near(walls[o.wall].at(o.along)), o.width, o.sill, o.sill + o.height) for o in truth.openings]
    return Proposals(tuple(replace(w, a=near(w.a), b=near(w.b)) for w in truth.walls), tuple(holes))


def fitted(seed, extra=None):
    grid, truth = scanned(seed)
    proposals = roughly(truth, np.random.default_rng(seed)) + (extra or Proposals())
    return fit(proposals, grid, truth.walls[0].height, True), truth


@pytest.mark.parametrize("seed", [1, 2, 5])
def test_the_points_put_rough_walls_within_a_few_millimetres(seed):
    layout, truth = fitted(seed)
    lines = shapely.multilinestrings([[wall.a, wall.b] for wall in layout.walls])
    gaps = shapely.distance(shapely.points([wall.at(wall.length / 2) for wall in truth.walls]), lines)
    assert np.median(gaps) < 0.003
    assert len(layout.rooms) == len(enclosed(truth.walls))


@pytest.mark.parametrize("seed", [1, 2, 5])
def test_each_opening_lies_in_its_wall(seed):
    layout, truth = fitted(seed)
    assert len(layout.openings) == len(truth.openings)
    for opening in layout.openings:
        wall = layout.walls[opening.wall]
        assert opening.width / 2 < opening.along < wall.length - opening.width / 2
        assert 0 <= opening.sill < opening.sill + opening.height <= wall.height


def test_what_is_proposed_twice_or_in_thin_air_is_dropped():
    clean, truth = fitted(1)
    chair = Block(0, "chair", (1, 1, 0), (0.5, 0.5, 0.9))
    again = roughly(truth, np.random.default_rng(9))
    layout, _ = fitted(1, again + Proposals((Wall(0, (-9, -9), (-9, -5)),), (), (chair, chair)))
    assert (len(layout.walls), len(layout.openings), len(layout.blocks)) == (len(clean.walls), len(clean.openings), 1)


@pytest.mark.parametrize("seed", range(10))
def test_ends_that_fall_short_or_overshoot_meet_at_the_corner(seed):
    rng = np.random.default_rng(seed)
    corners = np.array([[0, 0], [4, 0], [4, 3], [0, 3]]) + rng.uniform(-0.6, 0.6, (4, 2))
    exact = [Wall(i, tuple(corners[i - 1]), tuple(corners[i])) for i in range(4)]
    rough = [replace(w, a=w.at(rng.uniform(-0.2, 0.2)), b=w.at(w.length + rng.uniform(-0.2, 0.2))) for w in exact]
    assert np.allclose([(w.a, w.b) for w in closed(rough)], [(w.a, w.b) for w in exact])


def test_the_halves_of_a_wall_from_two_tiles_become_one():
    (wall,) = undoubled([Wall(0, (0, 0), (5.2, 0)), Wall(1, (4.8, 0.01), (9, 0.01))])
    assert wall.length == pytest.approx(9)
