"""A scan's points as an object."""

import bpy
import numpy as np
from bpy.types import Collection, Object

from ..core.scene import Scene
from . import objects
from .objects import SCAN_COLOURS, unit

POINT_RADIUS = 0.005  # m


def add_scan(result: Scene, collection: Collection) -> Object:
    """Coloured vertices. A modifier makes them points, and the overlay colours them where Solid shading would not."""
    obj = objects.new("scan", "SCAN", collection)
    objects.set_vertices(obj.data, result.points / unit())
    colours = np.ones((len(result.points), 4), np.float32)
    if result.colours is not None:
        colours[:, :3] = result.colours / 255
    elif len(result.points):
        low, high = np.percentile(result.points[:, 2], (1, 99))
        rise = np.clip((result.points[:, 2:] - low) / (high - low + 1e-6), 0, 1)
        colours[:, :3] = (1 - rise) * (0.15, 0.45, 0.85) + rise * (1.0, 0.7, 0.25)
    obj.data.color_attributes.new(SCAN_COLOURS, "FLOAT_COLOR", "POINT").data.foreach_set("color", _linear(colours))
    obj.modifiers.new("Points", "NODES").node_group = _points_group()
    obj.hide_select = True
    return obj


def _linear(srgb: np.ndarray) -> np.ndarray:
    return (srgb**2.2).ravel()


def _points_group() -> bpy.types.NodeTree:
    if group := bpy.data.node_groups.get("Roomwright points"):
        return group
    material = objects.material("scan")
    shading = material.node_tree
    attribute = shading.nodes.new("ShaderNodeAttribute")
    attribute.attribute_name, attribute.location = SCAN_COLOURS, (-250, 250)
    surface = next(node for node in shading.nodes if node.type == "BSDF_PRINCIPLED")
    shading.links.new(attribute.outputs["Color"], surface.inputs["Base Color"])

    group = bpy.data.node_groups.new("Roomwright points", "GeometryNodeTree")
    for way in ("INPUT", "OUTPUT"):
        group.interface.new_socket("Geometry", in_out=way, socket_type="NodeSocketGeometry")
    kinds = "NodeGroupInput", "GeometryNodeMeshToPoints", "GeometryNodeSetMaterial", "NodeGroupOutput"
    nodes = [group.nodes.new(kind) for kind in kinds]
    nodes[1].inputs["Radius"].default_value = POINT_RADIUS / unit()
    nodes[2].inputs["Material"].default_value = material
    for index in range(1, len(nodes)):
        nodes[index].location = 200 * index, 0
        group.links.new(nodes[index - 1].outputs[0], nodes[index].inputs[0])
    return group
