"""What detectors do last: find the exact frame of each cut, and join the halves of fades."""

from collections.abc import Sequence

import numpy as np

from scenecol.media.reel import Reel
from scenecol.timeline.values import Transition

# A step with this share of the whole change is a cut; with less, the change may be a quick mix.
CUT_SHARE = 0.75
# In a mix, the frames between lie on a straight line from one shot to the other.
MAX_DETOUR = 1.2
BLANK_SPREAD = 4.0
# A title on black has little spread too, but some of its pixels stand out by this many levels.
INK_LEVEL, INK_SHARE = 12, 0.02
MAX_BLANK_SECONDS = 4.0
FADE_RISE = 1.02
MIN_SLOPE_SECONDS, LIT_SPREAD, SAME_VIEW = 0.2, 12.0, 0.6


def locate_cuts(reel: Reel, gaps: Sequence[tuple[int, int]]) -> list[Transition]:
    """Each gap is a frame of the old shot and a later one of the new. Decodes more if need be."""

    def open_frames(frames: np.ndarray, steps: np.ndarray) -> range:
        largest = steps.argmax()
        return range(frames[largest] + 1, frames[largest + 1])

    reel.fetch(frame for gap in gaps for frame in open_frames(*_steps(reel, *gap)[:2]))
    transitions = []
    for gap in gaps:
        frames, steps, whole = _steps(reel, *gap)
        if steps.max() < CUT_SHARE * whole and steps.sum() < MAX_DETOUR * whole:
            moving = np.flatnonzero(steps > 0.25 * steps.max())
            first, stop = int(frames[moving[0]]) + 1, int(frames[moving[-1] + 1])
            if first < stop:
                transitions.append(Transition("dissolve", first, stop))
                continue
        transitions.append(Transition.cut(int(frames[steps.argmax() + 1])))
    return transitions


def _steps(reel: Reel, before: int, after: int) -> tuple[np.ndarray, np.ndarray, float]:
    """The decoded frames of a gap, the change from each to the next, and from end to end."""
    frames = np.array([frame for frame in range(before, after + 1) if frame in reel.thumbnails])
    pictures = reel.pictures(frames).astype(np.int16)
    steps = np.abs(np.diff(pictures, axis=0)).mean(axis=(1, 2, 3))
    return frames, steps, float(np.abs(pictures[-1] - pictures[0]).mean())


def _middles(pictures: np.ndarray) -> np.ndarray:
    """The part of each thumbnail that bars and logos spare, in grey."""
    height, width = pictures.shape[1:3]
    return pictures[:, height // 5 : -height // 5, width // 6 : -width // 6, 1]


def is_blank(pictures: np.ndarray) -> np.ndarray:
    """Which thumbnails show one even tone."""
    middle = _middles(pictures)
    ink = np.abs(middle - np.median(middle, axis=(1, 2), keepdims=True)) > INK_LEVEL
    return (middle.std(axis=(1, 2)) < BLANK_SPREAD) & (ink.mean(axis=(1, 2)) < INK_SHARE)


def add_plain_fades(reel: Reel, frames: np.ndarray, found: list[Transition]) -> list[Transition]:
    """Add the fades that contrast alone shows: it sinks to a blank, stays a while, and rises.

    Each takes the place of what was found inside it.
    """
    contrast, blank = np.zeros(len(frames)), np.zeros(len(frames), bool)
    for block in (slice(first, first + 1024) for first in range(0, len(frames), 1024)):
        pictures = reel.pictures(frames[block])
        contrast[block] = _middles(pictures).std(axis=(1, 2), dtype=np.float32)
        if (dull := contrast[block] < BLANK_SPREAD).any():
            blank[block][dull] = is_blank(pictures[dull])
    seconds = reel.film.times[frames]
    for first, stop in np.flatnonzero(np.diff(blank, prepend=False, append=False)).reshape(-1, 2):
        if first == 0 or stop == len(frames) or seconds[stop] - seconds[first] > MAX_BLANK_SECONDS:
            continue
        before, after = first - _rise(contrast[first::-1]), stop - 1 + _rise(contrast[stop - 1 :])
        slope_seconds = min(seconds[first] - seconds[before], seconds[after] - seconds[stop - 1])
        if slope_seconds < MIN_SLOPE_SECONDS or contrast[[before, after]].min() < LIT_SPREAD:
            continue
        # In a fade each view only dims. A pan across a dark wall loses its contrast too.
        slopes = [before, (before + first) // 2, after, (after + stop) // 2]
        likeness = np.corrcoef(_middles(reel.pictures(frames[slopes])).reshape(4, -1))
        if min(likeness[0, 1], likeness[2, 3]) > SAME_VIEW:
            fade = Transition("fade", int(frames[before]) + 1, int(frames[after]))
            found = [t for t in found if not fade.start_frame < t.middle_frame < fade.end_frame]
            if not any(t.start_frame < fade.middle_frame < t.end_frame for t in found):
                found.append(fade)
    return sorted(found, key=lambda t: t.middle_frame)


def _rise(contrast: np.ndarray) -> int:
    """For how many samples the contrast climbs from the first."""
    contrast = contrast[:64]
    return int(np.append(contrast[1:] < FADE_RISE * contrast[:-1], True).argmax())


def join_fades(reel: Reel, frames: np.ndarray, found: list[Transition]) -> list[Transition]:
    """A fade out, a pause on black or white and the way back in are one transition.

    A fade at either end of the film leads to no other shot, so it is none.
    """
    times = reel.film.times

    def is_pause(first: int, stop: int) -> bool:
        inside = frames[frames.searchsorted(first) : frames.searchsorted(stop)]
        edge = frames.take([frames.searchsorted(first)], mode="clip")
        return times[stop] - times[first] <= MAX_BLANK_SECONDS and (
            is_blank(reel.pictures(inside if len(inside) else edge)).mean() >= 0.7
        )

    joined: list[Transition] = []
    for transition in found:
        last = joined[-1] if joined else transition
        is_gradual = (last.kind, transition.kind) != ("cut", "cut")
        if joined and is_gradual and is_pause(last.end_frame, transition.start_frame):
            joined[-1] = Transition("fade", last.start_frame, transition.end_frame)
        else:
            joined.append(transition)
    seconds = times[frames]
    dawn = _end_of_rise(reel, frames[seconds <= times[0] + MAX_BLANK_SECONDS], 0)
    dusk = _end_of_rise(reel, frames[seconds >= times[-2] - MAX_BLANK_SECONDS][::-1], len(times))
    return [t for t in joined if t.kind == "cut" or (dawn < t.start_frame and t.end_frame < dusk)]


def _end_of_rise(reel: Reel, frames: np.ndarray, default: int) -> int:
    """The frame at which a fade from a blank first frame is over, if there is such a fade."""
    pictures = reel.pictures(frames)
    if not len(frames) or not (blank := is_blank(pictures))[0]:
        return default
    last_blank = np.append(blank, False).argmin() - 1
    return int(frames[last_blank + _rise(_middles(pictures[last_blank:]).std(axis=(1, 2)))])
