"""Ad cue points: the strongest, quietest boundaries, well apart and clear of a film's ends."""

import bisect
import logging
import math
from dataclasses import dataclass

from scenecol.errors import UsageError
from scenecol.timeline.segmentation import Segmentation
from scenecol.timeline.selection import best_spread

log = logging.getLogger("scenecol")

# A cut's merit is its score, plus these for ending a scene and for being the film's quietest.
SCENE_MERIT = 1.0
QUIET_MERIT = 0.3
# What a cut loses for lying half an interval from where a regular break is due.
LATENESS_COST = 0.5
CLEAR_SHARE_OF_FILM = 0.05
DEFAULT_GAP_SHARE_OF_INTERVAL = 1 / 3


@dataclass(frozen=True, slots=True)
class BreakRule:
    """`count` breaks, or one about `every` so many seconds.

    They keep `min_gap` seconds from each other and from the film's ends; by default, a third of
    the mean interval.
    """

    count: int | None = None
    every: float | None = None
    min_gap: float | None = None

    def __post_init__(self) -> None:
        if (self.count is None) == (self.every is None):
            raise UsageError("Ad breaks need one rule. Give either --breaks or --break-every.")
        if self.count is not None and self.count < 1:
            raise UsageError(f"The number of breaks is {self.count}. Give 1 or more.")
        if self.every is not None and not 1 <= self.every < math.inf:
            raise UsageError(f"Breaks are asked every {self.every:g} s. Give 1 s or more.")
        if self.min_gap is not None and not 0 <= self.min_gap < math.inf:
            raise UsageError(f"The gap between breaks is {self.min_gap:g} s. Give 0 s or more.")


def pick_breaks(segmentation: Segmentation, rule: BreakRule) -> list[int]:
    """Return the cuts to break at, in order. Cut i follows shot i."""
    duration = segmentation.duration
    if rule.every:
        interval = rule.every
        wanted = max(0, round(duration / interval) - 1)
    else:
        wanted = rule.count or 0
        interval = duration / (wanted + 1)
    gap = DEFAULT_GAP_SHARE_OF_INTERVAL * interval if rule.min_gap is None else rule.min_gap
    margin = max(gap, min(CLEAR_SHARE_OF_FILM * duration, interval / 2))

    cut_times = segmentation.shot_times[1:-1]
    cut_merits = _merits(segmentation)
    candidates = [cut for cut, time in enumerate(cut_times) if margin <= time <= duration - margin]
    times = [cut_times[cut] for cut in candidates]
    merits = [cut_merits[cut] for cut in candidates]
    if rule.every:
        picked = _pick_regularly(times, merits, wanted, interval, gap)
    else:
        picked = best_spread([0.0, *times, duration], merits, wanted, gap)
    if len(picked) < max(1, wanted):
        log.warning(
            f"{segmentation.source}: has room for only {len(picked)} ad breaks at cuts that are "
            f"{gap:.4g} s from each other and from the ends. Try a lower --min-gap or interval."
        )
    return [candidates[index] for index in picked]


def _merits(segmentation: Segmentation) -> list[float]:
    merits = list(segmentation.scores or [0.0] * (len(segmentation.shots) - 1))
    for scene in segmentation.scenes[:-1]:
        merits[scene.last_shot] += SCENE_MERIT
    loudness = segmentation.cues.loudness or ()
    ranked = sorted(loudness)
    for cut, level in enumerate(loudness):
        share_louder = 1 - bisect.bisect(ranked, level) / len(ranked)
        merits[cut] += QUIET_MERIT * share_louder
    return merits


def _pick_regularly(
    times: list[float], merits: list[float], wanted: int, interval: float, gap: float
) -> list[int]:
    """Take the best cut within half an interval of each multiple of the interval."""
    picked: list[int] = []
    reach = interval / 2
    next_allowed = 0.0
    for number in range(1, wanted + 1):
        due = interval * number
        first = bisect.bisect_left(times, max(due - reach, next_allowed))
        stop = bisect.bisect_left(times, due + reach)
        worth = {}
        for index in range(first, stop):
            lateness = (times[index] - due) / reach
            worth[index] = merits[index] - LATENESS_COST * lateness**2
        if worth:
            best = max(worth, key=worth.__getitem__)
            picked.append(best)
            next_allowed = times[best] + gap
    return picked
