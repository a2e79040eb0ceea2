"""Times every job through Blender, the CLI and Python, cold and warm, with peak memory. Prints Markdown.

python benchmarks/speed.py                                 everything; the long cases only once, through the CLI
python benchmarks/speed.py parse extend --through python   some cases, through some interfaces
python benchmarks/speed.py --through memory                Python with no files, and no format's library

Peak memory comes from wait4, so it needs Linux or macOS. This process imports nothing heavy, because a child
inherits its parent's peak.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

from speed_cases import CASES, TENFOLD

REFERENCE_GFLOPS = 118
INTERFACES = {"cli": "CLI", "python": "Python", "blender": "Blender", "memory": "Python, no files"}
COMMAND = [sys.executable, "-m", "roomwright"]


def watched(command: list[str], folder: Path) -> dict[str, Any]:
    """What a process wrote to result.json, its wall time, and the peak memory of the largest process under it."""
    result = folder / "result.json"
    result.write_text("{}")
    with (folder / "log.txt").open("w+") as log:
        started = time.perf_counter()
        _, status, usage = os.wait4(subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=log).pid, 0)
        wall = time.perf_counter() - started
        if status:
            log.seek(0)
            return {"error": " ".join(log.read().strip().splitlines()[-1:]) or f"wait status {status}"}
    gigabytes = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e9
    return json.loads(result.read_text()) | {"wall": wall, "gigabytes": gigabytes}


def child(what: str, folder: Path, *arguments: str) -> dict[str, Any]:
    return watched(
        [sys.executable, str(Path(__file__).with_name("speed_runs.py")), what, str(folder), *arguments], folder
    )


def measure(name: str, interface: str, folder: Path, runs: int) -> dict[str, Any]:
    case = CASES[name]
    folder = folder / ("scene" if interface == "memory" else "file")
    folder.mkdir(exist_ok=True)
    if (
        case.source
        and not (folder / case.source).exists()
        and "error" in (made := child(folder.name, folder, name, "1"))
    ):
        return made
    if interface != "cli":
        return child(interface, folder, name, str(runs))
    words = [str(folder / case.source)] if case.source else []
    words += [f"--{option}={','.join(map(str, values))}" for option, values in case.options.items()]
    row = watched(
        [*COMMAND, case.job, *words, "-o", str(folder / case.out), "--stats", str(folder / "result.json")], folder
    )
    if "error" in row:
        return row
    return row | {
        "start": row["wall"] - row["seconds"],
        "seconds": [row["seconds"]],
        "decode": row.get("decode_seconds"),
    }


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("cases", nargs="*", metavar="CASE", help=", ".join(CASES))
    parser.add_argument("--through", nargs="+", choices=INTERFACES, default=["cli", "python", "blender"])
    parser.add_argument("--all", action="store_true", help="run the long cases through every interface, twice")
    asked = parser.parse_args()
    if unknown := set(asked.cases) - set(CASES):
        parser.error(f"there is no case {', '.join(unknown)}")
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        machine = child("machine", folder)
        if "error" in machine:
            sys.exit(machine["error"])
        factor = machine["gflops"] / REFERENCE_GFLOPS if machine["device"] == "cpu" else 1.0

        def cell(seconds: float | None) -> str:
            return "" if seconds is None else f"{seconds * factor:.{3 if seconds < 0.1 else 2 if seconds < 10 else 1}f}"

        scaling = f"multiplied by {factor:.2f} to stand for {REFERENCE_GFLOPS}" if factor != 1 else "as measured"
        print(f"Device: {machine['device']}. CPU: {machine['threads']} threads, {machine['gflops']:.0f} GFLOP/s.")
        print(f"Times are in seconds, {scaling}.\n")
        print("| case | through | start | first job | second job | first walls | decoding | peak GB |")
        print("|---|---|--:|--:|--:|--:|--:|--:|")
        firsts, failures = {}, 0
        for name in asked.cases or CASES:
            once = CASES[name].long and not asked.all
            for interface in asked.through[: 1 if once else None]:
                row = measure(name, interface, folder, 1 if once else 2)
                if "error" in row:
                    failures, cells = failures + 1, [f"failed: {row['error']}"]
                else:
                    first, second, *_ = *row["seconds"], None
                    firsts.setdefault(name, first)
                    cells = [*map(cell, (row["start"], first, second, row.get("sketch"), row.get("decode")))]
                    cells.append(f"{row['gigabytes']:.2f}")
                print("|", " | ".join([CASES[name].title, INTERFACES[interface], *cells]), "|", flush=True)
        print("\n| other | |\n|---|--:|")
        helps = [watched([*COMMAND, "--help"], folder).get("wall", float("nan")) for _ in range(3)]
        print(f"| `roomwright --help` | {cell(min(helps))} |")
        for what, (small, large) in TENFOLD.items():
            if small in firsts and large in firsts:
                print(f"| Ten times the {what} | {firsts[large] / firsts[small]:.1f} times the time |")
    return int(failures > 0)


if __name__ == "__main__":
    sys.exit(main())
