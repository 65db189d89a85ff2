"""Lists without a header row: a time, a frame or a range on each line, and perhaps a title."""

import re
from collections.abc import Iterator
from itertools import islice, pairwise
from typing import NamedTuple

from scenecol.export.columns import HEADER_WITHIN_LINES, Column, time_columns
from scenecol.export.listing import MAX_ENTRIES, Entry, Unit, bad_line, tidy_number
from scenecol.export.spreadsheet import from_text

_DROP_FRAME = r"\d\d?[:;]\d\d[:;]\d\d;\d\d(?![.,]\d)"
_CLOCK = r"\d++(?:[:\uff1a]\d++){0,3}(?:[\uff0eMARKS]\d++)?(?:[hms][\dhms]*+|in|ec|e[+-]\d\d)*+"
_TIME = rf"((?:^-)?(?:{_DROP_FRAME}|{_CLOCK}))(?!\w|[:.\uff1a\uff0e]\d)"
_BETWEEN = r"""(?:[\s,;|")\]\u2013\u2014-]|\.\s|:\s|>(?<=->)|to\s|[(\[](?=\d+:))*+"""
_BULLET = re.compile(r"""^(?:[\s,;|"(\[*\u2022]|-\s)*+""")
_COMMENT = re.compile(r"#(?![A-Z/0]+[!?]|N/A)")  # but not a spreadsheet's #REF!
_BEFORE_TITLE = re.compile(r"""^["\])]?(?:\s*[,;|:.\u2013\u2014-](?=\s)|[,;|])?\s*""")
_TITLE_FIRST = re.compile(r"(.+?)([\s,;|(\[-])(\d+:\d\d.*)")
_NUMERIC = re.compile(r"-?(\d|(nan|inf)\b)", re.IGNORECASE)
_NUMBER_LAST = re.compile(r"(\D.*?)([\t,;])\s*(\d[\d.,;\s]*)")
MAX_LINE_FOR_TITLE_FIRST = 300


class _Row(NamedTuple):
    number: int
    line: str
    times: list[re.Match[str]]


def read(text: str) -> Iterator[Entry]:
    lines = _with_times_first(dict(islice(_lines(text), MAX_ENTRIES + HEADER_WITHIN_LINES + 1)))
    marks = "." if _commas_part_columns(lines) else ".,"
    time = re.compile(f"(?:^|{_BETWEEN})" + _TIME.replace("MARKS", marks), re.IGNORECASE)
    rows: list[_Row] = []
    unit: Unit = "unknown"
    header: list[Column] = []
    for index, (number, line) in enumerate(lines.items()):
        if times := list(islice(_leading_times(line, time), 3)):
            rows.append(_Row(number, line, times))
        elif rows or header or index >= HEADER_WITHIN_LINES or _NUMERIC.match(line):
            raise bad_line(number, f"{line[:40]!r} gives no time. Start it with one, or with #.")
        else:
            header = time_columns([line])
            named = header or time_columns(line.split(maxsplit=5)[:5])
            unit = next((column.unit for column in named if column.unit != "unknown"), "unknown")

    if len(rows) == 1 and len(rows[0].times) > 2:  # all the times on one line
        times = list(islice(_leading_times(rows[0].line, time), MAX_ENTRIES + 1))
        if times[-1].end() == len(rows[0].line) or len(times) > MAX_ENTRIES:
            yield from (Entry(f"line {rows[0].number}", t[1], unit=unit) for t in times)
            return
    if _are_numbered([[time[1] for time in row.times[:2]] for row in rows]):
        rows = [row._replace(times=row.times[1:]) for row in rows]
    ranges = all(len(row.times) > 1 for row in rows) and _alike(rows[-1].times[:2] if rows else [])
    for number, line, times in rows:
        last = times[1] if ranges else times[0]
        end = last[1] if ranges else ""
        yield Entry(f"line {number}", times[0][1], end, _title(line[last.end() :]), unit)


def _lines(text: str) -> Iterator[tuple[int, str]]:
    for number, line in enumerate(text.split("\n"), 1):
        line = line and _BULLET.sub("", re.sub(r'"([\d:]+),(\d+)"', r"\1.\2", line)).rstrip()
        if line and not _COMMENT.match(line):
            yield number, line


def _leading_times(line: str, time: re.Pattern[str]) -> Iterator[re.Match[str]]:
    position = 0
    while match := time.match(line, position):
        yield match
        position = match.end()


def _with_times_first(lines: dict[int, str]) -> dict[int, str]:
    """Turn `Opening 0:00` round, in a list that is written that way."""
    leading = sum(line[0].isdigit() for line in lines.values())
    for pattern in (_TITLE_FIRST, _NUMBER_LAST):
        turned = {
            number: f"{match[3].rstrip(')] ')}\t{match[1].rstrip(' -,;|').rstrip(chr(34))}"
            for number, line in lines.items()
            if len(line) < MAX_LINE_FOR_TITLE_FIRST
            and not re.match(r"\d+:\d", line)
            and (match := pattern.fullmatch(line))
            and any(map(str.isalpha, match[1]))
        }
        if len(turned) >= max(1, leading):
            return lines | turned
    return lines


def _commas_part_columns(lines: dict[int, str]) -> bool:
    """Tell `0,59`, a first and a last frame, from `2,4`, a time with a decimal comma."""
    data = {number: line for number, line in lines.items() if line[0].isdigit()}
    if any(re.match(r"[\d:.]+,(\D|\d+[,.:]\d)", line) for line in data.values()):
        return True
    matches = [re.match(r"(\d{1,12}),(\d{1,12})(,|$)", line) for line in data.values()]
    cells = [[match[1], match[2]] for match in matches if match]
    if not cells or len(cells) < len(data):
        return False
    pairs = [(int(first), int(last)) for first, last in cells]
    if any(after[1] <= before[1] for before, after in pairwise(pairs)):
        return False
    if len(cells) > 2 and _are_numbered(cells):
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


def _are_numbered(rows: list[list[str]]) -> bool:
    """Whether the first column only counts the rows."""
    if not rows or any(len(row) < 2 for row in rows):
        return False
    numbers = [row[0].lstrip("0") or "0" for row in rows]
    counts = any(numbers == [str(n + first) for n in range(len(rows))] for first in (0, 1))
    return counts and (len(rows) > 1 or ":" in rows[0][1])


def _alike(times: list[re.Match[str]]) -> bool:
    """An end is written like its start; otherwise it is a number that opens the title."""
    return len({":" in tidy_number(time[1]) for time in times}) == 1


def _title(rest: str) -> str:
    title = _BEFORE_TITLE.sub("", rest)
    if rest.lstrip('"')[:1] in ",;\t":  # a spreadsheet's cell, and perhaps empty ones after it
        title = title.rstrip(",;\t")
        if len(title) > 1 and title[0] == title[-1] == '"':
            title = title[1:-1].replace('""', '"')
        title = from_text(title)
    return title
