"""`scenecol ingest`: decode films once, and keep what training and segmenting need of them."""

import logging
import os
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache
from pathlib import Path

from scenecol import progress
from scenecol.errors import LibraryError
from scenecol.library.film import StoredFilm
from scenecol.library.identity import Content, Reading
from scenecol.library.recovery import recover
from scenecol.library.sources import is_in_place, is_untouched
from scenecol.library.store import Library
from scenecol.library.versions import EarlierVersions
from scenecol.media.find import FoundFilm, find_films
from scenecol.shots.detector import DEFAULT_DETECTOR, identify
from scenecol.support import batch, files
from scenecol.support.batch import Outcome
from scenecol.workflows import ingest_worker

log = logging.getLogger("scenecol")


def ingest_films(
    inputs: Iterable[str | Path] | str | Path,
    library: str | Path,
    workers: int | None = None,
    ray: str | None = None,
    detector: str = DEFAULT_DETECTOR,
    patience: float = batch.PATIENCE_SECONDS,
    exclude: Iterable[str] = (),
) -> Outcome:
    """Add films, and folders of films, to a library. Those that it has are not decoded again."""
    identify(detector)  # An unknown one is refused once, not for each film.
    found = find_films([inputs] if isinstance(inputs, str | Path) else inputs, exclude)
    found = [FoundFilm(path.absolute(), relpath) for path, relpath in found]
    run = _Run(Library.create(library), detector, batch.Workers(workers, ray, patience))
    run.library.pin_splits()
    run.read(found)
    sources = run.follow_files(found)  # First, so that a film that has only moved is not replaced.
    if run.add_new_films():
        sources = run.follow_files(found)
    run.refresh(sources)
    run.count(found)
    run.library.pin_splits()
    return run.outcome


class _Run:
    """One ingest. It learns what each file holds, adds new films, and then updates the others."""

    def __init__(self, library: Library, detector: str, workers: batch.Workers) -> None:
        self.library, self.outcome = library, Outcome()
        self._detector, self._workers = detector, workers
        self._mended = set(library.mend_descriptions())
        # These two hold films' ids, or the digests of their pictures.
        self._updated = self._mended | set(recover(library))
        self._added: set[str] = set()
        self._films = library.films()
        self._earlier_versions = EarlierVersions(self._films)
        self._readings: dict[FoundFilm, Reading] = {}
        self._frame_counts: dict[FoundFilm, int] = {}
        self._real_path = cache(files.real_path)

    def read(self, found: Sequence[FoundFilm]) -> None:
        """Learn what each file holds. A film that is plainly new is added in the same pass."""
        unread = self._recall(found)
        # A worker can tell that a film is new only where films are stored under their digests.
        decoded = [film for film in self._films if film.is_decoded]
        can_tell = not self.library.damaged and all(f.id == f.identity.pictures for f in decoded)
        to_compare, to_add = list[ingest_worker.Job](), list[ingest_worker.Job]()
        for file in unread:
            is_plain = can_tell and not self._earlier_versions.of(file.path)
            (to_add if is_plain else to_compare).append(self._job(file))
        self._work(ingest_worker.read, to_compare)
        self._work(ingest_worker.read_and_add, to_add)
        self._identify_by_id()

    def _recall(self, found: Sequence[FoundFilm]) -> list[FoundFilm]:
        """Recognise unchanged files by their stamps, and return the others."""
        seen_at = defaultdict(list)
        for film in self._films:
            for path in film.identity.readings:
                seen_at[path].append(film.identity)
        unread = []
        with progress.task("Recognising films", len(found)) as advance:
            for file in found:
                with self.outcome.catching():
                    if not file.path.is_file():  # Opening a pipe would wait for ever.
                        raise LibraryError(f"{file.path}: is not a readable file. Check the path.")
                    recalled = (identity.recall(file.path) for identity in seen_at[str(file.path)])
                    if reading := next(filter(None, recalled), None):
                        self._readings[file] = reading
                    else:
                        unread.append(file)
                advance(1)
        return unread

    def _identify_by_id(self) -> None:
        """Give a film that lacks its digests those of the file that its id shows to be its own."""
        identified = {film.id for film in self._films if film.identity.content}
        for file, reading in self._readings.items():
            for film_id in {reading.content.pictures, reading.samples} - identified:
                if film_id in self.library:
                    self._identify(film_id, file, reading)

    def _identify(self, film_id: str, file: FoundFilm, reading: Reading) -> None:
        film = self.library.stored_for_mending(film_id, file.path, file.relpath)
        if film.identity.content is not None:
            return
        if is_untouched(film, file.path, reading):
            film.set_identity(replace(film.identity, content=reading.content))
        elif film_id == reading.content.pictures:
            film.set_identity(replace(film.identity, content=Content(film_id)))

    def add_new_films(self) -> bool:
        """Decode the files that no digest has matched, and say whether there were any."""
        stored = {film.identity.pictures for film in self._films}
        new = {f: r for f, r in self._readings.items() if r.content.pictures not in stored}
        if not new:
            return False
        # A film without digests may be in a file that has its samples, or as many frames.
        by_samples: dict[str, list[StoredFilm]] = defaultdict(list)
        by_frame_count: dict[int | None, list[StoredFilm]] = defaultdict(list)
        for film in self._films:
            if film.identity.content is None and film.is_decoded:
                by_samples[film.id].append(film)
                with suppress(LibraryError):
                    by_frame_count[film.timeline.shots[-1].end_frame].append(film)
        jobs: dict[str, ingest_worker.Job] = {}  # Copies of one film share a job.
        for file, reading in new.items():
            others = self._earlier_versions.of(file.path) + by_samples[reading.samples]
            others += by_frame_count[self._frame_counts.get(file)]
            job = jobs.get(reading.content.pictures) or self._job(file)
            ids = dict.fromkeys([*job.film_ids, *(film.id for film in others)])
            jobs[reading.content.pictures] = replace(job, film_ids=tuple(ids))
        self._work(ingest_worker.add, list(jobs.values()))
        return True

    def follow_files(self, found: Sequence[FoundFilm]) -> list[tuple[StoredFilm, FoundFilm]]:
        """Note where each film now lies. Returns the films whose source is among these files."""
        self._films = self.library.films()
        copies = self._copies(found)
        taken = {self._real_path(file.path) for group in copies.values() for file in group}
        sources = []
        for film in self._films:
            with self.outcome.catching():
                if film.id in copies:
                    if source := self._choose_source(film, copies[film.id]):
                        sources.append((film, source))
                    self._keep_readings(film, copies[film.id], taken)
                elif not film.is_displaced and self._real_path(film.source) in taken:
                    film.set_source(film.source, film.relpath, is_displaced=True)
                    log.warning(
                        f"{film.source}: has changed, and now holds another film. The old one "
                        f"stays in the library with its labels, under the id {film.id}."
                    )
        return sources

    def _copies(self, found: Sequence[FoundFilm]) -> dict[str, list[FoundFilm]]:
        """By film, the files that hold it."""
        by_pictures, copies = defaultdict(list), defaultdict(list)
        for film in self._films:
            by_pictures[film.identity.pictures].append(film)
        for file in found:
            reading = self._readings.get(file)
            if reading and (films := by_pictures[reading.content.pictures]):
                # Release 0.1 stored a film twice if two files differed in their tags.
                film = max(films, key=lambda film: film.source == file.path)
                copies[film.id].append(file)
        return copies

    def _choose_source(self, film: StoredFilm, copies: list[FoundFilm]) -> FoundFilm | None:
        """A film keeps its source while that holds it. None stands for one that was not given."""
        real_source = self._real_path(film.source)
        source = next((file for file in copies if self._real_path(file.path) == real_source), None)
        is_new = film.identity.pictures in self._added  # Whichever worker was first has named it.
        if is_new or not (source or is_in_place(film)):
            source = copies[0]
            if (film.source, film.relpath) != source:
                film.set_source(*source)
                self._updated.add(film.id)
        elif source and film.id in self._mended:  # Its `relpath` was lost.
            film.set_source(*source)
        if film.is_displaced:
            film.set_source(film.source, film.relpath, is_displaced=False)
        return source

    def _keep_readings(self, film: StoredFilm, copies: list[FoundFilm], taken: set[Path]) -> None:
        """Remember the film's files, and forget those that are gone or hold another film."""
        readings = {str(file.path): self._readings[file] for file in copies}
        for path, reading in film.identity.readings.items():
            is_there = os.path.exists(path)  # noqa: PTH110 (it never raises)
            if path not in readings and is_there and self._real_path(Path(path)) not in taken:
                readings[path] = reading
        if readings != film.identity.readings:
            film.set_identity(replace(film.identity, readings=readings))

    def refresh(self, sources: Sequence[tuple[StoredFilm, FoundFilm]]) -> None:
        """Decode again the films that differ from their sources."""
        jobs = []
        for film, source in sources:
            with self.outcome.catching():
                if self._is_outdated(film, self._readings[source]):
                    jobs.append(self._job(source, film.id))
        self._work(ingest_worker.refresh, jobs)

    def _is_outdated(self, film: StoredFilm, reading: Reading) -> bool:
        """Whether the film's file has other sound or times, or what is stored of it is damaged."""
        if film.identity.content != reading.content or not film.has_picture:
            return True
        if film.identity.pictures in self._added:
            return False
        try:
            film.revision(("shots", "keyframes", "log_mel"), strict=True)
            return not film.has_sound and film.timeline.loudness is not None
        except LibraryError:
            return True

    def count(self, found: Sequence[FoundFilm]) -> None:
        """List each film that was found under what happened to it."""
        self._films = self.library.films()
        copies = self._copies(found)
        for film in (film for film in self._films if film.id in copies):
            for copy in copies[film.id]:
                if self._real_path(copy.path) != self._real_path(film.source):
                    log.info(f"{copy.path}: has the same pictures as {film.source}.")
            keys = {film.id, film.identity.pictures}
            if keys & self._added:
                self.outcome.added.append(film.relpath.stem)
            elif keys & self._updated:
                self.outcome.updated.append(film.relpath.stem)
            else:
                self.outcome.unchanged.append(film.name)

    def _job(self, file: FoundFilm, *film_ids: str) -> ingest_worker.Job:
        return ingest_worker.Job(file, self.library.folder.absolute(), self._detector, film_ids)

    def _work(
        self,
        function: Callable[[ingest_worker.Job], ingest_worker.Report],
        jobs: list[ingest_worker.Job],
    ) -> None:
        # The largest go first, so that no worker is left with a long film at the end.
        with suppress(OSError):  # One that has just vanished gets its own error.
            jobs.sort(key=lambda job: -job.file.path.stat().st_size)
        for job in jobs:
            self._readings.pop(job.file, None)  # A file that fails counts for no film.
        for job, report in batch.run(function, jobs, self._workers, self.outcome.note_failure):
            self._readings[job.file] = report.reading
            self._frame_counts[job.file] = report.frame_count
            if report.is_added:
                self._added.add(report.reading.content.pictures)
            if report.is_updated:
                self._updated.add(report.reading.content.pictures)
