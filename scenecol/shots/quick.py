"""Quick mode: guess the cuts from sync frames and packet sizes, and decode only where it matters.

Here a gap lies between two successive decoded frames, and may last many seconds.
"""

from dataclasses import replace
from itertools import pairwise

import numpy as np

from scenecol.media import decode
from scenecol.media.film import Film
from scenecol.media.keyframes import clean_frames
from scenecol.media.reel import Density, Reel
from scenecol.shots.codec_hints import early_sync_frames, size_surges
from scenecol.shots.cuts import Gap
from scenecol.shots.detector import Detection
from scenecol.shots.gap_features import cosine_distances
from scenecol.shots.learned import Learned
from scenecol.support.arrays import true_runs
from scenecol.timeline.segmentation import Segmentation
from scenecol.timeline.selection import Selection
from scenecol.timeline.values import Transition, tile_shots

# Values on the scale of `size_surges`.
MIN_SURGE = -1
LIKELY_SURGE = 0.8
EARLY_SYNC_SURGE = 3.0
MAX_SURGE = 4.0
# An encoder with over this share of early sync frames marks cuts with them. It judged that the
# other frames are no cuts, so their surges are lowered.
MARKS_CUTS_SHARE = 1 / 3
UNMARKED_PENALTY = 1

# The log-odds of a cut in a gap are BIAS, plus its largest surge, plus these weights times the
# logarithms of its `cosine_distances`. They are rounded from a logistic regression on cuts that a
# model labelled.
DISTANCE_WEIGHTS = (1.5, 0.7, 2.4, 0.0)
DISTANCE_FLOOR = 0.02
BIAS = 2.1
SURE_LOG_ODDS = 4.0

MIN_SHOT_SECONDS = 0.33
MAX_UNSEEN_SECONDS = 12.0
# The learned detector needs to see this much of the film after a gap.
CONTEXT_SECONDS = 0.4
MIN_DECODED_FRAMES = 3
# Where guessing would decode more of the film than this, the full pass costs little more.
MAX_DECODED_SHARE = 0.3
# Closer looks may cost this many decoded pixels a frame: 5% of a 1080p film, more of a smaller one.
BUDGET_PIXELS = 0.05 * 1920 * 1080
SMALL_PIXELS = 1280 * 720


class Quick:
    """A detector for one film, which remembers the cuts that it only guessed."""

    density: Density = "keyframes"
    size = Learned.size

    def __init__(self) -> None:
        self._learned = Learned()
        # For the frame of each unchecked cut, the gap in which the true cut would lie.
        self._guesses: dict[int, Gap] = {}

    def detect(self, reel: Reel) -> Detection:
        film = reel.film
        early = early_sync_frames(film)
        surges = size_surges(film)
        if len(early) > MARKS_CUTS_SHARE * len(film.sync_packets):
            surges -= UNMARKED_PENALTY
        surges[early] = EARLY_SYNC_SURGE

        unseen = _unseen_starts(reel, likely_cuts=np.flatnonzero(surges > LIKELY_SURGE))
        is_costly = _share_to_reach(film, unseen) > MAX_DECODED_SHARE
        if is_costly or len(reel.frames) < MIN_DECODED_FRAMES:
            reel.fill(decode.runs_through(film), "sparse", stills=True)
            return self._learned.detect(reel)
        reel.fetch(unseen, stills=True)

        detection = self._judge_gaps(reel, surges)
        if film.video.width * film.video.height <= SMALL_PIXELS:
            reel.fetch(_middles_without_still(reel, detection.transitions), stills=True)
        else:
            # Nearly all early sync frames are exact, and checking one decodes the shot before it.
            for cut in early.tolist():
                self._guesses.pop(cut, None)
        return detection

    def check_scene_starts(
        self, result: Segmentation, reel: Reel, selection: Selection
    ) -> Segmentation:
        """Select scenes, moving or dropping each guessed cut that would open one."""
        while True:
            result = result.select(selection)
            starts = [result.shots[scene.first_shot].start_frame for scene in result.scenes]
            guessed = [cut for cut in starts if cut in self._guesses]
            if not guessed:
                return replace(result, warnings=reel.film.warnings)
            found = self._detect_within(reel, [self._guesses.pop(cut) for cut in guessed])
            result = _with_corrected_cuts(result, set(guessed), found, reel.film.times)

    def _judge_gaps(self, reel: Reel, surges: np.ndarray) -> Detection:
        """Decode the most doubtful gaps, and guess the cuts in the others."""
        frames = reel.frames
        gaps = list(pairwise(frames.tolist()))
        cuts = [_likeliest_cut(surges, gap) for gap in gaps]
        distances = cosine_distances(reel.pictures(frames))
        log_odds = np.log(distances + DISTANCE_FLOOR) @ DISTANCE_WEIGHTS
        log_odds += surges[cuts].clip(MIN_SURGE, MAX_SURGE) + BIAS
        is_checked = _is_worth_decoding(reel.film, np.diff(frames), log_odds)

        for index in np.flatnonzero((log_odds > 0) & ~is_checked):
            before, after = gaps[index]
            cut = cuts[index]
            latest = cut if surges[cut] > LIKELY_SURGE else after
            self._guesses[cut] = (before, latest)
        found = self._detect_within(reel, [gaps[index] for index in np.flatnonzero(is_checked)])
        found += map(Transition.cut, self._guesses)
        found.sort(key=lambda transition: transition.middle_frame)
        return Detection(found, frames[1:], log_odds)

    def _detect_within(self, reel: Reel, gaps: list[Gap]) -> list[Transition]:
        """Decode these gaps, and return the transitions that the learned detector finds in them."""
        film = reel.film
        context_frames = round(CONTEXT_SECONDS * film.video.frame_rate)
        is_in_gap = np.zeros(film.frame_count, bool)
        is_needed = np.zeros(film.frame_count, bool)
        for before, after in gaps:
            is_in_gap[before + 1 : after + 1] = True
            is_needed[before : after + context_frames] = True
        reel.fill(decode.runs_to(film, np.flatnonzero(is_needed)), "sparse", stills=True)

        found = []
        for first, stop in true_runs(is_needed):
            for transition in self._learned.detect(reel, (first, stop - 1)).transitions:
                if is_in_gap[transition.start_frame : transition.end_frame + 1].any():
                    found.append(transition)
        return found


def _likeliest_cut(surges: np.ndarray, gap: Gap) -> int:
    """The frame of a gap with the largest surge.

    A tie goes to the latest, because a cut without a surge is most likely hidden by a sync frame.
    """
    before, after = gap
    latest_first = surges[after:before:-1].clip(MIN_SURGE)
    return after - int(latest_first.argmax())


def _with_corrected_cuts(
    result: Segmentation, guessed: set[int], found: list[Transition], frame_times: np.ndarray
) -> Segmentation:
    """Replace each guessed cut by the nearest transition that was found between its neighbours.

    A guess with no such transition is dropped, and its score with it.
    """
    kept: dict[int, Transition] = {}  # By the number of the cut.
    previous_frame = 0
    for number, transition in enumerate(result.transitions):
        frame = transition.middle_frame
        next_frame = result.shots[number + 1].end_frame
        options = found if frame in guessed else [transition]
        options = [one for one in options if previous_frame < one.middle_frame < next_frame]
        if options:
            kept[number] = min(options, key=lambda one: abs(one.middle_frame - frame))
            previous_frame = kept[number].middle_frame

    shots = tile_shots(kept.values(), frame_times)
    return result.with_shots(shots, lambda values: tuple(values[number] for number in kept))


def _unseen_starts(reel: Reel, likely_cuts: np.ndarray) -> np.ndarray:
    """The first frame of each likely shot, and of each long interval, with no decoded frame."""
    times = reel.film.times
    shot_edges = np.union1d(likely_cuts, [0, reel.film.frame_count])
    interval_edges = times.searchsorted(np.arange(0, times[-2], MAX_UNSEEN_SECONDS))
    starts = []
    for edges in (shot_edges, interval_edges):
        is_long = np.diff(times[edges]) > MIN_SHOT_SECONDS
        decoded_counts = np.diff(reel.frames.searchsorted(edges))
        starts.append(edges[:-1][is_long & (decoded_counts == 0)])
    return np.union1d(*starts)


def _middles_without_still(reel: Reel, transitions: list[Transition]) -> np.ndarray:
    """The middle frames of the shots with no still in their middle half, as far as affordable."""
    film, stills = reel.film, reel.stills.numbers
    first, stop = clean_frames(tile_shots(transitions, film.times)).T
    quarter = (stop - first) // 4
    has_none = stills.searchsorted(first + quarter) == stills.searchsorted(stop - quarter)
    middles = ((first + stop) // 2)[has_none]
    cost_frames = middles - film.sync_frame_before(middles)
    cheapest_first = np.argsort(cost_frames, kind="stable")
    return middles[_affordable(film, cheapest_first, cost_frames)]


def _is_worth_decoding(film: Film, gap_frames: np.ndarray, log_odds: np.ndarray) -> np.ndarray:
    """(gaps,) bool: those with the most doubt for their length, as far as affordable."""
    certainty = np.abs(log_odds)
    best_first = np.argsort(certainty + np.log(gap_frames))
    is_affordable = np.zeros(len(log_odds), bool)
    is_affordable[_affordable(film, best_first, gap_frames)] = True
    return is_affordable & (certainty < SURE_LOG_ODDS)


def _affordable(film: Film, order: np.ndarray, cost_frames: np.ndarray) -> np.ndarray:
    """The leading indices of `order` whose costs together stay within the film's budget."""
    share = min(BUDGET_PIXELS / (film.video.width * film.video.height), MAX_DECODED_SHARE)
    return order[np.cumsum(cost_frames[order]) < share * film.frame_count]


def _share_to_reach(film: Film, frames: np.ndarray) -> float:
    """The share of the film that must be decoded to get these frames."""
    runs = decode.runs_to(film, frames)
    return sum(run.stop_frame - run.first_frame for run in runs) / film.frame_count
