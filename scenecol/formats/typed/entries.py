"""Lists without a header row: a time, a frame or a range on each line, and perhaps a title."""

import re
from itertools import pairwise

from scenecol.errors import FormatError
from scenecol.formats.entries import Entry, bad_line
from scenecol.formats.typed import layout, starts, titles
from scenecol.formats.typed.headings import Heading, describe, is_title, stated_unit
from scenecol.formats.typed.layout import Row
from scenecol.formats.typed.lines import RANGE_MARK, Line, has_text, split
from scenecol.formats.typed.notation import Notation, count_rows
from scenecol.timeline.clock import FrameClock

# An end meets the next start when it is the same, or the frame or second before it.
MEETS_WITHIN = 1.0
HEADING_WITHIN_LINES = 50
TELLING_SECONDS_EACH = 100

_ROW_NAMES = {"#", "no", "nr", "id", "index", "shot", "-", "|"}
_NAME = re.compile(r"[^\s(\[]+(?: (?:in \w+|time|frame)\b)?(?: ?[(\[][^)\]]*.)?", re.IGNORECASE)
_SMALLER_PART = re.compile(r"(?::|[.,]? (?:and )?)[0-5]?\d(?:s|\b)")


def read(text: str, clock: FrameClock | None) -> list[Entry]:
    lines = split(text)
    rows = layout.find_rows(lines)
    if not rows:
        return []
    above = [line for line in lines if line.number < rows[0].line.number]
    heading = _heading(above[-HEADING_WITHIN_LINES:], rows[0])
    if _is_one_series(rows):
        entries = [Entry(f"line {rows[0].line.number}", time.text) for time in rows[0].times]
        return starts.as_starts(entries, heading, clock)

    rows = _with_own_times(_without_row_numbers(rows))
    names = titles.of_rows(rows, lines)
    has_several = len(rows) > 1 or len(rows[0].times) > 2
    if has_several and len(set(names)) == 1 and describe(names[0]):
        raise bad_line(
            rows[0].line.number,
            f"{names[0]!r} names a field, as in YAML. Put each time and its title on one line.",
        )
    entries = [_entry(row, name, heading) for row, name in zip(rows, names, strict=True)]
    if _are_lengths(rows):
        entries = [entry._replace(end="") for entry in entries]
    elif not entries[0].end and (not rows[0].time_first or _is_sum_telling(entries, clock)):
        starts.refuse_lengths(entries, heading, clock)
    return starts.as_starts(entries, heading, clock)


def _is_sum_telling(entries: list[Entry], clock: FrameClock | None) -> bool:
    """Times before titles are nearly always starts. In a short film, they may add up by chance."""
    is_long = clock is not None and clock.duration > TELLING_SECONDS_EACH * len(entries)
    return is_long and len(entries) > 2 and all(entry.title for entry in entries)


def _entry(row: Row, title: str, heading: Heading) -> Entry:
    place, start = f"line {row.line.number}", row.times[0]
    _refuse_unfinished_time(row)
    is_negative = row.before == "-" and start.notation == Notation.NUMBER
    end = starts.spell(place, row.times[1].text, heading.unit) if len(row.times) > 1 else ""
    return Entry(place, "-" * is_negative + start.text, end, title)


def _refuse_unfinished_time(row: Row) -> None:
    """In `1 min 30 Harbour`, the 30 may belong to the time or to the title."""
    last = row.times[-1]
    has_seconds = re.search(r"\d ?s", last.text, re.IGNORECASE)
    if last.notation == Notation.UNITS and not has_seconds and _SMALLER_PART.match(row.after):
        raise bad_line(
            row.line.number,
            f"the number after {last.text!r} may be part of the time. Write the time like 1:30.",
        )


def _heading(above: list[Line], first: Row) -> Heading:
    """What the lines above the list say of its first column of times."""
    if not above:
        return Heading()
    nearest = above[-1]
    heading = describe(nearest.text) or _first_of_names(nearest)
    if heading and heading.role in ("end", "length"):
        if len(first.times) > 1 and first.times[0].notation == first.times[1].notation:
            raise bad_line(nearest.number, "names the start last, or not at all. Put it first.")
        if first.times[0].value == 0:  # a title that only reads like a heading
            heading = None
    if not heading and first.times[0].notation == Notation.NUMBER:
        _refuse_unknown_header(nearest, first)
    role, unit = heading or Heading()
    units = filter(None, (stated_unit(line.text) for line in reversed(above)))
    return Heading(role, next(units, unit) if unit in ("", "time") else unit)


def _first_of_names(line: Line) -> Heading | None:
    """Read a header whose names are parted by spaces, such as `Title  Start (min)  End`."""
    names = _NAME.findall(line.text[:200])
    described = [(name, describe(name)) for name in names]
    headings = [heading for _, heading in described if heading]
    unknown = [name for name, heading in described if not heading and not is_title(name)]
    if not headings or any(name.lower().rstrip(".") not in _ROW_NAMES for name in unknown):
        return None
    if len({heading.unit for heading in headings if heading.role == "time"} - {"", "time"}) > 1:
        raise bad_line(line.number, "spreads a time over several columns. Join them, as in 1:30.")
    return headings[0]


def _refuse_unknown_header(line: Line, first: Row) -> None:
    """Bare numbers under a name that we do not know could count anything."""
    for delimiter in "\t;,|":
        count = line.text.count(delimiter)
        is_sentence = delimiter in ";," and f"{delimiter} " in line.text
        is_filled = has_text(line.text.partition(delimiter)[2])
        if count == first.line.text.count(delimiter) > 0 and is_filled and not is_sentence:
            raise bad_line(
                line.number, "names no column of times. Head one with `Start (s)` or `Start frame`."
            )


def _is_one_series(rows: list[Row]) -> bool:
    """Whether all the times stand on one line, as in `2.4, 5.6, 9.2`."""
    if any(has_text(row.before + row.after) for row in rows):
        return False
    first = rows[0]
    if len(rows) == 1 and len(first.times) == 2:
        joint = first.line.between(*first.times)
        return first.times[0].value > 0 and not RANGE_MARK.fullmatch(joint) and joint != " "
    if len(rows) > 1 and len(first.times) > 2:
        values = [time.value for row in rows for time in row.times]
        if all(before < after for before, after in pairwise(values)):
            raise bad_line(
                first.line.number,
                "may hold several starts, or one entry. Put each start on a line of its own.",
            )
    return len(rows) == 1 and len(first.times) > 2


def _without_row_numbers(rows: list[Row]) -> list[Row]:
    if any(len(row.times) < 2 for row in rows) or not count_rows([r.times[0].text for r in rows]):
        return rows
    pairs = [(row.times[0].value, row.times[1].value) for row in rows]
    are_ranges = all(a[0] <= a[1] <= b[0] <= b[1] for a, b in pairwise(pairs))
    is_titled = has_text(rows[0].before + rows[0].after)
    if are_ranges and not (is_titled and pairs[0][1] == 0):
        return rows
    return [row._replace(times=row.times[1:]) for row in rows]


def _with_own_times(rows: list[Row]) -> list[Row]:
    """Keep each row's start and any end. Other times at its edge belong to its title."""
    common = min(len(row.times) for row in rows)
    if common > 1:
        return _as_columns(rows, common)
    single = {row.separator for row in rows if len(row.times) == 1}
    are_most_ranges = 2 * sum(len(row.times) > 1 for row in rows) > len(rows)
    kept = []
    for row, following in zip(rows, [*rows[1:], None], strict=True):
        times = row.times[:2] if row.time_first else row.times[-2:]
        own = row._replace(times=times[:1] if row.time_first else times[-1:])
        if len(times) > 1 and times[0].value <= times[1].value:
            pair = row._replace(times=times)
            joint = row.line.between(*times)
            is_marked = RANGE_MARK.fullmatch(joint) and joint.strip() not in single
            is_usual = are_most_ranges and (row.time_first or joint in ",;\t")
            is_usual &= times[0].notation == times[1].notation
            if is_marked or is_usual or (following and _meets(pair, following)):
                own = pair
            elif not row.time_first and own.separator not in single:
                raise _two_times(row)
        kept.append(own)
    return kept


def _as_columns(rows: list[Row], count: int) -> list[Row]:
    """Every row has `count` times: a start, then an end or a length."""
    if rows[0].time_first and rows[0].times[0].notation == Notation.NUMBER:
        count = 2  # a third number may open the title
    rows = [r._replace(times=r.times[:count] if r.time_first else r.times[-count:]) for r in rows]
    first = rows[0]
    joint = first.line.between(*first.times[:2])
    is_marked = RANGE_MARK.fullmatch(joint) and first.times[0].value == 0
    is_plain = first.time_first or is_marked or joint in ",;\t" or not has_text(first.before)
    follow_on = len(rows) > 1 and all(_meets(*pair) for pair in pairwise(rows))
    has_own_mark = RANGE_MARK.fullmatch(joint) and joint.strip() != first.separator
    is_lone_title = len(rows) == 1 and not first.separator  # such as `John 3:16 - 5:00`
    if not (is_plain or follow_on or (has_own_mark and not is_lone_title) or _are_lengths(rows)):
        raise _two_times(first)
    return rows


def _meets(row: Row, following: Row) -> bool:
    return 0 <= following.times[0].value - row.times[1].value <= MEETS_WITHIN


def _are_lengths(rows: list[Row]) -> bool:
    """Whether each row's second time is its length, and not its end."""
    if len(rows) < 2 or any(len(row.times) < 2 for row in rows):
        return False
    spans = [(row.times[0].value, row.times[1].value) for row in rows]
    add_up = all(abs(sum(span) - after[0]) <= MEETS_WITHIN for span, after in pairwise(spans))
    are_ends = all(_meets(*pair) for pair in pairwise(rows)) and spans[-1][0] <= spans[-1][1]
    return add_up and not are_ends and (len(rows) > 2 or not rows[0].time_first)


def _two_times(row: Row) -> FormatError:
    return bad_line(
        row.line.number,
        f"{row.line.text[:40]!r} ends with two times. Put its start at the front of the line.",
    )
