"""The Point Cloud Library's PCD, through pypcd4."""

from itertools import islice
from pathlib import Path

import numpy as np
from pypcd4 import MetaData, PointCloud

from ..core.errors import InputError
from ..core.scene import Scene
from .columns import as_colours, as_points
from .limits import check_count


def read(path: Path) -> Scene:
    with path.open("rb") as file:
        lines = []
        for line in islice(file, 100):
            lines.append(line.decode("utf-8-sig", "replace").strip())
            if lines[-1].upper().startswith("DATA"):
                break
        else:
            raise InputError("it is cut off or not a PCD file: it has no DATA line.")
        header = MetaData.parse_header(lines)
        check_count(header.points)
        if header.data.value == "ascii":  # Doubles, since text holds survey coordinates whatever size the header names.
            dtype = header.build_dtype()
            fields = [(name, float if name.lower() in "xyz" else dtype[name]) for name in dtype.names or ()]
            rows = np.loadtxt(file, fields, ndmin=1)
        else:
            rows = PointCloud.from_path(path).pc_data
    if len(rows) < header.points:
        raise InputError(f"it is cut off after {len(rows):,} of its {header.points:,} points.")
    columns = {name.lower(): rows[name] for name in rows.dtype.names or ()}
    packed = columns.get("rgb", columns.get("rgba"))
    colours = None if packed is None else packed.copy().view(np.uint8).reshape(-1, 4)[:, 2::-1].copy()
    if {"red", "green", "blue"} <= set(columns):
        colours = as_colours([columns[channel] for channel in ("red", "green", "blue")])
    return Scene(points=as_points([columns[axis] for axis in "xyz"]), colours=colours)
