"""Copy a whole film into a new container, with chapters."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path
from typing import Self

import av

from scenecol import progress
from scenecol.errors import OutputError
from scenecol.media.chapters import Chapters, shifted
from scenecol.media.film import Film
from scenecol.media.write.copier import Copier, cannot_hold
from scenecol.media.write.inventory import Inventory
from scenecol.media.write.output import MP4_MUXERS
from scenecol.media.write.splice.mp4 import MAX_NERO

TRIAL_FRAMES = 50
CHAPTER_TICK = Fraction(1, 1_000_000)


@dataclass(frozen=True)
class Remux:
    """A way to copy a film that lost nothing in a trial. The muxer moves it by `delay` seconds."""

    film: Film
    muxer: str
    movflags: str = ""
    delay: float = 0.0

    @classmethod
    def tried(cls, film: Film, muxer: str) -> Self:
        """Copy the opening, and raise if the container cannot hold all that the film has."""
        if muxer not in MP4_MUXERS and film.packets.is_hidden[film.packets.is_key].any():
            raise OutputError(
                f"{film.path}: hides frames with an edit list, which {muxer} cannot hold. "
                "Write .mp4."
            )
        wanted, frames = Inventory.of(film.path), min(TRIAL_FRAMES, film.frame_count)
        # MP4 holds either cover art and well-known tags, or tags of any name.
        choices = ["", "+use_metadata_tags"] if muxer in MP4_MUXERS else [""]
        with _scratch_file() as trial:
            for flags in choices:
                _write(film, [], trial, muxer, flags, frames, is_trial=True)
                if not (lost := wanted.missing_from(Inventory.of(trial))):
                    break
            copy = Film.open(trial)
        shapes = [(f.video.width, f.video.height, f.quarter_turns) for f in (film, copy)]
        if lost or shapes[0] != shapes[1]:
            raise cannot_hold(film, muxer, lost or "picture's shape or rotation")
        return cls(film, muxer, flags, copy.times[0] - copy.timestamps.offsets[0] - film.times[0])

    def write(self, chapters: Chapters, path: Path) -> None:
        flags = self.movflags
        longest = max(len(chapter.title.encode()) for chapter in chapters)
        if max(len(chapters), longest) > MAX_NERO:  # FFmpeg would cut Nero's list short.
            flags += "+disable_chpl"
        with progress.task("Copying"):
            moved = shifted(chapters, self.delay)
            _write(self.film, moved, path, self.muxer, flags, self.film.frame_count)


@contextmanager
def _scratch_file() -> Iterator[Path]:
    try:
        with tempfile.TemporaryDirectory() as folder:
            yield Path(folder, "trial")
    except OSError as error:
        raise OutputError(
            f"The temporary folder cannot be written ({error.strerror}). "
            "Free some space, or set TMPDIR to another disk."
        ) from error


def _write(
    film: Film,
    chapters: Chapters,
    path: Path,
    muxer: str,
    movflags: str,
    frames: int,
    is_trial: bool = False,
) -> None:
    try:
        with Copier(film) as copier, copier.create(path, muxer, movflags) as output:
            output.set_chapters(
                [
                    {
                        "id": number,
                        "start": round(chapter.start / CHAPTER_TICK),
                        "end": round(chapter.end / CHAPTER_TICK),
                        "time_base": CHAPTER_TICK,
                        "metadata": {"title": chapter.title},
                    }
                    for number, chapter in enumerate(chapters, 1)
                ]
            )
            copier.write(output, 0, frames, every_track=is_trial)
    except av.FFmpegError as error:
        if isinstance(error, OSError):
            raise
        raise cannot_hold(film, muxer, f"tracks ({error.strerror})") from error
