import math
from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest
import shapely
import trimesh
from hypothesis import given, settings
from hypothesis import strategies as st

from roomwright.core.layout import KINDS, Block, Layout, Opening, Room, Wall
from roomwright.core.materials import SRGB
from roomwright.core.meshes import layout_parts

SQUARE = ((0.0, 0.0), (4.0, 0.0), (4.0, 3.0), (0.0, 3.0))


def ring(points, **sizes):
    return tuple(Wall(i, a, b, **sizes) for i, (a, b) in enumerate(zip(points, points[1:] + points[:1], strict=True)))


def solids(layout, kind):
    placed = [part.placed() for part in layout_parts(layout) if part.kind == kind]
    return [trimesh.Trimesh(mesh.vertices, mesh.faces, process=False) for mesh in placed]


def shadow(mesh):
    return shapely.union_all(shapely.polygons(mesh.triangles[mesh.face_normals[:, 2] > 0.9, :, :2]))


def steps(low, high):
    """Coarse values make edges coincide, which is where meshing goes wrong."""
    return st.one_of(st.integers(math.ceil(low * 2), int(high * 2)).map(lambda n: n / 2), st.floats(low, high))


@st.composite
def layouts(draw):
    point = st.tuples(steps(0, 3), steps(0, 3))
    ends = draw(st.lists(st.tuples(point, point).filter(lambda ab: math.dist(*ab) > 0.02), min_size=1, max_size=6))
    walls = [Wall(i, a, b, 0.0, draw(steps(0.5, 3)), draw(steps(0, 0.5))) for i, (a, b) in enumerate(ends)]
    sizes = st.tuples(st.sampled_from(walls), steps(0, 3), steps(0, 2), steps(0.1, 2), steps(0.1, 3))
    openings = [
        Opening(i, "window" if sill else "door", wall.id, along, sill, width, height)
        for i, (wall, along, sill, width, height) in enumerate(draw(st.lists(sizes, max_size=6)))
    ]
    return Layout(tuple(walls), tuple(openings))


@settings(max_examples=150, derandomize=True, deadline=None)
@given(layouts())
def test_every_wall_is_a_watertight_solid(layout):
    walls = solids(layout, "wall")
    assert len(walls) == len(layout.walls)
    assert all(wall.is_watertight and wall.is_winding_consistent and wall.volume > 0 for wall in walls)


def test_openings_take_their_own_volume_out_of_a_wall():
    openings = (
        Opening(0, "door", 0, 1.0, 0.0, 1.0, 2.0),
        Opening(1, "window", 0, 2.0, 2.0, 1.0, 0.25),
        Opening(2, "window", 0, 1.0, 2.1, 0.5, 0.2),
    )
    [wall] = solids(Layout((Wall(0, (0, 0), (4, 0), thickness=0.2),), openings), "wall")
    assert wall.is_watertight
    assert wall.volume == pytest.approx(0.2 * (10 - 2 - 0.25 - 0.1), abs=1e-4)


@pytest.mark.parametrize("outline", [SQUARE, ((0, 0), (5, 0), (6, 3), (3, 2), (0, 4))])
def test_corners_are_mitred_without_gap_or_overlap(outline):
    shadows = [shadow(wall) for wall in solids(Layout(ring(outline, thickness=0.2)).moved(0.3), "wall")]
    band = shapely.LinearRing(outline).buffer(0.1, join_style="mitre").area
    assert sum(each.area for each in shadows) == pytest.approx(band)
    assert shapely.union_all(shadows).area == pytest.approx(band)


@pytest.mark.parametrize("breaks", [(0, 4), (0, 2, 4)])
@pytest.mark.parametrize("end", [(2, 3), (4, 3), (1, -2)])
def test_a_wall_that_meets_a_through_wall_stops_at_its_face(breaks, end):
    through = [Wall(i, (a, 0), (b, 0), thickness=0.3) for i, (a, b) in enumerate(pairwise(breaks))]
    stem = solids(Layout((*through, Wall(9, (2, 0), end))), "wall")[-1]
    assert np.sort(np.abs(stem.vertices[:, 1]))[:4] == pytest.approx(0.15)


@pytest.mark.parametrize(
    "walls",
    [
        (Wall(0, (-2, 0), (2, 0)), Wall(1, (0, -2), (0, 2))),
        (Wall(0, (-2, 0), (0, 0)), Wall(1, (0.01, 0), (2, 0)), Wall(2, (0, 2), (0, -0.03))),
        (Wall(0, (-2, 0), (0.04, 0)), Wall(1, (0, -0.04), (0, 2))),
        (Wall(0, (-2, 0), (0, 0)), Wall(1, (0, 0), (2, 0), thickness=0.3), Wall(2, (0, 2), (0, 0))),
        tuple(Wall(i, (0, 0), end, thickness=0.1 + i / 20) for i, end in enumerate([(2, 0), (0, 2), (-2, 0), (0, -2)])),
    ],
)
def test_walls_that_cross_overshoot_or_change_thickness_neither_overlap_nor_part(walls):
    shadows = [shadow(wall) for wall in solids(Layout(walls), "wall")]
    whole = shapely.union_all(shadows).buffer(1e-4, join_style="mitre").buffer(-1e-4, join_style="mitre")
    assert sum(each.area for each in shadows) == pytest.approx(whole.area, abs=1e-4)
    assert whole.geom_type == "Polygon" and not whole.interiors


def test_a_low_wall_leaves_a_tall_one_its_square_end():
    tall, low = solids(Layout((Wall(0, (0, 0), (3, 0)), Wall(1, (0, 0), (0, 2), height=1.0))), "wall")
    assert shadow(tall).area == pytest.approx(3.06 * 0.12)
    assert low.bounds[0, 1] == pytest.approx(0.06)


@pytest.mark.parametrize("seed", range(8))
def test_a_floor_covers_a_concave_room_but_not_its_hole(seed):
    rng = np.random.default_rng(seed)
    angles = np.linspace(0, math.tau, 12, endpoint=False)
    outline = np.c_[np.cos(angles), np.sin(angles)] * rng.uniform(2, 6, (12, 1))
    room = Room(0, tuple(map(tuple, outline)), 1.5, holes=(((0, 0), (0, 1), (1, 0)),))
    [floor] = solids(Layout(rooms=(room,)), "floor")
    shape = shapely.Polygon(room.outline, room.holes)
    assert floor.area == pytest.approx(shape.area, abs=1e-3)
    assert shadow(floor).symmetric_difference(shape).area < 1e-3
    assert floor.vertices[:, 2] == pytest.approx(1.5)


@pytest.mark.parametrize("outline", [SQUARE, SQUARE[1::-1] + SQUARE[:1:-1]])
def test_a_front_door_opens_inward_and_leaves_its_doorway_clear(outline):
    door = Opening(0, "door", 0, 2.0, 0.0, 0.9, 2.0)
    [leaf] = solids(Layout(ring(outline), (door,), rooms=(Room(0, SQUARE, area=11),)), "door")
    assert leaf.bounds[0, 1] > 0
    assert not shadow(leaf).intersects(shapely.box(1.62, -1, 2.38, 1))


def test_a_leaf_avoids_furniture():
    layout = Layout(ring(SQUARE), (Opening(0, "door", 0, 1.9, 0.0, 0.9, 2.0),), rooms=(Room(0, SQUARE, area=11),))
    [free] = solids(layout, "door")
    block = Block(0, "cabinet", (*free.centroid[:2], 0.0), (0.4, 0.4, 0.9))
    [leaf] = solids(replace(layout, blocks=(block,)), "door")
    assert not shadow(leaf).intersects(shapely.Polygon(block.corners))


def test_a_leaf_does_not_bar_another_doorway():
    doors = Opening(0, "door", 0, 0.6, 0.0, 0.85, 2.0), Opening(1, "door", 3, 2.4, 0.0, 0.85, 2.0)
    leaves = solids(Layout(ring(SQUARE), doors, (), (Room(0, SQUARE, 0.0, 2.5, 12.0),)), "door")
    assert not shadow(leaves[0]).intersects(shapely.box(0, 0.2, 0.6, 1.0))
    assert not shadow(leaves[1]).intersects(shapely.box(0.2, 0, 1.0, 0.6))


def test_every_part_has_a_name_of_its_own_uvs_and_a_colour():
    openings = (Opening(0, "door", 0, 2.0, 0.0, 0.9, 2.0), Opening(1, "window", 1, 1.5, 0.9, 1.2, 1.2))
    layout = Layout(ring(SQUARE), openings, (Block(0, "bed", (2, 2, 0), (1, 2, 0.5)),), (Room(0, SQUARE),))
    parts = layout_parts(layout, ceilings=True)
    assert {part.kind for part in parts} == {"wall", "floor", "ceiling", "frame", "door", "glass", "bed"}
    assert len({part.name for part in parts}) == len(parts)
    assert all(part.mesh.uvs.shape == (len(part.mesh.faces), 3, 2) for part in parts)
    assert {part.kind for part in parts} | set(KINDS) <= set(SRGB)
    assert {part.kind for part in layout_parts(layout, leaves=False, blocks=False)}.isdisjoint({"door", "bed"})
