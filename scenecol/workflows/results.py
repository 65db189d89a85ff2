"""What `segment`, `shots` and `tag` share: get each film's result, and write its outputs."""

import logging
import os
import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

from scenecol.errors import FilmError, ScenecolError, UsageError, WorkerError, log_warnings
from scenecol.formats.outputs import plan
from scenecol.formats.writing import OutputOptions, OutputPlan
from scenecol.library.film import StoredFilm
from scenecol.library.matching import check_source
from scenecol.library.store import Library
from scenecol.media.find import is_off_limits
from scenecol.support import batch, files
from scenecol.timeline.material import MIDDLE_KEYFRAME
from scenecol.timeline.segmentation import Segmentation
from scenecol.workflows.inputs import find_inputs, ingested_folders

# These paths would mean something else in another process.
OWN_STREAM = re.compile(r"/dev/(stdin|stdout|stderr|fd/)|/proc/self/")
log = logging.getLogger("scenecol")


@dataclass(frozen=True)
class Request:
    """The films that a command works on, where their results go, and what does the work.

    Each of `specs` is an output's `[FORMAT:]PATH`.
    """

    inputs: Sequence[Path]
    specs: Sequence[str] = ()
    options: OutputOptions = field(default_factory=OutputOptions)
    exclude: Sequence[str] = ()
    workers: batch.Workers = field(default_factory=batch.Workers)

    def refuse_libraries(self) -> None:
        """For an option that would find other shots than those that a library stores."""
        for path in filter(Library.is_library, self.inputs):
            raise UsageError(
                f"{path}: is a library, which keeps the shots that it was given. "
                "Leave out --detector and --shots, or give the films themselves."
            )


@dataclass(frozen=True)
class Analysis:
    """How a command gets the result of a video file, and that of a library's film."""

    of_file: Callable[[Path], Segmentation]
    of_stored: Callable[[StoredFilm], Segmentation]


@dataclass(frozen=True, eq=False)
class _Item:
    plan: OutputPlan
    stored: StoredFilm | None

    def __str__(self) -> str:
        return str(self.plan.film)


def write_results(request: Request, analysis: Analysis) -> int:
    """Analyse every film, write its outputs, and return how many films failed."""
    films, unreadable_count = find_inputs(request.inputs, request.exclude)
    plans = plan(request.specs, [(film.path, film.relpath) for film in films], request.options)
    items = [_Item(film_plan, film.stored) for film_plan, film in zip(plans, films, strict=True)]
    workers = _choose_workers(request, plans)
    working_folder = None if workers.ray is None else Path.cwd()

    work = partial(_write_result, analysis, working_folder)
    errors: list[ScenecolError] = []

    def note_failure(error: ScenecolError) -> None:
        log.error(str(error))
        errors.append(error)

    succeeded = {item for item, _ in batch.run(work, items, workers, note_failure)}
    failed = [item for item in items if item not in succeeded]
    for item, error in zip(failed, errors, strict=True):
        if isinstance(error, WorkerError):
            _discard_unfinished_films(item.plan)
    film_count = len(films) + unreadable_count
    failure_count = len(failed) + unreadable_count
    if failure_count and film_count > 1:
        log.error(f"{failure_count} of {film_count} films failed.")
    return failure_count


def _choose_workers(request: Request, plans: Sequence[OutputPlan]) -> batch.Workers:
    """By default films take turns, since each uses every core. One file alone needs no worker."""
    workers = request.workers
    paths = [*request.inputs, *(output.path for each in plans for output in each.outputs)]
    if any(OWN_STREAM.match(str(path)) for path in paths):
        return batch.Workers(batch.IN_PROCESS)
    if request.options.in_place and workers.count != batch.IN_PROCESS:
        distinct_films = {files.real_path(each.film) for each in plans}
        if len(distinct_films) < len(plans):  # Two workers must not change one film at once.
            return replace(workers, count=1)
    if workers.count is not None or workers.ray is not None:
        return workers
    is_one_file = len(request.inputs) == 1 and not request.inputs[0].is_dir()
    return replace(workers, count=batch.IN_PROCESS if is_one_file else 1)


def _discard_unfinished_films(film_plan: OutputPlan) -> None:
    """A worker that was killed in the middle of a copy could not do so itself."""
    for output in film_plan.outputs:
        if output.is_film and output.path and not film_plan.options.dry_run:
            with suppress(OSError):
                files.discard_partials(files.real_path(output.path))


def _write_result(analysis: Analysis, working_folder: Path | None, item: _Item) -> None:
    if working_folder:  # On a Ray node, relative paths must mean what they meant to the user.
        os.chdir(working_folder)
    film_plan, stored = item.plan, item.stored
    if not film_plan.prepare():
        return
    if stored:
        _check_source(stored, film_plan)
    if film_plan.options.dry_run:
        film_plan.announce()
        return
    result = analysis.of_stored(stored) if stored else analysis.of_file(film_plan.film)
    log_warnings(result.source, result.warnings)
    _warn_of_too_few_scenes(result)
    thumbnails = partial(_thumbnails, stored) if stored and stored.has_picture else None
    film_plan.write(result, thumbnails)


def _check_source(film: StoredFilm, film_plan: OutputPlan) -> None:
    """A library knows where a film was. The file that is there now may be another."""
    if any(output.in_place for output in film_plan.outputs):
        for folder in filter(is_off_limits, ingested_folders(film)):
            raise FilmError(f"{film.source}: lies in {folder}, which is left alone. Use --exclude.")
    if any(output.is_film for output in film_plan.outputs):
        check_source(film)
    elif film.is_displaced:
        log.warning(f"{film.source}: now holds another film than {film.name}.")


def _warn_of_too_few_scenes(result: Segmentation) -> None:
    selection = result.selection
    if selection is None or len(result.scenes) >= (selection.count or 0):
        return
    if len(result.scenes) == len(result.shots):
        cause = "it has no more shots."
    else:
        cause = f"no more of {selection.min_length:g} s fit. Lower --min-length."
    log.warning(
        f"{result.source}: gives {len(result.scenes)} of the {selection.count} scenes asked for, "
        f"because {cause}"
    )


def _thumbnails(film: StoredFilm) -> list[bytes]:
    assert film.keyframes
    return [film.keyframes.jpeg(shot, MIDDLE_KEYFRAME) for shot in range(film.shot_count)]
