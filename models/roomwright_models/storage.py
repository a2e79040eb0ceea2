"""Weights files: half-precision safetensors, with the model's configuration as JSON in the header.

A model is an nn.Module built from one frozen dataclass, which it keeps as `config` and names as `Config`.
"""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from functools import lru_cache
from pathlib import Path
from typing import Any, TypeVar, cast

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save_file
from torch import nn

from .devices import best_device

SHIPPED = Path(__file__).parent / "weights"
FORMAT = "1"

Model = TypeVar("Model", bound=nn.Module)


class WeightsError(ValueError):
    """A weights file is missing, damaged, or made for another model."""


def shipped(name: str) -> Path:
    return SHIPPED / f"{name}.safetensors"


def save_tensors(tensors: dict[str, torch.Tensor], path: Path, header: dict[str, str]) -> None:
    """Replaces `path` only once the new file is whole."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(path.name + ".partial")
    save_file({name: tensor.detach().cpu().contiguous() for name, tensor in tensors.items()}, partial, header)
    partial.replace(path)


def save(model: Any, path: Path, **facts: Any) -> None:
    """`facts`, such as the steps trained and the validation score, go into the header."""
    tensors = {name: t.half() if t.is_floating_point() else t for name, t in model.state_dict().items()}
    header = {"format": FORMAT, "model": type(model).__name__, "config": json.dumps(asdict(model.config))}
    save_tensors(tensors, path, header | {name: json.dumps(fact) for name, fact in facts.items()})


@contextmanager
def explained(path: Path) -> Iterator[None]:
    """Turns whatever goes wrong in reading `path` into a WeightsError."""
    try:
        yield
    except (OSError, SafetensorError, ValueError, TypeError, KeyError, RuntimeError) as error:
        raise WeightsError(f"Cannot load the weights in {path}: {str(error).splitlines()[0].rstrip(':.')}.") from error


def load(kind: type[Model], path: Path, device: torch.device) -> Model:
    """The model in `path`, in float32, ready for inference."""
    with explained(path), safe_open(path, "pt") as file:
        header, names = file.metadata() or {}, file.keys()
        if (header.get("model"), header.get("format")) != (kind.__name__, FORMAT):
            raise ValueError(f"it does not hold a {kind.__name__} model of format {FORMAT}")
        fields = {k: tuple(v) if isinstance(v, list) else v for k, v in json.loads(header["config"]).items()}
        model = kind(kind.Config(**fields))  # type: ignore[attr-defined]
        model.load_state_dict({name: file.get_tensor(name) for name in names})
    return model.to(device).eval().requires_grad_(False)


def ready(kind: type[Model], path: Path) -> Model:
    """The model in `path` on the best device. Jobs share it until the file changes."""
    with explained(path):
        changed = path.stat().st_mtime_ns
    return _kept(cast(Any, kind), path, best_device(), changed)


@lru_cache(maxsize=8)
def _kept(kind: Any, path: Path, device: torch.device, changed: int) -> Any:
    return load(kind, path, device)
