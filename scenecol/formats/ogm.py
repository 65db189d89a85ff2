"""OGM text, which mkvmerge calls the simple chapter format."""

import re

from scenecol.formats.entries import Entry, bad_line
from scenecol.formats.export import Export
from scenecol.support.text import one_line, with_bom_unless_ascii
from scenecol.timeline.timecode import format_time

SIGNATURE = re.compile(
    r"^[ \t]*CHAPTER\d{1,9}(?P<is_title>NAME)?[ \t]*=(?P<value>.*)", re.IGNORECASE | re.MULTILINE
)


def render(export: Export) -> str:
    text = ""
    for number, chapter in enumerate(export.chapters, 1):
        text += f"CHAPTER{number:02}={format_time(chapter.start)}\n"
        text += f"CHAPTER{number:02}NAME={one_line(chapter.title)}\n"
    return with_bom_unless_ascii(text)


def read(text: str) -> list[Entry]:
    """Blank lines, comments and any text before the first chapter are passed over."""
    entries: list[Entry] = []
    for number, line in enumerate(text.split("\n"), 1):
        field = SIGNATURE.match(line)
        is_filler = not entries or not line.strip() or line.startswith("#")
        if field and not field["is_title"]:
            entries.append(Entry(f"line {number}", field["value"]))
        elif field and entries and not entries[-1].title:
            entries[-1] = entries[-1]._replace(title=field["value"])
        elif field or not is_filler:
            raise bad_line(number, "is out of place. Write CHAPTER01=TIME, then CHAPTER01NAME=.")
    return entries
