"""Walls from a level cut through a modelled mesh: segments -> straight faces -> pairs of faces."""

from dataclasses import replace

import numpy as np
import shapely
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from ..core.layout import Wall, as_point
from ..parsing.levelling import main_direction
from .shapes import centre_lines

SLACK = 0.004  # segments this near a line lie on it
THICKEST = 0.52
ONE_FACE = 0.02  # the thickness of a wall of which one face was seen
BRIDGED = 0.5  # a wall goes on across a gap this wide, where another one meets it


def cut(triangles: np.ndarray, z: float) -> np.ndarray:
    """(n, 2, 2): the segments in which triangles cross the height `z`."""
    above = triangles[..., 2] > z
    triangles, above = (rows[above.any(1) & ~above.all(1)] for rows in (triangles, above))
    crossing = above != np.roll(above, 1, 1)
    a, b = triangles[crossing], np.roll(triangles, 1, 1)[crossing]
    ends = (a + (b - a) * ((z - a[:, 2]) / (b[:, 2] - a[:, 2]))[:, None])[:, :2].reshape(-1, 2, 2)
    return ends[np.linalg.norm(ends[:, 1] - ends[:, 0], axis=1) > 1e-3]


def is_modelled(segments: np.ndarray) -> bool:
    """Whether a cut is made of long or exactly square lines, as no scan's is."""
    steps = (segments[:, 1] - segments[:, 0]) @ [1, 1j]
    angles, lengths = np.angle(steps), np.abs(steps)
    square = np.abs(np.sin(2 * (angles - main_direction(angles, lengths)))) < 0.005
    return bool(lengths[square | (lengths > 1)].sum() >= 0.5 * lengths.sum())


def find_faces(segments: np.ndarray) -> list[Wall]:
    """The straight stretches of a cut, as walls without thickness."""
    lines, ends = shapely.linestrings(segments), segments @ [1, 1j]
    steps = ends[:, 1] - ends[:, 0]
    first, second = shapely.STRtree(lines).query(lines, "dwithin", 0.02)
    askew = np.abs(np.sin(np.angle(steps[first] / steps[second])))
    off = np.abs(((ends[second, 0] - ends[first, 0]) / steps[first] * np.abs(steps[first])).imag)
    faces = []
    for members in _groups(np.c_[first, second][(askew < 0.01) & (off < SLACK)], len(segments)):
        a, b = segments[members[np.abs(steps[members]).argmax()]]
        face = _spanning(Wall(0, as_point(a), as_point(b)), segments[members])
        faces += [face] * (face.length > 0.02)
    return faces


def _groups(links: np.ndarray, count: int) -> list[np.ndarray]:
    """The members of each connected group of `count` things, given their links (n, 2)."""
    labels = connected_components(coo_array((np.ones(len(links)), links.T), (count, count)), directed=False)[1]
    return np.split(np.argsort(labels, kind="stable"), np.cumsum(np.bincount(labels))[:-1]) if count else []


def _spanning(wall: Wall, points: np.ndarray) -> Wall:
    along = wall.local(points)[..., 0]
    return replace(wall, a=wall.at(along.min()), b=wall.at(along.max()))


def _parallel_pairs(walls: list[Wall], within: float) -> list[tuple[int, int, np.ndarray]]:
    """Pairs of walls that run side by side, the longer first, with the other's ends (2, 2) in its frame."""
    lines = centre_lines(walls)
    pairs = []
    for i, j in shapely.STRtree(lines).query(lines, "dwithin", within).T.tolist():
        if (walls[i].length, i) > (walls[j].length, j) and abs(np.sin(walls[i].angle - walls[j].angle)) < 0.06:
            pairs.append((i, j, walls[i].local((walls[j].a, walls[j].b))))
    return pairs


def pair_faces(faces: list[Wall]) -> list[Wall]:
    """Walls between faces that lie close together, the thinnest first; and a thin wall for each long face left."""
    taken: list[list[tuple[float, float]]] = [[] for _ in faces]
    walls = []
    for i, j, ends in sorted(_parallel_pairs(faces, THICKEST), key=lambda pair: round(abs(pair[2][:, 1].mean()), 2)):
        start, stop, left = max(ends[:, 0].min(), 0), min(ends[:, 0].max(), faces[i].length), ends[:, 1].mean()
        other = np.sort(faces[j].local((faces[i].at(start), faces[i].at(stop)))[:, 0])
        spans = {i: (start, stop), j: (other[0], other[1])}
        used = max(sum(max(min(b, spans[k][1]) - max(a, spans[k][0]), 0) for a, b in taken[k]) for k in spans)
        if stop - start > 0.02 and 0.015 < abs(left) < THICKEST and used < (stop - start) / 2:
            for k, span in spans.items():
                taken[k].append(span)
            walls.append(Wall(0, faces[i].at(start, left / 2), faces[i].at(stop, left / 2), thickness=abs(left)))
    for face, spans_taken in zip(faces, taken, strict=True):
        marks = [0.0, *np.ravel(sorted(spans_taken)), face.length]
        for start, stop in zip(marks[::2], marks[1::2], strict=True):
            if stop - start > THICKEST:
                walls.append(Wall(0, face.at(start), face.at(stop), thickness=ONE_FACE))
    return _met([wall for wall in _joined(walls) if wall.length > 0.9 * wall.thickness])


def _met(walls: list[Wall]) -> list[Wall]:
    """With each end that stops at another wall's near face taken through to its far face, which fills corners."""
    lines = centre_lines(walls)
    spans = [[0.0, wall.length] for wall in walls]
    for i, j in shapely.STRtree(lines).query(lines, "dwithin", THICKEST).T.tolist():
        wall, other = walls[i], walls[j]
        (x, y), (x2, y2) = wall.local((other.a, other.b))
        sine = abs(y - y2) / other.length
        if sine > 0.3 and max(min(y, y2), -max(y, y2)) < wall.thickness / 2 + 0.1:
            crossing, half = x + (x2 - x) * y / (y - y2), other.thickness / 2 / sine
            if -half - 0.1 < crossing < 0:
                spans[i][0] = min(spans[i][0], crossing - half)
            elif 0 < crossing - wall.length < half + 0.1:
                spans[i][1] = max(spans[i][1], crossing + half)
    return [replace(wall, a=wall.at(a), b=wall.at(b)) for wall, (a, b) in zip(walls, spans, strict=True)]


def _joined(walls: list[Wall]) -> list[Wall]:
    """One wall for those that go on in one line at one thickness."""
    links = [
        (i, j)
        for i, j, ends in _parallel_pairs(walls, BRIDGED)
        if max(np.abs(ends[:, 1]).max(), abs(walls[i].thickness - walls[j].thickness)) < 3 * SLACK
    ]
    groups = [[walls[i] for i in members] for members in _groups(np.array(links, int).reshape(-1, 2), len(walls))]
    return [_spanning(max(group, key=lambda w: w.length), np.array([[w.a, w.b] for w in group])) for group in groups]
