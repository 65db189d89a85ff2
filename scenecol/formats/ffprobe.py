"""The chapters in what ffprobe and ffmpeg print about a film."""

import re
from collections.abc import Iterator

from scenecol.formats.entries import Entry, bad_line

SIGNATURE = re.compile(r"^[ \t]*Chapter #\d+[:.]\d+: start", re.IGNORECASE | re.MULTILINE)
_TIMES = re.compile(r" (\S+), end (\S+)\s*", re.IGNORECASE)
_TITLE = re.compile(r"\s*title\s*:(.*)", re.IGNORECASE)


def read(text: str) -> Iterator[Entry]:
    entries: list[Entry] = []
    in_chapter = False
    for number, line in enumerate(text.split("\n"), 1):
        if chapter := SIGNATURE.match(line):
            if not (times := _TIMES.fullmatch(line, chapter.end())):
                raise bad_line(number, "gives no start and end. Copy the whole line.")
            entries.append(Entry(f"line {number}", times[1], times[2]))
            in_chapter = True
        elif in_chapter and (title := _TITLE.match(line)):
            entries[-1] = entries[-1]._replace(title=title[1])
        elif re.match(r"\s*(Stream|Input|Output|Program) ", line):  # these have titles too
            in_chapter = False
    yield from entries
