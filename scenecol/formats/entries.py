"""What every format is read into: entries whose times are still text."""

import math
import re
import unicodedata
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import pairwise
from typing import Literal, NamedTuple

from scenecol.errors import FormatError
from scenecol.timeline.timecode import TIMECODE, parse_time

# What a bare number counts. `edit` is seconds on an editor's constant-rate clock.
Unit = Literal["seconds", "milliseconds", "frames", "edit", "unknown"]

MAX_ENTRIES = 100_000
MAX_TIME_CHARACTERS = 100
MAX_ROW_NUMBER_DIGITS = 6
# Programs differ by this much on where a film ends: they round, and sound may outlast the picture.
END_SLACK_SECONDS = 1.0

# 12, 12.0 or 12,00. Three zeros are left out, because 1.000 may be a thousand.
WHOLE_NUMBER = re.compile(r"(\d{1,12})(?:[.,]00?)?")
_WITH_EXPONENT = re.compile(r"\d([.,]\d{1,30})?e[+-]?\d\d?", re.IGNORECASE)  # 1.41e+02


class Entry(NamedTuple):
    """A chapter as a file states it, before any check.

    `place` says where the file states it, as in `line 3`. `stated_frame` is the start once more,
    where a table gives both a time and a frame.
    """

    place: str
    start: str
    end: str = ""
    title: str = ""
    unit: Unit = "seconds"
    stated_frame: str = ""

    def error(self, problem: str) -> FormatError:
        return FormatError(f"{self.place}: {problem}")


def bad_line(number: int, problem: str) -> FormatError:
    return FormatError(f"line {number}: {problem}")


def over_limit(limit: int, things: str) -> FormatError:
    return FormatError(f"has over {limit:,} {things}, the limit for a list. Split it.")


@contextmanager
def errors_at(place: object) -> Iterator[None]:
    """Put a file's name or an entry's place before any FormatError that lacks it."""
    try:
        yield
    except FormatError as error:
        problem = str(error).removeprefix(f"{place}: ")
        raise FormatError(f"{place}: {problem}") from error


def tidy_number(text: str) -> str:
    """Spell out full-width digits, and the exponents that NumPy and spreadsheets write."""
    text = unicodedata.normalize("NFKC", text.strip()[:MAX_TIME_CHARACTERS])
    if _WITH_EXPONENT.fullmatch(text):
        return format_number(float(text.replace(",", ".")))
    return text


def format_number(number: float) -> str:
    """Write up to nine decimals, without an exponent or trailing zeros."""
    return f"{number:.9f}".rstrip("0").rstrip(".")


def rough_value(text: str) -> float:
    """A number by which to compare the times of one list, or NaN if the text is no time.

    It needs no unit or frame rate: a timecode's frames count as thousandths of a second.
    """
    if text.isdecimal():
        return float(text)
    text = tidy_number(text)
    if timecode := TIMECODE.fullmatch(text):
        hours, minutes, seconds, _, frames = timecode.groups()
        return 3600 * int(hours) + 60 * int(minutes) + int(seconds) + int(frames) / 1000
    try:
        return parse_time(text)
    except FormatError:
        return math.nan


def are_row_numbers(texts: Sequence[str]) -> bool:
    """Whether these count up from 0 or 1, as 1, 2, 3, 5 do. Some rows may have been deleted."""
    if not all(text.isdecimal() and len(text) <= MAX_ROW_NUMBER_DIGITS for text in texts):
        return False
    steps = [int(after) - int(before) for before, after in pairwise(texts)]
    if not steps or int(texts[0]) > 1 or min(steps) < 1:
        return False
    return steps.count(1) >= len(steps) / 2
