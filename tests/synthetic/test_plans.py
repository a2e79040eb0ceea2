import numpy as np
import pytest
import shapely

from roomwright.rooms import floor_shape
from roomwright.synthetic.plans import PURPOSES, make_plan


@pytest.mark.parametrize("seed", range(30))
def test_rooms_do_not_overlap_and_openings_lie_in_their_walls(seed):
    layout = make_plan(np.random.default_rng(seed), "office" if seed % 5 == 0 else "home")
    floors = [floor_shape(room) for room in layout.rooms]
    assert shapely.union_all(floors).area == pytest.approx(sum(floor.area for floor in floors), rel=1e-3)
    assert {room.purpose for room in layout.rooms} <= set(PURPOSES)
    for opening in layout.openings:
        wall = layout.walls[opening.wall]
        assert opening.width / 2 < opening.along < wall.length - opening.width / 2
        assert opening.sill + opening.height < wall.height


@pytest.mark.parametrize("seed", range(20))
def test_a_plan_of_a_given_size_fills_it_and_doors_join_all_its_rooms(seed):
    rng = np.random.default_rng(seed)
    size = tuple(rng.uniform(3, 26, 2).round(1))
    layout = make_plan(rng, "home", True, size)
    assert sum(floor_shape(room).area for room in layout.rooms) == pytest.approx(size[0] * size[1])
    insides = [floor_shape(room).buffer(-0.1) for room in layout.rooms]
    doors = [shapely.Point(layout.walls[o.wall].at(o.along)).buffer(0.2) for o in layout.openings if o.kind == "door"]
    assert shapely.union_all(insides + doors).geom_type == "Polygon"


def test_a_seed_gives_one_plan():
    assert make_plan(np.random.default_rng(3)) == make_plan(np.random.default_rng(3))
