"""`scenecol import movienet`: whichever parts are there, with keyframes left in place."""

import hashlib
import logging
from contextlib import suppress
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np

from scenecol import progress
from scenecol.errors import FormatError, LibraryError
from scenecol.library.film import Labels, StoredFilm
from scenecol.library.importers import movienet_files as read
from scenecol.library.importers.features import timeline_of
from scenecol.library.importers.split_files import read_splits
from scenecol.library.importers.splits import set_splits
from scenecol.library.names import Names
from scenecol.library.store import Library
from scenecol.support import fingerprints
from scenecol.support.batch import Outcome
from scenecol.timeline.material import Material
from scenecol.timeline.segmentation import Segmentation

FOLDERS = {
    "keyframes": ("240P", "240P_frames"),
    "shot times": ("shot_movie318",),
    "labels": ("label318",),
    "place": ("place_feat",),
    "audio": ("aud_feat",),
}
NOMINAL_SHOT_FRAMES = 96
UNTIMED = "MovieNet's shot times were missing, so each shot is given 4 s."
log = logging.getLogger("scenecol")


def import_movienet(root: str | Path, library: str | Path, force: bool = False) -> Outcome:
    """Import what `root` holds. Run again, it adds what is new, and with `force` replaces."""
    outcome = Outcome()
    download = _Download(Path(root).absolute(), outcome)
    store = Library.create(library)
    store.mend_descriptions()
    with progress.task("Importing MovieNet", len(download.names)) as advance:
        for name in download.names:
            with outcome.catching():
                download.import_film(name, store, force)
            advance(1)
    with outcome.catching():
        download.import_splits(store, force)
    download.say_what_is_missing(store)
    return outcome


def _open(store: Library, film_id: str, name: str) -> tuple[StoredFilm | None, Segmentation | None]:
    """A stored film and its shots. The shots are None if they are damaged."""
    if film_id not in store:
        return None, None
    film = store.stored_for_mending(film_id, Path(name), Path(name))
    with suppress(LibraryError):
        return film, film.timeline
    return film, None


def _is_linked(film: StoredFilm, path: Path) -> bool:
    """Whether the film reads `path`, by an index that was made after its latest change."""
    with suppress(LibraryError):
        if film.keyframes and film.keyframes.path == path:
            linked_ns = (film.folder / "keyframes.json").stat().st_mtime_ns
            return fingerprints.file_state(path).changed_ns <= linked_ns
    return False


def _has_features(film: StoredFilm, modality: str) -> bool:
    with suppress(LibraryError):
        return film.features.get(modality) is not None
    return False


class _Download:
    def __init__(self, root: Path, outcome: Outcome) -> None:
        self.root, self.outcome = root, outcome
        self.widths: dict[str, int] = {}
        self.parts = {part: self._films_in(folders) for part, folders in FOLDERS.items()}
        self.splits: dict[str, list[str]] = {}
        self.shots_listed: dict[str, int] = {}
        self.annotated: dict[str, tuple[Path, dict[int, int]]] = {}
        for path in self._find("anno.*.ndjson"):
            with outcome.catching():
                self._read_annotations(path)
        self.names = sorted(set(self.shots_listed).union(*self.parts.values()))
        if not self.names:
            raise FormatError(
                f"{root}: holds no part of MovieNet. "
                "Give the folder that has 240P, 240P_frames, scene318, anno or place_feat."
            )

    def _find(self, pattern: str) -> list[Path]:
        folders = [self.root, *self.root.glob("*/"), *self.root.glob("*/meta/")]
        return sorted(path for folder in folders for path in folder.glob(pattern))

    def _films_in(self, folder_names: tuple[str, ...]) -> dict[str, Path]:
        """A film's tar comes before its folder, which may be unpacked only in part."""
        paths = [
            p for name in folder_names for folder in self._find(name) for p in folder.glob("*")
        ]
        return {
            path.stem: path
            for path in sorted(paths, key=Path.is_file)
            if read.FILM_NAME.fullmatch(path.stem)
            and (
                path.suffix in (".tar", ".txt") or (path.is_dir() and path.name not in folder_names)
            )
        }

    def _read_annotations(self, path: Path) -> None:
        films = read.read_annotations(path)
        self.splits[path.name.split(".")[1]] = list(films)
        for name, rows in films.items():
            self.shots_listed[name] = max(max(rows) + 1, self.shots_listed.get(name, 0))
            if labels := {shot: label for shot, label in rows.items() if label is not None}:
                self.annotated[name] = path, labels

    def import_film(self, name: str, store: Library, force: bool) -> None:
        paths = {part: films[name] for part, films in self.parts.items() if name in films}
        film_id = hashlib.sha256(f"movienet {name}".encode()).hexdigest()[:24]
        film, stored = _open(store, film_id, name)
        index_keyframes, changed = cache(read.index_keyframes), False

        timeline = None
        if "shot times" in paths:
            timeline = read.read_shots(paths["shot times"])
        elif stored is None or (force and UNTIMED in stored.warnings):
            index = index_keyframes(paths["keyframes"]) if "keyframes" in paths else {}
            timeline = self._untimed(name, paths, [shot for shot, _ in index])
        if film and timeline and film.shot_count not in (0, len(timeline.shots)):
            log.warning(f"{name}: now has other shots. The old go to {store.retire(film)}.")
            film = None
        is_new = film is None
        if film is None:
            assert timeline is not None
            film = store.add(film_id, Material(timeline), Path(name))
        elif timeline and stored != replace(timeline, source=film.source):
            film.set_timeline(timeline, Path(name))
            changed = True

        # Each part stands alone: a broken tar does not cost a film its labels.
        with self.outcome.catching():
            path = paths.get("keyframes")
            if path and (force or not _is_linked(film, path)):
                film.link_keyframes(read.keyframes_of(path, index_keyframes(path), film.shot_count))
                changed = True
        with self.outcome.catching():
            if (force or film.labels is None) and (found := self._labels(name, paths)):
                film.set_labels(Labels(read.boundaries_of(found[1], film.shot_count, found[0])))
                changed = True
        for modality in ("place", "audio"):
            with self.outcome.catching():
                if modality in paths and (force or not _has_features(film, modality)):
                    values = read.read_lgss_features(
                        paths[modality], modality, film.shot_count, self.widths.get(modality)
                    )
                    film.set_features(modality, values)
                    self.widths[modality], changed = values.shape[1], True
        outcome = self.outcome
        (outcome.added if is_new else outcome.updated if changed else outcome.unchanged).append(
            name
        )

    def _labels(self, name: str, paths: dict[str, Path]) -> tuple[Path, dict[int, int]] | None:
        if "labels" in paths:
            return paths["labels"], read.read_labels(paths["labels"])
        return self.annotated.get(name)

    def _untimed(self, name: str, paths: dict[str, Path], pictured: list[int]) -> Segmentation:
        """Count the shots of a film that has no shot times, as most of the 1,100 have not."""
        folders = [paths[modality] for modality in ("place", "audio") if modality in paths]
        shots = pictured + [shot for folder in folders for shot in read.index_features(folder)]
        count = max(max(shots, default=-1) + 1, self.shots_listed.get(name, 0))
        if not count and "labels" in paths:
            count = len(read.read_labels(paths["labels"])) + 1
        source = next(iter(paths.values()), self.root / name)
        if not count:
            raise FormatError(f"{source}: holds no shot. Download it again.")
        spans = NOMINAL_SHOT_FRAMES * np.arange(count)[:, None] + [0, NOMINAL_SHOT_FRAMES - 1]
        with read.reading(source):
            return replace(timeline_of(source, spans, read.FRAME_RATE), warnings=(UNTIMED,))

    def import_splits(self, store: Library, force: bool) -> None:
        origin = self.root
        for origin in self._find("split318.json")[:1]:
            self.splits |= read_splits(origin, Names(store.films()))
        if self.splits:
            set_splits(store, self.splits, origin, force)
        if "test" in self.splits:
            others = sorted(set(self.names) - set(self.splits["test"]))
            if others:
                set_splits(store, {"not-test": others}, origin, force=True)

    def say_what_is_missing(self, store: Library) -> None:
        for part, films in self.parts.items():
            have = len(set(films) | set(self.annotated if part == "labels" else ()))
            if have < len(self.names):
                log.info(
                    f"Missing for {len(self.names) - have} of {len(self.names)} films: "
                    f"{part} ({' or '.join(FOLDERS[part])})."
                )
        if not store.splits:
            log.info("Missing: the splits (scene318/meta/split318.json).")
