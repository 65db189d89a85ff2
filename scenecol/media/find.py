"""Find the films that a list of files and folders stands for."""

import logging
import os
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from scenecol.errors import FilmError

_SUFFIXES = (
    ".264 .265 .3g2 .3gp .asf .avi .divx .dv .f4v .flv .h264 .h265 .hevc .ivf .m1v .m2t .m2ts .m2v "
    ".m4v .mkv .mod .mov .mp4 .mpe .mpeg .mpg .mts .mxf .nut .ogm .ogv .qt .rm .rmvb .tod .ts .vob "
    ".webm .wmv .wtv .y4m"
)
FILM_SUFFIXES = frozenset(_SUFFIXES.split())
log = logging.getLogger("scenecol")


class FoundFilm(NamedTuple):
    """`relpath` is the path below the folder that was given, or the name of a file given itself."""

    path: Path
    relpath: Path


def find_films(inputs: Iterable[str | Path]) -> list[FoundFilm]:
    """Files are taken as given, so a bad one gets its own error. Folders are searched in depth."""
    found: dict[str, FoundFilm] = {}
    for given in map(Path, inputs):
        films = [FoundFilm(given, Path(given.name))]
        if given.is_dir():
            films = [FoundFilm(path, path.relative_to(given)) for path in _walk(given)]
            if not films:
                raise FilmError(f"{given}: this folder holds no video file. Check the path.")
        for film in films:
            found.setdefault(os.path.realpath(film.path), film)
    return list(found.values())


def _walk(top: Path) -> Iterator[Path]:
    """Hidden entries are passed over: they are unfinished outputs, bins and resource forks."""
    seen = set()
    for folder, folders, names in os.walk(top, onerror=_warn, followlinks=True):
        if os.path.realpath(folder) in seen:
            folders.clear()
            continue
        seen.add(os.path.realpath(folder))
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        for name in sorted(names):
            if not name.startswith(".") and Path(name).suffix.lower() in FILM_SUFFIXES:
                yield Path(folder, name)


def _warn(error: OSError) -> None:
    log.warning(f"{error.filename}: cannot be searched ({error.strerror}). Check its permissions.")
