"""Find the films that a command's inputs stand for: files, folders and libraries."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from scenecol.errors import LibraryError
from scenecol.library.film import StoredFilm
from scenecol.library.store import Library
from scenecol.media.find import find_films, is_excluded


@dataclass(frozen=True)
class InputFilm:
    """A film's file, the name that its outputs take, and its record if it is in a library."""

    path: Path
    relpath: Path
    stored: StoredFilm | None = None


def find_inputs(inputs: Sequence[Path], exclude: Sequence[str] = ()) -> tuple[list[InputFilm], int]:
    """Return the films, and how many more a library holds that are too damaged to be listed."""
    library_folders = [path for path in inputs if Library.is_library(path)]
    other_paths = [path for path in inputs if path not in library_folders]
    libraries = [Library(folder) for folder in library_folders]
    films = [InputFilm(path, relpath) for path, relpath in find_films(other_paths, exclude)]
    for library in libraries:
        films += _films_of(library, exclude)
    return films, sum(len(library.damaged) for library in libraries)


def _films_of(library: Library, exclude: Sequence[str]) -> Iterable[InputFilm]:
    films = library.films()
    if not films and not library.damaged:
        raise LibraryError(f"{library.folder}: holds no film. Add some with `scenecol ingest`.")
    for film in films:
        if not any(is_excluded(path, exclude) for path in [film.source, *ingested_folders(film)]):
            yield InputFilm(film.source, film.relpath.with_stem(film.name), film)


def ingested_folders(film: StoredFilm) -> Sequence[Path]:
    """The folders between a stored film's file and the folder that was given to `ingest`."""
    depth = len(film.relpath.parts) - 1
    return film.source.parents[:depth]
