"""What the classic detectors share: a film's thumbnails, and ways to describe and compare them."""

import math
from collections.abc import Iterator
from typing import Protocol

import numpy as np

from scenecol import progress
from scenecol.media.pictures import inside_bars
from scenecol.media.reel import Reel

WIDTH, HEIGHT = 64, 36
# The papers count in the frames of television, so faster films are thinned to its rate.
MAX_RATE = 32
BLOCK = 256
# Added to a picture's contrast before dividing by it, so that noise in the dark stays small.
NOISE = 4.0
RGB_TO_YUV = np.array(
    [[0.299, -0.169, 0.5], [0.587, -0.331, -0.419], [0.114, 0.5, -0.081]], np.float32
)


class Measure(Protocol):
    """A way to tell how far apart two pictures are."""

    def describe(self, pictures: np.ndarray) -> np.ndarray:
        """(pictures, ...) from (pictures, HEIGHT, WIDTH, 3) uint8 RGB."""

    def distance(self, before: np.ndarray, after: np.ndarray) -> np.ndarray:
        """(pairs,) from two stacks of descriptions; 0 for equal pictures."""


class Samples:
    """A reel's frames, at most MAX_RATE a second and without black bars. They stay on disk.

    Gap i lies between samples i and i + 1.
    """

    def __init__(self, reel: Reel) -> None:
        decoded, frame_rate = reel.frames, float(reel.film.video.frame_rate)
        stride = math.ceil(frame_rate / MAX_RATE)
        self.reel, self.rate = reel, frame_rate / stride
        self.frames = np.union1d(decoded[::stride], decoded[-1:])
        spread = reel.pictures(self.frames[:: 1 + len(self) // BLOCK])
        left, top, right, bottom = inside_bars(spread[..., 1])
        self._rows = top + np.arange(HEIGHT) * (bottom - top) // HEIGHT
        self._columns = left + np.arange(WIDTH) * (right - left) // WIDTH

    def __len__(self) -> int:
        return len(self.frames)

    def count(self, seconds: float) -> int:
        """How many gaps last that long; at least one."""
        return max(round(seconds * self.rate), 1)

    def pictures(self, indices: np.ndarray) -> np.ndarray:
        """(samples, HEIGHT, WIDTH, 3). Beyond its ends, the film stands still."""
        pictures = self.reel.pictures(self.frames.take(indices, mode="clip"))
        return pictures.take(self._rows, axis=1).take(self._columns, axis=2)

    def distances(self, measure: Measure, before: np.ndarray, after: np.ndarray) -> np.ndarray:
        """Compare samples in pairs. `before` and `after` broadcast to (..., pairs)."""
        pairs = np.stack(np.broadcast_arrays(before, after))
        found = np.zeros(pairs.shape[1:], np.float32)
        for block in blocks(pairs.shape[-1]):
            indices, places = np.unique(pairs[..., block], return_inverse=True)
            looks = measure.describe(self.pictures(indices))
            for row in np.ndindex(found.shape[:-1]):
                found[row][block] = measure.distance(looks[places[0][row]], looks[places[1][row]])
        return found


def blocks(count: int) -> Iterator[np.ndarray]:
    """Split range(count), so that memory stays flat."""
    with progress.task("Comparing", count) as advance:
        for first in range(0, count, BLOCK):
            yield np.arange(first, min(first + BLOCK, count))
            advance(min(BLOCK, count - first))


def luma(pictures: np.ndarray) -> np.ndarray:
    return pictures @ RGB_TO_YUV[:, 0]


def halved(pictures: np.ndarray) -> np.ndarray:
    """Average each square of four pixels, which hides small movements."""
    rows = pictures[:, ::2].astype(np.float32) + pictures[:, 1::2]
    return (rows[:, :, ::2] + rows[:, :, 1::2]) / 4


def standardised(greys: np.ndarray) -> np.ndarray:
    """Take out each picture's brightness and contrast, so that dark shots count as others do."""
    centred = greys - greys.mean(axis=(-2, -1), keepdims=True)
    return centred / (centred.std(axis=(-2, -1), keepdims=True) + NOISE)


def histograms(codes: np.ndarray, bins: int, grid: int = 1) -> np.ndarray:
    """Each code's share of each cell of a grid: (pictures, height, width) to (.., cells, bins)."""
    count, height, width = codes.shape
    cell = np.arange(height)[:, None] * grid // height * grid + np.arange(width) * grid // width
    slots = codes + bins * (cell + grid**2 * np.arange(count)[:, None, None])
    counts = np.bincount(slots.ravel(), minlength=count * grid**2 * bins)
    return counts.astype(np.float32).reshape(count, grid**2, bins) * (grid**2 / (height * width))


def yuv_histograms(pictures: np.ndarray, grid: int, bins: int = 16) -> np.ndarray:
    """(pictures, cells, 3 * bins), summing to 1 in each cell.

    Bins overlap, so that a small change of light moves them little. They are finest in the dark
    and near grey, where most pixels lie.
    """
    light, *tints = np.moveaxis(pictures @ RGB_TO_YUV, -1, 0)
    scaled = [np.sqrt(light / 255), *(0.5 + 0.5 * tint / (np.abs(tint) + 16) for tint in tints)]
    fine = [histograms((63.9 * values).astype(np.intp), 64, grid) for values in scaled]
    offsets = np.linspace(0, bins - 1, 64, dtype=np.float32)[:, None] - np.arange(bins, dtype="f")
    return np.concatenate([h @ (1 - np.abs(offsets)).clip(0) / 3 for h in fine], axis=-1)


def histogram_distance(before: np.ndarray, after: np.ndarray) -> np.ndarray:
    """The share of pixels that changed bin: half the L1 distance, averaged over the cells."""
    return np.abs(before - after).sum(axis=-1).mean(axis=-1) / 2
