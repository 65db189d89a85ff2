"""Encoders of a film's log-mel spectrogram."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from scenecol.models.encoder import Encoder
from scenecol.timeline.material import LOG_MEL, MEL_STEPS_PER_SECOND, Material, decibels
from scenecol.timeline.values import Shot

# Codecs differ in what they keep below this level.
QUIETEST_DB = -80.0


class SoundStatistics(Encoder):
    """Each band's background level, which marks a place, and its mean, which marks an action.

    This is the default encoder of sound. It needs no training.
    """

    kind = "log-mel"
    source = LOG_MEL
    shots_per_batch = 256

    def inputs(self, material: Material, shots: Sequence[int]) -> Tensor:
        """Return (batch, 2 * bands)."""
        assert material.log_mel is not None
        rows = [_band_statistics(material.log_mel, material.timeline.shots[n]) for n in shots]
        return _standardise(torch.from_numpy(np.array(rows)))


class SoundNetwork(Encoder):
    """Trainable convolutions over `seconds` of log-mel around the middle of a shot."""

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
        chosen = [material.timeline.shots[number] for number in shots]
        middle_seconds = np.array([(shot.start + shot.end) / 2 for shot in chosen])
        middle_steps = (middle_seconds * MEL_STEPS_PER_SECOND).astype(int)
        offsets = np.arange(self.steps) - self.steps // 2
        levels = material.log_mel.take(middle_steps[:, None] + offsets, axis=0, mode="clip")
        return torch.from_numpy(decibels(levels))

    def features(self, inputs: Tensor) -> Tensor:
        levels = _standardise(inputs.clamp(min=QUIETEST_DB))
        maps = self.network(levels[:, None])  # (batch, channels, steps, bands)
        # Bands stay apart: a hum and a hiss of the same shape are different places.
        return maps.mean(dim=2).flatten(1)


def _band_statistics(log_mel: NDArray[np.uint8], shot: Shot) -> NDArray[np.float32]:
    """Return (2 * bands,) decibels: the means of the shot's quietest quarter, then of all of it."""
    start = min(round(shot.start * MEL_STEPS_PER_SECOND), len(log_mel) - 1)
    stop = max(round(shot.end * MEL_STEPS_PER_SECOND), start + 1)
    quietest_first = np.sort(log_mel[start:stop], axis=0, kind="stable")
    levels_db = decibels(quietest_first).clip(min=QUIETEST_DB)
    background_db = levels_db[: len(levels_db) // 4 + 1]
    return np.concatenate([background_db.mean(axis=0), levels_db.mean(axis=0)])


def _standardise(levels_db: Tensor) -> Tensor:
    """Map the range from QUIETEST_DB to 0 dB onto -2 to 2."""
    return levels_db / (-QUIETEST_DB / 4) + 2
