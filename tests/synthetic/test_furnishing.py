import numpy as np
import pytest
import shapely
from shapely import LineString, Polygon

from roomwright.rooms import floor_shape, footprint
from roomwright.synthetic.furnishing import furnish
from roomwright.synthetic.plans import make_plan


@pytest.fixture(scope="module")
def buildings():
    rng = np.random.default_rng(0)
    return [furnish(make_plan(rng, "home" if number % 4 else "office"), rng) for number in range(16)]


def test_pieces_stand_clear_of_walls_doorways_and_each_other(buildings):
    for layout in buildings:
        walls = {wall.id: wall for wall in layout.walls}
        doors = [(walls[o.wall], o) for o in layout.openings if o.kind == "door"]
        ways = [LineString([w.at(o.along, -0.7), w.at(o.along, 0.7)]).buffer(0.3, cap_style="flat") for w, o in doors]
        shapes = [Polygon(block.corners).buffer(-0.01) for block in layout.blocks]
        assert not shapely.intersects(shapes, shapely.union_all([*ways, *map(footprint, layout.walls)])).any()
        for i, j in shapely.STRtree(shapes).query(shapes, "intersects").T:
            assert i == j or {layout.blocks[i].kind, layout.blocks[j].kind} & {"chair", "stool"}


@pytest.mark.parametrize(
    ("purpose", "kind"), [("bedroom", "bed"), ("kitchen", "stove"), ("bathroom", "toilet"), ("office", "desk")]
)
def test_a_room_holds_what_it_is_for(buildings, purpose, kind):
    holds = [
        any(block.kind == kind and shapely.contains_xy(floor_shape(room), *block.base[:2]) for block in layout.blocks)
        for layout in buildings
        for room in layout.rooms
        if room.purpose == purpose
    ]
    assert np.mean(holds) > 0.85


def test_density_sets_how_much_floor_is_covered(buildings):
    def covered(layouts):
        return sum(b.size[0] * b.size[1] for each in layouts for b in each.blocks) / sum(
            r.area for each in layouts for r in each.rooms
        )

    rng = np.random.default_rng(1)
    assert 0.22 < covered(buildings) < 0.32
    assert covered([furnish(layout, rng, 0.3) for layout in buildings[:6]]) < 0.8 * covered(buildings[:6])
    assert not furnish(buildings[0], rng, 0).blocks
