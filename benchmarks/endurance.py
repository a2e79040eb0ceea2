"""The backend's memory over many mixed jobs, some failed and some cancelled: python benchmarks/endurance.py [JOBS]

It reads the resident size from /proc, so it needs Linux.
"""

import subprocess
import sys
from collections import Counter
from pathlib import Path

import numpy as np

from roomwright.core import messages
from roomwright.core.layout import KINDS, USUAL_SIZE, Block, Layout
from roomwright.core.messages import Message
from roomwright.core.scene import Scene
from roomwright.synthetic.scans import make_scan

PARSE = {"decode": "ssd", "up": None, "unit": None, "offset": [0, 0, 0], "keep_offset": False}
FORMATS = (".txt", ".glb", ".svg", ".dxf", ".ifc", ".ply")


def request(number: int, scan: Scene, layout: Layout) -> Message:
    rng = np.random.default_rng(number)
    region = {"region": [(0, 0), tuple(rng.uniform(3, 5, 2)), 0, None], "seed": number, "level": "blocks"}
    kind = KINDS[rng.integers(len(KINDS))]
    blocks = Layout(blocks=(Block(0, kind, (0, 0, 0), tuple(USUAL_SIZE[kind] * rng.uniform(0.8, 1.2, 3))),))
    export = {"name": f"plan{rng.choice(FORMATS)}", "ceilings": False, "offset": [0, 0, 0]}
    return [
        Message("parse", number, PARSE, Scene(points=scan.points[rng.random(len(scan.points)) < rng.uniform(0.5, 1)])),
        Message("extend", number, region, Scene()),
        Message("refine", number, {"seed": number}, Scene(blocks)),
        Message("export", number, export, Scene(layout)),
        Message("parse", number, PARSE, Scene(points=np.zeros((1000, 3)))),  # fails
        Message("extend", number, region, Scene()),  # is cancelled
    ][number % 6]


def main(jobs: int = 500) -> None:
    (scan, layout), outcomes = make_scan(3), Counter[str]()
    command = [sys.executable, "-I", "-m", "roomwright.worker"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as worker:
        assert worker.stdin and worker.stdout
        for number in range(1, jobs + 1):
            messages.write(worker.stdin, request(number, scan, layout))
            while (answer := messages.read(worker.stdout)) and answer.kind in ("state", "progress"):
                if number % 6 == 5 and answer.fields.get("fraction"):
                    messages.write(worker.stdin, Message("cancel", number))
            outcomes[answer.kind if answer else "stopped"] += 1
            if number % max(jobs // 10, 1) == 0:
                resident = Path(f"/proc/{worker.pid}/status").read_text().partition("VmRSS:")[2].split()[0]
                print(f"{number:4} jobs: {int(resident) / 1024:.0f} MB", flush=True)
    print(dict(outcomes))


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
