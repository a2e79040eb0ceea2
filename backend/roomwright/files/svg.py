"""A dimensioned floor plan at 1:50, storey under storey, turned so that the main walls are square to the page."""

import math
from collections.abc import Iterable
from pathlib import Path
from xml.etree.ElementTree import Element, ElementTree, SubElement, indent

import numpy as np
from shapely import Polygon

from ..core.layout import Block, Layout, Point, Wall, turn
from ..core.scene import Scene
from ..parsing.levelling.directions import main_direction
from .plan import draw
from .storeys import storeys

PER_METRE = 100  # The drawing's unit is the centimetre: viewers mangle text that is a fraction of a unit high.
SCALE = 50
MARGIN, OFFSET = 1.3, 0.5  # m: around each storey, and from a wall to its dimension line
INK, PENCIL, BLUE = "#22262b", "#8a9099", "#2f6690"


def write(scene: Scene, path: Path) -> None:
    layout = scene.layout
    heading = main_direction(*np.array([(wall.angle, wall.length) for wall in layout.walls]).reshape(-1, 2).T)
    heading *= abs(heading) > 1e-5
    layout = layout.moved(-heading)
    corners = np.concatenate(
        [[wall.a, wall.b] for wall in layout.walls]
        + [block.corners for block in layout.blocks]
        + [room.outline for room in layout.rooms]
    )
    low, high = corners.min(0) - MARGIN, corners.max(0) + MARGIN
    width, height = max(high[0] - low[0], 7.0), high[1] - low[1] + 0.5
    floors = storeys(layout.moved(0, (-low[0], -high[1] - 0.5, 0)))
    page = np.array([width, height * len(floors) + 0.6]) * PER_METRE
    size = {"width": f"{page[0] * 10 / SCALE:.0f}mm", "height": f"{page[1] * 10 / SCALE:.0f}mm"}
    root = Element("svg", size, xmlns="http://www.w3.org/2000/svg", viewBox=f"0 0 {page[0]:.0f} {page[1]:.0f}")
    root.attrib |= {"font-family": "Helvetica, Arial, sans-serif", "text-anchor": "middle"}
    SubElement(root, "title").text = _printable(path.stem)
    _add(root, "rect", width="100%", height="100%", fill="white")
    for index, (z, storey) in enumerate(floors):
        group = _add(root, "g", id=f"storey-{index + 1}", transform=f"translate(0 {index * height * PER_METRE:.0f})")
        name = f"Storey {index + 1}, floor at {z:.2f} m" if len(floors) > 1 else path.stem
        area = sum(room.area for room in storey.rooms)
        _text(
            group, (0.4, -0.55), f"{name}: {area:.1f} m²" if area else name, 24, text_anchor="start", font_weight="bold"
        )
        _storey(group, storey)
    _legend(root, -page[1] / PER_METRE + 0.45, heading)
    indent(root)
    ElementTree(root).write(path, "utf-8", xml_declaration=True)


def _storey(parent: Element, storey: Layout) -> None:
    plan = draw(storey)
    group = _add(parent, "g", class_="rooms", fill="#f6f2ea", fill_rule="evenodd")
    for space in plan.spaces:
        _add(group, "path", d=_area(space.shape))
    group = _add(parent, "g", class_="furniture", fill="white", stroke=PENCIL, stroke_width=0.8)
    for block in sorted(storey.blocks, key=lambda block: block.base[2] + block.size[2] * (block.kind != "chair")):
        _block(group, block)
    group = _add(parent, "g", class_="doors", fill="none", stroke=INK)
    for arc in plan.doors:
        radius = f"{math.dist(arc.hinge, arc.tip) * PER_METRE:.1f}"
        swing = f"M{_xy(arc.tip)} A{radius},{radius} 0 0 {int(not arc.anticlockwise)} {_xy(arc.latch)}"
        _add(group, "path", d=_line([arc.hinge, arc.tip]), stroke_width=2.2)
        _add(group, "path", d=swing, stroke_width=0.6)
    group = _add(parent, "g", class_="windows", fill="#e3f0f7", stroke=INK, stroke_width=0.8)
    for outline in plan.windows:
        _add(group, "path", d=_line(outline) + "Z")
    group = _add(parent, "g", class_="walls", fill=INK, fill_rule="evenodd")
    for shape in plan.walls:
        _add(group, "path", d=_area(shape))
    group = _add(parent, "g", class_="labels", fill=INK)
    for space in plan.spaces:
        size = 15 if space.shape.area > 4 else 11
        for row, line in enumerate(space.label):
            at = space.label_at[0], space.label_at[1] - (row - (len(space.label) - 1) / 2) * size * 1.15 / PER_METRE
            _text(group, at, line, size * (0.85 if row else 1), font_weight="normal" if row else "bold")
    group = _add(parent, "g", class_="dimensions", fill=BLUE)
    for a, b in plan.dimensions:
        _dimension(group, Wall(0, a, b))


def _block(parent: Element, block: Block) -> None:
    """Its footprint, with a few strokes that tell its kind and its front."""
    width, depth, _ = block.size
    group = _add(parent, "g", transform=f"translate({_xy(block.base[:2])}) rotate({-math.degrees(block.angle):.2f})")
    SubElement(group, "title").text = _printable(block.name or block.kind or "block")

    def box(left: float, front: float, right: float, back: float, rounding: float = 0.02) -> None:
        """From -1 to 1 across the block."""
        sizes = (
            np.array([left * width, -back * depth, (right - left) * width, (back - front) * depth, 2 * rounding]) / 2
        )
        _add(group, "rect", **dict(zip(("x", "y", "width", "height", "rx"), (sizes * PER_METRE).round(1), strict=True)))

    box(-1, -1, 1, 1, 0.12 if block.kind in ("stool", "toilet") else 0.03)
    if block.kind == "bed":
        box(-1, -1, 1, 0.45)
        for left, right in ((-0.85, -0.08), (0.08, 0.85)) if width > 1.2 else ((-0.7, 0.7),):
            box(left, 0.55, right, 0.88, 0.06)
    elif block.kind in ("sofa", "armchair"):
        box(-1 + 0.3 / max(width, 0.6), -1, 1 - 0.3 / max(width, 0.6), 1 - 0.44 / max(depth, 0.5), 0.04)
    elif block.kind in ("chair", "toilet"):
        box(-1, 0.72 if block.kind == "chair" else 0.45, 1, 1)
    elif block.kind in ("bath", "washbasin"):
        box(-0.8, -0.75, 0.8, 0.7, 0.18)
    elif block.kind == "stove":
        for x, y in ((-0.7, -0.7), (0.1, -0.7), (-0.7, 0.1), (0.1, 0.1)):
            box(x, y, x + 0.6, y + 0.6, 1)
    elif block.kind in ("cabinet", "wardrobe", "fridge", "nightstand", "bookcase"):
        box(-1, -1, 1, -0.85, 0)


def _dimension(parent: Element, side: Wall) -> None:
    strokes = [[side.at(-0.08, -OFFSET), side.at(side.length + 0.08, -OFFSET)]]
    for end in (0, side.length):
        strokes.append([side.at(end, -0.12), side.at(end, -OFFSET - 0.08)])
        strokes.append([side.at(end - 0.05, -OFFSET - 0.05), side.at(end + 0.05, -OFFSET + 0.05)])
    _add(parent, "path", d=" ".join(map(_line, strokes)), stroke=BLUE, stroke_width=0.8, fill="none")
    at, reading = side.at(side.length / 2, -OFFSET - 0.13), (math.degrees(side.angle) + 89) % 180 - 89
    _text(parent, at, f"{side.length:.2f}", 15, transform=f"rotate({-reading:.1f} {_xy(at)})")


def _legend(parent: Element, y: float, heading: float) -> None:
    """A scale bar, and the way that the scene's +Y points on the page."""
    for metre in range(3):
        corners = [(0.4 + metre, y), (1.4 + metre, y), (1.4 + metre, y - 0.06), (0.4 + metre, y - 0.06)]
        _add(parent, "path", d=_line(corners) + "Z", fill="white" if metre % 2 else INK, stroke=INK, stroke_width=0.8)
    for metre in range(4):
        _text(parent, (0.4 + metre, y + 0.14), f"{metre} m" if metre == 3 else str(metre), 12)
    _text(parent, (3.9, y), f"1:{SCALE}, metres", 14, text_anchor="start")
    arrow = np.array([(0, 0.22), (-0.08, -0.14), (0, -0.07), (0.08, -0.14)]) @ turn(heading) + (5.6, y)
    _add(parent, "path", d=_line(arrow) + "Z", fill=INK)
    _text(parent, (6.0, y), "+Y", 14)


def _add(parent: Element, tag: str, **attributes: object) -> Element:
    return SubElement(parent, tag, {key.strip("_").replace("_", "-"): str(value) for key, value in attributes.items()})


def _text(parent: Element, at: Point, words: str, size: float, **attributes: object) -> None:
    x, y = _xy(at).split(",")
    _add(parent, "text", x=x, y=y, dy="0.35em", font_size=f"{size:g}", **attributes).text = _printable(words)


def _printable(words: str) -> str:
    """XML has no escape for control characters."""
    return "".join(character if character.isprintable() else " " for character in words)


def _xy(point: Point | np.ndarray) -> str:
    return f"{point[0] * PER_METRE:.1f},{-point[1] * PER_METRE:.1f}"


def _line(points: Iterable[Point]) -> str:
    return "M" + " L".join(map(_xy, points))


def _area(shape: Polygon) -> str:
    return " ".join(_line(ring.coords[:-1]) + "Z" for ring in (shape.exterior, *shape.interiors))
