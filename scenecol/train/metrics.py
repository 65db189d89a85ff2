"""How well scores find scene boundaries, by the rules that BaSSL and later papers use.

`truth`, `scores` and `found` have a value for each cut. `spans` is (shots, 2): each shot's first
and last frame. A figure that is undefined, such as AP with no boundary, is NaN.

This module must not import torch, since scikit-learn may have to run apart from it.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from scenecol.support.processes import apart_from_torch

Marks = NDArray[np.bool_]
Values = NDArray[np.floating]
Spans = NDArray[np.integer]

NEAR_SECONDS = 3
NEAR_SHOTS = 5
BOOTSTRAP_DRAWS = 2000


class Curve(NamedTuple):
    """Precision and recall with each distinct score as the threshold, from the highest down."""

    precision: Values
    recall: Values
    thresholds: Values


@apart_from_torch
def precision_recall(truth: Marks, scores: Values) -> Curve:
    from sklearn.metrics import precision_recall_curve

    if not truth.any():
        thresholds = np.unique(scores)[::-1]
        return Curve(np.zeros(len(thresholds)), np.zeros(len(thresholds)), thresholds)
    precision, recall, thresholds = precision_recall_curve(truth, scores)
    # scikit-learn's thresholds rise, and it adds a last point that has none.
    return Curve(precision[:-1][::-1], recall[:-1][::-1], thresholds[::-1])


@apart_from_torch
def average_precision(truth: Marks, scores: Values) -> float:
    from sklearn.metrics import average_precision_score

    if not truth.any():
        return math.nan
    return float(average_precision_score(truth, scores))


@apart_from_torch
def auc(truth: Marks, scores: Values) -> float:
    """The chance that a boundary outscores another cut; a tie counts half."""
    from sklearn.metrics import roc_auc_score

    if truth.all() or not truth.any():
        return math.nan
    return float(roc_auc_score(truth, scores))


@apart_from_torch
def f1(truth: Marks, found: Marks) -> float:
    from sklearn.metrics import f1_score

    return float(f1_score(truth, found, zero_division=0))


def best_threshold(truth: Marks, scores: Values, slack: float = 0.02) -> float:
    """The lowest threshold whose F1 is within the share `slack` of the best F1.

    It leans low, because an extra chapter does less harm than a missing one.
    """
    curve = precision_recall(truth, scores)
    sums = np.maximum(curve.precision + curve.recall, np.finfo(float).tiny)
    f1s = 2 * curve.precision * curve.recall / sums
    lowest = np.flatnonzero(f1s >= (1 - slack) * f1s.max())[-1]
    return float(curve.thresholds[lowest : lowest + 2].mean())  # Half way to the next score.


def recall(truth: Marks, found: Marks) -> float:
    return float(found[truth].mean()) if truth.any() else math.nan


def recall_at_3s(truth: Marks, found: Marks, spans: Spans, frame_rate: float) -> float:
    """The share of boundaries with a found one at most 5 shots and under 3 seconds away."""
    if not truth.any():
        return math.nan
    last_frames = spans[:, 1]
    boundaries = np.flatnonzero(truth)[:, None]
    nearby_cuts = (boundaries + np.arange(-NEAR_SHOTS, NEAR_SHOTS + 1)).clip(0, len(truth) - 1)
    frames_apart = np.abs(last_frames[nearby_cuts] - last_frames[boundaries])
    hits = found[nearby_cuts] & (frames_apart < NEAR_SECONDS * frame_rate)
    return float(hits.any(axis=1).mean())


def mean_iou(truth: Marks, found: Marks, spans: Spans) -> float:
    """Each scene's best overlap with one of the other list, averaged both ways.

    As in BaSSL, only a boundary closes a scene, so the shots after the last one form none.
    """
    if not truth.any():
        return math.nan
    if not found.any():
        return 0.0
    true_scenes = _scene_spans(truth, spans)
    found_scenes = _scene_spans(found, spans)
    of_true = _mean_best_iou(true_scenes, found_scenes)
    of_found = _mean_best_iou(found_scenes, true_scenes)
    return (of_true + of_found) / 2


def mean_of_films(values: Sequence[float]) -> float:
    """The mean over the films for which the figure is defined."""
    defined = _without_nan(values)
    return float(np.mean(defined)) if defined else math.nan


def bootstrap_interval(values: Sequence[float]) -> tuple[float, float]:
    """Where the mean over films falls in 95% of redrawn sets of films."""
    defined = _without_nan(values)
    if len(defined) < 2:
        return math.nan, math.nan
    redrawn = np.random.default_rng(0).choice(defined, (BOOTSTRAP_DRAWS, len(defined)))
    low, high = np.quantile(redrawn.mean(axis=1), [0.025, 0.975])
    return float(low), float(high)


def _without_nan(values: Sequence[float]) -> list[float]:
    return [value for value in values if not math.isnan(value)]


def _scene_spans(boundaries: Marks, spans: Spans) -> Spans:
    """Return (scenes, 2): the first and last frame of each scene that a boundary closes."""
    last_shots = np.flatnonzero(boundaries)
    first_shots = np.append(0, last_shots[:-1] + 1)
    return np.column_stack([spans[first_shots, 0], spans[last_shots, 1]])


def _mean_best_iou(scenes: Spans, others: Spans) -> float:
    other_firsts, other_lasts = others.T
    best = []
    for first, last in scenes:
        touching = slice(other_lasts.searchsorted(first), other_firsts.searchsorted(last + 1))
        firsts, lasts = others[touching].T
        intersections = np.minimum(last, lasts) - np.maximum(first, firsts)
        unions = np.maximum(last, lasts) - np.minimum(first, firsts)
        ious = intersections / np.maximum(unions, 1)
        best.append(ious.max(initial=0))
    return float(np.mean(best))
