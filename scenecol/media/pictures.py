"""Decoded frames as a viewer sees them: upright, with square pixels, in ordinary colours."""

import io
from collections.abc import Iterable, Iterator, Sequence
from functools import cache

import av
import numpy as np
from av.video.reformatter import ColorTrc, VideoReformatter
from PIL import Image

from scenecol.media.decode import frames_at
from scenecol.media.film import Film

BAR_LEVEL = 24  # A pixel above this level is lit.
BAR_LIGHT_SHARE = 0.2  # A line of a bar has less than this share of the brightest line's light.
MAX_BAR_SHARE = 0.36  # A dark band that takes more of the picture is no bar.

HDR_TRANSFERS = (ColorTrc.SMPTE2084, ColorTrc.ARIB_STD_B67)
HDR_BITS = 12
# The constants of ITU-R BT.2100's two curves, under its names.
PQ_M1, PQ_M2 = 0.1593017578125, 78.84375
PQ_C1, PQ_C2, PQ_C3 = 0.8359375, 18.8515625, 18.6875
PQ_PEAK_NITS = 10_000
HLG_A, HLG_B, HLG_C = 0.17883277, 0.28466892, 0.55991073
HLG_SYSTEM_GAMMA = 1.2
BT2020_TO_BT709 = np.array(
    [[1.6605, -0.5876, -0.0728], [-0.1246, 1.1329, -0.0083], [-0.0182, -0.1006, 1.1187]], np.float32
)
# Light at the knee comes out at about half strength, and light at the peak as white.
KNEE_NITS, PEAK_NITS = 100, 1000
DISPLAY_GAMMA = 2.2


class Scaler:
    """Scales frames to one size. It keeps FFmpeg's tables, so each thread needs its own."""

    def __init__(self, width: int, height: int) -> None:
        self._size = width, height
        self._reformatter = VideoReformatter()

    def __call__(self, frame: av.VideoFrame, pixel_format: str = "rgb24") -> np.ndarray:
        """Return (height, width, 3)."""
        scaled = self._reformatter.reformat(
            frame, *self._size, pixel_format, interpolation="AREA", threads=1
        )
        return scaled.to_ndarray()


class ImageConverter:
    """Turns a film's frames into images no larger than `short_side`. Each thread needs its own."""

    def __init__(self, film: Film, short_side: int | None = None) -> None:
        width, height = film.video.width, film.video.height
        factor = min(1, short_side / max(min(width, height), 1)) if short_side else 1
        width = max(round(width * factor), 1)
        height = max(round(height * factor), 1)
        self._quarter_turns = film.quarter_turns
        self._scale = Scaler(height, width) if film.quarter_turns % 2 else Scaler(width, height)

    def __call__(self, frame: av.VideoFrame) -> Image.Image:
        if frame.color_trc in HDR_TRANSFERS:
            pixels = tone_map(self._scale(frame, "rgb48le"), frame.color_trc)
        else:
            pixels = self._scale(frame)
        return Image.fromarray(np.rot90(pixels, self._quarter_turns))


def pictures_at(
    film: Film, numbers: Iterable[int], short_side: int | None = None
) -> Iterator[tuple[int, Image.Image]]:
    to_image = ImageConverter(film, short_side)
    return ((number, to_image(frame)) for number, frame in frames_at(film, numbers))


def to_jpeg(picture: Image.Image, quality: int = 85) -> bytes:
    buffer = io.BytesIO()
    picture.save(buffer, "JPEG", quality=quality)
    return buffer.getvalue()


def inside_bars(greys: Sequence[np.ndarray] | np.ndarray) -> tuple[int, int, int, int]:
    """The box (left, top, right, bottom) that black bars leave, from (height, width) samples.

    Bars come in pairs, so a dark sky or wall on one side is kept. A bar is cropped even if it has
    a subtitle or a logo in it.
    """
    lit_share = (np.asarray(greys) > BAR_LEVEL).mean(axis=0)
    height, width = lit_share.shape
    left = _bar_thickness(lit_share.mean(axis=0))
    top = _bar_thickness(lit_share.mean(axis=1))
    return left, top, width - left, height - top


def _bar_thickness(light_of_line: np.ndarray) -> int:
    is_picture = light_of_line > BAR_LIGHT_SHARE * light_of_line.max()
    thickness = int(min(is_picture.argmax(), is_picture[::-1].argmax()))
    return thickness if thickness <= MAX_BAR_SHARE * len(light_of_line) else 0


def tone_map(pixels: np.ndarray, transfer: int) -> np.ndarray:
    """Convert (height, width, 3) uint16 HDR in BT.2020 to uint8 BT.709, as backbones expect.

    FFmpeg's own conversion takes seconds to set up.
    """
    nits = _nits_of_level(transfer)[pixels >> (16 - HDR_BITS)]
    nits = (nits @ BT2020_TO_BT709.T).clip(0, PEAK_NITS)
    light = nits / (nits + KNEE_NITS) * (1 + KNEE_NITS / PEAK_NITS)
    return (255 * light ** (1 / DISPLAY_GAMMA) + 0.5).astype(np.uint8)


@cache
def _nits_of_level(transfer: int) -> np.ndarray:
    signal = np.linspace(0, 1, 2**HDR_BITS, dtype=np.float32)
    if transfer == ColorTrc.SMPTE2084:
        power = signal ** (1 / PQ_M2)
        ratio = (power - PQ_C1).clip(0) / (PQ_C2 - PQ_C3 * power)
        return PQ_PEAK_NITS * ratio ** (1 / PQ_M1)
    dark = signal**2 / 3
    bright = (np.exp((signal - HLG_C) / HLG_A) + HLG_B) / 12
    return PEAK_NITS * np.where(signal < 0.5, dark, bright) ** HLG_SYSTEM_GAMMA
