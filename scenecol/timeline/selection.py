"""Turn the scores of cuts into scene boundaries."""

import bisect
import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from scenecol.errors import UsageError

DEFAULT_MIN_SECONDS = 8.0
# With a count, a scene under half the mean length costs up to this much score.
CROWDING_COST = 0.5
COMFORTABLE_SHARE_OF_MEAN = 0.5


@dataclass(frozen=True, slots=True)
class Selection:
    """Which scenes are wanted: those above a `threshold`, or exactly `count` of them.

    Without `min_length` (seconds), a threshold keeps scenes of 8 s or more, and a count may use
    any cut. Without `threshold`, the model's own applies.
    """

    count: int | None = None
    threshold: float | None = None
    min_length: float | None = None

    def __post_init__(self) -> None:
        if self.count is not None and self.threshold is not None:
            raise UsageError("A count and a threshold contradict each other. Give one of them.")
        if self.count is not None and self.count < 1:
            raise UsageError(f"The count is {self.count}. Give 1 or more.")
        if self.threshold is not None and not 0 <= self.threshold <= 1:
            raise UsageError(f"The threshold is {self.threshold}. Give a number from 0 to 1.")
        if self.min_length is not None and not 0 <= self.min_length < math.inf:
            raise UsageError(f"The minimum length is {self.min_length}. Give 0 seconds or more.")


def pick_cuts(
    times: Sequence[float], scores: Sequence[float], selection: Selection, model_threshold: float
) -> list[int]:
    """Return the cuts that end a scene. Cut i lies at `times[i + 1]`, between the film's ends."""
    if selection.count is not None:
        return best_spread(times, scores, selection.count - 1, selection.min_length or 0.0)
    threshold = model_threshold if selection.threshold is None else selection.threshold
    min_length = DEFAULT_MIN_SECONDS if selection.min_length is None else selection.min_length
    return strongest_apart(times, scores, threshold, min_length)


def strongest_apart(
    times: Sequence[float], scores: Sequence[float], threshold: float, min_length: float
) -> list[int]:
    """Take cuts from the strongest down, unless one would leave a scene under `min_length`."""
    edges, cuts = [times[0], times[-1]], []
    for cut in sorted(range(len(scores)), key=lambda cut: -scores[cut]):
        if scores[cut] < threshold:
            break
        time = times[cut + 1]
        after = bisect.bisect(edges, time, hi=len(edges) - 1)
        if min(time - edges[after - 1], edges[after] - time) >= min_length:
            edges.insert(after, time)
            cuts.append(cut)
    return sorted(cuts)


def best_spread(
    times: Sequence[float],
    scores: Sequence[float],
    wanted: int,
    min_length: float,
    min_whole_seconds: int = 0,
) -> list[int]:
    """Choose `wanted` cuts with the highest total score, less a cost for each short scene.

    This is exact, by dynamic programming over the number of scenes. There are fewer cuts only
    when no more fit `min_length` apart, and `min_whole_seconds` apart in a list that rounds
    each start to a second.
    """
    edges = np.asarray(times, dtype=np.float64)
    gains = np.array([0.0, *scores, 0.0])
    wanted = min(wanted, len(scores))
    comfortable = COMFORTABLE_SHARE_OF_MEAN * (edges[-1] - edges[0]) / (wanted + 1)
    here = np.arange(len(edges))
    whole = np.minimum(edges.round(), np.floor(edges[-1]))
    stop = np.minimum(np.searchsorted(whole, whole - min_whole_seconds, "right"), here)
    # The cost is a staircase, so that each step needs only a running maximum of earlier totals.
    steps = []
    for share in np.linspace(1, 0, 9):
        length = max(share * comfortable, min_length) - 1e-9
        latest = np.minimum(np.searchsorted(edges, edges - length, "right"), stop) - 1
        steps.append((latest, np.where(latest < 0, np.inf, CROWDING_COST * (1 - share) ** 2)))

    totals = np.where(here == 0, 0.0, -np.inf)
    origins = []
    for _ in range(wanted + 1):
        best = np.maximum.accumulate(totals)
        best_at = np.maximum.accumulate(np.where(totals == best, here, 0))
        options = np.array([best[latest] - cost for latest, cost in steps])
        totals = options.max(axis=0) + gains
        if totals[-1] == -np.inf:
            break
        latest = np.choose(options.argmax(axis=0), [latest for latest, _ in steps])
        origins.append(best_at[latest].astype(np.min_scalar_type(len(edges))))

    cuts, edge = [], len(edges) - 1
    for origin in reversed(origins[1:]):
        edge = int(origin[edge])
        cuts.append(edge - 1)
    return cuts[::-1]
