"""Whether a file holds a stored film. A path proves nothing: its file may have been replaced."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from scenecol.errors import FilmError, LibraryError
from scenecol.library.film import StoredFilm
from scenecol.library.parts.identity import Reading, read_film
from scenecol.library.upgrade.unidentified import identify_by_source, is_original_file

# Containers round times, and differ in where the sound's first samples lie.
SAME_TIME_SECONDS = 0.1


def check_source(film: StoredFilm) -> None:
    """Raise FilmError unless `film.source` holds the film's pictures, at their stored times."""
    source = film.source
    if not film.is_decoded:
        raise FilmError(f"{source}: {film.name} was imported without its video. Give the video.")
    if not source.is_file():
        raise FilmError(f"{source}: no such file. If the film has moved, ingest it again.")
    reading = film.identity.current_reading(source)
    if reading and reading.content == film.identity.content:
        return

    opened, reading = read_film(source)
    identify_by_source(film, opened, reading)
    if reading.content.pictures != film.identity.pictures:
        raise FilmError(
            f"{source}: holds other pictures than {film.name} in the library. "
            "Ingest the file that holds that film, or give this file itself."
        )
    for shot in film.timeline.shots[1:]:
        if abs(opened.times[shot.start_frame] - shot.start) > SAME_TIME_SECONDS:
            raise FilmError(f"{source}: has other times than the library's. Ingest it again.")


def is_in_place(film: StoredFilm) -> bool:
    """Whether `film.source` still holds the film's pictures."""
    try:
        reading = film.identity.current_reading(film.source)
        if reading is None:
            opened, reading = read_film(film.source)
            identify_by_source(film, opened, reading)
    except (FilmError, LibraryError, OSError):
        return False
    return reading.content.pictures == film.identity.pictures


def known_reading(path: Path, films: Iterable[StoredFilm]) -> Reading | None:
    """Return what the file holds, if one of the films has read it since it last changed."""
    readings = (film.identity.current_reading(path) for film in films)
    return next(filter(None, readings), None)


def film_in(path: Path, films: Sequence[StoredFilm]) -> StoredFilm | None:
    """Return the stored film whose pictures this file holds, or None for any other file."""
    path = path.absolute()
    reading = known_reading(path, films)
    if reading is None:
        try:
            _, reading = read_film(path)
        except FilmError:
            return None
    matches = [
        film
        for film in films
        if film.identity.pictures == reading.content.pictures
        or (film.identity.content is None and is_original_file(film, path, reading))
    ]
    return best_match(path, matches)


def best_match(path: Path, films: Sequence[StoredFilm]) -> StoredFilm | None:
    """Of the films that have this file's pictures, prefer the one that was stored from it.

    There may be several, because release 0.1 stored a film twice if two files differed in tags.
    """
    return max(films, key=lambda film: film.source == path, default=None)
