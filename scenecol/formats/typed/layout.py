"""Find which lines of a typed list are its entries, and account for each of the others.

The list as a whole decides how its times are written, and on which side of the titles they stand.
So a number or a time inside a title never wins, and no line that may hold a time is dropped.
"""

import re
from collections import Counter
from itertools import accumulate, pairwise
from typing import NamedTuple

from scenecol.formats.entries import bad_line
from scenecol.formats.typed import prose
from scenecol.formats.typed.lines import Line, has_text
from scenecol.formats.typed.notation import Notation, Time, count_rows, holds_clock_time
from scenecol.formats.typed.starts import TOTAL

# With one entry there is no spacing to go by, so only two empty lines end its paragraph.
LONE_ENTRY_SPACING = 2

# Among clock times, 1.30 may be a slip for 1:30, and 80s may be a word.
_SLIP_OR_DECADE = re.compile(r"\d+[.,]\d\d|\d+0s")


class Row(NamedTuple):
    """An entry's line, with the run of times at one of its edges."""

    line: Line
    times: list[Time]
    time_first: bool

    @property
    def before(self) -> str:
        return self.line.text[: self.times[0].first]

    @property
    def after(self) -> str:
        return self.line.text[self.times[-1].stop :]

    @property
    def separator(self) -> str:
        """The punctuation between the times and the title."""
        side = self.after if self.time_first else self.before[::-1]
        return "".join(re.split(r"\w", side, maxsplit=1)[0].split(" "))


def find_rows(lines: list[Line]) -> list[Row]:
    notation = _notation(lines)
    timed = [line for line in lines if line.times]
    leading = [Row(line, run, True) for line in timed if (run := line.leading(notation))]
    trailing = [Row(line, run, False) for line in timed if (run := line.trailing(notation))]
    time_first = _times_come_first(leading, trailing, notation)
    rows = leading if time_first else _without_totals(trailing)
    if not rows:
        _refuse_all(lines)
        return []

    paragraphs = _paragraphs(lines, rows)
    first, last = rows[0].line.number, rows[-1].line.number
    opens_the_film = rows[0].times[0].value == 0 or _counts_from_zero(rows)
    found = {row.line.number: row for row in rows}
    for line in lines:
        if line.number in found:
            continue
        position: prose.Position = "apart"
        if first < line.number < last:
            position = "inside"
        elif paragraphs[first] <= paragraphs[line.number] <= paragraphs[last]:
            position = "beside"
        if line.number < first and opens_the_film:
            prose.refuse_stray_time(line.number, line.text)
        elif row := _written_otherwise(line, position, notation, time_first):
            found[line.number] = row
        else:
            prose.refuse_unless_prose(line.number, line.text, position, notation, time_first)
    rows = [found[number] for number in sorted(found)]
    if not time_first or notation < Notation.CLOCK:
        _refuse_prose_as_entry(rows, paragraphs)
    return rows


def _notation(lines: list[Line]) -> Notation:
    """The least doubtful notation, unless more lines begin or end with a time in another."""
    timed = [line for line in lines if line.times]
    edges = [
        line.leading(Notation.NUMBER)[:1] + line.trailing(Notation.NUMBER)[-1:] for line in timed
    ]
    for notation in (Notation.CLOCK, Notation.UNITS):
        votes = rivals = 0
        opens_the_film = is_used = False
        for line, at_edges in zip(timed, edges, strict=True):
            runs = line.leading(notation) + line.trailing(notation)
            own = [time for time in runs if time.notation == notation]
            has_other = any(time.notation < notation for time in at_edges)
            votes += bool(own) and not has_other
            rivals += has_other and not own
            is_used |= bool(own)
            opens_the_film |= any(time.value == 0 for time in own[:1])
        wins = votes >= rivals if notation == Notation.CLOCK else votes > rivals or not rivals
        if is_used and (wins or opens_the_film):
            return notation
    return Notation.NUMBER


def _times_come_first(leading: list[Row], trailing: list[Row], notation: Notation) -> bool:
    """Each line with a time on one side only has a vote."""
    if not leading or not trailing:
        return not trailing or not _may_close_lines(trailing, notation)
    closed = {row.line.number for row in trailing}
    opened = {row.line.number for row in leading}
    for_first = sum(
        row.line.number not in closed or not has_text(row.before + row.after) for row in leading
    )
    for_last = sum(
        row.line.number not in opened and (notation > Notation.NUMBER or bool(row.separator))
        for row in trailing
    )
    if for_first != for_last:
        return for_first > for_last
    if not any(has_text(row.after) for row in leading):  # such as `1917 0:00`
        return not for_last and not any(has_text(row.before) for row in leading)
    if count_rows([row.times[0].text for row in leading]):
        return False
    if leading[0].times[0].value == 0 or trailing[0].times[0].value == 0:
        return leading[0].times[0].value == 0
    if opened == closed and len(opened) == 1:
        raise bad_line(min(opened), "has a time at each end. Add an entry at 0:00 to show which.")
    return leading[0].line.number <= trailing[0].line.number


def _may_close_lines(rows: list[Row], notation: Notation) -> bool:
    """Any sentence may end with a number, so bare ones must be set off, or start from 0."""
    if notation > Notation.NUMBER or any(time.value == 0 for time in rows[0].times):
        return True
    return all(row.separator or not row.times[-1].text.isdecimal() for row in rows)


def _without_totals(rows: list[Row]) -> list[Row]:
    """Leave out `Running time: 1:10:00` above or below the list."""
    if len(rows) > 1 and all(TOTAL.fullmatch(row.before) for row in rows):
        return rows
    edges = rows[:1] + rows[-1:]
    totals = [row for row in edges if TOTAL.fullmatch(row.before) and ":" in row.separator]
    return [row for row in rows if row not in totals or not row.times[0].value]


def _counts_from_zero(rows: list[Row]) -> bool:
    """Whether the first start, after the row's number, is 0."""
    return len(rows[0].times) > 1 and rows[0].times[1].value == 0


def _paragraphs(lines: list[Line], rows: list[Row]) -> dict[int, int]:
    """Number each line's paragraph. A list may have an empty line after every entry."""
    gaps = (after.line.number - before.line.number for before, after in pairwise(rows))
    spacing = min(gaps, default=LONE_ENTRY_SPACING)
    breaks = (after.number - before.number > spacing for before, after in pairwise(lines))
    numbers = (line.number for line in lines)
    return dict(zip(numbers, accumulate(breaks, initial=0), strict=True))


def _written_otherwise(
    line: Line, position: prose.Position, notation: Notation, time_first: bool
) -> Row | None:
    """An entry that is turned round, or in another notation, yet can mean nothing else."""
    if not line.times or position == "apart":
        return None
    if time_first and (run := line.trailing(notation)) and notation > Notation.NUMBER:
        row = Row(line, run, False)
        is_bracketed = row.separator[:1] in ("(", "[")
        is_set_off = is_bracketed or (row.separator and position == "inside")
        is_total = TOTAL.fullmatch(row.before)
        return row if run[0].value == 0 or (is_set_off and not is_total) else None
    if not time_first and notation > Notation.NUMBER and (run := line.leading(notation)):
        row = Row(line, run, True)
        return row if row.separator or position == "inside" or run[0].value == 0 else None
    if time_first and not holds_clock_time(line.text) and (run := line.leading(Notation.NUMBER)):
        row, time = Row(line, run[:1], True), run[0]
        if _SLIP_OR_DECADE.fullmatch(time.text) and time.value:
            return None
        if re.match(r";\d\d\b", row.after):  # 1;30, typed without the shift key
            return None
        is_alone = not has_text(row.after) or re.match(r"[\t;]|,\S", row.after)
        is_plain = not time.text.isdecimal() or time.value == 0 or is_alone
        return row if is_plain and not has_text(row.before) else None
    return None


def _refuse_prose_as_entry(rows: list[Row], paragraphs: dict[int, int]) -> None:
    """A sentence under or over the list may close with a time, or open with a number."""
    sizes = Counter(paragraphs[row.line.number] for row in rows)
    for row, neighbour in ((rows[0], rows[1]), (rows[-1], rows[-2])) if len(rows) > 1 else ():
        title = row.after if row.time_first else row.before
        stands_alone = sizes[paragraphs[row.line.number]] == 1
        if len(rows) == 2 and abs(row.line.number - neighbour.line.number) > 1:
            stands_alone = _form(row) != _form(neighbour)
        is_alike = row.separator == neighbour.separator and row.separator not in ("", ":", ",")
        is_total = TOTAL.fullmatch(title) and not row.time_first
        is_remark = is_total or (stands_alone and has_text(title) and not is_alike)
        if is_remark and all(time.value for time in row.times):
            raise bad_line(
                row.line.number,
                f"{row.line.text[:40]!r} may be an entry or a remark. "
                "Write it like the others and next to them, or start it with #.",
            )


def _form(row: Row) -> tuple[Notation, bool, str]:
    return row.times[0].notation, row.line.text[0].isalnum(), row.separator


def _refuse_all(lines: list[Line]) -> None:
    for line in lines:
        prose.refuse_stray_time(line.number, line.text)
    for line in lines:
        if re.match(r"\W*\d", line.text):
            raise prose.gives_no_time(line.number, line.text)
