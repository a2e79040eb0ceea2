import math

import pytest
import torch

from roomwright_models import script


def some_rows(seed):
    generator = torch.Generator().manual_seed(seed)
    commands = torch.tensor([0, *script.FIELDS])[torch.randint(5, (1, 30), generator=generator)]
    values = torch.rand(1, 30, script.WIDEST, generator=generator) * 0.6
    values[..., 2] = torch.where(commands == script.BOX, (values[..., 2] * 25).floor(), values[..., 2])
    return commands, values


@pytest.mark.parametrize("seed", range(10))
def test_a_script_follows_the_grammar_and_reads_back_within_half_a_bin(seed):
    commands, values = some_rows(seed)
    tokens, slots = script.write(commands, values, script.tables(commands.device), 400)
    assert script.ALLOWED[slots[:, 1:], tokens[:, 1:]].all()
    assert torch.equal(script.FOLLOWING[slots[:, :-1], tokens[:, :-1]], slots[:, 1:])
    primitives = script.read(tokens[0].tolist())
    assert [command for command, _ in primitives] == commands[commands > 0].tolist()
    for (command, found), wanted in zip(primitives, values[commands > 0], strict=True):
        for value, true, (unit, _, _) in zip(found, wanted, script.FIELDS[command], strict=False):
            assert abs(math.remainder(value - true, math.tau)) <= unit / 2 + 1e-6


def test_a_primitive_that_is_cut_off_is_left_out():
    assert script.read([script.PART, script.DOOR, 10, 10, 18, 0, 40, script.PART, script.WALL, 3, 4])[1:] == []


def test_a_script_that_goes_round_in_circles_is_cut():
    first, second = ([script.PART, script.DOOR, x, 10, 18, 0, 40] for x in (10, 90))
    assert script.unrepeated(first + second) == (first + second, False)
    assert script.unrepeated((first + second) * 9) == ((first + second) * 3, True)


def test_numbers_agree_within_the_tolerance_and_words_only_exactly():
    first, second = torch.tensor([[10, 12], [10, 13], [script.DOOR, script.WINDOW], [255, script.FIRST_KIND]]).T
    assert script.agree(first, second).tolist() == [True, False, False, False]
