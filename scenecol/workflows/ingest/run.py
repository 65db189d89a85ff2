"""What the phases of an ingest share, and the jobs that they give to workers."""

from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from enum import Enum, auto
from functools import cache
from pathlib import Path

from scenecol.errors import FilmError
from scenecol.library.film import StoredFilm
from scenecol.library.parts.identity import Reading, read_film
from scenecol.library.store import Library
from scenecol.media.find import FoundFilm
from scenecol.media.reel import Reel
from scenecol.pipeline.scan import scan
from scenecol.shots.detector import Detector
from scenecol.support import batch, files, fingerprints
from scenecol.timeline.material import Material


class Change(Enum):
    """What an ingest has done to a film."""

    ADDED = auto()
    UPDATED = auto()
    MENDED = auto()  # Its description was written again, and lacks the file's `relpath`.


@dataclass(frozen=True)
class Job:
    """What a worker needs to know to process one file.

    Attributes:
        film_ids: the stored films to compare the file with, or the one to refresh from it.
    """

    file: FoundFilm
    library: Path
    detector: str
    film_ids: tuple[str, ...]

    def __str__(self) -> str:
        return str(self.file.path)


@dataclass(frozen=True)
class Report:
    """What one file holds, and what a worker changed because of it.

    Attributes:
        frame_count: None if the file was known to be unchanged, and so was not opened.
        changes: by the film's id.
    """

    reading: Reading
    frame_count: int | None = None
    changes: dict[str, Change] = field(default_factory=dict)


@dataclass(frozen=True)
class Matches:
    """Which files hold which stored films.

    Attributes:
        films: all the stored films, by name.
        copies: the files that hold each film. A film that none holds is left out.
        unmatched: the files whose pictures no stored film has.
    """

    films: list[StoredFilm]
    copies: dict[StoredFilm, list[FoundFilm]] = field(default_factory=dict)
    unmatched: set[FoundFilm] = field(default_factory=set)


class Run:
    """One ingest.

    Attributes:
        files: the files that were given or found, with absolute paths.
        reports: the latest report on each file. A file that has failed has none.
        changes: by id, the first change that was made to each film.
    """

    def __init__(
        self, library: Library, found: list[FoundFilm], detector: str, workers: batch.Workers
    ) -> None:
        self.library = library
        self.files = found
        self.reports: dict[FoundFilm, Report] = {}
        self.changes: dict[str, Change] = {}
        self.outcome = batch.Outcome()
        self.real_path = cache(files.real_path)
        self._detector = detector
        self._workers = workers

    def note(self, film_id: str, change: Change) -> None:
        self.changes.setdefault(film_id, change)

    def source_among(self, copies: list[FoundFilm], film: StoredFilm) -> FoundFilm | None:
        """Return the copy that is the film's source, even if a link leads to it."""
        source = self.real_path(film.source)
        return next((file for file in copies if self.real_path(file.path) == source), None)

    def job(self, file: FoundFilm, film_ids: Iterable[str] = ()) -> Job:
        return Job(file, self.library.folder.absolute(), self._detector, tuple(film_ids))

    def process(self, function: Callable[[Job], Report], jobs: list[Job]) -> None:
        """Have the workers do the jobs, and record their reports."""
        # The largest go first, so that no worker is left with a long film at the end.
        with suppress(OSError):  # One that has just vanished gets its own error.
            jobs.sort(key=lambda job: job.file.path.stat().st_size, reverse=True)
        for job in jobs:
            self.reports.pop(job.file, None)
        for job, report in batch.run(function, jobs, self._workers, self.outcome.note_failure):
            self.reports[job.file] = report
            for film_id, change in report.changes.items():
                self.note(film_id, change)


class OpenFile:
    """A job's file in a worker, with its packets read."""

    def __init__(self, job: Job) -> None:
        self.job = job
        self.path = job.file.path
        self.library = Library(job.library)
        self._size_and_date_before = self._size_and_date()
        self._film, self.reading = read_film(self.path)

    def decode(self, detector: str | Detector) -> tuple[Material, Reel]:
        material, reel = scan(self._film, detector)
        if self._size_and_date() != self._size_and_date_before:
            raise self.changed_error()
        return material, reel

    def report(self, changes: dict[str, Change] | None = None) -> Report:
        return Report(self.reading, self._film.frame_count, changes or {})

    def changed_error(self) -> FilmError:
        return FilmError(f"{self.path}: changed while it was read. Ingest it when it is complete.")

    def _size_and_date(self) -> tuple[int, int] | None:
        try:
            state = fingerprints.file_state(self.path)
        except OSError:
            return None
        return state.size, state.modified_ns
