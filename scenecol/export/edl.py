"""CMX 3600 edit decision lists."""

import logging
import re
from collections.abc import Iterator

from scenecol.export.listing import Entry, Listing, bad_line, one_line
from scenecol.export.ruler import Ruler
from scenecol.timecode import parse_timecode

log = logging.getLogger("scenecol")

MAX_STRICT_EVENTS = 999
RECORD_START = "01:00:00:00"
SIGNATURE = re.compile(
    r"^[ \t]*(\d+)[ \t]+\S+[ \t]+(\S+)[ \t]+(?:C|D|W\d+)[ \t]+(?:\d+[ \t]+)?"
    r"([\d:;]{11,12})[ \t]+([\d:;]{11,12})(?:[ \t]+[\d:;]{11,12}){2}",
    re.IGNORECASE | re.MULTILINE,
)


def render(listing: Listing) -> str:
    source, ruler = listing.segmentation.source, Ruler.of(listing.segmentation)
    record = parse_timecode(RECORD_START, ruler.video.frame_rate, ruler.drop_frame)
    if len(listing.chapters) > MAX_STRICT_EVENTS:
        log.warning(f"{source}: some editors stop at {MAX_STRICT_EVENTS} events. Prefer .otio.")
    text = f"TITLE: {one_line(source.stem)}\nFCM: {'' if ruler.drop_frame else 'NON-'}DROP FRAME\n"
    for chapter in listing.chapters:
        ends = chapter.start_frame, chapter.end_frame
        times = [ruler.timecode(frame, origin) for origin in (None, record) for frame in ends]
        text += (
            f"\n{chapter.number:03}  AX       V     C        {' '.join(times)}\n"
            f"* FROM CLIP NAME:  {one_line(source.name)}\n"
            f"* COMMENT:  {one_line(chapter.title)}\n"
        )
    return text


def read(text: str) -> Iterator[Entry]:
    """Read where in the source each picture event lies."""
    entries: list[Entry] = []
    drop_frame = False
    for number, line in enumerate(map(str.strip, text.split("\n")), 1):
        key, _, value = line.upper().partition(":")
        if event := SIGNATURE.match(line):
            # Some editors mark drop-frame only in the header.
            start, end = (f"{t[:8]};{t[9:]}" if drop_frame else t for t in event.group(3, 4))
            if start != end and re.search("[VB]", event[2], re.IGNORECASE):
                entries.append(Entry(f"line {number}", start, end))
        elif key == "FCM":
            drop_frame = "NON" not in value
        elif key.lstrip("*").strip() == "COMMENT" and entries:
            entries[-1] = entries[-1]._replace(title=line.partition(":")[2])
        elif entries and line[:1].isdigit():
            raise bad_line(number, "is no event. Give a reel, a track, C and four timecodes.")
    yield from entries
