"""Recover the films that release 0.1 retired, labels and all, when their files changed."""

import logging
from collections import defaultdict
from contextlib import suppress
from pathlib import Path

from scenecol.errors import LibraryError
from scenecol.library import layout
from scenecol.library.film import StoredFilm
from scenecol.library.parts.labels import FAR_SECONDS
from scenecol.library.store import Library
from scenecol.library.versions.likeness import are_same_shots, find_overlap
from scenecol.library.versions.replacement import Transfer, can_replace
from scenecol.library.versions.stills import Stills

log = logging.getLogger("scenecol")


def recover_retired_films(library: Library) -> list[str]:
    """Return the ids of the films that came back, or that got their labels back."""
    folders = [path for path in library.folder.glob("replaced/*/") if path.name not in library]
    if not folders:
        return []
    split_members: set[str] = set()
    with suppress(LibraryError):
        split_members.update(*library.listed_splits.values())
    # The film that took a retired one's place is at its path, or has as many shots.
    by_source: dict[Path, list[StoredFilm]] = defaultdict(list)
    by_shot_count: dict[int, list[StoredFilm]] = defaultdict(list)

    def index(film: StoredFilm) -> None:
        by_source[film.source].append(film)
        by_shot_count[film.shot_count].append(film)

    for film in library.films():
        index(film)

    recovered = []
    # If one film was retired several times, its latest labels are the ones to keep.
    for folder in sorted(folders, key=_labelled_ns, reverse=True):
        try:
            old = StoredFilm(folder)
            is_worth_keeping = old.labels or old.features or old.id in split_members
        except LibraryError as error:
            log.warning(f"{folder}: cannot be brought back. {error}")
            continue
        if not is_worth_keeping:
            library.retire(old)
            continue
        if successor := _merge_into_any(old, by_source[old.source] + by_shot_count[old.shot_count]):
            library.retire(old)
            recovered.append(successor.id)
        else:
            index(library.reinstate(old))
            recovered.append(old.id)
        log.info(f"{old.source}: is recovered from {folder.parent}.")
    return recovered


def _labelled_ns(folder: Path) -> int:
    path = folder / layout.LABELS
    return path.stat().st_mtime_ns if path.exists() else 0


def _merge_into_any(old: StoredFilm, films: list[StoredFilm]) -> StoredFilm | None:
    for film in dict.fromkeys(films):
        with suppress(LibraryError):  # A film that cannot be compared comes back as it is.
            if _merge(old, film):
                return film
    return None


def _merge(old: StoredFilm, film: StoredFilm) -> bool:
    """If `film` is the retired film or may replace it, give it what that had, and return True."""
    has_as_many_shots = film.shot_count == old.shot_count
    is_as_long = has_as_many_shots and abs(film.duration - old.duration) < FAR_SECONDS
    if not film.is_decoded or not (is_as_long or film.source == old.source):
        return False

    old_stills = Stills.of_stored(old)
    stills = Stills.of_stored(film)
    overlap = find_overlap(old_stills, stills)
    transfer = Transfer(film.identity, film.labels)
    is_same_film = is_as_long and are_same_shots(old_stills, stills)
    if is_same_film or can_replace(old, overlap):
        if film.labels and old.labels:
            log.warning(
                f"{film.source}: has newer labels. The older ones go to {layout.SUPERSEDED}/."
            )
        transfer.take_place_of(old, overlap)
        if transfer.labels:
            film.set_labels(transfer.labels)
        for modality in transfer.features.keys() - film.features.keys():
            film.set_features(modality, transfer.features[modality])
    elif overlap.is_same_footage:
        transfer.share_split_with(old)
    if transfer.identity != film.identity:
        film.set_identity(transfer.identity)
    return bool(transfer.replaced)
