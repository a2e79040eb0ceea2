from dataclasses import replace
from itertools import combinations

import numpy as np
import pytest
import torch

from roomwright.core.layout import Layout, Region, Wall
from roomwright.core.meshes import layout_parts
from roomwright.core.scene import Scene
from roomwright.extending import placing
from roomwright.extending.borders import Borders
from roomwright.extending.context import survey
from roomwright.extending.doors import Doors
from roomwright.extending.flaws import cut_off
from roomwright.extending.lattice import draw_known, purpose_mask
from roomwright.extending.outpainting import waves
from roomwright.extending.repair import changed_share, repair
from roomwright.extending.settling import settled
from roomwright.extending.shapes import outlines
from roomwright.extending.site import find_site
from roomwright.extending.space import overlap
from roomwright.files.floors import with_rooms
from roomwright.synthetic.floors import PURPOSES
from roomwright.training import plan as plan_recipe
from roomwright.training.pool import on_device, stack
from roomwright_models import plan


def test_walls_doors_and_windows_are_traced_from_a_mesh(flat):
    scene = Scene(parts=layout_parts(flat.moved(0.4, (0, 0, -1.5)), leaves=False))
    context = survey(scene, Region((2.5, 3.2), (8, 8)))
    assert (context.angle, context.origin[2]) == pytest.approx((0.4, -1.5), abs=0.002)
    assert sorted(wall.thickness for wall in context.walls) == pytest.approx([0.1, 0.2, 0.2, 0.2, 0.2], abs=0.002)
    assert [wall.height for wall in context.walls] == pytest.approx([2.5] * 5, abs=0.01)
    assert sorted(opening.kind for opening in context.openings) == ["door", "window"]
    assert sorted(room.shape.area for room in context.rooms) == pytest.approx([2.85 * 3.8, 3.85 * 3.8], abs=0.1)


@pytest.mark.parametrize("cells", [(32, 32), (33, 70), (100, 49)])
def test_patches_cover_the_plan_and_those_of_a_batch_do_not_overlap(cells):
    covered = np.zeros(cells, bool)
    for batch in waves(cells):
        assert all(np.abs(np.subtract(a, b)).max() >= plan.PATCH for a, b in combinations(batch, 2))
        for x, y in batch:
            covered[x : x + plan.PATCH, y : y + plan.PATCH] = True
    assert covered.all()


def test_repair_closes_a_gap_and_drops_a_loose_wall():
    context = survey(Scene(), Region.between(0, 0, 8, 6))
    lattice = draw_known(context, find_site(context, ()))
    right = np.where(lattice.new, plan.OPEN, plan.WALL)
    right[1::2, 1::2] = plan.FIRST_PURPOSE
    right[32, lattice.new[32]] = plan.WALL
    drawn = right.copy()
    drawn[32, 29:32:2], drawn[20, 31] = plan.OPEN, plan.WALL
    repaired = repair(lattice, drawn)
    assert (repaired == right)[lattice.new].all()
    assert changed_share(lattice, drawn, repaired) == pytest.approx(3 / (lattice.new[32].sum() + 1))


def in_strips(purposes):
    """The lattice of a home of 12 x 4 m, and a plan of four equal rooms that were drawn with these purposes."""
    context = survey(Scene(), Region.between(0, 0, 12, 4))
    lattice = draw_known(context, find_site(context, ()))
    drawn, x = np.where(lattice.new, plan.OPEN, plan.WALL), lattice.places[0]
    strips = np.searchsorted([-3.1, -0.1, 2.9], x[1::2])
    drawn[1::2, 1::2] = np.array([plan.FIRST_PURPOSE + PURPOSES.index(name) for name in purposes])[strips, None]
    drawn[2:-1:2][np.diff(strips) > 0] = plan.WALL
    return lattice, drawn, np.searchsorted(x[1::2], [-4.5, -1.5, 1.5, 4.5])


@pytest.mark.parametrize("purpose", ["kitchen", "study"])
def test_a_home_gets_one_kitchen_or_study_at_most_and_a_bedroom(purpose):
    lattice, drawn, middles = in_strips([purpose] * 4)
    cells = settled(lattice, drawn, 0)[1::2, 1::2]
    masks = cells[middles, cells.shape[1] // 2]
    assert sum(mask & purpose_mask(purpose) > 0 for mask in masks) <= 1
    assert purpose_mask("bedroom") in masks


def test_a_room_that_no_door_leads_to_is_a_flaw():
    patch = np.full((20, 10), plan.OPEN)
    patch[1::2, 1::2] = plan.OUTSIDE
    patch[3:16:2, 3:8:2] = plan.FIRST_PURPOSE
    patch[[2, 12, 16], 3:8:2] = patch[3:16:2, 2] = patch[3:16:2, 8] = plan.WALL
    chosen = np.where(patch == plan.WALL, plan.ANY_WALL, 0)
    assert cut_off(patch, chosen, 0)[13:16].sum() == pytest.approx(1) == cut_off(patch, chosen, 0).sum()
    patch[12, 5] = plan.DOOR
    assert not cut_off(patch, chosen, 0).any()


def doors_of(columns, rows, runs, stubs=()):
    """Doors in a grid of halls of 3 x 3 m, after the plan's `runs` of door edges."""
    context = survey(Scene(), Region.between(0, 0, 3 * columns, 3 * rows))
    site, across = find_site(context, ()), [((3 * i, 0), (3 * i, 3 * rows)) for i in range(columns + 1)]
    lines = across + [((0, 3 * j), (3 * columns, 3 * j)) for j in range(rows + 1)] + list(stubs)
    layout = with_rooms(Layout(tuple(Wall(i, *ends) for i, ends in enumerate(lines))))
    borders = Borders(context, layout.walls, [replace(r, purpose="hall") for r in layout.rooms], lambda: None)
    lattice = draw_known(context, site)
    doors = Doors(borders, site, lattice, np.zeros(lattice.masks.shape))
    doors.copy([Wall(0, *ends) for ends in runs])
    assert doors.connect() == 0
    return doors


def test_a_run_of_door_edges_along_two_rooms_gives_each_a_door():
    doors = doors_of(2, 2, [((2, 3), (4, 3)), ((3, 1), (3, 1.8)), ((1, 0), (1.8, 0))])
    assert (len(doors.borders.made), doors.added) == (4, 0)


def test_no_door_opens_into_a_slot_between_two_walls():
    doors = doors_of(2, 1, [((3, 0.3), (3, 1.1))], stubs=[((3.4, 0), (3.4, 1.4))])
    assert doors.borders.made[0].along - doors.borders.made[0].width / 2 > 1.4


def test_neighbours_that_are_a_long_walk_apart_get_a_door():
    along = [((3 * i, y + 1), (3 * i, y + 1.8)) for i in range(1, 6) for y in (0, 3)]
    doors = doors_of(6, 2, [*along, ((1, 3), (1.8, 3)), ((1, 0), (1.8, 0))])
    assert doors.added == 1
    assert doors.borders.made[-1].along > 12


def test_overlap_agrees_with_polygons():
    boxes = np.random.default_rng(0).uniform([0, 0, 0.2, 0.2, -4], [4, 4, 2, 2, 4], (60, 5))
    shapes = outlines(boxes)
    assert ((overlap(boxes, boxes) > 0) == [[a.intersects(b) for b in shapes] for a in shapes]).all()


def test_a_piece_comes_back_from_its_fields():
    rng = np.random.default_rng(0)
    anchors = rng.uniform([-5, -5, 0.5, 0.5, -3], [5, 5, 4, 4, 3], (200, 5))
    boxes = np.c_[
        anchors[:, :2] + rng.uniform(-1.5, 1.5, (200, 2)), rng.integers(8, 90, (200, 2)) * 0.025, anchors[:, 4]
    ]
    boxes[:, 4] += rng.integers(4, size=200) * np.pi / 2
    fields = placing.encode(placing.describe(np.zeros(200, int), boxes, np.ones(200)), boxes, anchors)
    decoded, heights = placing.decode(fields, anchors)
    assert decoded[:, :4] == pytest.approx(boxes[:, :4], abs=0.072)
    assert np.cos(decoded[:, 4] - boxes[:, 4]) == pytest.approx(1)
    assert heights == pytest.approx(1)


def test_training_never_hides_the_truth_from_what_is_allowed():
    torch.manual_seed(0)
    batch = plan_recipe.prepare(None, on_device(stack(plan_recipe.make, range(32)), torch.device("cpu")), 0.0)
    assert batch["allowed"].gather(-1, batch["truth"][..., None]).all()
    assert 0.2 < batch["free"].float().mean() < 0.9
