"""Tong et al.'s method: frames of one shot share ImageNet tags, and frames of two do not."""

from dataclasses import dataclass
from functools import cache

import numpy as np

from scenecol import progress
from scenecol.models.devices import map_batches
from scenecol.models.tagger import BATCH, Tagger
from scenecol.shots.classic.base import Span
from scenecol.shots.classic.samples import Samples
from scenecol.shots.classic.segments import Luma, Segmented, between
from scenecol.shots.classic.thresholds import peaks

TAG_COUNT = 5
PICTURE_SIZE = (224, 128)


@dataclass(frozen=True)
class Tags(Segmented):
    """A cut is a peak of the distance from sample to sample; see `peaks` for its two constants.

    The rest of a candidate is a gradual transition if its ends are `apart`. Either is dropped if
    its ends have more tags in common than `cut_shared` or `gradual_shared`.
    """

    cut_floor: float = 0.12
    cut_ratio: float = 1.5
    apart: float = 0.48
    cut_shared: int = 4
    gradual_shared: int = 2

    def __post_init__(self) -> None:
        _tagger()  # Missing weights are reported before the film is decoded.

    def examine(self, samples: Samples, candidates: list[Span]) -> list[Span]:
        gaps = np.array([gap for candidate in candidates for gap in range(*candidate)], int)
        steps = np.zeros(len(samples) - 1)
        steps[gaps] = samples.distances(Luma(), gaps, gaps + 1)
        cuts, rest = [], []
        for start, end in candidates:
            found = peaks(steps[start:end], samples, self.cut_floor, self.cut_ratio)
            found = [(start + first, start + last) for first, last in found]
            cuts += found
            rest += between((start, end), found)
        apart = samples.distances(Luma(), *np.array(rest, int).reshape(-1, 2).T)
        limits = dict.fromkeys(cuts, self.cut_shared) | {
            span: self.gradual_shared for span, d in zip(rest, apart, strict=True) if d > self.apart
        }
        tags = tags_at(samples, sorted({end for span in limits for end in span}))
        return [(a, b) for (a, b), most in limits.items() if len(tags[a] & tags[b]) <= most]


def tags_at(samples: Samples, indices: list[int]) -> dict[int, set[int]]:
    """The classes that the network ranks first. A frame that is lost to damage has none."""
    reel, frames = samples.reel, samples.frames
    reel.fetch(frames[indices], stills=True)
    tags: dict[int, set[int]] = {index: set() for index in indices}
    seen = [index for index in indices if frames[index] in reel.stills]
    batches = [seen[first : first + BATCH] for first in range(0, len(seen), BATCH)]
    tagger = _tagger()

    def rank(batch: list[int]) -> np.ndarray:
        pictures = np.array([reel.still(frames[i]).resize(PICTURE_SIZE) for i in batch])
        return tagger.probabilities(pictures).argsort()[:, -TAG_COUNT:]

    with progress.task("Tagging", len(seen)) as advance:
        for batch, ranked in zip(batches, map_batches(rank, batches, tagger.device), strict=True):
            tags.update(zip(batch, map(set, ranked.tolist()), strict=True))
            advance(len(batch))
    return tags


@cache
def _tagger() -> Tagger:
    return Tagger("cpu")
