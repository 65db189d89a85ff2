"""Compare the colours in each part of the picture, which movement changes little."""

from dataclasses import dataclass

import numpy as np

from scenecol.shots.classic.samples import histogram_distance, yuv_histograms
from scenecol.shots.classic.thresholds import TwinThreshold


@dataclass(frozen=True)
class Histogram(TwinThreshold):
    cut_floor: float = 0.16
    cut_ratio: float = 1.5
    low_floor: float = 0.08
    low_ratio: float = 1.2
    high: float = 0.38

    def describe(self, pictures: np.ndarray) -> np.ndarray:
        return yuv_histograms(pictures, grid=4)

    def distance(self, before: np.ndarray, after: np.ndarray) -> np.ndarray:
        return histogram_distance(before, after)
