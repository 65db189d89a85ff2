"""`scenecol import splits`: which films are for training, validation and testing."""

import csv
import json
import logging
import os
import re
from collections.abc import Mapping, Sequence
from itertools import combinations, dropwhile
from pathlib import Path

from scenecol import text
from scenecol.errors import FormatError, LibraryError
from scenecol.library.members import DISJOINT_SPLITS, families
from scenecol.library.names import Names, folded
from scenecol.library.store import Library
from scenecol.media.find import FILM_SUFFIXES

MAX_FILE_BYTES = 16 * 2**20
SYNONYMS = {"training": "train", "valid": "val", "validation": "val", "testing": "test"}
SPLIT_NAME = re.compile(r"[\w-]{1,64}")
SPLIT_TITLES = ("split", "set", "subset")
FILM_TITLES = ("film", "movie", "video", "name", "file", "title")
log = logging.getLogger("scenecol")


def import_splits(file: str | Path, library: str | Path, force: bool = False) -> dict[str, int]:
    """Read `{"train": [names], ...}` or rows of `film,split`. Returns each split's films found."""
    store = Library(library)
    return set_splits(store, read_splits(Path(file)), Path(file), force)


def read_splits(path: Path) -> dict[str, list[str]]:
    if not path.is_file():
        raise FormatError(f"{path}: is not a file. Check the path.")
    content = text.read_text(path, MAX_FILE_BYTES)
    try:
        listed = json.loads(content) if content.lstrip().startswith("{") else _rows(content)
        if not isinstance(listed, dict) or not listed:
            raise ValueError("it names no split")
        splits: dict[str, list[str]] = {}
        for split, names in listed.items():
            if not isinstance(names, list) or not all(isinstance(name, str) for name in names):
                raise ValueError(f"{split} is not a list of names")
            splits.setdefault(SYNONYMS.get(split.lower(), split.lower()), []).extend(names)
    except (ValueError, RecursionError, csv.Error) as error:
        raise FormatError(
            f'{path}: {error}. Write JSON like {{"train": ["a"], "test": ["b"]}}, '
            "or a CSV with rows of film,split."
        ) from error
    return splits


def _rows(content: str) -> dict[str, list[str]]:
    """Read a table. Without a header row that names them, the columns are film and split."""
    lines = content.split("\n")
    delimiter = max("\t;,", key=lambda mark: sum(mark in line for line in lines))
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    rows = [(reader.line_num, [cell.strip() for cell in row]) for row in reader if any(row)]
    film, split = 0, 1
    for at, (_, cells) in enumerate(rows):
        titles = [cell.lower() for cell in cells]
        if splits_at := [column for column, title in enumerate(titles) if title in SPLIT_TITLES]:
            films_at = [column for column, title in enumerate(titles) if title in FILM_TITLES]
            split, rows = splits_at[0], rows[at + 1 :]
            film = films_at[0] if films_at else int(split == 0)
            break
    splits: dict[str, list[str]] = {}
    for line, cells in dropwhile(lambda row: sum(map(bool, row[1])) < 2, rows):  # title rows
        if len(cells) > max(film, split) and cells[film] and SPLIT_NAME.fullmatch(cells[split]):
            splits.setdefault(cells[split], []).append(cells[film])
        elif any(cells):
            raise ValueError(f"line {line} is not a film and the name of a split")
    return splits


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

    relatives = {
        film.id: [other.id for other in group] for group in families(films) for film in group
    }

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
