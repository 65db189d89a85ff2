"""What the default head reads of a film: how alike nearby shots are, and how long they last.

A pair is a shot and one of the next `reach` shots. The constants bring each value to about zero
mean and unit spread. Trained heads depend on them, so changing one changes every model's scores.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from scenecol.models.encoder import Embeddings
from scenecol.models.heads import OUTSIDE, Floats, ShotWindow
from scenecol.support.arrays import unit_length
from scenecol.timeline.values import Shot

# How many values `likeness` and `spacing` give for each pair, and `timing` for each shot.
LIKENESS_VALUES = 2
SPACING_VALUES = 4
TIMING_VALUES = 5

# 65 evenly spaced levels, without 0 and 1, which a single odd pair would decide.
QUANTILE_LEVELS = np.linspace(0, 1, 67)[1:-1]
# The rank of each level. The deviation of an even spread from 0 to 1 is about 1 / 3.4.
RANKS = 3.4 * (QUANTILE_LEVELS - 0.5)
DEVIATIONS_PER_Z_SCORE = 1.5
MAX_Z_SCORE = 4
# Differences this small, between shots or between similarities, are a codec's noise.
NOISE = 0.01

# Added before taking a length's logarithm, so that the shortest shots are not far apart.
LENGTH_FLOOR_SECONDS = 0.2
MAX_LOG_LENGTH = 5
MAX_LOG_LENGTH_RATIO = 4
MAX_TRANSITION_SECONDS = 5
TRANSITION_UNIT_SECONDS = 0.25
MAX_GAP_SECONDS = 1000
GAP_UNIT_SECONDS = 5
# The logarithms of lengths, gaps and distances in shots all lie around this value.
LOG_CENTRE = 1.5

SHOTS_AT_ONCE = 128


@dataclass(frozen=True)
class FilmStatistics:
    """What is worked out once for a film, and from which the inputs for any window follow.

    Attributes:
        vectors: for each modality, (shots, dim), centred on the film's mean and of unit length.
        quantiles: for each modality, the similarity of the film's pairs at each QUANTILE_LEVELS.
        shot_seconds: (shots,), each shot's length.
        transition_seconds: (shots,), the length of the transition after each shot; 0 for a cut.
    """

    reach: int
    vectors: dict[str, Floats]
    quantiles: dict[str, NDArray[np.float64]]
    shot_seconds: NDArray[np.float64]
    transition_seconds: NDArray[np.float64]
    median_shot_seconds: float

    @classmethod
    def of(cls, embeddings: Embeddings, shots: Sequence[Shot], reach: int) -> Self:
        vectors = {name: _centre(rows) for name, rows in embeddings.items()}
        quantiles = {name: _similarity_quantiles(rows, reach) for name, rows in vectors.items()}
        shot_seconds = np.array([shot.duration for shot in shots])
        median_seconds = float(np.median(shot_seconds))
        transition_seconds = _transition_seconds(shots)
        return cls(reach, vectors, quantiles, shot_seconds, transition_seconds, median_seconds)

    def likeness(self, window: ShotWindow) -> np.ndarray:
        """Return (modalities, shots, reach, 2): each pair's similarity as a rank and a z-score.

        Both are taken among the film's own pairs, so any encoder gives values of the same range.
        """
        likeness = []
        for name in window.modalities:
            similarity = nearby_similarities(self.vectors[name][window.shots], self.reach)
            quantiles = self.quantiles[name]
            rank = np.interp(similarity, quantiles, RANKS)
            z_score = (similarity - quantiles.mean()) / (DEVIATIONS_PER_Z_SCORE * quantiles.std())
            likeness.append(np.stack([rank, z_score.clip(-MAX_Z_SCORE, MAX_Z_SCORE)], axis=-1))
        return np.array(likeness)

    def spacing(self, window: ShotWindow) -> np.ndarray:
        """Return (shots, reach, 4) for each pair.

        The values say whether the pair exists, how far apart its shots are in seconds and in
        shots, and how long they are for this film.
        """
        shot_count = len(window.shots)
        partners = _partners(shot_count, self.reach)
        in_window = partners < shot_count
        partners = partners.clip(max=shot_count - 1)
        in_film = window.shots != OUTSIDE
        exists = in_window & in_film[:, None] & in_film[partners]

        end_seconds = np.cumsum(self.shot_seconds[window.shots])
        gap_seconds = (end_seconds[partners - 1] - end_seconds[:, None]).clip(0, MAX_GAP_SECONDS)
        gap = np.log1p(gap_seconds / GAP_UNIT_SECONDS) - LOG_CENTRE
        distance = np.log(np.arange(1, self.reach + 1)) - LOG_CENTRE

        relative_length = self._relative_log_lengths(window)
        mean_length = (relative_length[:, None] + relative_length[partners]) / 2
        return np.stack(np.broadcast_arrays(exists, gap, distance, mean_length), axis=-1)

    def timing(self, window: ShotWindow) -> np.ndarray:
        """Return (shots, 5) for each shot, and zeros outside the film.

        The values are its length, that length for this film, whether the transition after it is
        gradual, how long that transition is, and the direction of play.
        """
        # Played backwards, a shot is followed by the transition that the film has before it.
        earlier_shots = np.roll(window.shots, -1) if window.backwards else window.shots
        transition_seconds = self.transition_seconds[earlier_shots].clip(max=MAX_TRANSITION_SECONDS)
        values = [
            self._log_lengths(window) - LOG_CENTRE,
            self._relative_log_lengths(window),
            transition_seconds > 0,
            np.log1p(transition_seconds / TRANSITION_UNIT_SECONDS),
            np.full(len(window.shots), window.backwards),
        ]
        in_film = window.shots != OUTSIDE
        return np.stack(values, axis=-1) * in_film[:, None]

    def _log_lengths(self, window: ShotWindow) -> np.ndarray:
        seconds = self.shot_seconds[window.shots]
        return np.log(seconds + LENGTH_FLOOR_SECONDS).clip(max=MAX_LOG_LENGTH)

    def _relative_log_lengths(self, window: ShotWindow) -> np.ndarray:
        usual = np.log(self.median_shot_seconds + LENGTH_FLOOR_SECONDS)
        return (self._log_lengths(window) - usual).clip(-MAX_LOG_LENGTH_RATIO, MAX_LOG_LENGTH_RATIO)


def nearby_similarities(vectors: Floats, reach: int) -> Floats:
    """Return (shots, reach): each shot's product with each of the next, and 0 past the last shot.

    It goes block by block, since the products of all shots of a long film would not fit in memory.
    """
    blocks = []
    for start in range(0, len(vectors), SHOTS_AT_ONCE):
        rows = vectors[start : start + SHOTS_AT_ONCE]
        columns = vectors[start : start + SHOTS_AT_ONCE + reach]
        products = np.zeros((len(rows), len(rows) + reach), np.float32)
        products[:, : len(columns)] = rows @ columns.T
        blocks.append(np.take_along_axis(products, _partners(len(rows), reach), axis=1))
    return np.concatenate(blocks)


def _partners(shot_count: int, reach: int) -> NDArray[np.intp]:
    """Return (shots, reach): the position of each pair's second shot, which may be past the end."""
    return np.arange(shot_count)[:, None] + np.arange(1, reach + 1)


def _centre(embeddings: NDArray[np.floating]) -> Floats:
    """Take out what all of a film's shots share. Where only noise is left, it stays small."""
    unit = unit_length(embeddings)
    return unit_length(unit - unit.mean(axis=0), floor=2 * NOISE)


def _similarity_quantiles(vectors: Floats, reach: int) -> NDArray[np.float64]:
    exists = _partners(len(vectors), reach) < len(vectors)
    quantiles = np.quantile(nearby_similarities(vectors, reach)[exists], QUANTILE_LEVELS)
    # Spread by the noise, they rise even in a film whose shots are all alike.
    return quantiles + NOISE * (2 * QUANTILE_LEVELS - 1)


def _transition_seconds(shots: Sequence[Shot]) -> NDArray[np.float64]:
    frames_before = np.zeros(len(shots))
    for number, shot in enumerate(shots):
        if shot.transition:
            frames_before[number] = shot.transition.end_frame - shot.transition.start_frame
    frames_after = np.roll(frames_before, -1)
    return frames_after * shots[-1].end / shots[-1].end_frame
