"""The last result of Extend stays a draft: until it is kept, what it replaced can be put back."""

from collections.abc import Iterable

import bpy
from bpy.types import Collection, Object

from . import objects
from .objects import role


def unpinned(candidates: Iterable[Object]) -> set[Object]:
    """The generated objects that may be replaced. Something pinned pins its parent: a door pins its wall."""
    loose = {obj for obj in candidates if not objects.pinned(obj)}
    return loose - {obj.parent for obj in bpy.context.scene.objects if obj not in loose} if loose else loose


def rerollable() -> set[Object]:
    """The draft and the pieces made of its blocks, but for what is pinned and the openings of pinned walls."""
    draft = bpy.context.scene.roomwright.extend.draft
    members = set(draft.objects if draft else ())
    members |= {obj for obj in bpy.context.scene.objects if role(obj) == "PIECE" and obj.roomwright.block in members}
    loose = unpinned(members)
    kept_blocks = {obj.roomwright.block for obj in members - loose if role(obj) == "PIECE"}
    return {obj for obj in loose - kept_blocks if obj.parent not in members - loose}


def set_aside(replaced: set[Object]) -> None:
    """Takes objects out of the scene, with their hidden blocks, until the draft is kept or discarded."""
    if not replaced:
        return
    settings = bpy.context.scene.roomwright.extend
    used = {obj.roomwright.block for obj in bpy.context.scene.objects if role(obj) == "PIECE" and obj not in replaced}
    blocks = {obj.roomwright.block for obj in replaced} - used - {None}
    replaced = replaced | {block for block in blocks if not objects.pinned(block)}
    made_by_draft = replaced & set(settings.remains.objects if settings.remains else ())
    for obj in replaced - made_by_draft:
        settings.replaced = settings.replaced or bpy.data.collections.new("Replaced by the draft")
        homes = obj.users_collection
        obj.roomwright.home = next((home for home in homes if not home.is_embedded_data), None)
        settings.replaced.objects.link(obj)
        for home in homes:
            home.objects.unlink(obj)
    objects.remove(made_by_draft)


def add_remains(remains: Collection) -> None:
    """Puts what is left of cut walls where those walls were."""
    settings = bpy.context.scene.roomwright.extend
    homes = (obj.roomwright.home for obj in settings.replaced.objects) if settings.replaced else iter(())
    home = next(homes, None) or bpy.context.scene.collection
    for obj in list(remains.objects):
        settings.remains = settings.remains or bpy.data.collections.new("Cut by the draft")
        settings.remains.objects.link(obj)
        home.objects.link(obj)
        remains.objects.unlink(obj)


def succeed(collection: Collection) -> None:
    """Makes a re-rolled collection the draft. What was pinned in the last one moves into it."""
    settings = bpy.context.scene.roomwright.extend
    if old := settings.draft:
        doomed = rerollable()
        for obj in set(old.objects) - doomed:
            collection.objects.link(obj)
        for child in old.children:
            collection.children.link(child)
        name = old.name
        objects.remove(doomed, old)
        collection.name = name
    settings.draft = collection


def keep() -> None:
    settings = bpy.context.scene.roomwright.extend
    if settings.replaced:
        objects.remove(settings.replaced.objects, settings.replaced)
    if settings.remains:
        bpy.data.collections.remove(settings.remains)
    settings.draft = None


def discard() -> None:
    scene = bpy.context.scene
    settings = scene.roomwright.extend
    objects.remove(rerollable())
    objects.remove(unpinned(settings.remains.objects if settings.remains else ()))
    for obj in list(settings.replaced.objects if settings.replaced else ()):
        home = obj.roomwright.home
        (home if home in scene.collection.children_recursive else scene.collection).objects.link(obj)
        settings.replaced.objects.unlink(obj)
        obj.roomwright.home = None
    if not (settings.draft.objects or settings.draft.children):
        bpy.data.collections.remove(settings.draft)
    keep()
