"""Tell the prose around a list, which is passed over, from an entry that was written badly."""

import re
from typing import Literal

from scenecol.errors import FormatError
from scenecol.formats.entries import END_SLACK_SECONDS
from scenecol.formats.typed.lines import Line, is_comment
from scenecol.formats.typed.punctuation import OPENS_WITH_A_DIGIT, has_digit, has_text
from scenecol.formats.typed.rows import TOTAL, Layout, Row
from scenecol.formats.typed.times import LINK_OR_DATE, Notation, find_times, holds_clock_time

# `inside` is between two entries, and `beside` is in the paragraph of the first or the last.
Position = Literal["inside", "beside", "apart"]

FILM_TITLE_WITHIN_LINES = 10
MAX_NUMBERS_IN_A_FILM_TITLE = 20

_STATES_A_TOTAL = re.compile(rf"{TOTAL.pattern}\d", re.IGNORECASE)
_FAILED_NUMBER = re.compile(r"\W*(nan|inf(inity)?|n/a|null|none|ref|value|div/0|num)\b", re.I)
_TIME_IN_A_LINK = re.compile(r"[?&#]t=\d")
_MISTYPED = (
    r"\d{1,3}[.;'\u2032hm][0-5]\d(?![\d%])"  # 3.30, 3;30, 3'30
    r"|\d{1,3} ?(?:h|m|min) ?\d"  # 3 min 30
    r"|[\dlO]{1,3} ?: ?[\dO]{2}"  # l0:30, 3: 30
)
_LONE_NUMBER = r"\d[\d.,]*+\W*+$"
_WITH_UNIT = r"\d{1,3}(?:h|m|min)\b"
# Prices and copyright years are no times.
_OPENS_MISTYPED = re.compile(rf"[^\w$€£]*+(?:{_MISTYPED}|{_LONE_NUMBER}|{_WITH_UNIT})")
_ENDS_MISTYPED = re.compile(rf"(?<![\w.=/$€£])(?:{_MISTYPED})\w{{0,3}}\W{{0,9}}$")  # Calm 3m 30s
_OPENS_WITH_A_NUMBER = re.compile(r"[^\w©℗$€£]*+\d++(?:\W|$|[hms分時时])")  # 200 Calm
_ENDS_WITH_A_NUMBER = re.compile(r"\d(?:[hms]|min|sec|秒)?\W{0,9}$")  # Calm 200


def without_film_title(text: str, film_seconds: float) -> str:
    """Empty a line such as `My film (1:10:00)`, which gives the film's length above the list."""
    lines = text.split("\n", FILM_TITLE_WITHIN_LINES)
    for index, line in enumerate(lines[:FILM_TITLE_WITHIN_LINES]):
        if not holds_clock_time(line, in_prose=True):
            continue
        below = lines[index + 1 :]
        if _is_film_title(line, film_seconds) and any(map(has_digit, below)):
            return "\n".join([*lines[:index], "", *below])
        break
    return text


def _is_film_title(line: str, film_seconds: float) -> bool:
    times = find_times(line, decimal_comma=False, limit=MAX_NUMBERS_IN_A_FILM_TITLE)
    clocks = [time for time in times if time.notation == Notation.CLOCK]
    if len(clocks) != 1 or clocks[0].first == 0:
        return False
    return abs(clocks[0].value - film_seconds) < END_SLACK_SECONDS


def refuse_stray_time(line: Line) -> None:
    """Outside a list, only a comment or a statement of the film's length may hold a clock time."""
    is_allowed = is_comment(line.text) or _STATES_A_TOTAL.match(line.text)
    if not is_allowed and holds_clock_time(line.text, in_prose=True):
        raise no_time_error(line)


def refuse_any_time(lines: list[Line]) -> None:
    """In a text without entries, name the line that comes closest to being one."""
    for line in lines:
        refuse_stray_time(line)
    for line in lines:
        if OPENS_WITH_A_DIGIT.match(line.text):
            raise no_time_error(line)


def refuse_unless_prose(line: Line, position: Position, layout: Layout) -> None:
    """Raise if a line may have been meant as an entry. Nearer lines are checked more strictly."""
    if not holds_clock_time(line.text):
        if _may_hold_a_time(line.text, position, layout):
            raise no_time_error(line)
    elif position == "inside" or (position == "beside" and _OPENS_MISTYPED.match(line.text)):
        raise no_time_error(line)
    else:
        refuse_stray_time(line)


def _may_hold_a_time(text: str, position: Position, layout: Layout) -> bool:
    if position == "inside" and _TIME_IN_A_LINK.search(text):
        return True
    text = LINK_OR_DATE.sub("x", text)
    if _OPENS_MISTYPED.match(text):
        return True
    if position == "apart":
        return False
    if layout.notation < Notation.CLOCK:
        return has_digit(text) or bool(_FAILED_NUMBER.match(text))
    if not layout.time_first and _ENDS_WITH_A_NUMBER.search(text):
        return True
    return bool(_OPENS_WITH_A_NUMBER.match(text) or _ENDS_MISTYPED.search(text))


def refuse_remark(rows: list[Row], paragraphs: dict[int, int]) -> None:
    """Raise if the first of these rows may be a sentence, such as `The best part is at 3:20`."""
    row, neighbour = rows[:2]
    if any(time.value == 0 for time in row.times):
        return
    stands_apart = paragraphs[row.line.number] != paragraphs[neighbour.line.number]
    if len(rows) == 2 and abs(row.line.number - neighbour.line.number) > 1:
        stands_apart = _style(row) != _style(neighbour)  # Two rows are always one paragraph.
    has_list_mark = row.separator == neighbour.separator and row.separator not in ("", ":", ",")
    title = row.after if row.time_first else row.before
    if row.is_total or (stands_apart and has_text(title) and not has_list_mark):
        raise row.line.error(
            "may be an entry or a remark. "
            "Write it like the others and next to them, or start it with #.",
            quote=True,
        )


def _style(row: Row) -> tuple[Notation, bool, str]:
    has_bullet = not row.line.text[0].isalnum()
    return row.start.notation, has_bullet, row.separator


def no_time_error(line: Line) -> FormatError:
    return line.error(
        "gives no time that reads as a start. "
        "Write a time and then a title, or start the line with #.",
        quote=True,
    )
