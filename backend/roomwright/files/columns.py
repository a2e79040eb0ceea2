"""Point clouds from the columns that scan formats store."""

from collections.abc import Sequence

import numpy as np

from ..core.scene import Scene


def as_colours(channels: Sequence[np.ndarray]) -> np.ndarray:
    """(n, 3) uint8 from red, green and blue columns that run to 1, 255 or 65,535."""
    top = max(np.nanmax(channel, initial=0) for channel in channels)
    fractions = top <= 1 and channels[0].dtype.kind == "f"
    factor = np.float32(255 if fractions else 1 if top <= 255 else 1 / 257)
    colours = np.empty((len(channels[0]), 3), np.uint8)
    for index, channel in enumerate(channels):
        colours[:, index] = channel if channel.dtype == np.uint8 else np.clip(np.rint(channel * factor), 0, 255)
    return colours


def as_points(axes: Sequence[np.ndarray]) -> np.ndarray:
    """(n, 3): float32 where the file has no more, which halves the memory of a large scan; else float64."""
    points = np.empty((len(axes[0]), 3), np.result_type(np.float32, *axes))
    for index, axis in enumerate(axes):
        points[:, index] = axis
    return points


def joined(clouds: Sequence[Scene]) -> Scene:
    """One cloud of many. It has colours if each of them has."""
    if len(clouds) <= 1:
        return clouds[0] if clouds else Scene()
    colours = [cloud.colours for cloud in clouds if cloud.colours is not None]
    return Scene(
        points=np.concatenate([cloud.points for cloud in clouds]),
        colours=np.concatenate(colours) if len(colours) == len(clouds) else None,
    )
