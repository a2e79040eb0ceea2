"""Free-form Refine and Extend: geometry -> root level -> finest field -> mesh."""

from collections.abc import Iterable
from dataclasses import replace
from importlib import import_module

import numpy as np
import torch
from torch import Tensor

from roomwright_models import storage
from roomwright_models.group import join_group
from roomwright_models.patchwise import Progress
from roomwright_models.scene import FOOT, PATCH, REACH, ROOT, SceneTree

from .. import styles
from ..core.errors import InputError
from ..core.layout import Region
from ..core.scene import Mesh, Part, Report, Scene, merge, silent
from ..core.shapes import with_uvs
from ..pictures import visible_parts
from . import bounds, detailing, framing, roots, surfaces
from .detailing import Brick
from .fields import Grid, distance_field, pooled, window
from .flattening import flattened
from .surroundings import Surroundings

MOST_CELLS = 8_000_000  # of the root level: 15,000 m² of one storey in the scene style
MOST_PREVIEWED = 500_000
BRICK_SHARE, KEPT_SHARE = 1 / 8, 1 / 24  # of the triangles of marching cubes: left of each brick, and in the end
BRICKS_JOINED = 24
CRUMB, HOLLOW = 120, 12  # voxel faces and voxels: smaller loose pieces and narrower sealed hollows are dropped


def load(style: str) -> SceneTree:
    found = styles.find(style or "scene")
    if found.kind != "freeform" or found.path is None:
        names = ", ".join(other.name for other in styles.available() if other.kind == "freeform")
        raise InputError(f"'{style}' is not a free-form style. Choose one of: {names}.")
    return storage.ready(SceneTree, found.path)


def warm(style: str = "") -> None:
    import_module("fast_simplification")
    join_group()
    load(style)


def refine(
    scene: Scene,
    seed: int = 0,
    style: str = "",
    strength: float = 1.0,
    triangles: int | None = None,
    report: Report = silent,
) -> Scene:
    """One detailed mesh in place of the scene's coarse ones, of at most `triangles` in all.

    At `strength` 0 it keeps their shape. At 1 the model places the surface freely within about a root cell of them.
    """
    return refine_with(load(style), scene, seed, strength, triangles, report)


@torch.inference_mode()
def refine_with(
    model: SceneTree,
    scene: Scene,
    seed: int = 0,
    strength: float = 1.0,
    triangles: int | None = None,
    report: Report = silent,
    batched: bool = True,
) -> Scene:
    """`refine` with a given tree. Without `batched` it samples patch by patch, the baseline of the benchmark."""
    if not 0 <= strength <= 1:
        raise InputError("The strength must lie between 0 and 1.")
    coarse, pose, grid = framed(geometry(scene), ROOT * model.config.voxel)
    bound = bounds.around(coarse, grid.voxel, strength)
    root = roots.refine(model, coarse, grid, bound, seed, _stage(report, "Shaping", 0, 0.25), batched)
    if strength < 1:
        own = roots.encode(model, lambda *at: distance_field(coarse, *at), grid, _stage(report, "Shaping", 0.25, 0.25))
        root = own.lerp_(root, strength)
    report(0.25, "Detailing", _preview(root, grid, pose))
    bricks = detailing.bricks(model, root, grid, seed, _stage(report, "Detailing", 0.25, 0.97), batched, bound)
    mesh = meshed(bricks, report)
    if not len(mesh.faces):
        raise InputError(
            f"The mesh is too small for this style, whose coarse cells are {grid.voxel:.3g} m. Scale it up."
        )
    if triangles:
        mesh = surfaces.simplified(mesh, triangles, model.config.voxel, keep_border=False)
    return _result("refined", mesh, pose)


def framed(mesh: Mesh, cell: float) -> tuple[Mesh, np.ndarray, Grid]:
    """The mesh in the tree's frame, the pose back to the world's, and root cells of edge `cell` around it."""
    if not framing.has_surface(mesh):
        raise InputError("There is no surface to refine. Give a mesh with faces.")
    mesh, pose = framing.upright(mesh, cell)
    low, high = mesh.vertices.min(0), mesh.vertices.max(0)
    # Whole cells from the mesh's own corner, so that the cubes of voxel art fall on them.
    corner = np.array([*(low[:2] - cell), -FOOT * cell / ROOT])
    shape = np.maximum(2 * np.ceil(((high - corner) / cell + (1, 1, 0)) / 2 - 1e-3), PATCH)
    _check_size(shape, cell, "The mesh")
    return mesh, pose, Grid.at(corner, cell, shape)


def extend(scene: Scene, region: Region, seed: int = 0, style: str = "", report: Report = silent) -> Scene:
    """New geometry in the parts of the region that are empty, going on from what lies in and around it."""
    return extend_with(load(style), scene, region, seed, report)


@torch.inference_mode()
def extend_with(model: SceneTree, scene: Scene, region: Region, seed: int = 0, report: Report = silent) -> Scene:
    cell = ROOT * model.config.voxel
    if not np.isfinite([*region.centre, *region.size, region.angle, region.z or 0]).all() or min(region.size) < cell:
        raise InputError(f"The region must be at least {cell:.3g} m each way for this style. Make it larger.")
    _check_size(np.array([*np.divide(region.size, cell), PATCH[2]]), cell, "The region")
    points = scene.points[np.isfinite(scene.points).all(1)]
    around = Surroundings.of(geometry(scene, without=("ceiling", "marker")), points, region, cell)
    grid = around.grid(cell)
    _check_size(np.array(grid.shape), cell, "The region, with its surroundings,")

    root = roots.encode(model, around.field, grid, _stage(report, "Reading the scene", 0, 0.05))
    known, columns = around.known(root[0, 0].cpu().numpy(), grid)
    wanted = np.broadcast_to(around.outside(grid) < 2 * cell, grid.shape)
    roots.grow(model, root, known, wanted, seed, _stage(report, "Laying out", 0.05, 0.55))

    cells = np.argwhere(wanted[..., 0])
    low, high = np.append(cells.min(0), 0), np.append(cells.max(0) + 1, PATCH[2])
    fresh = torch.from_numpy((around.outside(grid) < 0) & ~known).to(root.device)
    report(0.55, "Detailing", _preview(torch.where(fresh, root[:, :1], 1), grid, around.pose))
    root, grid = root[(..., *window(low, high))], grid.part(low, high)
    bricks = detailing.bricks(model, root, grid, seed, _stage(report, "Detailing", 0.55, 0.97))
    mesh = meshed((replace(b, field=around.trimmed(b.field, b.grid, columns)) for b in bricks), report)
    if not len(mesh.faces):
        return Scene(notes=("Nothing was added. Try another seed, or a region with more empty ground.",))
    return _result("extension", mesh, around.pose)


def meshed(bricks: Iterable[Brick], report: Report = silent) -> Mesh:
    """The bricks' surfaces as one light mesh. They are lightened as they come, so few triangles are ever held."""
    joined: list[Mesh] = []
    waiting: list[Mesh] = []
    voxel, made = 0.0, 0

    def join() -> Mesh:
        return surfaces.simplified(surfaces.welded(waiting, voxel / 50), max(int(made * KEPT_SHARE), 500), voxel)

    for brick in bricks:
        if len(waiting) == BRICKS_JOINED:
            joined, waiting, made = [*joined, join()], [], 0
        voxel = brick.grid.voxel
        mesh = surfaces.surface(brick.field, brick.grid, REACH * voxel, within=brick.own)
        waiting.append(surfaces.simplified(mesh, max(int(len(mesh.faces) * BRICK_SHARE), 500), voxel))
        made += len(mesh.faces)
    report(0.97, "Meshing", None)
    mesh = surfaces.without_crumbs(surfaces.welded([*joined, join()], voxel / 50), CRUMB * voxel**2, HOLLOW * voxel)
    return flattened(mesh, voxel)


def geometry(scene: Scene, without: tuple[str, ...] = ("marker",)) -> Mesh:
    """All of a scene's surfaces as one mesh, but for the parts of some kinds."""
    mesh = merge([part.placed() for part in visible_parts(scene) if part.kind not in without])
    return surfaces.compact(mesh.vertices, mesh.faces[np.isfinite(mesh.vertices).all(1)[mesh.faces].all(1)])


def _check_size(shape: np.ndarray, cell: float, what: str) -> None:
    if not shape.prod() <= MOST_CELLS:
        area, height = MOST_CELLS / PATCH[2] * cell**2, PATCH[2] * cell
        raise InputError(
            f"{what} is too large for this style, which fills up to {area:,.0f} m² at a height of {height:.3g} m. "
            "Do it in parts, or check that it is in metres."
        )


def _stage(report: Report, name: str, start: float, stop: float) -> Progress:
    return lambda share: report(start + share * (stop - start), name, None)


def _preview(root: Tensor, grid: Grid, pose: np.ndarray) -> Scene:
    """The root's coarse field as a mesh."""
    field = root[0, 0].cpu().numpy()
    while field.size > MOST_PREVIEWED:
        field = pooled(np.pad(field, [(0, n % 2) for n in field.shape], constant_values=1), 2)
        grid = Grid.at(grid.corner, 2 * grid.voxel, field.shape)
    padded = grid.part(np.full(3, -1), np.add(grid.shape, 1))
    mesh = surfaces.surface(np.pad(field, 1, constant_values=1), padded, 0.3 * grid.voxel, offset=0.2)
    return Scene(parts=(Part("preview", mesh, pose),) if len(mesh.faces) else ())


def _result(name: str, mesh: Mesh, pose: np.ndarray) -> Scene:
    return Scene(parts=(Part(name, with_uvs(mesh.vertices, mesh.faces), pose),), stats={"triangles": len(mesh.faces)})
