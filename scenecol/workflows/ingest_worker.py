"""What a worker of `scenecol ingest` does with one file."""

import logging
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from scenecol import pipeline
from scenecol.errors import FilmError, LibraryError
from scenecol.library import likeness
from scenecol.library.film import StoredFilm
from scenecol.library.identity import Identity, Reading, read_film
from scenecol.library.replacement import RELATED_SHARE, Transfer, can_replace
from scenecol.library.sources import is_in_place
from scenecol.library.store import Library
from scenecol.media.find import FoundFilm
from scenecol.media.reel import Reel
from scenecol.shots.detector import Detector
from scenecol.shots.listed import Listed
from scenecol.support import fingerprints
from scenecol.timeline.material import KEYFRAMES_PER_SHOT, Material
from scenecol.timeline.segmentation import Segmentation

log = logging.getLogger("scenecol")


@dataclass(frozen=True)
class Job:
    """`film_ids` are the stored films to compare the file with, or the one to refresh from it."""

    file: FoundFilm
    library: Path
    detector: str
    film_ids: tuple[str, ...] = ()

    def __str__(self) -> str:
        return str(self.file.path)


@dataclass(frozen=True)
class Report:
    """What the file holds, and whether that added a film or updated one."""

    reading: Reading
    frame_count: int
    is_added: bool = False
    is_updated: bool = False


class _Source:
    """A job's file, with its packets read."""

    def __init__(self, job: Job) -> None:
        self.job, self.path, self.library = job, job.file.path, Library(job.library)
        self._before = self._size_and_date()
        self.film, self.reading = read_film(self.path)
        self.identity = Identity(
            self.reading.content, {str(self.path): self.reading}, (self.reading.samples,)
        )
        self.report = Report(self.reading, self.film.frame_count)

    def decode(self, detector: str | Detector) -> tuple[Material, Reel]:
        material, reel = pipeline.scan(self.film, detector)
        if self._size_and_date() != self._before:
            raise _changed(self.path)
        return material, reel

    def _size_and_date(self) -> tuple[int, int] | None:
        with suppress(OSError):
            state = fingerprints.file_state(self.path)
            return state.size, state.modified_ns
        return None


def _changed(path: Path) -> FilmError:
    return FilmError(f"{path}: changed while it was read. Ingest it when it is complete.")


def read(job: Job) -> Report:
    return _Source(job).report


def read_and_add(job: Job) -> Report:
    """Add the file's film at once, unless it is stored or another worker is adding it."""
    source = _Source(job)
    with source.library.reserving(source.reading.content.pictures) as is_free:
        return _add(source) if is_free else source.report


def add(job: Job) -> Report:
    """Add the file's film, unless it turns out to be one of the job's stored films."""
    return _add(_Source(job))


def _add(source: _Source) -> Report:
    library, film_id = source.library, source.reading.content.pictures
    if film_id in library:  # Another command, or an earlier try, may have just done it.
        return source.report
    material, reel = source.decode(source.job.detector)
    others = [library.stored(other) for other in source.job.film_ids if other in library]
    without_file = [old for old in others if old.source == source.path or not is_in_place(old)]
    for old in others:
        if old.identity.pictures == film_id:  # Looking at its own file has just shown that.
            return source.report
        is_unidentified = old in without_file and old.identity.content is None
        if is_unidentified and _is_same(old, source, material, reel):
            _refresh(old, source, material)
            return source.report

    transfer = _plan_transfer(source, material.timeline, reel, others, without_file)
    material = replace(material, features=transfer.features)
    library.add(film_id, material, source.job.file.relpath, transfer.labels, transfer.identity)
    for old in transfer.replaced:
        kept = library.retire(old)
        log.info(f"{source.path}: takes the place of {old.name}, whose folder is now {kept}.")
    for warning in material.timeline.warnings:
        log.warning(f"{source.path}: {warning}")
    replaces = bool(transfer.replaced)
    return replace(source.report, is_added=not replaces, is_updated=replaces)


def _is_same(old: StoredFilm, source: _Source, material: Material, reel: Reel) -> bool:
    """Whether a film that was stored without a digest is this file's, judging by what is stored."""
    timeline, has_same_samples = material.timeline, old.id == source.reading.samples
    try:
        has_same_cuts = old.timeline.transitions == timeline.transitions
        # Another detector finds other cuts too. So does an edit between the samples, or a repair.
        may_be_edited = has_same_samples or old.timeline.warnings
        return (has_same_cuts or not may_be_edited) and likeness.shows(old, reel)
    except LibraryError:  # Its shots or its keyframes are damaged.
        is_as_long = abs(old.duration - timeline.duration) < likeness.SLACK_SECONDS
        return has_same_samples or (is_as_long and old.shot_count == len(timeline.shots) > 1)


def _plan_transfer(
    source: _Source,
    timeline: Segmentation,
    reel: Reel,
    others: list[StoredFilm],
    replaceable: list[StoredFilm],
) -> Transfer:
    """Compare the new film with each of the `others`, the longest first."""
    transfer = Transfer(source.identity)
    if not others:
        return transfer
    stills = likeness.Stills.of_reel(reel, timeline)
    for old in sorted(others, key=lambda old: -old.duration):
        try:
            keyframes = likeness.Stills.of_stored(old)
            found = likeness.overlap(keyframes, stills)
            would_lose_labels = transfer.labels and old.labels
            if old in replaceable and not would_lose_labels and can_replace(old, timeline, found):
                transfer.take_place_of(old, timeline, found)
                continue
        except LibraryError as error:
            log.warning(f"{source.path}: cannot take the place of {old.name}. {error}")
            continue
        is_related = found.shared >= RELATED_SHARE
        is_too_short_to_tell = timeline.duration < keyframes.times[:KEYFRAMES_PER_SHOT].max()
        # A copy that was given its whole size at once may hold very little of the film.
        may_be_its_copy = is_related or found.kept > 0 or is_too_short_to_tell
        if timeline.warnings and old.source == source.path and may_be_its_copy:
            raise FilmError(
                f"{source.path}: is damaged or cut short, so the library keeps {old.name} as it "
                "was. Copy the file again, or rename it to add it as it is."
            )
        if is_related:
            transfer.share_split_with(old)
    return transfer


def refresh(job: Job) -> Report:
    """Take a stored film's keyframes, sound and times from its file again. Its shots stay."""
    source = _Source(job)
    film = source.library.stored(*job.film_ids)
    if film.identity.pictures not in (None, source.reading.content.pictures):
        raise _changed(source.path)
    return replace(source.report, is_updated=_refresh(film, source))


def _refresh(film: StoredFilm, source: _Source, material: Material | None = None) -> bool:
    """Say whether anything changed. `material` is the file's, if it has been decoded already."""
    try:
        stored = film.timeline
    except LibraryError:
        stored = None
    if stored and not (material and material.timeline.transitions == stored.transitions):
        material, _ = source.decode(Listed(stored.transitions))
    elif material is None:
        material, _ = source.decode(source.job.detector)
    timeline = replace(material.timeline, source=film.source)
    if film.shot_count not in (0, len(timeline.shots)):
        raise LibraryError(
            f"{source.path}: gives {len(timeline.shots)} shots, and {film.name} had "
            f"{film.shot_count}. Ingest it with the --detector that it was first given."
        )

    is_changed = timeline != stored
    if is_changed:
        film.set_timeline(timeline, film.relpath)
    assert material.keyframes is not None
    if not _has_keyframes(film, material):
        film.set_keyframes(material.keyframes)
        is_changed = True
    if not _has_sound(film, material):
        film.set_log_mel(material.log_mel)
        is_changed = True
    readings = film.identity.readings | source.identity.readings
    film.set_identity(replace(film.identity, content=source.reading.content, readings=readings))
    return is_changed


def _has_keyframes(film: StoredFilm, material: Material) -> bool:
    with suppress(LibraryError):
        stored, fresh = film.reopen_keyframes(), material.keyframes
        places = np.ndindex(film.shot_count, KEYFRAMES_PER_SHOT)
        return bool(stored and fresh and all(stored.jpeg(*at) == fresh.jpeg(*at) for at in places))
    return False


def _has_sound(film: StoredFilm, material: Material) -> bool:
    with suppress(LibraryError):
        stored, fresh = film.log_mel, material.log_mel
        return stored is fresh if stored is None or fresh is None else np.array_equal(stored, fresh)
    return False
