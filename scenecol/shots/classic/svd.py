"""Lu and Shi's method: match the patterns of cuts and mixes in colour histograms reduced by SVD."""

from dataclasses import dataclass

import numpy as np
from PIL import Image

from scenecol.shots.classic.base import Span
from scenecol.shots.classic.samples import HEIGHT, WIDTH, Samples, histograms
from scenecol.shots.classic.segments import Segmented, between
from scenecol.shots.classic.thresholds import peaks

HSV_BINS = (12, 4, 6)
GRID = 2
RANK = 10


@dataclass(frozen=True)
class Svd(Segmented):
    """A cut is a sudden turn of the reduced histogram; see `peaks` for its two constants.

    In a gradual transition, a picture is first like one end, then like both, then like the other.
    The ends must be `apart`, and the steps back may sum to at most `abnormal` times that.
    """

    cut_floor: float = 0.33
    cut_ratio: float = 0.96
    apart: float = 0.82
    abnormal: float = 1.2

    def examine(self, samples: Samples, candidates: list[Span]) -> list[Span]:
        spans = []
        for start, end in candidates:
            vectors = reduced(samples, start, end)
            turns = np.linalg.norm(np.diff(vectors, axis=0), axis=1)
            cuts = peaks(turns, samples, self.cut_floor, self.cut_ratio)
            rest = between((0, end - start), cuts)
            mixes = [(a, b) for a, b in rest if self.is_mix(vectors[a : b + 1])]
            spans += [(start + first, start + last) for first, last in cuts + mixes]
        return spans

    def is_mix(self, vectors: np.ndarray) -> bool:
        """The paper's pattern is an inverted triangle: the size of `lean`, which must rise."""
        way = vectors[-1] - vectors[0]
        lean = np.diff(vectors @ way)
        is_steady = -lean[lean < 0].sum() <= self.abnormal * lean.sum()
        return bool(np.linalg.norm(way) > self.apart and is_steady)


def reduced(samples: Samples, first: int, last: int) -> np.ndarray:
    """Each sample's histogram along the candidate's RANK main directions, at unit length."""
    pictures = samples.pictures(np.arange(first, last + 1))
    hsv = np.asarray(Image.fromarray(pictures.reshape(-1, WIDTH, 3)).convert("HSV"))
    hue, saturation, value = (hsv[..., i].astype(np.intp) * HSV_BINS[i] >> 8 for i in range(3))
    codes = np.ravel_multi_index((hue * (saturation > 0), saturation, value), HSV_BINS)
    counts = histograms(codes.reshape(-1, HEIGHT, WIDTH), int(np.prod(HSV_BINS)), GRID)
    matrix = np.sqrt(counts).reshape(len(pictures), -1)
    # The Gram matrix has the same left singular vectors, and is much smaller.
    directions, squares, _ = np.linalg.svd(matrix @ matrix.T, hermitian=True)
    vectors = directions[:, :RANK] * np.sqrt(squares[:RANK])
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True).clip(1e-6)
