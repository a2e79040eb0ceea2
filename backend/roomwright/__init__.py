"""Roomwright: parse scans into rooms, extend scenes, and refine blocks into furniture."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .api import Block, InputError, Layout, Region, Scene, extend, parse, read, refine, write

__all__ = ["Block", "InputError", "Layout", "Region", "Scene", "extend", "parse", "read", "refine", "write"]


def __getattr__(name: str) -> Any:
    """Imports the API on first use, so that `roomwright --help` does not wait for numpy."""
    if name in __all__:
        return getattr(import_module(".api", __name__), name)
    raise AttributeError(f"module '{__name__}' has no attribute '{name}'")
