"""Several devices or machines, under torchrun."""

import atexit

import torch
from torch import distributed

from .devices import best_device


def join_group() -> None:
    """Joins the other processes if torchrun started this one. Training and batched sampling then share their work."""
    if distributed.is_torchelastic_launched() and not distributed.is_initialized():
        device = best_device()
        if device.type == "cuda":
            torch.cuda.set_device(device)
        distributed.init_process_group("nccl" if device.type == "cuda" else "gloo")
        atexit.register(leave_group)


def leave_group() -> None:
    if distributed.is_initialized():
        distributed.destroy_process_group()


def is_first() -> bool:
    """Whether this is the process that writes files: the first of a group, or the only one."""
    return not distributed.is_initialized() or distributed.get_rank() == 0
