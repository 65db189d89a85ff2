"""Turn the scores of cuts into scene boundaries."""

import bisect
import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from scenecol.errors import UsageError

DEFAULT_MIN_SECONDS = 8.0
# With a count, a scene under half the mean length costs up to this much score.
SHORT_SCENE_COST = 0.5
SHORT_SHARE_OF_MEAN = 0.5
COST_STEPS = 9
FLOAT_SLACK_SECONDS = 1e-9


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
    return _strongest_apart(times, scores, threshold, min_length)


def _strongest_apart(
    times: Sequence[float], scores: Sequence[float], threshold: float, min_length: float
) -> list[int]:
    """Take cuts from the strongest down, unless one would leave a scene under `min_length`."""
    edges = [times[0], times[-1]]
    cuts = []
    for cut in sorted(range(len(scores)), key=lambda cut: -scores[cut]):
        if scores[cut] < threshold:
            break
        time = times[cut + 1]
        following = bisect.bisect(edges, time, hi=len(edges) - 1)
        length_before = time - edges[following - 1]
        length_after = edges[following] - time
        if min(length_before, length_after) >= min_length:
            edges.insert(following, time)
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
    edge_numbers = np.arange(len(edges))
    gains = np.array([0.0, *scores, 0.0])
    scene_count = min(wanted, len(scores)) + 1
    latest_starts, costs = _scene_costs(edges, scene_count, min_length, min_whole_seconds)

    # After k rounds, totals[e] is the best total of k scenes of which the last ends at edge e,
    # and starts[k - 1][e] is the edge at which that last scene starts.
    totals = np.where(edge_numbers == 0, 0.0, -np.inf)
    starts = []
    for _ in range(scene_count):
        best_so_far = np.maximum.accumulate(totals)
        best_edge_so_far = np.maximum.accumulate(np.where(totals == best_so_far, edge_numbers, 0))
        totals_by_step = best_so_far[latest_starts] - costs
        totals = totals_by_step.max(axis=0) + gains
        if totals[-1] == -np.inf:  # No more scenes fit.
            break
        latest_start = latest_starts[totals_by_step.argmax(axis=0), edge_numbers]
        starts.append(best_edge_so_far[latest_start].astype(np.min_scalar_type(len(edges))))

    cuts = []
    edge = len(edges) - 1
    for start_of in reversed(starts[1:]):
        edge = int(start_of[edge])
        cuts.append(edge - 1)
    return cuts[::-1]


def _scene_costs(
    edges: NDArray[np.float64], scene_count: int, min_length: float, min_whole_seconds: int
) -> tuple[NDArray[np.intp], NDArray[np.float64]]:
    """The cost of a short scene, as a staircase, so that each step needs only a running maximum.

    Returns:
        Two arrays, (COST_STEPS, edges). A scene that ends at an edge, and starts no later than
        the edge in the first, costs no more than the value in the second.
    """
    mean_length = (edges[-1] - edges[0]) / scene_count
    shares = np.linspace(1, 0, COST_STEPS)[:, None]
    lengths = np.maximum(shares * (SHORT_SHARE_OF_MEAN * mean_length), min_length)
    early_enough = edges.searchsorted(edges - (lengths - FLOAT_SLACK_SECONDS), "right")

    rounded = np.minimum(edges.round(), np.floor(edges[-1]))
    apart_when_rounded = rounded.searchsorted(rounded - min_whole_seconds, "right")
    earlier = np.arange(len(edges))

    # Each of the three counts the edges, from the first, at which such a scene may start.
    latest_starts = np.minimum(early_enough, np.minimum(apart_when_rounded, earlier)) - 1
    costs = np.where(latest_starts < 0, np.inf, SHORT_SCENE_COST * (1 - shares) ** 2)
    return latest_starts, costs
