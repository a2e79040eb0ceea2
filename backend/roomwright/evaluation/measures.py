"""LT3SD's measures of a set of generated shapes against a reference set."""

from collections.abc import Callable
from itertools import combinations

import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist

Distance = Callable[[np.ndarray, np.ndarray], float]  # between two clouds of points (n, 3)


def chamfer(a: np.ndarray, b: np.ndarray) -> float:
    """The mean squared distance to the other cloud's nearest point, summed over both directions."""
    squared = cdist(a, b, "sqeuclidean")
    return float(squared.min(0).mean() + squared.min(1).mean())


def earth_mover(a: np.ndarray, b: np.ndarray) -> float:
    """The mean distance between partners in the best one-to-one matching."""
    costs = cdist(a, b)
    return float(costs[linear_sum_assignment(costs)].mean())


def set_measures(generated: np.ndarray, reference: np.ndarray, distance: Distance) -> dict[str, float]:
    """MMD, COV and 1-NNA of clouds (count, n, 3). Lower, higher and nearer 0.5 are better."""
    clouds, count = [*generated, *reference], len(generated)
    apart = np.full((len(clouds), len(clouds)), np.inf)
    for i, j in combinations(range(len(clouds)), 2):
        apart[i, j] = apart[j, i] = distance(clouds[i], clouds[j])
    across, is_generated = apart[:count, count:], np.arange(len(clouds)) < count
    return {
        "mmd": float(across.min(0).mean()),
        "cov": len(np.unique(across.argmin(1))) / len(reference),
        "1nna": float((is_generated[apart.argmin(1)] == is_generated).mean()),
    }


def frechet(a: np.ndarray, b: np.ndarray) -> float:
    """The Fréchet distance between the Gaussians that fit two sets of features (count, width)."""
    x, y = ((features - features.mean(0)) / np.sqrt(len(features) - 1) for features in (a, b))
    # The trace of the root of the covariances' product, without forming matrices of width x width.
    shared = np.linalg.norm(x @ y.T, "nuc")
    return float(np.square(a.mean(0) - b.mean(0)).sum() + np.square(x).sum() + np.square(y).sum() - 2 * shared)
