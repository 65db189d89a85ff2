"""Score detected transitions against true ones, by the rule that TransNetV2's authors use."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

from scenecol.timeline.values import Transition

TOLERANCE_FRAMES = 2


@dataclass(frozen=True)
class Tally:
    """Counts of true transitions found and missed, and of false ones. Add tallies to pool films."""

    hits: int = 0
    misses: int = 0
    false_alarms: int = 0

    def __add__(self, other: Self) -> Self:
        return type(self)(
            self.hits + other.hits,
            self.misses + other.misses,
            self.false_alarms + other.false_alarms,
        )

    @property
    def precision(self) -> float:
        return self.hits / max(self.hits + self.false_alarms, 1)

    @property
    def recall(self) -> float:
        return self.hits / max(self.hits + self.misses, 1)

    @property
    def f1(self) -> float:
        if not self.hits:
            return 0.0
        return 2 * self.precision * self.recall / (self.precision + self.recall)


def match(truth: Sequence[Transition], detected: Sequence[Transition]) -> dict[int, int]:
    """Pair off, in order, the transitions that come within TOLERANCE_FRAMES of each other.

    Returns:
        For the index of each true transition that was found, the index of its detection.
    """
    pairs = {}
    true = found = 0
    while true < len(truth) and found < len(detected):
        if truth[true].end_frame + TOLERANCE_FRAMES < detected[found].start_frame:
            true += 1
        elif detected[found].end_frame + TOLERANCE_FRAMES < truth[true].start_frame:
            found += 1
        else:
            pairs[true] = found
            true += 1
            found += 1
    return pairs


def score(truth: Sequence[Transition], detected: Sequence[Transition]) -> dict[str, Tally]:
    """Tally `all`, `cuts` and `gradual`. Only a false alarm counts under its detected kind."""
    pairs = match(truth, detected)
    tallies = {"cuts": Tally(), "gradual": Tally()}
    for index, transition in enumerate(truth):
        tallies[_group(transition)] += Tally(hits=1) if index in pairs else Tally(misses=1)
    for index in set(range(len(detected))) - set(pairs.values()):
        tallies[_group(detected[index])] += Tally(false_alarms=1)
    return {"all": tallies["cuts"] + tallies["gradual"], **tallies}


def report(tallies: dict[str, Tally]) -> str:
    """A table with a row for each tally."""
    rows = ["         precision  recall     F1   hits  missed  false"]
    for name, tally in tallies.items():
        shares = f"{100 * tally.precision:10.1f}{100 * tally.recall:8.1f}{100 * tally.f1:7.1f}"
        counts = f"{tally.hits:7}{tally.misses:8}{tally.false_alarms:7}"
        rows.append(f"{name:8}{shares}{counts}")
    return "\n".join(rows)


def _group(transition: Transition) -> str:
    return "cuts" if transition.kind == "cut" else "gradual"
