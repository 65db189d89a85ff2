"""A film as a video editor counts it: frames at a constant rate, and timecode."""

from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cached_property
from typing import Self

from scenecol.errors import FormatError
from scenecol.timeline.clock import FrameClock
from scenecol.timeline.timecode import (
    DROP_FRAME_SKIPS,
    format_timecode,
    frames_per_day,
    parse_timecode,
)

# Premiere's and Final Cut's timelines start at hour 0, Resolve's at 1, and broadcasters' at 10.
TIMELINE_HOURS = (0, 1, 10)
# A film whose own timecode starts this little before the hour was rendered with its leader.
LEADER_SECONDS = 300


@dataclass(frozen=True)
class EditorClock:
    """The editor's frames are the film's own, unless the film's rate varies.

    `start_timecode` is the timecode of the film's first frame, if it has one.
    """

    film: FrameClock
    start_timecode: str | None

    @classmethod
    def of(cls, film: FrameClock) -> Self:
        return cls(film, film.video.timecode)

    @property
    def rate(self) -> Fraction:
        return self.film.video.frame_rate

    @property
    def frame_count(self) -> int:
        return self.frame(self.film.frame_count)

    @cached_property
    def origin(self) -> int:
        """The starting timecode as a count of frames. One that the rate rules out is ignored."""
        try:
            return parse_timecode(self.start_timecode or "00:00:00:00", self.rate)
        except FormatError:
            return 0

    @property
    def drop_frame(self) -> bool:
        """Follow the film's timecode. A film without one gets drop-frame where its rate allows."""
        if self.rate not in DROP_FRAME_SKIPS:
            return False
        return not self.start_timecode or ";" in self.start_timecode

    def frame(self, film_frame: int) -> int:
        """The editor's frame at which a frame of the film starts."""
        if self.film.steady:
            return film_frame
        return round(self.film.seconds(film_frame) * self.rate)

    def seconds(self, frame: int) -> float:
        """The time in the film at which one of the editor's frames starts."""
        if self.film.steady:
            return self.film.seconds(frame)
        return float(frame / self.rate)

    def timecode(self, film_frame: int) -> str:
        return format_timecode(self.origin + self.frame(film_frame), self.rate, self.drop_frame)

    def timecode_seconds(self, timecode: str) -> float:
        """The time in the film that has this timecode."""
        drop = ";" in (self.start_timecode or "")
        frame = parse_timecode(timecode, self.rate, drop) - self.origin
        if frame < 0:  # the film's timecode may run past midnight
            frame += frames_per_day(self.rate, drop)
            if frame > self.frame_count:
                raise FormatError(
                    f"{timecode} is before the film's first frame, {self.start_timecode}. "
                    "Count timecode from there."
                )
        return self.seconds(frame)

    def on_timeline(self, first_timecode: str) -> Self:
        """Count timecode from the start of the editor's timeline that a list was made on.

        Lists of markers do not state that start. It is taken to be the last of the usual ones, or
        the film's own, that comes before the list's first timecode.
        """
        first = parse_timecode(first_timecode, self.rate)
        drop = ";" in first_timecode
        separator = ";" if drop else ":"
        usual_starts = [f"{hour:02}:00:00{separator}00" for hour in TIMELINE_HOURS]
        start = max(usual for usual in usual_starts if parse_timecode(usual, self.rate) <= first)
        since_usual_start = first - parse_timecode(start, self.rate)
        since_own_start = (first - self.origin) % frames_per_day(self.rate, drop)
        if self.origin and since_own_start <= since_usual_start + LEADER_SECONDS * self.rate:
            return self
        return replace(self, start_timecode=start)
