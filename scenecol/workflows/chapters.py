"""Use a film's scenes: convert or embed an edited list, and cut clips."""

import logging
import re
from collections.abc import Iterable
from dataclasses import replace
from itertools import pairwise
from pathlib import Path, PurePath
from typing import Any, Literal, NamedTuple

from scenecol.errors import FormatError, OutputError
from scenecol.formats.export import Export
from scenecol.formats.outputs import plan
from scenecol.formats.reading import read_list
from scenecol.media.film import Film
from scenecol.media.write import clips
from scenecol.support import files
from scenecol.timeline.segmentation import Segmentation
from scenecol.timeline.selection import Selection
from scenecol.timeline.timecode import format_time
from scenecol.timeline.values import Shot, Transition

log = logging.getLogger("scenecol")


class Clip(NamedTuple):
    """A file that was cut. It begins `early` seconds before `start`; only a copy is ever early."""

    path: Path
    start: float
    end: float
    early: float


def read_chapters(film: str | Path, file: str | Path) -> Segmentation:
    """Read a list against its film. Unless it is our JSON, each chapter counts as one shot."""
    return _read(Film.open(film), Path(file))


def convert_chapters(
    film: str | Path, file: str | Path, specs: Iterable[str] | str, **options: Any
) -> None:
    """Write `file`'s chapters to each `[FORMAT:]PATH`, with the options of `plan`."""
    specs = [specs] if isinstance(specs, str) else specs
    [job] = plan(specs, [(Path(film), PurePath(Path(film).name))], **options)
    if job.ready():
        job.write(read_chapters(film, file), is_users_list=True)


def cut_clips(
    film: str | Path,
    out: str | Path,
    *,
    per: Literal["scene", "shot"] = "scene",
    chapters: str | Path | None = None,
    selection: Selection | None = None,
    model: str | Path | None = None,
    device: str | None = None,
    copy: bool = False,
    force: bool = False,
) -> list[Clip]:
    """Write a file for each scene or shot, taken from the list `chapters` or else detected."""
    film, out = Path(film), Path(out)
    prefix = f"{film.stem}-{per}-"
    files.check_writable(out / prefix)
    named = re.compile(re.escape(prefix) + r"\d+\.\w+")
    earlier = {out / p.name for p in files.real_path(out).glob("*") if named.fullmatch(p.name)}
    if earlier and not force:
        raise OutputError(f"{min(earlier)}: exists. Give --force to replace the film's clips.")

    source = Film.open(film)
    if chapters is None:
        segmentation = _detect(film, per, selection or Selection(), model, device)
        for warning in segmentation.warnings:
            log.warning(f"{film}: {warning}")
    else:
        segmentation = _read(source, Path(chapters))
    parts = Export(replace(segmentation, scenes=()) if per == "shot" else segmentation).chapters
    suffix, muxer = clips.copy_container(source) if copy else (".mp4", "mp4")
    digits = max(3, len(str(len(parts))))
    cuts = [
        clips.Cut(
            out / f"{prefix}{part.number:0{digits}}{suffix}", part.start_frame, part.end_frame
        )
        for part in parts
    ]
    if copy:
        moves = clips.copy(source, cuts, muxer)
    else:
        clips.encode(source, cuts)
        moves = [0.0] * len(cuts)
    if stale := earlier - {cut.path for cut in cuts}:
        log.warning(f"{min(stale)}: is one of {len(stale)} clips left from an earlier run.")
    return [
        Clip(cut.path, part.start, part.end, early)
        for cut, part, early in zip(cuts, parts, moves, strict=True)
    ]


def _detect(
    film: Path, per: str, selection: Selection, model: str | Path | None, device: str | None
) -> Segmentation:
    from scenecol import pipeline

    if per == "shot":
        return pipeline.detect_shots(film)
    return pipeline.Segmenter.load(model, device).segment(film).select(selection)


def _read(film: Film, file: Path) -> Segmentation:
    for warning in film.warnings:
        log.warning(f"{film.path}: {warning}")
    marks = read_list(file, film.clock)
    if isinstance(marks, Segmentation):
        return replace(marks, source=film.path, video=film.video)
    starts = [chapter.start for chapter in marks]
    titles = [chapter.title for chapter in marks]
    if starts and film.clock.nearest_frame(starts[0]) == 0:
        starts[0] = 0.0
    else:
        log.info(f"{file}: has no chapter at 0:00, so one is added.")
        starts.insert(0, 0.0)
        titles.insert(0, "")
    shots = []
    for start, end in pairwise([*starts, film.clock.duration]):
        start_frame, end_frame = map(film.clock.nearest_frame, (start, end))
        if start_frame == end_frame:
            raise FormatError(
                f"{file}: two chapters start on the frame at {format_time(end)}. Remove one."
            )
        transition = Transition.cut(start_frame) if start_frame else None
        shots.append(Shot(start, end, start_frame, end_frame, transition))
    titles = [title or f"Scene {number}" for number, title in enumerate(titles, 1)]
    timeline = Segmentation(film.path, film.video, tuple(shots), warnings=film.warnings)
    return timeline.with_scenes(range(len(shots) - 1), titles)
