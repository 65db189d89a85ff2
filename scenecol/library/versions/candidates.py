"""Pick the stored films that a new file may be another version of, by folder and name alone."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from scenecol.library.film import StoredFilm
from scenecol.media.find import FILM_SUFFIXES
from scenecol.support import files


class VersionCandidates:
    """An index of the decoded films, by where their files lay when it was made."""

    def __init__(self, films: Sequence[StoredFilm]) -> None:
        self._by_place: dict[Path, list[StoredFilm]] = defaultdict(list)
        self._by_title: dict[str, list[StoredFilm]] = defaultdict(list)
        self._damaged_by_title: dict[str, list[StoredFilm]] = {}  # Filled on demand.
        for film in films:
            if film.is_decoded:
                self._by_place[_place(film.source)].append(film)
                self._by_title[_title(film.source)].append(film)

    def of(self, path: Path) -> list[StoredFilm]:
        """Return the films with the file's title that lay in its folder or were damaged.

        A damaged film counts in any folder, because a download often moves when it is finished.
        """
        title = _title(path)
        if title not in self._damaged_by_title:
            self._damaged_by_title[title] = list(filter(_was_damaged, self._by_title[title]))
        return self._by_place[_place(path)] + self._damaged_by_title[title]


def _was_damaged(film: StoredFilm) -> bool:
    """Whether the film's file was damaged when the film was stored."""
    timeline = film.intact_timeline
    return timeline is not None and bool(timeline.warnings)


def _title(path: Path) -> str:
    """Return `film` for Film.mkv, and for Film.mkv.part."""
    stem = Path(path.stem)
    title = stem.stem if stem.suffix.lower() in FILM_SUFFIXES else stem.name
    return title.casefold()


def _place(path: Path) -> Path:
    return files.real_path(path.parent) / _title(path)
