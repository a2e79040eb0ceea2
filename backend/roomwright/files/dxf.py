"""A floor plan for CAD, through ezdxf: metres, the scene's own coordinates, and a set of layers for each storey."""

import math
import re
from pathlib import Path

import ezdxf
from ezdxf.enums import TextEntityAlignment
from ezdxf.layouts import Modelspace

from ..core.layout import Layout, Point
from ..core.scene import Scene
from .plan import draw
from .storeys import storeys

LAYERS = {"WALLS": 7, "DOORS": 30, "WINDOWS": 4, "ROOMS": 8, "FURNITURE": 9, "LABELS": 7, "DIMENSIONS": 5}  # colours
DIMENSIONS = {"dimtxt": 0.15, "dimtsz": 0.05, "dimexo": 0.1, "dimexe": 0.08, "dimgap": 0.04, "dimtad": 1, "dimdec": 2}


def write(scene: Scene, path: Path) -> None:
    document = ezdxf.new("R2013", units=ezdxf.units.M)
    document.dimstyles.add("PLAN", dxfattribs=DIMENSIONS | {"dimlfac": 1, "dimzin": 0, "dimdsep": ord(".")})
    floors = storeys(scene.layout)
    for index, (z, storey) in enumerate(floors):
        prefix = f"STOREY{index + 1}-" if len(floors) > 1 else ""
        for name, colour in LAYERS.items():
            document.layers.add(prefix + name, color=colour)
        _storey(document.modelspace(), storey, z, prefix)
    xs, ys = zip(*[wall.a for wall in scene.layout.walls] or [(0, 0)], strict=True)
    centre = (min(xs) + max(xs)) / 2, (min(ys) + max(ys)) / 2
    document.set_modelspace_vport(max(max(xs) - min(xs), max(ys) - min(ys)) + 4, centre)
    document.saveas(path)


def _storey(space: Modelspace, storey: Layout, z: float, prefix: str) -> None:
    def outline(points: list[Point] | tuple[Point, ...], layer: str) -> None:
        space.add_lwpolyline(points, close=True, dxfattribs={"layer": prefix + layer, "elevation": z})

    def label(words: str, at: tuple[float, ...], height: float, layer: str) -> None:
        # In TEXT, %% and \U+ start codes, a caret a control character, and %< a field.
        plain = re.sub(r"[\\^]|%(?=[%<])", "_", "".join(c if c.isprintable() else " " for c in words))
        text = space.add_text(plain, height=height, dxfattribs={"layer": prefix + layer})
        text.set_placement((*at[:2], z), align=TextEntityAlignment.MIDDLE_CENTER)

    plan = draw(storey)
    for shapes, layer in ((plan.walls, "WALLS"), ([room.shape for room in plan.spaces], "ROOMS")):
        for ring in (ring for shape in shapes for ring in (shape.exterior, *shape.interiors)):
            outline(ring.coords[:-1], layer)
    for window in plan.windows:
        outline(window, "WINDOWS")
    for arc in plan.doors:
        angles = [math.degrees(math.atan2(y - arc.hinge[1], x - arc.hinge[0])) for x, y in (arc.tip, arc.latch)]
        start, end = angles if arc.anticlockwise else angles[::-1]
        space.add_line((*arc.hinge, z), (*arc.tip, z), {"layer": prefix + "DOORS"})
        space.add_arc(
            (*arc.hinge, z), math.dist(arc.hinge, arc.tip), start, end, dxfattribs={"layer": prefix + "DOORS"}
        )
    for block in storey.blocks:
        outline(block.corners.tolist(), "FURNITURE")
        label(block.name or block.kind, block.base, 0.07, "FURNITURE")
    for room in plan.spaces:
        for row, line in enumerate(room.label):
            label(line, (room.label_at[0], room.label_at[1] + 0.18 * (1 - row)), 0.12, "LABELS")
    for a, b in plan.dimensions:
        a, b, offset = (a, b, -0.5) if a < b else (b, a, 0.5)  # Text reads from left to right.
        space.add_aligned_dim(a, b, offset, dimstyle="PLAN", dxfattribs={"layer": prefix + "DIMENSIONS"}).render()
