"""Embed single pictures with the encoders that embed shots, and join several encoders' vectors."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from torch import Tensor

from scenecol.models.devices import Device
from scenecol.models.encoder import Encoder
from scenecol.models.picture import KeyframeEncoder
from scenecol.support.arrays import unit_length
from scenecol.timeline.material import Material
from scenecol.timeline.segmentation import Segmentation
from scenecol.timeline.values import Shot, VideoFormat

# By kind of encoder; others weigh 1. The cosines of colours vary little, and of layouts much.
WEIGHTS = {"colour": 2, "layout": 0.25}
MIN_LENGTH = 1e-12


class Layout(KeyframeEncoder):
    """Where the light and the colours lie. It tells apart shots of one subject in one place."""

    kind = "layout"

    def __init__(self, size: Sequence[int] = (4, 6), keyframes: Sequence[int] = (1,)) -> None:
        super().__init__(size, keyframes)

    def features(self, inputs: Tensor) -> Tensor:
        return (inputs - inputs.float().mean(dim=(3, 4), keepdim=True)).flatten(1)


@dataclass(frozen=True)
class _RepeatedKeyframes:
    """Gives one picture as all three keyframes of a shot."""

    jpeg_at: Callable[[int], bytes]

    def jpeg(self, shot: int, position: int) -> bytes:
        return self.jpeg_at(shot)


def embed_pictures(
    encoder: Encoder,
    source: Path,
    count: int,
    jpeg_at: Callable[[int], bytes],
    device: Device = None,
) -> NDArray[np.float32]:
    """Return (count, dim) unit vectors. Each picture is read as a shot in which nothing moves.

    Args:
        source: the file that an error message names.
        jpeg_at: returns the picture with a given number, so that not all need be in memory.
    """
    shots = tuple(Shot(number, number + 1, number, number + 1) for number in range(count))
    timeline = Segmentation(source, VideoFormat(frame_rate=Fraction(1)), shots)
    material = Material(timeline, _RepeatedKeyframes(jpeg_at))
    vectors = encoder.embed(material, device)
    # Both frames of a cluster of two may be equally central, and then rounding picks one. So
    # `unit_length`, which rounds differently, would change summaries.
    lengths = np.linalg.norm(vectors, axis=1, keepdims=True)
    return vectors / np.maximum(lengths, MIN_LENGTH)


def join(embeddings: Mapping[Encoder, np.ndarray]) -> NDArray[np.float32]:
    """Set (..., dim) embeddings side by side, as one unit vector.

    The product of two such vectors is the mean of the encoders' cosines, weighted by WEIGHTS.
    """
    parts = []
    for encoder, vectors in embeddings.items():
        weight = WEIGHTS.get(encoder.kind, 1)
        parts.append(weight**0.5 * unit_length(vectors, MIN_LENGTH))
    return unit_length(np.concatenate(parts, axis=-1))
