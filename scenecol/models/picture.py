"""Encoders of keyframes."""

import io
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from PIL import Image
from torch import Tensor, nn

from scenecol.errors import FormatError
from scenecol.models import backbones
from scenecol.models.encoder import Encoder
from scenecol.timeline.material import Material

IMAGENET_MEAN = (0.485, 0.456, 0.406)
IMAGENET_DEVIATION = (0.229, 0.224, 0.225)


def standardise(pictures: Tensor) -> Tensor:
    """Scale (..., 3, height, width) from 0..255 to what ImageNet's networks expect."""
    colours = torch.tensor([IMAGENET_MEAN, IMAGENET_DEVIATION], device=pictures.device)
    mean, deviation = 255 * colours[..., None, None]
    return (pictures - mean) / deviation


class KeyframeEncoder(Encoder):
    """Reads the `keyframes` (0 early, 1 middle, 2 late) of each shot at `size`: height, width."""

    def __init__(self, size: Sequence[int], keyframes: Sequence[int], **settings: Any) -> None:
        super().__init__(**settings, size=list(size), keyframes=list(keyframes))
        height, width = size
        if not (0 < min(size) <= max(size) <= 2048 and keyframes and set(keyframes) <= {0, 1, 2}):
            raise ValueError("the size must be from 1 to 2048, and the keyframes among 0, 1 and 2")
        self.size, self.keyframes = (height, width), keyframes

    def inputs(self, material: Material, shots: Sequence[int]) -> Tensor:
        """Return (batch, keyframes, 3, height, width) uint8."""
        pictures = [[self._read(material, shot, at) for at in self.keyframes] for shot in shots]
        return torch.from_numpy(np.array(pictures)).permute(0, 1, 4, 2, 3)

    def _read(self, material: Material, shot: int, position: int) -> np.ndarray:
        assert material.keyframes is not None
        try:
            jpeg = material.keyframes.jpeg(shot, position)
            picture = Image.open(io.BytesIO(jpeg), formats=["JPEG"])
            picture.draft("RGB", self.size[::-1])
            small = picture.convert("RGB").resize(self.size[::-1], Image.Resampling.BICUBIC)
        except (OSError, Image.DecompressionBombError) as error:
            raise FormatError(
                f"{material.timeline.source}: a keyframe of shot {shot} cannot be read. "
                "Ingest or import the film again."
            ) from error
        return np.asarray(small)


class FrozenBackbone(KeyframeEncoder):
    """A pretrained timm network, averaged over the keyframes. Its weights stay out of the model.

    The default backbone can stop after some of its `blocks`.
    """

    kind = "timm"

    def __init__(
        self,
        backbone: str = backbones.DEFAULT_BACKBONE,
        size: Sequence[int] = (70, 126),
        keyframes: Sequence[int] = (1,),
        revision: str | None = None,
        blocks: int | None = None,
    ) -> None:
        if blocks and not (
            backbone == backbones.DEFAULT_BACKBONE and 0 < blocks <= backbones.BLOCKS
        ):
            raise ValueError("only the default backbone can stop early, after 1 to 12 blocks")
        self.blocks = blocks
        self.backbone, self.revision = backbone, revision or backbones.pin(backbone)
        super().__init__(size, keyframes, backbone=backbone, revision=self.revision, blocks=blocks)

    def warm_up(self, device: torch.device) -> None:
        self._network(torch.empty(0, device=device).device)

    def features(self, inputs: Tensor) -> Tensor:
        vectors = self._network(inputs.device)(standardise(inputs).flatten(0, 1))
        return vectors.unflatten(0, inputs.shape[:2]).mean(dim=1)

    def _network(self, device: torch.device) -> nn.Module:
        return backbones.frozen_backbone(
            self.backbone, self.revision, self.size, device, self.blocks
        )


class TrainedBackbone(KeyframeEncoder):
    """A timm network trained in full on keyframes stacked as channels, as in ShotCoL.

    With `pretrained` it starts from timm's weights. Either way the model holds all of its own.
    """

    kind = "timm-trained"

    def __init__(
        self,
        backbone: str,
        size: Sequence[int] = (224, 224),
        keyframes: Sequence[int] = (0, 1, 2),
        pretrained: bool = False,
    ) -> None:
        super().__init__(size, keyframes, backbone=backbone)
        weights = backbones.weights_file(backbone, backbones.pin(backbone)) if pretrained else None
        self.network = backbones.create_backbone(backbone, self.size, 3 * len(keyframes), weights)

    def features(self, inputs: Tensor) -> Tensor:
        return self.network(standardise(inputs).flatten(1, 2))


class Colour(KeyframeEncoder):
    """A joint histogram of brightness and two opponent colours.

    Its bins overlap, so that re-encoding a film moves it little, and are finest near grey, where
    most of a film's pixels lie.
    """

    kind = "colour"
    shots_per_batch = 64

    def __init__(self, size: Sequence[int] = (18, 32), keyframes: Sequence[int] = (0, 1, 2)):
        super().__init__(size, keyframes)

    def features(self, inputs: Tensor) -> Tensor:
        red, green, blue = (inputs / 255).movedim(2, 0).flatten(2)
        light = (red + green + blue) / 3
        opponents = torch.stack([red - green, (red + green) / 2 - blue]) / (light + 0.1)
        redness, yellowness = _soft_bins((torch.tanh(2 * opponents) + 1) / 2, 11)
        tints = torch.einsum("bpr,bpy->bpry", redness, yellowness).flatten(2)
        counts = _soft_bins(light.sqrt(), 4).mT @ tints
        return (counts.flatten(1) / light.shape[1]).sqrt()


def _soft_bins(values: Tensor, count: int) -> Tensor:
    """Share each value from 0 to 1 between its two nearest bins: (...) to (..., count)."""
    centres = torch.arange(count, device=values.device)
    return (1 - (values[..., None] * (count - 1) - centres).abs()).clamp(min=0)
