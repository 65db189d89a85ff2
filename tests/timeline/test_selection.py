from itertools import combinations, pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from scenecol.errors import UsageError
from scenecol.timeline.selection import Selection, best_spread, pick_cuts

shots = st.lists(st.tuples(st.floats(0.04, 60), st.floats(0, 1)), min_size=1, max_size=40)


def times_and_scores(pairs):
    lengths, scores = zip(*pairs, strict=True)
    return np.cumsum([0, *lengths]).tolist(), scores[1:]


def lengths(times, cuts):
    return np.diff([times[0], *(times[cut + 1] for cut in cuts), times[-1]])


@given(shots, st.integers(1, 50))
def test_a_count_is_met_whenever_there_are_enough_shots(pairs, count):
    times, scores = times_and_scores(pairs)
    cuts = pick_cuts(times, scores, Selection(count=count), 0.5)
    assert len(cuts) + 1 == min(count, len(pairs))
    assert cuts == sorted(set(cuts)) and set(cuts) <= set(range(len(scores)))


@given(shots, st.integers(2, 12), st.floats(1, 90))
def test_a_count_falls_short_only_when_no_more_scenes_fit(pairs, count, min_length):
    times, scores = times_and_scores(pairs)
    cuts = pick_cuts(times, scores, Selection(count=count, min_length=min_length), 0.5)
    assert not cuts or lengths(times, cuts).min() >= min_length - 1e-6
    edges = [0]
    for time in times[1:-1]:
        if min(time - edges[-1], times[-1] - time) >= min_length:
            edges.append(time)
    assert len(cuts) + 1 >= min(count, len(edges))


@given(shots, st.floats(0, 1), st.floats(0, 60))
def test_a_threshold_keeps_every_strong_cut_that_has_room(pairs, threshold, min_length):
    times, scores = times_and_scores(pairs)
    cuts = pick_cuts(times, scores, Selection(threshold=threshold, min_length=min_length), 0.5)
    assert all(scores[cut] >= threshold for cut in cuts)
    assert not cuts or lengths(times, cuts).min() >= min_length
    for cut in set(range(len(scores))) - set(cuts):
        assert scores[cut] < threshold or lengths(times, sorted([*cuts, cut])).min() < min_length


def test_among_long_shots_a_count_takes_the_best_scores():
    scores = np.random.default_rng(0).random(6)
    times = [0, 100, 190, 300, 410, 500, 600, 700]
    best = max(combinations(range(6), 4), key=lambda cuts: scores[list(cuts)].sum())
    assert best_spread(times, scores, 4, 0) == list(best)


def test_a_count_passes_over_a_cluster_of_strong_cuts():
    scores = [0.1] * 299
    scores[9:12], scores[99], scores[199] = [0.9, 0.9, 0.9], 0.7, 0.7
    cuts = best_spread(list(range(301)), scores, 3, 0)
    assert {99, 199} < set(cuts) and min(b - a for a, b in pairwise(cuts)) > 50


@pytest.mark.parametrize(
    "asked",
    [
        {"count": 0},
        {"count": 3, "threshold": 0.5},
        {"threshold": 50},
        {"threshold": float("nan")},
        {"min_length": -1},
    ],
)
def test_senseless_selections_are_refused(asked):
    with pytest.raises(UsageError):
        Selection(**asked)
