"""A film's thumbnails as the classic detectors read them: at television's rate, without bars."""

import math
from collections.abc import Iterator
from itertools import compress
from typing import Protocol

import numpy as np

from scenecol import progress
from scenecol.media.pictures import inside_bars
from scenecol.media.reel import Reel
from scenecol.shots.thumbnails import GREEN, crop_and_resize

WIDTH, HEIGHT = 64, 36
# The papers count in the frames of television, so faster films are thinned to this many a second.
MAX_RATE = 32
# Samples are read this many at a time, so that memory stays flat.
BLOCK = 256

# The indices of two samples. In a transition, they are the old shot's last and the new one's first.
Span = tuple[int, int]


class Measure(Protocol):
    """A way to tell how far apart two pictures are."""

    def describe(self, pictures: np.ndarray) -> np.ndarray:
        """(pictures, ...) from (pictures, HEIGHT, WIDTH, 3) uint8 RGB."""

    def distance(self, before: np.ndarray, after: np.ndarray) -> np.ndarray:
        """(pairs,) from two stacks of descriptions; 0 for equal pictures."""


class Samples:
    """A reel's frames, at most MAX_RATE a second and without black bars. They stay on disk.

    Attributes:
        frames: the frame number of each sample.
        rate: samples a second.
    """

    def __init__(self, reel: Reel) -> None:
        decoded = reel.frames
        frame_rate = float(reel.film.video.frame_rate)
        stride = math.ceil(frame_rate / MAX_RATE)
        self.reel = reel
        self.rate = frame_rate / stride
        self.frames = np.union1d(decoded[::stride], decoded[-1:])
        # The bars are judged from one block of samples, spread over the whole film.
        spread = reel.pictures(self.frames[:: 1 + len(self) // BLOCK])
        self._box = inside_bars(spread[..., GREEN])

    def __len__(self) -> int:
        return len(self.frames)

    def gaps_in(self, seconds: float) -> int:
        """How many gaps last that long; at least one."""
        return max(round(seconds * self.rate), 1)

    def pictures(self, indices: np.ndarray) -> np.ndarray:
        """(samples, HEIGHT, WIDTH, 3). An index beyond an end gives the sample at that end."""
        frames = self.frames.take(indices, mode="clip")
        return crop_and_resize(self.reel.pictures(frames), self._box)

    def distances(self, measure: Measure, before: np.ndarray, after: np.ndarray) -> np.ndarray:
        """Compare samples in pairs. The indices and the result all have the shape (..., pairs).

        A sample that several rows name in one block of pairs is described only once.
        """
        pairs = np.stack([before, after])
        distances = np.zeros(before.shape, np.float32)
        for block in blocks(before.shape[-1]):
            indices, (old, new) = np.unique(pairs[..., block], return_inverse=True)
            described = measure.describe(self.pictures(indices))
            for row in np.ndindex(before.shape[:-1]):
                distances[row][block] = measure.distance(described[old[row]], described[new[row]])
        return distances

    def spans_apart(self, measure: Measure, spans: list[Span], distance: float) -> list[Span]:
        """Those of the spans whose two ends are more than `distance` apart."""
        before, after = np.array(spans, int).reshape(-1, 2).T
        return list(compress(spans, self.distances(measure, before, after) > distance))


def blocks(count: int) -> Iterator[np.ndarray]:
    """Split range(count) into blocks, and report progress as they are used."""
    with progress.task("Comparing", count) as advance:
        for first in range(0, count, BLOCK):
            block = np.arange(first, min(first + BLOCK, count))
            yield block
            advance(len(block))
