"""Reduce a film to timed thumbnails, which are small enough to compare all with all."""

import io
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Self

import numpy as np
from numpy.typing import NDArray

from scenecol import progress
from scenecol.errors import LibraryError
from scenecol.library.film import StoredFilm
from scenecol.library.parts.keyframes import all_jpegs
from scenecol.timeline.material import KEYFRAME_PLACES, Keyframes
from scenecol.timeline.segmentation import Segmentation

if TYPE_CHECKING:
    from scenecol.media.reel import Reel

THUMBNAIL_SIZE = (16, 9)
# Left, top, right and bottom, as shares. The edges are left out, as traces of bars may be there.
INNER_BOX = np.array([0.05, 0.05, 0.95, 0.95])


@dataclass(frozen=True)
class Stills:
    """Thumbnails from one film.

    Attributes:
        levels: (stills, values), each thumbnail's RGB levels in one row.
        times: (stills,) the seconds at which each is shown.
    """

    timeline: Segmentation
    levels: NDArray[np.float32]
    times: NDArray[np.float64]

    @classmethod
    def of_reel(cls, reel: "Reel", timeline: Segmentation) -> Self:
        """Take every still of a decoded film. If it has bars, take each with and without them.

        Another edit of the film may have been stored with its bars.
        """
        from scenecol.media.keyframes import bar_free_box
        from scenecol.media.pictures import to_jpeg

        frames = reel.stills.numbers
        box = bar_free_box(reel)
        framings = [_thumbnails(reel.stills[frame] for frame in frames)]
        if box[:2] != (0, 0):
            framings.append(_thumbnails(to_jpeg(reel.still(frame).crop(box)) for frame in frames))
        times = np.tile(reel.film.times[frames], len(framings))
        return cls(timeline, np.concatenate(framings), times)

    @classmethod
    def of_keyframes(cls, keyframes: Keyframes, timeline: Segmentation) -> Self:
        levels = _thumbnails(all_jpegs(keyframes, len(timeline.shots)))
        starts = np.array(timeline.shot_times[:-1])
        lengths = np.diff(timeline.shot_times)
        times = starts[:, None] + lengths[:, None] * KEYFRAME_PLACES
        return cls(timeline, levels, times.ravel())

    @classmethod
    def of_stored(cls, film: StoredFilm) -> Self:
        from PIL import Image

        if film.keyframes is None:
            raise LibraryError(f"{film.folder}: has no keyframes. Ingest the film again.")
        try:
            return cls.of_keyframes(film.keyframes, film.timeline)
        except (OSError, Image.DecompressionBombError) as error:
            raise LibraryError(
                f"{film.folder}: has a damaged keyframe. Ingest it again."
            ) from error

    @cached_property
    def contrast(self) -> NDArray[np.float32]:
        """(stills,) the variance within a colour, averaged over red, green and blue."""
        pixels = self.levels.reshape(len(self.levels), -1, 3)
        return pixels.var(axis=1).mean(axis=1)


def _thumbnails(jpegs: Iterable[bytes]) -> NDArray[np.float32]:
    from PIL import Image

    rows = []
    with progress.task("Comparing films") as advance:
        for jpeg in jpegs:
            picture = Image.open(io.BytesIO(jpeg)).convert("RGB")
            box = tuple(INNER_BOX * np.tile(picture.size, 2))
            thumbnail = picture.resize(THUMBNAIL_SIZE, Image.Resampling.BOX, box)
            rows.append(np.asarray(thumbnail).ravel())
            advance(1)
    return np.array(rows, np.float32)
