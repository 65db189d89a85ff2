"""Store again whatever is outdated, missing or damaged in a stored film. Its cuts stay.

Each part that is taken from a film's file has a test in `_is_outdated` and a step in
`store_changes`. That is how a second ingest gives a stored film a part that it lacks.
"""

from dataclasses import replace
from operator import eq

import numpy as np

from scenecol.errors import LibraryError
from scenecol.library.film import StoredFilm
from scenecol.library.parts.keyframes import all_jpegs
from scenecol.shots.listed import Listed
from scenecol.timeline.material import Keyframes, Material
from scenecol.workflows.ingest.run import Change, Job, Matches, OpenFile, Report, Run


def refresh_films(run: Run, matches: Matches) -> None:
    """Decode again the films that differ from their sources."""
    jobs = []
    for film in matches.films:
        source = run.source_among(matches.copies.get(film, []), film)
        with run.outcome.catching():
            if source and _is_outdated(run, film, run.reports[source]):
                jobs.append(run.job(source, [film.id]))
    run.process(refresh, jobs)


def _is_outdated(run: Run, film: StoredFilm, source: Report) -> bool:
    """Whether the film's file has other sound or times, or what is stored of it is damaged."""
    if film.identity.content != source.reading.content or not film.has_picture:
        return True
    if run.changes.get(film.id) is Change.ADDED:
        return False
    try:
        film.revision(("shots", "keyframes", "log_mel"), strict=True)
        has_lost_sound = not film.has_sound and film.timeline.cues.loudness is not None
    except LibraryError:
        return True
    return has_lost_sound


def refresh(job: Job) -> Report:
    """In a worker: bring the job's one film up to date from its file."""
    file = OpenFile(job)
    film = file.library.stored(*job.film_ids)
    if film.identity.pictures not in (None, file.reading.content.pictures):
        raise file.changed_error()
    is_changed = store_changes(film, file)
    return file.report({film.id: Change.UPDATED} if is_changed else None)


def store_changes(film: StoredFilm, file: OpenFile, decoded: Material | None = None) -> bool:
    """Write each part that differs from what the file gives, and say whether any did.

    Args:
        decoded: the file's material, if it has been decoded already.
    """
    stored = film.intact_timeline
    if decoded and (stored is None or decoded.timeline.transitions == stored.transitions):
        material = decoded
    else:
        material, _ = file.decode(Listed(stored.transitions) if stored else file.job.detector)
    timeline = replace(material.timeline, source=film.source)
    if film.shot_count not in (0, len(timeline.shots)):  # It is 0 if the description was lost.
        raise LibraryError(
            f"{file.path}: gives {len(timeline.shots)} shots, and {film.name} had "
            f"{film.shot_count}. Ingest it with the --detector that it was first given."
        )

    is_changed = False
    if timeline != stored:
        film.set_timeline(timeline, film.relpath)
        is_changed = True
    if material.keyframes is not None and not _has_keyframes(film, material.keyframes):
        film.set_keyframes(material.keyframes)
        is_changed = True
    if not _has_log_mel(film, material.log_mel):
        film.set_log_mel(material.log_mel)
        is_changed = True
    readings = film.identity.readings | {str(file.path): file.reading}
    film.set_identity(replace(film.identity, content=file.reading.content, readings=readings))
    return is_changed


def _has_keyframes(film: StoredFilm, fresh: Keyframes) -> bool:
    try:
        if film.keyframes is None:
            return False
        stored_jpegs = all_jpegs(film.keyframes, film.shot_count)
        return all(map(eq, stored_jpegs, all_jpegs(fresh, film.shot_count)))
    except LibraryError:
        return False


def _has_log_mel(film: StoredFilm, fresh: np.ndarray | None) -> bool:
    try:
        stored = film.log_mel
    except LibraryError:
        return False
    if stored is None or fresh is None:
        return stored is fresh
    return np.array_equal(stored, fresh)
