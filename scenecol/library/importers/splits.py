"""`scenecol import splits`: which films are for training, validation and testing."""

import logging
import os
from collections.abc import Mapping, Sequence
from itertools import combinations
from pathlib import Path

from scenecol.errors import FormatError, LibraryError
from scenecol.library.importers.split_files import read_splits
from scenecol.library.members import DISJOINT_SPLITS, group_by_footage
from scenecol.library.names import Names, folded
from scenecol.library.store import Library
from scenecol.media.find import FILM_SUFFIXES

log = logging.getLogger("scenecol")


def import_splits(file: str | Path, library: str | Path, force: bool = False) -> dict[str, int]:
    """Read `{"train": [names], ...}` or rows of `film,split`. Returns each split's films found."""
    store = Library(library)
    splits = read_splits(Path(file), Names(store.films()))
    return set_splits(store, splits, Path(file), force)


def _shared(one: Sequence[str], other: Sequence[str]) -> str | None:
    """A member that both lists name, though one may give its extension or its folder too."""
    for members, others in [(one, other), (other, one)]:
        taken = set(map(folded, others))
        for member in members:
            parts = folded(member).split("/")
            stem, suffix = os.path.splitext(parts[-1])  # noqa: PTH122 (a name may be any text)
            names = [parts[-1], stem] if suffix in FILM_SUFFIXES else [parts[-1]]
            spellings = (
                "/".join([*parts[at:-1], name]) for at in range(len(parts)) for name in names
            )
            if taken.intersection(spellings):
                return member
    return None


def set_splits(
    library: Library, splits: Mapping[str, Sequence[str]], origin: Path, force: bool
) -> dict[str, int]:
    films = library.films()
    names, name_of = Names(films), {film.id: film.name for film in films}
    relatives: dict[str, list[str]] = {}
    for group in group_by_footage(films):
        ids = [film.id for film in group]
        relatives |= dict.fromkeys(ids, ids)

    def resolved(split: str) -> list[str]:
        members = {film.id if (film := names.find(name)) else name for name in splits[split]}
        if split in DISJOINT_SPLITS:
            members = {other for member in members for other in relatives.get(member, [member])}
        return sorted(members)

    if swapped := [s for s in splits if s not in DISJOINT_SPLITS and names.find(s)]:
        raise FormatError(f"{origin}: {swapped[0]} is a film, not a split. Write film,split rows.")
    new = {split: resolved(split) for split in splits}
    if not any(member in name_of for members in new.values() for member in members):
        raise LibraryError(f"{origin}: names no film of {library.folder}. See `scenecol info`.")
    with library.writing():
        try:
            old = library.splits
        except LibraryError:
            if not force:
                raise
            old = {}
        if not force and (clashes := [s for s in new if old.get(s, new[s]) != new[s]]):
            raise LibraryError(
                f"{library.folder}: already has other films in {', '.join(clashes)}. "
                "Use --force to replace them."
            )
        merged = old | new
        for one, other in combinations(DISJOINT_SPLITS, 2):
            if shared := _shared(merged.get(one, []), merged.get(other, [])):
                name = name_of.get(shared, shared)
                alike = ", or other edits of it," * (len(relatives.get(shared, ())) > 1)
                raise FormatError(
                    f"{origin}: puts {name}{alike} in both {one} and {other}. Keep it in one."
                )
        library.set_splits(merged)
    for split, members in new.items():
        if absent := [member for member in members if member not in name_of]:
            log.warning(
                f"{origin}: the library lacks {len(absent)} of the {len(members)} films in "
                f"{split}, such as {absent[0]}."
            )
    return {split: sum(member in name_of for member in members) for split, members in new.items()}
