"""Installs Roomwright: its backend into .venv, and its extension into Blender. Safe to run again.

python install.py                 make .venv, build dist/roomwright-VERSION.zip, install it in a Blender if one is found
python install.py --demo [SCAN]   that, then run all three jobs through the add-on, into demo/
python install.py --test          that, then run the tests
python install.py --uninstall     remove the extension from Blender, and delete .venv and the zip
"""

from __future__ import annotations

import argparse
import contextlib
import glob
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

ROOT = Path(__file__).resolve().parent
VENV = ROOT / ".venv"
TORCH = "torch==2.13.0"
PINS = f"""
{TORCH}
bpy==4.2.0; python_version == "3.11"
embreex==4.4.0.post1
ezdxf==1.4.5
fast-simplification==0.2.0
hypothesis==6.179.0
ifcopenshell==0.9.0.post1
laspy==2.7.0
lazrs==0.8.2
manifold3d==4.0.0
mapbox-earcut==2.1.0
mypy==2.5.0
numpy==1.26.4; python_version < "3.13"
pandas==3.0.6
pillow==13.1.0
plyfile==1.1.3
pye57==0.4.19
pypcd4==1.5.1
pytest==9.2.0
rich==15.0.0
ruff==0.17.8
safetensors==0.8.0
scikit-image==0.26.0
scipy==1.17.1
shapely==2.2.0
trimesh==5.2.6
typer==0.36.0
"""
BLENDER_PLACES = {
    "linux": [
        "/snap/bin/blender",
        "/opt/blender*/blender",
        "~/blender*/blender",
        "~/.local/share/Steam/steamapps/common/Blender/blender",
    ],
    "darwin": [
        "/Applications/Blender*.app/Contents/MacOS/Blender",
        "~/Applications/Blender*.app/Contents/MacOS/Blender",
        "~/Library/Application Support/Steam/steamapps/common/Blender/Blender.app/Contents/MacOS/Blender",
    ],
    "win32": [
        "%ProgramFiles%/Blender Foundation/Blender*/blender.exe",
        "%ProgramFiles(x86)%/Steam/steamapps/common/Blender/blender.exe",
    ],
}
OLDEST_BLENDER = (4, 2)


class Failure(Exception):
    """One sentence for the user."""


def say(message: str) -> None:
    print(message, flush=True)


def run(*command: str | Path) -> bool:
    return subprocess.run([str(word) for word in command], cwd=ROOT, stdin=subprocess.DEVNULL).returncode == 0


def output(*command: str | Path) -> str | None:
    """What a command prints, or None if it cannot start or fails."""
    try:
        words = [str(word) for word in command]
        done = subprocess.run(words, stdin=subprocess.DEVNULL, capture_output=True, check=True, timeout=120)
    except (OSError, subprocess.SubprocessError):
        return None
    return done.stdout.decode(errors="replace")


def python_in(venv: Path) -> Path:
    return venv / ("Scripts/python.exe" if os.name == "nt" else "bin/python")


def version() -> str:
    import tomllib

    return tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]["version"]


def pip_install(python: Path, *arguments: str | Path) -> bool:
    with tempfile.TemporaryDirectory() as folder:
        pins = Path(folder) / "pins.txt"
        pins.write_text(PINS)
        options = ["--disable-pip-version-check", "--prefer-binary", "--constraint", pins.as_uri()]
        options += [] if sys.stdout.isatty() else ["-qq"]  # A person watching wants to see the downloads.
        return run(python, "-I", "-m", "pip", "install", *options, *arguments)


def torch_index(system: str, nvidia_smi: str | None, pip_config: str) -> str | None:
    """PyTorch's index for this machine's build, or None where pip's own sources are the ones to use."""
    if system == "darwin" or re.search(r"\.(index-url|find-links|no-index)=", pip_config):
        return None
    driver = re.search(r"CUDA[\w ]* Version: (\d+)", nvidia_smi or "")
    build = "cpu" if not driver else "cu130" if int(driver[1]) >= 13 else "cu126"
    return f"https://download.pytorch.org/whl/{build}"


def make_venv(venv: Path) -> Path:
    """Its Python. It mends what an interrupted run left, and keeps the rest."""
    python = python_in(venv)
    for record in venv.glob("[Ll]ib*/**/site-packages/*.dist-info"):
        if not (record / "INSTALLER").exists():  # pip writes that last.
            shutil.rmtree(record)
    if output(python, "-I", "-m", "pip", "--version") is None:
        say(f"Making {venv}")
        if not run(sys.executable, "-I", "-m", "venv", venv):
            raise Failure(f"Cannot make {venv}. On Debian and Ubuntu, install python3-venv, then run this again.")
    return python


def install_backend(venv: Path, *package: str | Path, index: str | None = None) -> Path:
    python = make_venv(venv)
    index = index or torch_index(
        sys.platform, output("nvidia-smi"), output(python, "-m", "pip", "config", "list") or ""
    )
    say("Installing PyTorch")
    if index and not pip_install(python, "--no-deps", "--retries", "1", "--index-url", index, TORCH):
        say(f"{index} does not have it or cannot be reached. Using pip's usual index.")
    installed = pip_install(python, TORCH)
    say("Installing Roomwright and its libraries")
    if not (installed and pip_install(python, *package)):
        raise Failure("pip could not install the libraries. Check the network and the free disk space, then try again.")
    return python


def build_zip(folder: Path, wheel: bool = True, python: Path | None = None) -> Path:
    """The extension. It starts the backend in `python`; with `wheel`, it can also install one where that is missing."""
    folder.mkdir(parents=True, exist_ok=True)
    addon, target = ROOT / "blender_addon", folder / f"roomwright-{version()}.zip"
    sources = {path.relative_to(addon).as_posix(): path for path in addon.rglob("*") if path.is_file()}
    # blender_addon/core is a link, which a clone on Windows loses.
    sources = {
        name: path for name, path in sources.items() if name.split("/")[0] != "core" and "__pycache__" not in name
    }
    sources |= {f"core/{path.name}": path for path in (ROOT / "backend/roomwright/core").glob("*.py")}
    sources["LICENSE"] = ROOT / "LICENSE"
    with tempfile.TemporaryDirectory(dir=folder) as scratch:
        if wheel:
            built = build_wheel(python or Path(sys.executable), Path(scratch))
            sources |= {f"backend/{built.name}": built, "backend/install.py": ROOT / "install.py"}
        partial = Path(scratch) / target.name
        with zipfile.ZipFile(partial, "w", zipfile.ZIP_DEFLATED, strict_timestamps=False) as archive:
            for name, path in sorted(sources.items()):
                archive.write(path, name, zipfile.ZIP_STORED if name.endswith(".whl") else None)
            if python:
                archive.writestr(
                    "backend.json", json.dumps({"command": [str(python), "-I", "-m", "roomwright.worker"]})
                )
        partial.replace(target)
    return target


def build_wheel(python: Path, folder: Path) -> Path:
    shutil.rmtree(ROOT / "build" / "lib", ignore_errors=True)  # setuptools would pack deleted files from there.
    if not run(
        python, "-I", "-m", "pip", "wheel", "--quiet", "--disable-pip-version-check", "--no-deps", "-w", folder, ROOT
    ):
        raise Failure("pip could not build the backend's wheel. Check the network, then try again.")
    return next(folder.glob("roomwright-*.whl"))


def find_blender(given: str | None) -> str | None:
    """The newest one that can run the extension."""
    places = [os.path.expandvars(os.path.expanduser(place)) for place in BLENDER_PLACES.get(sys.platform, [])]
    candidates = (
        [given] if given else [shutil.which("blender"), *(path for place in places for path in glob.glob(place))]
    )
    found = []
    for path in filter(None, candidates):
        path = os.path.abspath(shutil.which(path) or path)
        if match := re.search(r"Blender (\d+)\.(\d+)", output(path, "--version") or ""):
            found.append(((int(match[1]), int(match[2])), path))
    if found and max(found)[0] >= OLDEST_BLENDER:
        return max(found)[1]
    if given:
        raise Failure(f"{given} is not a Blender of version 4.2 or later.")
    return None


def install_extension(blender: str | None, archive: Path) -> None:
    if blender and run(
        blender, "--command", "extension", "install-file", "--repo", "user_default", "--enable", archive
    ):
        say(f"Installed the extension in {blender}. Press N in the 3D view, and open the Roomwright tab.")
    else:
        cause = f"{blender} did not take the extension" if blender else "No Blender 4.2 or later was found"
        say(f"{cause}. To install it by hand, drag {archive} into Blender's window.")


def install_bpy(python: Path) -> bool:
    """Whether Blender's Python module now imports."""
    say("Installing Blender's Python module")
    if not pip_install(python, "--only-binary", "bpy", "bpy>=4.2"):
        say("There is no bpy wheel for this Python. To use the add-on here, delete .venv and run Python 3.11 or 3.13.")
        return False
    if output(python, "-I", "-c", "import bpy") is None:
        libraries = "libxi6 libxxf86vm1 libxfixes3 libxrender1 libxkbcommon0 libsm6 libgl1"
        say(f"bpy lacks a system library. On Debian and Ubuntu: sudo apt-get install {libraries}")
        return False
    return True


def demo(python: Path, archive: Path, scan: Path | None) -> bool:
    folder = ROOT / "demo"
    if install_bpy(python):
        return run(python, ROOT / "demo.py", archive, folder, *([scan] if scan else []))
    say("Running the three jobs from the command line instead.")
    folder.mkdir(exist_ok=True)
    if not scan:
        scan = folder / "scan.ply"
        make = "import sys, roomwright.synthetic.scans as s, roomwright as r; r.write(s.make_scan(0)[0], sys.argv[1])"
        run(python, "-I", "-c", make, scan)
    jobs: list[list[str | Path]] = [
        ["parse", scan, "-o", folder / "parsed.glb"],
        ["extend", "--region=0,0,10,8", "--level", "blocks", "-o", folder / "rooms.glb"],
        ["refine", folder / "rooms.glb", "-o", folder / "furniture.glb"],
    ]
    return all(run(python, "-I", "-m", "roomwright", *job) for job in jobs)


def uninstall(blender: str | None) -> None:
    if blender and run(blender, "--command", "extension", "remove", "roomwright"):
        say(f"Removed the extension from {blender}.")
    if (VENV / "pyvenv.cfg").exists():
        shutil.rmtree(VENV)
    for archive in ROOT.glob("dist/roomwright-*.zip"):
        archive.unlink()
    with contextlib.suppress(OSError):
        (ROOT / "dist").rmdir()
    say("Deleted .venv and the extension's zip. Your .blend files and trained styles are untouched.")


def options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--demo", nargs="?", const="", metavar="SCAN", help="run the demo, on SCAN if given")
    parser.add_argument("--test", action="store_true", help="run the tests")
    parser.add_argument("--uninstall", action="store_true", help="undo the installation")
    parser.add_argument("--blender", metavar="PATH", help="the Blender to install into (default: the newest found)")
    parser.add_argument("--no-blender", action="store_true", help="leave every installed Blender alone")
    parser.add_argument("--torch-index", metavar="URL", help="where PyTorch comes from (default: to suit the GPU)")
    parser.add_argument("--backend", type=Path, metavar="DIR", help="install only the backend, into the venv DIR")
    parser.add_argument("--wheel", type=Path, help="with --backend: the wheel to install (default: this checkout)")
    return parser.parse_args()


def install(asked: argparse.Namespace) -> bool:
    if sys.version_info < (3, 11):  # noqa: UP036 (any Python may be running this file)
        raise Failure(f"Roomwright needs Python 3.11 or later, and this is {sys.version.split()[0]}.")
    if asked.backend:
        package = (asked.wheel or ROOT).resolve()
        python = install_backend(asked.backend.resolve(), package, index=asked.torch_index)
        # pip keeps an installed wheel of the same version, even if this one was built later.
        if not pip_install(python, "--no-deps", "--force-reinstall", package):
            raise Failure(f"pip could not install {package.name}. Check the free disk space, then try again.")
        say("The backend is installed.")
        return True
    if asked.demo and not Path(asked.demo).is_file():
        raise Failure(f"There is no file {asked.demo}.")
    blender = None if asked.no_blender else find_blender(asked.blender)
    if asked.uninstall:
        uninstall(blender)
        return True
    python = install_backend(VENV, "--editable", ".[test]" if asked.test else ".", index=asked.torch_index)
    say("Building the extension")
    archive = build_zip(ROOT / "dist", python=python)
    if not asked.no_blender:
        install_extension(blender, archive)
    say(f"The extension is {archive}, and the command line is {python.with_name('roomwright')}.")
    succeeded = asked.demo is None or demo(python, archive, Path(asked.demo).resolve() if asked.demo else None)
    if asked.test:
        skipped = [] if install_bpy(python) else ["--ignore", "tests/addon"]
        succeeded &= run(python, "-m", "pytest", "-q", "-rs", *skipped)
    return succeeded


if __name__ == "__main__":
    try:
        sys.exit(0 if install(options()) else 1)
    except (Failure, OSError) as error:
        sys.exit(str(error))
    except KeyboardInterrupt:
        sys.exit("Interrupted. Run the same command again to finish.")
