"""Measure how far results hold across encodes and modes. It needs the ffmpeg program.

Usage: python scripts/check_stability.py WORK FILM...
Two scene starts match when they are less than a second apart; two cuts, only on the same frame.
"""

import argparse
import subprocess
from pathlib import Path

import numpy as np

from scenecol import Segmentation, Segmenter, detect_shots
from scenecol.shots.learned import Learned

X264 = "-c:v libx264 -preset veryfast -threads 1"
ENCODES = {
    "as given": None,
    "a keyframe each 48 frames": f"{X264} -g 48 -sc_threshold 0 -c:a copy",
    "a keyframe each 250 frames, two thirds the size, Opus": f"{X264} -g 250 -sc_threshold 0 "
    "-vf scale=2*trunc(iw/3):-2 -c:a libopus -b:a 48k -compression_level 0",
}
HEADING = (
    "| Encode | Full decoding's cuts found by sparse | Scene starts kept "
    "| Quick starts found by full | Full starts found by quick |\n"
    "|---|--:|--:|--:|--:|"
)


class EveryFrame(Learned):
    density = "every"


def starts(result: Segmentation) -> np.ndarray:
    return np.array([scene.start for scene in result.scenes[1:]])


def cuts(result: Segmentation) -> np.ndarray:
    return np.array([found.start_frame for found in result.transitions if found.kind == "cut"])


def kept(these: np.ndarray, among: np.ndarray) -> np.ndarray:
    """How many of `these` are among the others, and how many there are."""
    is_match = np.abs(these[:, None] - among) < 1
    return np.array([is_match.any(axis=1).sum(), len(these)])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("work", type=Path)
    parser.add_argument("films", nargs="+", type=Path)
    arguments = parser.parse_args()
    segmenter = Segmenter()
    arguments.work.mkdir(parents=True, exist_ok=True)
    print(HEADING)
    for number, (name, options) in enumerate(ENCODES.items()):
        totals = np.zeros((4, 2), int)
        for film in arguments.films:
            copy = arguments.work / f"{film.stem}-{number}.mkv" if options else film
            if options and not copy.exists():
                command = ["ffmpeg", "-nostdin", "-v", "error", "-i", film, *options.split(), copy]
                subprocess.run(command, check=True)
            full = segmenter.segment(copy)
            quick = segmenter.segment(copy, quick=True)
            totals += [
                kept(cuts(detect_shots(copy, EveryFrame())), cuts(full)),
                kept(starts(segmenter.segment(film)), starts(full)),
                kept(starts(quick), starts(full)),
                kept(starts(full), starts(quick)),
            ]
        cells = (f"{100 * hits / max(count, 1):.1f}% of {count}" for hits, count in totals)
        print(f"| {name} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
