"""Fit the constants of the papers' detectors, and print them for their classes.

Usage: python scripts/fit_detectors.py FOOTAGE WORK NAME...
FOOTAGE holds NAME.mp4 with NAME.transnet.txt. WORK takes about 4 GB.
"""

import argparse
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from functools import cache
from itertools import product
from pathlib import Path

import numpy as np
from edits import doubtful_spans, labelled_videos, load_takes, model_transitions, write_edit

from scenecol.media.film import Film
from scenecol.media.reel import Reel
from scenecol.shots.classic import review, svd, tags
from scenecol.shots.classic.review import Classic, to_transitions
from scenecol.shots.classic.samples import Samples
from scenecol.shots.detector import load_detector
from scenecol.shots.scoring import Tally, score
from scenecol.timeline.values import Transition

EDITS = 30
EDIT_SECONDS = 60
# A constant is multiplied or divided by each of these in turn.
STEP_FACTORS = (1.6, 1.25)
# A smaller rise in F1 comes from a transition or two, and may be luck.
MIN_GAIN = 0.002


class CachedSamples(Samples):
    """Samples that compare no pair twice."""

    def __init__(self, video: Path, stored: Path) -> None:
        film = Film.open(video)
        if not stored.exists():
            reel = Reel.scan(film, Classic.density, Classic.size)
            np.save(stored, reel.pictures(reel.frames))
        reel = Reel.empty(film, Classic.size)
        for number, picture in enumerate(np.load(stored)):
            reel.thumbnails[number] = picture.tobytes()
        super().__init__(reel)
        self.known = defaultdict(dict)

    def distances(self, measure, before, after):
        known = self.known[type(measure)]
        pairs = list(zip(before.ravel().tolist(), after.ravel().tolist(), strict=True))
        if new := sorted(set(pairs) - known.keys()):
            found = super().distances(measure, *np.array(new).T)
            known.update(zip(new, found.tolist(), strict=True))
        return np.reshape([known[pair] for pair in pairs], before.shape)


@dataclass(frozen=True)
class Example:
    """A film to fit on. Transitions within its `unsure` spans of frames are not scored."""

    samples: Samples
    truth: list[Transition]
    unsure: list[tuple[int, int]]

    def tally(self, detector: Classic) -> Tally:
        spans, _ = detector.propose(self.samples)
        found = to_transitions(self.samples, spans)
        return score(self.sure(self.truth), self.sure(found))["all"]

    def sure(self, found: list[Transition]) -> list[Transition]:
        return [t for t in found if not any(a <= t.middle_frame < b for a, b in self.unsure)]


def corpus(footage: Path, work: Path) -> tuple[list[Example], list[Example]]:
    """The model-labelled videos that are not held out, and synthetic edits of them."""
    work.mkdir(parents=True, exist_ok=True)
    videos = labelled_videos(footage, held_out=False)
    real = []
    for video in videos:
        samples = CachedSamples(video, work / f"{video.stem}.small.npy")
        real.append(Example(samples, model_transitions(video), doubtful_spans(video)))
    takes = load_takes(videos, work)
    synthetic = []
    for seed in range(EDITS):
        edit = work / f"mixed-{seed}.mkv"
        listing = edit.with_suffix(".txt")
        if not listing.exists():
            found = write_edit(takes, seed, EDIT_SECONDS, edit)
            listing.write_text("".join(f"{t.kind} {t.start_frame} {t.end_frame}\n" for t in found))
        rows = map(str.split, listing.read_text().splitlines())
        truth = [Transition(kind, int(start), int(end)) for kind, start, end in rows]
        synthetic.append(Example(CachedSamples(edit, edit.with_suffix(".small.npy")), truth, []))
    return real, synthetic


def climb(detector: Classic, groups: Sequence[list[Example]]) -> Classic:
    """Move one constant at a time while the groups' mean F1 rises, first in long steps."""

    @cache
    def mean_f1(candidate: Classic) -> float:
        pooled = [sum((example.tally(candidate) for example in group), Tally()) for group in groups]
        print(candidate, *(f"{100 * tally.f1:.1f}" for tally in pooled), flush=True)
        return float(np.mean([tally.f1 for tally in pooled]))

    for factor, name, direction in product(STEP_FACTORS, asdict(detector), (1, -1)):
        while True:
            value = stepped(getattr(detector, name), factor, direction)
            trial = replace(detector, **{name: value})
            if mean_f1(trial) < mean_f1(detector) + MIN_GAIN:
                break
            detector = trial
    return detector


def stepped(value: float, factor: float, direction: int) -> float:
    """The next value to try, to two digits. A whole number is a count of tags, and moves by one."""
    if isinstance(value, int):
        return min(max(value + direction, 0), tags.TAG_COUNT - 1)
    return float(f"{value * factor**direction:.2g}")


def cache_slow_steps() -> None:
    """No constant that is fitted changes what these return."""
    review.review = cache(review.review)
    svd.reduced_histograms = cache(svd.reduced_histograms)
    tags_at = tags.tags_at
    known = defaultdict(dict)

    def cached_tags(samples, indices):
        known[samples] |= tags_at(samples, [i for i in indices if i not in known[samples]])
        return known[samples]

    tags.tags_at = cached_tags


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("footage", type=Path)
    parser.add_argument("work", type=Path)
    parser.add_argument("names", nargs="+", metavar="name")
    arguments = parser.parse_args()
    groups = corpus(arguments.footage, arguments.work)
    cache_slow_steps()
    for name in arguments.names:
        print("Best:", climb(load_detector(name), groups))


if __name__ == "__main__":
    main()
