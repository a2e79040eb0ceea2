import numpy as np
import pytest

from roomwright.core.blocks import kind_of, with_blocks
from roomwright.core.layout import upright_pose
from roomwright.core.meshes import block_mesh
from roomwright.core.scene import Part, Scene


@pytest.mark.parametrize(
    ("name", "kind"),
    [
        ("chair.007", "chair"),
        ("Arm_Chair", "armchair"),
        ("SM_DiningTable02", "table"),
        ("Bedside table", "nightstand"),
        ("wall cabinet", "cabinet"),
        ("Washbasin with cabinet", "washbasin"),
        ("Walls.000", "wall"),
        ("bedroom floor", "floor"),
        ("Cube.001", ""),
        ("vegetable", ""),
    ],
)
def test_a_name_gives_its_kind(name, kind):
    assert kind_of(name) == kind


@pytest.mark.parametrize(("mirror", "angle"), [([-1, 1, 1, 1], 0.5), ([1, -1, 1, 1], 0.5 - np.pi)])
def test_a_mirrored_block_keeps_its_front(mirror, angle):
    part = Part("bed", block_mesh((1.6, 2.0, 0.5)), upright_pose(0.5, (1, 2, 3)) @ np.diag(mirror), "bed")
    (block,) = with_blocks(Scene(parts=(part,))).layout.blocks
    assert (*block.base, *block.size, block.angle) == pytest.approx((1, 2, 3, 1.6, 2.0, 0.5, angle))


def test_a_box_with_its_rotation_applied_faces_the_side_nearest_minus_y():
    baked = Part("", block_mesh((1.0, 2.0, 0.5)), upright_pose(1.3, (0, 0, 0))).placed()
    (block,) = with_blocks(Scene(parts=(Part("Cube", baked),))).layout.blocks
    assert (*block.size, block.angle) == pytest.approx((2.0, 1.0, 0.5, 1.3 - np.pi / 2))
