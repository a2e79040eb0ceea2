"""Refine: the selected blocks become furniture, or a coarse mesh gets detail."""

import math
from collections import Counter
from functools import partial
from typing import Any

import bpy
import numpy as np
from bpy.types import Object
from mathutils import Matrix

from ..core.blocks import with_blocks
from ..core.errors import InputError
from ..core.layout import USUAL_SIZE, Block, Layout
from ..core.messages import Message
from ..core.scene import Scene
from ..link import jobs, preferences
from ..scene import arrival, objects, reading
from ..scene.objects import FRONTS, role
from ..scene.pieces import all_pieces, own_block, take_over, tie
from ..scene.properties import RefineOptions
from .running import JobOperator

REACH = 8.0  # m around the blocks, in which other meshes are sent as their surroundings

Target = tuple[int, Block, Matrix]  # an object's session id, its block, and its matrix when the job began


def _is_block(obj: Object) -> bool:
    if role(obj) != "NONE" or obj.type != "MESH":
        return role(obj) in ("BLOCK", "PIECE")
    part = reading.part_of(obj)
    return bool(len(part.mesh.faces) and with_blocks(Scene(parts=(part,))).layout.blocks)


def _arrive_pieces(targets: list[Target], answer: Message) -> jobs.Steps:
    result, meshes, made = arrival.result_of(answer.scene), arrival.Meshes(), {}
    guessed = {block.id: block for block in result.layout.blocks}
    with arrival.staged("Furniture") as collection:
        for part in result.parts:
            made[part.block] = arrival.new_part(part, "PIECE", collection, meshes)
            yield
        present, filling = objects.by_uid(), {piece.roomwright.block: piece for piece in all_pieces()}
        users, filled = Counter(piece.roomwright.block for piece in all_pieces()), []
        for uid, block, then in targets:
            if (source := present.get(uid)) and source.visible_get():
                new = made[block.id]
                objects.place(new, source.matrix_world @ then.inverted_safe() @ new.matrix_world)
                old, cube = (
                    (source, own_block(source, users)) if role(source) == "PIECE" else (filling.get(source), source)
                )
                if block.id in guessed:
                    quarters = round((guessed[block.id].angle - block.angle) / (math.pi / 2))
                    cube.roomwright.front = FRONTS[(FRONTS.index(cube.roomwright.front) + quarters) % 4]
                    cube.roomwright.kind = guessed[block.id].kind
                if old:
                    take_over(old, new)
                else:
                    new.parent, matrix = cube.parent, made.pop(block.id).matrix_world.copy()
                    objects.place(new, matrix)
                    objects.pin(new, objects.pinned(cube))
                filled.append((old or new, cube))
        if not filled:
            raise InputError("The blocks were deleted or hidden while the job ran, so nothing was added.")
        objects.remove(made.values())
        if collection.objects:
            arrival.enter(collection)
        for piece, cube in filled:
            cube.roomwright.version, cube.roomwright.role = objects.FORMAT, "BLOCK"
            tie(piece, cube, cube.matrix_world)
            objects.hide(cube, True)
            objects.hide(piece, False)
            piece.select_set(True)
        bpy.context.view_layer.objects.active = filled[0][0]


def _arrive_detail(sources: list[int], answer: Message) -> jobs.Steps:
    with arrival.staged("Detail") as collection:
        yield from arrival.add_furniture(arrival.result_of(answer.scene), collection)
        arrival.enter(collection)
        present = objects.by_uid()
        for obj in (present[uid] for uid in sources if uid in present and present[uid].visible_get()):
            objects.hide(obj, True)


def _detail_job(selected: list[Object], fields: dict[str, Any]) -> jobs.Job:
    coarse = {obj for obj in selected if role(obj) in ("NONE", "MESH", "BLOCK")}
    if not (parts := reading.geometry(coarse.__contains__).parts):
        raise InputError("Select blocks to turn into furniture, or a coarse mesh to add detail to.")
    sources = [obj.session_uid for obj in coarse if obj.type not in ("CAMERA", "LIGHT")]
    return jobs.Job(Message("refine", fields=fields, scene=Scene(parts=parts)), partial(_arrive_detail, sources))


def _pieces_job(cubes: list[Object], shown: list[Object], fields: dict[str, Any]) -> jobs.Job:
    targets: list[Target] = []
    wanted = set(cubes)
    for obj in (obj for obj in cubes if obj.roomwright.block not in wanted):
        if not (block := reading.block_of(obj, len(targets))):
            raise InputError(f"'{obj.name}' is not an upright box. Stand it upright, or leave it out.")
        targets.append((obj.session_uid, block, obj.matrix_world.copy()))
    blocks = tuple(block for _, block, _ in targets)
    others = [obj for obj in shown if obj not in wanted]
    read, places = reading.structure(others), np.array([block.base[:2] for block in blocks])
    read.layout = Layout(read.layout.walls, read.layout.openings, blocks, read.layout.rooms)
    scene = reading.surroundings(read, others, np.array([places.min(0) - REACH, places.max(0) + REACH]))
    return jobs.Job(Message("refine", fields=fields, scene=scene), partial(_arrive_pieces, targets))


class Refine(JobOperator, RefineOptions, bpy.types.Operator):
    """Turn the selected blocks into furniture, or add detail to a selection without blocks. The originals are hidden"""

    bl_idname = "roomwright.refine"
    bl_label = "Refine"

    def job(self, context: bpy.types.Context) -> jobs.Job:
        settings, shown = context.scene.roomwright.refine, reading.visible()
        fields = {name: self.option(name, settings) for name in ("seed", "style", "triangles", "strength")}
        fields["triangles"] = fields["triangles"] or None
        selected = [obj for obj in shown if obj.select_get()]
        chosen = selected or [obj for obj in shown if role(obj) == "BLOCK" or reading.kind_of(obj.name) in USUAL_SIZE]
        cubes = [obj for obj in chosen if _is_block(obj) and (selected or role(obj) != "PIECE")]
        if not cubes or fields["style"] in preferences.styles("freeform"):
            return _detail_job(selected, fields | {"triangles": self.option("mesh_triangles", settings) or None})
        return _pieces_job(cubes, shown, fields)

    def invoke(self, context: bpy.types.Context, event: bpy.types.Event) -> set[str]:
        if any(role(obj) == "PIECE" for obj in context.selected_objects):
            context.scene.roomwright.refine.seed += 1  # Otherwise the button would seem to do nothing.
        return super().invoke(context, event)


classes = (Refine,)
