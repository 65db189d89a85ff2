"""Find which parts of MovieNet a folder holds, film by film."""

from dataclasses import replace
from functools import lru_cache
from pathlib import Path

import numpy as np

from scenecol.errors import FormatError
from scenecol.library.importers import movienet_files
from scenecol.library.parts.labels import Labels
from scenecol.support.batch import Outcome
from scenecol.timeline.segmentation import Segmentation

# The folders that may hold each part, with an entry for each film.
FOLDERS = {
    "keyframes": ("240P", "240P_frames"),
    "shot times": ("shot_movie318",),
    "labels": ("label318",),
    "place": ("place_feat",),
    "audio": ("aud_feat",),
}
MODALITIES = ("place", "audio")
NOMINAL_SHOT_FRAMES = 4 * movienet_files.FRAME_RATE
UNTIMED = "MovieNet's shot times were missing, so each shot is given 4 s."


class Download:
    """A folder with any of MovieNet's parts. A damaged file of annotations is noted in `outcome`.

    Attributes:
        names: every film of which it holds something.
        paths: by part and by film, the file or folder that holds it.
        annotated_splits: the films in each of BaSSL's files of annotations.
    """

    def __init__(self, root: Path, outcome: Outcome) -> None:
        self.root = root
        self.annotated_splits: dict[str, list[str]] = {}
        self.paths = {part: self._films_in(folders) for part, folders in FOLDERS.items()}
        # Listing a tar is slow, and both a film's shots and its keyframes may need the list.
        self.index_keyframes = lru_cache(maxsize=1)(movienet_files.index_keyframes)
        self._annotations: dict[str, tuple[Path, dict[int, int]]] = {}
        self._shot_counts: dict[str, int] = {}
        for path in self.find("anno.*.ndjson"):
            with outcome.catching():
                self._read_annotations(path)
        self.names = sorted(set(self._shot_counts).union(*self.paths.values()))
        if not self.names:
            raise FormatError(
                f"{root}: holds no part of MovieNet. "
                "Give the folder that has 240P, 240P_frames, scene318, anno or place_feat."
            )

    def find(self, pattern: str) -> list[Path]:
        folders = [self.root, *self.root.glob("*/"), *self.root.glob("*/meta/")]
        return sorted(path for folder in folders for path in folder.glob(pattern))

    def labels(self, name: str, shot_count: int) -> Labels | None:
        if path := self.paths["labels"].get(name):
            return movienet_files.labels_of(path, movienet_files.read_labels(path), shot_count)
        if name in self._annotations:
            return movienet_files.labels_of(*self._annotations[name], shot_count)
        return None

    def untimed_shots(self, name: str) -> Segmentation:
        """Count a film's shots from its other parts. Most of the 1,100 have no shot times."""
        paths = {part: films[name] for part, films in self.paths.items() if name in films}
        shots = []
        if "keyframes" in paths:
            shots += [shot for shot, _ in self.index_keyframes(paths["keyframes"])]
        for modality in MODALITIES:
            if modality in paths:
                shots += movienet_files.index_features(paths[modality])
        count = max(max(shots, default=-1) + 1, self._shot_counts.get(name, 0))
        if not count and "labels" in paths:
            count = len(movienet_files.read_labels(paths["labels"])) + 1
        source = next(iter(paths.values()), self.root / name)
        if not count:
            raise FormatError(f"{source}: holds no shot. Download it again.")
        firsts = NOMINAL_SHOT_FRAMES * np.arange(count)
        spans = np.column_stack([firsts, firsts + NOMINAL_SHOT_FRAMES - 1])
        return replace(movienet_files.shots_of(source, spans), warnings=(UNTIMED,))

    def films_with(self, part: str) -> set[str]:
        annotated = self._annotations if part == "labels" else {}
        return {*self.paths[part], *annotated}

    def _films_in(self, folder_names: tuple[str, ...]) -> dict[str, Path]:
        """Return each film's entry in these folders, by the film's name."""
        entries: list[Path] = []
        for folder_name in folder_names:
            for folder in self.find(folder_name):
                entries += folder.glob("*")
        films = {}
        # A film's tar comes last and so wins, because its folder may be unpacked only in part.
        for path in sorted(entries, key=Path.is_file):
            is_film_folder = path.is_dir() and path.name not in folder_names
            is_film_file = path.suffix in (".tar", ".txt")
            if movienet_files.FILM_NAME.fullmatch(path.stem) and (is_film_folder or is_film_file):
                films[path.stem] = path
        return films

    def _read_annotations(self, path: Path) -> None:
        films = movienet_files.read_annotations(path)
        split = path.name.split(".")[1]
        self.annotated_splits[split] = list(films)
        for name, rows in films.items():
            self._shot_counts[name] = max(max(rows) + 1, self._shot_counts.get(name, 0))
            labels = {shot: label for shot, label in rows.items() if label is not None}
            if labels:
                self._annotations[name] = path, labels
