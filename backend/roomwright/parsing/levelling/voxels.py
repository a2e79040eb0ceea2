"""Grids over point clouds of any extent, in time and memory that grow with the points alone."""

import numpy as np
from scipy.sparse import coo_array
from scipy.spatial import cKDTree

BITS = 21  # for each axis of a cell's key
CHUNK = 1 << 16  # points: small enough to stay in the processor's cache
GOLDEN = np.uint64(0x9E3779B97F4A7C15)  # Fibonacci hashing


def cell_keys(points: np.ndarray, cell: float) -> np.ndarray:
    """(n,) uint64, equal for points in one cell. Cells are centred on multiples of `cell`."""
    keys, reach = np.zeros(len(points), np.int64), 2 ** (BITS - 1) - 1
    for column in points.T:
        keys <<= BITS
        keys += np.rint(column * (1 / cell)).clip(-reach, reach).astype(np.int32) + reach
    return keys.view(np.uint64)


def first_with_key(keys: np.ndarray) -> np.ndarray:
    """For each key, the index of its first occurrence. A hash table: several times faster than sorting."""
    first, waiting = np.empty(len(keys), np.int32), np.arange(len(keys), dtype=np.int32)
    while len(waiting):
        bits = min(len(waiting).bit_length() + 1, 24)
        keys = keys * GOLDEN  # One to one, and another hash each round.
        slots = (keys >> np.uint64(64 - bits)).view(np.int64)
        table = np.empty(1 << bits, np.int32)
        table[slots[::-1]] = np.arange(len(waiting), dtype=np.int32)[::-1]
        winner = table[slots]
        first[waiting] = waiting[winner]
        clashed = keys[winner] != keys
        waiting, keys = waiting[clashed], keys[clashed]
    return first


def one_per_key(keys: np.ndarray) -> np.ndarray:
    return np.flatnonzero(first_with_key(keys) == np.arange(len(keys), dtype=np.int32))


def _slots(keys: np.ndarray, bits: int) -> np.ndarray:
    mixed = keys * GOLDEN
    return ((mixed ^ (mixed >> np.uint64(32))) * GOLDEN >> np.uint64(64 - bits)).astype(np.int32)


def thinned(points: np.ndarray, cell: float) -> np.ndarray:
    """The index of the first point in each cell. Hash collisions lose 1% of a home's, and 6% of ten million."""
    bits = min(len(points).bit_length() + 4, 26)
    taken, kept = np.zeros(1 << bits, bool), []
    for start in range(0, len(points), CHUNK):
        keys = cell_keys(points[start : start + CHUNK], cell)
        slots = _slots(keys, bits)
        fresh = np.flatnonzero(~taken[slots])
        fresh = fresh[one_per_key(keys[fresh])]
        taken[slots[fresh]] = True
        kept.append((fresh + start).astype(np.int32))
    return np.concatenate(kept)


def crowding(points: np.ndarray, cell: float) -> np.ndarray:
    """For each point, how many share its cell: the most in two staggered grids, so that borders matter little."""
    bits, counts = min(len(points).bit_length() + 1, 21), np.zeros(len(points), np.int32)
    for shift in np.array([0.23, 0.73], np.float32) * cell:
        chunks = np.split(points, range(CHUNK, len(points), CHUNK))
        slots = np.concatenate([_slots(cell_keys(chunk + shift, cell), bits) for chunk in chunks])
        np.maximum(counts, np.bincount(slots).astype(np.int32)[slots], out=counts)
    return counts


def touching_cells(points: np.ndarray, cell: float) -> tuple[np.ndarray, coo_array]:
    """Each point's number among the occupied cells, and the symmetric matrix of which cells touch."""
    first = first_with_key(cell_keys(points, cell))
    leads = first == np.arange(len(points))
    pairs = cKDTree(np.rint(points[leads] / cell), balanced_tree=False).query_pairs(1.8, output_type="ndarray")
    rows, columns = np.concatenate([pairs, pairs[:, ::-1]]).T
    return (np.cumsum(leads) - 1)[first], coo_array((np.ones(len(rows)), (rows, columns)), (leads.sum(),) * 2)
