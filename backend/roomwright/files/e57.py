"""E57, through pye57: every scan, moved by its pose."""

from pathlib import Path

import pye57

from ..core.scene import Scene
from .columns import as_colours, as_points, joined
from .limits import check_count

CHANNELS = ("colorRed", "colorGreen", "colorBlue")


def read(path: Path) -> Scene:
    with pye57.E57(str(path)) as file:
        headers = [file.get_header(index) for index in range(file.scan_count)]
        check_count(sum(header.point_count for header in headers))
        return joined([_scan(file, index, header) for index, header in enumerate(headers) if header.point_count])


def _scan(file: pye57.E57, index: int, header: pye57.ScanHeader) -> Scene:
    # pye57 reads colours into bytes, and fails on deeper ones.
    prototype = pye57.libe57.StructureNode(header.points.prototype())
    coloured = set(CHANNELS) <= set(header.point_fields) and 1 < prototype["colorRed"].maximum() <= 255
    data = file.read_scan(index, colors=coloured, ignore_missing_fields=True)
    colours = as_colours([data[channel] for channel in CHANNELS]) if coloured else None
    return Scene(points=as_points([data[f"cartesian{axis}"] for axis in "XYZ"]), colours=colours)
