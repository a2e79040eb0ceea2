"""Where the models run, and at what precision."""

import os

import torch


def best_device() -> torch.device:
    """The device named in ROOMWRIGHT_DEVICE; else CUDA, MPS or the CPU, whichever is there first."""
    if name := os.environ.get("ROOMWRIGHT_DEVICE"):
        return torch.device(name)
    if torch.cuda.is_available():
        return torch.device("cuda", int(os.environ.get("LOCAL_RANK", 0)))
    return torch.device("mps" if torch.backends.mps.is_available() else "cpu")


def mixed_precision(device: torch.device) -> torch.autocast:
    """bfloat16 on a CUDA device that has it, float32 elsewhere."""
    enabled = device.type == "cuda" and torch.cuda.is_bf16_supported(including_emulation=False)
    return torch.autocast(device.type, torch.bfloat16, enabled=enabled)
