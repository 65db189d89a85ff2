"""An x264 or x265 qpfile, which starts each scene on an IDR frame."""

import re
from collections.abc import Iterator

from scenecol.formats.entries import Entry, bad_line
from scenecol.formats.export import Export

# A line has a frame's number, its type, and perhaps a quantiser. -1 leaves that to the encoder.
SIGNATURE = re.compile(r"\A\s*\d+[ \t]+[IK]([ \t]+-?\d+)?[ \t]*$", re.IGNORECASE | re.MULTILINE)


def render(export: Export) -> str:
    return "".join(f"{export.frames_of(scene).start} I -1\n" for scene in export.scenes)


def read(text: str) -> Iterator[Entry]:
    for number, line in enumerate(text.split("\n"), 1):
        if SIGNATURE.match(line):
            yield Entry(f"line {number}", line.split()[0], unit="frames")
        elif line.strip():
            raise bad_line(number, "names no keyframe. Write it as 96 I -1.")
