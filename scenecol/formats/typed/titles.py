"""Take each row's title: what is left of its line without the times, bullet and separator."""

import math
import re
from itertools import pairwise

from scenecol.formats.entries import are_row_numbers
from scenecol.formats.spreadsheet import unescape_formula
from scenecol.formats.typed.headings import read_heading
from scenecol.formats.typed.lines import Line
from scenecol.formats.typed.prose import no_time_error
from scenecol.formats.typed.punctuation import CELL_MARKS, DASHES, has_text, without_bullet
from scenecol.formats.typed.rows import Row
from scenecol.formats.typed.times import Notation

FIRST_EMOJI = "\U0001f300"
MAX_OPENERS = 10

_EMPHASIS = "*_`"
_OPENERS = f"([{{<【\N{FULLWIDTH LEFT PARENTHESIS}{_EMPHASIS}"
_CLOSERS = f")]}}>】\N{FULLWIDTH RIGHT PARENTHESIS}{_EMPHASIS}"
_CLOSER_OF = dict(zip(f'{_OPENERS}"', f'{_CLOSERS}"', strict=True))
_TIGHT_MARKS = f",;|:\N{FULLWIDTH COLON}{DASHES}"  # These need no space, as in `1:00-Harbour`.
_MARKS = f"=~>→•·{_TIGHT_MARKS}"
_MARK = f"[.)/»▶►\N{FULLWIDTH VERTICAL LINE}{_MARKS}]"  # Before a title, a few more are used.
_SEPARATOR = re.compile(rf"^(?:[{_TIGHT_MARKS}]{{1,2}}(?![.\s])|\s*+(?:{_MARK}++(?:\s++|$))?)")
_OPENING_QUOTE = re.compile(r'(?<=[,;\t])"$')  # the third quote of "Harbour","1:00"
_ROW_NUMBER = re.compile(rf"#?(\d{{1,6}}+)(?![:.]\d)(?:\s*+{_MARK}|\s|$)\s*")  # 01 - Opening
_NUMBER_CELL = re.compile(r'"?[\d.:]++"?[,;\t](?=.*[^\W\d])')  # the 60 of `0:00,60,Opening`
_MEDIAINFO_LANGUAGE = re.compile(r" {2,}: \s*(?:[a-z]{2,3}(?:-\w{2,8})*)?:")  # `   : en:Opening`
_BETWEEN_ENTRIES = ",;|/•"


def take_titles(rows: list[Row], lines: list[Line]) -> list[str]:
    _refuse_joined_entries(rows)
    share_a_bullet = len({row.line.text[0] for row in rows}) == 1
    titles = [
        _after_times(row) if row.time_first else _before_times(row, share_a_bullet) for row in rows
    ]
    if any(titles):
        titles = list(map(_unquoted, _without_shared_prefix(titles, rows), rows))
    else:
        titles = _on_own_lines(rows, lines)
    has_several_times = len(rows) > 1 or len(rows[0].times) > 2
    if has_several_times and len(set(titles)) == 1 and read_heading(titles[0]):  # start: 0:00
        raise rows[0].line.error(
            f"{titles[0]!r} names a field, as in YAML. Put each time and its title on one line."
        )
    return titles


def _after_times(row: Row) -> str:
    rest = _without_closers(row)
    title = _SEPARATOR.sub("", rest, count=1)
    if rest.startswith(CELL_MARKS):  # 1:00;Harbour;;
        return title.strip(",;\t")
    if row.before.startswith("|"):  # | 1:00 | Harbour |
        return title.removesuffix("|").strip()
    return title


def _without_closers(row: Row) -> str:
    """The text after the times, less the marks that close `**[1:00]**` or `**1:00 Harbour**`."""
    openers = row.before.rpartition(" ")[2]
    if len(row.times) > 1:
        openers += row.line.between(row.times[-2], row.times[-1])
    rest = row.after
    for opener in reversed(openers[-MAX_OPENERS:]):
        closer = _CLOSER_OF.get(opener)
        if closer and rest.lstrip(":").startswith(closer):
            rest = rest.replace(closer, "", 1)
        elif opener in _EMPHASIS:
            rest = rest.removesuffix(opener)
    return rest


def _before_times(row: Row, share_a_bullet: bool) -> str:
    title = row.before.rstrip(f"{_OPENERS}@ ")
    title = _OPENING_QUOTE.sub("", title).rstrip(f" \t{_MARKS}")
    if title.endswith((" .", "....")):  # Harbour ........ 1:00
        title = title.rstrip(". ")
    if title[:1] >= FIRST_EMOJI and not share_a_bullet:  # `🎉 Party 1:00` under `Opening 0:00`
        return title
    return without_bullet(f"{title} ").strip().lstrip("|,;")


def _without_shared_prefix(titles: list[str], rows: list[Row]) -> list[str]:
    """A number or a language that opens every title is a column of its own."""
    if not rows[0].time_first:
        numbers = [match[1] if match else "" for match in map(_ROW_NUMBER.match, titles)]
        if are_row_numbers(numbers):
            return [_ROW_NUMBER.sub("", title, count=1) for title in titles]
    elif all(_MEDIAINFO_LANGUAGE.match(row.after) for row in rows):
        return [title.partition(":")[2] for title in titles]
    elif len(rows) > 1 and all(map(_NUMBER_CELL.match, titles)):
        return [_NUMBER_CELL.sub("", title, count=1) for title in titles]
    return titles


def _unquoted(title: str, row: Row) -> str:
    """Undo what a spreadsheet does to a cell, if the title is one."""
    if set(row.separator).isdisjoint(CELL_MARKS):
        return title
    if len(title) > 1 and title[0] == title[-1] == '"':
        title = title[1:-1].replace('""', '"')
    return unescape_formula(title)


def _refuse_joined_entries(rows: list[Row]) -> None:
    for index, row in enumerate(rows):
        if row.start.notation < Notation.CLOCK or len(row.line.times) == len(row.times):
            continue
        beside = index + 1 if row.time_first else index - 1  # on the side where the title is
        neighbour = rows[beside] if 0 <= beside < len(rows) else None
        if _holds_another_entry(row, neighbour, is_only_row=len(rows) == 1):
            raise row.line.error("seems to hold several entries. Give each a line.")


def _holds_another_entry(row: Row, neighbour: Row | None, is_only_row: bool) -> bool:
    """`0:00 Opening, 1:00 Harbour` does. `5:00 Verse 3:16 is read` does not: 3:16 is too early."""
    text = row.line.text
    if row.time_first:
        first, stop = row.times[-1].stop, len(text)
        low, high = row.start.value, neighbour.start.value if neighbour else math.inf
    else:
        first, stop = 0, row.start.first
        low, high = neighbour.start.value if neighbour else -math.inf, row.start.value
    in_title = [time for time in row.line.times if first <= time.first < stop]
    fits = [
        time for time in in_title if time.notation == Notation.CLOCK and low < time.value < high
    ]
    if not fits:
        return False
    before = text[first : fits[0].first]
    after = text[fits[0].stop : stop]
    if not (has_text(before) and has_text(after)):
        return False
    mark = before.rstrip()[-1] if row.time_first else after[0]
    if len(fits) > 1 or is_only_row or fits[0].value == 0 or mark in _BETWEEN_ENTRIES:
        return True
    has_own_title = after.lstrip(" -")[:1].isupper()  # `1:00 Harbour 2:00 Storm` above 3:00
    return row.time_first and neighbour is not None and has_own_title


def _on_own_lines(rows: list[Row], lines: list[Line]) -> list[str]:
    """Read titles that all stand over, or all under, a line with only a time."""
    row_numbers = {row.line.number for row in rows}
    indexes = [index for index, line in enumerate(lines) if line.number in row_numbers]
    between = [lines[index + 1] for index, following in pairwise(indexes) if following > index + 1]
    if not between:
        return [""] * len(rows)
    take_turns = all(following == index + 2 for index, following in pairwise(indexes))
    if not take_turns or rows[0].start.notation < Notation.CLOCK:
        raise no_time_error(between[0])
    steps = [step for step in (-1, 1) if _are_evenly_spaced(lines, indexes, step)]
    if len(steps) != 1:
        raise between[0].error(
            "may be the title of the time above or below. Put the two on one line."
        )
    return [lines[index + steps[0]].text for index in indexes]


def _are_evenly_spaced(lines: list[Line], indexes: list[int], step: int) -> bool:
    """Whether each of these lines has another on that side, always at the same distance."""
    if indexes[0] + step < 0 or indexes[-1] + step >= len(lines):
        return False
    return len({lines[index + step].number - lines[index].number for index in indexes}) == 1
