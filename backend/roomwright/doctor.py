"""`roomwright doctor`: what is installed, and what is wrong with it."""

import platform
import re
import shutil
import sys
from collections.abc import Callable, Iterator
from functools import partial
from importlib import import_module, metadata
from pathlib import Path

import typer

IMPORT_NAMES = {"pillow": "PIL", "scikit-image": "skimage"}


def doctor() -> None:
    """Print the device, the versions and the weights, and what is wrong. Exits with 1 if anything is."""
    print(f"Roomwright {metadata.version('roomwright')} in {Path(__file__).parent}")
    print(f"Python {platform.python_version()} at {sys.executable}, on {platform.platform()}")
    faults = 0
    for name, check in _checks():
        try:
            print(f"ok     {name:<22}{check()}")
        except Exception as error:  # A broken library can raise anything.
            faults += 1
            print(f"WRONG  {name:<22}{' '.join(str(error).split())}")
    if faults:
        print(f"Checks that failed: {faults}. `python install.py` installs libraries; weights come with the source.")
        raise typer.Exit(1)
    print("Nothing is wrong.")


def _checks() -> Iterator[tuple[str, Callable[[], str]]]:
    yield "device", _device
    for requirement in metadata.requires("roomwright") or ():
        if "extra ==" not in requirement:
            name = re.split(r"[^\w-]", requirement)[0]
            yield name, partial(_library, name)
    weights = Path(str(import_module("roomwright_models").__file__)).with_name("weights")
    for path in sorted(weights.glob("*.safetensors")):
        yield f"weights: {path.stem}", partial(_weights, path)
    for job in ("parse", "extend", "refine", "free-form"):
        yield f"job: {job}", partial(_job, job)


def _device() -> str:
    import torch

    from roomwright_models.devices import best_device

    device = best_device()
    torch.ones(2, 2, device=device).square().sum().item()
    if device.type == "cuda":
        return f"{torch.cuda.get_device_name(device)}, {torch.cuda.mem_get_info(device)[0] / 2**30:.1f} GiB free"
    unused = device.type == "cpu" and not torch.cuda.is_available() and shutil.which("nvidia-smi")
    advice = ". An NVIDIA driver is installed, but this build of torch does not use it." if unused else ""
    return f"{device.type}, {torch.get_num_threads()} threads{advice}"


def _library(name: str) -> str:
    import_module(IMPORT_NAMES.get(name, name.replace("-", "_")))
    return metadata.version(name)


def _weights(path: Path) -> str:
    from safetensors import safe_open

    with safe_open(path, "np") as file:
        header = file.metadata()
    return f"{header['model']}, format {header['format']}, {path.stat().st_size / 1e6:.1f} MB"


def _job(name: str) -> str:
    from .api import loaded  # here, since it needs libraries that may be what is wrong

    loaded(name)
    return "its weights load"
