import numpy as np
import pytest
import shapely
import torch

from roomwright.core.layout import Region
from roomwright.core.scene import Scene
from roomwright.extending import furniture, outpainting
from roomwright.extending.context import survey
from roomwright.extending.job import extend
from roomwright.extending.lattice import draw_known
from roomwright.extending.site import find_site
from roomwright.extending.space import Brief, Gap, Space
from roomwright.training import furnisher as furnisher_recipe
from roomwright.training import plan as plan_recipe
from roomwright.training.pool import on_device, stack
from roomwright_models import devices, storage
from roomwright_models.furnisher import Furnisher
from roomwright_models.plan import Planner

needs_cuda = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA device")


def loaded(kind, device="cpu"):
    return storage.load(kind, storage.shipped({Planner: "plan", Furnisher: "furnisher"}[kind]), torch.device(device))


def drawn(planner):
    """The classes of the undecided sites of four patches."""
    context = survey(Scene(), Region.between(0, 0, 8, 6))
    masks = draw_known(context, find_site(context, ())).masks[:-1, :-1]
    drawings = outpainting.sample(planner, np.stack([masks] * 4), 0, 6, np.random.default_rng(0), lambda: None)
    return np.stack([classes[masks & (masks - 1) > 0] for classes, _ in drawings])


def first_kinds(furnisher):
    """The kind of the first piece in each of four rooms, and how many pieces they hold."""
    door = [Gap("door", (0.2, 0), (1.1, 0))]
    spaces = [Space(shapely.box(0, 0, 3.5, 4), door, use) for use in ("bedroom", "living", "dining", "study")]
    rooms = list(furniture.furnish(furnisher, spaces, [Brief()] * 4, 0, lambda: None))
    return [room.kinds[0] for room in rooms], sum(len(room.kinds) for room in rooms)


def short_of_memory(model, most):
    """The model, which now runs out of memory on its third pass over more than `most` rows."""
    passes = []

    def check(_, inputs):
        passes.append(len(inputs[0]) > most)
        if sum(passes) > 2 and passes[-1]:
            raise torch.OutOfMemoryError

    model.register_forward_pre_hook(check)
    return model


def test_a_plan_that_runs_out_of_memory_is_drawn_the_same_in_smaller_batches():
    assert (drawn(short_of_memory(loaded(Planner), 1)) == drawn(loaded(Planner))).mean() > 0.99


def test_rooms_that_run_out_of_memory_are_furnished_the_same_in_smaller_batches():
    assert first_kinds(short_of_memory(loaded(Furnisher), 4)) == first_kinds(loaded(Furnisher))


@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=needs_cuda)])
def test_mixed_precision_samples_much_as_a_cpu_does(device, monkeypatch):
    plans, (kinds, count) = drawn(loaded(Planner)), first_kinds(loaded(Furnisher))
    monkeypatch.setattr(devices, "mixed_precision", lambda device: torch.autocast(device.type, torch.bfloat16))
    # Rounding can tip one draw, and the rest of that patch or room then goes another way.
    assert (drawn(loaded(Planner, device)) == plans).mean(1).max() > 0.9
    rounded_kinds, rounded_count = first_kinds(loaded(Furnisher, device))
    assert np.equal(rounded_kinds, kinds).sum() >= 3
    assert rounded_count == pytest.approx(count, rel=0.3)


@needs_cuda
@pytest.mark.parametrize(("recipe", "kind"), [(plan_recipe, Planner), (furnisher_recipe, Furnisher)])
def test_cuda_scores_examples_as_the_cpu_does(recipe, kind):
    batch = recipe.prepare(None, on_device(stack(recipe.make, range(8)), torch.device("cpu")), 0.0)
    scores = []
    for device in map(torch.device, ("cpu", "cuda")):
        with devices.mixed_precision(device):
            losses = recipe.losses(loaded(kind, device), {k: v.to(device) for k, v in batch.items()})
        scores.append([loss.item() for loss in losses.values()])
    assert scores[1] == pytest.approx(scores[0], rel=0.05)


@needs_cuda
def test_cuda_extends_repeatably_and_much_as_the_cpu_does(monkeypatch):
    def made(device):
        monkeypatch.setenv("ROOMWRIGHT_DEVICE", device)
        return extend(Scene(), Region.between(0, 0, 20, 14), level="blocks")

    on_cpu, on_gpu = made("cpu"), made("cuda")
    assert on_gpu.layout == made("cuda").layout
    assert on_gpu.stats["repaired_walls"] < 0.15
    assert on_gpu.stats["blocks"] == pytest.approx(on_cpu.stats["blocks"], rel=0.4)
