"""Score detected transitions against true ones, by the rule that TransNetV2's authors use."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

from scenecol.timeline.values import Transition

TOLERANCE_FRAMES = 2


@dataclass(frozen=True)
class Tally:
    """Tallies add up, which pools videos."""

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
        return 2 * self.precision * self.recall / (self.precision + self.recall or 1)


def match(truth: Sequence[Transition], detected: Sequence[Transition]) -> list[tuple[int, int]]:
    """Pair off, in order, the transitions that come within TOLERANCE_FRAMES of each other."""
    pairs, true, found = [], 0, 0
    while true < len(truth) and found < len(detected):
        if truth[true].end_frame + TOLERANCE_FRAMES < detected[found].start_frame:
            true += 1
        elif detected[found].end_frame + TOLERANCE_FRAMES < truth[true].start_frame:
            found += 1
        else:
            pairs.append((true, found))
            true, found = true + 1, found + 1
    return pairs


def score(truth: Sequence[Transition], detected: Sequence[Transition]) -> dict[str, Tally]:
    """Tally `all`, `cuts` and `gradual`. Only a false alarm counts under its detected kind."""
    pairs = match(truth, detected)
    hit_truth, hit_detected = {true for true, _ in pairs}, {found for _, found in pairs}
    tallies = {}
    for name, is_cut in (("cuts", True), ("gradual", False)):
        hits = [i in hit_truth for i, t in enumerate(truth) if (t.kind == "cut") == is_cut]
        alarms = [
            i not in hit_detected for i, t in enumerate(detected) if (t.kind == "cut") == is_cut
        ]
        tallies[name] = Tally(sum(hits), len(hits) - sum(hits), sum(alarms))
    return {"all": tallies["cuts"] + tallies["gradual"], **tallies}


def report(tallies: dict[str, Tally]) -> str:
    rows = [
        f"{name:8}{100 * t.precision:10.1f}{100 * t.recall:8.1f}{100 * t.f1:7.1f}"
        f"{t.hits:7}{t.misses:8}{t.false_alarms:7}"
        for name, t in tallies.items()
    ]
    return "\n".join(["         precision  recall     F1   hits  missed  false", *rows])
