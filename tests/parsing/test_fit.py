from dataclasses import replace
from functools import cache
from itertools import pairwise

import numpy as np
import pytest
import shapely

from roomwright.core.layout import Block, Layout, Opening, Wall
from roomwright.core.meshes import layout_parts
from roomwright.core.scene import merge, sample_surface
from roomwright.parsing.corners import closed, undoubled
from roomwright.parsing.fit import fit
from roomwright.parsing.points import PointGrid
from roomwright.parsing.proposals import Hole, Proposals
from roomwright.rooms import enclosed, floor_shape
from roomwright.synthetic.scans import make_scan
from roomwright_models import script

WALL = Wall(0, (0.0, 0.0), (5.0, 0.0))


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


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("seed", range(4))
def test_any_script_gives_a_valid_layout(seed):
    rng = np.random.default_rng(seed)
    grid, truth = scanned(2)
    ends = np.array([(wall.a, wall.b) for wall in truth.walls]).reshape(-1, 2)

    def somewhere():
        return (ends[rng.integers(len(ends))] + rng.normal(0, rng.choice([0, 0.1, 1]), 2)).round(1).tolist()

    def sizes(count):
        return rng.choice([0, 0.05, 0.8, 2, 7], count).tolist()

    primitives = [(script.WALL, [*somewhere(), *somewhere(), *sizes(1), rng.uniform(0, 0.6)]) for _ in range(25)]
    primitives += [(rng.choice([script.DOOR, script.WINDOW]), [*somewhere(), *sizes(3)]) for _ in range(40)]
    primitives += [(script.BOX, [*somewhere(), rng.integers(16), *sizes(5)]) for _ in range(20)]
    some = roughly(replace(truth, walls=truth.walls[seed % 2 :: 2], openings=()), rng)
    layout = fit(Proposals.from_script(primitives) + some, grid, truth.walls[0].height, True)
    assert all(wall.length > 0.05 and 0.04 < wall.thickness < 0.7 for wall in layout.walls)
    assert all(o.width / 2 < o.along < layout.walls[o.wall].length - o.width / 2 for o in layout.openings)
    assert all(0.1 <= side <= 3.5 for block in layout.blocks for side in block.size)
    assert all(floor_shape(room).is_valid for room in layout.rooms)


def test_what_is_proposed_twice_or_in_thin_air_is_dropped():
    clean, truth = fitted(1)
    real, imagined = truth.blocks[0], Block(0, "chair", (-9, -9, 0), (0.5, 0.5, 0.9))
    again = roughly(truth, np.random.default_rng(9))
    layout, _ = fitted(1, again + Proposals((Wall(0, (-9, -9), (-9, -5)),), (), (real, real, imagined)))
    assert (len(layout.walls), len(layout.openings), len(layout.blocks)) == (len(clean.walls), len(clean.openings), 1)


@pytest.mark.parametrize("seed", range(10))
def test_ends_that_fall_short_or_overshoot_meet_at_the_corner(seed):
    rng = np.random.default_rng(seed)
    corners = np.array([[0, 0], [4, 0], [4, 3], [0, 3]]) + rng.uniform(-0.6, 0.6, (4, 2))
    exact = [Wall(i, tuple(corners[i - 1]), tuple(corners[i])) for i in range(4)]
    rough = [replace(w, a=w.at(rng.uniform(-0.2, 0.2)), b=w.at(w.length + rng.uniform(-0.2, 0.2))) for w in exact]
    assert np.allclose([(w.a, w.b) for w in closed(rough)], [(w.a, w.b) for w in exact])


def surface(walls, *holes):
    """Points on the walls' solids, with 2 mm of noise."""
    rng = np.random.default_rng(0)
    mesh = merge([part.placed() for part in layout_parts(Layout(walls, holes)) if part.kind == "wall"])
    points = sample_surface(mesh, 900, rng)
    return points + rng.normal(0, 0.002, points.shape)


def openings_of(points, *holes):
    layout = fit(Proposals((WALL,), holes), PointGrid(points.astype(np.float32)), WALL.height, True)
    return [(o.kind, o.along, o.sill, o.width, o.height) for o in layout.openings]


def test_a_high_slit_is_found_by_its_reveal():
    ((kind, *sizes),) = openings_of(surface((WALL,), Opening(0, "window", 0, 2.0, 1.8, 1.0, 0.3)))
    assert (kind, sizes) == ("window", pytest.approx([2.0, 1.8, 1.0, 0.3], abs=0.06))


def test_a_mirror_cabinet_and_its_shadow_are_no_window():
    points = surface((WALL,))
    points = points[points[:, 1] > 0.05]
    points[(np.abs(points[:, 0] - 2) < 0.45) & (np.abs(points[:, 2] - 1.6) < 0.45), 1] += 0.15
    assert openings_of(points, Hole("window", (2.0, 0.0), 0.9, 1.15, 2.05)) == []


@pytest.mark.parametrize(("step", "sill", "count"), [(0.015, 0, 1), (-0.012, 0, 1), (0.015, 0.9, 0), (0.045, 0, 0)])
def test_a_shut_door_is_told_from_a_picture_and_from_furniture(step, sill, count):
    points = surface((WALL,))
    points = points[points[:, 1] > 0.05]
    points[(np.abs(points[:, 0] - 2) < 0.45) & (points[:, 2] > sill) & (points[:, 2] < 2.05), 1] += step
    found = openings_of(points)
    assert [kind for kind, *_ in found] == ["door"] * count
    assert all(sizes == pytest.approx([2.0, 0.0, 0.9, 2.05], abs=0.11) for _, *sizes in found)


@pytest.mark.parametrize("cuts", [(0, 13, 21, 40), (0, 4, 25, 31, 40)])
def test_a_curve_comes_as_even_chords_wherever_it_was_cut(cuts):
    arc = [(7 * np.sin(angle), 7 * np.cos(angle)) for angle in np.linspace(-0.4, 0.4, 41)]
    points = surface(tuple(Wall(i, a, b) for i, (a, b) in enumerate(pairwise(arc))))
    floor = np.random.default_rng(0).uniform((-3, 5, 0), (3, 7, 0), (5000, 3))
    points = np.concatenate([points, floor])
    points = points[np.hypot(*points[:, :2].T) < 6.95]  # as seen from inside
    proposals = Proposals(tuple(Wall(0, arc[i], arc[j]) for i, j in pairwise(cuts)))
    walls = fit(proposals, PointGrid(points.astype(np.float32)), 2.5, True).walls
    assert [wall.length for wall in walls] == pytest.approx([5.6 / 6] * 6, abs=0.1)
    assert [np.hypot(*wall.at(wall.length / 2)) for wall in walls] == pytest.approx([7] * 6, abs=0.015)


def test_the_halves_of_a_wall_from_two_tiles_become_one():
    (wall,) = undoubled([Wall(0, (0, 0), (5.2, 0)), Wall(1, (4.8, 0.01), (9, 0.01))])
    assert wall.length == pytest.approx(9)
