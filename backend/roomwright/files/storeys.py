"""Splits a layout by floor, for the formats that draw or store one storey at a time."""

from bisect import bisect_right

from ..core.layout import Layout

LOWEST_STOREY = 1.8  # m. A smaller rise is a step or a platform.


def storeys(layout: Layout) -> list[tuple[float, Layout]]:
    """Each floor's height and its primitives, from the bottom up."""
    heights = [wall.z for wall in layout.walls] + [room.z for room in layout.rooms]
    floors: list[float] = []
    for z in sorted(heights or [min((block.base[2] for block in layout.blocks), default=0.0)]):
        if not floors or z - floors[-1] >= LOWEST_STOREY:
            floors.append(z)

    def floor_of(z: float) -> float:
        return floors[max(bisect_right(floors, z + 0.2) - 1, 0)]

    wall_floor = {wall.id: floor_of(wall.z) for wall in layout.walls}
    return [
        (
            z,
            Layout(
                tuple(wall for wall in layout.walls if wall_floor[wall.id] == z),
                tuple(opening for opening in layout.openings if wall_floor.get(opening.wall) == z),
                tuple(block for block in layout.blocks if floor_of(block.base[2]) == z),
                tuple(room for room in layout.rooms if floor_of(room.z) == z),
            ),
        )
        for z in floors
    ]
