"""Encoders of keyframes."""

import io
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from PIL import Image
from torch import Tensor, nn

from scenecol.errors import FormatError
from scenecol.models import backbones, dinov2
from scenecol.models.encoder import Encoder
from scenecol.timeline.material import KEYFRAMES_PER_SHOT, Material

IMAGENET_MEAN = (0.485, 0.456, 0.406)
IMAGENET_DEVIATION = (0.229, 0.224, 0.225)
MAX_SIDE_PIXELS = 2048

BRIGHTNESS_BINS = 4
BINS_PER_OPPONENT = 11
# Added to the brightness that a colour is divided by, so that noise in black has no tint.
BLACK_LEVEL = 0.1
# A larger gain spends more of the bins on tints near grey.
TINT_GAIN = 2


def standardise(pictures: Tensor) -> Tensor:
    """Scale (..., 3, height, width) from 0..255 to what ImageNet's networks expect."""
    statistics = torch.tensor([IMAGENET_MEAN, IMAGENET_DEVIATION], device=pictures.device)
    mean, deviation = 255 * statistics[..., None, None]
    return (pictures - mean) / deviation


class KeyframeEncoder(Encoder):
    """Reads the `keyframes` (0 early, 1 middle, 2 late) of each shot at `size`: height, width."""

    def __init__(self, size: Sequence[int], keyframes: Sequence[int], **settings: Any) -> None:
        super().__init__(**settings, size=list(size), keyframes=list(keyframes))
        height, width = size
        size_fits = all(0 < side <= MAX_SIDE_PIXELS for side in size)
        keyframes_exist = set(keyframes) <= set(range(KEYFRAMES_PER_SHOT))
        if not (size_fits and keyframes and keyframes_exist):
            raise ValueError(
                f"the size must be from 1 to {MAX_SIDE_PIXELS}, and the keyframes among 0, 1 and 2"
            )
        self.size = (height, width)
        self.keyframes = keyframes

    def inputs(self, material: Material, shots: Sequence[int]) -> Tensor:
        """Return (batch, keyframes, 3, height, width) uint8."""
        pictures = []
        for shot in shots:
            pictures.append([self._read(material, shot, position) for position in self.keyframes])
        return torch.from_numpy(np.array(pictures)).permute(0, 1, 4, 2, 3)

    def _read(self, material: Material, shot: int, position: int) -> np.ndarray:
        """Return one keyframe as (height, width, 3)."""
        assert material.keyframes is not None
        height, width = self.size
        try:
            jpeg = material.keyframes.jpeg(shot, position)
            picture = Image.open(io.BytesIO(jpeg), formats=["JPEG"])
            picture.draft("RGB", (width, height))  # Decodes no finer than this size needs.
            resized = picture.convert("RGB").resize((width, height), Image.Resampling.BICUBIC)
        except (OSError, Image.DecompressionBombError) as error:
            raise FormatError(
                f"{material.timeline.source}: a keyframe of shot {shot} cannot be read. "
                "Ingest or import the film again."
            ) from error
        return np.asarray(resized)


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
        is_default = backbone == backbones.DEFAULT_BACKBONE
        if blocks and not (is_default and 0 < blocks <= dinov2.BLOCKS):
            raise ValueError(
                f"only the default backbone can stop early, after 1 to {dinov2.BLOCKS} blocks"
            )
        revision = revision or backbones.pinned_revision(backbone)
        super().__init__(size, keyframes, backbone=backbone, revision=revision, blocks=blocks)
        self.backbone = backbone
        self.revision = revision
        self.blocks = blocks

    def at_full_depth(self) -> Encoder:
        """The last blocks know what things are. But a projection fits only the blocks it had."""
        return FrozenBackbone() if self.blocks and not self.projection_sizes else self

    def warm_up(self, device: torch.device) -> None:
        # Networks are cached by device, and a tensor's has the number that "cuda" leaves out.
        numbered_device = torch.empty(0, device=device).device
        self._network(numbered_device)

    def features(self, inputs: Tensor) -> Tensor:
        pictures = standardise(inputs).flatten(0, 1)
        vectors = self._network(inputs.device)(pictures)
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
        weights = None
        if pretrained:
            weights = backbones.weights_file(backbone, backbones.pinned_revision(backbone))
        channels = 3 * len(keyframes)
        self.network = backbones.create_backbone(backbone, self.size, channels, weights)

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
        red, green, blue = (inputs / 255).movedim(2, 0).flatten(2)  # Each is (batch, pixels).
        brightness = (red + green + blue) / 3
        opponents = torch.stack([red - green, (red + green) / 2 - blue])
        tints = opponents / (brightness + BLACK_LEVEL)
        tints = (torch.tanh(TINT_GAIN * tints) + 1) / 2

        redness_bins, yellowness_bins = _soft_bins(tints, BINS_PER_OPPONENT)
        tint_bins = torch.einsum("bpr,bpy->bpry", redness_bins, yellowness_bins).flatten(2)
        brightness_bins = _soft_bins(brightness.sqrt(), BRIGHTNESS_BINS)
        counts = brightness_bins.mT @ tint_bins
        shares = counts.flatten(1) / brightness.shape[1]
        return shares.sqrt()  # The product of two such vectors is the histograms' overlap.


def _soft_bins(values: Tensor, count: int) -> Tensor:
    """Share each value from 0 to 1 between its two nearest bins: (...) to (..., count)."""
    centres = torch.arange(count, device=values.device)
    distances = (values[..., None] * (count - 1) - centres).abs()
    return (1 - distances).clamp(min=0)
