"""How good a frame is to look at: the strength of its edges, away from borders and logos."""

import numpy as np
from PIL import Image

from scenecol.media.edges import canny

WIDTH, HEIGHT = 160, 90
# Slopes in levels a pixel. They are low, so that night and fog still have edges.
WEAK_EDGE, STRONG_EDGE = 2, 4


def _focal_mask() -> np.ndarray:
    """An oval with full shoulders. It leaves out the margins, and the corners where logos sit."""
    down, across = np.meshgrid(np.linspace(-1, 1, HEIGHT), np.linspace(-1, 1, WIDTH), indexing="ij")
    return np.abs(down) ** 2.5 + np.abs(across) ** 2.5 < 0.85**2.5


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
