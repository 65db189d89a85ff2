"""Operations on stacks of thumbnails: (pictures, height, width, 3) RGB, in levels from 0 to 255."""

import numpy as np

GREEN = 1  # The channel that stands in for grey where speed matters more than precision.
# The weights of red, green and blue in brightness, from ITU-R BT.601.
LUMA = np.array([0.299, 0.587, 0.114], np.float32)
# Added to a picture's contrast before dividing by it, so that noise in the dark stays small.
NOISE_LEVELS = 4.0


def crop_and_resize(pictures: np.ndarray, box: tuple[int, int, int, int]) -> np.ndarray:
    """Enlarge the part within (left, top, right, bottom) to the pictures' whole size."""
    height, width = pictures.shape[1:3]
    left, top, right, bottom = box
    if bottom - top < height:
        rows = top + np.arange(height) * (bottom - top) // height
        pictures = pictures.take(rows, axis=1)
    if right - left < width:
        columns = left + np.arange(width) * (right - left) // width
        pictures = pictures.take(columns, axis=2)
    return pictures


def flattened(pictures: np.ndarray) -> np.ndarray:
    """(pictures, ...) to (pictures, values)."""
    return pictures.reshape(len(pictures), -1)


def count_codes(codes: np.ndarray, bins: int) -> np.ndarray:
    """(pictures, bins) float32: how often each code from 0 to `bins` occurs in each picture."""
    # Each picture has bins of its own, so that one count serves them all.
    shifted = flattened(codes) + bins * np.arange(len(codes))[:, None]
    counts = np.bincount(shifted.ravel(), minlength=len(codes) * bins)
    return counts.reshape(-1, bins).astype(np.float32)


def luma(pictures: np.ndarray) -> np.ndarray:
    """(..., 3) RGB to (...) grey."""
    return pictures @ LUMA


def halved(pictures: np.ndarray) -> np.ndarray:
    """Average each square of four pixels, RGB or grey, which hides small movements."""
    row_pairs = pictures[:, ::2].astype(np.float32) + pictures[:, 1::2]
    return (row_pairs[:, :, ::2] + row_pairs[:, :, 1::2]) / 4


def standardised(greys: np.ndarray) -> np.ndarray:
    """Take out each picture's brightness and contrast, so that dark shots count as others do."""
    centred = greys - greys.mean(axis=(-2, -1), keepdims=True)
    contrast = centred.std(axis=(-2, -1), keepdims=True)
    return centred / (contrast + NOISE_LEVELS)


def mean_change(before: np.ndarray, after: np.ndarray) -> np.ndarray:
    """The levels by which a pixel differs on average: (..., height, width, 3) to (...).

    The pictures need a signed type.
    """
    return np.abs(after - before).mean(axis=(-3, -2, -1))


def overshoot(pictures: np.ndarray, before: np.ndarray, after: np.ndarray) -> np.ndarray:
    """The mean levels by which each picture lies outside the range from `before` to `after`.

    A mix of the two keeps every pixel within that range. Movement does not.
    """
    within = pictures.clip(np.minimum(before, after), np.maximum(before, after))
    return mean_change(pictures, within)
