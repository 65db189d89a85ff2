"""The cheap steps of a summary: from all of a film's stills to those worth a network's time."""

import heapq
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from scipy.fft import dctn

from scenecol import progress
from scenecol.media import quality
from scenecol.media.keyframes import bar_free_box, clean_frames
from scenecol.media.reel import Reel
from scenecol.shots.fades import MAX_BLANK_CONTRAST
from scenecol.summary.frames.motion import Motion
from scenecol.timeline.values import Shot

MIN_SHARPNESS = 0.1
# A frame looks black, even if it has a line of text, when it is this dim or so little is lit.
MAX_DARK_MEAN = 18
LIT_LEVEL = 32
MIN_LIT_SHARE = 0.1
HASH_SIDE = 8
HASH_BITS = HASH_SIDE**2
# Two stills whose hashes differ in no more than this many bits show the same picture.
UNCHANGED_BITS = 10
# A still whose picture is changing by this many levels has half the merit of a steady one.
RESTLESS_LEVELS = 15
# The frames this near to a shot's ends may hold the tail of a transition, and lose some merit.
EDGE_FRAMES = 3
EDGE_PENALTY = 0.25
# Reaching a frame this far past a sync frame is slow, and it loses some merit too.
FAR_FRAMES = 50
FAR_PENALTY = 0.15


@dataclass(frozen=True, slots=True)
class Candidate:
    """A still that is not blank.

    Attributes:
        merit: high for one that is sharp, steady and quick to decode.
        hash: its perceptual hash.
        is_clear: whether it is neither blurred nor part of a transition.
    """

    frame: int
    shot: int
    merit: float
    hash: int
    is_clear: bool
    is_dark: bool


def find_candidates(reel: Reel, shots: Sequence[Shot], limit: int) -> list[Candidate]:
    """The best still of each run in which the picture stays the same, in the film's order.

    If there are more than `limit` runs, only the largest changes start one.
    """
    stills = _usable(list(_rate_stills(reel, shots)))
    if not stills:
        return []
    changes = {}  # By the index of each still that starts a run.
    run_start = stills[0]
    for index, still in enumerate(stills):
        change = (run_start.hash ^ still.hash).bit_count()
        if still.shot != run_start.shot:
            change += HASH_BITS  # A new shot outranks any change within one.
        if change > UNCHANGED_BITS:
            changes[index] = change
            run_start = still
    starts = sorted(heapq.nlargest(limit - 1, changes, key=changes.__getitem__))
    runs = [stills[first:stop] for first, stop in pairwise([0, *starts, len(stills)])]
    return [max(run, key=lambda still: still.merit) for run in runs]


def _usable(stills: list[Candidate]) -> list[Candidate]:
    """Leave out the unclear stills unless all are, and the dark ones unless half or more are."""
    clear = [still for still in stills if still.is_clear]
    lit = [still for still in clear if not still.is_dark]
    if len(lit) > len(clear) / 2:
        return lit
    return clear or stills


def _rate_stills(reel: Reel, shots: Sequence[Shot]) -> Iterator[Candidate]:
    """Measure each still that lies outside the detected transitions and is not blank."""
    box = bar_free_box(reel)
    motion = Motion(reel)
    stills = reel.stills.numbers
    frames_to_decode = stills - reel.film.sync_frame_before(stills)
    with progress.task("Sifting frames", len(stills)) as advance:
        for shot, (first, stop) in enumerate(clean_frames(shots).tolist()):
            in_shot = slice(*stills.searchsorted([first, stop]))
            frames = stills[in_shot].tolist()
            mixed = motion.mixed_frames(frames, shots[shot].duration)
            for frame, cost in zip(frames, frames_to_decode[in_shot].tolist(), strict=True):
                advance(1)
                grey = quality.small_grey(reel.still(frame).crop(box))
                if grey[quality.FOCUS].std() < MAX_BLANK_CONTRAST:
                    continue
                sharpness = quality.sharpness(grey)
                merit = sharpness / (1 + motion.change(frame, first, stop) / RESTLESS_LEVELS)
                merit *= 1 - FAR_PENALTY * min(cost / FAR_FRAMES, 1)
                if not first + EDGE_FRAMES <= frame < stop - EDGE_FRAMES:
                    merit *= 1 - EDGE_PENALTY
                is_clear = sharpness >= MIN_SHARPNESS and frame not in mixed
                yield Candidate(
                    frame, shot, merit, _perceptual_hash(grey), is_clear, _is_dark(grey)
                )


def _perceptual_hash(grey: np.ndarray) -> int:
    """HASH_BITS bits: which of the picture's lowest frequencies are above their median."""
    focus = (grey - grey[quality.FOCUS].mean()) * quality.FOCUS
    lowest = dctn(focus)[:HASH_SIDE, :HASH_SIDE]
    return int.from_bytes(np.packbits(lowest > np.median(lowest)).tobytes())


def _is_dark(grey: np.ndarray) -> bool:
    lit_share = (grey[quality.FOCUS] > LIT_LEVEL).mean()
    return bool(grey.mean() < MAX_DARK_MEAN or lit_share < MIN_LIT_SHARE)
