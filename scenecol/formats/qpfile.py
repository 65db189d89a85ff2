"""An x264 or x265 qpfile, which starts each chapter on an IDR frame."""

import re
from collections.abc import Iterator

from scenecol.formats.entries import Entry, bad_line
from scenecol.formats.export import Export

SIGNATURE = re.compile(r"\A\s*\d+[ \t]+[IK]([ \t]+-?\d+)?[ \t]*$", re.IGNORECASE | re.MULTILINE)


def render(export: Export) -> str:
    return "".join(f"{chapter.start_frame} I -1\n" for chapter in export.chapters)


def read(text: str) -> Iterator[Entry]:
    for number, line in enumerate(text.split("\n"), 1):
        if SIGNATURE.match(line):
            yield Entry(f"line {number}", line.split()[0], unit="frames")
        elif line.strip():
            raise bad_line(number, "names no keyframe. Write it as 96 I -1.")
