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


def has_bfloat16(device: torch.device) -> bool:
    """Whether the hardware itself multiplies bfloat16, which is then at least twice as fast."""
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return device.type == "cpu" and bool(torch.cpu.get_capabilities().get("avx512_bf16"))


def mixed_precision(device: torch.device, training: bool = False) -> torch.autocast:
    """bfloat16 where the device has it. A CPU uses it for training only, so that all CPUs give like results."""
    enabled = (training or device.type == "cuda") and has_bfloat16(device)
    return torch.autocast(device.type, torch.bfloat16, enabled=enabled)
