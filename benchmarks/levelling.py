"""How often levelling finds the up axis, the unit and the storeys of generated scans that were saved every which way.

python benchmarks/levelling.py [--scans 100]
python benchmarks/levelling.py --fit --scans 400     prints the WEIGHTS of parsing/levelling/likeness.py
"""

import argparse
from collections import Counter

import numpy as np
from scipy.optimize import minimize
from scipy.spatial.transform import Rotation
from scipy.special import logsumexp, softmax

from roomwright.core.errors import InputError
from roomwright.core.meshes import layout_parts
from roomwright.core.scene import merge, sample_surface
from roomwright.parsing.levelling import level
from roomwright.parsing.levelling.stance import UNITS, UPS, Stance, stances
from roomwright.parsing.levelling.surfels import find_surfels
from roomwright.synthetic.plans import make_plan
from roomwright.synthetic.scans import make_any_scan

FIRST_TEST_SEED = 1_000_000


def some_scan(rng: np.random.Generator) -> tuple[np.ndarray, int]:
    """Level points in metres, and their number of storeys. Some are bare, some one room, some without a floor."""
    if rng.random() < 0.12:
        layout = make_plan(rng)
        parts = layout_parts(layout, ceilings=rng.random() < 0.7, leaves=rng.random() < 0.5)
        points = sample_surface(merge([part.placed() for part in parts if part.kind != "glass"]), 500, rng, 60_000)
    else:
        points, layout, _ = make_any_scan(rng, 14)
    if rng.random() < 0.35:
        middle = points[rng.integers(len(points)), :2]
        outlines = [np.array(room.outline) for room in layout.rooms if room.area > 4] or [points[:, :2]]
        outline = min(outlines, key=lambda corners: np.linalg.norm(corners.mean(0) - middle))
        inside = ((points[:, :2] > outline.min(0)) & (points[:, :2] < outline.max(0))).all(1)
        points = points[inside] if inside.sum() > 8000 else points
    points = points[rng.permutation(len(points))[:60_000]]
    if rng.random() < 0.15:  # a higher ceiling
        points[:, 2] += np.clip(points[:, 2] - 1.3, 0, 0.7) * rng.uniform(0, 1.8)
    if rng.random() < 0.1:
        points = points[(points[:, 2] > 0.12) | (np.hypot(*(points[:, :2] - points[0, :2]).T) < 1)]
    elif rng.random() < 0.1 and (top := np.quantile(points[:, 2], 0.97)) > 2.2:
        return np.concatenate([points, points * [-1, 1, 1] + [2 * points[:, 0].mean(), 0, top + 0.3]]), 2
    return points, 1


def score(count: int) -> None:
    right = Counter[str]()
    for seed in range(count):
        rng = np.random.default_rng(FIRST_TEST_SEED + seed)
        points, storeys = some_scan(rng)
        up, unit = str(rng.choice(["z", "y"])), str(rng.choice(list(UNITS)))
        turn = Rotation.from_euler("zx", [rng.uniform(0, 360), rng.choice([0, rng.uniform(0, 15)])], degrees=True)
        points = np.concatenate([turn.apply(points), rng.normal(0, 60, (len(points) // 100, 3))])
        try:
            found = level((points @ UPS[up][0] + [5e5, 4e6, 100]) / UNITS[unit][0])
        except InputError:
            continue
        right.update(up=found.up == up, unit=found.scale == UNITS[unit][0], storeys=len(found.storeys) == storeys)
    print({name: right[name] / count for name in ("up", "unit", "storeys")})


def choices(seed: int) -> list[Stance]:
    """The stances of one scan in a known unit, the true one first. None, if that is not among them."""
    rng = np.random.default_rng(seed)
    points, _ = some_scan(rng)
    points = Rotation.from_euler("z", rng.uniform(-8, 8), degrees=True).apply(points) / (0.3048 if seed % 4 == 0 else 1)
    found = [
        stance for stance in stances(find_surfels(points, np.median(points, 0)), None, None, np.inf) if stance.unit
    ]
    truth = [stance for stance in found if (stance.up, stance.unit) == ("z", "ft" if seed % 4 == 0 else "m")]
    return truth and truth + [stance for stance in found if stance is not truth[0]]


def fit(cases: list[list[Stance]], decay: float = 0.5) -> dict[str, float]:
    """Multinomial logistic regression. It leaves out the priors, so that the cues alone must decide."""
    names = [name for name in cases[0][0].cues if name != "size"]
    tables = [np.array([[stance.cues[name] for name in ("size", *names)] for stance in case]) for case in cases]

    def loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
        total, slope = decay * weights @ weights, 2 * decay * weights
        for table in tables:
            odds = table @ np.append(1, weights)
            total += logsumexp(odds) - odds[0]
            slope += (softmax(odds) @ table - table[0])[1:]
        return total, slope

    weights = minimize(loss, np.zeros(len(names)), jac=True, method="L-BFGS-B").x
    return dict(zip(names, weights.round(2).tolist(), strict=True))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--scans", type=int, default=100)
    parser.add_argument("--fit", action="store_true")
    arguments = parser.parse_args()
    if arguments.fit:
        print(fit([case for case in map(choices, range(arguments.scans)) if case]))
    else:
        score(arguments.scans)
