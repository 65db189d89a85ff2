"""Turn an editor's timeline, in whatever format it came, into places in the film.

The film is either what the timeline was cut from or what it was rendered to. Its length tells
which. All times here are seconds at the editor's constant rate.
"""

import logging
import math
from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass, field
from operator import attrgetter
from typing import NamedTuple

from scenecol.errors import FormatError
from scenecol.formats.entries import MAX_ENTRIES, Entry
from scenecol.timeline.clock import FrameClock
from scenecol.timeline.timecode import format_time

log = logging.getLogger("scenecol")

# Times that differ by less are on one frame at any rate.
SAME_TIME_SECONDS = 0.0005
# A file's sound may outlast its picture, and editors count either.
SAME_LENGTH_SECONDS = 1.0
# Nested timelines can multiply a small file's items without bound.
MAX_ITEMS = 10 * MAX_ENTRIES
MAX_DEPTH = 50


class Marker(NamedTuple):
    place: str
    title: str
    start: float


class Source(NamedTuple):
    """A clip's file. `start` is the clip's first frame in it, counted from the file's first."""

    name: str
    start: float
    length: float | None


class Clip(NamedTuple):
    """A stretch of picture. A title, or a clip whose speed is changed, has no `source`."""

    place: str
    title: str
    start: float
    end: float
    source: Source | None


class Window(NamedTuple):
    """The part of the timeline that shows an item, and what to add to the item's own times."""

    shift: float = 0.0
    start: float = 0.0
    end: float = math.inf
    depth: int = 0

    def inner(self, offset: float, first: float, length: float) -> "Window":
        """The window of a child that starts at `offset` here, and at `first` in its own time."""
        start = offset + self.shift
        end = min(start + length, self.end)
        return Window(start - first, max(start, self.start), end, self.depth + 1)

    def shows(self, time: float) -> bool:
        return self.start <= time + self.shift + SAME_TIME_SECONDS < self.end


@dataclass
class Timeline:
    """What a reader has found. `trimmed` holds the markers on parts of clips that are not shown."""

    clips: list[Clip] = field(default_factory=list)
    markers: list[Marker] = field(default_factory=list)
    trimmed: list[Marker] = field(default_factory=list)
    length: float = 0.0
    item_count: int = 0

    def count_item(self, place: str, window: Window) -> None:
        self.item_count += 1
        if self.item_count > MAX_ITEMS or window.depth > MAX_DEPTH:
            raise FormatError(
                f"{place}: the timeline has over {MAX_ITEMS:,} items or {MAX_DEPTH} levels, "
                "which is the limit. Export a simpler one."
            )
        if window.start < window.end < math.inf:
            self.length = max(self.length, window.end)

    def add_marker(self, place: str, title: str, time: float, window: Window) -> None:
        self.count_item(place, window)
        marker = Marker(place, title, time + window.shift)
        (self.markers if window.shows(time) else self.trimmed).append(marker)

    def add_clip(self, place: str, title: str, window: Window, source: Source | None) -> None:
        """`source.start` is where the item's own time 0 lies in the file."""
        if window.end - window.start > SAME_TIME_SECONDS:
            if source:
                source = source._replace(start=source.start + window.start - window.shift)
            self.clips.append(Clip(place, title, window.start, window.end, source))


def retimed(place: str) -> FormatError:
    return FormatError(
        f"{place}: this marker is in a clip whose speed is changed, so its time is not certain. "
        "Put it on the timeline, or on a clip at normal speed."
    )


def only_timeline(timelines: Sequence[Timeline]) -> Timeline:
    """A project's export may hold several timelines, of which one at most may have markers."""
    chosen = [timeline for timeline in timelines if timeline.markers] or timelines
    if len(chosen) > 1:
        raise FormatError(f"holds {len(chosen)} timelines. Export only the one of this film.")
    return chosen[0] if chosen else Timeline()


def entries(timeline: Timeline, clock: FrameClock | None, prefer_cuts: bool) -> list[Entry]:
    """List the markers, or the clips if there is no marker. A shot list prefers the clips."""
    clips = sorted(timeline.clips, key=attrgetter("start"))
    own = _clips_of_the_film(clips, timeline.length, clock) if clock and clips else []
    wants_cuts = prefer_cuts and len(clips) > 1
    if not wants_cuts:
        _report_trimmed(timeline)
    if timeline.markers and not wants_cuts:
        markers = _in_the_film(timeline.markers, own) if own else timeline.markers
        return [Entry(m.place, _text(m.start), "", m.title, "edit") for m in _distinct(markers)]
    if own:
        clips = sorted(map(_moved_to_source, own), key=attrgetter("start"))
    return [Entry(c.place, _text(c.start), _text(c.end), c.title, "edit") for c in clips]


def _clips_of_the_film(clips: list[Clip], timeline_length: float, clock: FrameClock) -> list[Clip]:
    """The clips that were cut from the film, or none if the timeline's own times apply."""
    film_length = float(clock.edit_frame(clock.frame_count) / clock.video.frame_rate)
    timeline_misfit = abs(timeline_length - film_length)
    may_be_render = timeline_misfit <= SAME_LENGTH_SECONDS
    lengths = {clip.source.name: clip.source.length for clip in clips if clip.source}
    if list(lengths.values()) == [None]:
        # The only file is the film, unless that can be the render. Then its use tells its length.
        last_used = max(_moved_to_source(clip).end for clip in clips if clip.source)
        lengths = dict.fromkeys(lengths, last_used if may_be_render else film_length)
    misfits = {name: abs(length - film_length) for name, length in lengths.items() if length}
    fitting = [name for name, misfit in misfits.items() if misfit <= SAME_LENGTH_SECONDS]
    if len(fitting) != 1:
        if not may_be_render:
            log.warning(
                f"The timeline lasts {timeline_length:.1f} s and the film {film_length:.1f} s. "
                "They are taken to start together."
            )
        return []
    own = [clip for clip in clips if clip.source and clip.source.name == fitting[0]]
    moved = [c for c in own if abs(_moved_to_source(c).start - c.start) > SAME_TIME_SECONDS]
    if may_be_render and not moved:
        return []
    lead_of_source = timeline_misfit - misfits[fitting[0]]
    if abs(lead_of_source) < SAME_TIME_SECONDS and moved:
        raise FormatError(
            f"{moved[0].place}: this clip was moved, and the film may be the timeline's source or "
            "its render, since both are as long. Export the markers alone, as a list."
        )
    return own if lead_of_source > 0 else []


def _moved_to_source(clip: Clip) -> Clip:
    assert clip.source
    return clip._replace(start=clip.source.start, end=clip.source.start + clip.end - clip.start)


def _in_the_film(markers: list[Marker], clips: list[Clip]) -> list[Marker]:
    """Follow each marker to the frame of the film that lies under it."""
    starts, found = [clip.start for clip in clips], []
    for marker in markers:
        time = marker.start + SAME_TIME_SECONDS
        clip = clips[bisect_right(starts, time) - 1]
        if not clip.start <= time < clip.end:
            raise FormatError(
                f"{marker.place}: this marker is not over a clip of the film. "
                "Move it, or give the film that was rendered from the timeline."
            )
        shift = _moved_to_source(clip).start - clip.start
        found.append(marker._replace(start=marker.start + shift))
    return found


def _distinct(markers: list[Marker]) -> list[Marker]:
    """Editors repeat a clip's markers on its sound. The first title of a time is kept."""
    kept: list[Marker] = []
    for marker in sorted(markers, key=lambda marker: round(marker.start, 6)):
        if not kept or marker.start - kept[-1].start > SAME_TIME_SECONDS:
            kept.append(marker)
        elif not kept[-1].title:
            kept[-1] = marker
    return kept


def _report_trimmed(timeline: Timeline) -> None:
    """Both halves of a split clip list all its markers, so most of these are shown elsewhere."""
    shown = {marker.title for marker in timeline.markers}
    if lost := [marker for marker in timeline.trimmed if marker.title not in shown]:
        log.warning(
            f"The marker {lost[0].title!r} ({lost[0].place}) is left out, with any other that is "
            "on a part of a clip which the timeline does not show."
        )


def _text(time: float) -> str:
    return f"{'-' * (time < -SAME_TIME_SECONDS)}{format_time(abs(time))}"
