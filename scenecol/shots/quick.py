"""Quick mode: guess the cuts from keyframes and packet sizes, and make the chosen ones exact."""

from dataclasses import replace

import numpy as np

from scenecol.media import decode
from scenecol.media.reel import Density, Reel
from scenecol.scenes import Selection
from scenecol.shots import packets
from scenecol.shots.detector import Detection
from scenecol.shots.learned import Learned
from scenecol.shots.similarities import unlikeness
from scenecol.timeline import Segmentation, Transition, tile_shots

LIKELY_SURGE, EARLY_KEYFRAME_SURGE, MAX_SURGE = 0.8, 3.0, 4.0
# The log-odds of a cut between two pictures: their best surge, and these times their log distances
# in colours, layout, detail and edges. Rounded from a logistic regression on model labels.
DISTANCE_WEIGHTS, DISTANCE_FLOOR, BIAS = (1.5, 0.7, 2.4, 0.0), 0.02, 2.1
MIN_SHOT_SECONDS = 0.33
MAX_UNSEEN_SECONDS = 12.0
# Where guessing would decode more of the film than this, the full pass costs little more.
MAX_DECODED_SHARE = 0.3
CONTEXT_SECONDS = 0.7


class Quick:
    """A detector for one film, which remembers the cuts that it only guessed."""

    density: Density = "keyframes"
    size = Learned.size

    def __init__(self) -> None:
        self._learned = Learned()
        self._guesses: dict[int, tuple[int, int]] = {}

    def detect(self, reel: Reel) -> Detection:
        film = reel.film
        surges, early = packets.surges(film), packets.early_keyframes(film)
        surges[early] = EARLY_KEYFRAME_SURGE
        unseen = _unseen(reel, np.flatnonzero(surges > LIKELY_SURGE))
        cost = sum(run.stop_frame - run.first_frame for run in decode.runs_to(film, unseen))
        if cost > MAX_DECODED_SHARE * film.frame_count or len(reel.frames) < 3:
            return self._detect_fully(reel)
        reel.fetch(unseen, stills=True)

        frames = reel.frames
        spans = list(zip(frames[:-1].tolist(), frames[1:].tolist(), strict=True))
        # Without a surge, the cut is most likely hidden by the later keyframe.
        best = np.array([b - surges[b:a:-1].clip(-1).argmax() for a, b in spans])
        odds = np.log(unlikeness(reel.pictures(frames)) + DISTANCE_FLOOR) @ DISTANCE_WEIGHTS
        odds += surges[best].clip(-1, MAX_SURGE) + BIAS
        cuts = {int(best[gap]): spans[gap] for gap in np.flatnonzero(odds > 0)}
        self._guesses = {cut: cuts[cut] for cut in cuts.keys() - set(early.tolist())}
        return Detection([Transition.cut(cut) for cut in cuts], frames[1:], odds)

    def sharpen(self, rough: Segmentation, reel: Reel, selection: Selection) -> Segmentation:
        """Decode around each guessed cut that would open a scene, and move or remove it."""
        result = rough.select(selection)
        starts = (result.shots[scene.first_shot].start_frame for scene in result.scenes)
        doubts = {cut: self._guesses.pop(cut) for cut in starts if cut in self._guesses}
        if not doubts:
            return replace(result, warnings=reel.film.warnings)
        film = reel.film
        context = round(CONTEXT_SECONDS * film.video.frame_rate)
        views = {
            cut: (max(before - context, 0), min(after + context, film.frame_count - 1))
            for cut, (before, after) in doubts.items()
        }
        seen = np.unique(np.concatenate([np.arange(a, b + 1) for a, b in views.values()]))
        reel.fill(decode.runs_to(film, seen), "sparse", stills=False)

        kept, low = {}, 0  # For each cut that stays, by its number: what it really is.
        for number, guess in enumerate(result.transitions):
            cut = guess.middle_frame
            found = self._learned.detect(reel, views[cut]).transitions if cut in views else [guess]
            found = [t for t in found if low < t.middle_frame < result.shots[number + 1].end_frame]
            if found:
                kept[number] = min(found, key=lambda t: abs(t.middle_frame - cut))
                low = kept[number].middle_frame
        scores, loudness = (
            values and tuple(values[number] for number in kept)
            for values in (result.scores, result.loudness)
        )
        shots = tile_shots(kept.values(), film.times)
        return self.sharpen(
            replace(result, shots=shots, scores=scores, loudness=loudness), reel, selection
        )

    def _detect_fully(self, reel: Reel) -> Detection:
        reel.fill(decode.runs_through(reel.film), "sparse", stills=True)
        return self._learned.detect(reel)


def _unseen(reel: Reel, likely_cuts: np.ndarray) -> np.ndarray:
    """The first frame of each likely shot, and of each long stretch, that has no picture yet."""
    times, frames = reel.film.times, reel.frames
    ticks = times.searchsorted(np.arange(0, times[-2], MAX_UNSEEN_SECONDS))
    unseen = []
    for edges in (np.union1d(likely_cuts, [0, len(times) - 1]), ticks):
        is_long = np.diff(times[edges]) > MIN_SHOT_SECONDS
        unseen.append(edges[:-1][is_long & (np.diff(frames.searchsorted(edges)) == 0)])
    return np.union1d(*unseen)
