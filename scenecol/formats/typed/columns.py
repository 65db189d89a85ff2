"""Tables with a header row, as spreadsheets, Premiere, Resolve and Markdown write them."""

import csv
import math
import re
from collections.abc import Iterator
from itertools import islice, pairwise
from typing import NamedTuple

from scenecol.errors import FormatError
from scenecol.formats.entries import MAX_ENTRIES, WHOLE_NUMBER, Entry, bad_line, tidy_number
from scenecol.formats.spreadsheet import from_text
from scenecol.formats.typed import starts
from scenecol.formats.typed.headings import (
    Heading,
    describe,
    fold,
    is_title,
    stated_unit,
    title_rank,
)
from scenecol.formats.typed.lines import too_many_entries
from scenecol.formats.typed.notation import count_rows, holds_clock_time, rough_value
from scenecol.formats.typed.prose import refuse_stray_time
from scenecol.timeline.clock import FrameClock, is_timecode

HEADER_WITHIN_LINES = 50
MAX_HEADER_LENGTH = 10_000
MAX_CELLS = 5_000_000
DELIMITERS = "\t;,|"
# A header is believed when one of this many lines under it has a time in its place.
TRIAL_ROWS = 4
SAME_FRAME_WITHIN = 2

_TIMELINE_NAMES = re.compile(r"record|marker|marken|marque|marcador|マーカー|in point")
_SOUND_TRACK = re.compile(r"A\d+")
_EXCEL_TIME = re.compile(r"(1[0-2]|0?[1-9])(:\d\d:\d\d)\sAM")
_PARTS_OF_A_TIME = {"hours", "minutes", "seconds"}


class Row(NamedTuple):
    number: int
    cells: list[str]


class Column(NamedTuple):
    name: str
    heading: Heading
    cells: list[str]


class Header(NamedTuple):
    number: int
    delimiter: str
    names: list[str]


def find_header(text: str) -> Header | None:
    """The first row that names a column of times, and has times under that name."""
    lines = [line[:MAX_HEADER_LENGTH] for line in _first_lines(text, 2 * HEADER_WITHIN_LINES)]
    for number, line in enumerate(lines[:HEADER_WITHIN_LINES], 1):
        delimiter = max(DELIMITERS, key=line.count)
        names = _cells(line, delimiter)
        if len(names) < 2 or any(re.match(r"\W*\d", name) for name in names):
            continue
        if ", " in line and any(" " in n and not (describe(n) or is_title(n)) for n in names):
            continue  # a sentence, such as `First, thanks for watching`
        positions = [position for position, name in enumerate(names) if describe(name)]
        below = (_cells(line, delimiter) for line in lines[number:] if any(map(str.isalnum, line)))
        for cells in islice(below, TRIAL_ROWS) if positions else ():
            if any(_is_time(cells[at]) for at in positions if at < len(cells)):
                return Header(number, delimiter, names)
    return None


def read(text: str, header: Header, clock: FrameClock | None, prefer_frames: bool) -> list[Entry]:
    lines = text.split("\n")
    names, rows = _with_units_row(header.names, _rows(lines, header))
    names = [fold(name) for name in names]
    from_scenedetect = {"scene number", "start frame"} <= set(names)
    if not from_scenedetect:  # its first row lists the cuts once more
        for number, line in enumerate(lines[: header.number - 1], 1):
            refuse_stray_time(number, line)
    if len(rows) >= MAX_ENTRIES + HEADER_WITHIN_LINES - 1:
        raise too_many_entries()
    rows = _data_rows(rows, names, header.delimiter)
    table = [(name, [_cell(row, at) for row in rows]) for at, name in enumerate(names)]
    columns = [Column(name, found, cells) for name, cells in table if (found := describe(name))]

    start, frames = _start_column(columns, header, table)
    if start.heading.unit in ("", "time"):
        unit = _unit_stated_elsewhere(lines[: header.number - 1], dict(table), start, header)
        start = start._replace(heading=start.heading._replace(unit=unit))
    if frames and (prefer_frames or from_scenedetect) and _same_clock(start, frames, clock):
        start, frames = frames, None
    times = start.cells
    if from_scenedetect and start.heading.unit == "frames":
        times = [_counted_from_zero(time) for time in times]
    titles = _titles(table, len(rows))
    entries = [
        Entry(f"line {row.number}", time, title=title, stated_frame=frame)
        for row, time, title, frame in zip(
            rows, times, titles, frames.cells if frames else [""] * len(rows), strict=True
        )
    ]
    if any(titles):
        starts.refuse_lengths(entries, start.heading, clock)
    entries = starts.as_starts(entries, start.heading, clock)
    if start.heading.role in ("end", "length"):
        return entries
    if any(map(_TIMELINE_NAMES.search, names)) and all(map(is_timecode, times)):
        # An editor's markers may have any length, and may overlap.
        return [entry._replace(unit="edit") for entry in entries]
    return _with_ends(entries, start, columns)


def _first_lines(text: str, count: int) -> list[str]:
    return text.split("\n", count)[:count]


def _cells(line: str, delimiter: str) -> list[str]:
    cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])
    return [_bare(cell, delimiter) for cell in cells]


def _bare(cell: str, delimiter: str) -> str:
    """A cell without padding and, in Markdown, without the marks that make all of it bold."""
    cell = cell.strip()
    if time := _EXCEL_TIME.fullmatch(cell):  # Excel shows 0:01:00 as 12:01:00 AM
        return f"{int(time[1]) % 12}{time[2]}"
    marked = delimiter == "|" and re.fullmatch(r"(\*\*|`)(.+)\1", cell)
    return marked[2] if marked else cell


def _cell(row: Row, position: int) -> str:
    return row.cells[position] if position < len(row.cells) else ""


def _is_time(cell: str) -> bool:
    return not math.isnan(rough_value(cell))


def _rows(lines: list[str], header: Header) -> list[Row]:
    """The rows under the header that hold a letter or a digit."""

    def split(quoting: int) -> Iterator[Row]:
        reader = csv.reader(
            (line + "\n" for line in lines[header.number :]),
            delimiter=header.delimiter,
            skipinitialspace=True,
            strict=True,
            quoting=quoting,  # type: ignore[arg-type]
        )
        number = header.number + 1
        try:
            for cells in reader:
                if any(map(str.isalnum, "".join(cells))) and not cells[0].startswith("# "):
                    yield Row(number, [_bare(cell, header.delimiter) for cell in cells])
                number = header.number + reader.line_num + 1
        except csv.Error as error:
            raise bad_line(number, f"{error}. Check its quotes.") from error

    cells = sum(line.count(header.delimiter) for line in lines)
    if max(cells, len(header.names) * min(len(lines), MAX_ENTRIES)) > MAX_CELLS:
        raise bad_line(header.number, f"heads over {MAX_CELLS:,} cells, the limit. Drop columns.")
    most = MAX_ENTRIES + HEADER_WITHIN_LINES
    try:
        return list(islice(split(csv.QUOTE_MINIMAL), most))
    except FormatError:
        if header.delimiter in ",;":
            raise
        return list(islice(split(csv.QUOTE_NONE), most))  # Premiere and Markdown quote nothing


def _with_units_row(names: list[str], rows: list[Row]) -> tuple[list[str], list[Row]]:
    """Join a row of units under the header, such as `s,s,`, to the names."""
    if not rows or any(map(str.isdecimal, "".join(rows[0].cells))):
        return names, rows
    units = [_cell(rows[0], at).strip("()[]") for at in range(len(names))]
    if not any(describe(name) and describe(unit) for name, unit in zip(names, units, strict=True)):
        return names, rows
    joined = [
        f"{name} ({unit})" if unit and name else name or unit
        for name, unit in zip(names, units, strict=True)
    ]
    return joined, rows[1:]


def _data_rows(rows: list[Row], names: list[str], delimiter: str) -> list[Row]:
    """Leave out prose under the table, and the sound tracks' rows in Resolve's edit index."""
    positions = [at for at, name in enumerate(names) if describe(name)]
    while rows and not any(_is_time(_cell(rows[-1], at)) for at in positions):
        number, cells = rows[-1]
        is_apart = len(rows) > 1 and number > rows[-2].number + 1
        is_one_remark = cells[0] and not any(cells[1:]) and " " in cells[0]
        if re.match(r"\W*\d", cells[0]) or not (is_apart or is_one_remark or len(cells) == 1):
            break
        refuse_stray_time(number, delimiter.join(cells))
        rows.pop()
    for number, cells in rows:
        if any(cells[len(names) :]):
            raise bad_line(
                number, f"has more cells than the header. Quote any that holds {delimiter!r}."
            )
    if "record in" in names and "v" in names:
        return [row for row in rows if not _SOUND_TRACK.fullmatch(_cell(row, names.index("v")))]
    return rows


def _start_column(
    columns: list[Column], header: Header, table: list[tuple[str, list[str]]]
) -> tuple[Column, Column | None]:
    """The column that places the rows, and one that does so once more, in frames."""

    def rank(column: Column) -> tuple[object, ...]:
        role, unit = column.heading
        return (
            not any(map(_is_time, column.cells[:TRIAL_ROWS])),
            column.heading == Heading() and count_rows(column.cells),
            ["start", "time", "end", "length"].index(role),
            "record" not in column.name,
            unit == "frames",
        )

    if not columns:
        raise bad_line(header.number, "names no column of times. Head one with `Start`.")
    start, *others = sorted(columns, key=rank)
    alike = [column for column in others if column.heading.role == start.heading.role]
    parts = {column.heading.unit for column in (start, *alike)} & _PARTS_OF_A_TIME
    if len(parts) > 1 and start.heading.unit in parts:
        raise bad_line(header.number, "spreads a time over several columns. Join them, as in 1:30.")
    if start.heading.role in ("end", "length"):
        for name, cells in table:
            if not describe(name) and not is_title(name) and _may_be_starts(cells):
                raise bad_line(header.number, f"{name[:40]!r} may hold starts. Name it `Start`.")
        return start, None
    in_frames = (column for column in alike if column.heading.unit == "frames")
    return start, None if start.heading.unit == "frames" else next(in_frames, None)


def _unit_stated_elsewhere(
    above: list[str], table: dict[str, list[str]], start: Column, header: Header
) -> str:
    """The starts' unit may stand above the table, or in a column of its own."""
    if "marker type" in table and all(map(str.isdecimal, start.cells)):
        return "frames"  # Premiere never counts in bare seconds
    remarks = {*above, *table.get("unit", ()), *table.get("units", ())}
    units = {stated_unit(remark) for remark in remarks} - {""}
    if len(units) > 1:
        raise bad_line(header.number, "has times in several units. Write them all like 1:30.")
    return units.pop() if units else start.heading.unit


def _may_be_starts(cells: list[str]) -> bool:
    values = list(map(rough_value, cells))
    ascend = all(before < after for before, after in pairwise(values))
    are_times = values[0] == 0 or holds_clock_time(cells[0])
    return ascend and are_times and not count_rows(cells)


def _same_clock(times: Column, frames: Column, clock: FrameClock | None) -> bool:
    """Whether the frames are this film's, and not those of a proxy at another rate."""
    if clock is None or is_timecode(times.cells[-1]):
        return True
    seconds = rough_value(starts.spell("the last row", times.cells[-1], times.heading.unit))
    seconds /= 1000 if times.heading.unit == "milliseconds" else 1
    drift = abs(seconds * clock.video.frame_rate - rough_value(frames.cells[-1]))
    return not drift > SAME_FRAME_WITHIN


def _counted_from_zero(frame: str) -> str:
    whole = WHOLE_NUMBER.fullmatch(tidy_number(frame))
    return str(max(0, int(whole[1]) - 1)) if whole else frame


def _titles(table: list[tuple[str, list[str]]], count: int) -> list[str]:
    """Each row's first title that is not empty. A column that repeats one name comes last."""
    named, others = [], []
    for name, cells in table:
        rank = title_rank(name)
        has_words = any(any(map(str.isalpha, cell)) for cell in cells)
        if describe(name) or not (has_words or re.search("title|name|label", name)):
            continue
        repeats = count > 1 and len({re.sub(r"^Marker \d+$", "", cell) for cell in cells}) == 1
        if rank is not None:
            named.append(((repeats and not re.search("title", name), rank), cells))
        elif not repeats and len(set(cells)) == count and name not in ("transition", "tags"):
            others.append(cells)
    sources = [cells for _, cells in sorted(named, key=lambda pair: pair[0])]
    if not sources and len(others) == 1:
        sources = others
    rows = zip(*sources, [""] * count, strict=True)
    return [from_text(next(filter(None, choices), "")) for choices in rows]


def _with_ends(entries: list[Entry], start: Column, columns: list[Column]) -> list[Entry]:
    """Add the ends that are counted as the starts are."""
    unit = start.heading.unit
    ends = [column for column in columns if column.heading.role == "end"]
    for column in sorted(ends, key=lambda column: column.heading.unit != unit):
        own_unit = column.heading.unit or unit
        if own_unit == unit or not {own_unit, unit} & {"frames", "milliseconds"}:
            return [
                entry._replace(end=starts.spell(entry.place, end, own_unit))
                for entry, end in zip(entries, column.cells, strict=True)
            ]
    return entries
