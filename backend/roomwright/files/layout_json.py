"""A layout as JSON: the one format that keeps everything, rooms and their purposes included."""

import json
from pathlib import Path

from ..core.errors import InputError
from ..core.records import layout_from, layout_record
from ..core.scene import Scene
from .checks import checked
from .floors import with_rooms

FORMAT, VERSION = "roomwright-layout", 1


def read(path: Path) -> Scene:
    record = json.loads(path.read_bytes())
    if not isinstance(record, dict) or record.get("format") != FORMAT:
        raise InputError(f'it is not a layout: it has no "format": "{FORMAT}".')
    if record.get("version") != VERSION:
        raise InputError(f"it is of version {record.get('version')!r:.20}, and this Roomwright reads {VERSION}.")
    try:
        layout = layout_from({name: [] for name in ("walls", "openings", "blocks", "rooms")} | record)
    except (KeyError, TypeError, ValueError) as error:
        raise InputError(f"a field is unknown, missing or of the wrong type ({error!s:.100}).") from error
    layout = checked(layout)
    return Scene(layout if "rooms" in record else with_rooms(layout))


def write(scene: Scene, path: Path) -> None:
    record = layout_record(scene.layout)
    walls = {wall.id for wall in scene.layout.walls}
    record["openings"] = [opening for opening in record["openings"] if opening["wall"] in walls]
    head = {"format": FORMAT, "version": VERSION, "unit": "m", "up": "z", "notes": scene.notes}
    text = json.dumps(head | record, indent=1, ensure_ascii=False, default=lambda number: number.item())
    path.write_text(text + "\n", encoding="utf-8")
