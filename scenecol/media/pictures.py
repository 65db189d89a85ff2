"""Decoded frames as a viewer sees them: upright, with square pixels, in ordinary colours."""

import io
from collections.abc import Iterable, Iterator, Sequence

import av
import numpy as np
from av.video.reformatter import VideoReformatter
from PIL import Image

from scenecol.media.decode import frames_at
from scenecol.media.film import Film
from scenecol.media.hdr import HDR_TRANSFERS, tone_map

BAR_LEVEL = 24
MAX_BAR_SHARE = 0.36


class Scaler:
    """Scales frames to one size. It keeps FFmpeg's tables between frames; use one a thread."""

    def __init__(self, width: int, height: int) -> None:
        self._size = width, height
        self._reformatter = VideoReformatter()

    def __call__(self, frame: av.VideoFrame) -> np.ndarray:
        """Return (height, width, 3) RGB."""
        return self._reformatter.reformat(
            frame, *self._size, "rgb24", interpolation="AREA", threads=1
        ).to_ndarray()


class Projector:
    """Turns one film's frames into pictures, no larger than `short_side`. Use one a thread."""

    def __init__(self, film: Film, short_side: int | None = None) -> None:
        width, height = film.video.width, film.video.height
        scale = min(1, short_side / max(min(width, height), 1)) if short_side else 1
        size = max(round(width * scale), 1), max(round(height * scale), 1)
        self._quarter_turns = film.quarter_turns
        self._size = size[::-1] if film.quarter_turns % 2 else size
        self._reformatter = VideoReformatter()

    def __call__(self, frame: av.VideoFrame) -> Image.Image:
        is_hdr = frame.color_trc in HDR_TRANSFERS
        pixels = self._reformatter.reformat(
            frame, *self._size, "rgb48le" if is_hdr else "rgb24", interpolation="AREA", threads=1
        ).to_ndarray()
        if is_hdr:
            pixels = tone_map(pixels, frame.color_trc)
        return Image.fromarray(np.rot90(pixels, self._quarter_turns))


def pictures_at(
    film: Film, numbers: Iterable[int], short_side: int | None = None
) -> Iterator[tuple[int, Image.Image]]:
    project = Projector(film, short_side)
    return ((number, project(frame)) for number, frame in frames_at(film, numbers))


def to_jpeg(picture: Image.Image, quality: int = 85) -> bytes:
    buffer = io.BytesIO()
    picture.save(buffer, "JPEG", quality=quality)
    return buffer.getvalue()


def inside_bars(greys: Sequence[np.ndarray] | np.ndarray) -> tuple[int, int, int, int]:
    """The box (left, top, right, bottom) that black bars leave, from (height, width) samples.

    Bars come in pairs, so a dark sky or wall on one side is kept. A subtitle or logo in a bar
    does not save it.
    """
    lit = (np.asarray(greys) > BAR_LEVEL).mean(axis=0)
    margins = []
    for profile in (lit.mean(axis=0), lit.mean(axis=1)):
        is_picture = profile > 0.2 * profile.max()
        margin = int(min(is_picture.argmax(), is_picture[::-1].argmax()))
        margins.append(margin if margin <= MAX_BAR_SHARE * len(profile) else 0)
    (left, top), (height, width) = margins, lit.shape
    return left, top, width - left, height - top
