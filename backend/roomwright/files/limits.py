"""The largest inputs that are accepted."""

from ..core.errors import InputError

MOST_POINTS = 500_000_000
MOST_PRIMITIVES = 100_000
LONGEST = 10_000.0  # m: any length, height or thickness in a layout
FARTHEST = 1e8  # m: any coordinate in a layout


def check_count(points: int) -> None:
    """Call it with a header's claim, before anything of that size is allocated."""
    if points > MOST_POINTS:
        raise InputError(f"it claims {points:,} points, and the limit is {MOST_POINTS:,}.")
