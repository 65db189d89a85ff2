"""Fit the constants of the papers' detectors, and print them for their classes.

Usage: python scripts/fit_detectors.py FOOTAGE WORK NAME...
FOOTAGE holds NAME.mp4 with NAME.transnet.txt. WORK takes about 4 GB.
"""

import argparse
from collections import defaultdict
from dataclasses import asdict, dataclass, replace
from functools import cache
from pathlib import Path

import numpy as np
from edits import doubtful_spans, labelled_videos, load_takes, model_labels, write_edit

from scenecol.media.film import Film
from scenecol.media.reel import Reel
from scenecol.shots.classic import base, svd, tags
from scenecol.shots.classic.samples import Samples
from scenecol.shots.detector import load_detector
from scenecol.shots.scoring import Tally, score
from scenecol.timeline.values import Transition

EDITS, EDIT_SECONDS = 30, 60
# A smaller rise in F1 is a transition or two: luck.
LEAST_GAIN = 0.002


class Remembered(Samples):
    """Samples that compare no pair twice."""

    def __init__(self, video: Path, stored: Path) -> None:
        film = Film.open(video)
        if not stored.exists():
            reel = Reel.scan(film, base.Classic.density, base.Classic.size)
            np.save(stored, reel.pictures(reel.frames))
        reel = Reel.empty(film, base.Classic.size)
        for number, picture in enumerate(np.load(stored)):
            reel.thumbnails[number] = picture.tobytes()
        super().__init__(reel)
        self.known = defaultdict(dict)

    def distances(self, measure, before, after):
        before, after = np.broadcast_arrays(before, after)
        known = self.known[type(measure)]
        pairs = list(zip(before.ravel().tolist(), after.ravel().tolist(), strict=True))
        if new := sorted(set(pairs) - known.keys()):
            found = super().distances(measure, *np.array(new).T)
            known.update(zip(new, found.tolist(), strict=True))
        return np.reshape([known[pair] for pair in pairs], before.shape)


@dataclass(frozen=True)
class Example:
    samples: Samples
    truth: list[Transition]
    unsure: list[tuple[int, int]]

    def tally(self, detector: base.Classic) -> Tally:
        found = base.transitions(self.samples, detector.propose(self.samples)[0])
        return score(self.sure(self.truth), self.sure(found))["all"]

    def sure(self, found: list[Transition]) -> list[Transition]:
        return [t for t in found if not any(a <= t.middle_frame < b for a, b in self.unsure)]


def corpus(footage: Path, work: Path) -> tuple[list[Example], list[Example]]:
    """The model-labelled videos that are not held out, and synthetic edits of them."""
    work.mkdir(parents=True, exist_ok=True)
    videos = labelled_videos(footage, held_out=False)
    real = [
        Example(Remembered(v, work / f"{v.stem}.small.npy"), model_labels(v), doubtful_spans(v))
        for v in videos
    ]
    takes, synthetic = load_takes(videos, work), []
    for seed in range(EDITS):
        edit, labels = work / f"mixed-{seed}.mkv", work / f"mixed-{seed}.txt"
        if not labels.exists():
            found = write_edit(takes, seed, EDIT_SECONDS, edit)
            labels.write_text("".join(f"{t.kind} {t.start_frame} {t.end_frame}\n" for t in found))
        rows = map(str.split, labels.read_text().splitlines())
        truth = [Transition(kind, int(start), int(end)) for kind, start, end in rows]
        synthetic.append(Example(Remembered(edit, edit.with_suffix(".small.npy")), truth, []))
    return real, synthetic


def climb(detector, groups):
    """Move one constant at a time while the groups' mean F1 rises, first in long steps."""

    @cache
    def merit(candidate) -> float:
        pooled = [sum((example.tally(candidate) for example in group), Tally()) for group in groups]
        print(candidate, *(f"{100 * tally.f1:.1f}" for tally in pooled), flush=True)
        return float(np.mean([tally.f1 for tally in pooled]))

    for factor in (1.6, 1.25):
        for name, start in asdict(detector).items():
            for direction in (1, -1):
                while True:
                    value = getattr(detector, name)
                    moved = float(f"{value * factor**direction:.2g}")
                    if isinstance(start, int):
                        moved = min(max(value + direction, 0), tags.TAG_COUNT - 1)
                    trial = replace(detector, **{name: moved})
                    if merit(trial) < merit(detector) + LEAST_GAIN:
                        break
                    detector = trial
    return detector


def remember_slow_steps() -> None:
    """No constant that is fitted changes what these return."""
    base.review, svd.reduced = cache(base.review), cache(svd.reduced)
    tags_at, known = tags.tags_at, defaultdict(dict)

    def remembered_tags(samples, indices):
        known[samples] |= tags_at(samples, [i for i in indices if i not in known[samples]])
        return known[samples]

    tags.tags_at = remembered_tags


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("footage", type=Path)
    parser.add_argument("work", type=Path)
    parser.add_argument("names", nargs="+", metavar="name")
    arguments = parser.parse_args()
    groups = corpus(arguments.footage, arguments.work)
    remember_slow_steps()
    for name in arguments.names:
        print("Best:", climb(load_detector(name), groups))


if __name__ == "__main__":
    main()
