"""Decode and store the new films. One may replace an earlier version, and take over its labels."""

import logging
from collections import defaultdict
from dataclasses import replace

from scenecol.errors import log_warnings
from scenecol.library.matching import is_in_place
from scenecol.library.parts.identity import Identity
from scenecol.library.upgrade.unidentified import UnidentifiedFilms, is_same_film
from scenecol.library.versions.candidates import VersionCandidates
from scenecol.library.versions.replacement import Transfer
from scenecol.library.versions.stills import Stills
from scenecol.workflows.ingest.refresh import store_changes
from scenecol.workflows.ingest.run import Change, Job, Matches, OpenFile, Report, Run

log = logging.getLogger("scenecol")


def add_films(run: Run, matches: Matches, candidates: VersionCandidates) -> None:
    """Decode one copy of each new film, and compare it with the stored films that it may be."""
    unidentified = UnidentifiedFilms(matches.films)
    copies_by_pictures = defaultdict(list)
    for file, report in run.reports.items():
        if file in matches.unmatched:
            copies_by_pictures[report.reading.content.pictures].append(file)

    jobs = []
    for copies in copies_by_pictures.values():
        films = []
        for file in copies:
            report = run.reports[file]
            films += candidates.of(file.path)
            films += unidentified.possibly_in(report.reading, report.frame_count)
        jobs.append(run.job(copies[0], dict.fromkeys(film.id for film in films)))
    run.process(add, jobs)


def add(job: Job) -> Report:
    """In a worker: add the file's film, unless it turns out to be one of the job's films."""
    return store_film(OpenFile(job))


def store_film(file: OpenFile) -> Report:
    library = file.library
    reading = file.reading
    film_id = reading.content.pictures
    if film_id in library:  # Another command, or an earlier try, may have just added it.
        return file.report()
    material, reel = file.decode(file.job.detector)

    stored = [library.stored(old_id) for old_id in file.job.film_ids if old_id in library]
    # A film is never replaced while its own file exists.
    replaceable = [old for old in stored if old.source == file.path or not is_in_place(old)]
    for old in stored:
        if old.identity.pictures == film_id:  # `is_in_place` has just identified it.
            return file.report()
        is_unidentified = old in replaceable and old.identity.content is None
        if is_unidentified and is_same_film(old, reading, material.timeline, reel):
            store_changes(old, file, material)
            return file.report()

    # A split or a model of release 0.1 may know the film by its sampled fingerprint.
    identity = Identity(reading.content, {str(file.path): reading}, former_ids=(reading.samples,))
    transfer = Transfer(identity)
    if stored:
        transfer.compare(Stills.of_reel(reel, material.timeline), stored, replaceable)
    material = replace(material, features=transfer.features)
    library.add(film_id, material, file.job.file.relpath, transfer.labels, transfer.identity)
    for old in transfer.replaced:
        folder = library.retire(old)
        log.info(f"{file.path}: takes the place of {old.name}, whose folder is now {folder}.")
    log_warnings(file.path, material.timeline.warnings)
    return file.report({film_id: Change.UPDATED if transfer.replaced else Change.ADDED})
