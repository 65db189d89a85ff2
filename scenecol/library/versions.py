"""Find the stored films that a new file may be a mended copy, a new encode or another edit of."""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from scenecol.errors import LibraryError
from scenecol.library.film import StoredFilm
from scenecol.media.find import FILM_SUFFIXES
from scenecol.support import files


class EarlierVersions:
    """Goes by folders and names alone. Comparing the pictures then tells which films are one."""

    def __init__(self, films: Sequence[StoredFilm]) -> None:
        self._by_place: dict[Path, list[StoredFilm]] = defaultdict(list)
        self._by_title: dict[str, list[StoredFilm]] = defaultdict(list)
        self._damaged_by_title: dict[str, list[StoredFilm]] = {}
        for film in films:
            if film.is_decoded:
                self._by_place[_place(film.source)].append(film)
                self._by_title[_title(film.source)].append(film)

    def of(self, path: Path) -> list[StoredFilm]:
        """Those at its place, and damaged ones of its name: a finished download often moves."""
        title = _title(path)
        if title not in self._damaged_by_title:
            self._damaged_by_title[title] = list(filter(_has_warnings, self._by_title[title]))
        return self._by_place[_place(path)] + self._damaged_by_title[title]


def _has_warnings(film: StoredFilm) -> bool:
    with suppress(LibraryError):
        return bool(film.timeline.warnings)
    return False


def _title(path: Path) -> str:
    """`film` for film.mkv, and for film.mkv.part."""
    stem = Path(path.stem)
    return (stem.stem if stem.suffix.lower() in FILM_SUFFIXES else stem.name).casefold()


def _place(path: Path) -> Path:
    return files.real_path(path.parent) / _title(path)
