"""What the learned detector reads: how nearby thumbnails differ, and never what they show.

A gap lies between two successive samples. Most measures are logarithms, so that the network can
form ratios by subtracting.
"""

from collections.abc import Iterator
from functools import cache

import numpy as np

from scenecol.media.pictures import inside_bars

WIDTH, HEIGHT = 48, 32
LAGS = (1, 2, 3, 5, 8, 13, 21)
MIX_LAGS = (1, 2, 4, 8)
REACH = max(LAGS) // 2 + 1
LUMA = np.array([0.299, 0.587, 0.114], np.float32)
BLOCKS = (4, 6)
BLOCK_RANKS = [2, 11, 21]


def gap_features(pictures: np.ndarray, seconds: np.ndarray) -> np.ndarray:
    """(samples - 1, features) from (samples, HEIGHT, WIDTH, 3) thumbnails and their times."""
    # Repeating the end samples lets every lag be a plain slice.
    padded = np.arange(-REACH, len(pictures) + REACH).clip(0, len(pictures) - 1)
    looks = _Looks(_without_bars(pictures)[padded])
    columns = [np.log(np.diff(seconds).clip(0.01, 1))]
    for lag in LAGS:
        columns += looks.differences(*looks.around(-((lag - 1) // 2), 1 + lag // 2))
    for lag in MIX_LAGS:
        # Mixing is measured at samples, so a gap takes the mean of its two.
        measures = looks.mixing(*looks.around(-lag, 0, lag, extra=1))
        columns += [(measure[:-1] + measure[1:]) / 2 for measure in measures]
    for picture, reach, lag in ((looks.fine, 1, 1), (looks.half, 2, 1), (looks.half, 2, 3)):
        before, after = looks.around(-(lag // 2), 1 + lag // 2)
        columns += _unexplained_by_motion(picture[before], picture[after], reach)
    before, after = looks.around(0, 1)
    for level in looks.levels:
        columns += [(level[before] + level[after]) / 2, level[after] - level[before]]
    return np.stack(columns, axis=1, dtype=np.float32)


def unlikeness(pictures: np.ndarray) -> np.ndarray:
    """(samples - 1, 4) cosine distances between successive thumbnails, however far apart."""
    directions = _Looks(_without_bars(pictures)).directions
    return np.stack([1 - np.vecdot(unit[:-1], unit[1:]) for unit in directions], axis=1).clip(0)


class _Looks:
    """Each sample described in several ways, each blind to something that is not a cut."""

    def __init__(self, pictures: np.ndarray) -> None:
        self.gaps = len(pictures) - 2 * REACH - 1
        red, green, blue = np.ascontiguousarray(np.moveaxis(pictures, -1, 0))
        self.fine = LUMA[0] * red + LUMA[1] * green + LUMA[2] * blue
        self.half = _shrink(self.fine, HEIGHT // 2, WIDTH // 2)
        middle = self.fine[:, 1:-1, 1:-1]
        self.detail = _flat(2 * middle - self.fine[:, :-2, 1:-1] - self.fine[:, 1:-1, :-2])
        edges = _shrink(np.abs(self.detail).reshape(middle.shape), 6, 9)
        colour = np.stack([_shrink(plane, *BLOCKS) for plane in (red, green, blue)], axis=1)
        self.colour = _flat(colour)
        self.tint = _flat(colour / (colour.mean(axis=1, keepdims=True) + 12))
        bins = _flat((red[:, ::2] >> 5).astype(np.intp) << 6 | green[:, ::2] >> 5 << 3)
        bins |= _flat(blue[:, ::2] >> 5)
        bins += 512 * np.arange(len(bins))[:, None]
        counts = np.bincount(bins.ravel(), minlength=512 * len(bins)).reshape(-1, 512)
        histogram = np.sqrt(counts.astype(np.float32) / bins.shape[1])
        coarse = _shrink(self.half, 8, 12)
        self.directions = [histogram, *map(_direction, (coarse, self.detail, edges))]
        self.detail_energy = np.vecdot(self.detail, self.detail) / self.detail.shape[1] + 0.3
        flat = _flat(self.half)
        brightness = flat.mean(axis=1)
        self.levels = [
            brightness / 128,
            np.log(brightness + 2),
            np.log(flat.std(axis=1) + 0.5),
            np.log(self.detail_energy) / 2,
        ]

    def around(self, *offsets: int, extra: int = 0) -> list[slice]:
        """For each offset, the samples that lie so far from each gap's first sample."""
        return [slice(REACH + offset, REACH + offset + self.gaps + extra) for offset in offsets]

    def differences(self, before: slice, after: slice) -> list[np.ndarray]:
        unlike = [1 - np.vecdot(unit[before], unit[after]) for unit in self.directions]
        return [
            *(np.log(distance.clip(0) + 0.01) for distance in unlike),
            np.log(np.abs(self.colour[after] - self.colour[before]).mean(axis=1) + 0.5),
            np.log(np.abs(self.tint[after] - self.tint[before]).mean(axis=1) + 0.003),
            *_ranked(_shrink(np.abs(self.half[after] - self.half[before]), *BLOCKS)),
        ]

    def mixing(self, before: slice, middle: slice, after: slice) -> Iterator[np.ndarray]:
        """A dissolve moves each pixel in a straight line and dulls detail. A wipe moves it once."""
        for picture in (self.detail, _flat(self.half)):
            into, out = picture[middle] - picture[before], picture[after] - picture[middle]
            yield np.vecdot(into, out) / (
                np.sqrt(np.vecdot(into, into) * np.vecdot(out, out)) + into.shape[1]
            )
        net = np.abs(into + out).mean(axis=1)
        into, out = np.abs(into), np.abs(out)
        travelled = (into + out).mean(axis=1) + 1
        yield net / travelled
        yield 2 * np.minimum(into, out).mean(axis=1) / travelled
        energy = self.detail_energy
        yield np.log(2 * energy[middle] / (energy[before] + energy[after]))


def _unexplained_by_motion(before: np.ndarray, after: np.ndarray, reach: int) -> list[np.ndarray]:
    """The difference that is left when each block may move by up to `reach` pixels."""
    before, after = (x - x.mean(axis=(1, 2), keepdims=True) for x in (before, after))
    count, height, width = after.shape
    margin = np.pad(before, ((0, 0), (reach, reach), (reach, reach)), "edge")
    best = np.full((count, *BLOCKS), np.inf, np.float32)
    for down, right in np.ndindex(2 * reach + 1, 2 * reach + 1):
        difference = after - margin[:, down : down + height, right : right + width]
        np.minimum(best, _shrink(np.abs(difference, out=difference), *BLOCKS), out=best)
    return [np.log(best.mean(axis=(1, 2)) + 0.3), *_ranked(best)]


def _without_bars(pictures: np.ndarray) -> np.ndarray:
    left, top, right, bottom = inside_bars(pictures[::4, :, :, 1])
    if top:
        pictures = pictures[:, top + np.arange(HEIGHT) * (bottom - top) // HEIGHT]
    if left:
        pictures = pictures[:, :, left + np.arange(WIDTH) * (right - left) // WIDTH]
    return pictures


def _shrink(pictures: np.ndarray, rows: int, columns: int) -> np.ndarray:
    """Average (count, height, width) over a grid. Matrix products beat reshaping and `mean`."""
    return _averages(pictures.shape[1], rows).T @ (pictures @ _averages(pictures.shape[2], columns))


@cache
def _averages(length: int, parts: int) -> np.ndarray:
    member = np.arange(length)[:, None] * parts // length == np.arange(parts)
    return (member / member.sum(axis=0)).astype(np.float32)


def _ranked(blocks: np.ndarray) -> list[np.ndarray]:
    """A calm, a middling and a busy block: a caption changes few, and a cut all."""
    return list(np.log(np.sort(_flat(blocks), axis=1)[:, BLOCK_RANKS] + 0.3).T)


def _direction(values: np.ndarray) -> np.ndarray:
    """Unit vectors that ignore brightness and contrast. Blank pictures all point one way."""
    values = _flat(values)
    floor = np.full((len(values), 1), 0.5 * np.sqrt(values.shape[1]), np.float32)
    values = np.hstack([values - values.mean(axis=1, keepdims=True), floor])
    return values / np.sqrt(np.vecdot(values, values))[:, None]


def _flat(values: np.ndarray) -> np.ndarray:
    return values.reshape(len(values), -1)
