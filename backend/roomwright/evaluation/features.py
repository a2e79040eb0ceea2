"""Image features for FID, from a public network. It needs the `fid` extra, and downloads the network once."""

from collections.abc import Callable, Sequence

import numpy as np
import torch
from PIL import Image

from ..core.errors import InputError

NETWORK = "microsoft/resnet-50"  # trained on ImageNet; the features are its last pooled layer
SIDE = 224
MEAN, DEVIATION = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)


def extractor() -> Callable[[Sequence[Image.Image]], np.ndarray]:
    """A function from pictures of SIDE x SIDE pixels to their features (count, 2048)."""
    try:
        from transformers import ResNetModel
    except ImportError as error:
        raise InputError("FID needs transformers. Run pip install 'roomwright[fid]', or leave out --fid.") from error
    network = ResNetModel.from_pretrained(NETWORK, use_safetensors=True)

    @torch.inference_mode()
    def features(pictures: Sequence[Image.Image]) -> np.ndarray:
        pixels = (np.stack(pictures) / 255 - MEAN) / DEVIATION  # type: ignore[arg-type]
        batches = torch.from_numpy(pixels).float().permute(0, 3, 1, 2).split(8)
        return torch.cat([network(batch).pooler_output.flatten(1) for batch in batches]).double().numpy()

    return features
