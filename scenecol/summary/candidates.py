"""The cheap steps of a summary: from all of a film's stills to those worth a network's time."""

import heapq
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby, pairwise

import numpy as np
from PIL import Image
from scipy.fft import dctn

from scenecol import progress
from scenecol.media import quality
from scenecol.media.keyframes import bar_free_box, clean_frames
from scenecol.media.reel import Reel
from scenecol.shots.fades import MAX_BLANK_CONTRAST
from scenecol.timeline.values import Shot

MIN_SHARPNESS = 0.1
# A frame looks black, even if it has a line of text, when it is this dim or so little is lit.
DARK_MEAN, LIT_LEVEL, MIN_LIT_SHARE = 18, 32, 0.1
HASH_SIDE = 8
UNCHANGED_BITS = 10
MIX_SECONDS, MAX_MIX_SECONDS = (0.2, 0.5, 1.0), 3
MIX_BLOCK = 6
# A picture that changes by this many levels in a quarter second counts as half as good.
RESTLESS_LEVELS = 15
# The frames this near to a shot's ends may hold the tail of a transition.
EDGE_FRAMES, EDGE_PENALTY = 3, 0.25
# Reaching a frame this far past a keyframe is slow, and counts against it by FAR_PENALTY.
FAR_FRAMES, FAR_PENALTY = 50, 0.15


@dataclass(frozen=True, slots=True, order=True)
class Candidate:
    """A still. `merit` is high for one that is sharp, stable and quick to decode."""

    frame: int
    shot: int
    merit: float
    hash: int


def find_candidates(reel: Reel, shots: Sequence[Shot], limit: int) -> list[Candidate]:
    """The best still of each stretch in which the picture stays the same, in the film's order.

    Past `limit`, only the largest changes start a stretch, and a new shot is the largest.
    """
    stills = _usable_stills(reel, shots)
    changes, start = {}, 0
    for place, still in enumerate(stills):
        change = differing_bits(stills[start], still)
        change += HASH_SIDE**2 * (still.shot != stills[start].shot)
        if change > UNCHANGED_BITS:
            changes[place], start = change, place
    starts = sorted(heapq.nlargest(limit - 1, changes, key=changes.__getitem__))
    stretches = (stills[first:stop] for first, stop in pairwise([0, *starts, len(stills)]))
    return [max(stretch, key=lambda still: still.merit) for stretch in stretches if stretch]


def differing_bits(one: Candidate, other: Candidate) -> int:
    return (one.hash ^ other.hash).bit_count()


def perceptual_hash(grey: np.ndarray) -> int:
    """64 bits: which of the focus's lowest frequencies are above their median."""
    focus = (grey - grey[quality.FOCUS].mean()) * quality.FOCUS
    lowest = dctn(focus)[:HASH_SIDE, :HASH_SIDE]
    return int.from_bytes(np.packbits(lowest > np.median(lowest)).tobytes())


def _usable_stills(reel: Reel, shots: Sequence[Shot]) -> list[Candidate]:
    """Leave out transitions, empty frames and dark ones, unless the film is made of such."""
    box, stills, entries = bar_free_box(reel), reel.stills.numbers, reel.film.sync_frames
    surroundings = _Surroundings(reel)
    lit, dark, vague = list[Candidate](), list[Candidate](), list[Candidate]()
    with progress.task("Sifting frames", len(stills)) as advance:
        for shot, span in enumerate(clean_frames(shots)):
            frames = stills[slice(*stills.searchsorted(span))].tolist()
            mixes = surroundings.mixes(frames, shots[shot].duration)
            for frame in frames:
                advance(1)
                grey = quality.small_grey(reel.still(frame).crop(box))
                if grey[quality.FOCUS].std() < MAX_BLANK_CONTRAST:
                    continue
                sharpness = quality.sharpness(grey)
                past_keyframe = frame - entries[entries.searchsorted(frame, "right") - 1]
                merit = sharpness / (1 + surroundings.change(frame, span) / RESTLESS_LEVELS)
                merit *= 1 - FAR_PENALTY * min(past_keyframe / FAR_FRAMES, 1)
                merit *= 1 - EDGE_PENALTY * (
                    min(frame - span[0], span[1] - 1 - frame) < EDGE_FRAMES
                )
                still = Candidate(frame, shot, float(merit), perceptual_hash(grey))
                if sharpness < MIN_SHARPNESS or frame in mixes:
                    vague.append(still)
                else:
                    (dark if _is_dark(grey) else lit).append(still)
    return (lit if len(lit) > len(dark) else sorted(lit + dark)) or vague


def _is_dark(grey: np.ndarray) -> bool:
    return bool(grey.mean() < DARK_MEAN or (grey[quality.FOCUS] > LIT_LEVEL).mean() < MIN_LIT_SHARE)


class _Surroundings:
    """Compares a frame's thumbnail with those shortly before and after it."""

    def __init__(self, reel: Reel) -> None:
        self._reel, self._frames = reel, reel.frames
        self._times = reel.film.times[self._frames]

    def change(self, frame: int, span: np.ndarray) -> float:
        """Levels by which the picture differs at most, a quarter second away within `span`."""
        before, now, after = self._around(frame, 0.25, span)
        return float(max(np.abs(now - before).mean(), np.abs(after - now).mean()))

    def mixes(self, frames: list[int], shot_seconds: float) -> set[int]:
        """Those of a shot's frames that lie in a transition which the detector missed.

        Pixels show a mix of still pictures, and blocks one of moving pictures. To blocks a steady
        pan looks the same, but it goes on for longer, or for most of its shot.
        """
        times, longest = self._reel.film.times, np.clip(shot_seconds / 2, 1, MAX_MIX_SECONDS)
        found = {frame for frame in frames if self._is_mix(frame, 1, least_change=0.6)}
        for is_mix, group in groupby(
            frames, lambda f: self._is_mix(f, MIX_BLOCK, least_change=0.3)
        ):
            run = list(group)
            if is_mix and times[run[-1]] - times[run[0]] < longest:
                found.update(run)
        return found

    def _is_mix(self, frame: int, block: int, least_change: float) -> bool:
        """Whether the picture is partway between two that differ by this share of its contrast."""
        for seconds in MIX_SECONDS:
            before, now, after = self._around(
                frame, seconds, (0, self._reel.film.frame_count), block
            )
            whole = np.abs(after - before).mean()
            outside = np.abs(now - now.clip(np.minimum(before, after), np.maximum(before, after)))
            nearest = min(np.abs(now - before).mean(), np.abs(now - after).mean())
            is_between = nearest > 0.12 * whole and outside.mean() < 0.055 * whole
            if is_between and whole > least_change * now.std():
                return True
        return False

    def _around(
        self, frame: int, seconds: float, span: Sequence[int] | np.ndarray, block: int = 1
    ) -> np.ndarray:
        first, stop = self._frames.searchsorted(span)
        now = self._reel.film.times[frame]
        places = self._times.searchsorted([now - seconds, now, now + seconds]).clip(first, stop - 1)
        pictures = self._reel.pictures(self._frames[places])
        return np.array([Image.fromarray(one).reduce(block) for one in pictures], np.float32)
