"""Choose each shot's keyframes from the stills of a pass."""

from collections.abc import Sequence

import numpy as np

from scenecol.media.pictures import inside_bars, to_jpeg
from scenecol.media.reel import Reel
from scenecol.timeline.material import KEYFRAMES_PER_SHOT
from scenecol.timeline.values import Shot

BAR_SAMPLES = 24


def clean_frames(shots: Sequence[Shot]) -> np.ndarray:
    """(shots, 2): each shot's first and stop frame, less its transitions where any is left."""
    spans = np.array([(shot.start_frame, shot.end_frame) for shot in shots])
    clean = spans.copy()
    for index, shot in enumerate(shots):
        if index and shot.transition:
            clean[index - 1, 1] = shot.transition.start_frame
            clean[index, 0] = shot.transition.end_frame
    return np.where(clean[:, :1] < clean[:, 1:], clean, spans)


def bar_free_box(reel: Reel) -> tuple[int, int, int, int]:
    """The part of the stills that is not black bars, judged over the whole film."""
    stills = reel.stills.numbers
    samples = np.unique(stills[np.linspace(0, len(stills) - 1, BAR_SAMPLES).astype(int)])
    return inside_bars([np.asarray(reel.still(number).convert("L")) for number in samples])


class ReelKeyframes:
    """The stills nearest to a quarter, a half and three quarters of each shot."""

    def __init__(self, reel: Reel, shots: Sequence[Shot]) -> None:
        first, stop = clean_frames(shots).T
        stills = reel.stills.numbers
        has_none = stills.searchsorted(first) == stills.searchsorted(stop)
        reel.fetch(((first + stop) // 2)[has_none], stills=True)

        stills = reel.stills.numbers
        shares = np.arange(1, KEYFRAMES_PER_SHOT + 1) / (KEYFRAMES_PER_SHOT + 1)
        targets = first[:, None] + shares * (stop - first)[:, None]
        nearest = ((stills[:-1] + stills[1:]) / 2).searchsorted(targets)
        lowest, past = stills.searchsorted(np.stack([first, stop])[..., None])
        self.frames = stills[nearest.clip(lowest, (past - 1).clip(0))]
        self._reel, self._box = reel, bar_free_box(reel)

    def jpeg(self, shot: int, position: int) -> bytes:
        number = self.frames[shot, position]
        if self._box[:2] == (0, 0):
            return self._reel.stills[number]
        return to_jpeg(self._reel.still(number).crop(self._box))
