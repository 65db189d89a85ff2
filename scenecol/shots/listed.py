"""Shots that the user already has, in the place of a detector."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from scenecol.media.reel import Density, Reel
from scenecol.shots.detector import Detection
from scenecol.timeline.values import Transition


@dataclass(frozen=True)
class Listed:
    transitions: list[Transition]
    density: ClassVar[Density] = "sparse"
    size: ClassVar[tuple[int, int]] = (48, 32)

    def detect(self, reel: Reel) -> Detection:
        return Detection(self.transitions, np.zeros(0, int), np.zeros(0))
