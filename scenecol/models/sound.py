"""The default encoder of sound, which needs no training."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from scenecol.models.encoder import Encoder
from scenecol.timeline.material import (
    LOG_MEL,
    MEL_STEPS_PER_SECOND,
    Material,
    decibels,
)

# Codecs differ in what they keep below this level.
QUIETEST_DB = -80.0


class SoundStatistics(Encoder):
    """Each band's background level, which marks a place, and its mean, which marks an action."""

    kind = "log-mel"
    source = LOG_MEL
    shots_per_batch = 256

    def inputs(self, material: Material, shots: Sequence[int]) -> Tensor:
        assert material.log_mel is not None
        rows = []
        for shot in (material.timeline.shots[number] for number in shots):
            start = min(round(shot.start * MEL_STEPS_PER_SECOND), len(material.log_mel) - 1)
            stop = max(round(shot.end * MEL_STEPS_PER_SECOND), start + 1)
            levels = decibels(np.sort(material.log_mel[start:stop], axis=0, kind="stable"))
            levels = levels.clip(min=QUIETEST_DB)
            rows.append([levels[: len(levels) // 4 + 1].mean(axis=0), levels.mean(axis=0)])
        return torch.from_numpy(np.array(rows)).flatten(1) / 20 + 2
