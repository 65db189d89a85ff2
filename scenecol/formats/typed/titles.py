"""The titles in a typed list: what is left of each line without its times, bullet and separator."""

import re
from itertools import pairwise

from scenecol.formats.entries import bad_line
from scenecol.formats.spreadsheet import from_text
from scenecol.formats.typed import prose
from scenecol.formats.typed.layout import Row
from scenecol.formats.typed.lines import Line, has_text, without_bullet
from scenecol.formats.typed.notation import Notation, count_rows

_CLOSERS = dict(zip('([{<\uff08\u3010"*_`', ')]}>\uff09\u3011"*_`', strict=True))
_MARK = r"[,;|:.=~>)/\u00bb\u25b6\u25ba\-\u2013\u2014\u2192\u2022\u00b7\uff1a\uff5c]"
_BEFORE_TITLE = re.compile(
    rf"[,;|:\-\u2013\u2014\uff1a]{{1,2}}(?![.\s])|\s*+(?:{_MARK}++(?:\s++|$))?"
)
_NUMBER_CELL = re.compile(r'"?[\d.:]++"?[,;\t](?=.*[^\W\d])')
_ROW_NUMBER = re.compile(rf"#?(\d{{1,6}}+)(?![:.]\d)(?:\s*+{_MARK}|\s|$)\s*")
_LANGUAGE = re.compile(r"(?:[a-z]{2,3}(?:-\w{2,8})*)?:")
FIRST_EMOJI = "\U0001f300"
_LIST_MARKS = ",;|/\u2022"


def of_rows(rows: list[Row], lines: list[Line]) -> list[str]:
    for index, row in enumerate(rows):
        _refuse_second_entry(row, rows[max(index - 1, 0) : index], rows[index + 1 : index + 2])
    openings = {row.line.text[0] for row in rows}
    titles = [_after_times(row) if row.time_first else _before_times(row, openings) for row in rows]
    if not any(titles):
        return _on_own_lines(rows, lines)
    if not rows[0].time_first:
        numbers = [_ROW_NUMBER.match(title) for title in titles]
        if count_rows([number[1] if number else "" for number in numbers]):
            titles = [_ROW_NUMBER.sub("", title, count=1) for title in titles]
    elif all(re.match(r" {2,}: ", row.after) for row in rows) and all(map(_LANGUAGE.match, titles)):
        titles = [title.partition(":")[2] for title in titles]  # as MediaInfo prints them
    elif len(rows) > 1 and all(map(_NUMBER_CELL.match, titles)):
        titles = [_NUMBER_CELL.sub("", title, count=1) for title in titles]
    return [
        _unquoted(title) if set(row.separator) & set(",;\t") else title
        for row, title in zip(rows, titles, strict=True)
    ]


def _after_times(row: Row) -> str:
    """The brackets and bold marks that open before a time close after it, or at the line's end."""
    rest = row.after
    opening = row.line.text[row.times[-2].stop if len(row.times) > 1 else 0 : row.times[-1].first]
    opening = row.before.rpartition(" ")[2] + opening * (len(row.times) > 1)
    for opener in opening[::-1][:10]:
        closer = _CLOSERS.get(opener, "")
        if closer and rest.lstrip(":").startswith(closer):
            rest = rest.replace(closer, "", 1)
        elif closer in ("*", "_", "`"):
            rest = rest.removesuffix(closer)
    separator = _BEFORE_TITLE.match(rest)
    title = rest[separator.end() :] if separator else rest
    if rest[:1] in ",;\t":  # a spreadsheet's cell, and perhaps empty ones around it
        return title.strip(",;\t")
    return title.removesuffix("|").strip() if row.before.startswith("|") else title


def _before_times(row: Row, openings: set[str]) -> str:
    """An emoji is a bullet only if it is the one character that opens every line."""
    title = row.before.rstrip("([{<\uff08\u3010*_`@ ")
    title = re.sub(r'(?<=[,;\t])"$', "", title)
    title = title.rstrip(" \t,;|:=~>-\u2013\u2014\u2192\u2022\u00b7\uff1a")
    if title.endswith((" .", "....")):  # dots that lead the eye to the time
        title = title.rstrip(". ")
    if title[:1] >= FIRST_EMOJI and len(openings) > 1:
        return title
    return without_bullet(f"{title} ").strip().lstrip("|,;")


def _unquoted(cell: str) -> str:
    if len(cell) > 1 and cell[0] == cell[-1] == '"':
        cell = cell[1:-1].replace('""', '"')
    return from_text(cell)


def _refuse_second_entry(row: Row, before: list[Row], after: list[Row]) -> None:
    """`0:00 Opening, 1:00 Harbour` holds two entries, unlike `5:00 Verse 3:16 is read`."""
    own, text = row.times[0], row.line.text
    if own.notation < Notation.CLOCK:
        return
    if row.time_first:
        low, high = own.value, after[0].times[0].value if after else float("inf")
    else:
        low, high = before[0].times[0].value if before else -1, own.value
    first, stop = (row.times[-1].stop, len(text)) if row.time_first else (0, own.first)
    inner = [
        time
        for time in row.line.times
        if time.notation == Notation.CLOCK
        and first <= time.first < stop
        and low < time.value < high
    ]
    if not inner or not has_text(text[first : inner[0].first]):
        return
    if not has_text(text[inner[0].stop : stop]):
        return
    beside = text[: inner[0].first].rstrip()[-1] if row.time_first else text[inner[0].stop]
    is_set_off = beside in _LIST_MARKS or inner[0].value == 0
    # A time that falls between two entries, with a new title after it, is hardly a coincidence.
    fills_a_gap = row.time_first and after and text[inner[0].stop :].lstrip(" -")[:1].isupper()
    if len(inner) > 1 or is_set_off or fills_a_gap or not (before or after):
        raise bad_line(row.line.number, "seems to hold several entries. Give each a line.")


def _on_own_lines(rows: list[Row], lines: list[Line]) -> list[str]:
    """Read titles that stand each over, or each under, a line with only a time."""
    index_of = {line.number: index for index, line in enumerate(lines)}
    indexes = [index_of[row.line.number] for row in rows]
    inside = [index + 1 for index, following in pairwise(indexes) if following > index + 1]
    if not inside:
        return [""] * len(rows)
    stray = lines[inside[0]]
    take_turns = all(following == index + 2 for index, following in pairwise(indexes))
    if not take_turns or rows[0].times[0].notation < Notation.CLOCK:
        raise prose.gives_no_time(stray.number, stray.text)
    sides = [
        side
        for side in (-1, 1)
        if indexes[0] + side >= 0 and indexes[-1] + side < len(lines)
        if len({lines[index + side].number - lines[index].number for index in indexes}) == 1
    ]
    if len(sides) != 1:
        raise bad_line(
            stray.number, "may be the title of the time above or below. Put the two on one line."
        )
    return [lines[index + sides[0]].text for index in indexes]
