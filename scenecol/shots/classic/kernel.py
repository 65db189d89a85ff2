"""The `kernel` detector, FXPAL's method: the known gaps that are most like a gap vote on it.

Its weights are a set of example gaps, each with its features and its class. The name comes from
the kernels in `kernel_features`.
"""

import json
import math
from collections.abc import Iterable, Sequence
from dataclasses import asdict
from pathlib import Path

import numpy as np
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save
from scipy import ndimage

from scenecol.errors import ModelError, UsageError
from scenecol.shots.classic.kernel_features import VOTERS, Settings, describe_gaps, reduction
from scenecol.shots.classic.review import Classic
from scenecol.shots.classic.samples import Samples, Span, blocks
from scenecol.shots.detector import WEIGHTS
from scenecol.support import files
from scenecol.support.arrays import true_runs
from scenecol.support.neighbours import nearest
from scenecol.timeline.values import Transition

FORMAT, VERSION = "scenecol.kernel", 1
# The classes of a gap.
NORMAL, CUT, GRADUAL = range(3)
# The share of each class that is kept as examples. The paper too drops nine normal gaps in ten.
KEPT_SHARES = np.array([0.1, 1, 0.2])
# The votes for a gradual transition are smoothed, and each run of them is widened at both ends.
SMOOTHING_GAPS = 5
WIDENING_GAPS = 2


class Kernel(Classic):
    """Votes twice on each gap: cut or not, and then among the rest, gradual or normal."""

    def __init__(self, weights: Path = WEIGHTS["kernel"]) -> None:
        try:
            with safe_open(weights, "numpy") as file:
                record = json.loads(file.metadata()["record"])
                files.check_format(record, FORMAT, VERSION, weights)
                self.settings = Settings(**record["settings"])
                self._classes = file.get_tensor("classes")
                self._examples = file.get_tensor("examples").astype(np.float32)
                # The reshaping fails unless the matrix fits the settings and the examples.
                distance_count = 2 * math.comb(2 * self.settings.lag, 2)
                shape = (distance_count, self._examples.shape[-1])
                self._reduction = file.get_tensor("reduction").reshape(shape)
        except (SafetensorError, KeyError, TypeError, ValueError, UsageError) as error:
            raise ModelError(
                f"{weights}: holds no kernel detector. Give a file from `scenecol fit-kernel`."
            ) from error

    def propose(self, samples: Samples) -> tuple[list[Span], np.ndarray]:
        features = describe_gaps(samples, self.settings.lag, self._reduction)
        examples, classes = self._examples, self._classes
        cut_votes = _votes(features, examples, classes == CUT)
        no_cut = classes != CUT
        gradual_votes = _votes(features, examples[no_cut], classes[no_cut] == GRADUAL)

        is_cut = cut_votes >= self.settings.kappa
        is_gradual = ndimage.median_filter(gradual_votes, SMOOTHING_GAPS) >= self.settings.kappa
        is_gradual = ndimage.binary_dilation(is_gradual, iterations=WIDENING_GAPS) & ~is_cut
        spans = [(first, stop) for first, stop in true_runs(is_cut) + true_runs(is_gradual)]
        return spans, np.maximum(cut_votes, gradual_votes)


def fit(films: Iterable[tuple[Samples, Sequence[Transition]]], settings: Settings) -> bytes:
    """Return the content of a weights file, from films whose transitions are known."""
    matrix = reduction(settings)
    random = np.random.default_rng(0)
    kept_features, kept_classes = [], []
    for samples, transitions in films:
        classes = classes_of(samples, transitions)
        features = describe_gaps(samples, settings.lag, matrix)
        is_kept = random.random(len(classes)) < KEPT_SHARES[classes]
        kept_features.append(features[is_kept].astype(np.float16))
        kept_classes.append(classes[is_kept])

    classes = np.concatenate(kept_classes)
    cut_count = np.count_nonzero(classes == CUT)
    normal_count = np.count_nonzero(classes == NORMAL)
    if min(cut_count, normal_count) < VOTERS:
        raise ModelError(
            f"The lists give {cut_count} cuts and {normal_count} examples from within shots, "
            f"and a vote takes {VOTERS} of each. Label more film."
        )
    record = {"format": FORMAT, "version": VERSION, "settings": asdict(settings)}
    tensors = {"reduction": matrix, "examples": np.concatenate(kept_features), "classes": classes}
    return save(tensors, {"record": json.dumps(record)})


def classes_of(samples: Samples, transitions: Sequence[Transition]) -> np.ndarray:
    """Each gap's class. A transition that falls between two samples is a cut to this detector."""
    classes = np.full(len(samples) - 1, NORMAL, np.uint8)
    for transition in transitions:
        first, stop = samples.frames.searchsorted([transition.start_frame, transition.end_frame])
        classes[max(first - 1, 0) : stop] = CUT if first == stop else GRADUAL
    return classes


def _votes(features: np.ndarray, examples: np.ndarray, votes_yes: np.ndarray) -> np.ndarray:
    """(gaps,): how many of each gap's VOTERS nearest examples vote yes."""
    counts = []
    for gaps in blocks(len(features)):
        voters = nearest(features[gaps], examples, VOTERS)
        counts.append(votes_yes[voters].sum(axis=1))
    return np.concatenate(counts)
