"""Find a library's films by whatever a user may call them."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path

from scenecol.errors import LibraryError
from scenecol.library.film import StoredFilm

ID_DIGITS_IN_NAME = 8


def folded(name: str) -> str:
    """One spelling for any letter case, spacing or slash, and for any way of writing a letter."""
    name = " ".join(unicodedata.normalize("NFKC", name).casefold().replace("\\", "/").split())
    return re.sub(r"^(\./)+", "", name)


def give_unique_names(films: Sequence[StoredFilm]) -> None:
    """Namesakes get part of their id added. A displaced film leaves the plain name to another."""
    uses = Counter(folded(film.name) for film in films)
    present = Counter(folded(film.name) for film in films if not film.is_displaced)
    for film in films:
        if (uses if film.is_displaced else present)[folded(film.name)] > 1:
            film.name = _name_with(film, film.id)


def _name_with(film: StoredFilm, film_id: str) -> str:
    return f"{film.relpath.stem}-{film_id[:ID_DIGITS_IN_NAME]}"


def _aliases(film: StoredFilm) -> list[list[str]]:
    """The film's names in ranks, from the most exact."""
    relpath, source = film.relpath, film.source
    listed = [film.id, film.name]
    of_file = [relpath.name, relpath.stem, *map(str, [source, relpath, relpath.with_suffix("")])]
    ids = [film.id, *film.identity.former_ids]
    looser = [*ids, *(_name_with(film, film_id) for film_id in ids), *_endings(source)]
    looser += filter(None, [film.identity.pictures])  # A film of release 0.1 has another id.
    of_copies = []
    for copy in map(Path, film.identity.readings.keys() - {str(source)}):
        of_copies += [str(copy), copy.name, copy.stem, *_endings(copy)]
    if film.is_displaced:
        return [listed, [], looser + of_file, of_copies]
    return [listed, of_file, looser, of_copies]


def _endings(path: Path) -> list[str]:
    """b/c.mkv and a/b/c.mkv for /a/b/c.mkv."""
    return ["/".join(path.parts[at:]) for at in range(1, len(path.parts) - 1)]


class Names:
    """A name fits the films that it names most exactly."""

    def __init__(self, films: Sequence[StoredFilm]) -> None:
        self._ranks: list[dict[str, list[StoredFilm]]] = [{}, {}, {}, {}]
        for film in films:
            for rank, aliases in zip(self._ranks, _aliases(film), strict=True):
                for alias in set(map(folded, aliases)):
                    rank.setdefault(alias, []).append(film)

    def fitting(self, name: str) -> list[StoredFilm]:
        alias = folded(name)
        return next((rank[alias] for rank in self._ranks if alias in rank), [])

    def find(self, name: str) -> StoredFilm | None:
        matches = self.fitting(name)
        if len(matches) > 1:
            choices = ", ".join(f"{film.name} ({film.source})" for film in matches)
            raise LibraryError(f"{name}: fits {len(matches)} films. Name one of: {choices}.")
        return matches[0] if matches else None

    def resolve(self, names: Iterable[str]) -> set[str]:
        """The ids of the films that fit these names, and the names that fit none."""
        members = set()
        for name in names:
            members.update([film.id for film in self.fitting(name)] or [name])
        return members
