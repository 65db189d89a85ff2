"""Labelled films, and the re-edited stretches of them that a head learns from."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from scenecol.models.encoder import Embeddings
from scenecol.models.heads import OUTSIDE, Head, Stretch
from scenecol.timeline.values import Shot

SHUFFLED_SHARE = 0.5
SHUFFLE_SCENES = 1.5
THINNED_SHARE = 0.65
MOST_SHOTS_DROPPED = 0.3
MODALITY_DROPOUT = 0.2
MOST_MODALITIES = 3


@dataclass(frozen=True)
class LabelledFilm:
    """A film as one head prepared it.

    Attributes:
        guesses: with partial labels, the probability that stands in for each missing one.
    """

    prepared: Any
    modalities: list[str]
    boundaries: NDArray[np.bool_]
    guesses: NDArray[np.float64] | None = None

    @classmethod
    def of(
        cls,
        head: Head,
        embeddings: Embeddings,
        shots: Sequence[Shot],
        boundaries: NDArray[np.bool_],
        guesses: NDArray[np.float64] | None = None,
    ) -> Self:
        return cls(head.prepare(embeddings, shots), list(embeddings), boundaries, guesses)

    def score(self, head: Head) -> NDArray[np.float64]:
        return head.score(self.prepared, len(self.boundaries) + 1, self.modalities)

    def draw(
        self, head: Head, augment: bool, random: np.random.Generator
    ) -> tuple[Stretch, NDArray[np.float64]]:
        """Pick a stretch, with a target for each of its cuts: NaN beyond the film's ends."""
        cuts = head.cuts_per_stretch
        scenes = np.concatenate([[0], np.cumsum(self.boundaries)])
        shots, modalities, backwards = np.arange(len(scenes)), self.modalities, False
        if augment:
            shots = shots if self.guesses is not None else _re_edit(scenes, random)
            kept = np.clip(random.binomial(len(modalities), 1 - MODALITY_DROPOUT), 1, None)
            modalities = random.permutation(modalities)[: min(kept, MOST_MODALITIES)].tolist()
            backwards = head.reads_backwards and random.random() < 0.5
        targets = np.maximum(
            np.diff(scenes[shots]) != 0, 0.0 if self.guesses is None else self.guesses
        )
        if backwards:
            shots, targets = shots[::-1], targets[::-1]

        last_start = max(len(targets) - cuts, 0)
        start = np.clip(random.integers(-(cuts // 2), last_start + cuts // 2 + 1), 0, last_start)
        places = np.arange(start + 1 - head.context, start + cuts + head.context)
        shots = np.where(
            (places >= 0) & (places < len(shots)), shots.take(places, mode="clip"), OUTSIDE
        )
        targets = np.concatenate([targets[start : start + cuts], np.full(cuts, np.nan)])[:cuts]
        return Stretch(shots, modalities, backwards), targets


def _re_edit(scenes: NDArray[np.intp], random: np.random.Generator) -> NDArray[np.intp]:
    """Order the shots anew. Scenes that change places meet at boundaries that no film had."""
    shots = np.arange(len(scenes))
    if random.random() < SHUFFLED_SHARE:
        places = random.normal(np.arange(scenes[-1] + 1), SHUFFLE_SCENES)
        shots = np.argsort(places[scenes], kind="stable")
    if random.random() < THINNED_SHARE and len(shots) > 8:
        kept = random.random(len(shots)) > random.uniform(0, MOST_SHOTS_DROPPED)
        shots = shots[kept] if kept.sum() > 1 else shots
    return shots
