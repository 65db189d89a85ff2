"""Tables with a header row, as spreadsheets and other programs save them."""

import csv
import re
from collections.abc import Iterator
from typing import NamedTuple

from scenecol.export.listing import WHOLE_NUMBER, Entry, Unit, bad_line, tidy_number
from scenecol.export.spreadsheet import from_text

HEADER_WITHIN_LINES = 50
DELIMITERS = "\t;,|"
TITLE_NAMES = ("title", "name", "label", "description", "comment", "note")

_STARTS = {"start", "begin", "first", "from", "in", "boundary", "cut", "cue", "position", "offset"}
_ENDS = {"end", "stop", "last", "out", "to"}
_UNITS: dict[str, Unit] = {
    "frame": "frames",
    **dict.fromkeys(["ms", "millisecond"], "milliseconds"),
    **dict.fromkeys(["second", "sec", "s", "time", "timestamp", "timecode", "tc"], "seconds"),
}
_FILLERS = {"scene", "shot", "chapter", "break", "number", "no", "index", "hh", "mm", "ss", "ff"}
_WORDS = sorted([*_STARTS, *_ENDS, *_UNITS, *_FILLERS], key=len, reverse=True)


class Column(NamedTuple):
    position: int
    is_end: bool
    unit: Unit


def time_columns(names: list[str]) -> list[Column]:
    """Find names such as `Start`, `end_frame` or `Time (s)`."""
    columns = []
    for position, name in enumerate(names):
        if words := _words(re.sub("[^a-z]", "", name.lower())) - _FILLERS:
            units: list[Unit] = [unit for word, unit in _UNITS.items() if word in words]
            columns.append(Column(position, bool(words & _ENDS), units[0] if units else "unknown"))
    return columns


def _words(letters: str) -> set[str]:
    """Split a name into known words. The set is empty if the name holds anything else."""
    for word in _WORDS if len(letters) < 40 else ():
        if letters in (word, f"{word}s"):
            return {word}
        if letters.startswith(word) and (rest := _words(letters[len(word) :])):
            return {word} | rest
    return set()


def read(text: str, prefer_frames: bool) -> Iterator[Entry] | None:
    """Read the rows under the first header that names a start. None means that there is none."""
    lines = text.split("\n")
    for index, line in enumerate(lines[:HEADER_WITHIN_LINES]):
        delimiter = max(DELIMITERS, key=line.count)
        names = next(csv.reader([line[:10_000]], delimiter=delimiter, skipinitialspace=True), [])
        is_header = len(names) > 1 and not any(re.match(r"\W*\d", name) for name in names)
        if is_header and any(not column.is_end for column in time_columns(names)):
            return _rows(lines, index + 1, delimiter, names, prefer_frames)
    return None


def _rows(
    lines: list[str], first: int, delimiter: str, names: list[str], prefer_frames: bool
) -> Iterator[Entry]:
    names = [name.strip().lower() for name in names]
    from_scenedetect = {"scene number", "start frame"} <= set(names)
    columns = time_columns(names)
    columns.sort(key=lambda c: (c.unit == "frames") != (prefer_frames or from_scenedetect))
    start = next(column for column in columns if not column.is_end)
    in_frames = start.unit == "frames"
    ends = [c.position for c in columns if c.is_end and (c.unit == "frames") == in_frames]
    frames = [c.position for c in columns if not c.is_end and c.unit == "frames" and not in_frames]
    titles = [i for word in TITLE_NAMES for i, name in enumerate(names) if word in name]
    titles += [i for i, name in enumerate(names) if name in {"chapter", "scene"}]

    rest = (line + "\n" for line in lines[first:])
    reader = csv.reader(rest, delimiter=delimiter, skipinitialspace=True, strict=True)
    try:
        for row in reader:
            cells, number = [cell.strip() for cell in row], first + reader.line_num
            if not any(cells) or cells[0].startswith("# "):
                continue
            if any(cells[len(names) :]):
                raise bad_line(
                    number,
                    f"has more cells than the header. Quote any that holds {delimiter!r}.",
                )
            time, end, frame, title = (
                _cell(cells, among) for among in ([start.position], ends, frames, titles)
            )
            if from_scenedetect and (from_one := WHOLE_NUMBER.fullmatch(tidy_number(time))):
                time = str(max(0, int(from_one[1]) - 1))
            if title.isdecimal() and names[titles[0]] in {"chapter", "scene"}:
                title = ""
            yield Entry(f"line {number}", time, end, from_text(title), start.unit, frame)
    except csv.Error as error:
        raise bad_line(first + reader.line_num, f"{error}. Check its quotes.") from error


def _cell(cells: list[str], positions: list[int]) -> str:
    return cells[positions[0]] if positions and positions[0] < len(cells) else ""
