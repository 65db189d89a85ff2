"""Lu and Shi's method: match the patterns of cuts and mixes in colour histograms reduced by SVD."""

import math
from dataclasses import dataclass

import numpy as np
from PIL import Image

from scenecol.shots.classic.candidate_segments import SegmentSearch, split_at_cuts
from scenecol.shots.classic.histograms import histograms
from scenecol.shots.classic.samples import HEIGHT, WIDTH, Samples, Span
from scenecol.shots.thumbnails import flattened
from scenecol.support.arrays import unit_length

HSV_BINS = (12, 4, 6)
GRID = 2
RANK = 10
# A vector shorter than this is only rounding error, and is not scaled up.
MIN_LENGTH = 1e-6


@dataclass(frozen=True)
class Svd(SegmentSearch):
    """A cut is a sudden turn of the reduced histogram; see `peaks` for its two constants.

    In a gradual transition, a picture is first like one end, then like both, then like the other.
    The ends must be `apart`, and the steps back may sum to at most `abnormal` times the way ahead.
    """

    cut_floor: float = 0.33
    cut_ratio: float = 0.96
    apart: float = 0.82
    abnormal: float = 1.2

    def examine(self, samples: Samples, candidates: list[Span]) -> list[Span]:
        spans = []
        for start, end in candidates:
            vectors = reduced_histograms(samples, start, end)
            turns = np.linalg.norm(np.diff(vectors, axis=0), axis=1)
            cuts, remainders = split_at_cuts(samples, start, turns, self.cut_floor, self.cut_ratio)
            spans += cuts
            for first, last in remainders:
                if self.is_mix(vectors[first - start : last - start + 1]):
                    spans.append((first, last))
        return spans

    def is_mix(self, vectors: np.ndarray) -> bool:
        """Whether (samples, RANK) vectors lead steadily from the first to a distant last.

        This is the pattern that the paper calls an inverted triangle.
        """
        direction = vectors[-1] - vectors[0]
        steps_ahead = np.diff(vectors @ direction)
        way_back = -steps_ahead[steps_ahead < 0].sum()
        is_steady = way_back <= self.abnormal * steps_ahead.sum()
        return bool(is_steady and np.linalg.norm(direction) > self.apart)


def reduced_histograms(samples: Samples, first: int, last: int) -> np.ndarray:
    """Each sample's HSV histogram along the span's RANK main directions, at unit length."""
    pictures = samples.pictures(np.arange(first, last + 1))
    shares = histograms(_hsv_codes(pictures), math.prod(HSV_BINS), GRID)
    matrix = flattened(np.sqrt(shares))
    # The Gram matrix has the same left singular vectors, and is much smaller.
    directions, squared_values, _ = np.linalg.svd(matrix @ matrix.T, hermitian=True)
    vectors = directions[:, :RANK] * np.sqrt(squared_values[:RANK])
    return unit_length(vectors, MIN_LENGTH)


def _hsv_codes(pictures: np.ndarray) -> np.ndarray:
    """(pictures, HEIGHT, WIDTH): the number of each pixel's bin among HSV_BINS."""
    stacked = Image.fromarray(pictures.reshape(-1, WIDTH, 3))  # Pillow converts one picture.
    hsv = np.asarray(stacked.convert("HSV"))
    hue, saturation, value = (hsv[..., i].astype(np.intp) * HSV_BINS[i] >> 8 for i in range(3))
    hue *= saturation > 0  # Grey has no hue.
    return np.ravel_multi_index((hue, saturation, value), HSV_BINS).reshape(-1, HEIGHT, WIDTH)
