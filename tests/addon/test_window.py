"""The add-on in a real Blender: ROOMWRIGHT_BLENDER=/path/to/blender pytest tests/addon/test_window.py

It runs under Xvfb where there is one, and then leaves screenshots in pytest's temporary folder (see --basetemp).
"""

import os
import shutil
import struct
import subprocess
from pathlib import Path

import pytest

BLENDER = os.environ.get("ROOMWRIGHT_BLENDER", "")
WIDTH, HEIGHT = 1280, 800

pytestmark = pytest.mark.skipif(not BLENDER, reason="Set ROOMWRIGHT_BLENDER to a Blender to test in its window.")


def save_as_png(dump):
    from PIL import Image

    data = dump.read_bytes()
    header = struct.unpack_from(">25I", data)
    pixels = data[header[0] + 12 * header[19] :]  # after the header and its colour table
    Image.frombytes("RGB", header[4:6], pixels, "raw", "BGRX", header[12]).save(dump.with_suffix(".png"))


def test_the_extension_is_valid(archive):
    subprocess.run([BLENDER, "--command", "extension", "validate", archive], check=True, timeout=300)


def test_an_artist_drags_extends_cancels_edits_and_undoes(archive, scan_file, flat_file, tmp_path):
    screen = ["xvfb-run", "-a", "-s", f"-screen 0 {WIDTH}x{HEIGHT}x24 -fbdir {tmp_path}"]
    options = ["--factory-startup", "--enable-event-simulate", "-noaudio", "-p", "0", "0", str(WIDTH), str(HEIGHT)]
    script = ["--python", Path(__file__).parent / "window" / "drive.py", "--", archive, scan_file, flat_file, tmp_path]
    command = [*(screen if shutil.which("xvfb-run") else []), BLENDER, *options, *script]
    done = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, timeout=900)
    print(done.stdout)
    for dump in tmp_path.glob("*.xwd"):
        save_as_png(dump)
    outcome = (tmp_path / "outcome.txt").read_text()
    assert outcome == "passed", outcome
    assert done.returncode == 0 and "Traceback" not in done.stdout
    with pytest.raises(OSError):
        os.kill(int((tmp_path / "backend.pid").read_text()), 0)
