"""Points as rows of text: XYZ, CSV, PTS and PTX, as scanners, spreadsheets and people save them."""

import csv
import re
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import numpy as np
import pandas as pd

from ..core.errors import InputError
from ..core.scene import Scene
from .columns import as_colours, as_points, joined
from .limits import check_count

SAMPLE = 1 << 17  # characters, from which the dialect and the columns are told
NAMES = {
    "x": ("x", "e", "east", "easting"),
    "y": ("y", "n", "north", "northing"),
    "z": ("z", "h", "height", "elev", "elevation", "altitude"),
    "r": ("r", "red"),
    "g": ("g", "green"),
    "b": ("b", "blue"),
}


@dataclass(frozen=True)
class Dialect:
    separator: str  # " " stands for any white space
    decimal: str
    thousands: str = ""

    def cells(self, line: str) -> list[str]:
        line = " ".join(line.split()) if self.separator == " " else line
        return [cell.strip() for cell in next(csv.reader([line], delimiter=self.separator, skipinitialspace=True), [])]

    def numbers(self, cells: pd.Series) -> np.ndarray:
        """NaN where a cell is no number in this dialect."""
        text, point = cells.astype(str).str.strip().str.replace("\N{MINUS SIGN}", "-"), re.escape(self.decimal)
        whole = rf"\d+|\d{{1,3}}(?:{re.escape(self.thousands)}\d{{3}})+" if self.thousands else r"\d+"
        fits = text.str.fullmatch(rf"[+-]?(?:(?:{whole})(?:{point}\d*)?|{point}\d+)(?:[eE][+-]?\d+)?", na=False)
        plain = text.where(fits).str.replace(self.thousands, "").str.replace(self.decimal, ".")
        return plain.astype(float).to_numpy()


# In order of preference. 1,234 and 1.234 are fractions unless other rows show that they cannot be.
DIALECTS = [Dialect(separator, decimal) for decimal in ".," for separator in ";\t,| "]
DIALECTS += [Dialect(d.separator, d.decimal, "." if d.decimal == "," else ",") for d in DIALECTS]


def read(path: Path) -> Scene:
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        text = file.read(SAMPLE)
    if "\0" in text:
        raise InputError("it is not UTF-8 text. If it is a table of points, save it as CSV (UTF-8).")
    lines = text.split("\n")[: -1 if len(text) == SAMPLE else None][:400]
    dialect, table = _sniff(lines)
    rows = np.flatnonzero(np.isfinite(table).sum(1) >= 3)
    if not len(rows):
        nan = re.search(r"(?i)\b(nan|inf)\b", text)
        raise InputError(
            "all its points are NaN or infinite." if nan else "it has no rows of three numbers, x, y and z."
        )
    above = [line for line in lines[: rows[0]] if re.search(r"\w", line)]
    claimed = int(above[0]) if len(above) == 1 and re.fullmatch(r"\s*\d{1,30}\s*", above[0]) else 0
    check_count(claimed)
    axes, channels = _columns([dialect.cells(line) for line in above], table[rows])
    first = rows[0] - next((i for i, line in enumerate(lines[: rows[0]][::-1]) if "nan" not in line.lower()), rows[0])
    chunks = pd.read_csv(
        path,
        sep=r"\s+" if dialect.separator == " " else dialect.separator,
        decimal=dialect.decimal,
        thousands=dialect.thousands or None,
        header=None,
        names=range(max(axes + channels) + 1),
        usecols=range(max(axes + channels) + 1),
        skiprows=int(first),
        skipinitialspace=True,
        na_filter=False,
        encoding="utf-8-sig",
        encoding_errors="replace",
        chunksize=500_000,
        low_memory=False,
    )
    with chunks:
        scene = joined([_cloud(chunk, dialect, axes, channels) for chunk in chunks])
    if len(scene.points) < claimed:
        raise InputError(f"it is cut off after {len(scene.points):,} of its {claimed:,} points.")
    return scene


def _sniff(lines: list[str]) -> tuple[Dialect, np.ndarray]:
    """The dialect that finds the most numbers in rows of three or more, and those lines as a table."""
    best, most = (DIALECTS[0], np.empty((0, 3))), 0
    text = "".join(lines)
    for dialect in DIALECTS:
        if (dialect.separator in text or dialect.separator == " ") and dialect.thousands in text:
            cells = pd.DataFrame([dialect.cells(line)[:64] for line in lines], dtype=object)
            table = dialect.numbers(pd.Series(cells.to_numpy().ravel())).reshape(cells.shape)
            counts = np.isfinite(table).sum(1)
            if counts[counts >= 3].sum() > most:
                best, most = (dialect, table), counts[counts >= 3].sum()
    return best


def _columns(above: list[list[str]], table: np.ndarray) -> tuple[list[int], list[int]]:
    """Which columns hold x, y and z, and which the colour: by a header's names, or else by their values."""
    for cells in reversed(above):
        cells = [cell for cell in cells if not re.fullmatch(r"[#/%]+|[(\[].*", cell)]
        words = [re.findall(r"[a-z]+", re.sub(r"[(\[].*", "", cell.lower())) for cell in cells]
        named = {
            key: next(
                (i for name in names for i, cell in enumerate(words) if name in cell and "normal" not in cell), -1
            )
            for key, names in NAMES.items()
        }
        axes, channels = [named[key] for key in "xyz"], [named[key] for key in "rgb"]
        if len(set(axes)) == 3 and 0 <= min(axes) <= max(axes) < table.shape[1]:
            return axes, channels if 0 <= min(channels) <= max(channels) < table.shape[1] else []
    numeric = np.flatnonzero(np.isfinite(table).mean(0) > 0.5).tolist()
    if len(numeric) > 3 and len(table) > 2 and (np.diff(table[:, numeric[0]]) == 1).mean() > 0.9:
        numeric = numeric[1:]  # the points' numbers
    if len(numeric) < 3:
        raise InputError("its rows do not keep x, y and z in the same three columns.")
    is_byte = np.isnan(table) | ((table % 1 == 0) & (table >= 0) & (table <= 255))
    triples = [numeric[start : start + 3] for start in range(3, len(numeric) - 2)]
    coloured = [triple for triple in triples if is_byte[:, triple].all() and np.nanmax(table[:, triple]) > 1]
    return numeric[:3], coloured[-1] if coloured else []


def _cloud(chunk: pd.DataFrame, dialect: Dialect, axes: list[int], channels: list[int]) -> Scene:
    def column(index: int) -> np.ndarray:
        return chunk[index].to_numpy(float) if chunk[index].dtype.kind in "iuf" else dialect.numbers(chunk[index])

    if all(chunk[axis].dtype.kind not in "iuf" for axis in axes[1:]):  # Empty rows and counts are not bad points.
        chunk = chunk[(chunk[axes[1]] != "") | (chunk[axes[2]] != "")]
    points = as_points([column(axis) for axis in axes])
    for axis, values in zip(axes, points.T, strict=True):
        # A footer or a repeated header is skipped. Many such cells are numbers spelled in a way that would be lost.
        odd = chunk[axis][np.isnan(values)].astype(str)
        odd = odd[odd.str.contains(r"\d")]
        if len(odd) > max(2, 0.01 * len(chunk)):
            raise InputError(f"'{odd.iloc[0][:30]}' in column {axis + 1} is not a plain number such as -1234.5.")
    colours = as_colours([np.nan_to_num(column(index)) for index in channels]) if channels else None
    return Scene(points=points, colours=colours)


def read_ptx(path: Path) -> Scene:
    """Each scan is its size, its scanner's frame, a matrix for row vectors, and a row for each ray."""
    scans = []
    with path.open(encoding="utf-8-sig") as file:
        lines = (line.replace(",", ".") for line in file if line.strip())
        while header := list(islice(lines, 10)):
            count = int(header[0]) * int(header[1])
            check_count(count)
            matrix, rows = np.loadtxt(header[6:]).reshape(4, 4), np.loadtxt(islice(lines, count), ndmin=2)
            if len(rows) < count:
                raise InputError(f"it is cut off after {len(rows):,} of a scan's {count:,} points.")
            rows = rows[rows[:, :3].any(1)]  # A ray that hit nothing is written as 0 0 0.
            colours = as_colours(list(rows[:, 4:7].T)) if rows.shape[1] >= 7 else None
            scans.append(Scene(points=rows[:, :3] @ matrix[:3, :3] + matrix[3, :3], colours=colours))
    return joined(scans)
