"""One film's summary: choosing its frames, and the folder that holds them."""

import re
import shutil
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from scenecol import pipeline, progress
from scenecol.errors import OutputError, UsageError
from scenecol.media import decode
from scenecol.media.film import Film
from scenecol.media.pictures import Projector, to_jpeg
from scenecol.support import files, fingerprints
from scenecol.timeline.timecode import format_time

FORMAT, VERSION = "scenecol.summary", 1
RECORD, SHEET, FRAMES = "summary.json", "sheet.jpg", "frames"
FRAME_NAME = re.compile(r"\d\d-\d\d-\d\d\.\d{3}_\d+\.jpg")
DENSITIES = {"short": 15, "medium": 50, "expanded": 100}
DEFAULT_DENSITY = "short"
# A film this long or longer keeps under one frame in a hundred.
LONG_SECONDS = 300
# How many frames the network may be shown.
MIN_CANDIDATES, CANDIDATES_PER_FRAME = 200, 4
JPEG_QUALITY = 90


@dataclass(frozen=True, slots=True)
class Frame:
    """A frame of a summary. `jpeg` is at full size, upright and with square pixels."""

    time: float
    frame: int
    shot: int
    jpeg: bytes = field(repr=False)

    @property
    def file(self) -> str:
        return f"{FRAMES}/{format_time(self.time).replace(':', '-')}_{self.frame}.jpg"


@dataclass(frozen=True)
class Summary:
    source: Path
    fingerprint: str
    density: str
    duration: float
    frame_count: int
    frames: tuple[Frame, ...]
    warnings: tuple[str, ...]
    stamp: str | None = None


def summarize_film(
    path: str | Path, density: str = DEFAULT_DENSITY, device: str | None = None
) -> Summary:
    """Choose the frames that stand for a film. Nothing is written."""
    from scenecol.summary.candidates import find_candidates

    check_density(density)
    path = Path(path)
    stamp = fingerprints.stamp(path) if path.is_file() else None
    with fingerprints.fingerprinting(path) as take_fingerprint:
        material, reel = pipeline.scan(path, sound=False)
        fingerprint = take_fingerprint()
    film, timeline = reel.film, material.timeline
    limit = max(MIN_CANDIDATES, CANDIDATES_PER_FRAME * DENSITIES[density])
    views = find_candidates(reel, timeline.shots, limit)
    if len(views) > 1:
        from scenecol.summary.views import pick_views

        hundredth = (film.frame_count * max(1, LONG_SECONDS / timeline.duration) - 1) // 100
        count = min(DENSITIES[density], max(int(hundredth), DENSITIES["short"]))
        views = pick_views(reel, views, count, device)
    jpegs = _full_size(film, [view.frame for view in views])
    frames = tuple(
        Frame(round(float(film.times[view.frame]), 6), view.frame, view.shot, jpegs[view.frame])
        for view in views
        if view.frame in jpegs
    )
    blank = [] if frames else ["has only blank frames, so its summary is empty."]
    return Summary(
        film.path,
        fingerprint,
        density,
        timeline.duration,
        film.frame_count,
        frames,
        (*film.warnings, *blank),
        stamp,
    )


def is_summary_of(film: Path, record: dict[str, Any], record_path: Path) -> bool:
    """Whether the summary with this record was made from the file as it is now."""
    if not film.is_file():
        return False
    if "stamp" in record:
        # Reading a million films would take days, so the stamp is asked first.
        stamp = fingerprints.stamp(film)
        if stamp and stamp == record["stamp"]:
            return True
        is_same = record.get("fingerprint") == fingerprints.fingerprint(film)
        if is_same and stamp:
            with suppress(OutputError):
                files.write_record(record_path, FORMAT, VERSION, record | {"stamp": stamp})
        return is_same
    # Release 0.1 kept only samples of the film, so a later write is taken for an edit between them.
    state, written_ns = fingerprints.file_state(film), record_path.stat().st_mtime_ns
    if 0 < state.changed_ns < written_ns and record.get("source") == str(film):
        return True
    may_be_edited = state.size > fingerprints.SAMPLED_BYTES and state.modified_ns > written_ns
    return not may_be_edited and record.get("fingerprint") == fingerprints.sampled_fingerprint(film)


def check_density(density: str) -> None:
    if density not in DENSITIES:
        raise UsageError(f"There is no density {density!r}. Choose from {', '.join(DENSITIES)}.")


def _full_size(film: Film, numbers: Sequence[int]) -> dict[int, bytes]:
    frames, jpegs = np.array(numbers, int), dict[int, bytes]()
    wanted = decode.wanting(film, frames)

    def keep(run: decode.Run, decoded: decode.Frames) -> None:
        project = Projector(film)
        for number, frame in decoded:
            advance(int(wanted[number]))
            if wanted[number]:
                jpegs[number] = to_jpeg(project(frame), JPEG_QUALITY)

    with progress.task("Taking frames at full size", len(frames)) as advance:
        decode.decode_in_parallel(film, decode.runs_to(film, frames), wanted, keep, rough=False)
    return jpegs


def write_summary(summary: Summary, folder: Path) -> None:
    """Make `folder` appear whole, in place of whatever summary is there."""
    from scenecol.summary.sheet import contact_sheet

    frames = summary.frames
    sheet = contact_sheet(summary.source.name, summary.duration, [(f.time, f.jpeg) for f in frames])
    listed = [{"time": f.time, "frame": f.frame, "shot": f.shot, "file": f.file} for f in frames]
    fields = asdict(summary) | {"source": str(summary.source), "frames": listed}
    with files.atomic(folder) as partial:
        (partial / FRAMES).mkdir(parents=True)
        for frame in frames:
            (partial / frame.file).write_bytes(frame.jpeg)
        (partial / SHEET).write_bytes(to_jpeg(sheet))
        files.write_record(partial / RECORD, FORMAT, VERSION, fields)
        replaced = partial.with_name(f"{partial.name}-old")
        if (folder / RECORD).exists():
            folder.rename(replaced)
    shutil.rmtree(replaced, ignore_errors=True)
