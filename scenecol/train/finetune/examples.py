"""Training examples: windows of shots from labelled films, which are re-edited at random."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from scenecol.models.heads import OUTSIDE, Head, PreparedFilm, ShotWindow

# The chance that a film's scenes are shuffled, and the deviation of how far each one moves.
SHUFFLE_CHANCE = 0.5
SHUFFLE_DEVIATION_SCENES = 1.5
# The chance that a film loses shots, and the largest share that it loses. Short films lose none.
THINNING_CHANCE = 0.65
MAX_DROPPED_SHARE = 0.3
MIN_SHOTS_TO_THIN = 9
MODALITY_DROPOUT = 0.2
MAX_MODALITIES = 3
BACKWARDS_CHANCE = 0.5


class Example(NamedTuple):
    """`targets` has the probability of a boundary at each cut, and NaN beyond the film's ends."""

    window: ShotWindow
    targets: NDArray[np.float64]


@dataclass(frozen=True)
class LabelledFilm:
    """A prepared film with its labels.

    Attributes:
        boundaries: (cuts,), true where a scene ends.
        guesses: with partial labels, (cuts,) probabilities that stand in for the missing ones.
    """

    prepared: PreparedFilm
    boundaries: NDArray[np.bool_]
    guesses: NDArray[np.float64] | None = None

    @property
    def is_fully_labelled(self) -> bool:
        return self.guesses is None

    def draw(self, head: Head, augment: bool, random: np.random.Generator) -> Example:
        """Pick a window of the size that `head` trains on."""
        scene_of_shot = np.concatenate([[0], np.cumsum(self.boundaries)])
        shots = np.arange(len(scene_of_shot))
        modalities = self.prepared.modalities
        backwards = False
        if augment:
            if self.is_fully_labelled:
                shots = _drop_shots(_shuffle_scenes(scene_of_shot, random), random)
            modalities = _drop_modalities(modalities, random)
            backwards = head.reads_backwards and random.random() < BACKWARDS_CHANCE

        targets = (np.diff(scene_of_shot[shots]) != 0).astype(float)
        if self.guesses is not None:
            targets = np.maximum(targets, self.guesses)
        if backwards:
            shots = shots[::-1]
            targets = targets[::-1]

        cut_count = head.cuts_per_stretch
        first_cut = _draw_first_cut(len(targets), cut_count, random)
        stop_cut = first_cut + cut_count
        window_shots = _padded_slice(
            shots, first_cut + 1 - head.context, stop_cut + head.context, OUTSIDE
        )
        window_targets = _padded_slice(targets, first_cut, stop_cut, np.nan)
        return Example(ShotWindow(window_shots, modalities, backwards), window_targets)


def _shuffle_scenes(scene_of_shot: NDArray[np.intp], random: np.random.Generator) -> np.ndarray:
    """Return the shots in a new order. Scenes that move meet at boundaries that no film had."""
    if random.random() >= SHUFFLE_CHANCE:
        return np.arange(len(scene_of_shot))
    scenes = np.arange(scene_of_shot[-1] + 1)
    new_positions = random.normal(scenes, SHUFFLE_DEVIATION_SCENES)
    return np.argsort(new_positions[scene_of_shot], kind="stable")


def _drop_shots(shots: NDArray[np.intp], random: np.random.Generator) -> NDArray[np.intp]:
    if random.random() >= THINNING_CHANCE or len(shots) < MIN_SHOTS_TO_THIN:
        return shots
    is_kept = random.random(len(shots)) > random.uniform(0, MAX_DROPPED_SHARE)
    return shots[is_kept] if is_kept.sum() > 1 else shots


def _drop_modalities(modalities: list[str], random: np.random.Generator) -> list[str]:
    kept_count = random.binomial(len(modalities), 1 - MODALITY_DROPOUT)
    kept_count = np.clip(kept_count, 1, MAX_MODALITIES)
    return random.permutation(modalities)[:kept_count].tolist()


def _draw_first_cut(film_cuts: int, window_cuts: int, random: np.random.Generator) -> int:
    """Draw from beyond the film's ends too, or the cuts near them would seldom be trained on."""
    latest = max(film_cuts - window_cuts, 0)
    overhang = window_cuts // 2
    drawn = random.integers(-overhang, latest + overhang + 1)
    return int(np.clip(drawn, 0, latest))


def _padded_slice(values: np.ndarray, start: int, stop: int, fill: float) -> np.ndarray:
    """Return `values[start:stop]`, with `fill` at the positions before or after the array."""
    positions = np.arange(start, stop)
    is_inside = (positions >= 0) & (positions < len(values))
    return np.where(is_inside, values.take(positions, mode="clip"), fill)
