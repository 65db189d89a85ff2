"""Fades through a blank picture: find them by their contrast, and join their halves.

Contrast is the standard deviation of the grey levels in the centre of a thumbnail. Throughout,
`frames` holds the ascending frame numbers of a detector's samples.
"""

from collections.abc import Iterator

import numpy as np

from scenecol.media.reel import Reel
from scenecol.shots.thumbnails import GREEN, flattened
from scenecol.support.arrays import true_runs
from scenecol.timeline.values import Transition

MAX_BLANK_CONTRAST = 4.0
# A title on black has little contrast too, but a share of its pixels stand out by many levels.
TITLE_LEVELS = 12
MIN_TITLE_SHARE = 0.02
# The pause between a fade out and a fade in: how long it may last, and how much must be blank.
MAX_PAUSE_SECONDS = 4.0
MIN_PAUSE_BLANK_SHARE = 0.7
# A ramp is one half of a fade. It lasts while each sample has this many times the last's contrast.
MIN_RAMP_GROWTH = 1.02
MAX_RAMP_SAMPLES = 64
MIN_RAMP_SECONDS = 0.2
MIN_SHOT_CONTRAST = 12.0
# In a fade, the view only dims. A pan across a dark wall loses contrast too, but changes the view.
MIN_RAMP_CORRELATION = 0.6
# Thumbnails are read this many at a time, so that memory stays flat.
BLOCK_SAMPLES = 1024


def is_blank(pictures: np.ndarray) -> np.ndarray:
    """(pictures,) bool: which thumbnails show one even tone."""
    greys = _centres(pictures)
    background = np.median(greys, axis=(1, 2), keepdims=True)
    stands_out = np.abs(greys - background) > TITLE_LEVELS
    has_title = stands_out.mean(axis=(1, 2)) >= MIN_TITLE_SHARE
    return (greys.std(axis=(1, 2)) < MAX_BLANK_CONTRAST) & ~has_title


def add_contrast_fades(reel: Reel, frames: np.ndarray, found: list[Transition]) -> list[Transition]:
    """Add the fades that contrast alone shows. Each takes the place of what was found inside it."""
    for fade in _contrast_fades(reel, frames):
        found = [other for other in found if not _encloses(fade, other)]
        if not any(_encloses(other, fade) for other in found):
            found.append(fade)
    return found


def join_fades(reel: Reel, frames: np.ndarray, found: list[Transition]) -> list[Transition]:
    """Sort transitions, and make one of each fade out, pause on a blank and fade in.

    A fade at either end of the film leads to no other shot, so it is dropped.
    """
    joined: list[Transition] = []
    for transition in sorted(found, key=lambda transition: transition.middle_frame):
        if joined and _are_one_fade(reel, frames, joined[-1], transition):
            joined[-1] = Transition("fade", joined[-1].start_frame, transition.end_frame)
        else:
            joined.append(transition)

    times = reel.film.times
    opening = frames[times[frames] <= times[0] + MAX_PAUSE_SECONDS]
    closing = frames[times[frames] >= times[-2] - MAX_PAUSE_SECONDS]
    fade_in_end = _end_of_fade_in(reel, opening, default=0)
    fade_out_start = _end_of_fade_in(reel, closing[::-1], default=len(times))
    return [
        transition
        for transition in joined
        if transition.kind == "cut"
        or (fade_in_end < transition.start_frame and transition.end_frame < fade_out_start)
    ]


def _contrast_fades(reel: Reel, frames: np.ndarray) -> Iterator[Transition]:
    """Find where the contrast sinks to a blank, stays there a while, and rises again."""
    contrast, blank = _measure(reel, frames)
    seconds = reel.film.times[frames]
    for first, stop in true_runs(blank):
        if first == 0 or stop == len(frames) or seconds[stop] - seconds[first] > MAX_PAUSE_SECONDS:
            continue
        last = stop - 1
        before = first - _ramp_length(contrast[first::-1])
        after = last + _ramp_length(contrast[last:])
        ramp_seconds = min(seconds[first] - seconds[before], seconds[after] - seconds[last])
        shot_contrast = min(contrast[before], contrast[after])
        if ramp_seconds < MIN_RAMP_SECONDS or shot_contrast < MIN_SHOT_CONTRAST:
            continue
        half_out = (before + first) // 2
        half_in = (after + stop) // 2
        pictures = reel.pictures(frames[[before, half_out, after, half_in]])
        correlations = np.corrcoef(flattened(_centres(pictures)))
        if min(correlations[0, 1], correlations[2, 3]) > MIN_RAMP_CORRELATION:
            yield Transition("fade", int(frames[before]) + 1, int(frames[after]))


def _measure(reel: Reel, frames: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each sample's contrast, and whether it is blank."""
    contrast = np.zeros(len(frames))
    blank = np.zeros(len(frames), bool)
    for first in range(0, len(frames), BLOCK_SAMPLES):
        block = slice(first, first + BLOCK_SAMPLES)
        pictures = reel.pictures(frames[block])
        contrast[block] = _centres(pictures).std(axis=(1, 2), dtype=np.float32)
        # The full test takes a median, which is slow, so only the few dull pictures get it.
        is_dull = contrast[block] < MAX_BLANK_CONTRAST
        if is_dull.any():
            blank[block][is_dull] = is_blank(pictures[is_dull])
    return contrast, blank


def _are_one_fade(reel: Reel, frames: np.ndarray, earlier: Transition, later: Transition) -> bool:
    """Whether only a short, blank pause parts two transitions, of which one at least is gradual."""
    if earlier.kind == later.kind == "cut":
        return False
    times = reel.film.times
    if times[later.start_frame] - times[earlier.end_frame] > MAX_PAUSE_SECONDS:
        return False
    first, stop = frames.searchsorted([earlier.end_frame, later.start_frame])
    # Where no sample lies between the two, the next one stands for the pause.
    pause = frames[first:stop] if first < stop else frames.take([first], mode="clip")
    return is_blank(reel.pictures(pause)).mean() >= MIN_PAUSE_BLANK_SHARE


def _end_of_fade_in(reel: Reel, frames: np.ndarray, default: int) -> int:
    """The frame at which a fade in is over, or `default` if `frames` does not start blank."""
    pictures = reel.pictures(frames)
    if not len(frames) or not is_blank(pictures[:1]).all():
        return default
    last_blank = _leading_count(is_blank(pictures)) - 1
    contrast = _centres(pictures[last_blank:]).std(axis=(1, 2))
    return int(frames[last_blank + _ramp_length(contrast)])


def _ramp_length(contrast: np.ndarray) -> int:
    """For how many samples after the first the contrast keeps rising."""
    contrast = contrast[:MAX_RAMP_SAMPLES]
    return _leading_count(contrast[1:] >= MIN_RAMP_GROWTH * contrast[:-1])


def _leading_count(mask: np.ndarray) -> int:
    """How many values are True before the first False."""
    return int(np.append(mask, False).argmin())


def _encloses(outer: Transition, inner: Transition) -> bool:
    return outer.start_frame < inner.middle_frame < outer.end_frame


def _centres(pictures: np.ndarray) -> np.ndarray:
    """The grey levels of each thumbnail, without the margins where bars and logos sit."""
    height, width = pictures.shape[1:3]
    return pictures[:, height // 5 : -height // 5, width // 6 : -width // 6, GREEN]
