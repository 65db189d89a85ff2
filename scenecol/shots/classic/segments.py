"""Candidate segments: a few comparisons rule out most of a film before a costlier method looks."""

from abc import abstractmethod
from dataclasses import dataclass

import numpy as np
from scipy.ndimage import uniform_filter1d

from scenecol.shots.classic.base import Classic, Span
from scenecol.shots.classic.pixel import Pixel
from scenecol.shots.classic.samples import BLOCK, Samples, halved, luma
from scenecol.support.arrays import true_runs

SEGMENT_GAPS = 20
LOCAL_SEGMENTS, GLOBAL_SEGMENTS = 10, 100
# The bisections leave pieces this long, so a transition may reach as far beyond a candidate.
MARGIN = SEGMENT_GAPS // 4


class Luma(Pixel):
    def describe(self, pictures: np.ndarray) -> np.ndarray:
        return halved(luma(pictures)).reshape(len(pictures), -1)


@dataclass(frozen=True)
class Segmented(Classic):
    """Cuts the film into segments of 21 samples, and examines those whose ends differ.

    The local threshold lies `spread` deviations above the mean distance of the segments nearby.
    In quick cutting that mean is itself a cut's, so a distance of `certain` always passes.
    """

    spread: float = 0.5
    certain: float = 0.24

    @abstractmethod
    def examine(self, samples: Samples, candidates: list[Span]) -> list[Span]: ...

    def propose(self, samples: Samples) -> tuple[list[Span], np.ndarray]:
        firsts = np.arange(0, len(samples) - 1, SEGMENT_GAPS)
        lasts = np.minimum(firsts + SEGMENT_GAPS, len(samples) - 1)
        distances = samples.distances(Luma(), firsts, lasts)
        segments = np.stack([firsts, lasts], axis=1)[self.stand_out(distances)]
        halves, undecided = bisect(samples, segments)

        is_open = np.zeros(len(samples) - 1, bool)
        for first, last in np.concatenate([undecided, *bisect(samples, halves)]):
            is_open[max(first - MARGIN, 0) : last + MARGIN] = True
        candidates = [
            (first, min(first + BLOCK, stop))
            for start, stop in true_runs(is_open)
            for first in range(start, stop, BLOCK)
        ]
        return self.examine(samples, candidates), distances.repeat(lasts - firsts)

    def stand_out(self, distances: np.ndarray) -> np.ndarray:
        local, wide = (
            uniform_filter1d(distances, count).clip(1e-6)
            for count in (LOCAL_SEGMENTS, GLOBAL_SEGMENTS)
        )
        deviation = np.sqrt((uniform_filter1d(distances**2, LOCAL_SEGMENTS) - local**2).clip(0))
        threshold = local + self.spread * (1 + np.log(wide / local)) * deviation
        padded = np.pad(distances, 1, "edge")
        dwarfs = (distances > 3 * np.minimum(padded[:-2], padded[2:])) & (distances > 0.8 * wide)
        return dwarfs | (distances > np.minimum(threshold, self.certain))


def bisect(samples: Samples, segments: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Of (segments, 2) ends: the halves that hold most of the change, and the undecided wholes."""
    first, last = segments.T
    middle = (first + last) // 2
    whole, early, late = samples.distances(
        Luma(), np.stack([first, first, middle]), np.stack([last, middle, last])
    )
    is_early = (early > 1.5 * late) & (early > 0.7 * whole)
    is_late = (late > 1.5 * early) & (late > 0.7 * whole)
    halves = np.stack([np.where(is_late, middle, first), np.where(is_early, middle, last)], axis=1)
    return halves[is_early | is_late], segments[~(is_early | is_late)]


def between(candidate: Span, cuts: list[Span]) -> list[Span]:
    """What its cuts leave of a candidate: the stretches that may hold a gradual transition."""
    ends = [candidate[0], *(end for cut in cuts for end in cut), candidate[1]]
    return [(a, b) for a, b in zip(ends[::2], ends[1::2], strict=True) if b - a > MARGIN]
