"""Find the edges in small grey pictures, and judge by them how sharp a frame is."""

import numpy as np
from PIL import Image
from scipy import ndimage

WIDTH, HEIGHT = 160, 90
# Slopes in levels a pixel. They are low, so that night and fog still have edges.
WEAK_EDGE, STRONG_EDGE = 2, 4
# The focus is a superellipse, between an oval and a rectangle, over this share of each side.
FOCUS_SHARE = 0.85
FOCUS_EXPONENT = 2.5
# Joins the eight neighbours of a pixel, and nothing across pictures.
_WITHIN_PICTURE = np.pad(np.ones((1, 3, 3), bool), ((1, 1), (0, 0), (0, 0)))
# A slope within 22.5° of an axis counts as lying along it.
_TAN_22_5 = np.float32(np.tan(np.pi / 8))


def _focal_mask() -> np.ndarray:
    """(HEIGHT, WIDTH) bool. It leaves out the margins, and the corners where logos sit."""
    down, across = np.meshgrid(np.linspace(-1, 1, HEIGHT), np.linspace(-1, 1, WIDTH), indexing="ij")
    distance = np.abs(down) ** FOCUS_EXPONENT + np.abs(across) ** FOCUS_EXPONENT
    return distance < FOCUS_SHARE**FOCUS_EXPONENT


FOCUS = _focal_mask()


def small_grey(picture: Image.Image) -> np.ndarray:
    """(HEIGHT, WIDTH) uint8, whatever the picture's shape."""
    return np.asarray(picture.convert("L").resize((WIDTH, HEIGHT), Image.Resampling.BILINEAR))


def sharpness(grey: np.ndarray) -> float:
    """The slope along a `small_grey`'s Canny edges, as a mean over the focus.

    Blur, fades and dissolves all lower it. An empty frame has 0.
    """
    edges = canny(grey[None], WEAK_EDGE, STRONG_EDGE)[0]
    slope = np.hypot(*np.gradient(grey.astype(np.float32)))
    return float((slope * edges)[FOCUS].mean())


def canny(greys: np.ndarray, low: float, high: float) -> np.ndarray:
    """Mark edges one pixel wide: (pictures, height, width) levels to the same shape of bool.

    Args:
        low: the least slope of an edge, in levels a pixel after a blur of one pixel.
        high: each connected edge must be this steep somewhere.
    """
    smooth = ndimage.gaussian_filter(greys, sigma=(0, 1, 1), output=np.float32, truncate=2)
    padded = np.pad(smooth, ((0, 0), (1, 1), (1, 1)), "edge")
    across = (padded[:, 1:-1, 2:] - padded[:, 1:-1, :-2]) / 2
    down = (padded[:, 2:, 1:-1] - padded[:, :-2, 1:-1]) / 2
    slope = np.sqrt(across * across + down * down)

    weak = (slope >= low) & _steepest_locally(slope, across, down)
    strong = weak & (slope >= high)
    edge_of_pixel, edge_count = ndimage.label(weak, _WITHIN_PICTURE)
    is_kept = np.zeros(edge_count + 1, bool)
    is_kept[edge_of_pixel[strong]] = True
    return is_kept[edge_of_pixel]


def _steepest_locally(slope: np.ndarray, across: np.ndarray, down: np.ndarray) -> np.ndarray:
    """Mark the pixels that are steeper than their two neighbours in the slope's direction."""
    height, width = slope.shape[1:]
    around = np.pad(slope, ((0, 0), (1, 1), (1, 1)))

    def is_peak(rows: int, columns: int) -> np.ndarray:
        ahead = around[:, 1 + rows :, 1 + columns :][:, :height, :width]
        behind = around[:, 1 - rows :, 1 - columns :][:, :height, :width]
        return (slope >= ahead) & (slope > behind)

    is_across = np.abs(down) <= _TAN_22_5 * np.abs(across)
    is_down = np.abs(across) < _TAN_22_5 * np.abs(down)
    is_diagonal = ~(is_across | is_down)
    is_falling = across * down > 0
    return (
        (is_across & is_peak(0, 1))
        | (is_down & is_peak(1, 0))
        | (is_diagonal & is_falling & is_peak(1, 1))
        | (is_diagonal & ~is_falling & is_peak(1, -1))
    )
