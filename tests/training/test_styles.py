import json
import subprocess
import sys

import numpy as np
import pytest
import torch
from PIL import Image
from safetensors import safe_open

from roomwright import files, styles
from roomwright.core.errors import InputError
from roomwright.core.layout import upright_pose
from roomwright.core.scene import Part, Scene
from roomwright.core.shapes import boxes
from roomwright.freeform import job
from roomwright.training import city, command, patches, scene
from roomwright.training.pool import on_device, stack
from roomwright.training.styles import train_style

PILLARS = boxes([((0, 20), (0, 20), (-0.4, 0)), *(((x, x + 2), (x, x + 2), (0, 9)) for x in range(1, 18, 4))])
TABLE = boxes([((-0.7, 0.7), (-0.4, 0.4), (0.7, 0.75)), ((-0.1, 0.1), (-0.1, 0.1), (0, 0.7))])


@pytest.fixture(autouse=True)
def own_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("ROOMWRIGHT_STYLES", str(tmp_path / "styles"))


def steps_of(name):
    with safe_open(styles.find(name).path, "pt") as file:
        return json.loads(file.metadata()["steps"])


def test_a_folder_becomes_a_listed_style_with_a_picture_and_resumes(tmp_path, capsys):
    (folder := tmp_path / "ruïnes").mkdir()
    files.write(Scene(parts=(Part("pillars", PILLARS),)), folder / "pillars.ply")
    (folder / "broken.glb").write_bytes(b"glTF")
    command.train(str(folder), minutes=1e-4, voxel=0.1)
    assert "broken.glb" in capsys.readouterr().out
    assert styles.find("ruïnes").kind == "freeform"
    assert job.load("ruïnes").config.voxel == 0.1
    assert np.ptp(Image.open(styles.find("ruïnes").path.with_suffix(".samples") / "001.png")) > 50

    with pytest.raises(InputError, match=r"voxels of 0\.1 m"):
        command.train(str(folder), minutes=1e-4, voxel=0.3)
    command.train(str(folder), minutes=1e-4)
    assert steps_of("ruïnes") == 2


def test_named_pieces_become_a_furniture_style():
    table = Part("table.001", TABLE, upright_pose(1.0, (3, 4, 0)), "table")
    train_style([Scene(parts=(table, Part("pillars", PILLARS)))], "oak", 1e-4, furniture=True)
    assert styles.find("oak").kind == "furniture"
    assert steps_of("oak") == 1


@pytest.mark.parametrize(
    "content", [None, b"", b"v 0 0 0\nv 1 0 0\nv 0 1 0\n", b"v 0 0 0\nv 1 0 0\nv 2 0 0\nf 1 2 3\n"]
)
def test_a_folder_without_usable_meshes_is_refused(tmp_path, content):
    if content is not None:
        (tmp_path / "thing.obj").write_bytes(content)
    with pytest.raises(InputError, match="no usable mesh"):
        command.train(str(tmp_path), name="none")
    assert not styles.folder().exists()


@pytest.mark.parametrize("name", ["", "../up", "a/b", "a.b", "home", "city", "x" * 99])
def test_a_name_that_is_taken_or_leaves_the_folder_is_refused(name):
    with pytest.raises(InputError):
        styles.new_path(name, "freeform")


def test_listing_styles_does_not_import_torch():
    code = "import sys, roomwright.styles as s; assert len(s.available()) == 4 and 'torch' not in sys.modules"
    subprocess.run([sys.executable, "-c", code], check=True)


@pytest.mark.parametrize("module", [scene, city])
def test_the_shipped_weights_fit_their_recipe(module):
    batch = on_device(stack(module.make, range(2)), torch.device("cpu"))
    shipped, untrained = job.load(module.__name__.rpartition(".")[2]).cpu(), module.recipe().model()
    with torch.no_grad():
        prepared = module.recipe().prepare(shipped, batch, 0)
        learned, guessed = (sum(patches.losses(model, prepared).values()) for model in (shipped, untrained))
    assert shipped.config == untrained.config
    assert learned < guessed / 5
