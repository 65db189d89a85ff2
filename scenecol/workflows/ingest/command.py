"""The phases of an ingest, in their order."""

import logging
from collections.abc import Iterable
from pathlib import Path

from scenecol.library.store import Library
from scenecol.library.upgrade.retired import recover_retired_films
from scenecol.library.versions.candidates import VersionCandidates
from scenecol.media.find import FoundFilm, find_films
from scenecol.shots.detector import DEFAULT_DETECTOR, identify
from scenecol.support.batch import PATIENCE_SECONDS, Outcome, Workers
from scenecol.support.files import as_paths
from scenecol.workflows.ingest.add import add_films
from scenecol.workflows.ingest.follow import follow_files, match_files
from scenecol.workflows.ingest.read import read_files
from scenecol.workflows.ingest.refresh import refresh_films
from scenecol.workflows.ingest.run import Change, Run

log = logging.getLogger("scenecol")


def ingest_films(
    inputs: Iterable[str | Path] | str | Path,
    library: str | Path,
    workers: int | None = None,
    ray: str | None = None,
    detector: str = DEFAULT_DETECTOR,
    patience: float = PATIENCE_SECONDS,
    exclude: Iterable[str] = (),
) -> Outcome:
    """Add films, and folders of films, to a library. Those that it has are not decoded again."""
    identify(detector)  # An unknown one is refused once, not for each film.
    found = find_films(as_paths(inputs), exclude)
    found = [FoundFilm(path.absolute(), relpath) for path, relpath in found]
    store = Library.create(library)
    run = Run(store, found, detector, Workers(workers, ray, patience))

    for film_id in store.mend_descriptions():
        run.note(film_id, Change.MENDED)
    for film_id in recover_retired_films(store):
        run.note(film_id, Change.UPDATED)
    films = store.films()
    candidates = VersionCandidates(films)
    store.pin_splits()  # First, so that no new film takes the place of a namesake in a split.

    read_files(run, films, candidates)
    # Moves come before new films, so that a film that has only moved is not replaced.
    matches = follow_files(run)
    if matches.unmatched:
        add_films(run, matches, candidates)
        matches = follow_files(run)
    refresh_films(run, matches)

    _count_films(run)
    store.pin_splits()
    return run.outcome


def _count_films(run: Run) -> None:
    """List each film that was found in the outcome, under what happened to it."""
    matches = match_files(run)
    for film in matches.films:
        if film not in matches.copies:
            continue
        source = run.source_among(matches.copies[film], film)
        for file in matches.copies[film]:
            if file != source:
                log.info(f"{file.path}: has the same pictures as {film.source}.")
        if film.id not in run.changes:
            run.outcome.unchanged.append(film.name)
        elif run.changes[film.id] is Change.ADDED:
            run.outcome.added.append(film.relpath.stem)
        else:
            run.outcome.updated.append(film.relpath.stem)
