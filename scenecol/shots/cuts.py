"""Find the exact frame of each cut that a detector saw between two samples."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from scenecol.media.reel import Reel
from scenecol.shots.thumbnails import mean_change
from scenecol.timeline.values import Transition

# Two decoded frames: one of the old shot, and a later one of the new.
Gap = tuple[int, int]

# A step with this share of the whole change is a cut. With less, the change may be a quick mix.
MIN_CUT_SHARE = 0.75
# A mix leads straight from one shot to the other, so its steps sum to little more than the whole.
MAX_MIX_DETOUR = 1.2
# A step belongs to a mix if it has this share of the largest step.
MIN_MIX_STEP_SHARE = 0.25


class _Changes(NamedTuple):
    """How the picture changes over a gap, in levels. `steps[i]` leads on from `frames[i]`."""

    frames: np.ndarray
    steps: np.ndarray
    whole: float


def locate_cuts(reel: Reel, gaps: Sequence[Gap]) -> list[Transition]:
    """Return the cut in each gap, or the dissolve if it turns out to be a very short one.

    The frames that the reel skipped at each gap's largest step are decoded first.
    """
    skipped: list[int] = []
    for gap in gaps:
        frames, steps, _ = _changes(reel, gap)
        largest = steps.argmax()
        skipped += range(frames[largest] + 1, frames[largest + 1])
    reel.fetch(skipped)
    return [_transition(_changes(reel, gap)) for gap in gaps]


def _changes(reel: Reel, gap: Gap) -> _Changes:
    before, after = gap
    frames = np.array([frame for frame in range(before, after + 1) if frame in reel.thumbnails])
    pictures = reel.pictures(frames).astype(np.int16)
    steps = mean_change(pictures[:-1], pictures[1:])
    whole = float(mean_change(pictures[0], pictures[-1]))
    return _Changes(frames, steps, whole)


def _transition(changes: _Changes) -> Transition:
    frames, steps, whole = changes
    is_gradual = steps.max() < MIN_CUT_SHARE * whole
    is_straight = steps.sum() < MAX_MIX_DETOUR * whole
    if is_gradual and is_straight:
        mixing = np.flatnonzero(steps > MIN_MIX_STEP_SHARE * steps.max())
        start_frame = int(frames[mixing[0]]) + 1
        end_frame = int(frames[mixing[-1] + 1])
        if start_frame < end_frame:
            return Transition("dissolve", start_frame, end_frame)
    return Transition.cut(int(frames[steps.argmax() + 1]))
