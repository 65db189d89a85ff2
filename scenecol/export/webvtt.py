"""WebVTT, for `<track kind="chapters">`."""

import html
import re
from collections.abc import Iterator

from scenecol.export.listing import Entry, Listing, bad_line
from scenecol.timecode import format_time

SIGNATURE = re.compile(r"^(WEBVTT|[\d:.,]+[ \t]*-->[ \t]*[\d:.,]+$)", re.IGNORECASE | re.MULTILINE)
_TIMING = re.compile(r"\s*(\S+?)\s*-->\s*(\S+)")


def render(listing: Listing) -> str:
    return "WEBVTT\n" + "".join(
        f"\n{chapter.number}\n{format_time(chapter.start)} --> {format_time(chapter.end)}\n"
        f"{html.escape(chapter.title, quote=False)}\n"
        for chapter in listing.chapters
    )


def read(text: str) -> Iterator[Entry]:
    lines = [line.strip() for line in text.split("\n")] + [""]
    for index, line in enumerate(lines):
        if "-->" in line and (timing := _TIMING.match(line)):
            stop = next(i for i in range(index + 1, len(lines)) if _ends_cue(lines[i]))
            title = html.unescape("\n".join(lines[index + 1 : stop]))
            yield Entry(f"line {index + 1}", timing[1], timing[2], title)
        elif re.match(r"[\d:.,]{9,}\s*[-=>]+\s*\d+:|.*-->", line):
            raise bad_line(index + 1, "is no cue timing. Write 00:00:00.000 --> 00:01:02.500.")


def _ends_cue(line: str) -> bool:
    return not line or "-->" in line
