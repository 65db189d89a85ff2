"""`scenecol chapters`: read a list of chapters against its film, and write it in other forms."""

import logging
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from scenecol.errors import FormatError, log_warnings
from scenecol.formats.outputs import plan_one
from scenecol.formats.reading import read_list
from scenecol.formats.writing import OutputOptions
from scenecol.media.film import Film
from scenecol.timeline.breaks import BreakRule
from scenecol.timeline.clock import FrameClock
from scenecol.timeline.segmentation import Segmentation
from scenecol.timeline.timecode import format_time
from scenecol.timeline.values import Chapter, Shot, Transition

log = logging.getLogger("scenecol")


def read_chapters(film: str | Path, file: str | Path) -> Segmentation:
    """Read a list against its film. Unless it is our JSON, each chapter counts as one shot."""
    return read_against(Film.open(film), Path(file))


def convert_chapters(
    film: str | Path,
    file: str | Path,
    specs: Iterable[str] | str,
    *,
    force: bool = False,
    skip_existing: bool = False,
    in_place: bool = False,
    replace_chapters: bool = False,
    keep_times: bool = False,
    dry_run: bool = False,
    breaks: BreakRule | None = None,
) -> None:
    """Write `file`'s chapters to each `[FORMAT:]PATH`. The options are those of the command."""
    specs = [specs] if isinstance(specs, str) else specs
    options = OutputOptions(
        force, skip_existing, in_place, replace_chapters, keep_times, dry_run, breaks
    )
    film_plan = plan_one(specs, Path(film), options)
    if film_plan.prepare():
        film_plan.write(read_chapters(film, file), is_users_list=True)


def read_against(film: Film, file: Path) -> Segmentation:
    """As `read_chapters`, for a film that is open already."""
    log_warnings(film.path, film.warnings)
    content = read_list(file, film.clock)
    if isinstance(content, Segmentation):
        return replace(content, source=film.path, video=film.video)

    chapters = _from_the_start(content, film.clock, file)
    shots = tuple(_as_shot(chapter, film.clock, file) for chapter in chapters)
    titles = [chapter.title or f"Scene {number}" for number, chapter in enumerate(chapters, 1)]
    timeline = Segmentation(film.path, film.video, shots, warnings=film.warnings)
    every_cut = range(len(shots) - 1)
    return timeline.with_scenes(every_cut, titles)


def _from_the_start(chapters: Sequence[Chapter], clock: FrameClock, file: Path) -> list[Chapter]:
    """Make the first chapter start at 0 s, or put one in front of it that does."""
    first_start = chapters[0].start if chapters else clock.duration
    if clock.nearest_frame(first_start) == 0:
        return [replace(chapters[0], start=0.0), *chapters[1:]]
    log.info(f"{file}: has no chapter at 0:00, so one is added.")
    return [Chapter(0.0, first_start, ""), *chapters]


def _as_shot(chapter: Chapter, clock: FrameClock, file: Path) -> Shot:
    start_frame = clock.nearest_frame(chapter.start)
    end_frame = clock.nearest_frame(chapter.end)
    if start_frame == end_frame:
        raise FormatError(
            f"{file}: two chapters start on the frame at {format_time(chapter.end)}. Remove one."
        )
    transition = Transition.cut(start_frame) if start_frame else None
    return Shot(chapter.start, chapter.end, start_frame, end_frame, transition)
