"""The chapters that a film holds."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import av

from scenecol.errors import FilmError
from scenecol.media.container import fraction, open_container, start_seconds
from scenecol.media.structure import Bytes, Malformed, mapped, matroska
from scenecol.timeline.values import Chapter

Chapters = Sequence[Chapter]


def read_chapters(path: Path) -> Chapters:
    """The chapters that a player would list, in a player's seconds."""
    with open_container(path) as container, _contents(path) as data:
        origin = start_seconds(container)
        if matroska.is_matroska(data):
            # FFmpeg lists hidden chapters, mixes editions and takes the last language.
            stated = list(matroska.chapters(data))
            film_end = (container.duration or 0) / av.time_base
            ends = [*(start for start, _, _ in stated[1:]), film_end]
            chapters = [
                (a, b or end, title) for (a, b, title), end in zip(stated, ends, strict=False)
            ]
        else:
            chapters = [
                (float(c["start"] * tick), float(c["end"] * tick), c["metadata"].get("title", ""))
                for c in container.chapters()
                for tick in [fraction(c["time_base"])]
            ]
    return shifted([Chapter(*fields) for fields in chapters], -origin)


def has_chapters(path: Path) -> bool:
    """Hidden chapters and other editions count too."""
    with open_container(path) as container, _contents(path) as data:
        return (
            matroska.has_chapters(data) if matroska.is_matroska(data) else any(container.chapters())
        )


def chapters_control_playback(path: Path) -> bool:
    with _contents(path) as data:
        return matroska.is_matroska(data) and matroska.chapters_control_playback(data)


def shifted(chapters: Chapters, seconds: float) -> Chapters:
    """Move chapters between a player's clock and a file's. One at 0 stays, as MP4 requires."""
    return [
        Chapter(c.start and max(0, c.start + seconds), c.end + seconds, c.title) for c in chapters
    ]


@contextmanager
def _contents(path: Path) -> Iterator[Bytes]:
    try:
        with mapped(path) as data:
            yield data
    except Malformed as error:
        raise FilmError(f"{path}: its chapters are damaged. Copy or download it again.") from error
