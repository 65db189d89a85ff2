"""Candidate segments, and the two detectors that examine them."""

import numpy as np
import pytest

from scenecol.media.film import Film
from scenecol.media.reel import Reel
from scenecol.shots.classic.candidate_segments import SegmentSearch, bisect, split_at_cuts
from scenecol.shots.classic.samples import Samples
from scenecol.shots.classic.svd import RANK, Svd, reduced_histograms
from scenecol.shots.classic.tags import TAG_COUNT, Tags, tags_at


class Candidates(SegmentSearch):
    def examine(self, samples, candidates):
        return candidates


@pytest.fixture(scope="module")
def samples(film):
    return Samples(Reel.scan(Film.open(film), Svd.density, Svd.size))


def test_candidates_hold_every_cut_and_little_else(samples):
    candidates, _ = Candidates().propose(samples)
    assert all(any(a < cut <= b for a, b in candidates) for cut in (60, 140, 230))
    assert sum(b - a for a, b in candidates) < len(samples) / 3


def test_bisection_keeps_the_half_with_the_cut(samples):
    halves, undecided = bisect(samples, np.array([[40, 60], [135, 155], [50, 150]]))
    assert halves.tolist() == [[50, 60], [135, 145]]
    assert undecided.tolist() == [[50, 150]]


@pytest.mark.parametrize(
    ("distances", "expected"),
    [([0.05] * 9 + [0.1] + [0.05] * 9, [9]), ([0.0] * 3, []), ([0.8] * 4, [0, 1, 2, 3])],
    ids=["a faint peak", "a still film", "a cut in each segment"],
)
def test_the_threshold_follows_the_film(distances, expected):
    assert np.flatnonzero(Candidates().stand_out(np.array(distances))).tolist() == expected


def test_cuts_part_a_candidate(samples):
    steps = np.zeros(40)
    steps[[2, 20]] = 1
    cuts, remainders = split_at_cuts(samples, 100, steps, floor=0.5, ratio=1)
    assert cuts == [(102, 103), (120, 121)]
    assert remainders == [(103, 120), (121, 140)]


def test_reduced_histograms_are_alike_only_within_a_shot(samples):
    vectors = reduced_histograms(samples, 50, 70)
    assert vectors.shape == (21, RANK)
    assert vectors[0] @ vectors[9] > 0.9 > 0.6 > vectors[9] @ vectors[10]


def test_a_mix_must_lead_from_one_end_to_the_other():
    old, new = np.eye(2)
    steady = np.linspace(old, new, 10)
    assert Svd().is_mix(steady)
    assert not Svd().is_mix(steady[:3])
    assert not Svd().is_mix(np.array([old, new, old, new, old, new]))


def test_shared_tags_overrule_a_peak(samples):
    tags = tags_at(samples, [58, 59, 60])
    shared = len(tags[59] & tags[60])
    assert len(tags[59]) == TAG_COUNT
    assert len(tags[58] & tags[59]) > shared
    assert Tags(cut_shared=shared).examine(samples, [(55, 65)]) == [(59, 60)]
    assert Tags(cut_shared=shared - 1).examine(samples, [(55, 65)]) == []
