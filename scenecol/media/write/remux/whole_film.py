"""Copy a whole film into a new container, with chapters, if a trial shows that nothing is lost."""

import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import av

from scenecol import progress
from scenecol.errors import OutputError
from scenecol.media.chapters import shifted
from scenecol.media.film import Film
from scenecol.media.write.output import ANY_TAG_NAME, MP4_MUXER_OF_SUFFIX, MP4_MUXERS
from scenecol.media.write.remux.copier import Copier
from scenecol.media.write.remux.headers import CannotHold
from scenecol.media.write.splice.mp4_chapters import fits_nero_list
from scenecol.media.write.verify.inventory import Inventory
from scenecol.timeline.values import Chapter

TRIAL_FRAMES = 50


@dataclass(frozen=True)
class Remux:
    """The settings with which a trial copy of the film lost nothing.

    Attributes:
        delay_seconds: how far the muxer moves the film, and so how far its chapters must move.
    """

    film: Film
    muxer: str
    movflags: str
    delay_seconds: float

    @classmethod
    def after_trial(cls, film: Film, muxer: str) -> Self:
        """Copy the opening, and raise if the container cannot hold all that the film has."""
        if muxer not in MP4_MUXERS and (film.packets.is_hidden & film.packets.is_marked_sync).any():
            raise OutputError(
                f"{film.path}: hides frames with an edit list, which {muxer} cannot hold. "
                "Write .mp4."
            )
        inventory = Inventory.of(film.path)
        opening = range(min(TRIAL_FRAMES, film.frame_count))
        # MP4 holds either cover art and well-known tags, or tags of any name.
        choices = ["", ANY_TAG_NAME] if muxer in MP4_MUXERS else [""]
        with _temporary_file() as trial:
            for movflags in choices:
                with _copier(film, muxer, len(opening)) as copier:
                    copier.write(trial, opening, movflags=movflags, every_track=True)
                lost = inventory.missing_from(Inventory.of(trial))
                if not lost:
                    break
            copy = Film.open(trial)
        if lost or _shape(copy) != _shape(film):
            raise _cannot_hold_error(film, muxer, lost or "picture's shape or rotation")
        first_stamp_seconds = copy.times[0] - copy.timestamps.offsets[0]
        return cls(film, muxer, movflags, first_stamp_seconds - film.times[0])

    def write(self, chapters: Sequence[Chapter], path: Path) -> None:
        movflags = self.movflags
        if not fits_nero_list(chapters):  # FFmpeg would write it all the same, cut short.
            movflags += "+disable_chpl"
        frames = range(self.film.frame_count)
        moved = shifted(chapters, self.delay_seconds)
        with _copier(self.film, self.muxer, len(frames)) as copier:
            copier.write(path, frames, chapters=moved, movflags=movflags)


@contextmanager
def _copier(film: Film, muxer: str, frame_count: int) -> Iterator[Copier]:
    """A Copier that reports its progress, and whose refusals become errors for the user."""
    try:
        with (
            progress.task("Copying", frame_count) as advance,
            Copier(film, muxer, advance) as copier,
        ):
            yield copier
    except CannotHold as error:
        raise _cannot_hold_error(film, muxer, str(error)) from error
    except av.FFmpegError as error:
        if isinstance(error, OSError):
            raise
        raise _cannot_hold_error(film, muxer, f"tracks ({error.strerror})") from error


@contextmanager
def _temporary_file() -> Iterator[Path]:
    try:
        with tempfile.TemporaryDirectory() as folder:
            yield Path(folder, "trial")
    except OSError as error:
        raise OutputError(
            f"The temporary folder cannot be written ({error.strerror}). "
            "Free some space, or set TMPDIR to another disk."
        ) from error


def _shape(film: Film) -> tuple[int, int, int]:
    return film.video.width, film.video.height, film.quarter_turns


def _cannot_hold_error(film: Film, muxer: str, what: str) -> OutputError:
    remedy = "a chapter file such as .xml"
    suffix = film.path.suffix.lower()
    if suffix in MP4_MUXER_OF_SUFFIX and MP4_MUXER_OF_SUFFIX[suffix] != muxer:
        remedy = f"{suffix}, or {remedy}"
    elif muxer != "matroska":
        remedy = f".mkv, or {remedy}"
    return OutputError(f"{film.path}: a copy as {muxer} cannot hold its {what}. Write {remedy}.")
