"""IFC 4, through IfcOpenShell: storeys of walls with real openings, doors, windows, spaces, floors and furniture."""

import math
import uuid
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import ifcopenshell
import ifcopenshell.guid
import numpy as np

from ..core.fittings import Swing
from ..core.joints import wall_cuts
from ..core.layout import Layout, Opening, Ring, Room, Wall
from ..core.materials import colour, srgb
from ..core.meshes import THINNEST, block_mesh, block_name, opening_meshes
from ..core.scene import Mesh, Part, Scene
from ..rooms import clear_shape, floor_shape
from .plan import wall_outline
from .storeys import storeys

SLAB = 0.1  # m: a floor's thickness, which no scan shows
Entity = Any


class _Model:
    """An IFC file, with the few kinds of entity that everything here is made of."""

    def __init__(self, identity: str) -> None:
        self.file = ifcopenshell.file(schema="IFC4")
        self.new = self.file.create_entity
        self.namespace, self.count = uuid.uuid5(uuid.NAMESPACE_OID, identity), 0
        self.styles: dict[str, Entity] = {}
        self.meshes: dict[tuple[Mesh, str], Entity] = {}
        self.context = self.new("IfcGeometricRepresentationContext", None, "Model", 3, 1e-5, self.axes())
        view = {"ContextIdentifier": "Body", "ContextType": "Model", "TargetView": "MODEL_VIEW"}
        self.body = self.new("IfcGeometricRepresentationSubContext", ParentContext=self.context, **view)

    def rooted(self, kind: str, name: str | None = None, **attributes: object) -> Entity:
        """Its GlobalId follows from the layout, so that the same layout is written with the same ids."""
        self.count += 1
        guid = ifcopenshell.guid.compress(uuid.uuid5(self.namespace, str(self.count)).hex)
        return self.new(kind, GlobalId=guid, Name=name and name[:255], **attributes)

    def point(self, at: Sequence[float]) -> Entity:
        return self.new("IfcCartesianPoint", [float(value) for value in at])

    def axes(self, at: Sequence[float] = (0, 0, 0), angle: float = 0.0) -> Entity:
        up, ahead = (
            self.new("IfcDirection", way) for way in ((0.0, 0.0, 1.0), (math.cos(angle), math.sin(angle), 0.0))
        )
        return self.new("IfcAxis2Placement3D", self.point(at), up, ahead)

    def placed(self, parent: Entity | None, at: Sequence[float] = (0, 0, 0), angle: float = 0.0) -> Entity:
        return self.new("IfcLocalPlacement", parent and parent.ObjectPlacement, self.axes(at, angle))

    def styled(self, item: Entity, kind: str) -> Entity:
        if kind not in self.styles:
            rgb = self.new("IfcColourRgb", None, *(byte / 255 for byte in srgb(kind)))
            shading = self.new("IfcSurfaceStyleShading", rgb, 1 - colour(kind)[3])
            self.styles[kind] = self.new("IfcSurfaceStyle", kind or "plain", "BOTH", [shading])
        self.new("IfcStyledItem", item, [self.styles[kind]])
        return item

    def shape(self, form: str, items: list[Entity]) -> Entity:
        body = self.new("IfcShapeRepresentation", self.body, "Body", form, items)
        return self.new("IfcProductDefinitionShape", Representations=[body])

    def extruded(self, rings: Sequence[Ring], height: float, kind: str = "") -> Entity:
        """The first ring, less the others, from z = 0 up."""
        corners = [[self.point(corner) for corner in ring] for ring in rings]
        outer, *holes = (self.new("IfcPolyline", [*ring, ring[0]]) for ring in corners)
        if holes:
            profile = self.new("IfcArbitraryProfileDefWithVoids", "AREA", None, outer, holes)
        else:
            profile = self.new("IfcArbitraryClosedProfileDef", "AREA", None, outer)
        up = self.new("IfcDirection", (0.0, 0.0, 1.0))
        solid = self.new("IfcExtrudedAreaSolid", profile, self.axes(), up, float(max(height, 1e-3)))
        return self.shape("SweptSolid", [self.styled(solid, kind) if kind else solid])

    def tessellated(self, meshes: dict[str, Mesh]) -> Entity | None:
        """Meshes by their material. Instances share their triangles."""
        keys = [(mesh, kind) for kind, mesh in meshes.items() if len(mesh.faces)]
        for mesh, kind in keys:
            if (mesh, kind) not in self.meshes:
                points = self.new("IfcCartesianPointList3D", mesh.vertices.astype(float).round(5).tolist())
                faces = self.new("IfcTriangulatedFaceSet", Coordinates=points, CoordIndex=(mesh.faces + 1).tolist())
                self.meshes[mesh, kind] = self.styled(faces, kind)
        return self.shape("Tessellation", [self.meshes[key] for key in keys]) if keys else None

    def aggregate(self, whole: Entity, parts: list[Entity]) -> None:
        if parts:
            self.rooted("IfcRelAggregates", RelatingObject=whole, RelatedObjects=parts)


def write(scene: Scene, path: Path) -> None:
    model = _Model(repr(scene.layout))
    header = model.file.header.file_name
    header.name, header.originating_system = path.name, "Roomwright"
    measures = {
        "LENGTHUNIT": "METRE",
        "AREAUNIT": "SQUARE_METRE",
        "VOLUMEUNIT": "CUBIC_METRE",
        "PLANEANGLEUNIT": "RADIAN",
    }
    units = model.new("IfcUnitAssignment", [model.new("IfcSIUnit", UnitType=k, Name=v) for k, v in measures.items()])
    project = model.rooted("IfcProject", path.stem, RepresentationContexts=[model.context], UnitsInContext=units)
    # Survey coordinates go into the site's placement: viewers draw in float32.
    x, y = np.round(scene.layout.walls[0].a, -3) if scene.layout.walls else (0.0, 0.0)
    site = model.rooted("IfcSite", "Site", ObjectPlacement=model.placed(None, (x, y, 0)))
    building = model.rooted("IfcBuilding", "Building", ObjectPlacement=model.placed(site))
    pieces, floors = {part.block: part for part in scene.parts}, []
    for index, (z, layout) in enumerate(storeys(scene.layout)):
        placement = model.placed(building, (0, 0, z))
        storey = model.rooted("IfcBuildingStorey", f"Storey {index + 1}", ObjectPlacement=placement, Elevation=float(z))
        local = layout.moved(0, (-x, -y, -z))
        elements = _walls(model, storey, local) + [_floor(model, storey, room) for room in local.rooms]
        for block, moved in zip(layout.blocks, local.blocks, strict=True):
            piece = pieces.get(block.id)
            mesh = _in_frame(piece, block.pose) if piece else block_mesh(block.size)
            placement, shape = model.placed(storey, moved.base, block.angle), model.tessellated({block.kind: mesh})
            attributes = {"ObjectType": block.kind or None, "ObjectPlacement": placement, "Representation": shape}
            elements.append(model.rooted("IfcFurniture", block_name(block), **attributes))
        if elements:
            model.rooted("IfcRelContainedInSpatialStructure", RelatedElements=elements, RelatingStructure=storey)
        model.aggregate(storey, [_space(model, storey, room, local.walls) for room in local.rooms])
        floors.append(storey)
    for whole, parts in ((project, [site]), (site, [building]), (building, floors)):
        model.aggregate(whole, parts)
    path.write_text(model.file.to_string(), encoding="utf-8")  # Its own writer does not report a full disk.


def _in_frame(part: Part, pose: np.ndarray) -> Mesh:
    return part.mesh if np.allclose(part.pose, pose) else Part("", part.mesh, np.linalg.inv(pose) @ part.pose).placed()


def _walls(model: _Model, storey: Entity, layout: Layout) -> list[Entity]:
    """The walls, and the doors and windows in them."""
    hosts = {}
    for wall, cuts in zip(layout.walls, wall_cuts(layout.walls), strict=True):
        if wall.length > 1e-3:
            placement = model.placed(storey, (*wall.a, wall.z), wall.angle)
            shape = model.extruded([wall_outline(wall, cuts, THINNEST)], wall.height, "wall")
            entity = model.rooted("IfcWall", f"wall.{wall.id:03}", ObjectPlacement=placement, Representation=shape)
            hosts[wall.id] = wall, entity
    openings = [o for o in layout.openings if o.wall in hosts and min(o.width, o.height) > 1e-3]
    return [entity for _, entity in hosts.values()] + [_filling(model, o, *hosts[o.wall]) for o in openings]


def _filling(model: _Model, opening: Opening, wall: Wall, host: Entity) -> Entity:
    x, y, name = opening.width / 2, wall.thickness / 2 + 0.05, f"{opening.kind}.{opening.id:03}"
    void = model.rooted(
        "IfcOpeningElement",
        f"opening.{opening.id:03}",
        ObjectPlacement=model.placed(host, (opening.along, 0, opening.sill)),
        Representation=model.extruded([((-x, -y), (x, -y), (x, y), (-x, y))], opening.height),
        PredefinedType="OPENING",
    )
    filling = model.rooted(
        f"Ifc{opening.kind.title()}",
        name,
        ObjectPlacement=model.placed(void),
        Representation=model.tessellated(opening_meshes(opening, wall.thickness, Swing(angle=0.0))),
        OverallWidth=float(opening.width),
        OverallHeight=float(opening.height),
    )
    model.rooted("IfcRelVoidsElement", RelatingBuildingElement=host, RelatedOpeningElement=void)
    model.rooted("IfcRelFillsElement", RelatingOpeningElement=void, RelatedBuildingElement=filling)
    return filling


def _floor(model: _Model, storey: Entity, room: Room) -> Entity:
    placement, shape = (
        model.placed(storey, (0, 0, room.z - SLAB)),
        model.extruded([room.outline, *room.holes], SLAB, "floor"),
    )
    name = f"floor.{room.id:03}"
    return model.rooted("IfcSlab", name, ObjectPlacement=placement, Representation=shape, PredefinedType="FLOOR")


def _space(model: _Model, storey: Entity, room: Room, walls: Sequence[Wall]) -> Entity:
    clear = clear_shape(floor_shape(room).buffer(0), walls)
    rings = [ring.coords[:-1] for ring in (clear.exterior, *clear.interiors)] if clear.area else [room.outline]
    placement, shape = model.placed(storey, (0, 0, room.z)), model.extruded(rings, room.height)
    attributes = {"ObjectPlacement": placement, "Representation": shape, "LongName": room.purpose[:255] or None}
    space = model.rooted("IfcSpace", f"room.{room.id:03}", PredefinedType="INTERNAL", **attributes)
    area = model.new("IfcQuantityArea", "NetFloorArea", AreaValue=float(clear.area))
    quantities = model.rooted("IfcElementQuantity", "Qto_SpaceBaseQuantities", Quantities=[area])
    model.rooted("IfcRelDefinesByProperties", RelatedObjects=[space], RelatingPropertyDefinition=quantities)
    return space
