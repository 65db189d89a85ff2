"""Bring back the films that release 0.1 retired, labels and all, when their files changed."""

import logging
from collections import defaultdict
from contextlib import suppress
from pathlib import Path

from scenecol.errors import LibraryError
from scenecol.library.film import StoredFilm
from scenecol.library.likeness import Stills, are_same_shots, overlap
from scenecol.library.replacement import RELATED_SHARE, Transfer, can_replace
from scenecol.library.snapping import FAR_SECONDS
from scenecol.library.store import SUPERSEDED, Library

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
    # The film that took a retired one's place is at its path, or has as many shots.
    similar: dict[Path | int, list[StoredFilm]] = defaultdict(list)

    def remember(film: StoredFilm) -> None:
        similar[film.source].append(film)
        similar[film.shot_count].append(film)

    for present in library.films():
        remember(present)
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
        film = _merge_into_one(old, similar[old.source] + similar[old.shot_count])
        if film:
            library.retire(old)
        else:
            library.reinstate(old)
            film = library.stored(old.id)
            remember(film)
        log.info(f"{old.source}: is recovered from {folder.parent}.")
        recovered.append(film.id)
    return recovered


def _labelled_ns(folder: Path) -> int:
    return max((path.stat().st_mtime_ns for path in folder.glob("labels.json")), default=0)


def _merge_into_one(old: StoredFilm, films: list[StoredFilm]) -> StoredFilm | None:
    for film in dict.fromkeys(films):
        with suppress(LibraryError):  # A film that cannot be compared comes back as it is.
            if _merge(old, film):
                return film
    return None


def _merge(old: StoredFilm, film: StoredFilm) -> bool:
    """Say whether `film` is the retired film, or a mended copy, and now has what that had."""
    has_same_count = film.shot_count == old.shot_count
    is_as_long = has_same_count and abs(film.duration - old.duration) < FAR_SECONDS
    if not (film.is_decoded and (is_as_long or film.source == old.source)):
        return False
    keyframes, stills, timeline = Stills.of_stored(old), Stills.of_stored(film), film.timeline
    found = overlap(keyframes, stills)
    transfer = Transfer(film.identity, film.labels)
    if (is_as_long and are_same_shots(keyframes, stills)) or can_replace(old, timeline, found):
        if film.labels and old.labels:
            log.warning(f"{film.source}: has newer labels. The older ones go to {SUPERSEDED}/.")
        transfer.take_place_of(old, timeline, found)
        if transfer.labels:
            film.set_labels(transfer.labels)
        for modality in transfer.features.keys() - film.features.keys():
            film.set_features(modality, transfer.features[modality])
    elif found.shared >= RELATED_SHARE:
        transfer.share_split_with(old)
    if transfer.identity != film.identity:
        film.set_identity(transfer.identity)
    return bool(transfer.replaced)
