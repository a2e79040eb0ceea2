"""Two gloo processes on loopback against one. torchrun starts this file as their script."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import torch
from safetensors.torch import load_file, save_file

from roomwright.core.shapes import boxes
from roomwright.freeform import bounds, job, roots
from roomwright.training import loop
from roomwright_models.tree import Level, Tree

FIELDS = torch.rand(4, 1, 8, 8, 8, generator=torch.Generator().manual_seed(0)) * 2 - 1


class Small(Tree):
    def __init__(self):
        super().__init__([Level(codec_width=4, solid_widths=(4,), solid_depths=(0,))])
        self.config = self.levels[0]


def no_example(seed):
    return {"seed": np.array(seed)}


def refined():
    model = job.load("city")
    street = boxes([((0, 100), (0, 30), (-1, 0)), ((20, 70), (5, 15), (0, 12))])
    mesh, _, grid = job.framed(street, 8 * model.config.voxel)
    with torch.inference_mode():
        return roots.refine(model, mesh, grid, bounds.around(mesh, grid.voxel, 1), 3, lambda share: None)


@torch.autocast("cpu", enabled=False)  # bfloat16 would round half a batch differently from a whole one
def losses(tree, batch):
    restored = tree.join(0, None, tree.split(0, batch["fields"])[1])
    return {"codec": (restored - batch["fields"]).square().mean()}


def trained(out, rank, processes):
    """Each process sees its own share of one fixed batch."""
    model = []
    recipe = loop.Recipe(
        model=lambda: model.append(Small()) or model[0],
        make=no_example,
        prepare=lambda *_: {"fields": FIELDS[rank::processes]},
        losses=losses,
        validate=lambda *_: {},
        batch=(1, 1),
        capacity=1,
        held_out=1,
        rate=0.1,
    )
    loop.train(recipe, loop.Run(out, 1, torch.device("cpu"), steps=5))
    return torch.nn.utils.parameters_to_vector(model[0].parameters()).detach()


def test_two_processes_give_the_result_of_one(tmp_path, monkeypatch):
    monkeypatch.setenv("ROOMWRIGHT_DEVICE", "cpu")
    loopback = ["--rdzv-backend=c10d", "--rdzv-endpoint=127.0.0.1:0", "--local-addr=127.0.0.1"]
    command = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node=2", *loopback, __file__, tmp_path]
    interface = "lo0" if sys.platform == "darwin" else "lo"
    subprocess.run(command, check=True, timeout=300, env=os.environ | {"GLOO_SOCKET_IFNAME": interface})
    subprocess.run([sys.executable, __file__, tmp_path], check=True, timeout=300)
    alone = load_file(tmp_path / "0-of-1.safetensors")
    for rank in range(2):
        shared = load_file(tmp_path / f"{rank}-of-2.safetensors")
        assert torch.allclose(shared["root"], alone["root"], atol=1e-3)
        assert torch.allclose(shared["weights"], alone["weights"], atol=1e-4)
        assert 0 < shared["patches"] < alone["patches"]


if __name__ == "__main__":
    job.warm("city")
    rank, processes = int(os.environ.get("RANK", 0)), int(os.environ.get("WORLD_SIZE", 1))
    calls = []
    job.load("city").denoisers[0].register_forward_hook(lambda *_: calls.append(1))
    results = {"root": refined(), "weights": trained(Path(sys.argv[1]) / f"{processes}.weights", rank, processes)}
    save_file(results | {"patches": torch.tensor(len(calls))}, Path(sys.argv[1]) / f"{rank}-of-{processes}.safetensors")
