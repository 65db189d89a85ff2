"""One film in a library. Opening it reads only its description. The rest is read on use."""

import json
import logging
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from scenecol.errors import LibraryError, OutputError
from scenecol.library import layout
from scenecol.library.parts.identity import Identity
from scenecol.library.parts.keyframes import (
    StoredKeyframes,
    open_keyframes,
    pack_keyframes,
    write_link,
)
from scenecol.library.parts.labels import Labels
from scenecol.library.parts.material import Features, read_log_mel, read_timeline
from scenecol.library.revisions import PARTS, Part, Revisions
from scenecol.support import files
from scenecol.timeline import records
from scenecol.timeline.material import Keyframes, Material, Source, sources_of
from scenecol.timeline.segmentation import Segmentation

log = logging.getLogger("scenecol")


class StoredFilm:
    """A film in a library. Reading a damaged part of it raises LibraryError.

    Attributes:
        id: comes from the film's pictures, and is the same in every library.
        name: the file's name without its extension. `Library.films` makes it unique.
        source: the file that the film came from.
        relpath: the path of that file below the folder that was given to `ingest`.
        is_displaced: whether `source` has since been found to hold another film.
    """

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.id = folder.name
        self._read_description()
        self.name = self.relpath.stem

    def _read_description(self) -> None:
        path = self.folder / layout.DESCRIPTION
        record = layout.read_record(path)
        try:
            self.source = Path(record["source"])
            self.relpath = Path(record["relpath"])
            self.shot_count = int(record["shots"])
            self.duration = float(record["duration"])
        except (KeyError, TypeError, ValueError, OverflowError) as error:
            raise layout.damaged(path) from error
        self.is_displaced = bool(record.get("displaced"))
        if self.relpath.anchor or ".." in self.relpath.parts or not self.relpath.name:
            raise layout.damaged(path)  # Outputs named after it would leave their folder.

    @classmethod
    def create(cls, folder: Path, material: Material, relpath: Path) -> "StoredFilm":
        """Store `material` in a new folder."""
        _write_timeline(folder, material.timeline, relpath)
        film = cls(folder)
        if material.keyframes is not None:
            film.set_keyframes(material.keyframes)
        film.set_log_mel(material.log_mel)
        for modality, values in material.features.items():
            film.set_features(modality, values)
        return film

    def __repr__(self) -> str:
        return f"<StoredFilm {self.name}: {self.shot_count} shots>"

    @cached_property
    def identity(self) -> Identity:
        return Identity.read(self.folder)

    @property
    def ids(self) -> tuple[str, ...]:
        """Each id under which a split or a model may know this film's footage."""
        return self.id, *self.identity.former_ids, *self.identity.related_ids

    @property
    def is_decoded(self) -> bool:
        """Whether it was ingested from a video, and not imported."""
        if self.identity.content is not None:
            return True
        return (self.folder / layout.KEYFRAME_JPEGS).exists() or self.has_sound

    @property
    def has_picture(self) -> bool:
        return (self.folder / layout.KEYFRAME_LINK).exists()

    @property
    def has_sound(self) -> bool:
        return (self.folder / layout.LOG_MEL).exists()

    @property
    def sources(self) -> set[Source]:
        """What encoders can read of this film. Nothing is opened to find out."""
        return sources_of(self.has_picture, self.has_sound, self.features)

    @property
    def material(self) -> Material:
        """What encoders read. It is opened on each use, so that a list of films stays small."""
        return Material(self.timeline, self.keyframes, self.log_mel, self.features)

    @property
    def timeline(self) -> Segmentation:
        return replace(read_timeline(self.folder, self.shot_count), source=self.source)

    @property
    def intact_timeline(self) -> Segmentation | None:
        """The timeline, or None if its file is damaged."""
        try:
            return self.timeline
        except LibraryError:
            return None

    @cached_property
    def keyframes(self) -> StoredKeyframes | None:
        return open_keyframes(self.folder, self.shot_count)

    @property
    def log_mel(self) -> NDArray[np.uint8] | None:
        return read_log_mel(self.folder)

    @property
    def features(self) -> Features:
        return Features(self.folder, self.shot_count)

    @property
    def labels(self) -> Labels | None:
        """None for an unlabelled film, which is not the same as a film with no boundary."""
        return Labels.read(self.folder, self.shot_count)

    def revision(self, parts: tuple[Part, ...] = PARTS, strict: bool = False) -> str:
        """Return a digest that changes whenever these parts do.

        Unless `strict`, keyframes that are out of reach count as unchanged.
        """
        if "keyframes" in parts:
            self._forget("keyframes")  # The cached index may be older than what is digested.
        return self._revisions.digest(parts, strict)

    @cached_property
    def _revisions(self) -> Revisions:
        return Revisions(self.folder, self.shot_count)

    def embeddings(
        self,
        key: str,
        compute: Callable[[], NDArray[Any]],
        parts: tuple[Part, ...] = ("keyframes",),
    ) -> NDArray[Any]:
        """Return what `compute` makes from these parts of the film: a row for each shot.

        The rows are kept under `key` until one of the parts changes.
        """
        path = self.folder / layout.EMBEDDINGS / f"{key}.{self.revision(parts)}.npy"
        with suppress(LibraryError):
            stored = layout.read_array(path)
            if len(stored) == self.shot_count:
                return stored
        computed = compute()
        for outdated in set(path.parent.glob(f"{key}.*")) - {path}:
            with suppress(OSError):
                outdated.unlink()
        try:
            layout.write_array(path, computed)
        except OutputError as error:
            log.warning(f"Embeddings will be computed again next time. {error}")
        return computed

    def set_identity(self, identity: Identity) -> None:
        identity.write(self.folder)
        self.identity = identity

    def set_source(self, source: Path, relpath: Path, is_displaced: bool = False) -> None:
        write_description(
            self.folder, source, relpath, self.shot_count, self.duration, is_displaced
        )
        self._read_description()

    def set_timeline(self, timeline: Segmentation, relpath: Path) -> None:
        """Record better times for the same shots."""
        _write_timeline(self.folder, timeline, relpath)
        self._read_description()
        self._forget("_revisions")

    def set_keyframes(self, keyframes: Keyframes) -> None:
        pack_keyframes(self.folder, keyframes, self.shot_count)
        self._forget("keyframes")

    def link_keyframes(self, keyframes: StoredKeyframes) -> None:
        """From now on, read the keyframes from where they lie, without copying them."""
        write_link(self.folder, keyframes)
        self._forget("keyframes")

    def set_log_mel(self, levels: NDArray[np.uint8] | None) -> None:
        if levels is None:
            (self.folder / layout.LOG_MEL).unlink(missing_ok=True)
        else:
            layout.write_array(self.folder / layout.LOG_MEL, levels)

    def set_features(self, modality: str, values: NDArray[np.floating]) -> None:
        layout.write_array(self.features.path(modality), values)

    def set_labels(self, labels: Labels) -> None:
        labels.write(self.folder)

    def _forget(self, cached_attribute: str) -> None:
        self.__dict__.pop(cached_attribute, None)


def write_description(
    folder: Path,
    source: Path,
    relpath: Path,
    shot_count: int,
    duration: float,
    is_displaced: bool = False,
) -> None:
    fields = {
        "source": str(source.absolute()),
        "relpath": relpath.as_posix(),
        "shots": shot_count,
        "duration": duration,
        "displaced": is_displaced,
    }
    layout.write_record(folder / layout.DESCRIPTION, fields)


def _write_timeline(folder: Path, timeline: Segmentation, relpath: Path) -> None:
    """Write a film's shots and its description, which are all that a StoredFilm needs."""
    files.write_bytes(folder / layout.SHOTS, json.dumps(records.to_record(timeline)).encode())
    write_description(folder, timeline.source, relpath, len(timeline.shots), timeline.duration)


def intact(
    films: Iterable[StoredFilm], parts: tuple[Part, ...] = PARTS, labels: bool = False
) -> list[StoredFilm]:
    """Leave out, with a warning each, the films in which these parts or the labels are damaged."""
    kept = []
    for film in films:
        try:
            if parts:
                film.revision(parts)
            if labels:
                Labels.read(film.folder, film.shot_count)
        except LibraryError as error:
            log.warning(f"{film.name} is left out. {error}")
        else:
            kept.append(film)
    return kept
