"""Where the models run, at what precision, and in what batches."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import TypeVar

import torch
from torch.nn.attention import SDPBackend, sdpa_kernel

Item = TypeVar("Item")
Result = TypeVar("Result")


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


@contextmanager
def inference(device: torch.device) -> Iterator[None]:
    """For sampling. cuDNN's attention is left out, because it compiles a plan for each new length of a KV cache."""
    kernels = [SDPBackend.FLASH_ATTENTION, SDPBackend.EFFICIENT_ATTENTION, SDPBackend.MATH]
    with torch.inference_mode(), mixed_precision(device), sdpa_kernel(kernels):
        yield


def batch_size(device: torch.device, bytes_each: float, on_cpu: int, most: int) -> int:
    """As many items as a CUDA device has free memory for, up to `most`. Other devices share the host's memory."""
    if device.type != "cuda":
        return on_cpu
    cached = torch.cuda.memory_reserved(device) - torch.cuda.memory_allocated(device)
    return min(max(int((torch.cuda.mem_get_info(device)[0] + cached) / bytes_each), 1), most)


def batched(
    run: Callable[[Sequence[Item]], Iterable[Result]], items: Sequence[Item], size: int
) -> Iterator[tuple[Item, Result]]:
    """Each item with its result. A batch that runs out of memory is halved and run again, so `run` must allow that."""
    while items:
        batch = items[:size]
        try:
            results = run(batch)
        except torch.OutOfMemoryError:
            if len(batch) == 1:
                raise
            size = len(batch) // 2
            continue
        yield from zip(batch, results, strict=True)
        items = items[size:]
