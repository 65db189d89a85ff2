"""Segmentations to write, and ways to read them back with other people's programs."""

import json
import subprocess
from fractions import Fraction
from pathlib import Path
from typing import NamedTuple

import numpy as np

from scenecol.formats.export import Export
from scenecol.formats.reading import read_list
from scenecol.timeline.segmentation import Segmentation
from scenecol.timeline.values import Transition, VideoFormat, tile_shots

FILM_RATE, NTSC_RATE = Fraction(24000, 1001), Fraction(30000, 1001)
AWKWARD_TITLES = [
    "<script>alert(1)</script>",
    "=SUM(A1;B2)",
    "a; b # c = d",
    "00:00:01.000 --> 00:00:02.000",
    "\"double\" and 'single' & ]]>",
    "back\\slash \\n",
    "two\nlines",
    "映画 第1话 영화",
    "[CHAPTER]",
    "CHAPTER09=00:00:00.000",
]


def shots_at(
    cuts=(60, 140, 230), frames=300, rate=25, source="film.mkv", timecode=None, sound=(), **fields
):
    times = np.arange(frames + 1) / float(rate)
    shots = tile_shots(map(Transition.cut, cuts), times)
    return Segmentation(
        Path(source), VideoFormat(Fraction(rate), 320, 180, timecode, sound), shots, **fields
    )


def scenes_at(cuts=(60, 140, 230), titles=None, **film):
    return shots_at(cuts, **film).with_scenes(range(len(cuts)), titles)


def long_film(rate, **film):
    """300 chapters in over an hour, with the awkward titles first."""
    cuts = [397 * number + number % 7 for number in range(1, 300)]
    titles = [*AWKWARD_TITLES, *(f"Part {number}" for number in range(len(AWKWARD_TITLES), 300))]
    return scenes_at(cuts, titles, frames=120_000, rate=rate, **film)


class Mark(NamedTuple):
    seconds: float
    frame: int
    title: str


def read_marks(path, clock):
    content = read_list(path, clock)
    if isinstance(content, Segmentation):
        export = Export(content)
        return [Mark(s.start, export.frames_of(s).start, s.title) for s in export.scenes]
    return [Mark(c.start, clock.nearest_frame(c.start), c.title) for c in content]


def run(*command):
    return subprocess.run(list(map(str, command)), capture_output=True, check=True).stdout


def probe(ffprobe, path, *options):
    return json.loads(run(ffprobe, "-v", "error", "-of", "json", *options, f"file:{path}"))


def probed_chapters(ffprobe, path):
    chapters = probe(ffprobe, path, "-show_chapters")["chapters"]
    return [float(c["start_time"]) for c in chapters], [c["tags"]["title"] for c in chapters]
