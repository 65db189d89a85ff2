"""Choose each shot's keyframes from the stills of a pass."""

from collections.abc import Sequence

import numpy as np

from scenecol.media.pictures import inside_bars, to_jpeg
from scenecol.media.reel import Reel
from scenecol.timeline.material import KEYFRAME_PLACES
from scenecol.timeline.values import Shot

BAR_SAMPLES = 24


def clean_frames(shots: Sequence[Shot]) -> np.ndarray:
    """(shots, 2): each shot's first and stop frame without its transitions.

    A shot that consists of transitions keeps all of its frames.
    """
    whole = np.array([(shot.start_frame, shot.end_frame) for shot in shots])
    clean = whole.copy()
    for index, shot in enumerate(shots):
        if index and shot.transition:
            clean[index - 1, 1] = shot.transition.start_frame
            clean[index, 0] = shot.transition.end_frame
    has_frames = clean[:, 0] < clean[:, 1]
    return np.where(has_frames[:, None], clean, whole)


def bar_free_box(reel: Reel) -> tuple[int, int, int, int]:
    """The part of the stills that is not black bars, judged over the whole film."""
    stills = reel.stills.numbers
    evenly_spaced = np.linspace(0, len(stills) - 1, BAR_SAMPLES).astype(int)
    samples = np.unique(stills[evenly_spaced])
    return inside_bars([np.asarray(reel.still(number).convert("L")) for number in samples])


class ReelKeyframes:
    """The stills nearest to a quarter, a half and three quarters of each shot.

    Attributes:
        frames: (shots, KEYFRAMES_PER_SHOT) their frame numbers.
    """

    def __init__(self, reel: Reel, shots: Sequence[Shot]) -> None:
        first, stop = clean_frames(shots).T
        stills = reel.stills.numbers
        has_no_still = stills.searchsorted(first) == stills.searchsorted(stop)
        middles = (first + stop) // 2
        reel.fetch(middles[has_no_still], stills=True)

        self.frames = _nearest_stills(reel.stills.numbers, first[:, None], stop[:, None])
        self._reel = reel
        self._box = bar_free_box(reel)

    def jpeg(self, shot: int, position: int) -> bytes:
        number = self.frames[shot, position]
        left, top, _, _ = self._box
        if left == top == 0:
            return self._reel.stills[number]
        return to_jpeg(self._reel.still(number).crop(self._box))


def _nearest_stills(stills: np.ndarray, first: np.ndarray, stop: np.ndarray) -> np.ndarray:
    """Choose from the ascending `stills`, inside the shots whose edges are (shots, 1)."""
    targets = first + KEYFRAME_PLACES * (stop - first)
    midpoints = (stills[:-1] + stills[1:]) / 2
    nearest = midpoints.searchsorted(targets)
    first_in_shot = stills.searchsorted(first)
    last_in_shot = (stills.searchsorted(stop) - 1).clip(0)
    return stills[nearest.clip(first_in_shot, last_in_shot)]
