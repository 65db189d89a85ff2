"""How the picture moves around a frame, judged from the thumbnails shortly before and after it."""

from functools import partial
from itertools import groupby

import numpy as np
from PIL import Image

from scenecol.media.reel import Reel
from scenecol.shots.thumbnails import mean_change, overshoot

CHANGE_SECONDS = 0.25
# A frame is tested for being a mix of the two that lie this far before and after it.
MIX_SECONDS = (0.2, 0.5, 1.0)
# Those two must differ by this share of the frame's contrast, pixel by pixel or block by block.
MIN_PIXEL_CHANGE = 0.6
MIN_BLOCK_CHANGE = 0.3
BLOCK_PIXELS = 6
# As shares of that difference, a mix is this far from both, and overshoots them by at most this.
MIN_MIX_DISTANCE = 0.12
MAX_MIX_OVERSHOOT = 0.055
# A mix lasts less than half of its shot. That limit is kept within this range.
MIX_LIMIT_SECONDS = (1, 3)


class Motion:
    """Keeps the times of a reel's thumbnails, for the many frames that are asked about."""

    def __init__(self, reel: Reel) -> None:
        self._reel = reel
        self._frames = reel.frames
        self._times = reel.film.times[self._frames]

    def change(self, frame: int, first: int, stop: int) -> float:
        """The levels by which the picture changes just before or after a frame, within its shot."""
        before, now, after = self._around(frame, CHANGE_SECONDS, first, stop)
        return float(max(mean_change(before, now), mean_change(now, after)))

    def mixed_frames(self, frames: list[int], shot_seconds: float) -> set[int]:
        """Those of a shot's frames that lie in a transition which the detector missed.

        Pixels show a mix of still pictures, and blocks show one of moving pictures. To blocks, a
        steady pan looks the same, but it goes on for longer, or for most of its shot.
        """
        pixels_mix = partial(self._is_mix, block_pixels=1, min_change=MIN_PIXEL_CHANGE)
        blocks_mix = partial(self._is_mix, block_pixels=BLOCK_PIXELS, min_change=MIN_BLOCK_CHANGE)
        max_seconds = np.clip(shot_seconds / 2, *MIX_LIMIT_SECONDS)
        times = self._reel.film.times
        mixed = set(filter(pixels_mix, frames))
        for is_mix, group in groupby(frames, blocks_mix):
            run = list(group)
            if is_mix and times[run[-1]] - times[run[0]] < max_seconds:
                mixed.update(run)
        return mixed

    def _is_mix(self, frame: int, block_pixels: int, min_change: float) -> bool:
        """Whether the picture lies partway between an earlier and a later one that differ."""
        frame_count = self._reel.film.frame_count
        for seconds in MIX_SECONDS:
            before, now, after = self._around(frame, seconds, 0, frame_count, block_pixels)
            whole = mean_change(before, after)
            to_nearer_end = min(mean_change(before, now), mean_change(now, after))
            if (
                whole > min_change * now.std()
                and to_nearer_end > MIN_MIX_DISTANCE * whole
                and overshoot(now, before, after) < MAX_MIX_OVERSHOOT * whole
            ):
                return True
        return False

    def _around(
        self, frame: int, seconds: float, first: int, stop: int, block_pixels: int = 1
    ) -> np.ndarray:
        """The thumbnails `seconds` before a frame, at it, and `seconds` after it.

        All lie from frame `first` to before `stop`. Each is averaged over square blocks.
        """
        now = self._reel.film.times[frame]
        indices = self._times.searchsorted([now - seconds, now, now + seconds])
        first_index, stop_index = self._frames.searchsorted([first, stop])
        pictures = self._reel.pictures(self._frames[indices.clip(first_index, stop_index - 1)])
        reduced = [Image.fromarray(picture).reduce(block_pixels) for picture in pictures]
        return np.array(reduced, np.float32)
