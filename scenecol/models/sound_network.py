"""A small trainable encoder of sound."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np
import torch
from torch import Tensor, nn

from scenecol.models.encoder import Encoder
from scenecol.models.sound import QUIETEST_DB
from scenecol.timeline.material import (
    LOG_MEL,
    MEL_STEPS_PER_SECOND,
    Material,
    decibels,
)


class SoundNetwork(Encoder):
    """Convolutions over `seconds` of log-mel around the middle of a shot, pooled over time."""

    kind = "log-mel-network"
    source = LOG_MEL
    shots_per_batch = 64

    def __init__(self, seconds: float = 10.0, widths: Sequence[int] = (16, 32, 64, 64)) -> None:
        super().__init__(seconds=seconds, widths=list(widths))
        self.steps = round(seconds * MEL_STEPS_PER_SECOND)
        self.network = nn.Sequential()
        for inputs, outputs in pairwise([1, *widths]):
            convolution = nn.Conv2d(inputs, outputs, 3, stride=2, padding=1, bias=False)
            self.network.extend([convolution, nn.BatchNorm2d(outputs), nn.ReLU()])

    def inputs(self, material: Material, shots: Sequence[int]) -> Tensor:
        """Return (batch, steps, bands) decibels. The film's ends are repeated outwards."""
        assert material.log_mel is not None
        spans = [material.timeline.shots[shot] for shot in shots]
        middles = np.array([shot.start + shot.end for shot in spans]) / 2 * MEL_STEPS_PER_SECOND
        steps = middles.astype(int)[:, None] + np.arange(self.steps) - self.steps // 2
        return torch.from_numpy(decibels(material.log_mel.take(steps, axis=0, mode="clip")))

    def features(self, inputs: Tensor) -> Tensor:
        levels = inputs.clamp(min=QUIETEST_DB) / 20 + 2
        # Bands stay apart: a hum and a hiss of the same shape are different places.
        return self.network(levels[:, None]).mean(dim=2).flatten(1)
