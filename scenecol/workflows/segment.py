"""Run the pipeline over files, folders and libraries, and write each film's outputs."""

import logging
import sys
from collections.abc import Callable, Iterable, Sequence
from dataclasses import asdict
from functools import partial
from operator import attrgetter
from pathlib import Path
from typing import Any, NamedTuple

from scenecol import progress
from scenecol.errors import FilmError, FormatError, LibraryError, OutputError, UsageError
from scenecol.formats.outputs import Job, plan
from scenecol.library.film import StoredFilm
from scenecol.library.sources import check_source
from scenecol.library.store import Library
from scenecol.media.find import FoundFilm, find_films, is_excluded, is_off_limits
from scenecol.pipeline import Segmenter, detect_shots, find_shots
from scenecol.shots.detector import DEFAULT_DETECTOR
from scenecol.shots.scoring import report, score
from scenecol.support import files
from scenecol.support.text import one_line
from scenecol.timeline.segmentation import Segmentation
from scenecol.timeline.selection import Selection

log = logging.getLogger("scenecol")


class Inputs(NamedTuple):
    """All films; by their place among them, those of a library; and how many a library lost."""

    films: list[FoundFilm]
    stored: dict[int, StoredFilm]
    unreadable: int


def segment_inputs(
    inputs: Sequence[Path],
    segmenter: Segmenter,
    selection: Selection,
    outputs: dict[str, Any],
    exclude: Sequence[str] = (),
    **options: Any,
) -> int:
    """Segment every film, and return how many failed.

    `outputs` are the arguments of `plan`, and `options` those of `Segmenter.segment`.
    """
    _refuse_new_shots(inputs, options.get("detector", DEFAULT_DETECTOR), options.get("shots"))
    found = expand(inputs, exclude)
    if options.get("shots") and len(found.films) > 1:
        raise UsageError("A shot list belongs to one film. Give just that film.")

    def work(job: Job, film: StoredFilm | None) -> None:
        if film:
            result = segmenter.segment_stored(film, selection)
        else:
            result = segmenter.segment(job.film, **asdict(selection), **options)
        _warn(result)
        if selection.count and len(result.scenes) < selection.count:
            log.warning(f"{job.film}: {_why_fewer(result, selection)}")
        job.write(result, partial(_thumbnails, film) if film and film.has_picture else None)

    return for_each(found, outputs, work)


def shots_of_inputs(
    inputs: Sequence[Path],
    outputs: dict[str, Any],
    detector: str,
    cache: bool,
    exclude: Sequence[str] = (),
) -> int:
    """Write every film's shots, and return how many films failed."""
    _refuse_new_shots(inputs, detector)
    detect = partial(detect_shots, detector=detector, cache=cache)
    return detect_inputs(inputs, outputs, detect, exclude=exclude)


def detect_inputs(
    inputs: Iterable[Path],
    outputs: dict[str, Any],
    detect: Callable[[Path], Segmentation],
    stored: Callable[[StoredFilm], Segmentation] = attrgetter("timeline"),
    exclude: Sequence[str] = (),
) -> int:
    """Write what `detect` gives for each file and `stored` for each of a library's films.

    Returns how many films failed.
    """

    def work(job: Job, film: StoredFilm | None) -> None:
        result = stored(film) if film else detect(job.film)
        _warn(result)
        job.write(result)

    return for_each(expand(inputs, exclude), outputs, work)


def inspect_shots(
    inputs: Iterable[Path],
    outputs: dict[str, Any],
    detector: str,
    truth: Path | None,
    plot: Path | None,
    exclude: Sequence[str] = (),
) -> None:
    """Detect one film's shots; print their scores against `truth`, and draw the signal."""
    from scenecol.formats.reading import read_transitions
    from scenecol.media.film import Film

    films = find_films(inputs, exclude)
    if len(films) > 1:
        raise UsageError("--truth and --plot are about one film. Give just that film.")
    if plot and plot.suffix.lower() not in (".png", ".svg", ".pdf", ".jpg"):
        raise UsageError(f"{plot}: is no kind of picture. End the name with .png or .svg.")
    [job] = plan(films=films, **outputs)
    if plot:
        files.check_output(plot, job.force, filter(None, [job.film, truth]))
    has_outputs = (outputs.get("specs") or outputs.get("in_place") or not truth) and job.ready()
    if job.dry_run:
        if has_outputs:
            job.announce()
        if plot:
            print(one_line(f"{job.film}: would write {plot}"))
        return
    film = Film.open(job.film)
    expected = read_transitions(truth, film.clock) if truth else []

    result, detection = find_shots(film, detector)
    _warn(result)
    if has_outputs:
        job.write(result)
    if truth:
        is_taken = any(output.path is None for output in job.outputs) and outputs.get("specs")
        print(report(score(expected, result.transitions)), file=sys.stderr if is_taken else None)
    if plot:
        from scenecol.shots.plot import draw

        draw(detection, expected, f"{job.film.name}: {detector}", plot)


def for_each(
    found: Inputs, outputs: dict[str, Any], work: Callable[[Job, StoredFilm | None], None]
) -> int:
    """One film's fault stops no other. A fault of the model or of the request stops all."""
    jobs, failures = plan(films=found.films, **outputs), found.unreadable
    with (progress.task if len(jobs) > 1 else progress.silent)("Films", len(jobs)) as advance:
        for index, job in enumerate(jobs):
            try:
                stored = found.stored.get(index)
                is_ready = job.ready()
                if is_ready and stored:
                    _check_source(job, stored)
                if is_ready and job.dry_run:
                    job.announce()
                elif is_ready:
                    work(job, stored)
            except (FilmError, FormatError, LibraryError, OutputError) as error:
                log.error(str(error))
                failures += 1
            advance(1)
    total = len(jobs) + found.unreadable
    if failures and total > 1:
        log.error(f"{failures} of {total} films failed.")
    return failures


def expand(inputs: Iterable[Path], exclude: Sequence[str] = ()) -> Inputs:
    paths = list(inputs)
    libraries = [Library(path) for path in paths if Library.is_library(path)]
    films = find_films([path for path in paths if not Library.is_library(path)], exclude)
    stored = {}
    for library in libraries:
        members = library.films()
        if not members and not library.damaged:
            raise LibraryError(f"{library.folder}: holds no film. Add some with `scenecol ingest`.")
        for film in members:
            if not any(is_excluded(path, exclude) for path in _walked_paths(film)):
                stored[len(films)] = film
                films.append(FoundFilm(film.source, film.relpath.with_stem(film.name)))
    return Inputs(films, stored, sum(len(library.damaged) for library in libraries))


def _walked_paths(film: StoredFilm) -> list[Path]:
    """A stored film's file, then its folders up to the one that was ingested."""
    return [film.source, *film.source.parents][: len(film.relpath.parts)]


def _check_source(job: Job, film: StoredFilm) -> None:
    """A library knows where a film was. The file that is there now may be another."""
    if any(output.in_place for output in job.outputs):
        folder = next(filter(is_off_limits, _walked_paths(film)[1:]), None)
        if folder:
            raise FilmError(f"{film.source}: lies in {folder}, which is left alone. Use --exclude.")
    if any(output.is_film for output in job.outputs):
        check_source(film)
    elif film.is_displaced:
        log.warning(f"{film.source}: now holds another film than {film.name}.")


def _refuse_new_shots(inputs: Iterable[Path], detector: str, shots: Path | None = None) -> None:
    if (shots or detector != DEFAULT_DETECTOR) and (
        library := next(filter(Library.is_library, inputs), None)
    ):
        raise UsageError(
            f"{library}: is a library, which keeps the shots that it was given. "
            "Leave out --detector and --shots, or give the films themselves."
        )


def _warn(result: Segmentation) -> None:
    for warning in result.warnings:
        log.warning(f"{result.source}: {warning}")


def _why_fewer(result: Segmentation, selection: Selection) -> str:
    found = f"gives {len(result.scenes)} of the {selection.count} scenes asked for"
    if len(result.scenes) == len(result.shots):
        return f"{found}, because it has no more shots."
    return f"{found}, because no more of {selection.min_length:g} s fit. Lower --min-length."


def _thumbnails(film: StoredFilm) -> list[bytes]:
    assert film.keyframes
    return [film.keyframes.jpeg(shot, 1) for shot in range(film.shot_count)]
