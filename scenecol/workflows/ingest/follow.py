"""Match the files to the stored films, and record where each film now lies."""

import logging
import os
from collections import defaultdict
from dataclasses import replace
from itertools import chain
from pathlib import Path

from scenecol.library.film import StoredFilm
from scenecol.library.matching import best_match, is_in_place
from scenecol.media.find import FoundFilm
from scenecol.workflows.ingest.run import Change, Matches, Run

log = logging.getLogger("scenecol")


def match_files(run: Run) -> Matches:
    """Sort the files that have been read by the stored film whose pictures they hold."""
    matches = Matches(run.library.films())
    films_by_pictures = defaultdict(list)
    for film in matches.films:
        films_by_pictures[film.identity.pictures].append(film)
    for file in run.files:
        if file not in run.reports:
            continue
        pictures = run.reports[file].reading.content.pictures
        if match := best_match(file.path, films_by_pictures[pictures]):
            matches.copies.setdefault(match, []).append(file)
        else:
            matches.unmatched.add(file)
    return matches


def follow_files(run: Run) -> Matches:
    """Record which films have moved, and which have had their files overwritten by others."""
    matches = match_files(run)
    matched_paths = {run.real_path(file.path) for file in chain(*matches.copies.values())}
    for film in matches.films:
        with run.outcome.catching():
            if copies := matches.copies.get(film):
                _update_source(run, film, copies)
                _update_readings(run, film, copies, matched_paths)
            elif not film.is_displaced and run.real_path(film.source) in matched_paths:
                film.set_source(film.source, film.relpath, is_displaced=True)
                log.warning(
                    f"{film.source}: has changed, and now holds another film. The old one "
                    f"stays in the library with its labels, under the id {film.id}."
                )
    return matches


def _update_source(run: Run, film: StoredFilm, copies: list[FoundFilm]) -> None:
    """A film keeps its source while that holds it. Otherwise the first copy becomes its source."""
    source = run.source_among(copies, film)
    change = run.changes.get(film.id)
    # A new film has the name of whichever copy a worker finished first, which must not matter.
    if change is Change.ADDED or (source is None and not is_in_place(film)):
        first = copies[0]
        if FoundFilm(film.source, film.relpath) != first:
            film.set_source(first.path, first.relpath)
            run.note(film.id, Change.UPDATED)
    elif source and change is Change.MENDED:
        film.set_source(source.path, source.relpath)
    if film.is_displaced:
        film.set_source(film.source, film.relpath, is_displaced=False)


def _update_readings(
    run: Run, film: StoredFilm, copies: list[FoundFilm], matched_paths: set[Path]
) -> None:
    """Remember the film's files, and forget those that are gone or hold another film."""
    readings = {str(file.path): run.reports[file].reading for file in copies}
    for path, reading in film.identity.readings.items():
        if path in readings or not os.path.exists(path):  # noqa: PTH110 (it never raises)
            continue
        if run.real_path(Path(path)) not in matched_paths:
            readings[path] = reading
    if readings != film.identity.readings:
        film.set_identity(replace(film.identity, readings=readings))
