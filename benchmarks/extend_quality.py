"""The quality of Extend. `scores` and `large` need ../shared, for its test data and its scorer."""

import json
import runpy
import tempfile
from collections import defaultdict
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import numpy as np
import shapely
import typer

import roomwright
from roomwright import pictures
from roomwright.core.layout import Layout, Region
from roomwright.core.meshes import layout_parts
from roomwright.core.reroll import clear
from roomwright.core.scene import Scene
from roomwright.extending.shapes import bodies, pieces
from roomwright.extending.vacancies import open_leaves
from roomwright.refining.job import refine
from roomwright.rooms import floor_shape
from roomwright.synthetic.furnishing import furnish
from roomwright.synthetic.plans import make_plan

SHARED = Path(__file__).resolve().parents[2] / "shared"
NEEDS = {"bedroom": "bed", "kitchen": "stove", "bathroom": "toilet", "living": "sofa", "dining": "table"}
NEEDS |= {"study": "desk", "office": "desk", "meeting": "table"}

app = typer.Typer(help=__doc__)


def scorer() -> Callable[..., dict[str, float]]:
    return runpy.run_path(str(SHARED / "tools" / "score_scene.py"))["measure"]


def show(name: str, rows: list[dict[str, float]]) -> None:
    print(name, json.dumps({key: round(float(np.mean([row[key] for row in rows])), 3) for key in rows[0]}), flush=True)


@app.command()
def scores(seeds: int = 5, level: str = "detail", homes: bool = True, nothing: bool = True) -> None:
    """Means by score_scene.py, for each test home and for 20 x 14 m from nothing."""
    measure = scorer()
    with tempfile.TemporaryDirectory() as folder:
        out, every = Path(folder) / "new.ply", []

        def scored(source: Path | None, region: str, seed: int) -> dict[str, float]:
            stats = roomwright.extend(source, [float(x) for x in region.split(",")], out, seed=seed, level=level).stats
            figures = measure("extend", out, source.parent) if source else measure("rooms", out, region)
            return figures | {key: stats[key] for key in ("repaired_walls", "added_doors")}

        for home in sorted((SHARED / "data" / "homes").iterdir()) if homes else ():
            every += [scored(home / "half.ply", (home / "region.txt").read_text(), seed) for seed in range(seeds)]
            show(home.name, every[-seeds:])
        if homes:
            show("all homes", every)
        if nothing:
            show("20 x 14 m", [scored(None, "0,0,20,14", seed) for seed in range(seeds)])


@app.command()
def large(width: float = 90, depth: float = 45, seed: int = 0, style: str = "home") -> None:
    """One large building: its scores, and how many of its rooms a person 45 cm wide cannot reach."""
    with tempfile.TemporaryDirectory() as folder:
        result = roomwright.extend(None, (0, 0, width, depth), Path(folder) / "new.ply", seed=seed, style=style)
        figures = scorer()("rooms", Path(folder) / "new.ply", f"0,0,{width},{depth}")
    show(f"{width:g} x {depth:g} m", [result.stats | figures | {"unreached_rooms": unreached(result.layout)}])


def unreached(layout: Layout) -> int:
    """From the exact shapes. The scorer's points thin out in a large building, and leave holes in its floors."""
    walls, floors = {wall.id: wall for wall in layout.walls}, [floor_shape(room) for room in layout.rooms]
    doors = [(walls[opening.wall], opening) for opening in layout.openings if opening.kind == "door"]
    ways = [replace(w, a=w.at(o.along - o.width / 2 + 0.03), b=w.at(o.along + o.width / 2 - 0.03)) for w, o in doors]
    solid = shapely.union_all(bodies(layout.walls)) - shapely.union_all(bodies(ways, 0.01))
    things = [solid, *open_leaves(layout).geometries, *(shapely.Polygon(block.corners) for block in layout.blocks)]
    free = (shapely.union_all(floors).buffer(0.01) - shapely.union_all(things)).buffer(-0.225)
    return int((~shapely.intersects(max(pieces(free), key=lambda part: part.area), floors)).sum())


@app.command()
def rooms(seeds: int = 5) -> None:
    """How much the repair does in 20 x 14 m from nothing, and how many rooms hold what they are for."""
    for style in ("home", "office"):
        results = [roomwright.extend(None, (0, 0, 20, 14), seed=s, style=style, level="blocks") for s in range(seeds)]
        show(style, [result.stats for result in results])
        suited = defaultdict(list)
        for layout in (result.layout for result in results):
            for room in (room for room in layout.rooms if room.purpose in NEEDS):
                inside = (b.kind for b in layout.blocks if shapely.contains_xy(floor_shape(room), *b.base[:2]))
                suited[room.purpose].append(NEEDS[room.purpose] in inside)
        print(" ", ", ".join(f"{key} with a {NEEDS[key]}: {sum(each)} of {len(each)}" for key, each in suited.items()))


@app.command("pictures")
def draw(folder: Path = Path("docs/images")) -> None:
    """The first seeds, unselected: from nothing, at eye level, and beside half a generated home."""
    made = [roomwright.extend(None, (0, 0, 14, 10), seed=s, style="home" if s < 4 else "office") for s in range(6)]
    above = [pictures.render(scene, "above", (480, 350)) for scene in made]
    pictures.sheet(above, 3).save(folder / "extend-seeds.jpg", quality=85)
    pictures.sheet([from_a_corner(scene) for scene in made], 3).save(folder / "extend-eye-level.jpg", quality=85)

    rng = np.random.default_rng(0)
    half = clear(furnish(make_plan(rng, regular=True, size=(12.0, 8.0)), rng), Region.between(6, -1, 13, 9))
    old = Scene(parts=layout_parts(half, blocks=False) + refine(Scene(half)).parts)
    grown = [roomwright.extend(old, (6, -0.4, 13, 8.4), seed=seed) for seed in range(3)]
    scenes = [old.parts, *(old.parts + pictures.visible_parts(new) for new in grown)]
    views = [pictures.render(parts, "above", (560, 360)) for parts in scenes]
    pictures.sheet(views, 2).save(folder / "extend-half.jpg", quality=85)


def from_a_corner(scene: Scene) -> "pictures.Image.Image":
    """The largest room, seen from near its first corner."""
    layout: Layout = scene.layout
    floor = floor_shape(max(layout.rooms, key=lambda room: room.area))
    eye = np.array(floor.buffer(-0.8).exterior.coords[0])
    x, y = np.array(floor.centroid.coords[0]) - eye
    return pictures.render(scene, "eye", (480, 320), float(np.arctan2(y, x)), eye=(eye[0], eye[1], 1.6))


if __name__ == "__main__":
    app()
