"""The command line and the Python API, under their contract."""

import json
import signal
import subprocess
import sys
import time

import numpy as np
import pytest
from scipy.spatial import cKDTree

import roomwright
from roomwright import cli
from roomwright.conversion import converted
from roomwright.core.blocks import with_blocks
from roomwright.core.scene import Scene
from roomwright.evaluation.layouts import plane_f1
from roomwright.files import meshed
from roomwright.synthetic.scans import make_scan


@pytest.fixture
def run(monkeypatch, tmp_path, capsys):
    """Runs the command in this process, in an empty folder. Gives the exit status and all that was printed."""
    monkeypatch.chdir(tmp_path)
    handlers = {number: signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM)}

    def command(line):
        monkeypatch.setattr(sys, "argv", ["roomwright", *line.split()])
        with pytest.raises(SystemExit) as stop:
            cli.main()
        code = stop.value.code
        return (1, code) if isinstance(code, str) else (code, "".join(capsys.readouterr()))

    yield command
    for number, handler in handlers.items():
        signal.signal(number, handler)


@pytest.fixture(scope="module")
def home():
    return make_scan(4)


def test_a_scan_in_another_frame_is_parsed_in_place_with_its_stats(run, home, tmp_path):
    scene, truth = home
    roomwright.write(
        Scene(points=(scene.points + np.array([5e5, 4e6, 0]))[:, [0, 2, 1]] * [1000, 1000, -1000]), "scan.ply"
    )
    status, printed = run("parse scan.ply -o out.txt --stats stats.json")
    assert status == 0 and "millimetres with Y up" in printed
    assert plane_f1(roomwright.read("out.txt").layout, truth.moved(0, (5e5, 4e6, 0)))["wall"] > 0.8
    stats = json.loads((tmp_path / "stats.json").read_text())
    assert stats["seconds"] > stats["decode_seconds"] > 0 and stats["tokens"] > stats["decoder_passes"] > 0


def test_the_jobs_chain_through_files_and_repeat_exactly(run, tmp_path):
    for name in ("a", "b"):
        assert run(f"extend --region=-5,0,0,4 --level blocks --seed 3 -o {name}.glb")[0] == 0
    assert (tmp_path / "a.glb").read_bytes() == (tmp_path / "b.glb").read_bytes()
    assert run("refine a.glb -o pieces.glb")[0] == 0
    blocks, pieces = roomwright.read("a.glb").layout.blocks, roomwright.read("pieces.glb", blocks=False).parts
    assert blocks and sorted(piece.name for piece in pieces) == sorted(block.name for block in blocks)


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("parse missing.ply -o old.txt", "no such file"),
        ("parse empty.ply -o old.txt", "empty"),
        ("parse line.xyz -o old.txt", "on a line"),
        ("parse line.xyz -o old.txt --unit cubit", "unit must be"),
        ("parse line.xyz -o out.docx", "suffix"),
        ("parse line.xyz -o nowhere/out.txt", "no folder"),
        ("parse line.xyz -o old.txt --stats nowhere/stats.json", "no folder"),
        ("parse line.xyz -o old.txt --decode beam", "ntp"),
        ("extend --region=1,1,1,5 -o old.txt", "no area"),
        ("extend --region=0,0,1e6,1e6 -o old.txt", "at most"),
        ("extend --region=0,0,5 -o old.txt", "four numbers"),
        ("extend --region=0,0,5,nan -o old.txt", "four numbers"),
        ("extend --region=0,0,5,5 --style baroque -o old.txt", "no style"),
        ("extend old.txt --region=0,0,5,5 -o old.txt", "is the input"),
        ("convert line.xyz -o old.txt", "there is none"),
        ("evaluate layouts old.txt", "pairs"),
    ],
)
def test_bad_input_gets_its_cause_and_leaves_the_output_alone(run, line, cause, tmp_path):
    contents = {"empty.ply": "", "old.txt": "old", "line.xyz": "".join(f"{i} {i} {i}\n" for i in range(500))}
    for name, text in contents.items():
        (tmp_path / name).write_text(text)
    status, printed = run(line)
    assert status in (1, 2) and cause in printed
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == contents


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")
def test_ctrl_c_ends_a_job_without_a_traceback(tmp_path):
    (tmp_path / "old.ply").write_text("old")
    command = [sys.executable, "-m", "roomwright", "extend", "--region=0,0,140,140", "-o", "old.ply"]
    job = subprocess.Popen(command, cwd=tmp_path, stderr=subprocess.PIPE, text=True)
    time.sleep(4)
    job.send_signal(signal.SIGINT)
    assert (job.communicate()[1], job.returncode) == ("roomwright: interrupted.\n", 130)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX limits")
@pytest.mark.parametrize("suffix", ["ply", "ifc"])
def test_a_full_disk_is_named_and_leaves_the_old_file(suffix, flat, tmp_path):
    roomwright.write(Scene(flat), tmp_path / "flat.json")
    (tmp_path / f"old.{suffix}").write_text("old")
    line = f'ulimit -f 1; exec "$0" -B -m roomwright convert flat.json -o old.{suffix}'
    done = subprocess.run(["sh", "-c", line, sys.executable], cwd=tmp_path, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (1, f"roomwright: Cannot write old.{suffix}: File too large.\n")
    assert (tmp_path / f"old.{suffix}").read_text() == "old" and len(list(tmp_path.iterdir())) == 2


def test_evaluate_scores_one_format_against_another(run, flat):
    roomwright.write(Scene(flat), "flat.json")
    assert run("convert flat.json -o flat.spatiallm.txt")[0] == 0
    scores = json.loads(run("evaluate layouts flat.spatiallm.txt flat.json")[1])
    assert (scores["mean"], scores["wall_corners"], scores["furniture"]) == (1, 1, 1)


def test_doctor_finds_nothing_wrong_until_a_device_is(run, monkeypatch):
    status, printed = run("doctor")
    assert status == 0 and "weights: parser" in printed and "torch" in printed
    monkeypatch.setenv("ROOMWRIGHT_DEVICE", "abacus")
    status, printed = run("doctor")
    assert status == 1 and "WRONG  device" in printed


def test_a_blockout_in_centimetres_with_y_up_is_converted_when_told(flat):
    saved = converted(Scene(parts=meshed(Scene(flat)).parts), "-y", "100")  # a quarter turn back: Y is now up
    for found, block in zip(with_blocks(converted(saved, "y", "cm")).layout.blocks, flat.blocks, strict=True):
        assert (*found.base, *found.size, found.angle) == pytest.approx(
            (*block.base, *block.size, block.angle), abs=1e-6
        )


def test_a_scan_to_extend_is_converted_as_parse_converts_it(home):
    points = home[0].points
    standing = converted(Scene(points=points[:, [0, 2, 1]] * [100, 100, -100]), None, None).points
    assert len(standing) > len(points) / 2 and cKDTree(points).query(standing[::100])[0].max() < 1e-4
