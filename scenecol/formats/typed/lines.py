"""Split a typed list into lines, and find the times at the edges of each."""

import re
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

from scenecol.errors import FormatError
from scenecol.formats.entries import MAX_ENTRIES, bad_line
from scenecol.formats.typed.notation import LINKS_AND_DATES, Notation, Time, count_rows, find_times
from scenecol.formats.typed.prose import is_comment

MAX_NUMBERS = 1_000_000
MAX_NUMBERED_PROSE = 1000
MAX_BULLET_LENGTH = 80

RANGE_MARK = re.compile(
    r" *(?:-{1,2}>?|[\u2013\u2014~\uff5e\u301c\u2192]|\.\.|to|bis|until) *", re.I
)
_JOINT = re.compile(rf"[\s,;|\"()\[\]*`]{{0,80}}(?:{RANGE_MARK.pattern}|[./:] )?[\s\"(\[*`]*", re.I)
# Circled digits are among the symbols. The copyright signs are not, since a year follows them.
_SYMBOLS = r"(?:[^\w©℗]|[_\u2139\u2460-\u24ff\u2776-\u2793])"
_NOUN = r"(?i:chapter|ch\.|scene|shot|track|part|kapitel|chapitre|cap[ií]tulo)"
_ORDINAL = r"(?:\d{1,4}(?:\.\d{1,3})*|[a-zA-Z]|[ivxlIVXL]{2,7})(?=[.)\]])"
_BULLET = re.compile(rf"{_SYMBOLS}*+(?:{_ORDINAL}{_SYMBOLS}++)?")
# Before a clock time, a number cannot be the time itself.
_BULLET_OR_NUMBER = re.compile(
    rf"{_SYMBOLS}*+(?:(?:{_NOUN}\W{{0,2}})?\d{{1,6}}(?:\.\d{{1,3}})*{_SYMBOLS}++|{_ORDINAL}{_SYMBOLS}++)?"
)
_MARKDOWN_LINK = re.compile(r"\[([^\[\]]{1,300})\]\((?:https?://|[#?])[^()\s]{0,2000}\)")
_QUOTED_DECIMAL = re.compile(r'(?<![^,])"([\d:]++),(\d++)"(?![^,])')
_EMPTY_CELL = re.compile(r'(?<=[,;\t])""(?![^,;\t])')
_COMMA_BESIDE_A_TITLE = re.compile(r'[^\d\s],"?\d[\d\Whms]*+$|:\d\d,[^\W\d]')
_INVISIBLE = dict.fromkeys(map(ord, "\ufeff\u200b\u200e\u200f\u202a\u202b\u202c\u2060"), " ")


class Line(NamedTuple):
    number: int
    text: str
    times: list[Time]

    def between(self, before: Time, after: Time) -> str:
        return self.text[before.stop : after.first]

    def leading(self, notation: Notation) -> list[Time]:
        """The times that open the line, after any bullet."""
        times = [time for time in self.times if time.notation >= notation]
        bullet = _BULLET if notation == Notation.NUMBER else _BULLET_OR_NUMBER
        if not times or not bullet.fullmatch(self.text, 0, times[0].first):
            return []
        run = times[:1]
        for before, time in pairwise(times):
            if not self._are_joined(before, time):
                break
            run.append(time)
        # In `Part 2 - 5:00` the words are the title, and no bullet.
        is_title = re.search(_NOUN, self.text[: run[0].first])
        return [] if is_title and not has_text(self.text[run[-1].stop :]) else run

    def trailing(self, notation: Notation) -> list[Time]:
        """The times that close the line, before any link."""
        times = [time for time in self.times if time.notation >= notation]
        rest = self.text[times[-1].stop :] if times else ""
        if notation > Notation.NUMBER:
            rest = LINKS_AND_DATES.sub("", rest)
        if not times or has_text(rest):
            return []
        run = times[-1:]
        for after, time in pairwise(reversed(times)):
            joint = self.between(time, after)
            follows_a_word = self.text[time.first - 1 : time.first] == " "
            is_in_a_cell = follows_a_word and joint.rstrip('"([') in (",", ";", "\t")
            if is_in_a_cell or not self._are_joined(time, after):
                break
            run.append(time)
        return run[::-1]

    def _are_joined(self, before: Time, after: Time) -> bool:
        joint = self.between(before, after)
        is_next_cell_empty = joint in (",,", ";;", "\t\t") and after.notation == Notation.NUMBER
        is_short = len(joint) < MAX_BULLET_LENGTH
        return is_short and not is_next_cell_empty and _JOINT.fullmatch(joint) is not None


def too_many_entries() -> FormatError:
    return FormatError(f"has over {MAX_ENTRIES:,} entries, the limit for a list. Split it.")


def has_text(text: str) -> bool:
    return any(map(str.isalnum, text))


def without_bullet(text: str) -> str:
    """Take off the symbols and the ordinal that a space parts from the rest."""
    bullet = _BULLET.match(text)
    gap = re.search(r"\s(?=\S*$)", bullet[0][:MAX_BULLET_LENGTH]) if bullet else None
    return text[gap.end() :] if gap else text


def split(text: str) -> list[Line]:
    """The lines that hold a letter or a digit, and are no comments."""
    texts = dict(_tidy_lines(text))
    with_digits = {number: text for number, text in texts.items() if re.search(r"\d", text)}
    if len(with_digits) > MAX_ENTRIES + MAX_NUMBERED_PROSE:
        raise too_many_entries()
    decimal_comma = not _commas_part_columns(with_digits)
    lines, room = [], MAX_NUMBERS + 1
    for number, line in texts.items():
        times = find_times(line, decimal_comma, room) if number in with_digits else []
        room -= len(times)
        if room <= 0:
            raise FormatError(f"has over {MAX_NUMBERS:,} numbers, the limit for a list. Split it.")
        lines.append(Line(number, line, times))
    return lines


def _tidy_lines(text: str) -> Iterator[tuple[int, str]]:
    text = _MARKDOWN_LINK.sub(r"\1", text.translate(_INVISIBLE))
    for number, line in enumerate(text.split("\n"), 1):
        if has_text(line) and not is_comment(line):
            yield number, _QUOTED_DECIMAL.sub(r"\1.\2", _EMPTY_CELL.sub("", line.strip()))


def _commas_part_columns(lines: dict[int, str]) -> bool:
    """Tell `0,59`, a first and a last frame, from `2,4`, a time with a decimal comma."""
    lines = {number: without_bullet(line) for number, line in lines.items()}
    if any(_COMMA_BESIDE_A_TITLE.search(line[-MAX_BULLET_LENGTH:]) for line in lines.values()):
        return True
    titled = [line for line in lines.values() if not line[:1].isdecimal()]
    if count_rows([last[1] for line in titled if (last := re.search(r" (\d++),\d++$", line))]):
        return True  # as in `Scene 2,60`
    data = {number: line for number, line in lines.items() if line[:1].isdecimal()}
    if any(re.match(r"[\d:.]++,(?:[^\d\s]|\d++[,.:]\S)", line) for line in data.values()):
        return True
    matches = [re.match(r"(\d{1,12}),(\d{1,12})(,|$|\s)", line) for line in data.values()]
    cells = [(match[1], match[2]) for match in matches if match]
    if not cells or len(cells) < len(data):
        return False
    pairs = [(int(first), int(last)) for first, last in cells]
    follow_on = all(0 <= after[0] - before[1] <= 1 for before, after in pairwise(pairs))
    if len(pairs) > 1 and follow_on and pairs[0][0] <= 1 < pairs[0][1]:
        return True
    if any(match and match[3].isspace() for match in matches):
        return False
    if any(after[1] <= before[1] for before, after in pairwise(pairs)):
        return False
    if len(cells) > 2 and count_rows([first for first, _ in cells]):
        return True
    if any(first > last for first, last in pairs) or re.fullmatch(r"0\d*", cells[0][1]):
        return False
    if pairs[0][0] > 1:
        raise bad_line(
            next(iter(data)),
            f"{','.join(cells[0])} may be one time or two columns. "
            "Use a decimal point, or add a header row such as start,end.",
        )
    return True
