"""Read a list without a header row: a time or a range on each line, and perhaps a title."""

import re

from scenecol.formats.entries import Entry
from scenecol.formats.typed import ranges, starts
from scenecol.formats.typed.headings import heading_above
from scenecol.formats.typed.layout import find_rows
from scenecol.formats.typed.lines import split_lines
from scenecol.formats.typed.rows import Row
from scenecol.formats.typed.times import Notation
from scenecol.formats.typed.titles import take_titles
from scenecol.timeline.clock import FrameClock

# Starts that lie closer together than this may add up to the film's length by chance.
MIN_MEAN_TRACK_SECONDS = 100

_ENDS_WITH_SECONDS = re.compile(r"\d ?s", re.IGNORECASE)
_SMALLER_PART = re.compile(r"(?::|[.,]? (?:and )?)[0-5]?\d(?:s|\b)")  # the end of `1 min 30`


def read(text: str, clock: FrameClock) -> list[Entry]:
    lines = split_lines(text)
    rows = find_rows(lines)
    if not rows:
        return []
    heading = heading_above(rows[0], lines)
    if ranges.is_one_series(rows):
        entries = [Entry(f"line {rows[0].line.number}", time.text) for time in rows[0].times]
        return starts.as_starts(entries, heading, clock)

    rows = ranges.keep_own_times(rows)
    titles = take_titles(rows, lines)
    with_ends = not ranges.give_lengths(rows)
    entries = [_entry(row, title, with_ends) for row, title in zip(rows, titles, strict=True)]
    if _may_be_track_list(rows, titles, clock):
        starts.refuse_lengths(entries, heading, clock)
    return starts.as_starts(entries, heading, clock)


def _entry(row: Row, title: str, with_end: bool) -> Entry:
    last = row.times[-1]
    lacks_seconds = last.notation == Notation.UNITS and not _ENDS_WITH_SECONDS.search(last.text)
    if lacks_seconds and _SMALLER_PART.match(row.after):
        raise row.line.error(
            f"the number after {last.text!r} may be part of the time. Write the time like 1:30."
        )
    start = row.start.text
    if row.start.notation == Notation.NUMBER and row.before == "-":
        start = f"-{start}"  # In -1.5 the dash is no bullet, and the time is refused later.
    end = row.times[1].text if with_end and len(row.times) > 1 else ""
    return Entry(f"line {row.line.number}", start, end, title)


def _may_be_track_list(rows: list[Row], titles: list[str], clock: FrameClock) -> bool:
    """A time after a title is often a length. One before it is nearly always a start."""
    if len(rows[0].times) > 1:
        return False
    if not rows[0].time_first:
        return True
    return len(rows) > 2 and all(titles) and clock.duration > MIN_MEAN_TRACK_SECONDS * len(rows)
