"""`scenecol import splits`: which films are for training, validation and testing."""

import csv
import json
import logging
import re
from collections.abc import Mapping, Sequence
from itertools import combinations, dropwhile
from pathlib import Path

from scenecol.errors import FormatError, LibraryError
from scenecol.library.store import Library, Names

MAX_FILE_BYTES = 16 * 2**20
DISJOINT_SPLITS = ("train", "val", "test")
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
    if not path.is_file() or path.stat().st_size > MAX_FILE_BYTES:
        raise FormatError(f"{path}: is not a file of at most 16 MiB. Check the path.")
    try:
        text = path.read_text("utf-8-sig")
        listed = json.loads(text) if text.lstrip().startswith("{") else _rows(text)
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


def _rows(text: str) -> dict[str, list[str]]:
    """Read a table. Without a header row that names them, the columns are film and split."""
    lines = text.split("\n")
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


def set_splits(
    library: Library, splits: Mapping[str, Sequence[str]], origin: Path, force: bool
) -> dict[str, int]:
    films = library.films()
    names, name_of = Names(films), {film.id: film.name for film in films}

    def resolved(members: Sequence[str]) -> list[str]:
        return sorted({film.id if (film := names.find(name)) else name for name in members})

    if swapped := [s for s in splits if s not in DISJOINT_SPLITS and names.find(s)]:
        raise FormatError(f"{origin}: {swapped[0]} is a film, not a split. Write film,split rows.")
    new = {split: resolved(members) for split, members in splits.items()}
    if not any(member in name_of for members in new.values() for member in members):
        raise LibraryError(f"{origin}: names no film of {library.folder}. See `scenecol info`.")
    with library.writing():
        old = library.splits
        if not force and (clashes := [s for s in new if old.get(s, new[s]) != new[s]]):
            raise LibraryError(
                f"{library.folder}: already has other films in {', '.join(clashes)}. "
                "Use --force to replace them."
            )
        merged = old | new
        for one, other in combinations(DISJOINT_SPLITS, 2):
            if shared := set(merged.get(one, ())) & set(merged.get(other, ())):
                raise FormatError(
                    f"{origin}: puts {name_of.get(min(shared), min(shared))} in both {one} and "
                    f"{other}. Keep each film in one."
                )
        library.set_splits(merged)
    for split, members in new.items():
        if absent := [member for member in members if member not in name_of]:
            log.warning(
                f"{origin}: the library lacks {len(absent)} of the {len(members)} films in "
                f"{split}, such as {absent[0]}."
            )
    return {split: sum(member in name_of for member in members) for split, members in new.items()}
