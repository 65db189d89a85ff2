"""Histograms of thumbnails, with one histogram for each cell of a square grid."""

import numpy as np

from scenecol.shots.thumbnails import count_codes

# ITU-R BT.601. The columns give Y, U and V.
RGB_TO_YUV = np.array(
    [[0.299, -0.169, 0.5], [0.587, -0.331, -0.419], [0.114, 0.5, -0.081]], np.float32
)
YUV_GRID = 4
# Values are counted in fine bins. Each of those is then shared between two of the final bins.
FINE_BINS = 64
YUV_BINS = 16
# Tints nearer to grey than this many levels get half of the bins.
MILD_TINT_LEVELS = 16


def histograms(codes: np.ndarray, bins: int, grid: int = 1) -> np.ndarray:
    """Each code's share of each cell: (pictures, height, width) to (pictures, grid**2, bins)."""
    count, height, width = codes.shape
    cells = grid**2
    grid_row = np.arange(height) * grid // height
    grid_column = np.arange(width) * grid // width
    cell = grid_row[:, None] * grid + grid_column
    counts = count_codes(cell * bins + codes, cells * bins)
    return counts.reshape(count, cells, bins) * (cells / (height * width))


def yuv_histograms(pictures: np.ndarray) -> np.ndarray:
    """(pictures, YUV_GRID**2, 3 * YUV_BINS), summing to 1 in each cell.

    Bins overlap, so that a small change of light moves them little. They are finest in the dark
    and near grey, where most pixels lie.
    """
    light, *tints = np.moveaxis(pictures @ RGB_TO_YUV, -1, 0)
    channels = [np.sqrt(light / 255)]  # Each runs from 0 to 1.
    channels += [0.5 + 0.5 * tint / (np.abs(tint) + MILD_TINT_LEVELS) for tint in tints]

    fine_centres = np.linspace(0, YUV_BINS - 1, FINE_BINS, dtype=np.float32)
    offsets = fine_centres[:, None] - np.arange(YUV_BINS, dtype=np.float32)
    fine_to_final = (1 - np.abs(offsets)).clip(0)
    parts = []
    for values in channels:
        codes = ((FINE_BINS - 0.1) * values).astype(np.intp)  # A value of 1 is in the last bin.
        parts.append(histograms(codes, FINE_BINS, YUV_GRID) @ fine_to_final / len(channels))
    return np.concatenate(parts, axis=-1)


def histogram_distance(before: np.ndarray, after: np.ndarray) -> np.ndarray:
    """The share of pixels that changed bin: half the L1 distance, averaged over the cells."""
    return np.abs(before - after).sum(axis=-1).mean(axis=-1) / 2
