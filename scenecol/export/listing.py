"""What every format is written from, and what every format is read into."""

import re
import unicodedata
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Literal, NamedTuple

from scenecol.errors import FormatError
from scenecol.timeline import Segmentation

Thumbnails = Callable[[], Sequence[bytes]]
Unit = Literal["seconds", "milliseconds", "frames", "edit", "unknown"]

MAX_ENTRIES = 100_000
# Three zeros are left out, because 1.000 may be a thousand.
WHOLE_NUMBER = re.compile(r"(\d{1,12})(?:[.,]00?)?")
_EXPONENT = re.compile(r"\d([.,]\d{1,30})?e[+-]?\d\d?", re.IGNORECASE)
_UNWRITABLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]")


class Chapter(NamedTuple):
    """A scene, or a shot of a film that has no scenes. `score` is that of the cut before it."""

    number: int
    title: str
    start: float
    end: float
    start_frame: int
    end_frame: int
    first_shot: int
    last_shot: int
    score: float | None


@dataclass(frozen=True)
class Listing:
    """A Segmentation on its way to one output.

    Attributes:
        breaks: the cuts chosen as ad breaks, when any were asked for.
        destination: None for standard output.
        thumbnails: makes one JPEG for each shot.
    """

    segmentation: Segmentation
    breaks: Sequence[int] | None = None
    destination: Path | None = None
    thumbnails: Thumbnails | None = None

    @property
    def noun(self) -> str:
        return "scene" if self.segmentation.scenes else "shot"

    @cached_property
    def chapters(self) -> list[Chapter]:
        shots, scores = self.segmentation.shots, self.segmentation.scores
        runs = [(s.first_shot, s.last_shot, s.title) for s in self.segmentation.scenes]
        return [
            Chapter(
                number,
                plain(title) or f"{self.noun.title()} {number}",
                shots[first].start,
                shots[last].end,
                shots[first].start_frame,
                shots[last].end_frame,
                first,
                last,
                scores[first - 1] if scores and first else None,
            )
            for number, (first, last, title) in enumerate(
                runs or [(shot, shot, "") for shot in range(len(shots))], 1
            )
        ]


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


def plain(text: str) -> str:
    """Drop blank lines, and the control characters that XML forbids and terminals obey."""
    lines = (_UNWRITABLE.sub("", line).strip() for line in text.splitlines())
    return "\n".join(filter(None, lines))


def one_line(text: str) -> str:
    return plain(text).replace("\n", " ")


def with_bom_unless_ascii(text: str) -> str:
    """Mark UTF-8 for mkvmerge and Excel, which otherwise assume the locale's character set."""
    return text if text.isascii() else f"\ufeff{text}"
