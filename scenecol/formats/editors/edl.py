"""CMX 3600 edit decision lists, and the marker lists that Resolve writes in that form."""

import logging
import re
from collections.abc import Iterator
from dataclasses import dataclass
from fractions import Fraction

from scenecol.errors import FormatError
from scenecol.formats.editors import markers
from scenecol.formats.editors.sequence import Edit
from scenecol.formats.entries import Entry, bad_line
from scenecol.formats.export import Export
from scenecol.support.text import one_line
from scenecol.timeline.clock import FrameClock
from scenecol.timeline.timecode import format_timecode, parse_timecode

log = logging.getLogger("scenecol")

MAX_STRICT_EVENTS = 999
RECORD_START = "01:00:00:00"
# For each number of channels: an event's tracks, and the line that adds the third and fourth.
TRACKS = [("V", ""), ("B", ""), ("AA/V", ""), ("AA/V", "AUD  3\n"), ("AA/V", "AUD  3    4\n")]
MAX_EVENTS_OF_A_CLIP = 5
BLANK_REELS = {"BL", "BLK", "BLACK", "BARS"}

_TIMECODE = r"\d\d?[:;]\d\d[:;]\d\d[:;.,]\d{2,3}"
SIGNATURE = re.compile(
    r"^[ \t]*\d+[ \t]+(?P<reel>\S+)[ \t]+(?P<tracks>\S+)[ \t]+"
    r"(?P<kind>C|D|W\d+|K(?:[ \t]*[BO])?)[ \t]+(?:\d+[ \t]+)?"
    rf"(?P<times>{_TIMECODE}(?:[ \t]+{_TIMECODE}){{3}})",
    re.IGNORECASE | re.MULTILINE,
)
_RESOLVE_MARKER = re.compile(r"(?:\|C:\w+ *)?\|M:(?P<title>.*?)(?:\|D:\d+)?$", re.IGNORECASE)
_LOCATOR = re.compile(
    rf"(?P<time>{_TIMECODE})\s*"
    r"(?:(?:RED|GREEN|BLUE|CYAN|MAGENTA|YELLOW|BLACK|WHITE|ORANGE|PINK|PURPLE)\b)?(?P<title>.*)",
    re.IGNORECASE,
)


def render(export: Export) -> str:
    edit = Edit.of(export)
    rate, drop_frame = edit.clock.video.frame_rate, edit.clock.drop_frame
    record_start = parse_timecode(RECORD_START, rate, drop_frame)
    tracks, more_sound = TRACKS[min(edit.channels, len(TRACKS) - 1)]
    if len(edit.pieces) > MAX_STRICT_EVENTS:
        log.warning(
            f"{edit.source}: some editors stop at {MAX_STRICT_EVENTS} events. Prefer .otio."
        )
    if edit.channels >= len(TRACKS):
        log.warning(f"{edit.source}: an EDL holds four of its sound channels. Prefer .otio.")
    text = f"TITLE: {edit.name}\nFCM: {'' if drop_frame else 'NON-'}DROP FRAME\n"
    for piece in edit.pieces:
        source_in, source_out, record_in, record_out = (
            format_timecode(origin + frame, rate, drop_frame)
            for origin in (edit.clock.origin, record_start)
            for frame in (piece.start, piece.end)
        )
        text += (
            f"\n{piece.number:03}  AX       {tracks:<5} C        "
            f"{source_in} {source_out} {record_in} {record_out}\n{more_sound}"
            f"* FROM CLIP NAME:  {one_line(edit.source.name)}\n"
            f"* COMMENT:  {one_line(piece.title)}\n"
            f"* LOC: {record_in} BLUE    {one_line(piece.title)}\n"
        )
    return text


@dataclass
class _Event:
    """An event's line, with what the notes under it add."""

    place: str
    reel: str
    is_picture: bool
    source_in: str
    record_in: str
    record_out: str
    clip_name: str = ""
    title: str = ""
    is_retimed: bool = False


def read(text: str, clock: FrameClock | None, prefer_cuts: bool) -> Iterator[Entry]:
    events, locators, resolve_markers = _parse(text)
    if resolve_markers:  # their list says nothing of the timeline's start or length
        yield from sorted(resolve_markers, key=lambda entry: entry.start.zfill(len(RECORD_START)))
    elif clock is None:
        yield from (Entry(e.place, e.source_in, title=e.title) for e in events if e.is_picture)
    elif events:
        yield from markers.entries(_timeline(events, locators, clock), clock, prefer_cuts)


def _parse(text: str) -> tuple[list[_Event], list[Entry], list[Entry]]:
    """Return the events, the locators, and Resolve's markers."""
    events: list[_Event] = []
    locators, resolve_markers = [], []
    drop_frame = False
    has_free_notes = "|M:" in text  # those of Resolve's markers, which may start with a number
    for number, line in enumerate(map(str.strip, text.split("\n")), 1):
        place = f"line {number}"
        key, _, value = line.partition(":")
        key = key.lstrip("*").strip().upper()
        if found := SIGNATURE.match(line):
            times = (_marked(time, drop_frame) for time in found["times"].split())
            source_in, _, record_in, record_out = times
            is_key = found["kind"].upper() in ("K", "KO", "K O")  # it lies over its background
            is_picture = not is_key and bool(re.search("[VB]", found["tracks"], re.IGNORECASE))
            events.append(
                _Event(place, found["reel"], is_picture, source_in, record_in, record_out)
            )
        elif events and line[:1] != "*" and (found := _RESOLVE_MARKER.search(line)):
            title = found["title"].strip() or line[: found.start()]  # the note stands before it
            resolve_markers.append(Entry(events[-1].place, events[-1].record_in, "", title, "edit"))
        elif key == "FCM":
            drop_frame = "NON" not in value.upper()
        elif key == "LOC":
            if not (found := _LOCATOR.match(value.strip())):
                raise bad_line(number, "is no locator. Give a timecode, a colour and a name.")
            locators.append(Entry(place, _marked(found["time"], drop_frame), title=found["title"]))
        elif events and key == "COMMENT":
            for event in events[-MAX_EVENTS_OF_A_CLIP:]:  # it may follow the clip's sound
                if event.record_in == events[-1].record_in:
                    event.title = value
        elif events and key in ("FROM CLIP NAME", "TO CLIP NAME"):
            events[-1].clip_name = value.strip()
        elif events and line.upper().startswith("M2 "):
            events[-1].is_retimed = True
        elif line[:1].isdigit():
            is_prose = (has_free_notes or not events) and not re.search(_TIMECODE, line)
            if not is_prose:
                raise bad_line(number, "is no event. Give a reel, a track, C and four timecodes.")
    if resolve_markers:
        _refuse_events_without_marker(events, resolve_markers)
    return events, locators, resolve_markers


def _refuse_events_without_marker(events: list[_Event], resolve_markers: list[Entry]) -> None:
    marked = {marker.place for marker in resolve_markers}
    for event in events:
        if event.place not in marked:
            raise FormatError(
                f"{event.place}: is not followed by a marker, as the others are. "
                "Add a line such as ' |C:ResolveColorBlue |M:Title |D:1'."
            )


def _marked(timecode: str, drop_frame: bool) -> str:
    """Some editors mark drop-frame only in the header, and some with a comma."""
    *clock, frames = re.split("[:;.,]", timecode)
    return f"{':'.join(clock)}{';' if drop_frame or re.search('[;,]', timecode) else ':'}{frames}"


def _timeline(events: list[_Event], locators: list[Entry], clock: FrameClock) -> markers.Timeline:
    rate, record_start = clock.video.frame_rate, _record_start(events, clock)
    timeline = markers.Timeline()
    # A list whose source times only repeat its record times says nothing of the source.
    states_source = any(event.source_in != event.record_in for event in events)
    for event in events:
        start = _seconds(event.place, event.record_in, record_start, rate)
        end = _seconds(event.place, event.record_out, record_start, rate)
        if end < start:
            raise FormatError(f"{event.place}: ends before it starts. Mend it.")
        window = markers.Window().inner(start, 0, end - start)
        timeline.count_item(event.place, window)
        source = None
        if states_source and not event.is_retimed and event.reel.upper() not in BLANK_REELS:
            source_in = _seconds(event.place, event.source_in, clock.origin, rate)
            source = markers.Source(f"{event.reel} {event.clip_name}", source_in, None)
        if event.is_picture:
            timeline.add_clip(event.place, event.title, window, source)
    for locator in locators:
        time = _seconds(locator.place, locator.start, record_start, rate)
        timeline.add_marker(locator.place, locator.title, time, markers.Window())
    return timeline


def _record_start(events: list[_Event], clock: FrameClock) -> int:
    """The first event's frame if the events span the film, or else a timeline's usual start."""
    rate = clock.video.frame_rate
    first = min(events, key=lambda event: _frame(event.place, event.record_in, rate))
    start = _frame(first.place, first.record_in, rate)
    span = max(_seconds(event.place, event.record_out, start, rate) for event in events)
    if abs(span - clock.duration) <= markers.SAME_LENGTH_SECONDS:
        return start
    return clock.on_timeline(first.record_in).origin


def _seconds(place: str, timecode: str, origin: int, rate: Fraction) -> float:
    """The time since the frame `origin`. Timecode starts again at midnight."""
    day = parse_timecode("24:00:00:00", rate, drop=";" in timecode)
    return float((_frame(place, timecode, rate) - origin) % day / rate)


def _frame(place: str, timecode: str, rate: Fraction) -> int:
    try:
        return parse_timecode(timecode, rate)
    except FormatError as error:
        raise FormatError(f"{place}: {error}") from error
