"""Find the exact frame of each cut that a detector saw between two samples."""

from collections.abc import Sequence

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


def locate_cuts(reel: Reel, gaps: Sequence[Gap]) -> list[Transition]:
    """Return the cut in each gap, or the dissolve if it turns out to be a very short one.

    The frames that the reel skipped at each gap's largest step are decoded first.
    """
    skipped: list[int] = []
    for gap in gaps:
        frames, steps = _steps(reel, gap)
        largest = steps.argmax()
        skipped += range(frames[largest] + 1, frames[largest + 1])
    reel.fetch(skipped)
    return [_transition(reel, gap) for gap in gaps]


def _steps(reel: Reel, gap: Gap) -> tuple[list[int], np.ndarray]:
    """The decoded frames of a gap, and the levels by which each differs from the next."""
    before, after = gap
    frames = [frame for frame in range(before, after + 1) if frame in reel.thumbnails]
    pictures = reel.pictures(frames).astype(np.int16)
    return frames, mean_change(pictures[:-1], pictures[1:])


def _transition(reel: Reel, gap: Gap) -> Transition:
    frames, steps = _steps(reel, gap)
    whole = mean_change(*reel.pictures(gap).astype(np.int16))
    if steps.max() < MIN_CUT_SHARE * whole and steps.sum() < MAX_MIX_DETOUR * whole:
        mixing = np.flatnonzero(steps > MIN_MIX_STEP_SHARE * steps.max())
        start_frame = frames[mixing[0]] + 1
        end_frame = frames[mixing[-1] + 1]
        if start_frame < end_frame:
            return Transition("dissolve", start_frame, end_frame)
    return Transition.cut(frames[steps.argmax() + 1])
