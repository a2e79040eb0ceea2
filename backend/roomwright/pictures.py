"""Quick shaded pictures of scenes, by ray casting. They need no graphics library."""

import math
from collections.abc import Callable, Sequence
from typing import Literal

import numpy as np
from PIL import Image, ImageDraw

from .core.materials import srgb
from .core.meshes import layout_parts
from .core.scene import Mesh, Part, Scene, merge

Position = tuple[float, float, float]
# origins and directions (n, 3) -> the face that each ray hits, or -1, and how far away
Caster = Callable[[np.ndarray, np.ndarray], tuple[np.ndarray, np.ndarray]]

SUN = np.array([-0.35, -0.5, 0.79])
AMBIENT_RAYS = 3  # for each of a pixel's four samples
EYE_HEIGHT = 1.6


def caster(mesh: Mesh) -> Caster:
    """Casts rays at a mesh, in single precision: keep both near the origin."""
    from embreex.mesh_construction import TriangleMesh
    from embreex.rtcore_scene import EmbreeScene

    scene = EmbreeScene()
    TriangleMesh(scene, np.ascontiguousarray(mesh.vertices, np.float32), np.ascontiguousarray(mesh.faces, np.int32))

    def cast(origins: np.ndarray, directions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        hits = scene.run(*(np.ascontiguousarray(rays, np.float32) for rays in (origins, directions)), output=1)
        return hits["primID"], hits["tfar"]

    return cast


def visible_parts(scene: Scene) -> tuple[Part, ...]:
    """A scene's meshes and its layout's, without the boxes of blocks that are filled."""
    filled = {part.block for part in scene.parts} - {None}
    return (*scene.parts, *(part for part in layout_parts(scene.layout) if part.block not in filled))


def render(
    subject: Scene | Sequence[Part],
    view: Literal["above", "oblique", "eye"] = "oblique",
    size: tuple[int, int] = (640, 480),
    heading: float = math.radians(120),
    pitch: float | None = None,
    eye: Position | None = None,
) -> Image.Image:
    """The whole subject in parallel projection, or the view from `eye`, by default in the subject's middle.

    The camera looks along `heading`, anticlockwise from +X, and `pitch` radians down. From above, +Y is up.
    Scanned points are not drawn.
    """
    parts = visible_parts(subject) if isinstance(subject, Scene) else subject
    parts = [part for part in parts if view == "eye" or part.kind != "ceiling"]
    mesh = merge([part.placed() for part in parts])
    if not len(mesh.faces):
        return Image.new("RGB", size, "white")
    low, high = mesh.vertices.min(0), mesh.vertices.max(0)
    centre, span = (low + high) / 2, float(np.linalg.norm(high - low))
    mesh = Mesh(mesh.vertices - centre, mesh.faces)
    if view == "above":
        heading = pitch = math.pi / 2
    elif pitch is None:
        pitch = 0.2 if view == "eye" else 0.9 if span > 5 else 0.42
    position = np.subtract(eye or (centre[0], centre[1], low[2] + EYE_HEIGHT), centre) if view == "eye" else None
    origins, directions = _rays(mesh.vertices, (2 * size[0], 2 * size[1]), heading, pitch, position)

    cast = caster(mesh)
    faces, depths = cast(origins, directions)
    hit = faces >= 0
    a, b, c = mesh.vertices[mesh.faces.T]
    normals = np.cross(b - a, c - a).astype(np.float32)
    normals = (normals / (np.linalg.norm(normals, axis=1, keepdims=True) + 1e-20))[faces[hit]]
    normals *= -np.sign((normals * directions[hit]).sum(1, keepdims=True))
    points = origins[hit] + directions[hit] * depths[hit, None] + normals * (5e-5 * span)
    colours = np.repeat([srgb(part.kind) for part in parts], [len(part.mesh.faces) for part in parts], axis=0)
    pixels = np.full((len(hit), 3), 255, np.uint8)
    pixels[hit] = np.minimum(colours[faces[hit]] * _light(cast, points, normals, min(0.6, span / 8))[:, None], 255)
    return Image.fromarray(pixels.reshape(2 * size[1], 2 * size[0], 3)).reduce(2)


def _rays(
    vertices: np.ndarray, size: tuple[int, int], heading: float, pitch: float, eye: np.ndarray | None
) -> tuple[np.ndarray, np.ndarray]:
    ahead = np.array([math.cos(heading) * math.cos(pitch), math.sin(heading) * math.cos(pitch), -math.sin(pitch)])
    right = np.array([math.sin(heading), -math.cos(heading), 0])
    axes = np.array([right, np.cross(ahead, right), ahead], np.float32)  # right, down, ahead
    x, y = np.meshgrid(*(np.arange(side, dtype=np.float32) - (side - 1) / 2 for side in size))
    screen = np.stack([x, y], -1).reshape(-1, 2) @ axes[:2]
    if eye is not None:
        directions = screen * (1.9 / size[0]) + axes[2]
        return np.broadcast_to(eye, screen.shape), directions / np.linalg.norm(directions, axis=1, keepdims=True)
    seen = vertices @ axes.T
    low, high = seen.min(0), seen.max(0)
    start = np.array([*(low + high)[:2] / 2, low[2] - 1], np.float32) @ axes
    return start + screen * float(1.06 * ((high - low)[:2] / size).max()), np.broadcast_to(axes[2], screen.shape)


def _light(cast: Caster, points: np.ndarray, normals: np.ndarray, reach: float) -> np.ndarray:
    """Each point's brightness: a soft light from one side, less what stands within `reach` metres."""
    rng = np.random.default_rng(0)
    sphere = rng.standard_normal((4099, 3), np.float32)
    sphere *= 0.99 / np.linalg.norm(sphere, axis=1, keepdims=True)
    shade = np.zeros(len(points), np.float32)
    for _ in range(AMBIENT_RAYS):
        faces, distances = cast(points, normals + sphere[rng.integers(len(sphere), size=len(points))])
        shade += (faces >= 0) * np.clip(1 - distances / reach, 0, 1) / AMBIENT_RAYS
    return (0.78 + 0.33 * (normals @ SUN)) * (1 - 0.55 * shade)


def sheet(pictures: Sequence[Image.Image], columns: int, labels: Sequence[str] = ()) -> Image.Image:
    """Pictures of one size in rows, each with its label if there is one."""
    (width, height), rows = pictures[0].size, math.ceil(len(pictures) / columns)
    page = Image.new("RGB", (columns * width, rows * height), "white")
    corners = [(i % columns * width, i // columns * height) for i in range(len(pictures))]
    for corner, picture in zip(corners, pictures, strict=True):
        page.paste(picture, corner)
    for (x, y), label in zip(corners, labels, strict=False):
        ImageDraw.Draw(page).text((x + 3, y + 2), label, "black")
    return page
