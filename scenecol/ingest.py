"""`scenecol ingest`: decode films once, and keep what training and segmenting need of them."""

import logging
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from dataclasses import dataclass, replace
from pathlib import Path

from scenecol import batch, pipeline, progress
from scenecol.errors import FilmError
from scenecol.fingerprints import fingerprint
from scenecol.library.store import Library, Outcome
from scenecol.media.find import FoundFilm, find_films
from scenecol.shots.detector import DEFAULT_DETECTOR, identify

log = logging.getLogger("scenecol")


@dataclass(frozen=True)
class _Job:
    film: FoundFilm
    film_id: str
    library: Path
    detector: str

    def __str__(self) -> str:
        return str(self.film.path)


def ingest_films(
    inputs: Iterable[str | Path] | str | Path,
    library: str | Path,
    workers: int | None = None,
    ray: str | None = None,
    detector: str = DEFAULT_DETECTOR,
    patience: float = batch.PATIENCE_SECONDS,
) -> Outcome:
    """Add films, and folders of films, to a library. Those that it has are not decoded again."""
    identify(detector)  # An unknown one is refused once, not for each film.
    found = find_films([inputs] if isinstance(inputs, str | Path) else inputs)
    store, outcome = Library.create(library), Outcome()
    copies = _by_content([FoundFilm(path.absolute(), relpath) for path, relpath in found], outcome)
    _follow_changes(store, copies, outcome)
    jobs = [
        _Job(films[0], film_id, store.folder.absolute(), detector)
        for film_id, films in copies.items()
        if film_id not in store
    ]
    # The largest go first, so that no worker is left with a long film at the end.
    with suppress(OSError):  # One that has just vanished gets its own error.
        jobs.sort(key=lambda job: -job.film.path.stat().st_size)
    with closing(batch.run(_ingest_film, jobs, workers, ray, patience)) as results:
        for result in results:
            with outcome.surviving():
                if result.error:
                    raise result.error
                outcome.added.append(result.item.film.relpath.stem)
    return outcome


def _identify(path: Path) -> str | None:
    with suppress(OSError):
        if path.is_file():  # Opening a pipe would wait for ever.
            return fingerprint(path)
    return None


def _by_content(found: Sequence[FoundFilm], outcome: Outcome) -> dict[str, list[FoundFilm]]:
    copies: dict[str, list[FoundFilm]] = {}
    with progress.task("Recognising films", len(found)) as advance, ThreadPoolExecutor(8) as pool:
        for film, film_id in zip(found, pool.map(_identify, [f.path for f in found]), strict=True):
            if film_id is None:
                outcome.failures.append(f"{film.path}: is not a readable file. Check the path.")
            else:
                if film_id in copies:
                    log.info(f"{film.path}: is a copy of {copies[film_id][0].path}.")
                copies.setdefault(film_id, []).append(film)
            advance(1)
    return copies


def _follow_changes(store: Library, copies: dict[str, list[FoundFilm]], outcome: Outcome) -> None:
    """Note where stored films have moved to, and retire those whose file now holds another."""
    id_at = {film.path.resolve(): film_id for film_id, films in copies.items() for film in films}
    for film_id in copies:
        store.reinstate(film_id)
    for film in store.films():
        now_there = id_at.get(film.source.resolve())
        if film.id not in copies:
            if now_there is not None:
                kept = store.retire(film)
                log.warning(f"{film.source}: has changed. Its old shots and labels go to {kept}.")
        elif film.id == (now_there or _identify(film.source)):
            outcome.unchanged.append(film.name)
        else:
            path, relpath = copies[film.id][0]
            film.set_timeline(replace(film.timeline, source=path), relpath)
            outcome.updated.append(relpath.stem)


def _ingest_film(job: _Job) -> None:
    store, (path, relpath) = Library(job.library), job.film
    if job.film_id in store:  # Another command, or an earlier try, has just done it.
        return
    material = pipeline.extract(path, job.detector)
    if _identify(path) != job.film_id:
        raise FilmError(f"{path}: changed while it was read. Ingest it when it is complete.")
    store.add(job.film_id, material, relpath)
    for warning in material.timeline.warnings:
        log.warning(f"{path}: {warning}")
