"""Information: within a shot, a pixel's level in one picture tells its level in the next."""

from dataclasses import dataclass

import numpy as np
from scipy.special import entr

from scenecol.shots.classic.samples import halved, histograms, luma, standardised
from scenecol.shots.classic.thresholds import TwinThreshold

# Six levels of grey, parted at these deviations from the picture's mean.
LEVELS = np.array([-0.9, -0.45, 0, 0.45, 0.9], np.float32) + 0.1


@dataclass(frozen=True)
class Entropy(TwinThreshold):
    cut_floor: float = 0.0094
    cut_ratio: float = 1.2
    low_floor: float = 0.064
    low_ratio: float = 1.2
    high: float = 0.77

    def describe(self, pictures: np.ndarray) -> np.ndarray:
        return LEVELS.searchsorted(standardised(halved(luma(pictures))))

    def distance(self, before: np.ndarray, after: np.ndarray) -> np.ndarray:
        """The entropy that the two do not share, as a part of their joint entropy.

        It is large at a cut, which leaves no mutual information, and in a fade, which drains one
        picture's entropy. The added half keeps two nearly blank pictures close.
        """
        count = len(LEVELS) + 1
        joint = histograms(before * count + after, count**2).reshape(-1, count, count)
        together = entr(joint).sum(axis=(1, 2))
        mutual = (entr(joint.sum(axis=1)) + entr(joint.sum(axis=2))).sum(axis=1) - together
        return (together - mutual) / (together + 0.5)
