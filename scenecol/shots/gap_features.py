"""What the learned detector reads: how the thumbnails around a gap differ, never what they show.

Most features are logarithms, so that the network can form ratios by subtracting. The shipped
weights depend on every constant here, and on the order of the features.
"""

from functools import cache

import numpy as np

from scenecol.media.pictures import inside_bars
from scenecol.shots.detector import DEFAULT_SIZE
from scenecol.shots.thumbnails import GREEN, LUMA, count_codes, crop_and_resize, flattened

WIDTH, HEIGHT = DEFAULT_SIZE
# Two samples this far apart, centred on the gap, are compared.
LAGS = (1, 2, 3, 5, 8, 13, 21)
# A sample is tested for being a mix of the two that lie this far before and after it.
MIX_LAGS = (1, 2, 4, 8)
# No feature reads a sample that is further than this from its gap.
REACH = max(LAGS) // 2 + 1
GAP_SECONDS_RANGE = (0.01, 1)

# Grids that pictures are averaged over, as (rows, columns).
HALF_GRID = (HEIGHT // 2, WIDTH // 2)
LAYOUT_GRID = (8, 12)
EDGE_GRID = (6, 9)
BLOCK_GRID = (4, 6)
# A calm, a middling and a busy one of the 24 blocks. A caption changes few blocks, and a cut all.
BLOCK_RANKS = [2, 11, 21]
HISTOGRAM_BITS = 3  # For each of red, green and blue.
MID_GREY = 128

# Each floor is added before a logarithm or a division, so that noise near zero counts for little.
COSINE_FLOOR = 0.01
TINT_FLOOR = 0.003
COLOUR_FLOOR = 0.5
BLOCK_FLOOR = 0.3
ENERGY_FLOOR = 0.3
CONTRAST_FLOOR = 0.5
BRIGHTNESS_FLOOR = 2
TINT_BRIGHTNESS_FLOOR = 12


def gap_features(pictures: np.ndarray, seconds: np.ndarray) -> np.ndarray:
    """(samples - 1, features) from (samples, HEIGHT, WIDTH, 3) thumbnails and their times."""
    count = len(pictures)
    # Repeating the end samples lets every lag be a plain slice.
    padded = np.arange(-REACH, count + REACH).clip(0, count - 1)
    described = _Descriptors(_without_bars(pictures)[padded])

    def shifted(offset: int) -> slice:
        """For each sample, the one that lies `offset` later."""
        return slice(REACH + offset, REACH + offset + count)

    def across_gap(lag: int) -> tuple[slice, slice]:
        """For each gap, two samples that are `lag` apart and have the gap in their middle."""
        earlier = REACH - (lag - 1) // 2
        later = earlier + lag
        return slice(earlier, earlier + count - 1), slice(later, later + count - 1)

    columns = [np.log(np.diff(seconds).clip(*GAP_SECONDS_RANGE))]
    for lag in LAGS:
        columns += described.differences(*across_gap(lag))
    for lag in MIX_LAGS:
        # Mixing is measured at samples, so a gap takes the mean of its two.
        measures = described.mixing(shifted(-lag), shifted(0), shifted(lag))
        columns += [(measure[:-1] + measure[1:]) / 2 for measure in measures]
    before, after = across_gap(1)
    far_before, far_after = across_gap(3)
    grey, half = described.grey, described.half
    columns += _unexplained_by_motion(grey[before], grey[after], max_pixels=1)
    columns += _unexplained_by_motion(half[before], half[after], max_pixels=2)
    columns += _unexplained_by_motion(half[far_before], half[far_after], max_pixels=2)
    for level in described.levels():
        columns += [(level[before] + level[after]) / 2, level[after] - level[before]]
    return np.stack(columns, axis=1, dtype=np.float32)


def cosine_distances(pictures: np.ndarray) -> np.ndarray:
    """(samples - 1, 4) from each thumbnail to the next, in colours, layout, detail and edges."""
    described = _Descriptors(_without_bars(pictures))
    return np.stack(described.cosine_distances(slice(None, -1), slice(1, None)), axis=1)


class _Descriptors:
    """Each sample described in several ways. Each way ignores some change that is not a cut.

    Attributes:
        grey: (samples, HEIGHT, WIDTH) brightness.
        half: the same at half the size.
        detail: (samples, pixels): how each pixel differs from those above it and to its left.
        energy: (samples,) the mean square of the detail.
        colour: (samples, 3 * blocks): the mean colour of each block.
        tint: the same, divided by the block's brightness.
        directions: (samples, values) unit vectors of the colour histogram, the layout, the detail
            and the places of edges.
    """

    def __init__(self, pictures: np.ndarray) -> None:
        red, green, blue = np.ascontiguousarray(np.moveaxis(pictures, -1, 0))
        self.grey = LUMA[0] * red + LUMA[1] * green + LUMA[2] * blue
        self.half = _shrink(self.grey, HALF_GRID)

        above = self.grey[:, :-2, 1:-1]
        to_the_left = self.grey[:, 1:-1, :-2]
        detail = 2 * self.grey[:, 1:-1, 1:-1] - above - to_the_left
        self.detail = flattened(detail)
        self.energy = np.vecdot(self.detail, self.detail) / self.detail.shape[1] + ENERGY_FLOOR

        colour = np.stack([_shrink(plane, BLOCK_GRID) for plane in (red, green, blue)], axis=1)
        brightness = colour.mean(axis=1, keepdims=True)
        self.colour = flattened(colour)
        self.tint = flattened(colour / (brightness + TINT_BRIGHTNESS_FLOOR))

        self.directions = [
            np.sqrt(_colour_histograms(red, green, blue)),
            _direction(_shrink(self.half, LAYOUT_GRID)),
            _direction(self.detail),
            _direction(_shrink(np.abs(detail), EDGE_GRID)),
        ]

    def levels(self) -> list[np.ndarray]:
        """Each sample's brightness, and the logarithms of its brightness, contrast and detail."""
        pixels = flattened(self.half)
        brightness = pixels.mean(axis=1)
        return [
            brightness / MID_GREY,
            np.log(brightness + BRIGHTNESS_FLOOR),
            np.log(pixels.std(axis=1) + CONTRAST_FLOOR),
            np.log(self.energy) / 2,
        ]

    def cosine_distances(self, before: slice, after: slice) -> list[np.ndarray]:
        cosines = [np.vecdot(unit[before], unit[after]) for unit in self.directions]
        return [(1 - cosine).clip(0) for cosine in cosines]

    def differences(self, before: slice, after: slice) -> list[np.ndarray]:
        """The logarithms of how far each sample of `before` is from its partner in `after`."""
        distances = self.cosine_distances(before, after)
        colour_change = np.abs(self.colour[after] - self.colour[before]).mean(axis=1)
        tint_change = np.abs(self.tint[after] - self.tint[before]).mean(axis=1)
        block_changes = _shrink(np.abs(self.half[after] - self.half[before]), BLOCK_GRID)
        return [
            *(np.log(distance + COSINE_FLOOR) for distance in distances),
            np.log(colour_change + COLOUR_FLOOR),
            np.log(tint_change + TINT_FLOOR),
            *_ranked(block_changes),
        ]

    def mixing(self, before: slice, middle: slice, after: slice) -> list[np.ndarray]:
        """Signs that each sample of `middle` is a mix of its partners.

        A dissolve moves every pixel steadily in one direction, and dulls detail. A wipe moves each
        pixel in only one of the two steps.
        """
        detail, pixels = self.detail, flattened(self.half)
        step_in = pixels[middle] - pixels[before]
        step_out = pixels[after] - pixels[middle]
        size_in, size_out = np.abs(step_in), np.abs(step_out)
        travelled = (size_in + size_out).mean(axis=1) + 1
        net_change = np.abs(step_in + step_out).mean(axis=1)
        change_in_both = 2 * np.minimum(size_in, size_out).mean(axis=1)
        energy_ratio = 2 * self.energy[middle] / (self.energy[before] + self.energy[after])
        return [
            _alignment(detail[middle] - detail[before], detail[after] - detail[middle]),
            _alignment(step_in, step_out),
            net_change / travelled,
            change_in_both / travelled,
            np.log(energy_ratio),
        ]


def _alignment(one: np.ndarray, other: np.ndarray) -> np.ndarray:
    """The cosine between two (samples, pixels) steps. Steps under a level a pixel give about 0."""
    lengths = np.sqrt(np.vecdot(one, one) * np.vecdot(other, other))
    return np.vecdot(one, other) / (lengths + one.shape[1])


def _unexplained_by_motion(
    before: np.ndarray, after: np.ndarray, max_pixels: int
) -> list[np.ndarray]:
    """The difference that is left between grey pictures when each block may move a little."""
    before = before - before.mean(axis=(1, 2), keepdims=True)
    after = after - after.mean(axis=(1, 2), keepdims=True)
    count, height, width = after.shape
    margin = (max_pixels, max_pixels)
    padded = np.pad(before, ((0, 0), margin, margin), "edge")
    least = np.full((count, *BLOCK_GRID), np.inf, np.float32)
    for down, across in np.ndindex(2 * max_pixels + 1, 2 * max_pixels + 1):
        difference = after - padded[:, down : down + height, across : across + width]
        np.abs(difference, out=difference)
        np.minimum(least, _shrink(difference, BLOCK_GRID), out=least)
    return [np.log(least.mean(axis=(1, 2)) + BLOCK_FLOOR), *_ranked(least)]


def _colour_histograms(red: np.ndarray, green: np.ndarray, blue: np.ndarray) -> np.ndarray:
    """(samples, bins): the share of each colour among the pixels of every other row."""
    red, green, blue = (plane[:, ::2] >> (8 - HISTOGRAM_BITS) for plane in (red, green, blue))
    codes = (red.astype(np.uint16) << 2 * HISTOGRAM_BITS) | (green << HISTOGRAM_BITS) | blue
    return count_codes(codes, bins=2 ** (3 * HISTOGRAM_BITS)) / codes[0].size


def _without_bars(pictures: np.ndarray) -> np.ndarray:
    every_fourth = pictures[::4, :, :, GREEN]
    return crop_and_resize(pictures, inside_bars(every_fourth))


def _shrink(greys: np.ndarray, grid: tuple[int, int]) -> np.ndarray:
    """Average (count, height, width) over a grid. Matrix products beat reshaping and `mean`."""
    _, height, width = greys.shape
    rows, columns = grid
    return _averaging_matrix(height, rows).T @ (greys @ _averaging_matrix(width, columns))


@cache
def _averaging_matrix(length: int, parts: int) -> np.ndarray:
    """(length, parts): a product with it averages `length` values in `parts` equal runs."""
    part_of_value = np.arange(length) * parts // length
    is_member = part_of_value[:, None] == np.arange(parts)
    return (is_member / is_member.sum(axis=0)).astype(np.float32)


def _ranked(block_changes: np.ndarray) -> list[np.ndarray]:
    """For each of BLOCK_RANKS, the logarithm of the change in the block of that rank."""
    ascending = np.sort(flattened(block_changes), axis=1)
    return list(np.log(ascending[:, BLOCK_RANKS] + BLOCK_FLOOR).T)


def _direction(values: np.ndarray) -> np.ndarray:
    """Unit vectors that ignore brightness and contrast.

    A constant value is appended to each, so that blank pictures all point the same way.
    """
    values = flattened(values)
    count, length = values.shape
    centred = values - values.mean(axis=1, keepdims=True)
    constant = np.full((count, 1), CONTRAST_FLOOR * np.sqrt(length), np.float32)
    vectors = np.hstack([centred, constant])
    return vectors / np.sqrt(np.vecdot(vectors, vectors))[:, None]
