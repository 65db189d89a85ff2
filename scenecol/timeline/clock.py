"""A film's one clock, which converts between its frames and a player's seconds."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import NDArray

from scenecol.timeline.segmentation import Segmentation
from scenecol.timeline.values import TIME_DECIMALS, VideoFormat

# A time that was rounded to a millisecond may lie this far before its frame.
ROUNDING_SECONDS = 0.0006
# A film's rate counts as constant while its frames stray less than this from the nominal rate.
STEADY_WITHIN_FRAMES = 1.5


@dataclass(frozen=True)
class FrameClock:
    """When each frame is shown. `times` is (frames + 1,): their starts, then the film's end."""

    video: VideoFormat
    times: NDArray[np.float64]

    @classmethod
    def of(cls, result: Segmentation) -> Self:
        """Rebuild a clock without the film: exact at cuts, and evenly spread inside each shot."""
        first = result.shots[0]
        # The first shot starts at 0 s even where the picture starts later than the sound.
        picture_start = max(0.0, first.end - first.end_frame / result.video.frame_rate)
        frames = [0, *(shot.end_frame for shot in result.shots)]
        seconds = [picture_start, *(shot.end for shot in result.shots)]
        return cls(result.video, np.interp(np.arange(frames[-1] + 1), frames, seconds))

    @property
    def duration(self) -> float:
        return float(self.times[-1])

    @property
    def frame_count(self) -> int:
        return len(self.times) - 1

    @cached_property
    def steady(self) -> bool:
        """Whether the frames come at a constant rate."""
        drift_frames = self.times * float(self.video.frame_rate) - np.arange(len(self.times))
        return bool(np.ptp(drift_frames) < STEADY_WITHIN_FRAMES)

    def seconds(self, frame: int) -> float:
        """When a frame starts. The first starts at 0 s, and those past the end keep to the rate."""
        if frame == 0:
            return 0.0
        known = min(frame, self.frame_count)
        beyond_seconds = (frame - known) / self.video.frame_rate
        return round(float(self.times[known]) + beyond_seconds, TIME_DECIMALS)

    def frame_at(self, seconds: float) -> int:
        """The frame on screen at that time."""
        frame = int(self.times.searchsorted(seconds + ROUNDING_SECONDS, "right")) - 1
        return min(max(frame, 0), self.frame_count - 1)

    def nearest_frame(self, seconds: float) -> int:
        """The frame whose start is nearest, or `frame_count` if the film's end is nearer."""
        after = int(self.times.searchsorted(seconds))
        after = min(max(after, 1), self.frame_count)
        before = after - 1
        return before if seconds - self.times[before] < self.times[after] - seconds else after
