"""Learn what each file holds. A file that has not changed since the last ingest is not opened."""

from collections import defaultdict
from contextlib import suppress

from filelock import Timeout

from scenecol import progress
from scenecol.errors import LibraryError
from scenecol.library.film import StoredFilm
from scenecol.library.matching import known_reading
from scenecol.library.upgrade.unidentified import identify_by_id
from scenecol.library.versions.candidates import VersionCandidates
from scenecol.media.find import FoundFilm
from scenecol.workflows.ingest.add import store_film
from scenecol.workflows.ingest.run import Job, OpenFile, Report, Run


def read_files(run: Run, films: list[StoredFilm], candidates: VersionCandidates) -> None:
    """Get a report on each file. A plainly new film is added at once, which spares a reading."""
    # A worker knows that a film is new if no stored film has the digest of its pictures as its id.
    are_ids_digests = all(film.id == film.identity.pictures for film in films if film.is_decoded)
    can_add_at_once = are_ids_digests and not run.library.damaged
    to_read = []
    to_add = []
    for file in _report_unchanged_files(run, films):
        if can_add_at_once and not candidates.of(file.path):
            to_add.append(run.job(file))
        else:
            to_read.append(run.job(file))
    run.process(read, to_read)
    run.process(read_and_add, to_add)
    _identify_films(run, films)


def _report_unchanged_files(run: Run, films: list[StoredFilm]) -> list[FoundFilm]:
    """Recognise files by their stamps, and return the others."""
    films_seen_at = defaultdict(list)
    for film in films:
        for path in film.identity.readings:
            films_seen_at[path].append(film)
    others = []
    with progress.task("Recognising films", len(run.files)) as advance:
        for file in run.files:
            with run.outcome.catching():
                if not file.path.is_file():  # Opening a pipe would wait for ever.
                    raise LibraryError(f"{file.path}: is not a readable file. Check the path.")
                if reading := known_reading(file.path, films_seen_at[str(file.path)]):
                    run.reports[file] = Report(reading)
                else:
                    others.append(file)
            advance(1)
    return others


def _identify_films(run: Run, films: list[StoredFilm]) -> None:
    """Give the films that lack digests those of the files that their ids point to."""
    identified = {film.id for film in films if film.identity.content}
    for file, report in run.reports.items():
        possible_ids = {report.reading.content.pictures, report.reading.samples}
        for film_id in possible_ids - identified:
            if film_id in run.library:
                film = run.library.stored_for_mending(film_id, file.path, file.relpath)
                identify_by_id(film, file.path, report.reading)


def read(job: Job) -> Report:
    """In a worker: hash the file."""
    return OpenFile(job).report()


def read_and_add(job: Job) -> Report:
    """In a worker: hash the file and add its film, unless another worker is adding it."""
    file = OpenFile(job)
    with suppress(Timeout), file.library.reserving(file.reading.content.pictures):
        return store_film(file)
    return file.report()
