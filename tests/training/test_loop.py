import json
from dataclasses import replace

import pytest
import torch
from safetensors import safe_open

from roomwright.training import loop, plan
from roomwright_models import storage
from roomwright_models.parser import Parser

RECIPE = replace(plan.recipe(), batch=(2, 2), capacity=8, held_out=2)


def trained(path, steps):
    loop.train(RECIPE, loop.Run(path, 1, torch.device("cpu"), steps=steps))
    with safe_open(path, "pt") as file:
        names = file.keys()
        return json.loads(file.metadata()["steps"]), torch.cat([file.get_tensor(name).flatten() for name in names])


def test_a_seeded_run_repeats_and_a_later_one_resumes_from_its_checkpoint(tmp_path):
    (_, first), (steps, second) = (trained(tmp_path / name, 2) for name in ("a.safetensors", "b.safetensors"))
    assert steps == 2
    assert torch.equal(first, second)
    steps, resumed = trained(tmp_path / "a.safetensors", 1)
    assert steps == 3
    assert 0 < (resumed - first).abs().max() < 0.01


@pytest.mark.parametrize("content", [None, b"", b"not weights", "plan"])
def test_missing_damaged_or_mismatched_weights_are_named(tmp_path, content):
    path = tmp_path / "odd.safetensors"
    if content is not None:
        path.write_bytes(storage.shipped(content).read_bytes() if content == "plan" else content)
    with pytest.raises(storage.WeightsError, match="odd"):
        storage.load(Parser, path, torch.device("cpu"))
