"""What encoders read of a film, whether it was just decoded or comes from a library."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from scenecol.timeline import Segmentation

KEYFRAMES_PER_SHOT = 3
KEYFRAME_SHORT_SIDE = 224

MEL_BANDS = 64
MEL_STEPS_PER_SECOND = 25
MEL_FLOOR_DB = -110.0
MEL_DB_PER_LEVEL = 0.5


class Keyframes(Protocol):
    """Three JPEGs for each shot: early, middle and late. They are upright and free of bars."""

    def jpeg(self, shot: int, position: int) -> bytes: ...


@dataclass(frozen=True)
class Material:
    """A film's shots, with whichever of picture, sound and imported features it has.

    Attributes:
        log_mel: (steps, MEL_BANDS) levels; step t covers the t-th 25th of a second.
        features: for each modality's name, (shots, dim) floats.
    """

    timeline: Segmentation
    keyframes: Keyframes | None = None
    log_mel: NDArray[np.uint8] | None = None
    features: Mapping[str, NDArray[np.floating]] = field(default_factory=dict)


def decibels(levels: NDArray[np.uint8]) -> NDArray[np.float32]:
    """Read stored log-mel levels. Digital silence is MEL_FLOOR_DB."""
    return levels.astype(np.float32) * np.float32(MEL_DB_PER_LEVEL) + np.float32(MEL_FLOOR_DB)
