"""HDR pictures in ordinary colours, as backbones and JPEG viewers expect.

The curves are those of ITU-R BT.2100. FFmpeg's own conversion takes seconds to set up.
"""

from functools import cache

import numpy as np
from av.video.reformatter import ColorTrc

HDR_TRANSFERS = (ColorTrc.SMPTE2084, ColorTrc.ARIB_STD_B67)
BT2020_TO_BT709 = np.array(
    [[1.6605, -0.5876, -0.0728], [-0.1246, 1.1329, -0.0083], [-0.0182, -0.1006, 1.1187]], np.float32
)
# Light of this many cd/m2 comes out at half strength, and the peak as white.
KNEE_NITS, PEAK_NITS = 100, 1000


def tone_map(pixels: np.ndarray, transfer: int) -> np.ndarray:
    """(height, width, 3) uint16 BT.2020 signal to uint8 BT.709."""
    light = (_nits(transfer)[pixels >> 4] @ BT2020_TO_BT709.T).clip(0, PEAK_NITS)
    shown = light / (light + KNEE_NITS) * (1 + KNEE_NITS / PEAK_NITS)
    return (255 * shown ** (1 / 2.2) + 0.5).astype(np.uint8)


@cache
def _nits(transfer: int) -> np.ndarray:
    """The light that each 12-bit signal level stands for."""
    signal = np.linspace(0, 1, 4096, dtype=np.float32)
    if transfer == ColorTrc.SMPTE2084:
        power = signal ** (1 / 78.84375)
        ratio = (power - 0.8359375).clip(0) / (18.8515625 - 18.6875 * power)
        return 10_000 * ratio ** (1 / 0.1593017578125)
    bright = (np.exp((signal - 0.55991073) / 0.17883277) + 0.28466892) / 12
    return PEAK_NITS * np.where(signal < 0.5, signal**2 / 3, bright) ** 1.2
