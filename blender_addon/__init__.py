"""Roomwright's Blender extension. Each module lists its own classes; this file only registers them."""

import bpy

from .link import installing, jobs, preferences
from .operators import blocks, exchange, extend, openings, refine, running, styles
from .scene import properties, rebuilding
from .ui import gizmos, overlay, panels, region

MODULES = (
    properties,
    rebuilding,
    preferences,
    installing,
    jobs,
    running,
    exchange,
    extend,
    refine,
    blocks,
    openings,
    styles,
    region,
    gizmos,
    overlay,
    panels,
)


def register() -> None:
    for module in MODULES:
        for kind in getattr(module, "classes", ()):
            bpy.utils.register_class(kind)
        for event, handler in getattr(module, "handlers", ()):
            getattr(bpy.app.handlers, event).append(handler)
        if hasattr(module, "register"):
            module.register()


def unregister() -> None:
    for module in reversed(MODULES):
        if hasattr(module, "unregister"):
            module.unregister()
        for event, handler in getattr(module, "handlers", ()):
            getattr(bpy.app.handlers, event).remove(handler)
        for kind in reversed(getattr(module, "classes", ())):
            bpy.utils.unregister_class(kind)
