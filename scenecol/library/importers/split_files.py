"""Read a file of splits: JSON, or a table as a spreadsheet saves it."""

import csv
import io
import json
import logging
import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from scenecol.errors import FormatError
from scenecol.library.members import DISJOINT_SPLITS
from scenecol.library.names import Names, folded
from scenecol.support import text

MAX_FILE_BYTES = 16 * 2**20
MAX_COLUMNS = 1000
SYNONYMS = {"training": "train", "valid": "val", "validation": "val", "testing": "test"}
SPLIT_NAME = re.compile(r"[\w-]{1,64}")
SPLIT_TITLES = ("split", "set", "subset")
FILM_TITLES = ("film", "movie", "video", "name", "file", "title")
log = logging.getLogger("scenecol")


class Row(NamedTuple):
    line: int
    cells: list[str]

    def cell(self, column: int) -> str:
        return self.cells[column] if column < len(self.cells) else ""


def read_splits(path: Path, names: Names) -> dict[str, list[str]]:
    """The library's `names` tell a table's column of films from its other columns."""
    if not path.is_file():
        raise FormatError(f"{path}: is not a file. Check the path.")
    content, splits = text.read_text(path, MAX_FILE_BYTES), dict[str, list[str]]()
    try:
        is_json = re.match(r'\s*(\{\s*["\'}]|\[\s*[{"\[])', content)
        for split, films in _json(content) if is_json else _table(content, names, path):
            splits.setdefault(_canonical(split), []).extend(films)
        if not splits:
            raise ValueError("it names no split")
    except (ValueError, RecursionError, csv.Error) as error:
        raise FormatError(
            f'{path}: {error}. Write JSON like {{"train": ["a"], "test": ["b"]}}, '
            "or a CSV with rows of film,split."
        ) from error
    return splits


def _canonical(split: str) -> str:
    return SYNONYMS.get(folded(split), folded(split))


def _json(content: str) -> Iterator[tuple[str, list[str]]]:
    # As pairs, a split that is named twice keeps both its lists. A film may be called 1917.
    pairs = json.loads(content, object_pairs_hook=tuple, parse_int=str)
    if not isinstance(pairs, tuple):
        raise ValueError("it is a JSON list")
    for split, films in pairs:
        if not isinstance(films, list) or not all(isinstance(film, str) for film in films):
            raise ValueError(f"{split} is not a list of names")
        yield split, films


def _table(content: str, names: Names, path: Path) -> Iterator[tuple[str, list[str]]]:
    rows = _rows(content)
    header = _header(rows, names)
    body = [row for row in rows if header is None or row.line > header.line]
    film, split = _columns(header, body, names)
    uses = Counter(_canonical(row.cell(split)) for row in body)
    has_begun = header is not None
    for row in body:
        name = _canonical(row.cell(split))
        if not (has_begun or _is_entry(row, names)):
            if sum(map(bool, row.cells)) < 2:
                continue  # A title.
            if uses[name] == 1 and uses.keys() & set(DISJOINT_SPLITS):
                log.warning(f"{path}: line {row.line} names no film, and is taken for a heading.")
                continue
        has_begun = True
        # A comma in a name pushes the split into a later column.
        is_shifted = name not in DISJOINT_SPLITS and _is_standard(row.cells[-1]) and film < split
        if is_shifted and (header is None or len(row.cells) > len(header.cells)):
            raise ValueError(f"line {row.line} has too many cells; put quotes around the name")
        if not (row.cell(film) and SPLIT_NAME.fullmatch(name)):
            raise ValueError(f"line {row.line} is not a film and the name of a split")
        yield name, [row.cell(film)]


def _rows(content: str) -> list[Row]:
    lines = io.StringIO(content).readlines()
    delimiter = max("\t;,", key=lambda mark: sum(mark in line for line in lines))
    reader, rows, line = csv.reader(lines, delimiter=delimiter, skipinitialspace=True), [], 1
    for cells in reader:
        if len(cells) > MAX_COLUMNS:
            raise ValueError(f"line {line} has over {MAX_COLUMNS:,} cells, the limit")
        if any(cells := [cell.strip() for cell in cells]):
            rows.append(Row(line, cells))
        line = reader.line_num + 1
    return rows


def _is_standard(cell: str) -> bool:
    return _canonical(cell) in DISJOINT_SPLITS


def _is_entry(row: Row, names: Names) -> bool:
    return any(_is_standard(cell) or names.fitting(cell) for cell in row.cells)


def _header(rows: list[Row], names: Names) -> Row | None:
    """It comes before the first entry, which may be a film called Split."""
    for row in rows:
        titles = set(map(folded, row.cells))
        names_splits = len(titles) > 1 and titles.intersection(SPLIT_TITLES)
        if names_splits and (titles.intersection(FILM_TITLES) or not _is_entry(row, names)):
            return row
        if _is_entry(row, names):
            return None
    return None


def _columns(header: Row | None, body: list[Row], names: Names) -> tuple[int, int]:
    """The columns of films and of splits: by their titles, or else by what they hold."""
    titles = [folded(cell) for cell in header.cells] if header else []
    standard = Counter(
        at for row in body for at, cell in enumerate(row.cells) if _is_standard(cell)
    )
    known = Counter(at for row in body for at, cell in enumerate(row.cells) if names.fitting(cell))
    columns = range(max(len(titles), *standard, *known, 1) + 1)
    splits = [at for at, title in enumerate(titles) if title in SPLIT_TITLES]
    split = max(splits or [1, *columns], key=standard.__getitem__)
    films = [at for at, title in enumerate(titles) if title in FILM_TITLES]
    film = max(films or [at for at in columns if at != split], key=known.__getitem__)
    return film, split
