"""What encoders read of a film, whether it was just decoded or comes from a library."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Literal, Protocol

import numpy as np
from numpy.typing import NDArray

from scenecol.timeline.segmentation import Segmentation

KEYFRAMES_PER_SHOT = 3
MIDDLE_KEYFRAME = 1
# Where a shot's keyframes lie, as shares of its length.
KEYFRAME_PLACES = np.arange(1, KEYFRAMES_PER_SHOT + 1) / (KEYFRAMES_PER_SHOT + 1)
KEYFRAME_SHORT_SIDE = 224

MEL_BANDS = 64
MEL_STEPS_PER_SECOND = 25
# Log-mel is stored as one byte a value, which counts levels up from the floor.
MEL_FLOOR_DB = -110.0
MEL_DB_PER_LEVEL = 0.5

SourceKind = Literal["keyframes", "log_mel", "features"]


@dataclass(frozen=True, slots=True)
class Source:
    """One thing that an encoder can read, and that a film may have.

    Attributes:
        kind: the attribute of `Material` that holds it.
        name: for imported features, the modality that they were imported as.
    """

    kind: SourceKind
    name: str = ""

    def __str__(self) -> str:
        return f"the imported features {self.name!r}" if self.is_imported else self.kind

    @property
    def is_imported(self) -> bool:
        return self.kind == "features"


KEYFRAMES = Source("keyframes")
LOG_MEL = Source("log_mel")


def sources_of(has_keyframes: bool, has_log_mel: bool, features: Iterable[str]) -> set[Source]:
    """The sources of a film that has these parts, with imported features under these names."""
    sources = {Source("features", name) for name in features}
    if has_keyframes:
        sources.add(KEYFRAMES)
    if has_log_mel:
        sources.add(LOG_MEL)
    return sources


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

    @property
    def sources(self) -> set[Source]:
        return sources_of(self.keyframes is not None, self.log_mel is not None, self.features)


def decibels(levels: NDArray[np.uint8]) -> NDArray[np.float32]:
    """Read stored log-mel levels. Digital silence is MEL_FLOOR_DB."""
    return levels.astype(np.float32) * np.float32(MEL_DB_PER_LEVEL) + np.float32(MEL_FLOOR_DB)
