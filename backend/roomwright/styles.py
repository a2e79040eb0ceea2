"""The styles that jobs can be asked for: the shipped ones, and those that the user trained. Imports no torch."""

import os
import re
from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path
from typing import Literal

from .core.errors import InputError

NAME = re.compile(r"\w[\w -]{0,62}(?<! )")


@dataclass(frozen=True)
class Style:
    """`rooms` styles serve Extend, `furniture` styles the Refine of blocks, and `freeform` styles both jobs."""

    name: str
    kind: Literal["rooms", "freeform", "furniture"]
    path: Path | None = None  # its weights


def folder() -> Path:
    """Where the user's styles lie: ROOMWRIGHT_STYLES, or ~/.roomwright/styles."""
    return Path(os.environ.get("ROOMWRIGHT_STYLES") or Path.home() / ".roomwright" / "styles")


def _shipped() -> tuple[Style, ...]:
    weights = Path(str(files("roomwright_models"))) / "weights"
    freeform = (Style(name, "freeform", weights / f"{name}.safetensors") for name in ("scene", "city"))
    return Style("home", "rooms"), Style("office", "rooms"), *freeform


def available() -> tuple[Style, ...]:
    kinds: tuple[Literal["freeform", "furniture"], ...] = "freeform", "furniture"
    trained = (Style(p.stem, kind, p) for kind in kinds for p in sorted((folder() / kind).glob("*.safetensors")))
    return *_shipped(), *trained


def find(name: str) -> Style:
    styles = available()
    for style in styles:
        if style.name == name:
            return style
    raise InputError(f"There is no style '{name}'. Choose one of: {', '.join(style.name for style in styles)}.")


def new_path(name: str, kind: Literal["freeform", "furniture"]) -> Path:
    """Where the weights of a style of the user's go."""
    if not NAME.fullmatch(name):
        raise InputError(
            f"'{name}' cannot name a style. Use up to 63 letters, digits, spaces, hyphens and underscores."
        )
    path = folder() / kind / f"{name}.safetensors"
    if any(style.name == name and style.path != path for style in available()):
        raise InputError(f"Another kind of style is called '{name}'. Choose a different name.")
    return path
