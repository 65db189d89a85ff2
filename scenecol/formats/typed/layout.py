"""Decide how a typed list is laid out, and which of its lines are entries.

The list as a whole decides how its times are written, and on which side of the titles they stand.
So a number or a time inside a title is not taken for a start.
"""

import re
from itertools import accumulate, pairwise

from scenecol.formats.entries import are_row_numbers
from scenecol.formats.typed import prose
from scenecol.formats.typed.lines import Line
from scenecol.formats.typed.prose import Position
from scenecol.formats.typed.punctuation import has_text
from scenecol.formats.typed.rows import Layout, Row
from scenecol.formats.typed.times import Notation, holds_clock_time

# With one entry there is no spacing to go by, so only two empty lines end its paragraph.
LONE_ENTRY_SPACING = 2

_SLIP_OR_DECADE = re.compile(r"\d+[.,]\d\d|\d+0s")  # 1.30 typed for 1:30, or the word 80s
_UNSHIFTED_COLON = re.compile(r";\d\d\b")  # the end of 1;30
_NEXT_CELL = re.compile(r"[\t;]|,\S")


def find_rows(lines: list[Line]) -> list[Row]:
    """The list's entries. Raises if any other line may have been meant as one."""
    layout, rows = _choose_layout([line for line in lines if line.times])
    if not rows:
        prose.refuse_any_time(lines)
        return []
    paragraphs = _number_paragraphs(lines, rows)
    found = {row.line.number: row for row in rows}
    starts_at_zero = any(time.value == 0 for time in rows[0].times[:2])  # 0 Opening, 1 0 Opening
    for line in lines:
        if line.number in found:
            continue
        position = _position(line, rows, paragraphs)
        if starts_at_zero and line.number < rows[0].line.number:  # No entry can come before 0.
            prose.refuse_stray_time(line)
        elif row := _irregular_row(line, position, layout):
            found[line.number] = row
        else:
            prose.refuse_unless_prose(line, position, layout)
    rows = [found[number] for number in sorted(found)]
    # A sentence may end with a time or open with a number, but it hardly opens with a clock time.
    if len(rows) > 1 and layout != Layout(Notation.CLOCK, time_first=True):
        prose.refuse_remark(rows, paragraphs)
        prose.refuse_remark(rows[::-1], paragraphs)
    return rows


def _choose_layout(lines: list[Line]) -> tuple[Layout, list[Row]]:
    """The layout that most lines follow, and those lines."""
    prevailing = (each for each in (Notation.CLOCK, Notation.UNITS) if _prevails(each, lines))
    notation = next(prevailing, Notation.NUMBER)
    rows = [row for line in lines for row in _readings(line, notation)]
    opening = [row for row in rows if row.time_first]
    closing = [row for row in rows if not row.time_first]
    if _times_come_first(opening, closing, notation):
        return Layout(notation, time_first=True), opening
    return Layout(notation, time_first=False), _without_totals(closing)


def _prevails(notation: Notation, lines: list[Line]) -> bool:
    """Whether the list writes its 0 in this notation, or more of its lines than in lower ones."""
    using = set()
    for line in lines:
        at_edges = [time for row in _readings(line, notation) for time in row.times]
        own = [time for time in at_edges if time.notation == notation]
        if own and own[0].value == 0:
            return True
        if own:
            using.add(line.number)
    if not using:
        return False
    with_numbers = (row for line in lines for row in _readings(line, Notation.NUMBER))
    lower = {row.line.number for row in with_numbers if row.outermost(1).start.notation < notation}
    if len(using) == len(lower):  # Clock times win a tie, and units only as in `1 5m Opening`.
        return notation == Notation.CLOCK or using == lower
    return len(using) > len(lower)


def _readings(line: Line, notation: Notation) -> list[Row]:
    """The line as an entry that opens with its time, and as one that closes with it."""
    rows = (Layout(notation, time_first).row(line) for time_first in (True, False))
    return [row for row in rows if row]


def _times_come_first(opening: list[Row], closing: list[Row], notation: Notation) -> bool:
    """Each line with a time at only one of its edges has a vote."""
    if not closing:
        return True
    # Any sentence may end with a number, as `See part 2` does. Only a mark shows that it is a time.
    if not opening:
        starts_at_zero = any(time.value == 0 for time in closing[0].times)
        is_all_marked = all(row.separator or not row.times[-1].text.isdecimal() for row in closing)
        return not (starts_at_zero or is_all_marked)
    opened = {row.line.number for row in opening}
    closed = {row.line.number for row in closing}
    for_first = sum(row.line.number not in closed or not row.has_words for row in opening)
    marked = [row for row in closing if notation > Notation.NUMBER or row.separator]
    for_last = sum(row.line.number not in opened for row in marked)
    if for_first != for_last:
        return for_first > for_last

    # The votes are tied, so the first of these signs decides.
    if not any(has_text(row.after) for row in opening):  # 1917 0:00
        return not for_last and not any(has_text(row.before) for row in opening)
    if are_row_numbers([row.start.text for row in opening]):  # 1;Opening;0
        return False
    if opening[0].start.value == 0:  # 0:00 Verse 3:16
        return True
    if closing[0].start.value == 0:  # 3:10 to Yuma 0:00
        return False
    if opened == closed and len(opened) == 1:  # 3:10 to Yuma 5:00
        raise opening[0].line.error("has a time at each end. Add an entry at 0:00 to show which.")
    return opening[0].line.number <= closing[0].line.number


def _without_totals(rows: list[Row]) -> list[Row]:
    """Leave out `Running time: 1:10:00` at the top or the bottom, unless every row is like it."""
    if len(rows) > 1 and all(row.is_total for row in rows):
        return rows
    outer = (rows[0], rows[-1])
    totals = [row for row in outer if row.is_total and ":" in row.separator and row.start.value]
    return [row for row in rows if row not in totals]


def _number_paragraphs(lines: list[Line], rows: list[Row]) -> dict[int, int]:
    """Each line's paragraph, by its number. A list may have an empty line after every entry."""
    gaps = (after.line.number - before.line.number for before, after in pairwise(rows))
    spacing = min(gaps, default=LONE_ENTRY_SPACING)
    numbers = [line.number for line in lines]
    breaks = (after - before > spacing for before, after in pairwise(numbers))
    return dict(zip(numbers, accumulate(breaks, initial=0), strict=True))


def _position(line: Line, rows: list[Row], paragraphs: dict[int, int]) -> Position:
    first, last = rows[0].line.number, rows[-1].line.number
    if first < line.number < last:
        return "inside"
    if paragraphs[first] <= paragraphs[line.number] <= paragraphs[last]:
        return "beside"
    return "apart"


def _irregular_row(line: Line, position: Position, layout: Layout) -> Row | None:
    """A clear entry that has its time on the other side of the title, or in a lower notation."""
    if not line.times or position == "apart":
        return None
    swapped = Layout(layout.notation, not layout.time_first).row(line)
    if swapped and layout.notation > Notation.NUMBER:
        is_entry = swapped.start.value == 0 or _is_clear_of_title(swapped, position)
        return swapped if is_entry else None
    lower = Layout(Notation.NUMBER, time_first=True).row(line)
    if lower and layout.time_first and not holds_clock_time(line.text):
        lower = lower.outermost(1)
        return lower if _is_surely_a_time(lower) else None
    return None


def _is_clear_of_title(row: Row, position: Position) -> bool:
    """Whether such a row's time stands clear of its title, unlike one in a sentence."""
    if row.time_first:  # `1:00 - Harbour`, or `1:00 Harbour` between two entries
        return bool(row.separator) or position == "inside"
    if row.is_total:
        return False
    if row.separator.startswith(("(", "[")):  # Harbour (1:00)
        return True
    return bool(row.separator) and position == "inside"  # Harbour - 1:00


def _is_surely_a_time(row: Row) -> bool:
    """Among clock times, `0 Opening`, `2m Storm` and `90;Calm` are entries. `3 boats` is not."""
    time = row.start
    if has_text(row.before) or _UNSHIFTED_COLON.match(row.after):
        return False
    if time.value == 0:
        return True
    if _SLIP_OR_DECADE.fullmatch(time.text):
        return False
    fills_its_cell = not has_text(row.after) or bool(_NEXT_CELL.match(row.after))
    return fills_its_cell or not time.text.isdecimal()
