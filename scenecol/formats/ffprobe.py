"""The chapters in what ffprobe and ffmpeg print about a film."""

import re

from scenecol.formats.entries import Entry, bad_line

SIGNATURE = re.compile(r"^[ \t]*Chapter #\d+[:.]\d+: start", re.IGNORECASE | re.MULTILINE)
_TIMES = re.compile(r" (?P<start>\S+), end (?P<end>\S+)\s*", re.IGNORECASE)
_TITLE = re.compile(r"\s*title\s*:(?P<title>.*)", re.IGNORECASE)
# These parts of the output have titles too.
_OTHER_HEADING = re.compile(r"\s*(Stream|Input|Output|Program) ")


def read(text: str) -> list[Entry]:
    entries: list[Entry] = []
    in_chapter = False
    for number, line in enumerate(text.split("\n"), 1):
        if heading := SIGNATURE.match(line):
            times = _TIMES.fullmatch(line, heading.end())
            if not times:
                raise bad_line(number, "gives no start and end. Copy the whole line.")
            entries.append(Entry(f"line {number}", times["start"], times["end"]))
            in_chapter = True
        elif _OTHER_HEADING.match(line):
            in_chapter = False
        elif in_chapter and (tag := _TITLE.match(line)):
            entries[-1] = entries[-1]._replace(title=tag["title"])
    return entries
