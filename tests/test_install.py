import importlib.util
import json
import re
import sys
import tomllib
import zipfile
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[1]
spec = importlib.util.spec_from_file_location("install", ROOT / "install.py")
install = importlib.util.module_from_spec(spec)
spec.loader.exec_module(install)


def test_every_dependency_is_pinned():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    needed = {
        re.split(r"[^\w-]", line)[0] for line in project["dependencies"] + project["optional-dependencies"]["test"]
    }
    assert needed <= {line.split("==")[0] for line in install.PINS.splitlines()}


def test_the_zip_holds_the_add_on_with_its_own_core_and_knows_its_backend(tmp_path):
    with zipfile.ZipFile(install.build_zip(tmp_path / "a földer", False, Path(sys.executable))) as archive:
        names = archive.namelist()
        assert {"__init__.py", "LICENSE", "core/layout.py"} <= set(names) and len(set(names)) == len(names)
        assert not any(name.endswith(".pyc") for name in names)
        assert tomllib.loads(archive.read("blender_manifest.toml").decode())["version"] == install.version()
        assert json.loads(archive.read("backend.json"))["command"][0] == sys.executable


@pytest.mark.parametrize(
    ("system", "nvidia_smi", "pip_config", "build"),
    [
        ("linux", None, "", "cpu"),
        ("linux", "| Driver Version: 580.65  CUDA Version: 13.0 |", "", "cu130"),
        ("win32", "| Driver Version: 560.94  CUDA Version: 12.6 |", "global.timeout='60'", "cu126"),
        ("darwin", None, "", None),
        ("linux", None, "global.index-url='https://mirror.example/simple'", None),
    ],
)
def test_the_torch_build_suits_the_machine_unless_pip_has_its_own_sources(system, nvidia_smi, pip_config, build):
    index = install.torch_index(system, nvidia_smi, pip_config)
    assert (index and index.rsplit("/", 1)[1]) == build


@pytest.mark.skipif(sys.platform == "win32", reason="the stand-ins for Blender are shell scripts")
def test_the_newest_blender_is_found_and_an_old_one_refused(tmp_path, monkeypatch):
    for version in ("3.6", "4.10", "4.2"):
        program = tmp_path / f"Blender {version}"
        program.write_text(f"#!/bin/sh\necho Blender {version}.1\n")
        program.chmod(0o755)
    monkeypatch.setenv("PATH", "")
    monkeypatch.setitem(install.BLENDER_PLACES, sys.platform, [str(tmp_path / "Blender*")])
    assert install.find_blender(None) == str(tmp_path / "Blender 4.10")
    with pytest.raises(install.Failure, match=r"4\.2 or later"):
        install.find_blender(str(tmp_path / "Blender 3.6"))
