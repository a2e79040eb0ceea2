import math
from dataclasses import replace

import numpy as np
import pytest

from roomwright.core.layout import Block, Layout, Wall
from roomwright.core.meshes import layout_parts
from roomwright.core.scene import Scene
from roomwright.refining.naming import named, turned
from roomwright.refining.surroundings import Surroundings
from roomwright.synthetic.furnishing import furnish
from roomwright.synthetic.plans import make_plan

CORNERS = [(0, 0), (6, 0), (6, 5), (0, 5)]
ROOM = Layout(
    walls=tuple(Wall(i, CORNERS[i - 1], CORNERS[i], thickness=0.1) for i in range(4)),
    blocks=(
        Block(0, "bed", (1.8, 3.9, 0), (1.6, 2.1, 0.9)),
        Block(1, "nightstand", (2.9, 4.75, 0), (0.45, 0.4, 0.5)),
        Block(2, "wardrobe", (0.35, 1.0, 0), (1.5, 0.6, 2.1), math.pi / 2),
        Block(3, "table", (4.3, 1.8, 0), (1.4, 0.9, 0.75)),
        Block(4, "chair", (4.3, 2.4, 0), (0.45, 0.45, 0.9)),
        Block(5, "chair", (4.3, 1.2, 0), (0.45, 0.45, 0.9), math.pi),
    ),
)


def unnamed(layout, rng):
    """The same cuboids without kinds, each with any side as its front."""
    return replace(layout, blocks=tuple(turned(block, "", rng.integers(4)) for block in layout.blocks))


def faces_as(block, truth):
    return truth.kind in ("table", "stool") or math.cos(block.angle - truth.angle) > 0.99


@pytest.mark.parametrize("seed", range(4))
def test_a_room_of_plain_boxes_gets_its_kinds_and_fronts_at_any_heading(seed):
    rng = np.random.default_rng(seed)
    truth = ROOM.moved(rng.uniform(0, 7), tuple(rng.uniform(-1e5, 1e5, 3)))
    bare = unnamed(truth, rng)
    walls_as_meshes = Scene(Layout(blocks=bare.blocks), layout_parts(bare, blocks=False))
    for block, true in zip(
        named(Surroundings(walls_as_meshes if seed % 2 else Scene(bare))), truth.blocks, strict=True
    ):
        assert block.kind == true.kind and faces_as(block, true)
        assert np.sort(block.corners, axis=0) == pytest.approx(np.sort(true.corners, axis=0))


def test_most_guesses_in_furnished_homes_are_right():
    rng = np.random.default_rng(0)
    pairs = []
    for _ in range(4):
        truth = furnish(make_plan(rng), rng)
        pairs += zip(named(Surroundings(Scene(unnamed(truth, rng)))), truth.blocks, strict=True)
    assert np.mean([block.kind == true.kind for block, true in pairs]) > 0.75
    assert np.mean([faces_as(block, true) for block, true in pairs]) > 0.85


def test_a_named_block_keeps_its_front_even_against_a_wall():
    backwards = replace(ROOM.blocks[2], angle=-math.pi / 2)
    scene = Scene(replace(ROOM, blocks=(backwards, replace(ROOM.blocks[0], kind=""))))
    assert named(Surroundings(scene))[0] == backwards


def test_a_lone_block_in_empty_space_keeps_its_front():
    (block,) = named(Surroundings(Scene(Layout(blocks=(Block(0, "", (0, 0, 0), (2.0, 0.9, 0.85), 1.0),)))))
    assert (block.kind, block.angle) == ("sofa", 1.0)


def test_a_wall_or_a_storey_parts_rooms():
    bases = [(1, 1, 0), (2, 3, 0), (7, 1, 0), (1, 1, 2.7)]
    blocks = tuple(Block(i, "chair", base, (0.5, 0.5, 0.9)) for i, base in enumerate(bases))
    assert Surroundings(Scene(replace(ROOM, blocks=blocks))).rooms() == [0, 0, 1, 2]
