"""Tong et al.'s method: frames of one shot share ImageNet tags, and frames of two do not."""

from dataclasses import dataclass
from itertools import chain

import numpy as np

from scenecol import progress
from scenecol.models.devices import map_batches
from scenecol.models.tagger import load_tagger
from scenecol.shots.classic.candidate_segments import Luma, SegmentSearch, split_at_cuts
from scenecol.shots.classic.samples import Samples, Span

TAG_COUNT = 5
BATCH = 8
PICTURE_SIZE = (224, 128)


@dataclass(frozen=True)
class Tags(SegmentSearch):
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
        load_tagger("cpu")  # Missing weights are reported before the film is decoded.

    def examine(self, samples: Samples, candidates: list[Span]) -> list[Span]:
        gaps = np.fromiter(chain.from_iterable(range(*span) for span in candidates), int)
        steps = np.zeros(len(samples) - 1)
        steps[gaps] = samples.distances(Luma(), gaps, gaps + 1)
        floor, ratio = self.cut_floor, self.cut_ratio
        cuts, remainders = [], []
        for start, end in candidates:
            found, rest = split_at_cuts(samples, start, steps[start:end], floor, ratio)
            cuts += found
            remainders += rest
        mixes = samples.spans_apart(Luma(), remainders, self.apart)
        tags = tags_at(samples, sorted(set(chain(*cuts, *mixes))))
        cuts = [(a, b) for a, b in cuts if len(tags[a] & tags[b]) <= self.cut_shared]
        mixes = [(a, b) for a, b in mixes if len(tags[a] & tags[b]) <= self.gradual_shared]
        return cuts + mixes


def tags_at(samples: Samples, indices: list[int]) -> dict[int, set[int]]:
    """For each sample, the classes that the network ranks first. A damaged frame has none."""
    reel, frames = samples.reel, samples.frames
    reel.fetch(frames[indices], stills=True)
    decoded = [index for index in indices if frames[index] in reel.stills]
    batches = [decoded[first : first + BATCH] for first in range(0, len(decoded), BATCH)]
    tagger = load_tagger("cpu")

    def top_classes(batch: list[int]) -> list[list[int]]:
        pictures = np.array([reel.still(frames[index]).resize(PICTURE_SIZE) for index in batch])
        return tagger.probabilities(pictures).argsort()[:, -TAG_COUNT:].tolist()

    tags: dict[int, set[int]] = {index: set() for index in indices}
    with progress.task("Tagging", len(decoded)) as advance:
        classes = chain.from_iterable(map_batches(top_classes, batches, tagger.device))
        for index, top in zip(decoded, classes, strict=True):
            tags[index] = set(top)
            advance(1)
    return tags
