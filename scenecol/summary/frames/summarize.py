"""Summarise one film: decode it, choose its frames, and take those again at full size."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from scenecol import progress
from scenecol.errors import UsageError
from scenecol.media import decode
from scenecol.media.film import Film
from scenecol.media.pictures import ImageConverter, to_jpeg
from scenecol.pipeline.scan import scan
from scenecol.summary.frames.folder import Frame, Summary
from scenecol.support import fingerprints
from scenecol.timeline.values import TIME_DECIMALS

# The most frames that a summary of each density has.
DENSITIES = {"short": 15, "medium": 50, "expanded": 100}
DEFAULT_DENSITY = "short"
# A summary above `short` also keeps less than one frame in this many. For that rule, a film that
# is shorter than LONG_SECONDS counts as that long.
FRAMES_PER_KEPT = 100
LONG_SECONDS = 300
# How many frames the network may be shown.
MIN_CANDIDATES = 200
CANDIDATES_PER_FRAME = 4
JPEG_QUALITY = 90


def summarize_film(
    path: str | Path, density: str = DEFAULT_DENSITY, device: str | None = None
) -> Summary:
    """Choose the frames that stand for a film. Nothing is written."""
    # SciPy and torch load only when there is work for them.
    from scenecol.summary.frames.candidates import find_candidates

    check_density(density)
    path = Path(path)
    stamp = fingerprints.stamp(path) if path.is_file() else None
    with fingerprints.fingerprinting(path) as take_fingerprint:
        material, reel = scan(path, sound=False)
        fingerprint = take_fingerprint()
    film, timeline = reel.film, material.timeline

    candidate_limit = max(MIN_CANDIDATES, CANDIDATES_PER_FRAME * DENSITIES[density])
    chosen = find_candidates(reel, timeline.shots, candidate_limit)
    if len(chosen) > 1:
        from scenecol.summary.frames.selection import select_frames

        count = _frame_limit(density, film.frame_count, timeline.duration)
        chosen = select_frames(reel, chosen, count, device)

    jpegs = _full_size_jpegs(film, [still.frame for still in chosen])
    frames = []
    for still in chosen:
        if still.frame in jpegs:
            seconds = round(float(film.times[still.frame]), TIME_DECIMALS)
            frames.append(Frame(seconds, still.frame, still.shot, jpegs[still.frame]))
    warnings = film.warnings
    if not frames:
        warnings += ("has only blank frames, so its summary is empty.",)
    return Summary(
        source=film.path,
        fingerprint=fingerprint,
        density=density,
        duration=timeline.duration,
        frame_count=film.frame_count,
        frames=tuple(frames),
        warnings=warnings,
        stamp=stamp,
    )


def check_density(density: str) -> None:
    if density not in DENSITIES:
        raise UsageError(f"There is no density {density!r}. Choose from {', '.join(DENSITIES)}.")


def _frame_limit(density: str, frame_count: int, duration_seconds: float) -> int:
    counted_frames = frame_count * max(1, LONG_SECONDS / duration_seconds)
    allowed = int((counted_frames - 1) // FRAMES_PER_KEPT)
    return min(DENSITIES[density], max(allowed, DENSITIES["short"]))


def _full_size_jpegs(film: Film, numbers: Sequence[int]) -> dict[int, bytes]:
    """The frames with these ascending numbers. One that is lost to damage is left out."""
    frames = np.array(numbers, int)
    wanted = decode.frame_mask(film, frames)
    jpegs: dict[int, bytes] = {}

    def keep(run: decode.Run, decoded: decode.Frames) -> None:
        to_image = ImageConverter(film)
        for number, frame in decoded:
            advance(int(wanted[number]))
            if wanted[number]:
                jpegs[number] = to_jpeg(to_image(frame), JPEG_QUALITY)

    with progress.task("Taking frames at full size", len(frames)) as advance:
        decode.decode_in_parallel(film, decode.runs_to(film, frames), wanted, keep, rough=False)
    return jpegs
