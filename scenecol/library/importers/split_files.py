"""Read a file of splits: JSON, or a table as a spreadsheet saves it."""

import csv
import io
import json
import logging
import re
from collections import Counter
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

from scenecol.errors import FormatError
from scenecol.library.names import Names, folded
from scenecol.library.splits import DISJOINT_SPLITS
from scenecol.support import text

MAX_FILE_BYTES = 16 * 2**20
MAX_COLUMNS = 1000
JSON_START = re.compile(
    r"""
    \s* \{ \s* ["'}]        # An object, even one with the wrong quotes.
    | \s* \[ \s* [{"\[]     # A list.
    """,
    re.VERBOSE,
)
SYNONYMS = {"training": "train", "valid": "val", "validation": "val", "testing": "test"}
SPLIT_NAME = re.compile(r"[\w-]{1,64}")
SPLIT_HEADINGS = {"split", "set", "subset"}
FILM_HEADINGS = {"film", "movie", "video", "name", "file", "title"}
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
    content = text.read_text(path, MAX_FILE_BYTES)
    splits: dict[str, list[str]] = {}
    try:
        entries = _json(content) if JSON_START.match(content) else _table(content, names, path)
        for split, films in entries:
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


def _is_standard_split(cell: str) -> bool:
    return _canonical(cell) in DISJOINT_SPLITS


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
    header = _find_header(rows, names)
    if header:
        rows = [row for row in rows if row.line > header.line]
    film_column, split_column = _find_columns(header, rows, names)
    if not header:
        rows = _without_titles(rows, split_column, names, path)
    for row in rows:
        split = _canonical(row.cell(split_column))
        # A comma in a film's name pushes the split into a later column.
        may_be_shifted = film_column < split_column and split not in DISJOINT_SPLITS
        may_be_too_long = header is None or len(row.cells) > len(header.cells)
        if may_be_shifted and may_be_too_long and _is_standard_split(row.cells[-1]):
            raise ValueError(f"line {row.line} has too many cells; put quotes around the name")
        if not row.cell(film_column) or not SPLIT_NAME.fullmatch(split):
            raise ValueError(f"line {row.line} is not a film and the name of a split")
        yield split, [row.cell(film_column)]


def _rows(content: str) -> list[Row]:
    """Return the rows that are not empty. The delimiter is the one that most lines have."""
    lines = io.StringIO(content).readlines()
    delimiter = max("\t;,", key=lambda mark: sum(mark in line for line in lines))
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    rows = []
    line = 1
    for cells in reader:
        if len(cells) > MAX_COLUMNS:
            raise ValueError(f"line {line} has over {MAX_COLUMNS:,} cells, the limit")
        row = Row(line, [cell.strip() for cell in cells])
        if any(row.cells):
            rows.append(row)
        line = reader.line_num + 1
    return rows


def _is_entry(row: Row, names: Names) -> bool:
    """Whether the row names a stored film or a standard split."""
    return any(_is_standard_split(cell) or names.fitting(cell) for cell in row.cells)


def _find_header(rows: list[Row], names: Names) -> Row | None:
    """The header comes before the first entry, which may be a film called Split."""
    for row in rows:
        headings = set(map(folded, row.cells))
        has_split_heading = len(headings) > 1 and headings & SPLIT_HEADINGS
        if has_split_heading and headings & FILM_HEADINGS:
            return row
        if _is_entry(row, names):
            return None
        if has_split_heading:
            return row
    return None


def _find_columns(header: Row | None, rows: list[Row], names: Names) -> tuple[int, int]:
    """Return the columns of films and of splits: by their headings, or else by what they hold."""
    headings = [folded(cell) for cell in header.cells] if header else []
    split_counts = _count_by_column(rows, _is_standard_split)
    film_counts = _count_by_column(rows, names.fitting)
    last_column = max(len(headings), *split_counts, *film_counts, 1)
    columns = range(last_column + 1)

    split_columns = [column for column, word in enumerate(headings) if word in SPLIT_HEADINGS]
    if not split_columns:
        split_columns = [1, *columns]  # The second column wins a tie.
    split_column = max(split_columns, key=lambda column: split_counts[column])

    film_columns = [column for column, word in enumerate(headings) if word in FILM_HEADINGS]
    if not film_columns:
        film_columns = [column for column in columns if column != split_column]
    film_column = max(film_columns, key=lambda column: film_counts[column])
    return film_column, split_column


def _count_by_column(rows: list[Row], counts: Callable[[str], object]) -> Counter[int]:
    return Counter(column for row in rows for column, cell in enumerate(row.cells) if counts(cell))


def _without_titles(rows: list[Row], split_column: int, names: Names, path: Path) -> list[Row]:
    """Drop a title, and headings in unknown words, from the top of a table that has no header."""
    uses = Counter(_canonical(row.cell(split_column)) for row in rows)
    has_standard_splits = not uses.keys().isdisjoint(DISJOINT_SPLITS)
    for index, row in enumerate(rows):
        if _is_entry(row, names):
            return rows[index:]
        is_title = sum(map(bool, row.cells)) < 2
        if is_title:
            continue
        is_heading = has_standard_splits and uses[_canonical(row.cell(split_column))] == 1
        if not is_heading:
            return rows[index:]
        log.warning(f"{path}: line {row.line} names no film, and is taken for a heading.")
    return []
