"""Layouts as text: SceneScript's commands, and SpatialLM's spelling of the same four."""

import re
from collections.abc import Iterator
from pathlib import Path

from ..core.blocks import kind_of
from ..core.errors import InputError
from ..core.layout import KINDS, Block, Layout, Opening, Wall
from ..core.scene import Scene
from .checks import checked
from .floors import with_rooms

POSITION = ("position_x", "position_y", "position_z")
OPENING = ("wall0_id", *POSITION, "width", "height")
FIELDS = {  # in the order of SpatialLM's arguments
    "wall": ("a_x", "a_y", "a_z", "b_x", "b_y", "b_z", "height", "thickness"),
    "door": OPENING,
    "window": OPENING,
    "bbox": ("class", *POSITION, "angle_z", "scale_x", "scale_y", "scale_z"),
}
SCENESCRIPT = re.compile(r"make_(\w+)\s*(?:[,;\t](.*))?", re.IGNORECASE)
SPATIALLM = re.compile(r"[a-z]+_(\d+)\s*=\s*([a-z]+)\s*\((.*)\)", re.IGNORECASE)

Command = tuple[str, dict[str, str]]


def read(path: Path) -> Scene:
    """A layout in either language. A .txt file that starts with no command is a table of points."""
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        start = file.read(4096)
        if not re.search(r"(?im)^\W*(make_|[a-z]+_\d+\s*=\s*[a-z]+\s*\()", start):
            from . import tables

            return tables.read(path)
        return from_text(start + file.read())


def from_text(text: str) -> Scene:
    commands = []
    for number, line in enumerate(map(str.strip, text.splitlines()), 1):
        if line and not line.startswith("#"):
            commands.append((number, *_command(line, number)))
    walls: dict[int, Wall] = {}
    openings: list[Opening] = []
    blocks: list[Block] = []
    for number, name, fields in sorted(commands, key=lambda command: command[1] != "wall"):
        try:
            if name == "wall":
                wall = _wall(fields)
                if walls.setdefault(wall.id, wall) is not wall:
                    raise ValueError(f"repeats the id {wall.id}")
            elif name in ("door", "window"):
                openings.append(_opening(name, fields, len(openings), walls))
            elif name == "bbox":
                blocks.append(_block(fields, len(blocks)))
        except ValueError as error:
            raise InputError(f"the {name} on line {number} {error}.") from error
    unknown = sorted({name for _, name, _ in commands} - set(FIELDS))
    notes = (f"Skipped the unknown commands: {', '.join(unknown)}.",) if unknown else ()
    return Scene(with_rooms(checked(Layout(tuple(walls.values()), tuple(openings), tuple(blocks)))), notes=notes)


def _command(line: str, number: int) -> Command:
    if match := SCENESCRIPT.fullmatch(line):
        pairs = [field.partition("=") for field in re.split(r"[,;\t]", match[2] or "") if field.strip()]
        if all(equals for _, equals, _ in pairs):
            return match[1].lower(), {key.strip().lower(): value.strip() for key, _, value in pairs}
    elif match := SPATIALLM.fullmatch(line):
        name, values = match[2].lower(), [value.strip().removeprefix("wall_") for value in match[3].split(",")]
        if name not in FIELDS or len(values) == len(FIELDS[name]):
            return name, dict(zip(FIELDS.get(name, ()), values, strict=False)) | {"id": match[1]}
    raise InputError(f"line {number} is not a SceneScript or SpatialLM command: '{line[:60]}'.")


def _numbers(fields: dict[str, str], *keys: str) -> Iterator[float]:
    for key in keys:
        if key not in fields:
            raise ValueError(f"has no {key}")
        if not re.fullmatch(r"[+-]?(\d{1,20}\.?\d*|\.\d+)([eE][+-]?\d{1,2})?", fields[key]):
            raise ValueError(f"has {key}={fields[key][:20]}, which is not a number")
        yield float(fields[key])


def _wall(fields: dict[str, str]) -> Wall:
    id, ax, ay, z, bx, by, _, height, thickness = _numbers({"thickness": "0"} | fields, "id", *FIELDS["wall"])
    return Wall(int(id), (ax, ay), (bx, by), z, height, thickness)


def _opening(name: str, fields: dict[str, str], id: int, walls: dict[int, Wall]) -> Opening:
    if "wall_id" in fields:
        fields = {"wall0_id": fields["wall_id"]} | fields
    host, x, y, z, width, height = _numbers(fields, *OPENING)
    if (wall := walls.get(int(host))) is None:
        raise ValueError(f"names wall {int(host)}, and there is no such wall")
    along, sill = float(wall.local((x, y))[0]), round(z - height / 2 - wall.z, 6)
    # Rounding in the text must not leave a door a sliver of a threshold.
    return Opening(id, "door" if name == "door" else "window", wall.id, along, sill * (abs(sill) > 1e-3), width, height)


def _block(fields: dict[str, str], id: int) -> Block:
    x, y, z, angle, width, depth, height = _numbers(fields, *FIELDS["bbox"][1:])
    label = fields.get("class", "")
    kind = kind_of(label) if kind_of(label) in KINDS else ""
    return Block(id, kind, (x, y, z - height / 2), (width, depth, height), angle, "" if label == kind else label)


def _commands(layout: Layout) -> Iterator[tuple[str, int, dict[str, str]]]:
    """Each primitive's command, its number among those of that command, and its fields."""

    def fields(name: str, *values: float | str) -> dict[str, str]:
        texts = (value if isinstance(value, str) else repr(round(float(value), 4) + 0.0) for value in values)
        return dict(zip(FIELDS[name], texts, strict=True))

    walls = {wall.id: wall for wall in layout.walls}
    for w in layout.walls:
        yield "wall", w.id, fields("wall", *w.a, w.z, *w.b, w.z, w.height, w.thickness)
    for kind in ("door", "window"):
        for index, o in enumerate(o for o in layout.openings if o.kind == kind and o.wall in walls):
            centre = *walls[o.wall].at(o.along), walls[o.wall].z + o.sill + o.height / 2
            yield kind, index, fields(kind, str(o.wall), *centre, o.width, o.height)
    for index, b in enumerate(layout.blocks):
        centre = *b.base[:2], b.base[2] + b.size[2] / 2
        yield "bbox", index, fields("bbox", b.kind or "unknown", *centre, b.angle, *b.size)


def to_scenescript(layout: Layout) -> str:
    largest = max([len(layout.openings), 999, *(wall.id for wall in layout.walls)])
    step, lines = 10 ** len(str(largest)), []  # Ids stay distinct in a layout of more than 1,000 walls.
    for name, index, fields in _commands(layout):
        if "wall0_id" in fields:
            fields = {"wall0_id": fields["wall0_id"], "wall1_id": fields["wall0_id"]} | fields
        pairs = ", ".join(f"{key}={value}" for key, value in fields.items())
        lines.append(f"make_{name}, id={index + step * list(FIELDS).index(name)}, {pairs}\n")
    return "".join(lines)


def to_spatiallm(layout: Layout) -> str:
    lines = []
    for name, index, fields in _commands(layout):
        values = (f"wall_{value}" if key == "wall0_id" else value for key, value in fields.items())
        lines.append(f"{name}_{index}={name.title()}({','.join(values)})\n")
    return "".join(lines)


def write_scenescript(scene: Scene, path: Path) -> None:
    path.write_text(to_scenescript(scene.layout), encoding="utf-8")


def write_spatiallm(scene: Scene, path: Path) -> None:
    path.write_text(to_spatiallm(scene.layout), encoding="utf-8")
