"""Fast SceneScript's table for our parser: each decoding mode's latency, tokens a pass and F1.

python benchmarks/decoding.py [FOLDER ...]     folders of scan.ply and layout.txt; without any, generated scans
"""

import sys
from collections import defaultdict
from pathlib import Path

from parse_quality import careful_cases, read_cases, stages

from roomwright.evaluation.layouts import score
from roomwright.parsing import job
from roomwright.parsing.levelling import level

REPEATS = 3  # the fastest counts
HEADS = job.warm().config.heads
SETTINGS = [("ntp", 1)] + [(mode, heads) for mode in ("mtp", "ssd", "cgd") for heads in (*range(4, HEADS, 4), HEADS)]
SETTINGS += [("softmax", HEADS), ("product", HEADS)]

if __name__ == "__main__":
    cases = read_cases(map(Path, sys.argv[1:])) or careful_cases(4)
    scans = [level(job.scan_points(scene)) for scene, _ in cases]
    print(
        "| mode | heads | ms a scan | speed-up | tokens a pass | F1, decoder alone | F1, finished |\n"
        + "|---" * 7
        + "|"
    )
    slowest = None
    for mode, heads in SETTINGS:
        runs = [defaultdict(int) for _ in range(REPEATS)]
        for stats in runs:
            layouts = [stages(scan, mode, heads, stats) for scan in scans]
        seconds = min(stats["decode_seconds"] for stats in runs) / len(scans)
        slowest = slowest or seconds
        alone, finished = (
            score([(found[stage], truth) for found, (_, truth) in zip(layouts, cases, strict=True)])["mean"]
            for stage in (0, -1)
        )
        rate = stats["tokens"] / stats["decoder_passes"]
        figures = f"{1000 * seconds:.0f} | {slowest / seconds:.1f} | {rate:.1f} | {alone:.3f} | {finished:.3f}"
        print(f"| {mode} | {heads} | {figures} |")
