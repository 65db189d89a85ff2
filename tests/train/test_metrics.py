import math
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from scenecol.train import metrics

# Six shots of 100, 20, 100, 100, 80 and 100 frames.
SPANS = np.array([[0, 99], [100, 119], [120, 219], [220, 319], [320, 399], [400, 499]])
AS_ON_MACOS = """
import sys
import numpy as np
from scenecol.support import processes
processes.OPENMP_CLASHES = True
from scenecol.train import metrics

truth, scores = np.array([True, False]), np.array([0.75, 0.25])
assert metrics.average_precision(truth, scores) == metrics.auc(truth, scores) == 1
assert metrics.f1(truth, truth) == 1 and metrics.best_threshold(truth, scores) == 0.5
assert "sklearn" not in sys.modules
[remote] = processes._remotes.values()
assert not remote.call(eval, "'torch' in __import__('sys').modules")
"""


def marks(*cuts, count=5):
    return np.isin(np.arange(count), cuts)


@given(st.lists(st.tuples(st.booleans(), st.integers(0, 10)), min_size=2, max_size=60))
def test_ap_auc_and_f1_follow_their_definitions_even_on_ties(cuts):
    truth, scores = np.array([t for t, _ in cuts]), np.array([s / 10 for _, s in cuts])
    assume(0 < truth.sum() < len(truth))
    precisions = [truth[scores >= score].mean() for score in scores[truth]]
    assert metrics.average_precision(truth, scores) == pytest.approx(np.mean(precisions))
    wins = (np.sign(scores[truth, None] - scores[~truth]) + 1) / 2
    assert metrics.auc(truth, scores) == pytest.approx(wins.mean())
    found = scores > 0.5
    hits = (truth & found).sum()
    assert metrics.f1(truth, found) == pytest.approx(2 * hits / (truth.sum() + found.sum()))
    assert metrics.recall(truth, found) == pytest.approx(hits / truth.sum())


def test_the_curve_runs_from_the_highest_score_down():
    curve = metrics.precision_recall(marks(0, 2, count=4), np.array([0.9, 0.5, 0.5, 0.1]))
    assert curve.thresholds.tolist() == [0.9, 0.5, 0.1]
    assert curve.precision.tolist() == [1, 2 / 3, 0.5]
    assert curve.recall.tolist() == [0.5, 1, 1]


def test_where_runtimes_clash_scikit_learn_runs_apart_from_torch():
    subprocess.run([sys.executable, "-c", AS_ON_MACOS], check=True)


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


@pytest.mark.filterwarnings("error")
def test_a_film_without_boundaries_has_no_figure_and_stays_out_of_the_mean():
    assert math.isnan(metrics.average_precision(marks(), np.ones(5)))
    assert math.isnan(metrics.auc(marks(), np.ones(5)))
    assert math.isnan(metrics.auc(~marks(), np.ones(5)))
    assert metrics.f1(marks(), marks()) == 0
    assert not metrics.precision_recall(marks(), np.arange(5.0)).recall.any()
    assert metrics.mean_of_films([0.2, math.nan, 0.4]) == pytest.approx(0.3)
    assert np.isnan(metrics.bootstrap_interval([0.2, math.nan])).all()


def test_the_bootstrap_interval_is_about_two_standard_errors_wide_each_way():
    values = np.random.default_rng(0).normal(0.5, 0.1, 100)
    expected = values.mean() + np.array([-1.96, 1.96]) * values.std() / 10
    assert metrics.bootstrap_interval(values) == pytest.approx(expected, abs=0.003)


def test_the_best_threshold_lies_between_the_classes():
    scores = np.array([0.05, 0.4, 0.1, 0.3, 0.2])
    assert metrics.best_threshold(marks(1, 3), scores) == pytest.approx(0.25)
