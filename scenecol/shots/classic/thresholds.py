"""Thresholds that follow the film, so that there is none for a user to set."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from scenecol.shots.classic.base import Classic, Span
from scenecol.shots.classic.samples import Measure, Samples
from scenecol.support.arrays import true_runs

PEAK_SECONDS = 0.3
# High enough to see the movement in animation, where each drawing is held for several frames.
PEAK_PERCENTILE = 85
DRIFT_SECONDS = 0.35
CALM_SECONDS = 2.0
CALM_PERCENTILE = 30


def peaks(steps: np.ndarray, samples: Samples, floor: float, ratio: float) -> list[Span]:
    """Where the change from sample to sample stands out from that around it."""
    window = 2 * max(samples.count(PEAK_SECONDS), 3) + 1
    usual = ndimage.percentile_filter(steps, PEAK_PERCENTILE, window, mode="constant")
    spans = []
    for first, stop in true_runs(steps > floor + ratio * usual):
        large = first + np.flatnonzero(steps[first:stop] > steps[first:stop].max() / 2)
        spans.append((int(large[0]), int(large[-1]) + 1))
    return spans


@dataclass(frozen=True)
class TwinThreshold(Classic, Measure):
    """Finds transitions with any measure of the distance between two pictures.

    A cut is a step above `cut_floor` plus `cut_ratio` times the steps around it. A gradual
    transition lasts while the picture drifts faster than the low threshold, `low_floor` plus
    `low_ratio` times the calm drift nearby, and counts if its ends are `high` apart.
    """

    cut_floor: float
    cut_ratio: float
    low_floor: float
    low_ratio: float
    high: float

    def propose(self, samples: Samples) -> tuple[list[Span], np.ndarray]:
        gaps, reach = np.arange(len(samples) - 1), samples.count(DRIFT_SECONDS) // 2
        reaches = np.array([[0], [reach]])
        steps, drift = samples.distances(self, gaps - reaches, gaps + 1 + reaches)
        cuts = peaks(steps, samples, self.cut_floor, self.cut_ratio)

        window = 2 * samples.count(CALM_SECONDS) + 1
        calm = ndimage.percentile_filter(drift, CALM_PERCENTILE, window)
        is_drifting = drift > self.low_floor + self.low_ratio * calm
        for before, after in cuts:
            is_drifting[max(before - reach, 0) : after + reach] = False
        drifts = np.array(true_runs(is_drifting), int).reshape(-1, 2)
        is_far = samples.distances(self, *drifts.T) > self.high
        return cuts + list(map(tuple, drifts[is_far].tolist())), steps
