"""Thresholds that follow the film, so that there is none for a user to set.

A step is the distance from one sample to the next. Drift is the distance over DRIFT_SECONDS.
"""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from scenecol.shots.classic.review import Classic
from scenecol.shots.classic.samples import Measure, Samples, Span
from scenecol.support.arrays import true_runs

# A step is compared with those up to this far on each side.
PEAK_SECONDS = 0.3
MIN_PEAK_GAPS = 3
# High enough to see the movement in animation, where each drawing is held for several frames.
PEAK_PERCENTILE = 85
DRIFT_SECONDS = 0.35
# The calm drift is this percentile of the drift up to this far on each side.
CALM_SECONDS = 2.0
CALM_PERCENTILE = 30


def peaks(steps: np.ndarray, samples: Samples, floor: float, ratio: float) -> list[Span]:
    """Where the steps exceed `floor` plus `ratio` times the large steps around them."""
    reach = max(samples.gaps_in(PEAK_SECONDS), MIN_PEAK_GAPS)
    nearby = ndimage.percentile_filter(steps, PEAK_PERCENTILE, 2 * reach + 1, mode="constant")
    spans = []
    for first, stop in true_runs(steps > floor + ratio * nearby):
        run = steps[first:stop]
        large = first + np.flatnonzero(run > run.max() / 2)
        spans.append((int(large[0]), int(large[-1]) + 1))
    return spans


@dataclass(frozen=True)
class TwinThreshold(Classic, Measure):
    """Finds transitions with any measure of the distance between two pictures.

    A cut is a step above `cut_floor` plus `cut_ratio` times the steps around it. A gradual
    transition lasts while the drift is above the low threshold, which is `low_floor` plus
    `low_ratio` times the calm drift. It counts if its ends are further apart than `high`.
    """

    cut_floor: float
    cut_ratio: float
    low_floor: float
    low_ratio: float
    high: float

    def propose(self, samples: Samples) -> tuple[list[Span], np.ndarray]:
        gaps = np.arange(len(samples) - 1)
        reach = samples.gaps_in(DRIFT_SECONDS) // 2
        befores = np.stack([gaps, gaps - reach])
        afters = np.stack([gaps + 1, gaps + 1 + reach])
        steps, drift = samples.distances(self, befores, afters)
        cuts = peaks(steps, samples, self.cut_floor, self.cut_ratio)

        calm_window = 2 * samples.gaps_in(CALM_SECONDS) + 1
        calm = ndimage.percentile_filter(drift, CALM_PERCENTILE, calm_window)
        is_drifting = drift > self.low_floor + self.low_ratio * calm
        for before, after in cuts:
            is_drifting[max(before - reach, 0) : after + reach] = False
        drifts = [(first, stop) for first, stop in true_runs(is_drifting)]
        return cuts + samples.spans_apart(self, drifts, self.high), steps
