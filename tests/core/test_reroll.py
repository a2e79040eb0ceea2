import numpy as np
import pytest
import shapely
from shapely import LineString, Polygon

from roomwright.core.layout import Block, Layout, Opening, Region, Room, Wall
from roomwright.core.reroll import clear
from roomwright.rooms import floor_shape
from roomwright.synthetic.plans import make_plan


@pytest.mark.parametrize("seed", range(40))
def test_exactly_the_region_is_cut_out_of_floors_and_walls(seed):
    rng = np.random.default_rng(seed)
    layout = make_plan(rng, regular=seed % 2 == 0)
    corner = np.array(layout.walls[rng.integers(len(layout.walls))].a)
    on_walls = Region.between(*corner, *(corner + np.round(rng.uniform(1, 6, 2), 1)))
    region = (
        on_walls if seed % 4 == 0 else Region(tuple(rng.uniform(1, 7, 2)), tuple(rng.uniform(1, 8, 2)), rng.normal())
    )
    hole, left = Polygon(region.corners), clear(layout, region)

    floors = [floor_shape(room) for room in left.rooms]
    wanted = shapely.union_all([floor_shape(room) for room in layout.rooms]) - hole
    assert all(floor.is_valid and floor.exterior.is_ccw for floor in floors)
    assert (shapely.union_all(floors) ^ wanted).area < 0.15
    assert not any(LineString([wall.a, wall.b]).intersects(hole.buffer(-0.03)) for wall in left.walls)
    assert {wall for wall in layout.walls if not LineString([wall.a, wall.b]).intersects(hole)} <= set(left.walls)
    assert len({wall.id for wall in left.walls}) == len(left.walls)
    assert len({room.id for room in left.rooms}) == len(left.rooms)


def test_openings_stay_in_place_on_the_pieces_of_their_wall():
    doors = tuple(Opening(i, "door", 4, along, 0, 0.8, 2) for i, along in enumerate((1, 5, 9)))
    left = clear(Layout((Wall(4, (0, 0), (10, 0)),), doors), Region.between(3, -1, 7, 1))
    assert [(wall.id, wall.a[0], wall.b[0]) for wall in left.walls] == [(4, 0, 3), (5, 7, 10)]
    assert [(door.id, door.wall, door.along) for door in left.openings] == [(0, 4, 1), (2, 5, 2)]


def test_a_region_within_a_room_leaves_a_hole_and_takes_its_blocks():
    room = Room(0, ((0, 0), (8, 0), (8, 8), (0, 8)), area=64)
    blocks = Block(0, "bed", (4, 4, 0), (1, 2, 1)), Block(1, "chair", (1, 1, 0), (0.5, 0.5, 1))
    left = clear(Layout(blocks=blocks, rooms=(room,)), Region((4, 4), (2, 2)))
    assert left.blocks == blocks[1:]
    assert floor_shape(left.rooms[0]).area == pytest.approx(60, abs=0.01)


def test_other_storeys_are_untouched():
    layout = make_plan(np.random.default_rng(0))
    assert clear(layout, Region((4, 4), (6, 6), z=3.0)) == layout
