import pytest

from scenecol.shots.scoring import Tally, score
from scenecol.timeline.values import Transition

cut = Transition.cut


@pytest.mark.parametrize(("frame", "hits"), [(97, 0), (98, 1), (102, 1), (103, 0)])
def test_a_cut_may_be_two_frames_off(frame, hits):
    assert score([cut(100)], [cut(frame)])["all"] == Tally(hits, 1 - hits, 1 - hits)


def test_a_transition_is_hit_once_and_counts_under_its_true_kind():
    tallies = score([cut(10), Transition("dissolve", 50, 70)], [cut(55), cut(65)])
    assert (tallies["cuts"], tallies["gradual"]) == (Tally(0, 1, 1), Tally(1, 0, 0))
    assert tallies["all"].f1 == 0.5
