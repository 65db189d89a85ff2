"""Candidate segments: a few comparisons rule out most of a film before a costlier method looks."""

from abc import abstractmethod
from dataclasses import dataclass
from itertools import chain

import numpy as np
from scipy.ndimage import uniform_filter1d

from scenecol.shots.classic.distances import Pixel
from scenecol.shots.classic.review import Classic
from scenecol.shots.classic.samples import BLOCK, Samples, Span
from scenecol.shots.classic.thresholds import peaks
from scenecol.shots.thumbnails import flattened, halved, luma
from scenecol.support.arrays import true_runs

SEGMENT_GAPS = 20
# How many segments the local and the global mean distance are taken over.
LOCAL_SEGMENTS = 10
GLOBAL_SEGMENTS = 100
MIN_MEAN_DISTANCE = 1e-6
# A segment is also a candidate if its distance is this many times a neighbour's, and is not far
# below the global mean.
NEIGHBOUR_RATIO = 3
MIN_GLOBAL_SHARE = 0.8
# A half holds a segment's change if its distance is this many times the other half's, and at least
# this share of the whole's.
HALF_RATIO = 1.5
MIN_HALF_SHARE = 0.7
# Two bisections leave pieces this long, so a transition may reach as far beyond a candidate.
MARGIN_GAPS = SEGMENT_GAPS // 4


class Luma(Pixel):
    """The `pixel` distance, on brightness alone."""

    def describe(self, pictures: np.ndarray) -> np.ndarray:
        return flattened(halved(luma(pictures)))


@dataclass(frozen=True)
class SegmentSearch(Classic):
    """Cuts the film into segments of SEGMENT_GAPS gaps, and examines those whose ends differ.

    The local threshold lies `spread` deviations above the mean distance of the segments nearby.
    In quick cutting that mean is itself a cut's, so a distance above `certain` always passes.
    """

    spread: float = 0.5
    certain: float = 0.24

    @abstractmethod
    def examine(self, samples: Samples, candidates: list[Span]) -> list[Span]:
        """Return the spans within the candidates that hold a transition."""

    def propose(self, samples: Samples) -> tuple[list[Span], np.ndarray]:
        gap_count = len(samples) - 1
        firsts = np.arange(0, gap_count, SEGMENT_GAPS)
        lasts = np.minimum(firsts + SEGMENT_GAPS, gap_count)
        distances = samples.distances(Luma(), firsts, lasts)
        segments = np.stack([firsts, lasts], axis=1)[self.stand_out(distances)]
        halves, whole_segments = bisect(samples, segments)
        quarters, whole_halves = bisect(samples, halves)

        is_candidate = np.zeros(gap_count, bool)
        for first, last in np.concatenate([whole_segments, whole_halves, quarters]):
            is_candidate[max(first - MARGIN_GAPS, 0) : last + MARGIN_GAPS] = True
        candidates = []
        for start, stop in true_runs(is_candidate):
            # A candidate is read whole, so a long one is split.
            candidates += [(first, min(first + BLOCK, stop)) for first in range(start, stop, BLOCK)]
        signal = distances.repeat(lasts - firsts)
        return self.examine(samples, candidates), signal

    def stand_out(self, distances: np.ndarray) -> np.ndarray:
        """(segments,) bool: which may hold a transition, by the distances between their ends."""
        local_mean = uniform_filter1d(distances, LOCAL_SEGMENTS).clip(MIN_MEAN_DISTANCE)
        global_mean = uniform_filter1d(distances, GLOBAL_SEGMENTS).clip(MIN_MEAN_DISTANCE)
        variance = uniform_filter1d(distances**2, LOCAL_SEGMENTS) - local_mean**2
        deviation = np.sqrt(variance.clip(0))
        threshold = local_mean + self.spread * (1 + np.log(global_mean / local_mean)) * deviation
        passes = distances > np.minimum(threshold, self.certain)

        padded = np.pad(distances, 1, "edge")
        calmer_neighbour = np.minimum(padded[:-2], padded[2:])
        is_spike = distances > NEIGHBOUR_RATIO * calmer_neighbour
        return passes | (is_spike & (distances > MIN_GLOBAL_SHARE * global_mean))


def bisect(samples: Samples, segments: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Narrow each of (segments, 2) spans to the half that holds most of its change.

    Returns:
        Those halves, and the segments that stay whole because neither half does.
    """
    first, last = segments.T
    middle = (first + last) // 2
    befores = np.stack([first, first, middle])
    afters = np.stack([last, middle, last])
    whole, early, late = samples.distances(Luma(), befores, afters)
    is_early = (early > HALF_RATIO * late) & (early > MIN_HALF_SHARE * whole)
    is_late = (late > HALF_RATIO * early) & (late > MIN_HALF_SHARE * whole)
    halves = np.stack([np.where(is_late, middle, first), np.where(is_early, middle, last)], axis=1)
    is_halved = is_early | is_late
    return halves[is_halved], segments[~is_halved]


def split_at_cuts(
    samples: Samples, start: int, steps: np.ndarray, floor: float, ratio: float
) -> tuple[list[Span], list[Span]]:
    """Find the `peaks` among the steps of the candidate that begins at sample `start`.

    Returns:
        Those cuts, and the spans between them that are long enough for a gradual transition.
    """
    cuts = [(start + first, start + last) for first, last in peaks(steps, samples, floor, ratio)]
    ends = [start, *chain(*cuts), start + len(steps)]
    between = zip(ends[::2], ends[1::2], strict=True)
    return cuts, [(first, last) for first, last in between if last - first > MARGIN_GAPS]
