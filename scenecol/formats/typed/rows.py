"""Read a line as an entry: a run of times at one edge, and a title at the other."""

import re
from itertools import pairwise
from typing import NamedTuple

from scenecol.formats.typed.lines import Line
from scenecol.formats.typed.punctuation import (
    BULLET,
    BULLET_OR_NUMBER,
    CELL_MARKS,
    CHAPTER_WORD,
    MAX_MARKS,
    RANGE_MARK,
    has_text,
)
from scenecol.formats.typed.times import LINK_OR_DATE, Notation, Time

_LENGTH = r"(?:total )?(?:length|duration|run(?:ning)? ?time)"
# The words before a film's length, as in `Running time: 1:10:00`
TOTAL = re.compile(rf"\W*+(?:total|sum|summe|gesamt|total time|{_LENGTH})\W*+", re.IGNORECASE)
# What may stand between two times of a run, as in `[0:00] - [1:00]`
_JOINT = re.compile(
    r'[\s,;|"()\[\]*`]*'  # marks that close the first time
    rf"(?:{RANGE_MARK.pattern}|[./:] )?"
    r'[\s"(\[*`]*',  # marks that open the second
    re.IGNORECASE,
)
_WORD_CHARACTER = re.compile(r"\w")


class Row(NamedTuple):
    """An entry's line, with the run of times at one of its edges."""

    line: Line
    times: list[Time]
    time_first: bool

    @property
    def start(self) -> Time:
        return self.times[0]

    @property
    def before(self) -> str:
        return self.line.text[: self.times[0].first]

    @property
    def after(self) -> str:
        return self.line.text[self.times[-1].stop :]

    @property
    def has_words(self) -> bool:
        return has_text(self.before + self.after)

    @property
    def is_total(self) -> bool:
        return not self.time_first and bool(TOTAL.fullmatch(self.before))

    @property
    def joint(self) -> str:
        """What stands between the first two times."""
        return self.line.between(self.times[0], self.times[1])

    @property
    def separator(self) -> str:
        """The marks between the times and the title, from the times outward, without spaces."""
        outward = self.after if self.time_first else self.before[::-1]
        return _WORD_CHARACTER.split(outward, maxsplit=1)[0].replace(" ", "")

    def outermost(self, count: int) -> "Row":
        """Keep this many times at the line's edge, and leave the others to the title."""
        times = self.times[:count] if self.time_first else self.times[-count:]
        return Row(self.line, times, self.time_first)


class Layout(NamedTuple):
    """How a list writes its times, and on which side of the titles."""

    notation: Notation
    time_first: bool

    def row(self, line: Line) -> Row | None:
        """Read a line that is written in this layout. Lower notations count as text."""
        times = [time for time in line.times if time.notation >= self.notation]
        if not times:
            return None
        find_run = _opening_run if self.time_first else _closing_run
        run = find_run(line, times, self.notation)
        return Row(line, run, self.time_first) if run else None


def _opening_run(line: Line, times: list[Time], notation: Notation) -> list[Time]:
    """The times that open the line. In `01 - 0:00`, a bare number before them is a bullet."""
    bullet = BULLET if notation == Notation.NUMBER else BULLET_OR_NUMBER
    if not bullet.fullmatch(line.text, 0, times[0].first):
        return []
    run = times[:1]
    for before, after in pairwise(times):
        if not _are_joined(line, before, after):
            break
        run.append(after)
    names_a_chapter = CHAPTER_WORD.search(line.text, 0, run[0].first)
    if names_a_chapter and not has_text(line.text[run[-1].stop :]):
        return []  # In `Part 2 - 5:00` the words are the title, and no bullet.
    return run


def _closing_run(line: Line, times: list[Time], notation: Notation) -> list[Time]:
    """The times that close the line. A link may follow them, unless they are bare numbers."""
    rest = line.text[times[-1].stop :]
    if has_text(rest if notation == Notation.NUMBER else LINK_OR_DATE.sub("", rest)):
        return []
    run = times[-1:]
    for after, before in pairwise(reversed(times)):
        follows_a_space = line.text.endswith(" ", 0, before.first)
        ends_a_cell = line.between(before, after).rstrip('"([') in CELL_MARKS
        is_in_the_title = follows_a_space and ends_a_cell  # the 2 of `Scene 2,60`
        if is_in_the_title or not _are_joined(line, before, after):
            break
        run.append(before)
    return run[::-1]


def _are_joined(line: Line, before: Time, after: Time) -> bool:
    joint = line.between(before, after)
    if joint in (",,", ";;", "\t\t") and after.notation == Notation.NUMBER:
        return False  # `120,,12 Angry Men` has an empty cell for its end.
    return len(joint) < MAX_MARKS and bool(_JOINT.fullmatch(joint))
