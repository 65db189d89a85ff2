from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from scenecol.errors import UsageError
from scenecol.timeline.breaks import BreakRule, pick_breaks
from scenecol.timeline.values import Cues
from tests.formats.samples import shots_at


def hour(scores, loudness=None):
    """A cut each minute. Both arguments map minutes to values."""
    minutes = range(1, 60)
    return shots_at(
        [1500 * minute for minute in minutes],
        frames=90_000,
        scores=tuple(scores.get(minute, 0.05) for minute in minutes),
        cues=Cues(loudness and tuple(loudness.get(minute, -20.0) for minute in minutes)),
    )


def minutes(film, **rule):
    return [cut + 1 for cut in pick_breaks(film, BreakRule(**rule))]


def test_the_strongest_cuts_away_from_the_ends_are_picked():
    film = hour({1: 1.0, 18: 0.9, 19: 0.85, 41: 0.8, 59: 1.0})
    assert minutes(film, count=2) == [18, 41]
    assert not {1, 59} & set(minutes(film, count=4, min_gap=0))


def test_quiet_decides_between_strong_cuts_but_makes_no_weak_cut_a_break():
    assert minutes(hour({28: 0.85, 32: 0.8}), count=1) == [28]
    assert minutes(hour({28: 0.85, 32: 0.8}, {32: -60.0, 30: -90.0}), count=1) == [32]


def test_a_scene_boundary_beats_a_cut_inside_a_scene():
    assert minutes(hour({28: 0.9, 32: 0.6}).with_scenes([31]), count=1) == [32]


def test_regular_breaks_move_to_strong_cuts_nearby():
    assert minutes(hour({13: 0.9, 33: 0.9}), every=900) == [13, 33, 45]


def test_too_little_room_is_reported(caplog):
    assert len(minutes(hour({}), count=9, min_gap=1200)) == 2
    assert "only 2 ad breaks" in caplog.text


@given(
    st.dictionaries(st.integers(1, 59), st.floats(0, 1)),
    st.integers(1, 9),
    st.integers(0, 15),
    st.booleans(),
)
def test_breaks_keep_their_gap(scores, count, gap, regular):
    rule = {"every": 3600 / (count + 1)} if regular else {"count": count}
    found = minutes(hour(scores), min_gap=60 * gap, **rule)
    assert all(b - a >= max(gap, 1) for a, b in pairwise([0, *found, 60]))
    assert len(found) == count if gap <= 3 else len(found) <= count


@pytest.mark.parametrize("rule", [{}, {"count": 2, "every": 60}, {"count": 0}, {"every": 0}])
def test_impossible_rules_are_refused(rule):
    with pytest.raises(UsageError):
        BreakRule(**rule)
