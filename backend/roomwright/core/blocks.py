"""Tells blocks from other meshes, and what a name says of its object."""

import math
import re
from dataclasses import replace

import numpy as np

from .layout import KINDS, Block, turn
from .scene import Part, Scene

SHORTEST, LONGEST = 0.1, 3.5  # m: a block's sides
MOST_FACES = 3072  # a cube subdivided four times
STRUCTURE = ("wall", "floor", "ceiling", "door", "window", "frame", "glass", "roof", "slab", "column", "beam")
OTHER_NAMES = {
    "couch": "sofa",
    "settee": "sofa",
    "closet": "wardrobe",
    "bedside": "nightstand",
    "bookshelf": "bookcase",
    "shelf": "bookcase",
    "shelves": "bookcase",
    "refrigerator": "fridge",
    "cooker": "stove",
    "oven": "stove",
    "sink": "washbasin",
    "basin": "washbasin",
    "bathtub": "bath",
    "tub": "bath",
    "wc": "toilet",
    "cupboard": "cabinet",
    "dresser": "cabinet",
    "sideboard": "cabinet",
}


def kind_of(name: str) -> str:
    """The furniture kind or building element that a name such as "DiningChair.007" stands for, or ""."""
    words = [word.lower() for word in re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])", name.split(" with ")[0])]
    if "bedside" in words:
        return "nightstand"
    for at in reversed(range(len(words))):  # The last noun is the thing: a "wall cabinet" is a cabinet.
        for word in ("".join(words[at - 1 : at + 1]), words[at], words[at].removesuffix("s")):
            if (kind := OTHER_NAMES.get(word, word)) in KINDS + STRUCTURE:
                return kind
    return ""


def as_block(part: Part, id: int) -> Block | None:
    """The upright cuboid that `part` is, whatever its size, or None. Its front is the side nearest its local -Y."""
    if len(part.mesh.faces) > MOST_FACES:
        return None
    corners = part.placed().vertices[part.mesh.faces]  # (faces, 3, 3)
    origin = corners[0, 0]
    corners = corners - origin
    normals = np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])
    x, y, _ = normals[np.hypot(*normals[:, :2].T).argmax()]
    back = part.pose[:2, 1] if np.hypot(*part.pose[:2, 1]) > abs(part.pose[2, 1]) else part.pose[:2, 2]
    wanted = math.atan2(-back[0], back[1])
    angle = wanted + math.remainder(math.atan2(y, x) - wanted, math.pi / 2) if x or y else wanted
    corners[..., :2] = corners[..., :2] @ turn(angle)
    low, high = corners.min((0, 1)), corners.max((0, 1))
    width, depth, height = size = high - low
    slack = 1e-3 + 2e-3 * size.max()
    on_a_side = (np.abs(corners - low).max(1) < slack) | (np.abs(corners - high).max(1) < slack)
    without_underside = width * depth + 2 * height * (width + depth)
    if not on_a_side.any(1).all() or np.linalg.norm(normals, axis=1).sum() / 2 < 0.98 * without_underside:
        return None
    base = origin + np.append(turn(angle) @ (low + high)[:2] / 2, low[2])
    return Block(id, part.kind, tuple(base.tolist()), tuple(size.tolist()), angle, part.name)


def with_blocks(scene: Scene) -> Scene:
    """The scene with each part that is a block moved into its layout. Walls, doors and the like stay meshes."""
    blocks, parts, notes = list(scene.layout.blocks), [], list(scene.notes)
    first = max((block.id for block in blocks), default=-1) + 1 - len(blocks)
    for part in scene.parts:
        block = None if part.kind in STRUCTURE else as_block(part, first + len(blocks))
        # A flattened box that is named as furniture is a block too, so that Refine can refuse it by name.
        if block and (_fits(block) or (block.kind and len(part.mesh.faces) >= 12 and min(block.size) < 1e-4)):
            blocks.append(block)
            continue
        if block and block.kind and part.name.startswith(block.kind):
            notes.append(f"'{part.name}' is not a block: its sides must be {SHORTEST} to {LONGEST} m.")
        parts.append(part)
    return replace(scene, layout=replace(scene.layout, blocks=tuple(blocks)), parts=tuple(parts), notes=tuple(notes))


def _fits(block: Block) -> bool:
    return min(block.size) > SHORTEST - 1e-4 and max(block.size) < LONGEST + 1e-4
