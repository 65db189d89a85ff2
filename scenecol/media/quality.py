"""How good a frame is to look at: the strength of its edges, away from borders and logos."""

import numpy as np
from PIL import Image

from scenecol.media.edges import canny

WIDTH, HEIGHT = 160, 90
# Slopes in levels a pixel. They are low, so that night and fog still have edges.
WEAK_EDGE, STRONG_EDGE = 2, 4
# The focus is a superellipse, between an oval and a rectangle, over this share of each side.
FOCUS_SHARE = 0.85
FOCUS_EXPONENT = 2.5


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
