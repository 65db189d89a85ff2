"""FXPAL's method: each gap is classed by the labelled gaps whose similarities are most like its."""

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
from scenecol.shots.classic.base import Classic, Span
from scenecol.shots.classic.kernel_features import NEIGHBOURS, Settings, pair_distances, reduction
from scenecol.shots.classic.samples import Samples, blocks
from scenecol.shots.detector import WEIGHTS
from scenecol.support import files
from scenecol.support.arrays import true_runs
from scenecol.support.neighbours import nearest
from scenecol.timeline.values import Transition

FORMAT, VERSION = "scenecol.kernel", 1
NORMAL, CUT, GRADUAL = range(3)
# The share of each class that is kept. The paper too drops nine in ten of the normal gaps.
KEPT = np.array([0.1, 1, 0.2])
SMOOTHING = 5


class Kernel(Classic):
    def __init__(self, weights: Path = WEIGHTS["kernel"]) -> None:
        try:
            with safe_open(weights, "numpy") as file:
                record = json.loads(file.metadata()["record"])
                stated = files.check_format(record, FORMAT, VERSION, weights)["settings"]
                self.settings, self._classes = Settings(**stated), file.get_tensor("classes")
                self._examples = file.get_tensor("examples").astype(np.float32)
                shape = 2 * math.comb(2 * self.settings.lag, 2), self._examples.shape[-1]
                self._reduction = file.get_tensor("reduction").reshape(shape)  # Or it is a misfit.
        except (SafetensorError, KeyError, TypeError, ValueError, UsageError) as error:
            raise ModelError(
                f"{weights}: holds no kernel detector. Give a file from `scenecol fit-kernel`."
            ) from error

    def propose(self, samples: Samples) -> tuple[list[Span], np.ndarray]:
        """Two votes: cut or not, and then among the rest, gradual or normal."""
        features, kappa = describe(samples, self.settings.lag, self._reduction), self.settings.kappa
        is_uncut = self._classes != CUT
        cut = _votes(features, self._examples, ~is_uncut)
        gradual = _votes(features, self._examples[is_uncut], self._classes[is_uncut] == GRADUAL)

        is_cut = cut >= kappa
        is_gradual = ndimage.median_filter(gradual, SMOOTHING) >= kappa
        is_gradual = ndimage.binary_dilation(is_gradual, iterations=2) & ~is_cut
        spans = [(first, stop) for first, stop in true_runs(is_cut) + true_runs(is_gradual)]
        return spans, np.maximum(cut, gradual)


def _votes(features: np.ndarray, examples: np.ndarray, is_positive: np.ndarray) -> np.ndarray:
    found = (nearest(features[gaps], examples, NEIGHBOURS)[1] for gaps in blocks(len(features)))
    return np.concatenate([is_positive[rows].sum(axis=1) for rows in found])


def describe(samples: Samples, lag: int, matrix: np.ndarray) -> np.ndarray:
    """(gaps, dimensions)."""
    parts = [pair_distances(samples, gaps, lag) @ matrix for gaps in blocks(len(samples) - 1)]
    return np.concatenate([matrix[:0], *parts])


def classes_of(samples: Samples, transitions: Sequence[Transition]) -> np.ndarray:
    """Each gap's class. A transition that falls between two samples is a cut to this detector."""
    classes = np.full(len(samples) - 1, NORMAL, np.uint8)
    for transition in transitions:
        first, stop = samples.frames.searchsorted([transition.start_frame, transition.end_frame])
        classes[max(first - 1, 0) : stop] = CUT if first == stop else GRADUAL
    return classes


def fit(labelled: Iterable[tuple[Samples, Sequence[Transition]]], settings: Settings) -> bytes:
    """Return the content of a weights file: the films' labelled gaps."""
    matrix, random = reduction(settings), np.random.default_rng(0)
    examples, kept_classes = [], []
    for samples, transitions in labelled:
        classes = classes_of(samples, transitions)
        is_kept = random.random(len(classes)) < KEPT[classes]
        examples.append(describe(samples, settings.lag, matrix)[is_kept].astype(np.float16))
        kept_classes.append(classes[is_kept])
    classes = np.concatenate(kept_classes)
    normal, cuts, _ = np.bincount(classes, minlength=3)
    if min(normal, cuts) < NEIGHBOURS:
        raise ModelError(
            f"The lists give {cuts} cuts and {normal} examples from within shots, and a vote takes "
            f"{NEIGHBOURS} of each. Label more film."
        )
    record = {"format": FORMAT, "version": VERSION, "settings": asdict(settings)}
    tensors = {"reduction": matrix, "examples": np.concatenate(examples), "classes": classes}
    return save(tensors, {"record": json.dumps(record)})
