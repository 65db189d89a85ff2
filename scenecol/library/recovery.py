"""Bring back the films that release 0.1 retired, labels and all, when their files changed."""

import logging
from collections import defaultdict
from contextlib import suppress
from pathlib import Path

from scenecol.errors import LibraryError
from scenecol.library.film import StoredFilm
from scenecol.library.likeness import Stills, are_same_shots, overlap
from scenecol.library.snapping import FAR_SECONDS
from scenecol.library.store import SUPERSEDED, Library
from scenecol.library.succession import RELATED_SHARE, Inheritance, can_succeed

REPLACED = "replaced"
log = logging.getLogger("scenecol")


def recover(library: Library) -> list[str]:
    """Return the ids of the films that came back, or that got their labels back."""
    folders = [path for path in library.folder.glob(f"{REPLACED}/*/") if path.name not in library]
    if not folders:
        return []
    in_splits = set[str]()
    with suppress(LibraryError):
        in_splits = in_splits.union(*library.listed_splits.values())
    # A retired film's successor is at its path or, if it has moved since, has as many shots.
    similar: dict[Path | int, list[StoredFilm]] = defaultdict(list)

    def remember(film: StoredFilm) -> None:
        similar[film.source].append(film)
        similar[film.shot_count].append(film)

    for film in library.films():
        remember(film)
    recovered = []
    # Where one film was retired several times, the latest labels are the ones to keep.
    for folder in sorted(folders, key=_labelled_ns, reverse=True):
        try:
            old = StoredFilm(folder)
            if not (old.labels or old.features or old.id in in_splits):
                library.retire(old)
                continue
        except LibraryError as error:
            log.warning(f"{folder}: cannot be brought back. {error}")
            continue
        heir = _find_heir(old, similar[old.source] + similar[old.shot_count])
        if heir:
            library.retire(old)
        else:
            library.reinstate(old)
            remember(heir := library.stored(old.id))
        log.info(f"{old.source}: is recovered from {folder.parent}.")
        recovered.append(heir.id)
    return recovered


def _labelled_ns(folder: Path) -> int:
    return max((path.stat().st_mtime_ns for path in folder.glob("labels.json")), default=0)


def _find_heir(old: StoredFilm, films: list[StoredFilm]) -> StoredFilm | None:
    for film in dict.fromkeys(films):
        with suppress(LibraryError):  # A film that cannot be compared comes back as it is.
            if _hand_over(old, film):
                return film
    return None


def _hand_over(old: StoredFilm, film: StoredFilm) -> bool:
    """Say whether `film` is the retired film, or a mended copy, and now has what that had."""
    is_twin = film.shot_count == old.shot_count and abs(film.duration - old.duration) < FAR_SECONDS
    if not (film.is_decoded and (is_twin or film.source == old.source)):
        return False
    keyframes, stills, timeline = Stills.of_stored(old), Stills.of_stored(film), film.timeline
    found, heir = overlap(keyframes, stills), Inheritance(film.identity, film.labels)
    if (is_twin and are_same_shots(keyframes, stills)) or can_succeed(old, timeline, found):
        if film.labels and old.labels:
            log.warning(f"{film.source}: has newer labels. The older ones go to {SUPERSEDED}/.")
        heir.succeed(old, timeline, found)
        if heir.labels:
            film.set_labels(heir.labels)
        for modality in heir.features.keys() - film.features.keys():
            film.set_features(modality, heir.features[modality])
    elif found.shared >= RELATED_SHARE:
        heir.relate(old)
    if heir.identity != film.identity:
        film.set_identity(heir.identity)
    return bool(heir.replaced)
