"""How well scores find scene boundaries, by the rules that BaSSL and later papers use.

`truth`, `scores` and `found` have a value for each cut. `spans` is (shots, 2): each shot's first
and last frame. A figure that is undefined, such as AP with no boundary, is NaN.
"""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

Marks = NDArray[np.bool_]
Values = NDArray[np.floating]
Spans = NDArray[np.integer]

NEAR_SECONDS = 3
NEAR_SHOTS = 5
BOOTSTRAP_DRAWS = 2000


def precision_recall(truth: Marks, scores: Values) -> tuple[Values, Values, Values]:
    """Return precision, recall and the threshold at each distinct score, from the highest down."""
    order = np.argsort(-scores, kind="stable")
    last_of_ties = np.flatnonzero(np.diff(scores[order], append=-np.inf))
    hits = np.cumsum(truth[order])[last_of_ties]
    return hits / (last_of_ties + 1), hits / max(truth.sum(), 1), scores[order][last_of_ties]


def average_precision(truth: Marks, scores: Values) -> float:
    precision, recall, _ = precision_recall(truth, scores)
    return float(precision @ np.diff(recall, prepend=0)) if truth.any() else math.nan


def auc(truth: Marks, scores: Values) -> float:
    """The chance that a boundary outscores another cut; a tie counts half."""
    if truth.all() or not truth.any():
        return math.nan
    others = np.sort(scores[~truth])
    beaten = others.searchsorted(scores[truth]) + others.searchsorted(scores[truth], "right")
    return float(beaten.mean() / 2 / len(others))


def f1(truth: Marks, found: Marks) -> float:
    return float(2 * (truth & found).sum() / max(truth.sum() + found.sum(), 1))


def best_threshold(truth: Marks, scores: Values, slack: float = 0.02) -> float:
    """The lowest whose F1 is within `slack` of the best: a spare chapter beats a missing one."""
    precision, recall, thresholds = precision_recall(truth, scores)
    f1s = precision * recall / np.maximum(precision + recall, 1e-12)
    lowest = np.flatnonzero(f1s >= (1 - slack) * f1s.max())[-1]
    return float(thresholds[lowest : lowest + 2].mean())


def recall(truth: Marks, found: Marks) -> float:
    return float(found[truth].mean()) if truth.any() else math.nan


def recall_at_3s(truth: Marks, found: Marks, spans: Spans, frame_rate: float) -> float:
    """The share of boundaries with a found one at most 5 shots and under 3 seconds away."""
    cuts = np.flatnonzero(truth)[:, None]
    around = (cuts + np.arange(-NEAR_SHOTS, NEAR_SHOTS + 1)).clip(0, len(truth) - 1)
    near = np.abs(spans[around, 1] - spans[cuts, 1]) < NEAR_SECONDS * frame_rate
    return float((found[around] & near).any(axis=1).mean()) if truth.any() else math.nan


def mean_iou(truth: Marks, found: Marks, spans: Spans) -> float:
    """Each scene's best overlap with one of the other list, averaged both ways.

    As in BaSSL, only a boundary closes a scene, so the shots after the last one form none.
    """
    if not truth.any() or not found.any():
        return 0.0 if truth.any() else math.nan
    true, predicted = _scenes(truth, spans), _scenes(found, spans)
    return (_mean_best_iou(true, predicted) + _mean_best_iou(predicted, true)) / 2


def mean_of_films(values: Sequence[float]) -> float:
    defined = [value for value in values if not math.isnan(value)]
    return float(np.mean(defined)) if defined else math.nan


def bootstrap_interval(values: Sequence[float]) -> tuple[float, float]:
    """Where the mean over films falls in 95% of redrawn sets of films."""
    defined = [value for value in values if not math.isnan(value)]
    if len(defined) < 2:
        return math.nan, math.nan
    means = np.random.default_rng(0).choice(defined, (BOOTSTRAP_DRAWS, len(defined))).mean(axis=1)
    low, high = np.quantile(means, [0.025, 0.975])
    return float(low), float(high)


def _scenes(ends: Marks, spans: Spans) -> Spans:
    lasts = np.flatnonzero(ends)
    return np.column_stack([spans[[0, *(lasts[:-1] + 1)], 0], spans[lasts, 1]])


def _mean_best_iou(scenes: Spans, others: Spans) -> float:
    best = []
    for first, last in scenes:
        touching = others[others[:, 1].searchsorted(first) : others[:, 0].searchsorted(last + 1)]
        shared = np.minimum(last, touching[:, 1]) - np.maximum(first, touching[:, 0])
        either = np.maximum(last, touching[:, 1]) - np.minimum(first, touching[:, 0])
        best.append((shared / np.maximum(either, 1)).max(initial=0))
    return float(np.mean(best))
