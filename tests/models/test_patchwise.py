from itertools import combinations, pairwise

import pytest
import torch

from roomwright_models import patchwise, samplers
from roomwright_models.patchwise import Canvas
from roomwright_models.tree import Level, Tree, pack, unpack

SHAPE, PATCH = (20, 14, 4), (8, 8, 4)


def canvas():
    generator = torch.Generator().manual_seed(0)
    noise, context = torch.randn(2, 1, 2, *SHAPE, generator=generator)
    return Canvas(torch.full_like(noise, 7), torch.zeros(1, 1, *SHAPE, dtype=torch.bool), noise, context)


def local(patches, noisy, time):
    return patches.context + noisy.tanh() * time.view(-1, 1, 1, 1, 1)


def overlap(a, b):
    return all(p.start < q.stop and q.start < p.stop for p, q in zip(a, b, strict=True))


@pytest.mark.parametrize("cells", range(2, 60, 6))
def test_patches_cover_the_grid_and_overlap_as_asked(cells):
    spans = [x for x, _, _ in patchwise.cover((cells, 8, 4), PATCH, (4, 4, 2))]
    assert (spans[0].start, spans[-1].stop) == (0, cells)
    assert all(a.stop - b.start >= 4 for a, b in pairwise(spans))


def test_a_wave_holds_no_overlaps_and_keeps_the_order_of_those_that_do():
    windows = patchwise.cover((40, 40, 4), PATCH, (4, 4, 2))
    waves = patchwise.waves(windows)
    turn = [next(i for i, wave in enumerate(waves) if window in wave) for window in windows]
    assert len(waves) < len(windows) / 3
    assert all(turn[i] < turn[j] for i, j in combinations(range(len(windows)), 2) if overlap(windows[i], windows[j]))


@pytest.mark.parametrize("batched", [True, False])
def test_patches_of_a_local_denoiser_give_what_one_large_patch_gives(batched):
    whole, tiled, windows = canvas(), canvas(), patchwise.cover(SHAPE, PATCH, (4, 4, 2))
    expected = samplers.sample(lambda noisy, time: local(whole, noisy, time), whole.noise, 3)
    tiled.known[:, :, :5] = True
    expected[:, :, :5] = 7
    if batched:
        patchwise.together(local, tiled, windows, 3, lambda share: None)
    else:
        patchwise.in_turn(local, tiled, patchwise.waves(windows), 3, lambda share: None)
    assert torch.allclose(tiled.state, expected, atol=1e-5)
    assert tiled.known.all()


def test_a_late_start_draws_the_state_again_from_part_of_the_noise():
    tiled, seen = canvas(), []

    def keeping(patches, noisy, time):
        seen.append(time.item())
        return noisy

    patchwise.together(keeping, tiled, patchwise.cover(SHAPE, SHAPE, (0, 0, 0)), 2, lambda share: None, start=0.5)
    assert seen == [0.5, 0.25]
    assert torch.allclose(tiled.state, (7 + tiled.noise) / 2, atol=1e-5)


def test_cells_of_skipped_patches_keep_their_state():
    tiled = canvas()
    patchwise.together(local, tiled, patchwise.cover(SHAPE, PATCH, (2, 2, 2))[:1], 2, lambda share: None)
    assert (tiled.state[:, :, 8:] == 7).all()
    assert (tiled.state[:, :, :8, :8] != 7).all()


def test_the_coarse_field_is_the_average_of_the_fine_one():
    field = torch.rand(2, 1, 8, 16, 8)
    tree = Tree([Level(2, solid_widths=(4,), solid_depths=(0,)), Level(4, solid_widths=(4,), solid_depths=(0,))])
    states = tree.encode(field)
    assert torch.equal(unpack(pack(field, 4), 4), field)
    assert torch.allclose(states[0][:, :1], torch.nn.functional.avg_pool3d(field, 8), atol=1e-6)
    assert tree.decode(states).shape == field.shape


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA device")
def test_cuda_batches_shrink_when_memory_runs_out():
    def choosy(patches, noisy, time):
        if len(noisy) > 2:
            raise torch.OutOfMemoryError
        return local(patches, noisy, time)

    on_cpu, on_gpu = canvas(), Canvas(*(grid.cuda() for grid in vars(canvas()).values()))
    for one in (on_cpu, on_gpu):
        patchwise.together(choosy, one, patchwise.cover(SHAPE, PATCH, (4, 4, 2)), 2, lambda share: None)
    assert torch.allclose(on_gpu.state.cpu(), on_cpu.state, atol=1e-4)
