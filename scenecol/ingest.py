"""`scenecol ingest`: decode films once, and keep what training and segmenting need of them."""

import logging
import os
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from contextlib import closing, suppress
from dataclasses import replace
from pathlib import Path

from scenecol import batch, files, progress, storing
from scenecol.errors import LibraryError
from scenecol.library.film import StoredFilm, write_description
from scenecol.library.identity import Content, Reading
from scenecol.library.recovery import recover
from scenecol.library.sources import is_in_place, is_untouched
from scenecol.library.store import Library, Outcome
from scenecol.media.find import FILM_SUFFIXES, FoundFilm, find_films
from scenecol.shots.detector import DEFAULT_DETECTOR, identify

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
    run = _Run(Library.create(library), detector, workers, ray, patience)
    run.library.pin_splits()
    run.read(found)
    run.add_new_films()
    run.settle(found)
    run.library.pin_splits()
    return run.outcome


class _Run:
    """One ingest. It learns what each file holds, adds new films, and then updates the others."""

    def __init__(
        self, library: Library, detector: str, workers: int | None, ray: str | None, patience: float
    ) -> None:
        self.library, self.outcome = library, Outcome()
        self._detector, self._batch = detector, (workers, ray, patience)
        self._mended = set(library.mend_descriptions())
        self._updated = self._mended | set(recover(library))
        self._added: set[str] = set()
        self._before = library.films()
        self._predecessors = _Predecessors(self._before)
        self._readings: dict[FoundFilm, Reading] = {}
        self._frame_counts: dict[FoundFilm, int] = {}

    def read(self, found: Sequence[FoundFilm]) -> None:
        """Recognise unchanged files by their stamps, and read the packets of the others."""
        seen_at = defaultdict(list)
        for film in self._before:
            for path in film.identity.readings:
                seen_at[path].append(film.identity)
        unread = []
        with progress.task("Recognising films", len(found)) as advance:
            for file in found:
                with self.outcome.surviving():
                    if not file.path.is_file():  # Opening a pipe would wait for ever.
                        raise LibraryError(f"{file.path}: is not a readable file. Check the path.")
                    recalled = (identity.recall(file.path) for identity in seen_at[str(file.path)])
                    if reading := next(filter(None, recalled), None):
                        self._readings[file] = reading
                    else:
                        unread.append(file)
                advance(1)
        # A worker can tell that a film is new only where films are stored under their digests.
        decoded = [film for film in self._before if film.is_decoded]
        can_tell = not self.library.damaged and all(f.id == f.identity.pictures for f in decoded)
        plain = {file for file in unread if can_tell and not self._predecessors.of(file.path)}
        self._work(storing.read, [self._job(file) for file in unread if file not in plain])
        self._work(storing.read_and_add, [self._job(file) for file in unread if file in plain])

    def add_new_films(self) -> None:
        self._identify_by_id()
        films = self.library.films()
        stored = {film.identity.pictures for film in films}
        # A film without digests may be in a file that has its samples, or as many frames.
        unidentified: dict[str | int | None, list[StoredFilm]] = defaultdict(list)
        jobs: dict[str, storing.Job] = {}
        new = {f: r for f, r in self._readings.items() if r.content.pictures not in stored}
        for film in films if new else ():
            if film.identity.content is None and film.is_decoded:
                unidentified[film.id].append(film)
                with suppress(LibraryError):
                    unidentified[film.timeline.shots[-1].end_frame].append(film)
        for file, reading in new.items():
            others = self._predecessors.of(file.path) + unidentified[reading.samples]
            others += unidentified[self._frame_counts.get(file)]
            job = jobs.setdefault(reading.content.pictures, self._job(file))
            ids = dict.fromkeys([*job.film_ids, *(film.id for film in others)])
            jobs[reading.content.pictures] = replace(job, film_ids=tuple(ids))
        self._work(storing.add, list(jobs.values()))

    def _identify_by_id(self) -> None:
        """Give a film that lacks its digests those of the file that its id shows to be its own."""
        for file, reading in self._readings.items():
            ids = reading.content.pictures, reading.samples
            for film_id in (film_id for film_id in ids if film_id in self.library):
                try:
                    film = self.library.stored(film_id)
                except LibraryError:  # Its shots are damaged too. It is refreshed from this file.
                    write_description(self.library.folder / "films" / film_id, *file, 0, 0)
                    film = self.library.stored(film_id)
                if film.identity.content is not None:
                    continue
                if is_untouched(film, file.path, reading):
                    film.set_identity(replace(film.identity, content=reading.content))
                elif film_id == reading.content.pictures:
                    film.set_identity(replace(film.identity, content=Content(film_id)))

    def settle(self, found: Sequence[FoundFilm]) -> None:
        """Note where each film now lies, and refresh those that differ from their files."""
        films = self.library.films()
        copies = self._copies(films, found)
        held_at = {files.real_path(file.path) for group in copies.values() for file in group}
        jobs = {}
        for film in films:
            with self.outcome.surviving():
                if film.id in copies:
                    source = self._follow(film, copies[film.id])
                    if source and self._is_outdated(film, self._readings[source]):
                        jobs[film.id] = self._job(source, film.id)
                elif not film.is_displaced and files.real_path(film.source) in held_at:
                    film.set_source(film.source, film.relpath, is_displaced=True)
                    log.warning(
                        f"{film.source}: has changed, and now holds another film. The old one "
                        f"stays in the library with its labels, under the id {film.id}."
                    )
        self._work(storing.refresh, list(jobs.values()))
        for film in self.library.films():
            if film.id in copies and all(file in self._readings for file in copies[film.id]):
                self._count(film)

    def _copies(
        self, films: Sequence[StoredFilm], found: Sequence[FoundFilm]
    ) -> dict[str, list[FoundFilm]]:
        """By film, the files that hold it."""
        holders, copies = defaultdict(list), defaultdict(list)
        for film in films:
            holders[film.identity.pictures].append(film)
        for file in filter(self._readings.__contains__, found):
            # Release 0.1 stored a film twice if two files differed in their tags.
            if twins := holders[self._readings[file].content.pictures]:
                owner = max(twins, key=lambda film: film.source == file.path)
                copies[owner.id].append(file)
        return copies

    def _follow(self, film: StoredFilm, copies: list[FoundFilm]) -> FoundFilm | None:
        """Choose the film's source among its files. None stands for one that was not given."""
        real_source, is_new = files.real_path(film.source), film.identity.pictures in self._added
        source = next((file for file in copies if files.real_path(file.path) == real_source), None)
        if is_new or not (source or is_in_place(film)):
            source = copies[0]
            if (film.source, film.relpath) != source:
                film.set_source(*source)
                self._updated.add(film.id)
        elif source and film.id in self._mended:
            film.set_source(*source)
        if film.is_displaced:
            film.set_source(film.source, film.relpath)
        for copy in copies:
            if copy != source:
                log.info(f"{copy.path}: has the same pictures as {film.source}.")

        known = film.identity.readings
        readings = {path: known[path] for path in known if os.path.exists(path)}  # noqa: PTH110
        readings |= {str(file.path): self._readings[file] for file in copies}
        if readings != known:
            film.set_identity(replace(film.identity, readings=readings))
        return source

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

    def _count(self, film: StoredFilm) -> None:
        outcome, keys = self.outcome, {film.id, film.identity.pictures}
        if keys & self._added:
            outcome.added.append(film.relpath.stem)
        elif keys & self._updated:
            outcome.updated.append(film.relpath.stem)
        else:
            outcome.unchanged.append(film.name)

    def _job(self, file: FoundFilm, *film_ids: str) -> storing.Job:
        return storing.Job(file, self.library.folder.absolute(), self._detector, film_ids)

    def _work(
        self, function: Callable[[storing.Job], storing.Report], jobs: list[storing.Job]
    ) -> None:
        # The largest go first, so that no worker is left with a long film at the end.
        with suppress(OSError):  # One that has just vanished gets its own error.
            jobs.sort(key=lambda job: -job.file.path.stat().st_size)
        with closing(batch.run(function, jobs, *self._batch)) as results:
            for result in results:
                file, report = result.item.file, result.value
                self._readings.pop(file, None)
                with self.outcome.surviving():
                    if result.error:
                        raise result.error
                    self._readings[file] = report.reading
                    self._frame_counts[file] = report.frame_count
                    if report.is_added:
                        self._added.add(report.reading.content.pictures)
                    if report.is_updated:
                        self._updated.add(report.reading.content.pictures)


class _Predecessors:
    """The stored films that a new file may be a mended copy, a new encode or another edit of."""

    def __init__(self, films: Sequence[StoredFilm]) -> None:
        self._at_place: dict[Path, list[StoredFilm]] = defaultdict(list)
        self._unchecked: dict[str, list[StoredFilm]] = defaultdict(list)
        self._damaged: dict[str, list[StoredFilm]] = defaultdict(list)
        for film in films:
            if film.is_decoded:
                self._at_place[_place(film.source)].append(film)
                self._unchecked[_title(film.source)].append(film)

    def of(self, path: Path) -> list[StoredFilm]:
        """Those at its place, and damaged ones of its name: a finished download often moves."""
        title = _title(path)
        for film in self._unchecked.pop(title, ()):
            with suppress(LibraryError):
                self._damaged[title] += [film] if film.timeline.warnings else []
        return self._at_place[_place(path)] + self._damaged[title]


def _title(path: Path) -> str:
    """`film` for film.mkv, and for film.mkv.part."""
    stem = Path(path.stem)
    return (stem.stem if stem.suffix.lower() in FILM_SUFFIXES else stem.name).casefold()


def _place(path: Path) -> Path:
    return files.real_path(path.parent) / _title(path)
