"""LAS and LAZ, through laspy."""

from pathlib import Path

import laspy
import numpy as np

from ..core.errors import InputError
from ..core.scene import Scene
from .columns import as_colours
from .limits import check_count

CHUNK = 1_000_000  # points


def read(path: Path) -> Scene:
    with laspy.open(path, read_evlrs=False) as file:
        count, done = file.header.point_count, 0
        check_count(count)
        points = np.empty((count, 3))
        colours = np.empty((3, count), np.uint16) if "red" in file.header.point_format.dimension_names else None
        for chunk in file.chunk_iterator(CHUNK):
            for axis, name in enumerate("xyz"):
                points[done : done + len(chunk), axis] = chunk[name]
            if colours is not None:
                colours[:, done : done + len(chunk)] = chunk.red, chunk.green, chunk.blue
            done += len(chunk)
    if done < count:
        raise InputError(f"it is cut off after {done:,} of its {count:,} points.")
    return Scene(points=points, colours=as_colours(list(colours)) if colours is not None and colours.any() else None)
