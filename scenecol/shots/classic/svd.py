"""Lu and Shi's method: match the patterns of cuts and mixes in colour histograms reduced by SVD."""

import math
from dataclasses import dataclass

import numpy as np
from PIL import Image

from scenecol.shots.classic.candidate_segments import SegmentSearch, between_cuts
from scenecol.shots.classic.histograms import histograms
from scenecol.shots.classic.samples import HEIGHT, WIDTH, Samples, Span
from scenecol.shots.classic.thresholds import peaks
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
            cuts = peaks(turns, samples, self.cut_floor, self.cut_ratio)
            stretches = between_cuts((0, end - start), cuts)
            mixes = [
                (first, last) for first, last in stretches if self.is_mix(vectors[first : last + 1])
            ]
            spans += [(start + first, start + last) for first, last in cuts + mixes]
        return spans

    def is_mix(self, vectors: np.ndarray) -> bool:
        """Whether (samples, RANK) vectors lead steadily from the first to a distant last.

        This is the paper's inverted triangle: each is nearer to the last than the one before.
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
    channels = np.moveaxis(np.asarray(stacked.convert("HSV")), -1, 0)
    hue, saturation, value = (
        channel.astype(np.intp) * bins >> 8
        for channel, bins in zip(channels, HSV_BINS, strict=True)
    )
    hue *= saturation > 0  # Grey has no hue.
    return np.ravel_multi_index((hue, saturation, value), HSV_BINS).reshape(-1, HEIGHT, WIDTH)
