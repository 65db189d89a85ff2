"""One film's folder in a library. Opening it reads only `film.json`; the rest is read on use."""

import json
import logging
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from scenecol.errors import FormatError, LibraryError, OutputError
from scenecol.library.identity import Identity
from scenecol.library.keyframes import LooseKeyframes, PackedKeyframes, pack
from scenecol.library.parts import VERSION, damaged, read_array, read_record, write_array
from scenecol.library.revisions import PARTS, Part, Revisions
from scenecol.support import files
from scenecol.timeline import records
from scenecol.timeline.material import (
    KEYFRAMES_PER_SHOT,
    MEL_BANDS,
    Keyframes,
    Material,
    Source,
    sources_of,
)
from scenecol.timeline.segmentation import Segmentation

log = logging.getLogger("scenecol")


@dataclass(frozen=True)
class Labels:
    """`boundaries[i]` is true where the cut after shot i ends a scene.

    When the labels are `partial`, false means unknown. A damaged film keeps the `times` that its
    list gave, because cuts that it lacks may appear when it is mended.
    """

    boundaries: NDArray[np.bool_]
    partial: bool = False
    times: tuple[float, ...] | None = None


class Features(Mapping[str, NDArray[np.floating]]):
    """A film's imported features by modality. Each look-up maps the file anew."""

    def __init__(self, folder: Path, shot_count: int) -> None:
        self.folder, self._shot_count = folder, shot_count

    def path(self, modality: str) -> Path:
        return self.folder / f"{modality}.npy"

    def __contains__(self, modality: object) -> bool:
        return self.path(str(modality)).is_file()

    def __getitem__(self, modality: str) -> NDArray[np.floating]:
        if modality not in self:
            raise KeyError(modality)
        values = read_array(self.path(modality), mapped=True)
        if values.ndim != 2 or len(values) != self._shot_count:
            raise damaged(self.path(modality))
        return values

    def __iter__(self) -> Iterator[str]:
        return iter(sorted(path.stem for path in self.folder.glob("[!.]*.npy")))

    def __len__(self) -> int:
        return sum(1 for _ in self)


class StoredFilm:
    """A film in a library.

    Attributes:
        id: comes from the film's pictures, and is the same in every library.
        name: the file's name without its extension; `Library.films` makes it unique.
        source: the file that it came from; `relpath` is that file below the folder that was given.
        is_displaced: `source` has been found to hold another film since.
    """

    def __init__(self, folder: Path) -> None:
        self.folder, self.id = folder, folder.name
        fields = read_record(folder / "film.json", "scenecol.film")
        try:
            self.source, self.relpath = Path(fields["source"]), Path(fields["relpath"])
            self.shot_count, self.duration = int(fields["shots"]), float(fields["duration"])
            if self.relpath.anchor or ".." in self.relpath.parts or not self.relpath.name:
                raise ValueError("outputs named after it would leave their folder")
        except (KeyError, TypeError, ValueError, OverflowError) as error:
            raise damaged(folder / "film.json") from error
        self.name, self.is_displaced = self.relpath.stem, bool(fields.get("displaced"))

    @classmethod
    def write(
        cls,
        folder: Path,
        material: Material,
        relpath: Path,
        labels: Labels | None = None,
        identity: Identity | None = None,
    ) -> None:
        """Fill `folder`, which must not exist yet."""
        _write_timeline(folder, material.timeline, relpath)
        film = cls(folder)
        if identity is not None:
            film.set_identity(identity)
        if material.keyframes is not None:
            film.set_keyframes(material.keyframes)
        film.set_log_mel(material.log_mel)
        for modality, values in material.features.items():
            film.set_features(modality, values)
        if labels is not None:
            film.set_labels(labels)

    def __repr__(self) -> str:
        return f"<StoredFilm {self.name}: {self.shot_count} shots>"

    @cached_property
    def identity(self) -> Identity:
        return Identity.read(self.folder / "identity.json")

    @property
    def ids(self) -> tuple[str, ...]:
        """Each id under which a split or a model may know this film's footage."""
        return self.id, *self.identity.former_ids, *self.identity.related_ids

    @property
    def features(self) -> Features:
        return Features(self.folder / "features", self.shot_count)

    @property
    def material(self) -> Material:
        """Read anew on each use, so that a list of films stays small."""
        return Material(self.timeline, self.keyframes, self.log_mel, self.features)

    @property
    def timeline(self) -> Segmentation:
        timeline = read_timeline(self.folder)
        if len(timeline.shots) != self.shot_count:
            raise damaged(self.folder / "shots.json")
        return replace(timeline, source=self.source)

    @property
    def is_decoded(self) -> bool:
        """Whether it was ingested from a video, and not imported."""
        return self.identity.content is not None or any(
            (self.folder / name).exists() for name in ("keyframes.bin", "log_mel.npy")
        )

    @property
    def has_picture(self) -> bool:
        return (self.folder / "keyframes.json").exists()

    @property
    def has_sound(self) -> bool:
        return (self.folder / "log_mel.npy").exists()

    @property
    def sources(self) -> set[Source]:
        """What encoders can read of this film. Nothing is opened to find out."""
        return sources_of(self.has_picture, self.has_sound, self.features)

    @cached_property
    def keyframes(self) -> PackedKeyframes | LooseKeyframes | None:
        if not self.has_picture:
            return None
        link = read_record(self.folder / "keyframes.json", "scenecol.keyframes")
        if not isinstance(link.get("path"), str):
            raise damaged(self.folder / "keyframes.json")
        index = read_array(self.folder / "keyframes.npy")
        if index.shape != (self.shot_count, KEYFRAMES_PER_SHOT, 2):
            raise damaged(self.folder / "keyframes.npy")
        kind = PackedKeyframes if link.get("packed") else LooseKeyframes
        return kind(self.folder / link["path"], index)

    def reopen_keyframes(self) -> PackedKeyframes | LooseKeyframes | None:
        self.__dict__.pop("keyframes", None)
        return self.keyframes

    @property
    def log_mel(self) -> NDArray[np.uint8] | None:
        if not self.has_sound:
            return None
        levels = read_array(self.folder / "log_mel.npy", mapped=True)
        if levels.shape[1:] != (MEL_BANDS,):
            raise damaged(self.folder / "log_mel.npy")
        return levels

    @property
    def labels(self) -> Labels | None:
        """None for an unlabelled film, which is not the same as a film with no boundary."""
        path = self.folder / "labels.json"
        if not path.exists():
            return None
        record, cut_count = read_record(path, "scenecol.labels"), self.shot_count - 1
        try:
            cuts = record["cuts"]
            times = tuple(map(float, record["times"])) if "times" in record else None
            if not isinstance(cuts, list) or not all(cut in range(cut_count) for cut in cuts):
                raise ValueError("these are not cuts of this film")
        except (KeyError, TypeError, ValueError) as error:
            raise damaged(path) from error
        return Labels(np.isin(np.arange(cut_count), cuts), bool(record.get("partial")), times)

    def revision(self, parts: tuple[Part, ...] = PARTS, strict: bool = False) -> str:
        """A digest that changes whenever these parts do. Raises LibraryError if one is damaged."""
        return self._revisions.of(parts, strict)

    @cached_property
    def _revisions(self) -> Revisions:
        return Revisions(self)

    def embeddings(
        self,
        key: str,
        compute: Callable[[], NDArray[Any]],
        reads: tuple[Part, ...] = ("keyframes",),
    ) -> NDArray[Any]:
        """Return the row for each shot that `compute` makes from the parts it `reads`.

        It is kept under `key` until one of those parts changes.
        """
        path = self.folder / "embeddings" / f"{key}.{self.revision(reads)}.npy"
        with suppress(LibraryError):
            if len(stored := read_array(path)) == self.shot_count:
                return stored
        computed = compute()
        for outdated in set(path.parent.glob(f"{key}.*")) - {path}:
            with suppress(OSError):
                outdated.unlink()
        try:
            write_array(path, computed)
        except OutputError as error:
            log.warning(f"Embeddings will be computed again next time. {error}")
        return computed

    def set_labels(self, labels: Labels) -> None:
        fields = {"cuts": np.flatnonzero(labels.boundaries).tolist(), "partial": labels.partial}
        if labels.times is not None:
            fields["times"] = labels.times
        files.write_record(self.folder / "labels.json", "scenecol.labels", VERSION, fields)

    def set_features(self, modality: str, values: NDArray[np.floating]) -> None:
        write_array(self.features.path(modality), values)

    def set_log_mel(self, levels: NDArray[np.uint8] | None) -> None:
        if levels is None:
            (self.folder / "log_mel.npy").unlink(missing_ok=True)
        else:
            write_array(self.folder / "log_mel.npy", levels)

    def set_identity(self, identity: Identity) -> None:
        identity.write(self.folder / "identity.json")
        self.identity = identity

    def set_timeline(self, timeline: Segmentation, relpath: Path) -> None:
        """Record better times for the same shots."""
        _write_timeline(self.folder, timeline, relpath)
        self.shot_count, self.duration = len(timeline.shots), timeline.duration

    def set_source(self, source: Path, relpath: Path, is_displaced: bool = False) -> None:
        write_description(
            self.folder, source, relpath, self.shot_count, self.duration, is_displaced
        )
        self.source, self.relpath, self.is_displaced = source, relpath, is_displaced

    def set_keyframes(self, keyframes: Keyframes) -> None:
        with files.atomic(self.folder / "keyframes.bin") as partial:
            spans = pack(keyframes, self.shot_count, partial)
            (self.folder / "keyframes.json").unlink(missing_ok=True)  # Its index is now wrong.
        self.link_keyframes(PackedKeyframes(Path("keyframes.bin"), spans))

    def link_keyframes(self, keyframes: PackedKeyframes | LooseKeyframes) -> None:
        """Read keyframes from where they lie, without copying them."""
        packed = isinstance(keyframes, PackedKeyframes)
        link = self.folder / "keyframes.json"
        link.unlink(missing_ok=True)  # A kill must not leave the old link with the new index.
        write_array(self.folder / "keyframes.npy", keyframes.index)
        fields = {"path": str(keyframes.path), "packed": packed}
        files.write_record(link, "scenecol.keyframes", VERSION, fields)
        self.__dict__.pop("keyframes", None)


def intact(
    films: Iterable[StoredFilm], parts: tuple[Part, ...] = PARTS, labels: bool = False
) -> list[StoredFilm]:
    """Leave out, with a warning each, the films in which these parts or the labels are damaged."""
    kept = []
    for film in films:
        try:
            film.revision(parts)
            _ = labels and film.labels
            kept.append(film)
        except LibraryError as error:
            log.warning(f"{film.name} is left out. {error}")
    return kept


def read_timeline(folder: Path) -> Segmentation:
    path = folder / "shots.json"
    record = read_record(path, records.FORMAT, records.VERSION)
    try:
        return records.from_record(record, path)
    except FormatError as error:
        raise damaged(path) from error


def _write_timeline(folder: Path, timeline: Segmentation, relpath: Path) -> None:
    files.write_bytes(folder / "shots.json", json.dumps(records.to_record(timeline)).encode())
    write_description(folder, timeline.source, relpath, len(timeline.shots), timeline.duration)


def write_description(
    folder: Path,
    source: Path,
    relpath: Path,
    shots: int,
    duration: float,
    is_displaced: bool = False,
) -> None:
    fields = {
        "source": str(source.absolute()),
        "relpath": relpath.as_posix(),
        "shots": shots,
        "duration": duration,
        "displaced": is_displaced,
    }
    files.write_record(folder / "film.json", "scenecol.film", VERSION, fields)
