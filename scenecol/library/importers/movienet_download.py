"""Find which parts of MovieNet a folder holds, film by film."""

from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np

from scenecol.errors import FormatError
from scenecol.library.importers import movienet_files
from scenecol.library.importers.movienet_files import FILM_NAME, KeyframeIndex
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


class Annotation(NamedTuple):
    """A film's labels by shot, and the file of BaSSL's that gave them."""

    origin: Path
    labels: dict[int, int]


@dataclass(frozen=True)
class DownloadedFilm:
    """What a download holds of one film.

    Attributes:
        paths: by part, the film's file or folder.
        annotated_shot_count: how many shots BaSSL's annotations list, or 0.
    """

    root: Path
    name: str
    paths: dict[str, Path]
    annotation: Annotation | None
    annotated_shot_count: int

    @cached_property
    def keyframe_index(self) -> KeyframeIndex:
        path = self.paths.get("keyframes")
        return movienet_files.index_keyframes(path) if path else {}

    def labels(self, shot_count: int) -> Labels | None:
        if path := self.paths.get("labels"):
            return movienet_files.labels_of(path, movienet_files.read_labels(path), shot_count)
        if self.annotation:
            return movienet_files.labels_of(*self.annotation, shot_count)
        return None

    def untimed_shots(self) -> Segmentation:
        """Count the shots from the other parts. Most of the 1,100 films have no shot times."""
        shots = [shot for shot, _ in self.keyframe_index]
        for modality in MODALITIES:
            if modality in self.paths:
                shots += movienet_files.index_features(self.paths[modality])
        count = max(max(shots, default=-1) + 1, self.annotated_shot_count)
        if not count and "labels" in self.paths:
            count = len(movienet_files.read_labels(self.paths["labels"])) + 1
        source = next(iter(self.paths.values()), self.root / self.name)
        if not count:
            raise FormatError(f"{source}: holds no shot. Download it again.")
        firsts = NOMINAL_SHOT_FRAMES * np.arange(count)
        spans = np.column_stack([firsts, firsts + NOMINAL_SHOT_FRAMES - 1])
        return replace(movienet_files.shots_of(source, spans), warnings=(UNTIMED,))


class Download:
    """A folder with any of MovieNet's parts. A damaged file of annotations is noted in `outcome`.

    Attributes:
        names: every film of which it holds something.
        annotated_splits: the films in each of BaSSL's files of annotations.
    """

    def __init__(self, root: Path, outcome: Outcome) -> None:
        self.root = root
        self.annotated_splits: dict[str, list[str]] = {}
        self._paths = {part: self._films_in(folders) for part, folders in FOLDERS.items()}
        self._annotations: dict[str, Annotation] = {}
        self._shot_counts: dict[str, int] = {}
        for path in self.find("anno.*.ndjson"):
            with outcome.catching():
                self._read_annotations(path)
        self.names = sorted(set(self._shot_counts).union(*self._paths.values()))
        if not self.names:
            raise FormatError(
                f"{root}: holds no part of MovieNet. "
                "Give the folder that has 240P, 240P_frames, scene318, anno or place_feat."
            )

    def find(self, pattern: str) -> list[Path]:
        folders = [self.root, *self.root.glob("*/"), *self.root.glob("*/meta/")]
        return sorted(path for folder in folders for path in folder.glob(pattern))

    def film(self, name: str) -> DownloadedFilm:
        paths = {part: films[name] for part, films in self._paths.items() if name in films}
        shot_count = self._shot_counts.get(name, 0)
        return DownloadedFilm(self.root, name, paths, self._annotations.get(name), shot_count)

    def films_with(self, part: str) -> set[str]:
        annotated = self._annotations if part == "labels" else {}
        return {*self._paths[part], *annotated}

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
            if FILM_NAME.fullmatch(path.stem) and (is_film_folder or is_film_file):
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
                self._annotations[name] = Annotation(path, labels)
