import numpy as np

from roomwright import pictures
from roomwright.core.layout import Block, Layout
from roomwright.core.meshes import block_mesh
from roomwright.core.scene import Part, Scene

RED_AND_BLUE = Layout(blocks=(Block(0, "chair", (0, 0, 0), (1, 1, 1)), Block(1, "bed", (1, 1, 0), (1, 1, 1))))


def test_from_above_x_runs_right_and_y_up_even_far_from_the_origin():
    far = Scene(RED_AND_BLUE.moved(shift=(5e5, 6e6, 0)))
    image = np.asarray(pictures.render(far, "above", (40, 40))).astype(int)
    assert image[30, 10, 0] > image[30, 10, 2] and image[10, 30, 2] > image[10, 30, 0]
    assert (image[10, 10] == 255).all()


def test_an_eye_sees_what_is_ahead_of_it():
    ahead, behind = (
        np.asarray(pictures.render(Scene(RED_AND_BLUE), "eye", (20, 20), heading, 0, (-2, 0, 0.5)))
        for heading in (0, np.pi)
    )
    assert ahead[10, 10, 0] > ahead[10, 10, 2] and (behind == 255).all()


def test_a_filled_block_is_hidden_and_nothing_is_a_white_page():
    piece = Part("piece", block_mesh((1, 1, 1)), block=0)
    assert [part.name for part in pictures.visible_parts(Scene(RED_AND_BLUE, (piece,)))] == ["piece", "bed.001"]
    assert (np.asarray(pictures.sheet([pictures.render(Scene(), size=(8, 6))] * 3, 2)) == 255).all()
