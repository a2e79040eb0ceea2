"""Walls from a level cut through a mesh or a scan: points -> straight faces -> pairs of faces."""

from dataclasses import dataclass

import numpy as np
import shapely
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from scipy.spatial import cKDTree

from ..core.layout import Wall, as_point
from ..parsing.levelling import main_direction
from .shapes import centre_lines

STEP = 0.025  # between the points of a cut
THICKEST = 0.52
ONE_FACE = 0.02  # the thickness of a wall of which one face was seen
BRIDGED = 0.5  # a wall goes on across a gap this wide, where another one meets it


@dataclass(frozen=True)
class Cut:
    """Points (n, 2) on upright surfaces, with the unit vectors (n, 2) along those."""

    points: np.ndarray
    along: np.ndarray
    exact: bool  # modelled rather than measured


def cut_mesh(triangles: np.ndarray, z: float) -> Cut:
    above = triangles[..., 2] > z
    triangles, above = (rows[above.any(1) & ~above.all(1)] for rows in (triangles, above))
    crossing = above != np.roll(above, 1, 1)
    a, b = triangles[crossing], np.roll(triangles, 1, 1)[crossing]
    ends = (a + (b - a) * ((z - a[:, 2]) / (b[:, 2] - a[:, 2]))[:, None])[:, :2].reshape(-1, 2, 2)
    lengths = np.linalg.norm(ends[:, 1] - ends[:, 0], axis=1)
    ends, lengths = ends[lengths > 1e-5], lengths[lengths > 1e-5]
    along = (ends[:, 1] - ends[:, 0]) / lengths[:, None]
    counts = np.ceil(np.minimum(lengths, 400) / STEP).astype(int) + 1
    segment = np.repeat(np.arange(len(ends)), counts)
    share = (np.arange(counts.sum()) - (np.cumsum(counts) - counts)[segment]) / (counts - 1)[segment]
    angles = np.arctan2(along[:, 1], along[:, 0])
    square = np.abs(np.sin(2 * (angles - main_direction(angles, lengths)))) < 0.005
    exact = lengths[square].sum() > 0.3 * lengths.sum()
    return Cut(ends[segment, 0] + along[segment] * (share * lengths[segment])[:, None], along[segment], exact)


def cut_points(points: np.ndarray) -> Cut:
    """Of the points (n, 2) in a thin level slab."""
    _, cell, counts = np.unique(np.floor(points / 0.04) @ [1, 1e6], return_inverse=True, return_counts=True)
    points = np.column_stack([np.bincount(cell, column) / counts for column in points.T])
    if len(points) < 20:
        return Cut(np.empty((0, 2)), np.empty((0, 2)), False)
    distances, near = cKDTree(points).query(points, 12)
    spread = (points[near] - points[near].mean(1, keepdims=True)) @ [1, 1j]
    squares = (spread**2).sum(1)
    straight = (np.abs(squares) > 0.4 * (np.abs(spread) ** 2).sum(1)) & (distances[:, 4] < 0.25)
    angles = np.angle(squares[straight]) / 2
    return Cut(points[straight], np.column_stack([np.cos(angles), np.sin(angles)]), False)


def find_faces(cut: Cut) -> list[Wall]:
    """The straight stretches of a cut, as walls without thickness."""
    if not len(cut.points):
        return []
    reach, slack, askew, shortest = (0.03, 0.004, 0.01, 0.02) if cut.exact else (0.22, 0.035, 0.55, 0.3)
    first, second = cKDTree(cut.points).query_pairs(reach, output_type="ndarray").T
    alike = np.abs((cut.along[first] * cut.along[second]).sum(1)) > np.sqrt(1 - askew**2)
    links = coo_array((np.ones(alike.sum()), (first[alike], second[alike])), (len(cut.points),) * 2)
    labels = connected_components(links, directed=False)[1]
    faces = []
    for members in np.split(np.argsort(labels, kind="stable"), np.cumsum(np.bincount(labels))[:-1]):
        points, along = cut.points[members], cut.along[members]
        while len(points) > (1 if cut.exact else 5):
            seed = len(points) // 2
            centre, heading = points[seed], along[seed]
            for width in (1,) if cut.exact else (1.5, 1.2, 1, 1, 1):
                run = _run(points - centre, heading, slack * width, 1.5 * reach)
                if not cut.exact and run.sum() > 2:
                    centre = points[run].mean(0)
                    heading = np.linalg.eigh(np.cov(points[run].T))[1][:, 1]
            spans = (points[run] - centre) @ heading
            if run.any() and np.ptp(spans) > shortest:
                faces.append(
                    Wall(0, as_point(centre + heading * spans.min()), as_point(centre + heading * spans.max()))
                )
            run |= _run(points - centre, heading, 1.5 * slack, 1.5 * reach)
            run[seed] = True
            points, along = points[~run], along[~run]
    return faces


def _run(points: np.ndarray, heading: np.ndarray, slack: float, gap: float) -> np.ndarray:
    """Which points lie on the line through the origin, without a gap between them and it."""
    along, run = points @ heading, np.abs(points @ [-heading[1], heading[0]]) < slack
    ordered = np.sort(np.append(along[run], 0.0))
    breaks = np.flatnonzero(np.diff(ordered) > gap)
    before, after = ordered[breaks + 1], ordered[breaks]
    return run & (along >= before[before <= 0].max(initial=-np.inf)) & (along <= after[after >= 0].min(initial=np.inf))


def _parallel_pairs(walls: list[Wall], within: float) -> list[tuple[int, int, np.ndarray]]:
    """Pairs of walls that run side by side, the longer first, with the other's ends (2, 2) in its frame."""
    lines = centre_lines(walls)
    pairs = []
    for i, j in shapely.STRtree(lines).query(lines, "dwithin", within).T.tolist():
        if (walls[i].length, i) > (walls[j].length, j) and abs(np.sin(walls[i].angle - walls[j].angle)) < 0.06:
            pairs.append((i, j, walls[i].local((walls[j].a, walls[j].b))))
    return pairs


def pair_faces(faces: list[Wall], exact: bool) -> list[Wall]:
    """Walls between faces that lie close together, the thinnest first; and a thin wall for each long face left."""
    taken: list[list[tuple[float, float]]] = [[] for _ in faces]
    walls = []
    for i, j, ends in sorted(_parallel_pairs(faces, THICKEST), key=lambda pair: round(abs(pair[2][:, 1].mean()), 2)):
        start, stop, left = max(ends[:, 0].min(), 0), min(ends[:, 0].max(), faces[i].length), ends[:, 1].mean()
        other = np.sort(faces[j].local((faces[i].at(start), faces[i].at(stop)))[:, 0])
        spans = {i: (start, stop), j: (other[0], other[1])}
        used = max(sum(max(min(b, spans[k][1]) - max(a, spans[k][0]), 0) for a, b in taken[k]) for k in spans)
        if stop - start > 0.02 and (0.015 if exact else 0.05) < abs(left) < THICKEST and used < (stop - start) / 2:
            for k, span in spans.items():
                taken[k].append(span)
            walls.append(Wall(0, faces[i].at(start, left / 2), faces[i].at(stop, left / 2), thickness=abs(left)))
    for face, spans_taken in zip(faces, taken, strict=True):
        marks = [0.0, *np.ravel(sorted(spans_taken)), face.length]
        for start, stop in zip(marks[::2], marks[1::2], strict=True):
            if stop - start > (THICKEST if exact or spans_taken else 0.4):
                walls.append(Wall(0, face.at(start), face.at(stop), thickness=ONE_FACE))
    walls = _joined(walls, 0.012 if exact else 0.06)
    return [wall for wall in walls if wall.length > 0.9 * wall.thickness]


def _joined(walls: list[Wall], slack: float) -> list[Wall]:
    """One wall for those that go on in one line at one thickness."""
    links = np.array(
        [
            (i, j)
            for i, j, ends in _parallel_pairs(walls, BRIDGED)
            if np.abs(ends[:, 1]).max() < slack and abs(walls[i].thickness - walls[j].thickness) < slack
        ],
        int,
    ).reshape(-1, 2)
    count, labels = connected_components(coo_array((np.ones(len(links)), links.T), (len(walls),) * 2), directed=False)
    joined = []
    for label in range(count):
        members = [walls[i] for i in np.flatnonzero(labels == label)]
        longest = max(members, key=lambda wall: wall.length)
        along = longest.local(np.array([[wall.a, wall.b] for wall in members]))[..., 0]
        joined.append(Wall(0, longest.at(along.min()), longest.at(along.max()), thickness=longest.thickness))
    return joined
