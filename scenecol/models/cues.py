"""Measure the cues at each cut. Where encoders describe a shot, these describe a cut."""

import numpy as np
from numpy.typing import NDArray

from scenecol.timeline.material import MEL_STEPS_PER_SECOND, Material, decibels
from scenecol.timeline.values import Cues

# Loudness is taken over half a second on each side of a cut.
LOUDNESS_STEPS = MEL_STEPS_PER_SECOND // 2


def measure_cues(material: Material) -> Cues:
    if material.log_mel is None:
        return Cues()
    cut_times = material.timeline.shot_times[1:-1]
    return Cues(loudness=tuple(_loudness(material.log_mel, seconds) for seconds in cut_times))


def _loudness(log_mel: NDArray[np.uint8], seconds: float) -> float:
    step = round(seconds * MEL_STEPS_PER_SECOND)
    levels = log_mel[max(step - LOUDNESS_STEPS, 0) : step + LOUDNESS_STEPS]
    power_in_bands = 10 ** (decibels(levels) / 10)
    mean_power = power_in_bands.sum(axis=1).mean()
    return round(10 * float(np.log10(mean_power)), 1)
