"""`scenecol import movienet`: import whichever parts are there, and leave keyframes in place."""

import hashlib
import logging
from dataclasses import replace
from pathlib import Path

from scenecol import progress
from scenecol.errors import LibraryError
from scenecol.library import layout
from scenecol.library.film import StoredFilm
from scenecol.library.importers.movienet_download import FOLDERS, MODALITIES, UNTIMED, Download
from scenecol.library.importers.movienet_files import keyframes_of, read_lgss_features, read_shots
from scenecol.library.importers.split_files import read_splits
from scenecol.library.importers.splits import merge_splits
from scenecol.library.names import Names
from scenecol.library.store import Library
from scenecol.support import fingerprints
from scenecol.support.batch import Outcome
from scenecol.timeline.material import Material

log = logging.getLogger("scenecol")


def import_movienet(root: str | Path, library: str | Path, force: bool = False) -> Outcome:
    """Import what `root` holds. Run again, it adds what is new, and with `force` replaces."""
    outcome = Outcome()
    download = Download(Path(root).absolute(), outcome)
    store = Library.create(library)
    store.mend_descriptions()
    importer = _Importer(download, store, force, outcome)
    with progress.task("Importing MovieNet", len(download.names)) as advance:
        for name in download.names:
            with outcome.catching():
                importer.import_film(name)
            advance(1)
    with outcome.catching():
        _import_splits(download, store, force)
    _report_missing_parts(download, store)
    return outcome


class _Importer:
    """Stores films part by part. Each method for a part says whether it changed the film."""

    def __init__(self, download: Download, library: Library, force: bool, outcome: Outcome) -> None:
        self._download = download
        self._library = library
        self._force = force
        self._outcome = outcome
        self._widths: dict[str, int] = {}

    def import_film(self, name: str) -> None:
        film_id = hashlib.sha256(f"movienet {name}".encode()).hexdigest()[: fingerprints.DIGITS]
        film = None
        stored = None
        if film_id in self._library:
            film = self._library.stored_for_mending(film_id, Path(name), Path(name))
            stored = film.intact_timeline

        if path := self._download.paths["shot times"].get(name):
            timeline = read_shots(path)
        elif stored is None or (self._force and UNTIMED in stored.warnings):
            timeline = self._download.untimed_shots(name)
        else:
            timeline = stored
        if film and film.shot_count not in (0, len(timeline.shots)):
            log.warning(f"{name}: now has other shots. The old go to {self._library.retire(film)}.")
            film = None

        if film is None:
            film = self._library.add(film_id, Material(timeline), Path(name))
            self._import_parts(name, film)
            self._outcome.added.append(name)
            return
        is_changed = stored != replace(timeline, source=film.source)
        if is_changed:
            film.set_timeline(timeline, Path(name))
        is_changed |= self._import_parts(name, film)
        if is_changed:
            self._outcome.updated.append(name)
        else:
            self._outcome.unchanged.append(name)

    def _import_parts(self, name: str, film: StoredFilm) -> bool:
        """Each part stands alone, so that a broken tar does not cost a film its labels."""
        is_changed = False
        with self._outcome.catching():
            is_changed |= self._import_keyframes(name, film)
        with self._outcome.catching():
            is_changed |= self._import_labels(name, film)
        for modality in MODALITIES:
            with self._outcome.catching():
                is_changed |= self._import_features(name, film, modality)
        return is_changed

    def _import_keyframes(self, name: str, film: StoredFilm) -> bool:
        path = self._download.paths["keyframes"].get(name)
        if path is None or (not self._force and _is_linked(film, path)):
            return False
        index = self._download.index_keyframes(path)
        film.link_keyframes(keyframes_of(path, index, film.shot_count))
        return True

    def _import_labels(self, name: str, film: StoredFilm) -> bool:
        if not self._force and film.labels:
            return False
        labels = self._download.labels(name, film.shot_count)
        if labels:
            film.set_labels(labels)
        return labels is not None

    def _import_features(self, name: str, film: StoredFilm, modality: str) -> bool:
        folder = self._download.paths[modality].get(name)
        if folder is None or (not self._force and film.features.get_intact(modality) is not None):
            return False
        values = read_lgss_features(folder, modality, film.shot_count, self._widths.get(modality))
        film.set_features(modality, values)
        self._widths[modality] = values.shape[1]
        return True


def _is_linked(film: StoredFilm, path: Path) -> bool:
    """Whether the film reads `path`, by an index that was made after its latest change."""
    try:
        if film.keyframes is None or film.keyframes.path != path:
            return False
    except LibraryError:
        return False
    linked_ns = (film.folder / layout.KEYFRAME_LINK).stat().st_mtime_ns
    return fingerprints.file_state(path).changed_ns <= linked_ns


def _import_splits(download: Download, library: Library, force: bool) -> None:
    origin = download.root
    splits = dict(download.annotated_splits)
    if split_files := download.find("split318.json"):
        origin = split_files[0]
        splits |= read_splits(origin, Names(library.films()))
    if splits:
        merge_splits(library, splits, origin, force)
    if "test" in splits:
        others = sorted(set(download.names) - set(splits["test"]))
        if others:
            merge_splits(library, {"not-test": others}, origin, force=True)


def _report_missing_parts(download: Download, library: Library) -> None:
    for part, folders in FOLDERS.items():
        missing = set(download.names) - download.films_with(part)
        if missing:
            log.info(
                f"Missing for {len(missing)} of {len(download.names)} films: "
                f"{part} ({' or '.join(folders)})."
            )
    if not library.splits:
        log.info("Missing: the splits (scene318/meta/split318.json).")
