"""What every format is read into: entries whose times are still text."""

import re
import unicodedata
from typing import Literal, NamedTuple

from scenecol.errors import FormatError

Unit = Literal["seconds", "milliseconds", "frames", "edit", "unknown"]

MAX_ENTRIES = 100_000
# Three zeros are left out, because 1.000 may be a thousand.
WHOLE_NUMBER = re.compile(r"(\d{1,12})(?:[.,]00?)?")
_EXPONENT = re.compile(r"\d([.,]\d{1,30})?e[+-]?\d\d?", re.IGNORECASE)


class Entry(NamedTuple):
    """A chapter as a file states it, before any check.

    `unit` says what a bare number counts. `edit` is seconds on an editor's constant-rate clock.
    `stated_frame` is the start once more, where a table gives both a time and a frame.
    """

    place: str
    start: str
    end: str = ""
    title: str = ""
    unit: Unit = "seconds"
    stated_frame: str = ""


def bad_line(number: int, problem: str) -> FormatError:
    return FormatError(f"line {number}: {problem}")


def tidy_number(text: str) -> str:
    """Spell out full-width digits, and the exponents that NumPy and spreadsheets write."""
    text = unicodedata.normalize("NFKC", text.strip()[:100])
    if _EXPONENT.fullmatch(text):
        return f"{float(text.replace(',', '.')):.9f}".rstrip("0").rstrip(".")
    return text
