"""Score the default detector on the videos that its training leaves out, and on edits of them.

Usage: python scripts/check_detector.py FOOTAGE WORK [--detectors NAME...]
It prints each disagreement with the model labels, to be looked at.
"""

import argparse
from pathlib import Path

from compare_detectors import HEADING, row
from edits import labelled_videos, load_takes, model_transitions, write_edit

from scenecol import detect_shots
from scenecol.media.film import Film
from scenecol.shots.scoring import Tally, match


def agreement(video: Path, detector: str) -> Tally:
    """The model's list lacks many gradual transitions, so one that only we find is no error."""
    listed = model_transitions(video)
    found = detect_shots(video, detector, cache=False).transitions
    pairs = match(listed, found)
    missed = [t for index, t in enumerate(listed) if index not in pairs]
    extra = [t for index, t in enumerate(found) if index not in pairs.values()]
    for side, transitions in (("labels", missed), ("detector", extra)):
        spans = (f"{t.kind} {t.start_frame}-{t.end_frame}" for t in transitions)
        print(f"{video.stem}, {side} alone: {', '.join(spans) or 'none'}")
    false_cuts = sum(t.kind == "cut" for t in extra)
    return Tally(hits=len(pairs), misses=len(missed), false_alarms=false_cuts)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("footage", type=Path)
    parser.add_argument("work", type=Path)
    parser.add_argument("--detectors", nargs="+", default=["learned"], metavar="NAME")
    parser.add_argument("--seed", type=int, default=5_000_000, help="that of the first edit")
    parser.add_argument("--edits", type=int, default=24, help="a minute each")
    arguments = parser.parse_args()
    work = arguments.work
    work.mkdir(parents=True, exist_ok=True)
    videos = labelled_videos(arguments.footage, held_out=True)

    total = sum((agreement(video, arguments.detectors[0]) for video in videos), Tally())
    print(f"Agreement on real videos: F1 {100 * total.f1:.1f}, {total}\n")
    takes = load_takes(videos, work)
    edits = []
    for seed in range(arguments.seed, arguments.seed + arguments.edits):
        path = work / f"{seed}.mkv"
        truth = write_edit(takes, seed, seconds=60, path=path)
        edits.append((Film.open(path), truth))
    print(HEADING)
    for name in arguments.detectors:
        print(row(name, edits), flush=True)


if __name__ == "__main__":
    main()
