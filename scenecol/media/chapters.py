"""The chapters that a film holds."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import av
from av.container import InputContainer

from scenecol.errors import FilmError
from scenecol.media.container import fraction, open_container, start_seconds
from scenecol.media.structure import matroska
from scenecol.media.structure.parts import Bytes, Malformed, mapped
from scenecol.timeline.values import Chapter


def read_chapters(path: Path) -> list[Chapter]:
    """The chapters that a player would list, in a player's seconds."""
    with open_container(path) as container, _file_bytes(path) as data:
        if matroska.is_matroska(data):
            # FFmpeg lists hidden chapters, mixes editions and takes the last language.
            chapters = matroska.chapters(data, (container.duration or 0) / av.time_base)
        else:
            chapters = list(_ffmpeg_chapters(container))
        return shifted(chapters, -start_seconds(container))


def has_chapters(path: Path) -> bool:
    """Hidden chapters and other editions count too."""
    with open_container(path) as container, _file_bytes(path) as data:
        if matroska.is_matroska(data):
            return matroska.has_chapters(data)
        return any(container.chapters())


def chapters_control_playback(path: Path) -> bool:
    with _file_bytes(path) as data:
        return matroska.is_matroska(data) and matroska.chapters_control_playback(data)


def shifted(chapters: Sequence[Chapter], seconds: float) -> list[Chapter]:
    """Move chapters between a player's clock and a file's. One at 0 stays, as MP4 requires."""
    moved = []
    for chapter in chapters:
        start = max(0, chapter.start + seconds) if chapter.start else chapter.start
        moved.append(Chapter(start, chapter.end + seconds, chapter.title))
    return moved


def _ffmpeg_chapters(container: InputContainer) -> Iterator[Chapter]:
    for chapter in container.chapters():
        tick = fraction(chapter["time_base"])
        title = chapter["metadata"].get("title", "")
        yield Chapter(float(chapter["start"] * tick), float(chapter["end"] * tick), title)


@contextmanager
def _file_bytes(path: Path) -> Iterator[Bytes]:
    try:
        with mapped(path) as data:
            yield data
    except Malformed as error:
        raise FilmError(f"{path}: its chapters are damaged. Copy or download it again.") from error
