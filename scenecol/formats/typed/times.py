"""Find the times in a line that a person typed."""

import re
from enum import IntEnum
from itertools import islice
from typing import NamedTuple

from scenecol.formats.entries import rough_value


class Notation(IntEnum):
    """Ways to write a time. A higher one is less likely to be something else."""

    NUMBER = 0  # 90, 90.5
    UNITS = 1  # 90s, 1m 30s
    CLOCK = 2  # 1:30, 00:01:30:00


class Time(NamedTuple):
    """A time in a line, from the character `first` up to `stop`."""

    text: str
    notation: Notation
    first: int
    stop: int

    @property
    def value(self) -> float:
        return rough_value(self.text)


_WIDE_MARKS = str.maketrans("\N{FULLWIDTH COLON}\N{FULLWIDTH FULL STOP}", ":.")
_DAY_AND_MONTH = r"\d\d?[-/.]\d\d?"
_DATE = rf"(?<!\d)(?:\d{{4}}[-/.]{_DAY_AND_MONTH}|{_DAY_AND_MONTH}[-/.](?:19|20)\d\d)(?![\d:])"
LINK_OR_DATE = re.compile(rf"https?://\S*+|{_DATE}")

# 8:00 pm, but not the titles in `1:00 PM Speaks` and `1:00 Am Hafen`
_AM_OR_PM = r" ?(?:[ap]\.m\.|pm\b|PM\b(?! [A-Z][a-z])|(?i:am)\b(?! \w))"
_CLOCK_LIKE = re.compile(r"\d:\d")
_NO_TIME_IN_PROSE = re.compile(
    rf"{_DATE}[T ,]{{1,2}}(?:at )?\d\d:\d\d[\d:.+]*+"  # 2024-05-01 10:30
    rf"|(?<![\d:])[01]?\d(?::\d\d){{1,2}}(?:{_AM_OR_PM}| ?(?i:am)\b)"  # 8:00 pm
    r"|(?<![\d:])(?:16:9|21:9|4:3|3:2|4:[24]:[024]|\d(?:\.\d\d?)?:1)(?![\d:])"  # 4:2:2, 2.39:1
)


def _time_pattern(decimal_marks: str) -> re.Pattern[str]:
    """Match a time in a group that has its notation's name."""
    fraction = rf"(?:[{decimal_marks}]\d++(?![:.]\d))?+"
    number = rf"\d++{fraction}"

    drop_frame = r"\d\d?[:;]\d\d[:;]\d\d;\d\d(?![.,]\d)"  # 00:01:30;00
    with_colons = rf"\d++(?::\d++){{1,3}}{fraction}"  # 1:30, 1:02:03.5
    runs_on = rf"[:.]\d|[a-z]|(?<=:\d)[A-Z]|{_AM_OR_PM}"  # 1:30.5.2, 0:0x, 3:3O, 8:00 pm
    clock = rf"(?<!\d)(?<!\d[:.])(?P<CLOCK>{drop_frame}|{with_colons})(?!{runs_on})"

    hours = rf"{number}(?:[hH]| h\b| ?(?i:hours?|hrs?))"
    minutes = rf"{number}(?: ?(?i:minutes?|mins?)|[mM]| m\b)"
    seconds_unit = r"(?: ?(?i:seconds?|secs?)|[sS]| s\b)"
    rest = rf"(?: ?[0-5]?\d{fraction}{seconds_unit}|\d\d)?"  # the end of 1m 30s, or of 1h05
    with_units = rf"{hours}(?: ?{minutes})?{rest}|{minutes}{rest}|{number}{seconds_unit}"
    units = rf"(?P<UNITS>{with_units})(?![\w'\u2019])"

    ordinal = r"(?<!\()\d++[.)] +\S"  # `1. Opening`, but not `(1) Opening`
    bare = rf"(?!{ordinal})(?P<NUMBER>{number}(?:[eE][+-]\d\d)?)(?!\w|[:.'\u2032]\d)"

    opens_a_word = r"(?<![\w:.'])"
    return re.compile(rf"{clock}|{opens_a_word}(?:{units}|{bare})")


_TIME = _time_pattern(".")
_TIME_WITH_DECIMAL_COMMA = _time_pattern(".,")


def find_times(line: str, decimal_comma: bool, limit: int) -> list[Time]:
    """The line's first numbers, clock times and timecodes, outside links and dates."""
    line = line.translate(_WIDE_MARKS)
    line = LINK_OR_DATE.sub(lambda found: "x" * len(found[0]), line)  # The times keep their places.
    pattern = _TIME_WITH_DECIMAL_COMMA if decimal_comma else _TIME
    matches = islice(pattern.finditer(line), limit)
    return [Time(match[0], Notation[str(match.lastgroup)], *match.span()) for match in matches]


def holds_clock_time(line: str, in_prose: bool = False) -> bool:
    """Whether anything is written like 1:30, however badly. In prose, 16:9 and 8:00 pm are not."""
    line = line.translate(_WIDE_MARKS)
    if not _CLOCK_LIKE.search(line):
        return False
    if in_prose:
        line = _NO_TIME_IN_PROSE.sub("", line)
    return bool(_CLOCK_LIKE.search(LINK_OR_DATE.sub("", line)))
