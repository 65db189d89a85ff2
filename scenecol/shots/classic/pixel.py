"""Compare pictures pixel by pixel. It is the simplest measure, and movement upsets it most."""

from dataclasses import dataclass

import numpy as np

from scenecol.shots.classic.samples import NOISE, halved
from scenecol.shots.classic.thresholds import TwinThreshold


@dataclass(frozen=True)
class Pixel(TwinThreshold):
    cut_floor: float = 0.12
    cut_ratio: float = 1.5
    low_floor: float = 0.05
    low_ratio: float = 1.9
    high: float = 0.38

    def describe(self, pictures: np.ndarray) -> np.ndarray:
        return halved(pictures).reshape(len(pictures), -1)

    def distance(self, before: np.ndarray, after: np.ndarray) -> np.ndarray:
        """The mean change of a pixel, as a share of the two pictures' contrast."""
        contrast = before.std(axis=1) + after.std(axis=1) + 2 * NOISE
        return np.abs(after - before).mean(axis=1) / contrast
