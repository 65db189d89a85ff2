"""What a reader collects from an editor's timeline: its markers, and its clips of picture.

A timeline is a tree of items, and each item counts its own time. Everything here is in seconds at
the editor's constant rate. A `place`, such as "line 12", names an item in messages.
"""

import math
from dataclasses import dataclass, field
from typing import NamedTuple

from scenecol.errors import FormatError
from scenecol.formats.entries import MAX_ENTRIES

# Two times that are closer than this lie on the same frame, at any rate.
SAME_TIME_SECONDS = 0.0005
# Nested timelines can multiply a small file's items without bound.
MAX_ITEMS = 10 * MAX_ENTRIES
MAX_DEPTH = 50


class Placement(NamedTuple):
    """Where an item lies on the timeline. The defaults are those of the timeline itself.

    Attributes:
        shift: added to a time of the item's own, it gives the time on the timeline.
        start, end: the part of the timeline that shows the item.
        depth: how many items it lies in.
        is_main: it is part of the main picture track, from which alone clips are taken.
        is_retimed: its speed is changed, so that `shift` does not hold.
    """

    shift: float = 0.0
    start: float = 0.0
    end: float = math.inf
    depth: int = 0
    is_main: bool = True
    is_retimed: bool = False

    def child(
        self,
        offset: float,
        in_point: float,
        length: float,
        is_main: bool = True,
        is_retimed: bool = False,
    ) -> "Placement":
        """Place a child that starts at `offset` in this item's time, and `in_point` in its own."""
        start = offset + self.shift
        return Placement(
            shift=start - in_point,
            start=max(start, self.start),
            end=min(start + length, self.end),
            depth=self.depth + 1,
            is_main=self.is_main and is_main,
            is_retimed=self.is_retimed or is_retimed,
        )


class Marker(NamedTuple):
    place: str
    title: str
    start: float
    is_chapter: bool  # Only Final Cut has a kind of marker for chapters.


class MediaReference(NamedTuple):
    """A clip's file. Added to a time of the clip's own, `shift` gives the time in the file."""

    name: str
    shift: float = 0.0
    length: float | None = None


class PictureClip(NamedTuple):
    """A span of the main picture track. A title, or a clip at another speed, has no `media`."""

    place: str
    title: str
    start: float
    end: float
    media: MediaReference | None = None
    start_in_media: float = 0.0

    @property
    def end_in_media(self) -> float:
        return self.start_in_media + self.end - self.start


@dataclass
class Contents:
    """One timeline. Its `trimmed_markers` are on parts of clips that it does not show."""

    clips: list[PictureClip] = field(default_factory=list)
    markers: list[Marker] = field(default_factory=list)
    trimmed_markers: list[Marker] = field(default_factory=list)
    length: float = 0.0
    item_count: int = 0

    def add_item(self, place: str, placement: Placement) -> None:
        """Count an item of any kind towards the limits, and towards the timeline's length."""
        self.item_count += 1
        if self.item_count > MAX_ITEMS or placement.depth > MAX_DEPTH:
            raise FormatError(
                f"{place}: the timeline has over {MAX_ITEMS:,} items or {MAX_DEPTH} levels, "
                "which is the limit. Export a simpler one."
            )
        if placement.start < placement.end < math.inf:
            self.length = max(self.length, placement.end)

    def add_marker(
        self, place: str, title: str, time: float, parent: Placement, is_chapter: bool = False
    ) -> None:
        """Add a marker that lies at `time` in its parent's own time."""
        if parent.is_retimed:
            raise FormatError(
                f"{place}: this marker is in a clip whose speed is changed, so its time is not "
                "certain. Put it on the timeline, or on a clip at normal speed."
            )
        self.add_item(place, parent)
        marker = Marker(place, title, time + parent.shift, is_chapter)
        if parent.start <= marker.start + SAME_TIME_SECONDS < parent.end:
            self.markers.append(marker)
        else:
            self.trimmed_markers.append(marker)

    def add_clip(
        self, place: str, title: str, placement: Placement, media: MediaReference | None
    ) -> None:
        """Add an item that shows a picture, if the main track shows any of it."""
        is_shown = placement.end - placement.start > SAME_TIME_SECONDS
        if not (placement.is_main and is_shown):
            return
        clip = PictureClip(place, title, placement.start, placement.end)
        if media and not placement.is_retimed:
            start_in_media = media.shift + placement.start - placement.shift
            clip = clip._replace(media=media, start_in_media=start_in_media)
        self.clips.append(clip)


def only_timeline(timelines: list[Contents]) -> Contents:
    """A project's export may hold several timelines, of which one at most may have markers."""
    chosen = [timeline for timeline in timelines if timeline.markers] or timelines
    if len(chosen) > 1:
        raise FormatError(f"holds {len(chosen)} timelines. Export only the one of this film.")
    return chosen[0] if chosen else Contents()
