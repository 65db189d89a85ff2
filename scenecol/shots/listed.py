"""Shots that the user already has, in the place of a detector."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from scenecol.media.reel import Density, Reel
from scenecol.shots.detector import DEFAULT_SIZE, Detection
from scenecol.timeline.values import Transition


@dataclass(frozen=True)
class Listed:
    """Reports the given transitions. The film is still decoded, for its keyframes."""

    transitions: list[Transition]
    density: ClassVar[Density] = "sparse"
    size: ClassVar[tuple[int, int]] = DEFAULT_SIZE

    def detect(self, reel: Reel) -> Detection:
        return Detection(self.transitions, frames=np.zeros(0, int), signal=np.zeros(0))
