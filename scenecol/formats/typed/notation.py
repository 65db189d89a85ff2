"""Find the times in a line that a person typed."""

import math
import re
from collections.abc import Sequence
from enum import IntEnum
from itertools import pairwise
from typing import NamedTuple

from scenecol.errors import FormatError
from scenecol.formats.entries import tidy_number
from scenecol.timeline.timecode import TIMECODE, parse_time


class Notation(IntEnum):
    """Ways to write a time, from the one that is most easily something else."""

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


_WIDE_MARKS = str.maketrans("\uff1a\uff0e", ":.")
_DATE = r"(?<!\d)(?:\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.](?:19|20)\d\d)(?![\d:])"
LINKS_AND_DATES = re.compile(rf"https?://\S*+|{_DATE}")
_HALF_DAY = r" ?(?:[ap]\.m\.|pm\b|PM\b(?! [A-Z][a-z])|(?i:am)\b(?! \w))"
# What looks like a time, and in a description is none: a time of day, or a picture's shape.
_ASIDES = re.compile(
    rf"{_DATE}[T ,]{{1,2}}(?:at )?\d\d:\d\d[\d:.+]*+"
    rf"|(?<![\d:])[01]?\d(?::\d\d){{1,2}}(?:{_HALF_DAY}| ?(?i:am)\b)"
    r"|(?<![\d:])(?:16:9|21:9|4:3|3:2|4:[24]:[024]|\d(?:\.\d\d?)?:1)(?![\d:])"
)
_CLOCK_LIKE = re.compile(r"\d:\d")


def _times_pattern(decimal_marks: str) -> re.Pattern[str]:
    fraction = rf"(?:[{decimal_marks}]\d++(?![:.]\d))?+"
    number = rf"\d++{fraction}"
    hours = rf"{number}(?:[hH]| h\b| ?(?i:hours?|hrs?))"
    minutes = rf"{number}(?: ?(?i:minutes?|mins?)|[mM]| m\b)"
    seconds = r"(?: ?(?i:seconds?|secs?)|[sS]| s\b)"
    after_minutes = rf"(?: ?[0-5]?\d{fraction}{seconds}|\d\d)?"
    return re.compile(
        r"(?<!\d)(?<!\d[:.])(?P<CLOCK>\d\d?[:;]\d\d[:;]\d\d;\d\d(?![.,]\d)"
        rf"|\d++(?::\d++){{1,3}}{fraction})(?![:.]\d|[a-z]|(?<=:\d)[A-Z]|{_HALF_DAY})"
        r"|(?<![\w:.'])(?:"
        rf"(?P<UNITS>{hours}(?: ?{minutes})?{after_minutes}|{minutes}{after_minutes}"
        rf"|{number}{seconds})(?![\w'\u2019])"
        # A dot or a bracket after a number makes it an ordinal.
        rf"|(?!(?<!\()\d++[.)] +\S)(?P<NUMBER>{number}(?:[eE][+-]\d\d)?)(?!\w|[:.'\u2032]\d))"
    )


_TIMES = {True: _times_pattern(".,"), False: _times_pattern(".")}


def find_times(line: str, decimal_comma: bool, most: int) -> list[Time]:
    """Every number, clock time and timecode in the line, up to `most`, outside links and dates."""
    line = LINKS_AND_DATES.sub(lambda found: "x" * len(found[0]), line.translate(_WIDE_MARKS))
    found = zip(range(most), _TIMES[decimal_comma].finditer(line), strict=False)
    return [Time(time[0], Notation[time.lastgroup or ""], *time.span()) for _, time in found]


def holds_clock_time(line: str, in_prose: bool = False) -> bool:
    """Whether anything in the line is written like 1:30, however badly."""
    line = line.translate(_WIDE_MARKS)
    if not _CLOCK_LIKE.search(line):
        return False
    return bool(
        _CLOCK_LIKE.search(LINKS_AND_DATES.sub("", _ASIDES.sub("", line) if in_prose else line))
    )


def rough_value(text: str) -> float:
    """Enough to compare the times of one list, whatever their unit. It is NaN for no time."""
    if text.isdecimal():
        return float(text)
    text = tidy_number(text)
    if timecode := TIMECODE.fullmatch(text):
        hours, minutes, seconds, frames = map(int, timecode.group(1, 2, 3, 5))
        return 3600 * hours + 60 * minutes + seconds + frames / 1000
    try:
        return parse_time(text)
    except FormatError:
        return math.nan


def count_rows(numbers: Sequence[str]) -> bool:
    """Whether these only number the rows. Rows may have been deleted since."""
    if not all(number.isdecimal() and len(number) < 7 for number in numbers):
        return False
    steps = [int(after) - int(before) for before, after in pairwise(numbers)]
    if not steps or int(numbers[0]) > 1 or min(steps) < 1:
        return False
    return 2 * steps.count(1) >= len(steps)
