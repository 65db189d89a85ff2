"""Measure how much of a stored film another film shows, from their thumbnails."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from scenecol import progress
from scenecol.library.versions.stills import Stills
from scenecol.timeline.material import KEYFRAMES_PER_SHOT
from scenecol.timeline.segmentation import Segmentation

# A distance is a mean squared difference, as a share of the two pictures' own contrast.
ALIKE_DISTANCE = 0.15  # This allows for frames up to half a second apart.
CLOSE_DISTANCE = 0.05  # This allows for neighbouring frames.
# In levels squared. Flatter pictures, such as black ones, are found in any film.
MIN_CONTRAST = 25.0
# Two encodes of a film do not take their keyframes from quite the same frames.
NEARLY_ALL = 0.9
SLACK_SECONDS = 0.5
# A still shows a keyframe's very moment if it is this much nearer than the shot's other keyframes.
SAME_MOMENT_RATIO = 0.25
# Of the shots that look alike, this share must show the very same moments.
SAME_RECORDING_SHARE = 1 / 3
# Two films that share this much are edits of the same footage. A series' titles are less.
SAME_FOOTAGE_SHARE = 0.5
PAIRS_AT_ONCE = 2**22

Mask = NDArray[np.bool_]


@dataclass(frozen=True)
class Overlap:
    """How much of an old film a new one shows.

    Attributes:
        delays: (old shots,) the seconds by which each old shot comes later in the new film.
        shared: the share of the shorter film that both show, in any order.
        kept: the share of the old film whose shots the new one has in their place.
    """

    old: Segmentation
    new: Segmentation
    delays: NDArray[np.float64]
    shared: float
    kept: float

    @property
    def is_same_footage(self) -> bool:
        return self.shared >= SAME_FOOTAGE_SHARE

    @property
    def moved_cuts(self) -> NDArray[np.float64]:
        """(old shots - 1,) the seconds at which the old film's cuts lie in the new film."""
        return self.old.shot_times[1:-1] + self.delays[1:]

    @property
    def has_same_cuts(self) -> bool:
        if len(self.old.shots) != len(self.new.shots):
            return False
        return np.allclose(self.moved_cuts, self.new.shot_times[1:-1], rtol=0, atol=SLACK_SECONDS)


def find_overlap(old: Stills, new: Stills) -> Overlap:
    """`old` must be a film's keyframes. Footage may have been added to `new`, anywhere."""
    shots = old.timeline.shots
    new_starts = np.array(new.timeline.shot_times[:-1])
    shot_start_of_still = new_starts[new_starts.searchsorted(new.times, "right") - 1]
    max_delay = max(new.timeline.duration - old.timeline.duration, 0) + SLACK_SECONDS

    is_found = np.zeros((len(shots), KEYFRAMES_PER_SHOT), bool)
    nearest = np.zeros((len(shots), KEYFRAMES_PER_SHOT), np.intp)
    is_kept = np.zeros(len(shots), bool)
    delays = np.zeros(len(shots))
    delay = 0.0
    for index, (is_alike, nearest_stills) in enumerate(_compare_by_shot(old, new)):
        shot = shots[index]
        is_found[index] = is_alike.any(axis=1)
        nearest[index] = nearest_stills
        shows_shot = is_alike.any(axis=0)
        # A shot that keeps its own cut may come later. The likeliest delay is nearest the last one.
        options = shot_start_of_still[shows_shot] - shot.start
        options = options[(options > -SLACK_SECONDS) & (options < max_delay)]
        if len(options):
            delay = options[np.abs(options - delay).argmin()]
        delays[index] = delay
        # A shot that has lost its cut is kept if it is shown within its own span.
        times = new.times[shows_shot] - delay
        is_in_span = (times >= shot.start) & (times < shot.end)
        is_kept[index] = len(options) > 0 or is_in_span.any()

    is_found_in_detail = is_found & _by_shot(old.contrast > MIN_CONTRAST)
    evidence = is_found_in_detail if is_found_in_detail.any() else is_found
    if not _is_same_recording(old, new, nearest, evidence):
        return Overlap(old.timeline, new.timeline, delays, shared=0, kept=0)
    lengths = np.diff(old.timeline.shot_times)
    shared_seconds = np.dot(lengths, is_found_in_detail.mean(axis=1))
    shared = shared_seconds / min(old.timeline.duration, new.timeline.duration)
    kept = lengths[is_kept].sum() / old.timeline.duration
    return Overlap(old.timeline, new.timeline, delays, shared, kept)


def are_same_shots(old: Stills, new: Stills) -> bool:
    """Whether two sets of keyframes, taken from the same spans, show the same recording."""
    differences = np.square(old.levels - new.levels).mean(axis=1)
    distances = differences / (old.contrast + new.contrast + MIN_CONTRAST)
    is_close = _by_shot(distances < CLOSE_DISTANCE)
    if is_close.any(axis=1).mean() < NEARLY_ALL:
        return False
    counterparts = _by_shot(np.arange(len(new.levels)))
    return _is_same_recording(old, new, counterparts, is_close)


def _compare_by_shot(old: Stills, new: Stills) -> Iterator[tuple[Mask, NDArray[np.intp]]]:
    """Compare every old keyframe with every new still, and yield two arrays for each old shot.

    The first is (keyframes, new stills), true where the two look alike. The second is
    (keyframes,), the index of the nearest new still.
    """
    old_power = np.square(old.levels).mean(axis=1)
    new_power = np.square(new.levels).mean(axis=1)
    shots_at_once = max(PAIRS_AT_ONCE // (KEYFRAMES_PER_SHOT * len(new.levels)), 1)
    step = KEYFRAMES_PER_SHOT * shots_at_once
    with progress.task("Comparing films", len(old.levels)) as advance:
        for start in range(0, len(old.levels), step):
            rows = slice(start, start + step)
            # The squared difference is expanded, so that one matrix product compares many pairs.
            products = old.levels[rows] @ new.levels.T / new.levels.shape[1]
            differences = old_power[rows, None] + new_power - 2 * products
            contrast = old.contrast[rows, None] + new.contrast + MIN_CONTRAST
            is_alike = differences < ALIKE_DISTANCE * contrast
            nearest = differences.argmin(axis=1)
            yield from zip(_by_shot(is_alike), _by_shot(nearest), strict=True)
            advance(len(is_alike))


def _is_same_recording(old: Stills, new: Stills, matches: NDArray[np.intp], is_alike: Mask) -> bool:
    """Whether enough of the shots that look alike have the very same picture or movement.

    Looking alike is not enough, because all the recordings of a fixed camera do.

    Args:
        matches: (old shots, keyframes), the index of the new still that matches each keyframe.
        is_alike: (old shots, keyframes), true for a keyframe that looks like a new still.
    """
    new_pictures = {still.tobytes() for still in new.levels}
    is_equal = np.array([keyframe.tobytes() in new_pictures for keyframe in old.levels])

    keyframes = _by_shot(old.levels)
    movement = np.square(keyframes - _next_keyframe(keyframes)).mean(axis=2)
    errors = np.square(keyframes - new.levels[matches]).mean(axis=2)
    worse_errors = np.maximum(errors, _next_keyframe(errors))
    delays = new.times[matches] - _by_shot(old.times)
    keeps_pace = np.abs(delays - _next_keyframe(delays)) <= 2 * SLACK_SECONDS
    moves_alike = keeps_pace & (worse_errors < SAME_MOMENT_RATIO * movement)

    is_shot_alike = is_alike.any(axis=1)
    is_certain = is_shot_alike & (_by_shot(is_equal) | moves_alike).any(axis=1)
    # The new film may be a short part of the old one.
    possible = min(is_shot_alike.sum(), len(new.timeline.shots))
    return bool(possible > 0 and is_certain.sum() >= SAME_RECORDING_SHARE * possible)


def _by_shot(values: NDArray[Any]) -> NDArray[Any]:
    """Reshape (keyframes, ...) to (shots, KEYFRAMES_PER_SHOT, ...)."""
    return values.reshape(-1, KEYFRAMES_PER_SHOT, *values.shape[1:])


def _next_keyframe(by_shot: NDArray[Any]) -> NDArray[Any]:
    """Give each keyframe the value of the next in its shot, and the last that of the first."""
    return np.roll(by_shot, -1, axis=1)
