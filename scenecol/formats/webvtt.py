"""WebVTT, for `<track kind="chapters">`."""

import html
import re
from collections.abc import Iterator
from itertools import islice, pairwise
from statistics import median

from scenecol.formats.entries import MAX_ENTRIES, Entry, bad_line
from scenecol.formats.export import Export
from scenecol.formats.typed.notation import rough_value
from scenecol.formats.unsupported import not_read
from scenecol.timeline.clock import FrameClock
from scenecol.timeline.timecode import format_time

SIGNATURE = re.compile(r"^(WEBVTT|[\d:.,]+[ \t]*-->[ \t]*[\d:.,]+$)", re.IGNORECASE | re.MULTILINE)
# Captions are short, and they read like speech or leave many pauses.
LONGEST_USUAL_CAPTION_SECONDS = 10
FEWEST_WORDS_OF_SPEECH = 4
FEWEST_PAUSES = 5
FILM_END_WITHIN_SECONDS = 0.05

_CAPTION_MARKS = re.compile(
    r"^Kind: *(captions|subtitles)|^[\d:.]++ --> [\d:.]++ +(align|line|position|size|region):"
    r"|<(/[ibuc]|v [^<>\n]{1,80}|[\d:.]{9,12})>|#xywh=\d",
    re.MULTILINE,
)
_TIMING = re.compile(r"(\S{1,100}?)\s*-->\s*(\S+)")


def render(export: Export) -> str:
    return "WEBVTT\n" + "".join(
        f"\n{chapter.number}\n{format_time(chapter.start)} --> {format_time(chapter.end)}\n"
        f"{html.escape(chapter.title, quote=False)}\n"
        for chapter in export.chapters
    )


def read(text: str, clock: FrameClock | None) -> list[Entry]:
    cues = list(islice(_cues(text), MAX_ENTRIES + 1))
    says_chapters = re.match(r"\s*WEBVTT(.*|\s*Kind: *)chapters", text, re.IGNORECASE)
    if not cues or says_chapters or _cover_the_film(cues, clock):
        return cues
    if _CAPTION_MARKS.search(text) or _are_like_captions(cues):
        remedy = "If these are chapters, make the first line `WEBVTT chapters`."
        raise not_read("WebVTT subtitles", remedy)
    return cues


def _cover_the_film(cues: list[Entry], clock: FrameClock | None) -> bool:
    """Chapters that a program wrote run from the film's start to its end, without a gap."""
    ends = [0.0, *(rough_value(cue.end) for cue in cues)]
    are_joined = all(rough_value(cue.start) == end for cue, end in zip(cues, ends, strict=False))
    return are_joined and (not clock or abs(ends[-1] - clock.duration) < FILM_END_WITHIN_SECONDS)


def _are_like_captions(cues: list[Entry]) -> bool:
    lengths = [rough_value(cue.end) - rough_value(cue.start) for cue in cues]
    spoken = sum(
        len(cue.title.split()) >= FEWEST_WORDS_OF_SPEECH or cue.title.endswith(tuple(".,?!。"))
        for cue in cues
    )
    pauses = sum(before.end != after.start for before, after in pairwise(cues))
    are_short = median(lengths) <= LONGEST_USUAL_CAPTION_SECONDS
    return are_short and (2 * spoken >= len(cues) or pauses >= FEWEST_PAUSES)


def _cues(text: str) -> Iterator[Entry]:
    lines = [line.strip() for line in text.split("\n")] + [""]
    for index, line in enumerate(lines):
        if "-->" in line and (timing := _TIMING.match(line)):
            stop = next(i for i in range(index + 1, len(lines)) if _ends_cue(lines[i]))
            title = html.unescape("\n".join(lines[index + 1 : stop]))
            yield Entry(f"line {index + 1}", timing[1], timing[2], title)
        elif "-->" in line or re.match(r"[\d:.,]{9,}+\s*+[-=>]++\s*+\d++:", line):
            raise bad_line(index + 1, "is no cue timing. Write 00:00:00.000 --> 00:01:02.500.")


def _ends_cue(line: str) -> bool:
    return not line or "-->" in line
