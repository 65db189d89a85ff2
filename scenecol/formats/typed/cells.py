"""Find a table's header row, and split the rows under it into columns of cells."""

import csv
import math
import re
from itertools import compress, islice, zip_longest
from typing import NamedTuple

from scenecol.errors import FormatError
from scenecol.formats.entries import MAX_ENTRIES, bad_line, over_limit, rough_value
from scenecol.formats.typed.headings import Heading, fold, names_a_title, read_heading
from scenecol.formats.typed.lines import Line
from scenecol.formats.typed.prose import refuse_stray_time
from scenecol.formats.typed.punctuation import DELIMITERS, OPENS_WITH_A_DIGIT, has_digit, has_text

HEADER_WITHIN_LINES = 50
MAX_HEADER_CHARACTERS = 10_000
MAX_CELLS = 5_000_000
MAX_ROWS = MAX_ENTRIES + HEADER_WITHIN_LINES  # Some rows may turn out to be prose.
# A column is believed to hold times when one of this many rows has a time in it.
TRIAL_ROWS = 4

_EXCEL_TIME = re.compile(r"(1[0-2]|0?[1-9])(:\d\d:\d\d)\sAM")  # 0:01:00 shows as 12:01:00 AM.
_MARKDOWN_EMPHASIS = re.compile(r"(\*\*|`)(.+)\1")
_SOUND_TRACK = re.compile(r"A\d+")


class Header(NamedTuple):
    line_number: int
    delimiter: str
    names: list[str]


class Column(NamedTuple):
    """A column's cells, under its name in lower case and without accents."""

    name: str
    cells: list[str]
    heading: Heading = Heading()


class Table(NamedTuple):
    """The columns whose names say that they hold times, and the others."""

    line_numbers: list[int]
    times: list[Column]
    others: list[Column]


class _Record(NamedTuple):
    line_number: int
    cells: list[str]


def is_time(cell: str) -> bool:
    return not math.isnan(rough_value(cell))


def find_header(text: str) -> Header | None:
    """The first line that names a column of times, and has times under that name."""
    count = 2 * HEADER_WITHIN_LINES
    lines = [line[:MAX_HEADER_CHARACTERS] for line in text.split("\n", count)[:count]]
    for number, line in enumerate(lines[:HEADER_WITHIN_LINES], 1):
        delimiter = max(DELIMITERS, key=line.count)
        names = _split_line(line, delimiter)
        if len(names) < 2 or any(map(OPENS_WITH_A_DIGIT.match, names)):
            continue
        if ", " in line and any(map(_is_phrase, names)):  # First, thanks for watching
            continue
        headings = [read_heading(name) for name in names]
        below = islice(filter(has_text, lines[number:]), TRIAL_ROWS)
        if any(headings) and any(_has_time(_split_line(row, delimiter), headings) for row in below):
            return Header(number, delimiter, names)
    return None


def split_table(lines: list[str], header: Header) -> Table:
    records = _read_records(lines, header)
    names = header.names
    if records and (with_units := _join_units(names, records[0])):
        names = with_units
        del records[0]
    names = [fold(name) for name in names]
    _drop_closing_prose(records, names, header.delimiter)
    for number, cells in records:
        if any(cells[len(names) :]):
            raise bad_line(
                number,
                f"has more cells than the header. Quote any that holds {header.delimiter!r}.",
            )
        cells += [""] * (len(names) - len(cells))
    if "record in" in names and "v" in names:  # Resolve's edit index lists the sound tracks too.
        track = names.index("v")
        records = [record for record in records if not _SOUND_TRACK.fullmatch(record.cells[track])]

    table = Table([record.line_number for record in records], times=[], others=[])
    for index, name in enumerate(names):
        cells = [record.cells[index] for record in records]
        if heading := read_heading(name):
            table.times.append(Column(name, cells, heading))
        else:
            table.others.append(Column(name, cells))
    return table


def _is_phrase(name: str) -> bool:
    return " " in name and not read_heading(name) and not names_a_title(name)


def _has_time(cells: list[str], headings: list[Heading | None]) -> bool:
    return any(map(is_time, compress(cells, headings)))


def _split_line(line: str, delimiter: str) -> list[str]:
    cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])
    return [_tidy_cell(cell, delimiter) for cell in cells]


def _tidy_cell(cell: str, delimiter: str) -> str:
    cell = cell.strip()
    if time := _EXCEL_TIME.fullmatch(cell):
        return f"{int(time[1]) % 12}{time[2]}"
    if delimiter == "|" and (marked := _MARKDOWN_EMPHASIS.fullmatch(cell)):
        return marked[2]
    return cell


def _read_records(lines: list[str], header: Header) -> list[_Record]:
    """The rows under the header that hold a letter or a digit, and are no comments."""
    written_cells = sum(line.count(header.delimiter) for line in lines)
    headed_cells = len(header.names) * min(len(lines), MAX_ENTRIES)
    if max(written_cells, headed_cells) > MAX_CELLS:
        raise bad_line(
            header.line_number, f"heads over {MAX_CELLS:,} cells, the limit. Drop columns."
        )
    try:
        records = _parse_csv(lines, header, quoted=True)
    except FormatError:
        if header.delimiter in ",;":
            raise
        records = _parse_csv(lines, header, quoted=False)  # Premiere and Markdown quote nothing.
    if len(records) == MAX_ROWS:
        raise over_limit(MAX_ENTRIES, "entries")
    return records


def _parse_csv(lines: list[str], header: Header, quoted: bool) -> list[_Record]:
    reader = csv.reader(
        (line + "\n" for line in lines[header.line_number :]),
        delimiter=header.delimiter,
        quoting=csv.QUOTE_MINIMAL if quoted else csv.QUOTE_NONE,
        skipinitialspace=True,
        strict=True,
    )
    records = []
    number = header.line_number + 1
    try:
        for cells in reader:
            if has_text("".join(cells)) and not cells[0].startswith("# "):
                tidy_cells = [_tidy_cell(cell, header.delimiter) for cell in cells]
                records.append(_Record(number, tidy_cells))
            if len(records) == MAX_ROWS:
                break
            number = header.line_number + reader.line_num + 1
    except csv.Error as error:
        raise bad_line(number, f"{error}. Check its quotes.") from error
    return records


def _join_units(names: list[str], record: _Record) -> list[str] | None:
    """If the record is a row of units, such as `min,min,`, add them to the names."""
    if any(map(has_digit, record.cells)):
        return None
    units = [cell.strip("()[]") for cell in record.cells[: len(names)]]
    pairs = list(zip_longest(names, units, fillvalue=""))
    if not any(read_heading(name) and read_heading(unit) for name, unit in pairs):
        return None
    return [f"{name} ({unit})" if name and unit else name or unit for name, unit in pairs]


def _drop_closing_prose(records: list[_Record], names: list[str], delimiter: str) -> None:
    """Remove last rows such as `Thanks for watching`, which cannot be entries."""
    headings = [read_heading(name) for name in names]
    while records and not _has_time(records[-1].cells, headings):
        number, cells = records[-1]
        stands_apart = len(records) > 1 and number > records[-2].line_number + 1
        is_padded_phrase = " " in cells[0] and not any(cells[1:])
        is_prose = stands_apart or is_padded_phrase or len(cells) == 1
        if not is_prose or OPENS_WITH_A_DIGIT.match(cells[0]):
            return
        refuse_stray_time(Line(number, delimiter.join(cells)))
        records.pop()
