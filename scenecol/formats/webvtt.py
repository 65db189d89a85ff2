"""WebVTT, for `<track kind="chapters">`."""

import html
import re
from collections.abc import Iterator
from itertools import islice, pairwise
from statistics import median

from scenecol.formats.entries import MAX_ENTRIES, Entry, bad_line, rough_value
from scenecol.formats.export import Export
from scenecol.formats.unsupported import unsupported_error
from scenecol.timeline.clock import FrameClock
from scenecol.timeline.timecode import format_time

SIGNATURE = re.compile(r"^(WEBVTT|[\d:.,]+[ \t]*-->[ \t]*[\d:.,]+$)", re.IGNORECASE | re.MULTILINE)
# Captions are short, and they read like speech or leave many pauses.
LONGEST_USUAL_CAPTION_SECONDS = 10
FEWEST_WORDS_OF_SPEECH = 4
ENDINGS_OF_SPEECH = tuple(".,?!。")
FEWEST_PAUSES = 5
FILM_END_WITHIN_SECONDS = 0.05

_CHAPTERS_HEADER = re.compile(r"\s*WEBVTT(.*|\s*Kind: *)chapters", re.IGNORECASE)
_CAPTION_MARKS = re.compile(
    r"^Kind: *(captions|subtitles)"
    r"|^[\d:.]++ --> [\d:.]++ +(align|line|position|size|region):"  # a place on the screen
    r"|<(/[ibuc]|v [^<>\n]{1,80}|[\d:.]{9,12})>"  # a style, a speaker or the time of a word
    r"|#xywh=\d",  # a thumbnail for the seek bar
    re.MULTILINE,
)
_TIMING = re.compile(r"(?P<start>\S{1,100}?)\s*-->\s*(?P<end>\S+)")
# Two times with a mistyped arrow between them.
_BROKEN_TIMING = re.compile(r"[\d:.,]{9,}+\s*+[-=>]++\s*+\d++:")


def render(export: Export) -> str:
    text = "WEBVTT\n"
    for number, chapter in enumerate(export.chapters, 1):
        timing = f"{format_time(chapter.start)} --> {format_time(chapter.end)}"
        text += f"\n{number}\n{timing}\n{html.escape(chapter.title, quote=False)}\n"
    return text


def read(text: str, clock: FrameClock) -> list[Entry]:
    """Read chapters, and refuse subtitles, which have the same form."""
    cues = list(islice(_cues(text), MAX_ENTRIES + 1))
    if not cues or _CHAPTERS_HEADER.match(text) or _cover_the_film(cues, clock):
        return cues
    if _CAPTION_MARKS.search(text) or _are_like_captions(cues):
        remedy = "If these are chapters, make the first line `WEBVTT chapters`."
        raise unsupported_error("WebVTT subtitles", remedy)
    return cues


def _cues(text: str) -> Iterator[Entry]:
    lines = [line.strip() for line in text.split("\n")]
    for number, line in enumerate(lines, 1):
        timing = _TIMING.match(line) if "-->" in line else None
        if timing:
            stop = number  # lines count from 1, so this is the index of the next one
            while stop < len(lines) and lines[stop] and "-->" not in lines[stop]:
                stop += 1
            title = html.unescape("\n".join(lines[number:stop]))
            yield Entry(f"line {number}", timing["start"], timing["end"], title)
        elif "-->" in line or _BROKEN_TIMING.match(line):
            raise bad_line(number, "is no cue timing. Write 00:00:00.000 --> 00:01:02.500.")


def _cover_the_film(cues: list[Entry], clock: FrameClock) -> bool:
    """Chapters that a program wrote run from the film's start to its end, without a gap."""
    end = 0.0
    for cue in cues:
        if rough_value(cue.start) != end:
            return False
        end = rough_value(cue.end)
    return abs(end - clock.duration) < FILM_END_WITHIN_SECONDS


def _are_like_captions(cues: list[Entry]) -> bool:
    lengths = [rough_value(cue.end) - rough_value(cue.start) for cue in cues]
    are_short = median(lengths) <= LONGEST_USUAL_CAPTION_SECONDS
    spoken = sum(_is_like_speech(cue.title) for cue in cues)
    pauses = sum(before.end != after.start for before, after in pairwise(cues))
    return are_short and (spoken >= len(cues) / 2 or pauses >= FEWEST_PAUSES)


def _is_like_speech(text: str) -> bool:
    return len(text.split()) >= FEWEST_WORDS_OF_SPEECH or text.endswith(ENDINGS_OF_SPEECH)
