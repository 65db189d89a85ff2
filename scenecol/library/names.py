"""Find a library's films by whatever a user may call them."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Sequence
from pathlib import Path

from scenecol.errors import LibraryError
from scenecol.library.film import StoredFilm

ID_DIGITS_IN_NAME = 8


def folded(name: str) -> str:
    """Return one spelling for any letter case, spacing, kind of slash or Unicode form."""
    letters = unicodedata.normalize("NFKC", name).casefold()
    words = letters.replace("\\", "/").split()
    return re.sub(r"^(\./)+", "", " ".join(words))


def give_unique_names(films: Sequence[StoredFilm]) -> None:
    """Namesakes get part of their id added. A displaced film leaves the plain name to another."""
    among_all = Counter(folded(film.name) for film in films)
    among_present = Counter(folded(film.name) for film in films if not film.is_displaced)
    for film in films:
        namesakes = among_all if film.is_displaced else among_present
        if namesakes[folded(film.name)] > 1:
            film.name = _name_with_id(film, film.id)


class Names:
    """An index of films by name. A name fits the films that it names most exactly."""

    def __init__(self, films: Sequence[StoredFilm]) -> None:
        self._by_rank: dict[int, dict[str, list[StoredFilm]]] = defaultdict(dict)
        for film in films:
            for rank, aliases in enumerate(_aliases(film)):
                for alias in set(map(folded, aliases)):
                    self._by_rank[rank].setdefault(alias, []).append(film)

    def fitting(self, name: str) -> list[StoredFilm]:
        alias = folded(name)
        return next((films[alias] for films in self._by_rank.values() if alias in films), [])

    def find(self, name: str) -> StoredFilm | None:
        """Return the film that the name fits, if any. Raises LibraryError if it fits several."""
        films = self.fitting(name)
        if len(films) > 1:
            choices = ", ".join(f"{film.name} ({film.source})" for film in films)
            raise LibraryError(f"{name}: fits {len(films)} films. Name one of: {choices}.")
        return films[0] if films else None


def _aliases(film: StoredFilm) -> list[list[str]]:
    """Return a film's names in groups, from the most exact to the least."""
    relpath = film.relpath
    paths = [film.source, relpath, relpath.with_suffix("")]
    of_source = [relpath.name, relpath.stem, *map(str, paths)]

    indirect = _path_endings(film.source)
    for film_id in (film.id, *film.identity.former_ids):
        indirect += [film_id, _name_with_id(film, film_id)]
    if film.identity.pictures:  # For a film of release 0.1, this differs from the id.
        indirect.append(film.identity.pictures)
    if film.is_displaced:  # The film that is in the file now has the first right to its names.
        indirect += of_source
        of_source = []

    of_copies = []
    for copy in map(Path, film.identity.readings.keys() - {str(film.source)}):
        of_copies += [str(copy), copy.name, copy.stem, *_path_endings(copy)]
    return [[film.id, film.name], of_source, indirect, of_copies]


def _name_with_id(film: StoredFilm, film_id: str) -> str:
    return f"{film.relpath.stem}-{film_id[:ID_DIGITS_IN_NAME]}"


def _path_endings(path: Path) -> list[str]:
    """Return a/b/c.mkv and b/c.mkv for /a/b/c.mkv."""
    return ["/".join(path.parts[start:]) for start in range(1, len(path.parts) - 1)]
