"""The cases that speed.py times, and their generated inputs."""

from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

SEED = 2_000_000_011  # far from the seeds that any model was trained or tuned on
HOME = (10.0, 8.0)  # m


@dataclass(frozen=True)
class Case:
    title: str
    job: str
    source: str = ""  # a file that `make` writes
    options: dict[str, Any] = field(default_factory=dict)
    long: bool = False  # By default it runs once, through the CLI or else Python.

    @property
    def out(self) -> str:
        return "out.txt" if self.job == "parse" else "out.glb"


CASES = {
    "parse": Case("Parse a home, 200,000 points", "parse", "scan-200000.ply"),
    "parse-1m": Case("Parse a home, 1 million points", "parse", "scan-1000000.ply", long=True),
    "parse-10m": Case("Parse a home, 10 million points", "parse", "scan-10000000.ply"),
    "extend": Case("Extend 6 x 6 m beside a mesh", "extend", "home.ply", {"region": (10.1, 1, 16.1, 7)}),
    "extend-400": Case("Extend 28.5 x 14.2 m", "extend", "", {"region": (0, 0, 28.5, 14.2)}, long=True),
    "extend-4000": Case("Extend 90 x 45 m", "extend", "", {"region": (0, 0, 90, 45)}, long=True),
    "refine": Case("Refine a home of 40 blocks", "refine", "blockout.glb"),
    "refine-400": Case("Refine 400 blocks", "refine", "blockouts.glb", long=True),
    "free-form": Case("Refine a 10 x 8 m home of cubes", "refine", "coarse.ply", long=True),
}
TENFOLD = {
    "points": ("parse-1m", "parse-10m"),
    "area": ("extend-400", "extend-4000"),
    "blocks": ("refine", "refine-400"),
}


def make(source: str) -> Any:
    """The Scene of an input."""
    import numpy as np

    from roomwright.core.meshes import layout_parts
    from roomwright.core.scene import Scene
    from roomwright.synthetic.furnishing import furnish
    from roomwright.synthetic.plans import make_plan
    from roomwright.synthetic.scans import make_scan

    rng, name = np.random.default_rng(SEED), Path(source).stem
    if name.startswith("scan"):
        scans = map(make_scan, range(SEED, SEED + 100))
        points = next(scene for scene, layout in scans if 70 < sum(room.area for room in layout.rooms) < 110).points
        # Further points are copies with noise: casting ten million rays would take longer than the benchmark.
        points = np.resize(rng.permutation(points).astype(np.float32), (int(name.split("-")[1]), 3))
        points[200_000:] += 0.006 * rng.standard_normal(points[200_000:].shape, np.float32)
        return Scene(points=points)
    if name == "coarse":
        from freeform import coarse_home

        return coarse_home(SEED, HOME)
    layout = furnish(make_plan(rng, regular=True, size={"home": HOME, "blockout": (14, 11)}.get(name, (26, 26))), rng)
    if name == "home":
        low = np.min([wall.a for wall in layout.walls], 0)
        return Scene(parts=layout_parts(layout.moved(0, (-low[0], -low[1], 0))))
    if name == "blockout":
        return Scene(replace(layout, blocks=layout.blocks[:40]))
    blocks = list(layout.blocks)
    while len(blocks) < 400:
        blocks += furnish(make_plan(rng), rng).moved(0, (len(blocks), 0, 0)).blocks
    return Scene(replace(layout, blocks=tuple(replace(block, id=i) for i, block in enumerate(blocks[:400]))))
