from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[1]


@pytest.fixture(scope="session")
def shared_data():
    """Other people's scans and homes, which are not in the repository."""
    folder = ROOT.parent / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("../shared/data is absent")
    return folder


@pytest.fixture(scope="session")
def flat():
    """Two rooms of 3.85 x 3.8 m and 2.85 x 3.8 m clear, with a door between them, a window, a bed and a table."""
    from roomwright.core.layout import Block, Layout, Opening, Wall
    from roomwright.files.floors import with_rooms

    corners = [(0.0, 0.0), (7.0, 0.0), (7.0, 4.0), (0.0, 4.0)]
    walls = [Wall(i, corners[i], corners[(i + 1) % 4], thickness=0.2) for i in range(4)]
    walls.append(Wall(4, (4.0, 0.0), (4.0, 4.0), thickness=0.1))
    openings = Opening(0, "door", 4, 1.0, 0.0, 0.9, 2.0), Opening(1, "window", 0, 2.0, 0.9, 1.2, 1.1)
    blocks = (
        Block(0, "bed", (1.5, 2.8, 0.0), (1.6, 2.1, 0.5)),
        Block(1, "table", (5.5, 2.5, 0.0), (1.4, 0.8, 0.75), 0.5),
    )
    return with_rooms(Layout(tuple(walls), openings, blocks))
