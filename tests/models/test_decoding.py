from functools import cache

import pytest
import torch

from roomwright.synthetic.scans import make_scan
from roomwright_models import decoding, raster, script, storage
from roomwright_models.devices import mixed_precision
from roomwright_models.parser import STRIDE, Parser


@cache
def placed(device="cpu"):
    """A batch of one home's points in a tile, and of its ceiling's height."""
    scene, truth = make_scan(112)
    points = torch.tensor(scene.points + (1, 1, 0), dtype=torch.float32, device=device)  # noqa: RUF005
    return points[None], points.new_tensor([truth.walls[0].height])


@cache
def encoded(device="cpu"):
    model = storage.load(Parser, storage.shipped("parser"), torch.device(device))
    with mixed_precision(torch.device(device)):
        return model, model.encode(raster.rasterise(*placed(device)))


def decoded(*arguments):
    (only,) = decoding.decode(*arguments)
    return only


def slots_of(tokens):
    slots = [script.END_SLOT]
    for token in tokens[:-1]:
        slots.append(int(script.FOLLOWING[slots[-1], token]))
    return torch.tensor(slots)


def walls_of(tokens):
    return torch.tensor([values[:4] for command, values in script.read(tokens) if command == script.WALL])


def assert_same_walls(first, second):
    gaps = torch.cdist(walls_of(first), walls_of(second), p=torch.inf)
    assert (gaps.amin(0) < 0.16).float().mean() > 0.85
    assert (gaps.amin(1) < 0.16).float().mean() > 0.85


@pytest.mark.parametrize("mode", decoding.MODES)
def test_every_mode_writes_a_script_that_the_grammar_allows(mode):
    tokens = [script.START, *decoded(*encoded(), mode)[0]]
    assert len(tokens) > 50
    assert script.ALLOWED[slots_of(tokens)[1:], tokens[1:]].all()


def test_the_cache_gives_what_a_whole_pass_gives():
    model, encoding = encoded()
    found, passes = decoded(model, encoding, "ntp")
    tokens = [script.START, *found]
    slots = slots_of(tokens)
    hidden, view = model.decode(encoding, torch.tensor([tokens]), slots[None], torch.arange(len(tokens)))
    chances = model.predict(encoding, hidden, view)[0][0, :-1]
    assert (chances * model.allowed[slots[1:]]).argmax(-1).tolist() == found
    assert passes > len(found)


def test_speculation_without_tolerance_is_next_token_decoding(monkeypatch):
    monkeypatch.setattr(script, "TOLERANCE", 0)
    assert decoded(*encoded(), "ssd")[0] == decoded(*encoded(), "ntp")[0]


def test_speculation_finds_the_same_walls_in_far_fewer_passes():
    (fast, few), (slow, many) = (decoded(*encoded(), mode) for mode in ("ssd", "ntp"))
    assert few < many / 4
    assert_same_walls(fast, slow)


def test_an_image_cut_down_to_the_building_gives_the_same_walls():
    model, whole = encoded()
    points, top = placed()
    columns = (int(points[0, :, 0].quantile(0.999) / script.BIN) // STRIDE + 2) * STRIDE
    assert columns < script.NUMBERS
    part = model.encode(raster.rasterise(points, top, (columns, script.NUMBERS)))
    assert_same_walls(*(decoded(model, encoding)[0] for encoding in (whole, part)))


@pytest.mark.parametrize("mode", ["ssd", "cgd"])
def test_tiles_in_one_batch_get_the_scripts_that_they_get_alone(mode):
    model, (points, top) = encoded()[0], placed()
    images = [raster.rasterise(some, top) for some in (points[:, points[0, :, 0] < 5], points)]
    alone = [decoded(model, model.encode(image), mode) for image in images]
    assert alone[0][1] != alone[1][1]
    assert decoding.decode(model, model.encode(torch.cat(images)), mode) == alone


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA device")
@pytest.mark.parametrize("mode", ["ntp", "ssd", "cgd"])
def test_cuda_graph_finds_the_walls_that_the_cpu_finds(mode):
    first, second = (decoded(*encoded("cuda"), mode) for _ in range(2))
    assert first == second
    assert_same_walls(first[0], decoded(*encoded(), mode)[0])
