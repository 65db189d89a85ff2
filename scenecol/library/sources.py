"""Whether a file holds a stored film. A path proves nothing: its file may have been replaced."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from scenecol.errors import FilmError, LibraryError, OutputError
from scenecol.library.film import StoredFilm
from scenecol.library.identity import Content, Reading, read_film
from scenecol.support import fingerprints

if TYPE_CHECKING:
    from scenecol.media.film import Film

# Containers round times, and differ in where the sound's first samples lie.
SAME_TIME_SECONDS = 0.1
THUMBNAIL_SIZE = (48, 32)


def check_source(film: StoredFilm) -> None:
    """Raise FilmError unless `film.source` holds the film's pictures, at their stored times."""
    source = film.source
    if not film.is_decoded:
        raise FilmError(f"{source}: {film.name} was imported without its video. Give the video.")
    if not source.is_file():
        raise FilmError(f"{source}: no such file. If the film has moved, ingest it again.")
    known = film.identity.recall(source)
    if known and known.content == film.identity.content:
        return
    opened, reading = read_film(source)
    if not _recognise(film, opened, reading):
        raise FilmError(
            f"{source}: holds other pictures than {film.name} in the library. "
            "Ingest the file that holds that film, or give this file itself."
        )
    shots = film.timeline.shots[1:]
    if any(abs(opened.times[shot.start_frame] - shot.start) > SAME_TIME_SECONDS for shot in shots):
        raise FilmError(f"{source}: has other times than the library's. Ingest it again.")


def is_in_place(film: StoredFilm) -> bool:
    """Whether the film's source still holds its pictures."""
    with suppress(FilmError, LibraryError, OSError):
        if known := film.identity.recall(film.source):
            return known.content.pictures == film.identity.pictures
        return _recognise(film, *read_film(film.source))
    return False


def _recognise(film: StoredFilm, opened: "Film", reading: Reading) -> bool:
    """Whether the opened source holds the film. A film without digests gains them if so."""
    if film.identity.content is None:
        if is_untouched(film, opened.path, reading):
            _learn(film, reading.content, reading)
        elif _looks_the_same(film, opened):
            _learn(film, Content(reading.content.pictures), reading)
    return film.identity.pictures == reading.content.pictures


def is_untouched(film: StoredFilm, path: Path, reading: Reading) -> bool:
    """Whether this is certainly the file from which release 0.1 stored `film`."""
    if film.id != reading.samples:
        return False
    state = fingerprints.file_state(path)
    if state.size <= fingerprints.SAMPLED_BYTES:
        return True
    try:
        if film.source.exists() and not film.source.samefile(path):
            return False  # It may be an edit that the release took for a copy.
        stored_ns = (film.folder / "keyframes.bin").stat().st_mtime_ns
        return max(state.modified_ns, state.changed_ns) < stored_ns and not film.timeline.warnings
    except (OSError, LibraryError):
        return False


def _looks_the_same(film: StoredFilm, opened: "Film") -> bool:
    from scenecol.library.likeness import shows
    from scenecol.media.reel import Reel

    if film.timeline.shots[-1].end_frame != opened.frame_count:
        return False
    return shows(film, Reel.scan(opened, "sparse", THUMBNAIL_SIZE, stills=True))


def _learn(film: StoredFilm, content: Content, reading: Reading) -> None:
    identity = replace(film.identity, content=content, readings={str(film.source): reading})
    film.identity = identity
    with suppress(OutputError):  # A read-only library only costs time.
        film.set_identity(identity)


def film_in(path: Path, films: Sequence[StoredFilm]) -> StoredFilm | None:
    """The stored film whose pictures this file holds, under any name. None for any other file."""
    path = path.absolute()
    reading = next(filter(None, (film.identity.recall(path) for film in films)), None)
    try:
        reading = reading or read_film(path)[1]
    except FilmError:
        return None
    holders = [
        film
        for film in films
        if film.identity.pictures == reading.content.pictures
        or (film.identity.content is None and is_untouched(film, path, reading))
    ]
    return max(holders, key=lambda film: film.source == path, default=None)
