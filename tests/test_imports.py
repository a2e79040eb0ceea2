"""Imports run one way: add-on -> core <- backend -> models."""

import ast
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[1]
CORE = ROOT / "backend" / "roomwright" / "core"
BLENDER = {"bpy", "bpy_extras", "bmesh", "mathutils", "gpu", "gpu_extras", "blf", "addon_utils"}


def imported(place):
    """What the files under `place` import, but for the standard library. ".." stands for leaving `place`."""
    names = set()
    for path in [place] if place.is_file() else place.rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.Import):
                names |= {alias.name.split(".")[0] for alias in node.names}
            elif isinstance(node, ast.ImportFrom) and not node.level:
                names.add(node.module.split(".")[0])
            elif isinstance(node, ast.ImportFrom) and node.level > len(path.relative_to(place).parts):
                names.add("..")
    return names - sys.stdlib_module_names


@pytest.mark.parametrize(
    ("place", "allowed"),
    [
        (CORE, {"numpy"}),
        (ROOT / "blender_addon", {"numpy", *BLENDER}),
        (ROOT / "models" / "roomwright_models", {"torch", "safetensors"}),
        (ROOT / "install.py", set()),
    ],
    ids=["core", "add-on", "models", "installer"],
)
def test_a_layer_imports_only_what_it_may(place, allowed):
    assert imported(place) <= allowed


def test_the_backend_knows_nothing_of_blender():
    assert not imported(ROOT / "backend" / "roomwright") & {"..", "blender_addon", *BLENDER}


def test_help_imports_nothing_heavy():
    done = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "roomwright", "--help"], capture_output=True, text=True
    )
    assert "parse" in done.stdout
    assert not {line.split("|")[-1].strip() for line in done.stderr.splitlines()} & {"numpy", "torch", "rich.console"}
