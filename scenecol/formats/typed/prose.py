"""Tell the prose around a list, which is passed over, from an entry that was written badly."""

import re
from typing import Literal

from scenecol.errors import FormatError
from scenecol.formats.entries import bad_line
from scenecol.formats.typed.notation import LINKS_AND_DATES, Notation, find_times, holds_clock_time
from scenecol.formats.typed.starts import TOTAL

# `inside` is between two entries, and `beside` is in the paragraph of the first or the last.
Position = Literal["inside", "beside", "apart"]

TITLE_WITHIN_LINES = 10
NUMBERS_IN_A_TITLE = 20

_COMMENT = re.compile(r"\s*#(?![A-Z/0]+[!?]|N/A)")  # but not a spreadsheet's #REF!
_MARKDOWN_HEADING_OR_NUMBER = re.compile(r"\s*(#{2,}|#\d+[.):]?)\s")
_NOT_A_NUMBER = re.compile(
    r"\W*(nan|inf(inity)?|n/a|null|none|ref|value|div/0|num)\b", re.IGNORECASE
)
_OPENS_WITH_A_NUMBER = re.compile(r"[^\w©℗$€£]*+\d++(?:\W|$|[hms分時时])")
_ENDS_WITH_A_NUMBER = re.compile(r"\d(?:[hms]|min|sec|秒)?\W{0,9}$")
_TIME_IN_A_LINK = re.compile(r"[?&#]t=\d")
_MISTYPED = (
    r"(?:\d{1,3}[.;'\u2032hm][0-5]\d(?![\d%])|\d{1,3} ?(?:h|m|min) ?\d|[\dlO]{1,3} ?: ?[\dO]{2})"
)
_OPENS_MISTYPED = re.compile(rf"[^\w$€£]*+(?:{_MISTYPED}|\d[\d.,]*+\W*+$|\d{{1,3}}(?:h|m|min)\b)")
_ENDS_MISTYPED = re.compile(rf"(?<![\w.=/$€£]){_MISTYPED}\w{{0,3}}\W{{0,9}}$")


def without_film_title(text: str, film_seconds: float) -> str:
    """Empty a line such as `My film (1:10:00)`, which gives the film's length above the list."""
    lines = text.split("\n", TITLE_WITHIN_LINES)
    for index, line in enumerate(lines[:TITLE_WITHIN_LINES]):
        if not holds_clock_time(line, in_prose=True):
            continue
        times = find_times(line, decimal_comma=False, most=NUMBERS_IN_A_TITLE)
        clocks = [time for time in times if time.notation == Notation.CLOCK]
        is_length = len(clocks) == 1 and abs(clocks[0].value - film_seconds) < 1
        below = lines[index + 1 :]
        if is_length and clocks[0].first and any(re.search(r"\d", rest) for rest in below):
            return "\n".join([*lines[:index], "", *below])
        break
    return text


def is_comment(line: str) -> bool:
    if line.startswith("\\\t"):  # Audacity gives a label's frequencies on a line of their own
        return True
    if _MARKDOWN_HEADING_OR_NUMBER.match(line) and holds_clock_time(line):
        return False
    return _COMMENT.match(line) is not None


def refuse_stray_time(number: int, line: str) -> None:
    """Outside a list, only a comment or a statement of the film's length may hold a time."""
    if is_comment(line) or TOTAL.fullmatch(re.split(r"\d", line[:100], maxsplit=1)[0]):
        return
    if holds_clock_time(line, in_prose=True):
        raise gives_no_time(number, line)


def refuse_unless_prose(
    number: int, line: str, position: Position, notation: Notation, time_first: bool
) -> None:
    """Raise if a line that is no entry, in a list that is written so, may have been one."""
    is_outside = position == "apart" or (position == "beside" and not _OPENS_MISTYPED.match(line))
    if is_outside and holds_clock_time(line):
        refuse_stray_time(number, line)
    elif holds_clock_time(line) or _may_hold_a_time(line, position, notation, time_first):
        raise gives_no_time(number, line)


def _may_hold_a_time(line: str, position: Position, notation: Notation, time_first: bool) -> bool:
    if position == "inside" and _TIME_IN_A_LINK.search(line):
        return True
    line = LINKS_AND_DATES.sub("x", line)
    if position == "apart":
        return bool(_OPENS_MISTYPED.match(line))
    if notation < Notation.CLOCK:
        return bool(re.search(r"\d", line) or _NOT_A_NUMBER.match(line))
    if not time_first and _ENDS_WITH_A_NUMBER.search(line):
        return True
    return bool(
        _OPENS_WITH_A_NUMBER.match(line)
        or _OPENS_MISTYPED.match(line)
        or _ENDS_MISTYPED.search(line)
    )


def gives_no_time(number: int, line: str) -> FormatError:
    return bad_line(
        number,
        f"{line[:40]!r} gives no time that reads as a start. "
        "Write a time and then a title, or start the line with #.",
    )
