"""Extend, and what follows it: re-roll, keep, discard and pin."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any, ClassVar

import bpy
import numpy as np
from bpy.props import BoolProperty, FloatProperty, FloatVectorProperty
from bpy.types import Object

from ..core import reroll
from ..core.errors import InputError
from ..core.layout import Layout, Region
from ..core.messages import Message
from ..core.nearby import encloses
from ..link import jobs, preferences
from ..scene import arrival, drafts, objects, reading, rebuilding
from ..scene.objects import role
from ..scene.properties import ExtendOptions
from .running import JobOperator, idle

REACH = 12.0  # m around the region, in which the artist's meshes are sent
SORTS = ("walls", "openings", "blocks", "rooms")
OPTIONS = ("seed", "style", "level", "density", "open_edges", "triangles")


@dataclass(frozen=True)
class Clearing:
    """What a request made of the scene. Objects go by session id."""

    layout: Layout  # as sent
    walls: dict[int, int]  # the objects of the walls that were sent unchanged
    replaced: set[int]
    remains: Layout  # the parts of the replaced primitives that stay


def _clear(read: reading.Reading, loose: set[Object], region: Region | None, furnishing: bool) -> Clearing:
    """Takes the unpinned primitives out of the region. Rooms that are still empty stay, if they are to be furnished."""
    held = {sort: getattr(read, sort) for sort in SORTS}
    free = {sort: [item for item in getattr(read.layout, sort) if held[sort][item.id] in loose] for sort in SORTS}
    free["openings"] = [opening for opening in free["openings"] if read.walls[opening.wall] in loose]
    generated = Layout(**{sort: tuple(items) for sort, items in free.items()})
    if region and region.z is None:  # One storey only.
        region = replace(region, z=min((wall.z for wall in generated.walls), default=None))
    cleared = reroll.clear(generated, region) if region else generated
    if furnishing and cleared.blocks == generated.blocks:
        cleared = generated
    same = {sort: set(free[sort]) & set(getattr(cleared, sort)) for sort in SORTS}
    whole = {wall.id for wall in same["walls"]}
    same["openings"] = {opening for opening in same["openings"] if opening.wall in whole}
    gone = {sort: {item.id for item in free[sort] if item not in same[sort]} for sort in SORTS}
    remains = {sort: tuple(item for item in getattr(cleared, sort) if item not in same[sort]) for sort in SORTS}
    kept = {sort: tuple(item for item in getattr(read.layout, sort) if item.id not in gone[sort]) for sort in SORTS}
    return Clearing(
        Layout(**{sort: kept[sort] + remains[sort] for sort in SORTS}),
        {wall.id: read.walls[wall.id].session_uid for wall in kept["walls"]},
        {held[sort][id].session_uid for sort in SORTS for id in gone[sort]},
        Layout(**remains),
    )


def _arrive(clearing: Clearing, again: bool, answer: Message) -> jobs.Steps:
    result, present = arrival.result_of(answer.scene), objects.by_uid()
    walls = {id: present[uid] for id, uid in clearing.walls.items() if uid in present}
    neighbours = list(walls.values())
    with arrival.staged("Extension") as collection, arrival.staged("Remains") as remains:
        yield from arrival.add_structure(clearing.remains, clearing.layout, walls, remains)
        yield from arrival.add_structure(result.layout, clearing.layout, walls, collection)
        yield from arrival.build_meshes(neighbours, remains, collection)
        yield from arrival.add_furniture(result, collection)
        for obj in (*collection.objects, *remains.objects):
            objects.pin(obj, False)
            yield
        if not again:
            drafts.keep()
        drafts.succeed(collection)
        present = objects.by_uid()
        drafts.set_aside(drafts.unpinned(present[uid] for uid in clearing.replaced if uid in present))
        drafts.add_remains(remains)
        arrival.enter(collection)


class Extending(JobOperator):
    def extension(self, context: bpy.types.Context, again: bool) -> jobs.Job:
        settings = context.scene.roomwright.extend
        region = reading.region_of(settings)
        if not min(region.size) > 0:
            raise InputError("The region has no area. Drag one on the floor with the Extend tool.")
        fields = {name: getattr(settings, name) for name in OPTIONS}
        fields["open_edges"] = [side for side, is_open in enumerate(settings.open_edges) if is_open]
        rooms = settings.style not in preferences.styles("freeform")
        fields["triangles"] = (settings.triangles if rooms else settings.mesh_triangles) or None
        fields["region"] = region.centre, region.size, region.angle, region.z

        dropped = drafts.rerollable() if again else set()
        candidates = [obj for obj in reading.visible() if obj not in dropped]
        loose = drafts.unpinned(candidates)
        read = reading.primitives(sorted(candidates, key=loose.__contains__))  # Cut walls need the highest ids.
        clearing = _clear(read, loose, region if rooms else None, settings.level != "walls")
        near = np.array([region.corners.min(0) - REACH, region.corners.max(0) + REACH])
        scene = replace(reading.surroundings(read, candidates, near), layout=clearing.layout)
        return jobs.Job(Message("extend", fields=fields, scene=scene), partial(_arrive, clearing, again))


class Extend(Extending, ExtendOptions, bpy.types.Operator):
    """Fill the region with rooms that continue the scene. Empty rooms are furnished, and generated ones re-rolled"""

    bl_idname = "roomwright.extend"
    bl_label = "Extend"

    region: FloatVectorProperty(
        name="Region", description="X0, Y0, X1, Y1 in Blender units. Without it, the dragged region", size=4
    )
    angle: FloatProperty(name="Angle", description="Turns `region` about its centre", subtype="ANGLE")
    z: FloatProperty(name="Floor", description="The floor's height. Without it, that is found", unit="LENGTH")

    def job(self, context: bpy.types.Context) -> jobs.Job:
        """What a script passes goes into the panel's settings, so that Re-roll repeats it."""
        settings, given = context.scene.roomwright.extend, self.properties.is_property_set
        if given("region"):
            region = Region.between(*self.region)
            settings.centre, settings.size, settings.angle, settings.find_floor = region.centre, region.size, 0, True
        for name in filter(given, (*OPTIONS, "mesh_triangles", "angle", "z")):
            setattr(settings, name, getattr(self, name))
        settings.find_floor &= not given("z")
        return self.extension(context, again=False)


def _has_draft(operator: Any, context: bpy.types.Context) -> bool:
    if not context.scene.roomwright.extend.draft:
        operator.poll_message_set("Extend a region first")
        return False
    return idle(operator, context)


class Reroll(Extending, bpy.types.Operator):
    """Replace the last result by another, with the next seed. What you have pinned or changed stays"""

    bl_idname = "roomwright.reroll"
    bl_label = "Re-roll"
    poll = classmethod(_has_draft)

    def job(self, context: bpy.types.Context) -> jobs.Job:
        context.scene.roomwright.extend.seed += 1
        return self.extension(context, again=True)


class Keep(bpy.types.Operator):
    """Accept the last result, and put the region away"""

    bl_idname = "roomwright.keep"
    bl_label = "Keep"
    bl_options: ClassVar = {"UNDO"}
    poll = classmethod(_has_draft)

    def execute(self, context: bpy.types.Context) -> set[str]:
        drafts.keep()
        context.scene.roomwright.extend.size = 0, 0
        return {"FINISHED"}


class Discard(bpy.types.Operator):
    """Remove the last result, and put back what it replaced. What you have pinned or changed stays"""

    bl_idname = "roomwright.discard"
    bl_label = "Discard"
    bl_options: ClassVar = {"UNDO"}
    poll = classmethod(_has_draft)

    def execute(self, context: bpy.types.Context) -> set[str]:
        drafts.discard()
        rebuilding.refresh()
        return {"FINISHED"}


class Pin(bpy.types.Operator):
    """Keep the selected objects when their region is re-rolled. A floor stands for its whole room"""

    bl_idname = "roomwright.pin"
    bl_label = "Pin"
    bl_options: ClassVar = {"UNDO"}

    pinned: BoolProperty(name="Pinned", description="Off: let them be replaced", default=True, options={"SKIP_SAVE"})

    def execute(self, context: bpy.types.Context) -> set[str]:
        chosen = {obj for obj in context.selected_objects if role(obj) != "NONE"}
        read = reading.primitives(reading.visible())
        places = [
            (
                obj,
                wall.z,
                [wall.at(wall.length * (step + 0.5) / 16, left) for step in range(16) for left in (-0.1, 0.1)],
            )
            for obj, wall in zip(read.walls, read.layout.walls, strict=True)
        ]
        places += [(obj, b.base[2], [b.base[:2]]) for obj, b in zip(read.blocks, read.layout.blocks, strict=True)]
        for room in [room for obj, room in zip(read.rooms, read.layout.rooms, strict=True) if obj in chosen]:
            level = [(obj, points) for obj, z, points in places if -0.5 < z - room.z < room.height - 0.3]
            chosen |= {obj for obj, points in level if any(encloses(room, point) for point in points)}
        for obj in chosen:
            objects.pin(obj, self.pinned)
        return {"FINISHED"}


classes = (Extend, Reroll, Keep, Discard, Pin)
