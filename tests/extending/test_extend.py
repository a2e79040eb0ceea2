import math
from dataclasses import replace

import numpy as np
import pytest
import shapely
from shapely import LineString, Polygon

from roomwright.core.errors import Cancelled, InputError
from roomwright.core.layout import Block, Layout, Opening, Region, Wall, turn
from roomwright.core.meshes import block_mesh, layout_parts
from roomwright.core.reroll import clear
from roomwright.core.scene import Part, Scene, merge, sample_surface
from roomwright.extending.job import extend
from roomwright.extending.shapes import bodies
from roomwright.rooms import floor_shape
from roomwright.synthetic.furnishing import furnish
from roomwright.synthetic.plans import make_plan

EAST = Region.between(6.05, -0.4, 12.4, 8.4)


def floors(*layouts):
    return shapely.union_all([floor_shape(room) for layout in layouts for room in layout.rooms])


def both(old, new):
    return Layout(old.walls + new.walls, old.openings + new.openings, old.blocks + new.blocks, old.rooms + new.rooms)


def walkable_parts(layout):
    """The stretches of floor over 0.2 m² that a person 45 cm wide cannot walk between."""
    walls = {wall.id: wall for wall in layout.walls}
    doors = [(walls[o.wall], o) for o in layout.openings if o.kind == "door"]
    ways = [
        LineString([w.at(o.along - o.width / 2), w.at(o.along + o.width / 2)]).buffer(0.3, cap_style="flat")
        for w, o in doors
    ]
    solid = shapely.union_all(bodies(layout.walls)) - shapely.union_all(ways)
    free = floors(layout).buffer(0.01) - solid - shapely.union_all([Polygon(b.corners) for b in layout.blocks])
    return [part for part in shapely.get_parts(free.buffer(-0.225)) if part.area > 0.2]


def moved(region, angle, shift):
    return Region(tuple(turn(angle) @ region.centre + shift[:2]), region.size, region.angle + angle)


def assert_cut_walls_go_on(half, new):
    cut = [wall for wall in half.walls if abs(wall.axes[0, 0]) > 0.99 and abs(max(wall.a[0], wall.b[0]) - 6.05) < 1e-6]
    assert len(cut) >= 2
    for old in cut:
        ahead = shapely.Point(6.3, old.a[1])
        (wall,) = (
            wall
            for wall in new.walls
            if LineString([wall.a, wall.b]).distance(ahead) < 0.01 and abs(wall.axes[0, 0]) > 0.99
        )
        assert (wall.thickness, wall.height) == pytest.approx((old.thickness, old.height), abs=0.01)
        assert min(wall.a[0], wall.b[0]) == pytest.approx(6.05, abs=0.01)


def half_a_home(seed):
    rng = np.random.default_rng(seed)
    return clear(furnish(make_plan(rng, regular=True, size=(12.0, 8.0)), rng), Region.between(6.05, -1, 13, 9))


@pytest.fixture(scope="module")
def large():
    return extend(Scene(), Region.between(0, 0, 20, 14), level="blocks")


def test_rooms_from_nothing_fill_the_region_and_stay_in_it(large):
    layout, region = large.layout, shapely.box(0, 0, 20, 14)
    assert len(layout.rooms) >= 10
    assert floors(layout).area > 0.95 * region.area
    assert sum(floor_shape(room).area for room in layout.rooms) == pytest.approx(floors(layout).area, abs=0.01)
    assert region.buffer(0.001).contains(shapely.union_all(bodies(layout.walls)))
    assert 0.2 < sum(block.size[0] * block.size[1] for block in layout.blocks) / sum(r.area for r in layout.rooms) < 0.4
    assert large.stats["repaired_walls"] < 0.15


def test_rooms_are_closed_and_reachable_from_an_entrance(large):
    layout = large.layout
    solid = shapely.union_all(bodies(layout.walls, 0.01))
    assert all(solid.contains(floor_shape(room).boundary) for room in layout.rooms)
    assert len(walkable_parts(layout)) == 1
    walls, rim = {wall.id: wall for wall in layout.walls}, floors(layout).buffer(0.01).exterior
    outward = [o.kind for o in layout.openings if rim.distance(shapely.Point(walls[o.wall].at(o.along))) < 0.05]
    assert "door" in outward
    assert outward.count("window") == sum(opening.kind == "window" for opening in layout.openings) > 4


def test_furniture_suits_each_room_and_stands_clear_of_walls(large):
    layout = large.layout
    solid = shapely.union_all(bodies(layout.walls))
    assert not any(Polygon(block.corners).buffer(-0.005).intersects(solid) for block in layout.blocks)
    needs = {"bedroom": "bed", "kitchen": "stove", "bathroom": "toilet", "living": "sofa"}
    suited = [
        any(
            block.kind == needs[room.purpose] and shapely.contains_xy(floor_shape(room), *block.base[:2])
            for block in layout.blocks
        )
        for room in layout.rooms
        if room.purpose in needs
    ]
    assert np.mean(suited) >= 0.85
    assert max(block.size[2] for block in layout.blocks if block.kind in ("chair", "stool", "table")) <= 1.25
    assert all(solid.distance(LineString(b.corners[2:]).centroid) < 0.1 for b in layout.blocks if b.kind == "bed")


@pytest.mark.parametrize(("seed", "angle", "shift"), [(0, 0.0, (0, 0, 0)), (1, 0.6, (100, -40, 3.2))])
@pytest.mark.parametrize("as_mesh", [False, True], ids=["layout", "mesh"])
def test_half_a_home_goes_on_at_any_heading_and_height(seed, angle, shift, as_mesh):
    half = half_a_home(seed)
    placed = half.moved(angle, shift)
    scene = (
        Scene(parts=tuple(replace(p, kind="", block=None) for p in layout_parts(placed))) if as_mesh else Scene(placed)
    )
    new = extend(scene, moved(EAST, angle, shift), seed, level="blocks").layout
    new = new.moved(shift=tuple(-np.array(shift))).moved(-angle)

    assert_cut_walls_go_on(half, new)
    assert [item.z for item in new.walls + new.rooms] == pytest.approx([0] * len(new.walls + new.rooms), abs=1e-3)
    assert (floors(new) & floors(half)).area < 0.03
    assert floors(half, new).buffer(0.005).contains(shapely.box(5, 0.3, 7, 7.7))
    old = shapely.union_all([Polygon(block.corners).buffer(-0.02) for block in half.blocks])
    assert not shapely.intersects([*bodies(new.walls), *(Polygon(block.corners) for block in new.blocks)], old).any()
    if not as_mesh:
        assert min(wall.id for wall in new.walls) > max(wall.id for wall in half.walls)
        assert len(walkable_parts(both(replace(half, blocks=()), new))) == 1


def test_a_closed_wall_of_ours_gets_one_door(flat):
    result = extend(Scene(flat), Region.between(7.1, -0.1, 12, 4.1), level="blocks")
    assert [(o.kind, o.wall) for o in result.layout.openings if o.wall < 5] == [("door", 1)]
    assert len(walkable_parts(both(flat, result.layout))) == 1
    assert not result.parts


def test_a_closed_wall_of_the_artists_is_only_marked(flat):
    scene = Scene(parts=layout_parts(flat))
    result = extend(scene, Region.between(7.1, -0.1, 12, 4.1), level="walls")
    (marker,) = result.parts
    assert marker.kind == "marker"
    assert marker.pose[0, 3] == pytest.approx(7.0, abs=0.02)
    assert {opening.wall for opening in result.layout.openings} <= {wall.id for wall in result.layout.walls}


@pytest.mark.parametrize("as_mesh", [False, True], ids=["layout", "mesh"])
def test_an_old_door_leads_into_a_new_room(flat, as_mesh):
    old = replace(flat, openings=(*flat.openings, Opening(2, "door", 1, 0.9, 0.0, 0.9, 2.0)))
    scene = Scene(parts=layout_parts(old, leaves=False)) if as_mesh else Scene(old)
    result = extend(scene, Region.between(7.1, -2, 13, 6), level="blocks")
    new = result.layout
    assert not result.parts
    assert {opening.wall for opening in new.openings} <= {wall.id for wall in new.walls}
    doorway = shapely.box(7.12, 0.5, 7.8, 1.3)
    assert floors(new).contains(doorway)
    assert not shapely.intersects([*bodies(new.walls), *(Polygon(b.corners) for b in new.blocks)], doorway).any()


def test_a_region_between_two_buildings_joins_both(flat):
    far = flat.moved(shift=(12, 0, 0))
    far = Layout(
        tuple(replace(wall, id=wall.id + 5) for wall in far.walls),
        tuple(replace(o, id=o.id + 2, wall=o.wall + 5) for o in far.openings),
        rooms=tuple(replace(room, id=room.id + 2) for room in far.rooms),
    )
    old = both(flat, far)
    new = extend(Scene(old), Region.between(7.1, -0.1, 11.9, 4.1), level="walls").layout
    assert len(walkable_parts(both(old, new))) == 1


def test_an_open_edge_has_no_wall_and_can_be_extended_again():
    first = extend(Scene(), Region.between(0, 0, 7, 7), open_edges=[1], level="walls").layout
    assert not any(min(wall.a[0], wall.b[0]) > 6.7 for wall in first.walls)
    assert floors(first).bounds[2] == pytest.approx(7, abs=0.001)
    whole = both(first, extend(Scene(first), Region.between(7, 0, 13, 7), level="walls").layout)
    assert shapely.union_all(bodies(whole.walls, 0.01)).contains(floors(whole).buffer(0.002).exterior)
    assert len(walkable_parts(whole)) == 1


def test_a_region_over_empty_rooms_only_furnishes_them(flat):
    new = extend(Scene(replace(flat, blocks=())), Region.between(-0.3, -0.3, 7.3, 4.3), level="blocks").layout
    assert not new.walls + new.rooms + new.openings
    assert {block.base[0] > 4 for block in new.blocks} == {False, True}


def test_a_cleared_part_is_rolled_again_around_a_pinned_block(large):
    region = Region.between(5, 3, 13, 10)
    pinned = Block(999, "table", (9, 6.5, 0), (1.6, 0.9, 0.75))
    kept = clear(large.layout, region)
    kept = replace(kept, blocks=(*kept.blocks, pinned))
    new = extend(Scene(kept), region, seed=5, level="blocks").layout
    assert (floors(kept, new) ^ floors(large.layout)).area < 0.3
    table = Polygon(pinned.corners).buffer(-0.01)
    assert not shapely.intersects(
        [*bodies(new.walls), *(Polygon(b.corners) for b in new.blocks if b.kind != "chair")], table
    ).any()
    assert len(walkable_parts(replace(both(kept, new), blocks=()))) == 1


def test_nothing_cuts_through_a_thing_of_the_artists():
    pose = np.eye(4)
    pose[:2, 3] = 4, 4
    ground = Part("ground", block_mesh((200, 200, 0.2)), np.eye(4) - np.eye(4, k=1) * [0, 0, 0, 0.2])
    new = extend(
        Scene(parts=(ground, Part("statue", block_mesh((1.5, 1.5, 1.5)), pose))),
        Region.between(0, 0, 9, 8),
        level="blocks",
    ).layout
    assert floors(new).area > 60
    assert new.rooms[0].z == pytest.approx(0, abs=0.01)
    statue = shapely.box(3.27, 3.27, 4.73, 4.73)
    assert not shapely.intersects([*bodies(new.walls), *(Polygon(b.corners) for b in new.blocks)], statue).any()


def test_the_seed_decides_the_result_and_the_controls_act():
    def made(**options):
        return extend(Scene(), Region.between(0, 0, 10, 9), **{"level": "blocks"} | options).layout

    usual = made()
    assert usual == made()
    assert usual.walls != made(seed=1, level="walls").walls
    assert made(level="walls") == replace(usual, blocks=())
    assert len(made(density=0.3).blocks) < 0.8 * len(usual.blocks)
    kinds = {block.kind for block in made(style="office").blocks}
    assert "bed" not in kinds
    assert "chair" in kinds


def test_detail_fills_every_block_after_previews_of_walls_and_blocks():
    reports = []
    result = extend(Scene(), Region.between(0, 0, 4, 3), report=lambda *report: reports.append(report))
    assert [part.block for part in result.parts] == [block.id for block in result.layout.blocks] != []
    shares, _, previews = zip(*reports, strict=True)
    assert list(shares) == sorted(shares)
    first, *_, last = (preview.layout for preview in previews if preview)
    assert first.walls
    assert last == result.layout


def test_a_report_can_cancel():
    def cancel(share, stage, preview):
        if share > 0.1:
            raise Cancelled

    with pytest.raises(Cancelled):
        extend(Scene(), Region.between(0, 0, 6, 6), report=cancel)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"region": Region.between(1, 1, 1, 5)}, "no area"),
        ({"region": Region.between(0, 0, 0.5, 5)}, "too narrow"),
        ({"region": Region.between(0, 0, 1e6, 1e6)}, "at most"),
        ({"region": Region((math.nan, 0), (5, 5))}, "not a usable number"),
        ({"level": "roof"}, "no level"),
        ({"density": math.nan}, "density"),
        ({"open_edges": [4]}, "numbered"),
        ({"style": "castle"}, "no style"),
    ],
)
def test_bad_input_is_refused_with_its_cause(options, cause):
    with pytest.raises(InputError, match=cause):
        extend(Scene(Layout((Wall(0, (0, 0), (1, 0)),))), **{"region": Region.between(0, 0, 5, 5)} | options)


def test_a_raw_scan_is_met_at_its_floor_and_walls(flat):
    points = sample_surface(
        merge([part.placed() for part in layout_parts(flat, ceilings=True)]), 500, np.random.default_rng(0)
    )
    indoors = ((points[:, :2] > 0.09) & (points[:, :2] < [5.5, 3.91])).all(1)
    result = extend(Scene(points=points[indoors] + [0, 0, 1.2]), Region.between(5.5, -0.5, 10, 4.5), level="walls")
    assert [room.z for room in result.layout.rooms] == pytest.approx([1.2] * len(result.layout.rooms), abs=0.01)
    assert floors(result.layout).bounds[:2] == pytest.approx((5.5, 0), abs=0.1)
    assert not shapely.intersects(bodies(result.layout.walls), shapely.box(5.4, 0.5, 5.7, 3.5)).any()


@pytest.mark.parametrize("seed", [1, 2])
def test_walls_go_on_in_line_from_points_on_both_of_their_faces(seed):
    half, rng = half_a_home(seed), np.random.default_rng(0)
    points = sample_surface(merge([part.placed() for part in layout_parts(half)]), 500, rng)
    points = points[points[:, 0] < 6.04]
    new = extend(Scene(points=points + rng.normal(0, 0.003, points.shape)), EAST, level="walls").layout

    def across(layout, x):
        walls = [wall for wall in layout.walls if abs(wall.axes[0, 0]) > 0.99]
        return sorted((w.a[1], w.thickness) for w in walls if min(w.a[0], w.b[0]) < x < max(w.a[0], w.b[0]))

    assert len(across(half, 6.0)) >= 2
    assert all(pytest.approx(old, abs=0.01) in across(new, 6.3) for old in across(half, 6.0))
