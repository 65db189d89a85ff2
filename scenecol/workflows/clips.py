"""`scenecol clips`: cut a film into a file for each scene or shot."""

import logging
import re
from dataclasses import replace
from pathlib import Path
from typing import Literal, NamedTuple

from scenecol.errors import OutputError, log_warnings
from scenecol.formats.export import Export
from scenecol.media.film import Film
from scenecol.media.write import clips
from scenecol.pipeline.segmenter import Segmenter
from scenecol.pipeline.stages import detect_shots
from scenecol.support import files
from scenecol.timeline.selection import Selection
from scenecol.workflows.chapters import read_against

MIN_DIGITS = 3
ENCODED_CONTAINER = ".mp4", "mp4"
log = logging.getLogger("scenecol")


class Clip(NamedTuple):
    """A file that was cut. It begins `early` seconds before `start`; only a copy is ever early."""

    path: Path
    start: float
    end: float
    early: float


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
    out = Path(out)
    prefix = f"{Path(film).stem}-{per}-"
    files.check_writable(out / prefix)
    old_clips = _existing_clips(out, prefix)
    if old_clips and not force:
        raise OutputError(f"{min(old_clips)}: exists. Give --force to replace the film's clips.")

    source = Film.open(film)
    if chapters is not None:
        result = read_against(source, Path(chapters))
    else:
        if per == "shot":
            result = detect_shots(film)
        else:
            result = Segmenter(model, device).segment(film).select(selection or Selection())
        log_warnings(result.source, result.warnings)
    export = Export(replace(result, scenes=()) if per == "shot" else result)

    suffix, muxer = clips.copy_container(source) if copy else ENCODED_CONTAINER
    digits = max(MIN_DIGITS, len(str(len(export.scenes))))
    spans = []
    for number, scene in enumerate(export.scenes, 1):
        path = out / f"{prefix}{number:0{digits}}{suffix}"
        frames = export.frames_of(scene)
        spans.append(clips.ClipSpan(path, frames.start, frames.stop))
    if copy:
        seconds_early = clips.copy(source, spans, muxer)
    else:
        clips.encode(source, spans)
        seconds_early = [0.0] * len(spans)

    if left_over := old_clips - {span.path for span in spans}:
        log.warning(f"{min(left_over)}: is one of {len(left_over)} clips left from an earlier run.")
    return [
        Clip(span.path, scene.start, scene.end, early)
        for span, scene, early in zip(spans, export.scenes, seconds_early, strict=True)
    ]


def _existing_clips(out: Path, prefix: str) -> set[Path]:
    clip_name = re.compile(re.escape(prefix) + r"\d+\.\w+")
    names = (path.name for path in files.real_path(out).glob("*"))
    return {out / name for name in names if clip_name.fullmatch(name)}
