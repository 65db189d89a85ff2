"""CMX 3600 edit decision lists, and the marker lists that Resolve writes in that form.

An event takes a span of a source reel, and lays it on the timeline at its record times.
"""

import logging
import re
from dataclasses import dataclass, field
from fractions import Fraction

from scenecol.errors import FormatError
from scenecol.formats.editors.contents import Contents, MediaReference, Placement
from scenecol.formats.editors.sequence import SceneSequence
from scenecol.formats.entries import END_SLACK_SECONDS, Entry, bad_line, errors_at
from scenecol.formats.export import Export
from scenecol.support.text import one_line
from scenecol.timeline.clock import FrameClock
from scenecol.timeline.editor_clock import EditorClock
from scenecol.timeline.timecode import format_timecode, frames_per_day, parse_timecode

log = logging.getLogger("scenecol")

# An event's number has three digits.
MAX_STRICT_EVENTS = 999
MAX_CHANNELS = 4
# Editors' timelines usually start at one hour.
RECORD_START = "01:00:00:00"
# By the number of sound channels: an event's tracks, and the line that adds channels 3 and 4.
TRACKS = [("V", ""), ("B", ""), ("AA/V", ""), ("AA/V", "AUD  3\n"), ("AA/V", "AUD  3    4\n")]
BLANK_REELS = {"BL", "BLK", "BLACK", "BARS"}
# A key is laid over another event, which is its background and has the kind KB.
KEY_KINDS = {"K", "KO", "K O"}

_TIMECODE = r"\d\d?[:;]\d\d[:;]\d\d[:;.,]\d{2,3}"
SIGNATURE = re.compile(
    r"^[ \t]*\d+[ \t]+(?P<reel>\S+)[ \t]+(?P<tracks>\S+)[ \t]+"
    r"(?P<kind>C|D|W\d+|K(?:[ \t]*[BO])?)[ \t]+"  # a cut, a dissolve, a wipe or a key
    r"(?:\d+[ \t]+)?"  # the transition's length
    rf"(?P<times>{_TIMECODE}(?:[ \t]+{_TIMECODE}){{3}})",  # source in and out, record in and out
    re.IGNORECASE | re.MULTILINE,
)
# Resolve writes a marker's note, then its colour, name and duration.
_RESOLVE_MARKER = re.compile(r"(?:\|C:\w+ *)?\|M:(?P<title>.*?)(?:\|D:\d+)?$", re.IGNORECASE)
_COLOUR = "RED|GREEN|BLUE|CYAN|MAGENTA|YELLOW|BLACK|WHITE|ORANGE|PINK|PURPLE"
_LOCATOR = re.compile(rf"(?P<time>{_TIMECODE})\s*(?:(?:{_COLOUR})\b)?(?P<title>.*)", re.IGNORECASE)


def render(export: Export) -> str:
    sequence = SceneSequence.of(export)
    film, clock = sequence.film, sequence.clock
    if len(sequence.clips) > MAX_STRICT_EVENTS:
        log.warning(f"{film}: some editors stop at {MAX_STRICT_EVENTS} events. Prefer .otio.")
    if sequence.channels > MAX_CHANNELS:
        log.warning(f"{film}: an EDL holds four of its sound channels. Prefer .otio.")

    def timecode(frame: int) -> str:
        return format_timecode(frame, clock.rate, clock.drop_frame)

    record_start = parse_timecode(RECORD_START, clock.rate, clock.drop_frame)
    tracks, more_sound = TRACKS[min(sequence.channels, MAX_CHANNELS)]
    text = f"TITLE: {sequence.name}\nFCM: {'' if clock.drop_frame else 'NON-'}DROP FRAME\n"
    for clip in sequence.clips:
        source_in = timecode(clock.origin + clip.start_frame)
        source_out = timecode(clock.origin + clip.end_frame)
        record_in = timecode(record_start + clip.start_frame)
        record_out = timecode(record_start + clip.end_frame)
        text += (
            f"\n{clip.number:03}  AX       {tracks:<5} C        "
            f"{source_in} {source_out} {record_in} {record_out}\n{more_sound}"
            f"* FROM CLIP NAME:  {one_line(film.name)}\n"
            f"* COMMENT:  {one_line(clip.title)}\n"
            f"* LOC: {record_in} BLUE    {one_line(clip.title)}\n"
        )
    return text


def read(text: str, clock: FrameClock) -> Contents | list[Entry]:
    """Read a timeline, or Resolve's list of markers, which states no start or length of one."""
    edl = _Parser(is_from_resolve="|M:" in text)
    for number, line in enumerate(text.split("\n"), 1):
        edl.add_line(number, line.strip())
    if edl.resolve_markers:
        _refuse_events_without_marker(edl.events, edl.resolve_markers)
        # With the hours padded to two digits, timecodes sort as text.
        return sorted(edl.resolve_markers, key=lambda entry: entry.start.zfill(len(RECORD_START)))
    return _contents(edl.events, edl.locators, EditorClock.of(clock))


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


@dataclass
class _Parser:
    """Collects what a list states, line by line."""

    is_from_resolve: bool
    drop_frame: bool = False
    events: list[_Event] = field(default_factory=list)
    locators: list[Entry] = field(default_factory=list)
    resolve_markers: list[Entry] = field(default_factory=list)

    def add_line(self, number: int, line: str) -> None:
        key, _, value = line.partition(":")
        key = key.lstrip("*").strip().upper()
        may_be_marker = self.events and not line.startswith("*")
        if event := SIGNATURE.match(line):
            self._add_event(number, event)
        elif may_be_marker and (marker := _RESOLVE_MARKER.search(line)):
            note = line[: marker.start()]
            title = marker["title"].strip() or note
            last = self.events[-1]
            self.resolve_markers.append(Entry(last.place, last.record_in, "", title, unit="edit"))
        elif key == "FCM":
            self.drop_frame = "NON" not in value.upper()
        elif key == "LOC":
            self._add_locator(number, value.strip())
        elif line[:1].isdigit():
            # A heading may start with a number, and so may the note of one of Resolve's markers.
            may_be_text = self.is_from_resolve or not self.events
            if not may_be_text or re.search(_TIMECODE, line):
                raise bad_line(number, "is no event. Give a reel, a track, C and four timecodes.")
        elif self.events:
            self._add_note(line, key, value)

    def _add_event(self, number: int, line: re.Match[str]) -> None:
        source_in, _, record_in, record_out = map(self._standard_timecode, line["times"].split())
        has_picture = re.search("[VB]", line["tracks"], re.IGNORECASE) is not None  # B is both
        is_picture = has_picture and line["kind"].upper() not in KEY_KINDS
        event = _Event(f"line {number}", line["reel"], is_picture, source_in, record_in, record_out)
        self.events.append(event)

    def _add_locator(self, number: int, text: str) -> None:
        locator = _LOCATOR.match(text)
        if not locator:
            raise bad_line(number, "is no locator. Give a timecode, a colour and a name.")
        time = self._standard_timecode(locator["time"])
        self.locators.append(Entry(f"line {number}", time, title=locator["title"]))

    def _add_note(self, line: str, key: str, value: str) -> None:
        last = self.events[-1]
        if key == "COMMENT":
            # A clip may have an event for its picture and then one for each channel of sound.
            for event in self.events[-(1 + MAX_CHANNELS) :]:
                if event.record_in == last.record_in:
                    event.title = value
        elif key in ("FROM CLIP NAME", "TO CLIP NAME"):
            last.clip_name = value.strip()
        elif line.upper().startswith("M2 "):  # a motion effect
            last.is_retimed = True

    def _standard_timecode(self, timecode: str) -> str:
        """Mark drop-frame with a semicolon. Some editors use a comma, or only the header."""
        hours, minutes, seconds, frames = re.split("[:;.,]", timecode)
        is_drop_frame = self.drop_frame or ";" in timecode or "," in timecode
        return f"{hours}:{minutes}:{seconds}{';' if is_drop_frame else ':'}{frames}"


def _refuse_events_without_marker(events: list[_Event], resolve_markers: list[Entry]) -> None:
    marked = {marker.place for marker in resolve_markers}
    for event in events:
        if event.place not in marked:
            raise FormatError(
                f"{event.place}: is not followed by a marker, as the others are. "
                "Add a line such as ' |C:ResolveColorBlue |M:Title |D:1'."
            )


def _contents(events: list[_Event], locators: list[Entry], clock: EditorClock) -> Contents:
    record_start = _record_start(events, clock)
    contents = Contents()
    # A list whose source times only repeat its record times says nothing of the source.
    states_source = any(event.source_in != event.record_in for event in events)
    for event in events:
        start = _seconds_since(record_start, event.record_in, clock.rate, event.place)
        end = _seconds_since(record_start, event.record_out, clock.rate, event.place)
        if end < start:
            raise FormatError(f"{event.place}: ends before it starts. Mend it.")
        placement = Placement().child(start, 0, end - start, is_main=event.is_picture)
        contents.add_item(event.place, placement)
        media = None
        if states_source and not event.is_retimed and event.reel.upper() not in BLANK_REELS:
            source_in = _seconds_since(clock.origin, event.source_in, clock.rate, event.place)
            media = MediaReference(f"{event.reel} {event.clip_name}", shift=source_in)
        contents.add_clip(event.place, event.title, placement, media)
    for locator in locators:
        time = _seconds_since(record_start, locator.start, clock.rate, locator.place)
        contents.add_marker(locator.place, locator.title, time, Placement())
    return contents


def _record_start(events: list[_Event], clock: EditorClock) -> int:
    """The first event's frame if the events span the film, or else a timeline's usual start."""
    rate = clock.rate
    first = min(events, key=lambda event: _frame(event.record_in, rate, event.place))
    start = _frame(first.record_in, rate, first.place)
    span = max(_seconds_since(start, event.record_out, rate, event.place) for event in events)
    if abs(span - clock.film.duration) <= END_SLACK_SECONDS:
        return start
    return clock.on_timeline(first.record_in).origin


def _seconds_since(origin: int, timecode: str, rate: Fraction, place: str) -> float:
    """The time since the frame `origin`. Timecode starts again at midnight."""
    frames = _frame(timecode, rate, place) - origin
    return float(frames % frames_per_day(rate, drop=";" in timecode) / rate)


def _frame(timecode: str, rate: Fraction, place: str) -> int:
    with errors_at(place):
        return parse_timecode(timecode, rate)
