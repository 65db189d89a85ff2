"""Split a typed list into lines, each with the times that it holds."""

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from scenecol.errors import FormatError
from scenecol.formats.entries import MAX_ENTRIES, are_row_numbers, bad_line, over_limit
from scenecol.formats.typed.punctuation import MAX_MARKS, has_digit, has_text, without_bullet
from scenecol.formats.typed.times import Time, find_times, holds_clock_time

MAX_NUMBERS = 1_000_000
MAX_PROSE_LINES_WITH_NUMBERS = 1000

_INVISIBLE = dict.fromkeys(map(ord, "\ufeff\u200b\u200e\u200f\u202a\u202b\u202c\u2060"), " ")
_MARKDOWN_LINK = re.compile(r"\[([^\[\]]{1,300})\]\((?:https?://|[#?])[^()\s]{0,2000}\)")
_QUOTED_DECIMAL = re.compile(r'(?<![^,])"([\d:]++),(\d++)"(?![^,])')  # "2,4",Harbour
_QUOTED_EMPTY_CELL = re.compile(r'(?<=[,;\t])""(?![^,;\t])')  # "120","","Storm"
_COMMENT = re.compile(r"\s*#(?![A-Z/0]+[!?]|N/A)")  # but not a spreadsheet's #REF! or #N/A
_HASH_AS_BULLET = re.compile(r"\s*(#{2,}|#\d+[.):]?)\s")  # `## 1:00 Harbour`, `#2 1:00 Harbour`

_COMMA_BESIDE_A_TITLE = re.compile(r'[^\d\s],"?\d[\d\Whms]*+$|:\d\d,[^\W\d]')  # A,60 or 1:00,A
_COMMA_AFTER_A_TIME = re.compile(r"[\d:.]++,(?:[^\d\s]|\d++[,.:]\S)")  # 60,A or 0,2.4
_OPENING_PAIR = re.compile(r"(\d{1,12}),(\d{1,12})(,|$|\s)")  # 0,59
_CLOSING_PAIR = re.compile(r" (\d++),\d++$")  # Scene 2,60


class Line(NamedTuple):
    number: int
    text: str
    times: Sequence[Time] = ()

    def between(self, before: Time, after: Time) -> str:
        return self.text[before.stop : after.first]

    def error(self, problem: str, quote: bool = False) -> FormatError:
        return bad_line(self.number, f"{self.text[:40]!r} {problem}" if quote else problem)


def split_lines(text: str) -> list[Line]:
    """The lines that hold a letter or a digit, and are no comments."""
    lines = list(_tidy_lines(text))
    with_digits = [line for line in lines if has_digit(line.text)]
    if len(with_digits) > MAX_ENTRIES + MAX_PROSE_LINES_WITH_NUMBERS:
        raise over_limit(MAX_ENTRIES, "entries")
    decimal_comma = not _commas_separate_cells(with_digits)
    timed = {}
    count = 0
    for line in with_digits:
        times = find_times(line.text, decimal_comma, limit=MAX_NUMBERS + 1 - count)
        count += len(times)
        if count > MAX_NUMBERS:
            raise over_limit(MAX_NUMBERS, "numbers")
        timed[line.number] = Line(line.number, line.text, times)
    return [timed.get(line.number, line) for line in lines]


def is_comment(line: str) -> bool:
    if line.startswith("\\\t"):  # Audacity gives a label's frequencies on a line of their own.
        return True
    if not _COMMENT.match(line):
        return False
    return not (_HASH_AS_BULLET.match(line) and holds_clock_time(line))


def _tidy_lines(text: str) -> Iterator[Line]:
    text = _MARKDOWN_LINK.sub(r"\1", text.translate(_INVISIBLE))
    for number, line in enumerate(text.split("\n"), 1):
        if not has_text(line) or is_comment(line):
            continue
        if '"' in line:
            line = _QUOTED_EMPTY_CELL.sub("", line.strip())
            line = _QUOTED_DECIMAL.sub(r"\1.\2", line)
        yield Line(number, line.strip())


def _commas_separate_cells(lines: list[Line]) -> bool:
    """Tell `0,59`, a first and a last frame, from `2,4`, a time with a decimal comma."""
    if not any("," in line.text for line in lines):
        return False
    texts = [without_bullet(line.text) for line in lines]
    if any(_COMMA_BESIDE_A_TITLE.search(text[-MAX_MARKS:]) for text in texts):
        return True
    if any(map(_COMMA_AFTER_A_TIME.match, texts)):
        return True
    closing = [_CLOSING_PAIR.search(text) for text in texts if not text[:1].isdecimal()]
    if are_row_numbers([pair[1] for pair in closing if pair]):
        return True
    numbered = [index for index, text in enumerate(texts) if text[:1].isdecimal()]
    pairs = list(filter(None, map(_OPENING_PAIR.match, texts)))
    if not pairs or len(pairs) < len(numbered):
        return False
    return _are_two_cells(pairs, lines[numbered[0]])


def _are_two_cells(pairs: list[re.Match[str]], first_line: Line) -> bool:
    """Judge a list whose every entry opens with two whole numbers around a comma."""
    lefts = [int(pair[1]) for pair in pairs]
    rights = [int(pair[2]) for pair in pairs]
    steps = {left - right for right, left in zip(rights, lefts[1:], strict=False)}
    if steps and steps <= {0, 1} and lefts[0] <= 1 < rights[0]:  # 0,59 then 60,139
        return True
    if any(pair[3].isspace() for pair in pairs):  # 2,4 Harbour
        return False
    if any(after <= before for before, after in pairwise(rights)):  # 0,9 then 1,5
        return False
    if len(pairs) > 2 and are_row_numbers([pair[1] for pair in pairs]):  # 1,0 then 2,60 then 3,140
        return True
    runs_backwards = any(left > right for left, right in zip(lefts, rights, strict=True))  # 9,2
    if runs_backwards or pairs[0][2].startswith("0"):  # 0,04
        return False
    if lefts[0] > 1:  # 2,4 then 5,6
        raise first_line.error(
            f"{pairs[0][1]},{pairs[0][2]} may be one time or two columns. "
            "Use a decimal point, or add a header row such as start,end."
        )
    return True
