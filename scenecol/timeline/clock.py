"""Convert between a film's frames, a player's seconds and an editor's timecode."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import NDArray

from scenecol.errors import FormatError
from scenecol.timeline.segmentation import Segmentation
from scenecol.timeline.timecode import DROP_FRAME_SKIPS, TIMECODE, format_timecode, parse_timecode
from scenecol.timeline.values import VideoFormat

# A time that was rounded to a millisecond may lie this far before its frame.
ROUNDING_SECONDS = 0.0006
STEADY_WITHIN_FRAMES = 1.5
# Premiere's and Final Cut's timelines start at hour 0, Resolve's at 1, and broadcasters' at 10.
TIMELINE_HOURS = (0, 1, 10)
# A film whose own timecode starts this little before the hour was rendered with its leader.
LEADER_SECONDS = 300


@dataclass(frozen=True)
class FrameClock:
    """A film's clock. `times` has each frame's start, then the film's end.

    Editors lay a film on a constant rate. Their frames are the film's own unless its rate varies.
    """

    video: VideoFormat
    times: NDArray[np.float64]

    @classmethod
    def of(cls, timeline: Segmentation) -> Self:
        """Without the film at hand: exact at cuts, and evenly spread inside each shot."""
        first = timeline.shots[0]
        frames = [0, *(shot.end_frame for shot in timeline.shots)]
        lead_in = max(0.0, first.end - first.end_frame / timeline.video.frame_rate)
        seconds = [lead_in, *(shot.end for shot in timeline.shots)]
        return cls(timeline.video, np.interp(np.arange(frames[-1] + 1), frames, seconds))

    @property
    def duration(self) -> float:
        return float(self.times[-1])

    @property
    def frame_count(self) -> int:
        return len(self.times) - 1

    def seconds(self, frame: int) -> float:
        """When a frame starts. Past the film's end, the clock runs on at the nominal rate."""
        known = min(frame, self.frame_count)
        beyond = (frame - known) / self.video.frame_rate
        return round(float(self.times[known]) + beyond, 6) if frame else 0.0

    def frame_at(self, seconds: float) -> int:
        """The frame on screen at that time."""
        frame = int(self.times.searchsorted(seconds + ROUNDING_SECONDS, "right")) - 1
        return min(max(frame, 0), self.frame_count - 1)

    def nearest_frame(self, seconds: float) -> int:
        after = min(max(1, int(np.searchsorted(self.times, seconds))), self.frame_count)
        return after - int(seconds - self.times[after - 1] < self.times[after] - seconds)

    @cached_property
    def steady(self) -> bool:
        drift = self.times * float(self.video.frame_rate) - np.arange(len(self.times))
        return bool(np.ptp(drift) < STEADY_WITHIN_FRAMES)

    def edit_frame(self, frame: int) -> int:
        return frame if self.steady else round(self.seconds(frame) * self.video.frame_rate)

    def edit_seconds(self, edit_frame: int) -> float:
        if self.steady:
            return self.seconds(edit_frame)
        return float(edit_frame / self.video.frame_rate)

    @cached_property
    def origin(self) -> int:
        """The source's own timecode at its first frame, as a count of frames."""
        try:
            return parse_timecode(self.video.timecode or "00:00:00:00", self.video.frame_rate)
        except FormatError:  # a tag that does not fit the film's rate labels nothing
            return 0

    @property
    def drop_frame(self) -> bool:
        """Follow the source's timecode; without one, drop labels at the rates that can."""
        return self.video.frame_rate in DROP_FRAME_SKIPS and ";" in (self.video.timecode or ";")

    def timecode(self, frame: int) -> str:
        count = self.origin + self.edit_frame(frame)
        return format_timecode(count, self.video.frame_rate, self.drop_frame)

    def on_timeline(self, first_timecode: str) -> Self:
        """Count timecode from the start of the editor's timeline that a list was made on.

        Lists of markers do not state that start. It is taken to be the last of the usual ones, or
        the film's own, that comes before the list's first timecode.
        """
        rate = self.video.frame_rate
        mark = ";" if ";" in first_timecode else ":"
        first = parse_timecode(first_timecode, rate)
        hours = [f"{hour:02}:00:00{mark}00" for hour in TIMELINE_HOURS]
        start = [hour for hour in hours if parse_timecode(hour, rate) <= first][-1]
        day = parse_timecode(f"24:00:00{mark}00", rate)
        after_own_start = (first - self.origin) % day
        after_hour = first - parse_timecode(start, rate)
        if self.origin and after_own_start <= after_hour + LEADER_SECONDS * rate:
            return self
        return replace(self, video=replace(self.video, timecode=start))

    def timecode_seconds(self, text: str) -> float:
        rate, drop = self.video.frame_rate, ";" in (self.video.timecode or "")
        count = parse_timecode(text, rate, drop) - self.origin
        if count < 0:
            last_second = parse_timecode("23:59:59:00", rate, drop)
            count += last_second + round(rate)  # the source's timecode may run past midnight
            if count > self.edit_frame(self.frame_count):
                raise FormatError(
                    f"{text} is before the film's first frame, {self.video.timecode}. "
                    "Count timecode from there."
                )
        return self.edit_seconds(count)


def is_timecode(text: str) -> bool:
    return TIMECODE.fullmatch(text) is not None
