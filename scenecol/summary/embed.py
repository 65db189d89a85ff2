"""Embed loose pictures by the path that embeds shots."""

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
from scenecol.timeline.material import Material
from scenecol.timeline.segmentation import Segmentation
from scenecol.timeline.values import Shot, VideoFormat

# By kind of encoder; others weigh 1. The cosines of colours vary little, and of layouts much.
WEIGHTS = {"colour": 2, "layout": 0.25}


class Layout(KeyframeEncoder):
    """Where the light and the colours lie. It tells apart shots of one subject in one place."""

    kind = "layout"

    def __init__(self, size: Sequence[int] = (4, 6), keyframes: Sequence[int] = (1,)) -> None:
        super().__init__(size, keyframes)

    def features(self, inputs: Tensor) -> Tensor:
        return (inputs - inputs.float().mean(dim=(3, 4), keepdim=True)).flatten(1)


@dataclass(frozen=True)
class _StillShots:
    read: Callable[[int], bytes]

    def jpeg(self, shot: int, position: int) -> bytes:
        return self.read(shot)


def embed_pictures(
    encoder: Encoder, source: Path, count: int, jpeg: Callable[[int], bytes], device: Device = None
) -> NDArray[np.float32]:
    """Return (count, dim) unit vectors. Each picture is read as a shot in which nothing moves."""
    shots = tuple(Shot(at, at + 1, at, at + 1) for at in range(count))
    timeline = Segmentation(source, VideoFormat(Fraction(1)), shots)
    return unit(encoder.embed(Material(timeline, _StillShots(jpeg)), device))


def join(parts: Mapping[Encoder, np.ndarray]) -> NDArray[np.float32]:
    """Set (..., dim) embeddings side by side, so that a product is the mean of their cosines."""
    weighted = [WEIGHTS.get(encoder.kind, 1) ** 0.5 * unit(rows) for encoder, rows in parts.items()]
    return unit(np.concatenate(weighted, axis=-1))


def unit(rows: np.ndarray) -> NDArray[np.float32]:
    rows = rows.astype(np.float32, copy=False)
    return rows / np.maximum(np.linalg.norm(rows, axis=-1, keepdims=True), 1e-12)
