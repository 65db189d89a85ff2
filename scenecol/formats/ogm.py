"""OGM text, which mkvmerge calls the simple chapter format."""

import re
from collections.abc import Iterator

from scenecol.formats.entries import Entry, bad_line
from scenecol.formats.export import Export
from scenecol.support.text import one_line, with_bom_unless_ascii
from scenecol.timeline.timecode import format_time

SIGNATURE = re.compile(r"^[ \t]*CHAPTER(\d{1,9})(NAME)?[ \t]*=(.*)", re.IGNORECASE | re.MULTILINE)


def render(export: Export) -> str:
    return with_bom_unless_ascii(
        "".join(
            f"CHAPTER{chapter.number:02}={format_time(chapter.start)}\n"
            f"CHAPTER{chapter.number:02}NAME={one_line(chapter.title)}\n"
            for chapter in export.chapters
        )
    )


def read(text: str) -> Iterator[Entry]:
    entries: list[Entry] = []
    for number, line in enumerate(text.split("\n"), 1):
        match = SIGNATURE.match(line)
        if match and not match[2]:
            entries.append(Entry(f"line {number}", match[3]))
        elif match and entries and not entries[-1].title:
            entries[-1] = entries[-1]._replace(title=match[3])
        elif match or (entries and line.strip() and not line.startswith("#")):
            raise bad_line(number, "is out of place. Write CHAPTER01=TIME, then CHAPTER01NAME=.")
    yield from entries
