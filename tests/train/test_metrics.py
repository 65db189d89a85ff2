import math

import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from sklearn import metrics as reference

from scenecol.train import metrics

# Six shots of 100, 20, 100, 100, 80 and 100 frames.
SPANS = np.array([[0, 99], [100, 119], [120, 219], [220, 319], [320, 399], [400, 499]])


def marks(*cuts, count=5):
    return np.isin(np.arange(count), cuts)


@given(st.lists(st.tuples(st.booleans(), st.integers(0, 10)), min_size=2, max_size=60))
def test_ap_auc_f1_and_recall_agree_with_scikit_learn_even_on_ties(cuts):
    truth, scores = np.array([t for t, _ in cuts]), np.array([s / 10 for _, s in cuts])
    assume(0 < truth.sum() < len(truth))
    found = scores > 0.5
    ours = [metrics.average_precision(truth, scores), metrics.auc(truth, scores)]
    ours += [metrics.f1(truth, found), metrics.recall(truth, found)]
    theirs = [
        f(truth, scores) for f in (reference.average_precision_score, reference.roc_auc_score)
    ]
    theirs += [f(truth, found) for f in (reference.f1_score, reference.recall_score)]
    assert ours == pytest.approx(theirs)


def test_ap_by_hand():
    scores = np.array([0.9, 0.8, 0.7, 0.2, 0.1])
    assert metrics.average_precision(marks(0, 2), scores) == pytest.approx((1 + 2 / 3) / 2)


def test_miou_by_hand():
    # True: 0-119 and 120-399. Found: 0-99, 100-219 and 220-399. The last shot forms no scene.
    of_true = (99 / 119 + 179 / 279) / 2
    of_found = (99 / 119 + 99 / 299 + 179 / 279) / 3
    assert metrics.mean_iou(marks(1, 4), marks(0, 2, 4), SPANS) == pytest.approx(
        (of_true + of_found) / 2
    )
    assert metrics.mean_iou(marks(1, 4), marks(1, 4), SPANS) == 1
    assert metrics.mean_iou(marks(1, 4), marks(), SPANS) == 0


def test_recall_at_3s_needs_under_three_seconds_and_at_most_five_shots():
    assert metrics.recall_at_3s(marks(0, 1, 3), marks(0, 4), SPANS, 24) == pytest.approx(2 / 3)
    assert metrics.recall_at_3s(marks(3), marks(4), SPANS, 30) == 1  # 80 frames
    assert metrics.recall_at_3s(marks(3), marks(4), SPANS, 80 / 3) == 0
    quick = 2 * np.arange(9)[:, None] + [0, 1]
    truth = marks(0, count=8)
    assert [metrics.recall_at_3s(truth, marks(at, count=8), quick, 24) for at in (5, 6)] == [1, 0]


def test_a_film_without_boundaries_has_no_figure_and_stays_out_of_the_mean():
    assert math.isnan(metrics.average_precision(marks(), np.ones(5)))
    assert math.isnan(metrics.auc(marks(), np.ones(5)))
    assert metrics.mean_of_films([0.2, math.nan, 0.4]) == pytest.approx(0.3)
    assert np.isnan(metrics.bootstrap_interval([0.2, math.nan])).all()


def test_the_bootstrap_interval_is_about_two_standard_errors_wide_each_way():
    values = np.random.default_rng(0).normal(0.5, 0.1, 100)
    expected = values.mean() + np.array([-1.96, 1.96]) * values.std() / 10
    assert metrics.bootstrap_interval(values) == pytest.approx(expected, abs=0.003)


def test_the_best_threshold_lies_between_the_classes():
    scores = np.array([0.05, 0.4, 0.1, 0.3, 0.2])
    assert metrics.best_threshold(marks(1, 3), scores) == pytest.approx(0.25)
