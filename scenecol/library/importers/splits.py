"""`scenecol import splits`: which films are for training, validation and testing."""

import logging
import os
from collections.abc import Iterator, Mapping, Sequence
from itertools import combinations
from pathlib import Path

from scenecol.errors import FormatError, LibraryError
from scenecol.library.importers.split_files import read_splits
from scenecol.library.names import Names, folded
from scenecol.library.splits import DISJOINT_SPLITS, group_by_footage
from scenecol.library.store import Library
from scenecol.media.find import FILM_SUFFIXES

Splits = Mapping[str, Sequence[str]]
log = logging.getLogger("scenecol")


def import_splits(file: str | Path, library: str | Path, force: bool = False) -> dict[str, int]:
    """Read `{"train": [names], ...}` or rows of `film,split`.

    Returns how many of each split's films the library holds.
    """
    store = Library(library)
    splits = read_splits(Path(file), Names(store.films()))
    return merge_splits(store, splits, Path(file), force)


def merge_splits(library: Library, listed: Splits, origin: Path, force: bool) -> dict[str, int]:
    """Add these splits to the library's, and count the films of each that it holds."""
    films = _Films(library)
    for split in listed:
        if split not in DISJOINT_SPLITS and films.names.find(split):
            raise FormatError(f"{origin}: {split} is a film, not a split. Write film,split rows.")
    new = {split: films.resolve(split, listed[split]) for split in listed}
    counts = {split: len(films.by_id.keys() & members) for split, members in new.items()}
    if not any(counts.values()):
        raise LibraryError(f"{origin}: names no film of {library.folder}. See `scenecol info`.")

    with library.writing():
        merged = _merged(library, new, force)
        for one, other in combinations(DISJOINT_SPLITS, 2):
            if shared := _shared_member(merged.get(one, []), merged.get(other, [])):
                raise FormatError(
                    f"{origin}: puts {films.describe(shared)} in both {one} and {other}. "
                    "Keep it in one."
                )
        library.set_splits(merged)

    for split, members in new.items():
        absent = [member for member in members if member not in films.by_id]
        if absent:
            log.warning(
                f"{origin}: the library lacks {len(absent)} of the {len(members)} films in "
                f"{split}, such as {absent[0]}."
            )
    return counts


class _Films:
    """A library's films by name, by id and by footage."""

    def __init__(self, library: Library) -> None:
        films = library.films()
        self.names = Names(films)
        self.by_id = {film.id: film for film in films}
        self._same_footage = {film.id: group for group in group_by_footage(films) for film in group}

    def resolve(self, split: str, names: Sequence[str]) -> list[str]:
        """Turn the names of stored films into ids. Train, val and test take all edits of a film."""
        members = set()
        for name in names:
            film = self.names.find(name)
            if film is None:
                members.add(name)
            elif split in DISJOINT_SPLITS:
                members.update(edit.id for edit in self._same_footage[film.id])
            else:
                members.add(film.id)
        return sorted(members)

    def describe(self, member: str) -> str:
        if member not in self.by_id:
            return member
        name = self.by_id[member].name
        return f"{name}, or other edits of it," if len(self._same_footage[member]) > 1 else name


def _merged(library: Library, new: dict[str, list[str]], force: bool) -> dict[str, list[str]]:
    """Only `force` changes a split that exists, or replaces a damaged file of splits."""
    try:
        old = library.splits
    except LibraryError:
        if not force:
            raise
        old = {}
    clashes = [split for split in new if split in old and old[split] != new[split]]
    if clashes and not force:
        raise LibraryError(
            f"{library.folder}: already has other films in {', '.join(clashes)}. "
            "Use --force to replace them."
        )
    return old | new


def _shared_member(one: Sequence[str], other: Sequence[str]) -> str | None:
    """Return a member that both lists name, though one may give its extension or folder too."""
    for members, others in [(one, other), (other, one)]:
        folded_others = set(map(folded, others))
        for member in members:
            if not folded_others.isdisjoint(_spellings(member)):
                return member
    return None


def _spellings(member: str) -> Iterator[str]:
    """Yield a/b.mkv, a/b, b.mkv and b for A/B.mkv."""
    parts = folded(member).split("/")
    stem, suffix = os.path.splitext(parts[-1])  # noqa: PTH122 (a name may be any text)
    for start in range(len(parts)):
        yield "/".join(parts[start:])
        if suffix in FILM_SUFFIXES:
            yield "/".join([*parts[start:-1], stem])
