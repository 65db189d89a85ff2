"""Read a table with a header row, as spreadsheets, Premiere, Resolve and Markdown write one."""

import re
from itertools import pairwise
from typing import get_args

from scenecol.formats.entries import (
    WHOLE_NUMBER,
    Entry,
    are_row_numbers,
    bad_line,
    rough_value,
    tidy_number,
)
from scenecol.formats.spreadsheet import unescape_formula
from scenecol.formats.typed import headings, starts
from scenecol.formats.typed.cells import TRIAL_ROWS, Column, Header, Table, is_time, split_table
from scenecol.formats.typed.headings import Heading, names_a_title
from scenecol.formats.typed.lines import Line
from scenecol.formats.typed.prose import refuse_stray_time
from scenecol.formats.typed.times import holds_clock_time
from scenecol.timeline.clock import FrameClock
from scenecol.timeline.timecode import is_timecode

SAME_TIME_WITHIN_FRAMES = 2

_PARTS_OF_A_TIME = {"hours", "minutes", "seconds"}
# Words that the headers of Premiere's and Resolve's tables have, in several languages
_EDITORS_WORD = re.compile(r"record|marker|marken|marque|marcador|マーカー|in point")
_DEFAULT_MARKER_NAME = re.compile(r"^Marker \d+$")
_SURELY_TITLES = re.compile("title|name|label")  # A column so named may hold only numbers.
_NEVER_TITLES = ("transition", "tags")  # columns of our own CSV


def read(text: str, header: Header, clock: FrameClock, for_shots: bool) -> list[Entry]:
    """With `for_shots`, a table that gives times and frames is read by its frames."""
    lines = text.split("\n")
    above = lines[: header.line_number - 1]
    names = {headings.fold(name) for name in header.names}
    from_scenedetect = {"scene number", "start frame"} <= names
    if not from_scenedetect:  # PySceneDetect lists the cuts once more above its header.
        for number, line in enumerate(above, 1):
            refuse_stray_time(Line(number, line))

    table = split_table(lines, header)
    if not table.line_numbers:
        return []
    start, frames = _choose_start(table, header)
    if start.heading.leaves_unit_open:
        unit = _unit_stated_elsewhere(table, start, above, header)
        start = start._replace(heading=Heading(start.heading.role, unit))
    if frames and (for_shots or from_scenedetect) and _agree(start, frames, table, clock):
        start, frames = frames, None
    if from_scenedetect and start.heading.unit == "frames":
        start = start._replace(cells=[_counted_from_zero(cell) for cell in start.cells])

    # An editor's markers may have any length and may overlap, so their ends are left out.
    are_markers = any(map(_EDITORS_WORD.search, names)) and all(map(is_timecode, start.cells))
    empty = Column("", [""] * len(table.line_numbers))
    end = None if are_markers else _choose_end(table, start)
    end = end or empty
    frames = frames or empty
    titles = _titles(table)
    rows = zip(table.line_numbers, start.cells, end.cells, titles, frames.cells, strict=True)
    entries = [
        Entry(f"line {number}", time, end_time, title, stated_frame=frame)
        for number, time, end_time, title, frame in rows
    ]
    if any(titles):
        starts.refuse_lengths(entries, start.heading, clock)
    entries = starts.as_starts(entries, start.heading, clock, end.heading.unit)
    return [entry._replace(unit="edit") for entry in entries] if are_markers else entries


def _choose_start(table: Table, header: Header) -> tuple[Column, Column | None]:
    """The column that gives the starts, and another that repeats them as frames, if any."""
    if not table.times:
        raise bad_line(header.line_number, "names no column of times. Head one with `Start`.")
    ranked = sorted(table.times, key=_start_rank)
    start = ranked[0]
    alike = [column for column in ranked if column.heading.role == start.heading.role]
    parts = {column.heading.unit for column in alike} & _PARTS_OF_A_TIME
    if len(parts) > 1 and start.heading.unit in parts:  # Min,Sec,Title
        raise bad_line(header.line_number, headings.SPLIT_TIME)
    if start.heading.role in ("end", "length"):
        if unknown := next(filter(_may_hold_starts, table.others), None):  # Kezdet,Duration
            problem = f"{unknown.name[:40]!r} may hold starts. Name it `Start`."
            raise bad_line(header.line_number, problem)
        return start, None
    if start.heading.unit == "frames":
        return start, None
    return start, next((column for column in alike if column.heading.unit == "frames"), None)


def _start_rank(column: Column) -> tuple[int, ...]:
    """Sort the likeliest column of starts first. Each item counts against a column."""
    return (
        not any(map(is_time, column.cells[:TRIAL_ROWS])),
        column.heading == Heading() and are_row_numbers(column.cells),  # `Cut` above 1, 2, 3
        get_args(headings.Role).index(column.heading.role),
        "record" not in column.name,  # An editor's `Record In` goes before its `Source In`.
        column.heading.unit == "frames",
    )


def _may_hold_starts(column: Column) -> bool:
    if names_a_title(column.name) or are_row_numbers(column.cells):
        return False
    values = [rough_value(cell) for cell in column.cells]
    opens_like_times = values[0] == 0 or holds_clock_time(column.cells[0])
    return opens_like_times and all(before < after for before, after in pairwise(values))


def _choose_end(table: Table, start: Column) -> Column | None:
    """The ends, unless they count frames or milliseconds and the starts do not, or the reverse."""
    if start.heading.role in ("end", "length"):
        return None
    unit = start.heading.unit
    ends = [column for column in table.times if column.heading.role == "end"]
    for column in sorted(ends, key=lambda column: column.heading.unit != unit):
        units = {unit, column.heading.unit or unit}
        if len(units) == 1 or units.isdisjoint(("frames", "milliseconds")):
            return column
    return None


def _unit_stated_elsewhere(table: Table, start: Column, above: list[str], header: Header) -> str:
    """The starts' unit may stand above the table, or in a column of its own."""
    others = {column.name: column.cells for column in table.others}
    if "marker type" in others and all(map(str.isdecimal, start.cells)):
        return "frames"  # Premiere never counts in bare seconds.
    remarks = {*above, *others.get("unit", ()), *others.get("units", ())}
    units = set(filter(None, map(headings.stated_unit, remarks)))
    if len(units) > 1:
        raise bad_line(header.line_number, "has times in several units. Write them all like 1:30.")
    return units.pop() if units else start.heading.unit


def _agree(times: Column, frames: Column, table: Table, clock: FrameClock) -> bool:
    """Whether the frames are this film's, and not those of a proxy at another rate."""
    if is_timecode(times.cells[-1]):
        return True
    last = Entry(f"line {table.line_numbers[-1]}", times.cells[-1])
    frame = starts.rough_seconds(last, times.heading.unit, clock) * clock.video.frame_rate
    differ = abs(frame - rough_value(frames.cells[-1])) > SAME_TIME_WITHIN_FRAMES
    return not differ  # A cell that is no number gives NaN here, and its own error later.


def _counted_from_zero(frame: str) -> str:
    """PySceneDetect counts frames from 1."""
    whole = WHOLE_NUMBER.fullmatch(tidy_number(frame))
    return str(max(0, int(whole[1]) - 1)) if whole else frame


def _titles(table: Table) -> list[str]:
    """Each row's first title that is not empty, from the columns that may hold titles."""
    worded = [column for column in table.others if _may_hold_titles(column)]
    columns = sorted((each for each in worded if names_a_title(each.name)), key=_titles_rank)
    if not columns:  # Under an unknown name, the titles are the only column that never repeats.
        varied = [each for each in worded if len(set(each.cells)) == len(each.cells)]
        varied = [each for each in varied if each.name not in _NEVER_TITLES and not _repeats(each)]
        columns = varied if len(varied) == 1 else []
    rows = zip(*(column.cells for column in columns), [""] * len(table.line_numbers), strict=True)
    return [unescape_formula(next(filter(None, choices), "")) for choices in rows]


def _may_hold_titles(column: Column) -> bool:
    has_letters = any(map(str.isalpha, "".join(column.cells)))
    return has_letters or bool(_SURELY_TITLES.search(column.name))


def _titles_rank(column: Column) -> tuple[bool, int | None]:
    """A column that repeats one name, such as the film's, comes last."""
    return _repeats(column) and "title" not in column.name, headings.title_rank(column.name)


def _repeats(column: Column) -> bool:
    names = {_DEFAULT_MARKER_NAME.sub("", cell) for cell in column.cells}
    return len(column.cells) > 1 and len(names) == 1
