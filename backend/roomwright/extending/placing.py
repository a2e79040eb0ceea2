"""Rooms and pieces in the furnisher's terms, and back."""

import numpy as np
import shapely

from roomwright_models import furnisher as model

from ..core.layout import turn
from ..synthetic.floors import PURPOSES
from .shapes import offset
from .space import Brief, Space, overlap

SIZE_STEP = 0.025
_FAR = np.r_[np.arange(1, 21) * 0.025, 0.5 + np.arange(1, 26) * 0.1, 3 + np.arange(1, 26) * 0.25]
GAPS = np.r_[0.0, -_FAR[::-1], 0.0, _FAR]  # value 0 stands for "not known"
# Along each axis of its anchor, a piece lies before it, level with its start, centred, level with its end, or after it.
_ANCHOR_SIDE = np.array([0, -1, -1, 0, 1, 1])
_OWN_SIDE = np.array([0, -1, 1, 0, -1, 1])
_RELUCTANCE = np.array([np.inf, 0.004, 0.002, 0.0, 0.002, 0.004])  # settles ties


class View:
    """A space as the model sees it: centred, and turned to lie along its longest face.

    `anchors` holds a box for each token: the floor in front of each face, nothing for the start, then the pieces.
    """

    def __init__(self, space: Space, brief: Brief) -> None:
        self.space = space
        self.kept = np.sort(np.argsort(-space.faces[:, 2] - (space.face_kinds == 1))[: model.FACES])
        faces = space.faces[self.kept]
        self.centre = shapely.get_coordinates(space.clear.centroid)[0]
        self.angle = faces[faces[:, 2].argmax(), 4]
        floors = faces.copy()
        floors[:, 3] = space.ahead(faces[:, :2], faces[:, 4])
        floors[:, :2] = offset(faces, 0.0, -floors[:, 3] / 2)
        self.anchors = np.zeros((model.FACES + 1, 5))
        self.anchors[: len(faces)] = floors

        def padded(rows: np.ndarray) -> np.ndarray:
            return np.concatenate([rows, np.zeros((model.FACES - len(rows), *rows.shape[1:]), rows.dtype)])

        self.room = {
            "purpose": np.array(PURPOSES.index(space.purpose)),
            "facts": np.array([2 * brief.density - 2, space.area**0.5 / 2 - 2, brief.cooks, brief.public], np.float32),
            "face_kinds": padded(space.face_kinds[self.kept] + 1),
            "faces": padded(self.local(np.c_[faces[:, :3], floors[:, 3:]])),
            "profiles": padded(self._profiles(faces)),
        }

    def local(self, boxes: np.ndarray) -> np.ndarray:
        centres = (boxes[:, :2] - self.centre) @ turn(self.angle)
        return np.column_stack([centres, boxes[:, 2:4], boxes[:, 4] - self.angle]).astype(np.float32)

    def _profiles(self, faces: np.ndarray) -> np.ndarray:
        """Along each face and just past its ends: is there floor, how far does it go on, a doorway, a window?"""
        space, places = self.space, model.PROFILE[0]
        along = np.linspace(-0.45, 0.45, places) * faces[:, 2:3]
        along[:, [0, -1]] = (faces[:, 2:3] / 2 + 0.25) * [-1, 1]
        probes = np.zeros((len(faces) * places, 5))
        probes[:, :2] = offset(faces[:, None], along, -0.3).reshape(-1, 2)
        inside = shapely.contains_xy(space.clear, probes[:, :2])
        ahead = space.ahead(probes[:, :2], faces[:, 4].repeat(places)) * inside
        within, window = overlap(probes, space.zones) > 0, space.zone_heights > 0
        measures = [inside, np.sqrt(ahead) / 2, (within & ~window).any(1), (within & window).any(1)]
        return np.stack(measures, -1).reshape(len(faces), *model.PROFILE).astype(np.float32)


def describe(kinds: np.ndarray, boxes: np.ndarray, heights: np.ndarray) -> np.ndarray:
    """(n, fields) of pieces whose anchors are not known."""
    fields = np.zeros((len(kinds), len(model.FIELDS)), np.int64)
    fields[:, model.KIND] = kinds + 1
    sizes = np.column_stack([boxes[:, 2:4], heights])
    fields[:, model.WIDTH : model.HEIGHT + 1] = np.clip(np.rint(sizes / SIZE_STEP), 1, model.VALUES - 1)
    return fields


def _marks(anchors: np.ndarray, sizes: np.ndarray, quarters: np.ndarray) -> np.ndarray:
    """(n, 2, rules): where each rule puts a piece's centre, along its anchor's X and Y."""
    extent = np.where(quarters[:, None] % 2, sizes[:, ::-1], sizes)
    return (anchors[:, 2:4, None] * _ANCHOR_SIDE + extent[..., None] * _OWN_SIDE) / 2


def encode(fields: np.ndarray, boxes: np.ndarray, anchors: np.ndarray) -> np.ndarray:
    """The `fields` of described pieces, with their places as seen from their anchors' boxes."""
    fields = fields.copy()
    quarters = np.rint((boxes[:, 4] - anchors[:, 4]) / (np.pi / 2)).astype(int) % 4
    seen = ((boxes[:, :2] - anchors[:, :2]) @ [1, 1j]) * np.exp(-1j * anchors[:, 4])
    gaps = np.column_stack([seen.real, seen.imag])[..., None] - _marks(anchors, boxes[:, 2:4], quarters)
    rules = (np.abs(gaps) + _RELUCTANCE).argmin(-1)
    fields[:, model.TURN] = quarters + 1
    fields[:, [model.X_RULE, model.Y_RULE]] = rules
    gaps = np.take_along_axis(gaps, rules[..., None], 2)
    fields[:, [model.X_GAP, model.Y_GAP]] = 1 + np.abs(gaps - GAPS[1:]).argmin(2)
    return fields


def decode(fields: np.ndarray, anchors: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The boxes (n, 5) and heights of pieces, given their anchors' boxes."""
    sizes = np.clip(fields[:, model.WIDTH : model.HEIGHT + 1] * SIZE_STEP, 0.1, 3.5)
    quarters = fields[:, model.TURN] - 1
    rules = np.minimum(fields[:, [model.X_RULE, model.Y_RULE]], len(_OWN_SIDE) - 1)
    place = np.take_along_axis(_marks(anchors, sizes[:, :2], quarters), rules[..., None], 2)[..., 0]
    place += GAPS.take(fields[:, [model.X_GAP, model.Y_GAP]], mode="clip")
    angles = (anchors[:, 4] + quarters * np.pi / 2 + np.pi) % (2 * np.pi) - np.pi
    return np.column_stack([offset(anchors, *place.T), sizes[:, :2], angles]), sizes[:, 2]
