"""Quick mode: guess the cuts from keyframes and packet sizes, and look only where it matters."""

from dataclasses import replace
from itertools import pairwise

import numpy as np

from scenecol.media import decode
from scenecol.media.film import Film
from scenecol.media.keyframes import clean_frames
from scenecol.media.reel import Density, Reel
from scenecol.shots import packets
from scenecol.shots.detector import Detection
from scenecol.shots.learned import Learned
from scenecol.shots.similarities import unlikeness
from scenecol.timeline.segmentation import Segmentation
from scenecol.timeline.selection import Selection
from scenecol.timeline.values import Transition, tile_shots

# Two successive decoded frames. What lies between them is unseen.
Gap = tuple[int, int]

LIKELY_SURGE, EARLY_KEYFRAME_SURGE, MAX_SURGE = 0.8, 3.0, 4.0
# The log-odds of a cut in a gap: its best surge, and these times its ends' log distances in
# colours, layout and detail. They are rounded from a logistic regression on model labels.
DISTANCE_WEIGHTS, DISTANCE_FLOOR, BIAS = (1.5, 0.7, 2.4, 0.0), 0.02, 2.1
SURE_ODDS = 4.0
MIN_SHOT_SECONDS = 0.33
MAX_UNSEEN_SECONDS = 12.0
CONTEXT_SECONDS = 0.4
# Where guessing would decode more of the film than this, the full pass costs little more.
MAX_DECODED_SHARE = 0.3
# Doubts may cost this many decoded pixels a frame: 5% of a 1080p film, and more of a smaller one.
DOUBT_PIXELS = 0.05 * 1920 * 1080
SMALL_PIXELS = 1280 * 720


class Quick:
    """A detector for one film, which remembers the cuts that it only guessed."""

    density: Density = "keyframes"
    size = Learned.size

    def __init__(self) -> None:
        self._learned = Learned()
        self._guesses: dict[int, Gap] = {}

    def detect(self, reel: Reel) -> Detection:
        film = reel.film
        surges, early = packets.surges(film), packets.early_keyframes(film)
        if len(early) > len(film.sync_packets) / 3:
            surges -= 1  # This encoder marks cuts with keyframes, and judged that these were none.
        surges[early] = EARLY_KEYFRAME_SURGE
        unseen = _unseen(reel, np.flatnonzero(surges > LIKELY_SURGE))
        if _share_to_reach(film, unseen) > MAX_DECODED_SHARE or len(reel.frames) < 3:
            reel.fill(decode.runs_through(film), "sparse", stills=True)
            return self._learned.detect(reel)
        reel.fetch(unseen, stills=True)

        frames = reel.frames
        gaps = list(pairwise(frames.tolist()))
        # Without a surge, a cut is most likely hidden by the later keyframe.
        best = np.array([b - surges[b:a:-1].clip(-1).argmax() for a, b in gaps])
        odds = np.log(unlikeness(reel.pictures(frames)) + DISTANCE_FLOOR) @ DISTANCE_WEIGHTS
        odds += surges[best].clip(-1, MAX_SURGE) + BIAS
        doubts = _worth_a_look(film, np.diff(frames), odds)
        for n in np.flatnonzero((odds > 0) & ~doubts):
            (before, after), cut = gaps[n], int(best[n])
            self._guesses[cut] = before, cut if surges[cut] > LIKELY_SURGE else after
        found = self._look(reel, [gaps[n] for n in np.flatnonzero(doubts)])
        found += map(Transition.cut, self._guesses)
        found.sort(key=lambda t: t.middle_frame)
        if film.video.width * film.video.height <= SMALL_PIXELS:
            reel.fetch(_typical_frames(reel, found), stills=True)
        else:  # Nearly all early keyframes are exact, and checking one decodes all the shot before.
            for cut in early.tolist():
                self._guesses.pop(cut, None)
        return Detection(found, frames[1:], odds)

    def sharpen(self, result: Segmentation, reel: Reel, selection: Selection) -> Segmentation:
        """Select scenes, moving or dropping each guessed cut that would open one."""
        while True:
            result = result.select(selection)
            starts = (result.shots[scene.first_shot].start_frame for scene in result.scenes)
            doubts = {cut: self._guesses.pop(cut) for cut in starts if cut in self._guesses}
            if not doubts:
                return replace(result, warnings=reel.film.warnings)
            found = self._look(reel, list(doubts.values()))
            kept, low = {}, 0  # For each cut that stays, by its number: what it really is.
            for number, guess in enumerate(result.transitions):
                cut, high = guess.middle_frame, result.shots[number + 1].end_frame
                options = found if cut in doubts else [guess]
                if fitting := [t for t in options if low < t.middle_frame < high]:
                    kept[number] = min(fitting, key=lambda t: abs(t.middle_frame - cut))
                    low = kept[number].middle_frame
            scores, loudness = (
                values and tuple(values[number] for number in kept)
                for values in (result.scores, result.loudness)
            )
            shots = tile_shots(kept.values(), reel.film.times)
            result = replace(result, shots=shots, scores=scores, loudness=loudness)

    def _look(self, reel: Reel, gaps: list[Gap]) -> list[Transition]:
        """Decode these gaps, and return the transitions that the shot detector finds in them."""
        film = reel.film
        context = round(CONTEXT_SECONDS * film.video.frame_rate)
        inside, seen = np.zeros((2, film.frame_count + 1), bool)
        for before, after in gaps:
            inside[before + 1 : after + 1] = seen[before : after + context] = True
        seen[-1] = False
        reel.fill(decode.runs_to(film, np.flatnonzero(seen)), "sparse", stills=True)
        views = np.flatnonzero(np.diff(seen, prepend=False)).reshape(-1, 2)
        found = [t for a, b in views for t in self._learned.detect(reel, (a, b - 1)).transitions]
        return [t for t in found if inside[t.start_frame : t.end_frame + 1].any()]


def _unseen(reel: Reel, likely_cuts: np.ndarray) -> np.ndarray:
    """The first frame of each likely shot, and of each long stretch, that has no picture yet."""
    times, frames = reel.film.times, reel.frames
    ticks = times.searchsorted(np.arange(0, times[-2], MAX_UNSEEN_SECONDS))
    unseen = []
    for edges in (np.union1d(likely_cuts, [0, len(times) - 1]), ticks):
        is_long = np.diff(times[edges]) > MIN_SHOT_SECONDS
        unseen.append(edges[:-1][is_long & (np.diff(frames.searchsorted(edges)) == 0)])
    return np.union1d(*unseen)


def _typical_frames(reel: Reel, found: list[Transition]) -> np.ndarray:
    """The middles of shots that have only an early picture, the shortest first while affordable."""
    film, stills = reel.film, reel.stills.numbers
    first, stop = clean_frames(tile_shots(found, film.times)).T
    quarter = (stop - first) // 4
    lacks = stills.searchsorted(first + quarter) == stills.searchsorted(stop - quarter)
    middles = ((first + stop) // 2)[lacks]
    costs = middles - film.sync_frames[film.sync_frames.searchsorted(middles, "right") - 1]
    order = np.argsort(costs, kind="stable")
    return middles[order[np.cumsum(costs[order]) < _spare_share(film) * film.frame_count]]


def _share_to_reach(film: Film, frames: np.ndarray) -> float:
    runs = decode.runs_to(film, frames)
    return sum(run.stop_frame - run.first_frame for run in runs) / film.frame_count


def _spare_share(film: Film) -> float:
    return min(DOUBT_PIXELS / (film.video.width * film.video.height), MAX_DECODED_SHARE)


def _worth_a_look(film: Film, lengths: np.ndarray, odds: np.ndarray) -> np.ndarray:
    """Which gaps to decode: those with the most doubt for their length, as far as affordable."""
    order = np.argsort(np.abs(odds) + np.log(lengths))
    chosen = np.zeros(len(odds), bool)
    chosen[order[np.cumsum(lengths[order]) < _spare_share(film) * film.frame_count]] = True
    return chosen & (np.abs(odds) < SURE_ODDS)
