"""One film's folder in a library. Opening it reads only `film.json`; the rest is read on use."""

import json
import logging
import shutil
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from scenecol import files, records
from scenecol.errors import FormatError, LibraryError, OutputError
from scenecol.library.keyframes import LooseKeyframes, PackedKeyframes, pack
from scenecol.material import Keyframes, Material
from scenecol.timeline import Segmentation

if TYPE_CHECKING:
    from scenecol.models.devices import Device
    from scenecol.models.encoder import Encoder

VERSION = 1
log = logging.getLogger("scenecol")


@dataclass(frozen=True)
class Labels:
    """`boundaries[i]` is true where the cut after shot i ends a scene.

    When the labels are `partial`, false means unknown.
    """

    boundaries: NDArray[np.bool_]
    partial: bool = False


def _damaged(path: Path) -> LibraryError:
    return LibraryError(
        f"{path}: is missing or damaged. Delete the film's folder, and add the film again."
    )


def read_array(path: Path, mapped: bool = False) -> NDArray[Any]:
    try:
        return np.load(path, mmap_mode="r" if mapped else None, allow_pickle=False)
    except (OSError, ValueError, EOFError) as error:
        raise _damaged(path) from error


def write_array(path: Path, array: NDArray[Any]) -> None:
    with files.atomic(path) as partial:
        np.save(partial, array, allow_pickle=False)


class Features(Mapping[str, NDArray[np.floating]]):
    """A film's imported features by modality. Each look-up maps the file anew."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def __getitem__(self, modality: str) -> NDArray[np.floating]:
        path = self.folder / f"{modality}.npy"
        if not path.is_file():
            raise KeyError(modality)
        return read_array(path, mapped=True)

    def __iter__(self) -> Iterator[str]:
        return iter(sorted(path.stem for path in self.folder.glob("[!.]*.npy")))

    def __len__(self) -> int:
        return sum(1 for _ in self)


class StoredFilm:
    """A film in a library.

    Attributes:
        id: comes from the film's content, and is the same in every library.
        name: the file's name without its extension; `Library.films` makes it unique.
        source: the file that it came from; `relpath` is that file below the folder that was given.
    """

    def __init__(self, folder: Path) -> None:
        self.folder, self.id = folder, folder.name
        self.features = Features(folder / "features")
        fields = files.read_record(folder / "film.json", "scenecol.film", VERSION)
        try:
            self.source, self.relpath = Path(fields["source"]), Path(fields["relpath"])
            self.shot_count, self.duration = int(fields["shots"]), fields["duration"]
            if self.relpath.is_absolute() or ".." in self.relpath.parts:
                raise ValueError("outputs named after it would leave their folder")
        except (KeyError, TypeError, ValueError) as error:
            raise _damaged(folder / "film.json") from error
        self.name = self.relpath.stem

    @classmethod
    def write(
        cls, folder: Path, material: Material, relpath: Path, labels: Labels | None = None
    ) -> None:
        """Fill `folder`, which must not exist yet."""
        timeline = material.timeline
        _write_timeline(folder, timeline, relpath)
        film = cls(folder)
        if material.keyframes is not None:
            spans = pack(material.keyframes, film.shot_count, folder / "keyframes.bin")
            film.link_keyframes(PackedKeyframes(Path("keyframes.bin"), spans))
        if material.log_mel is not None:
            write_array(folder / "log_mel.npy", material.log_mel)
        for modality, values in material.features.items():
            film.set_features(modality, values)
        if labels is not None:
            film.set_labels(labels)

    def __repr__(self) -> str:
        return f"<StoredFilm {self.name}: {self.shot_count} shots>"

    @property
    def material(self) -> Material:
        """Read anew on each use, so that a list of films stays small."""
        return Material(self.timeline, self.keyframes, self.log_mel, self.features)

    @property
    def timeline(self) -> Segmentation:
        path = self.folder / "shots.json"
        record = files.read_record(path, records.FORMAT, records.VERSION)
        return replace(records.from_record(record, path), source=self.source)

    @property
    def has_picture(self) -> bool:
        return (self.folder / "keyframes.json").exists()

    @property
    def has_sound(self) -> bool:
        return (self.folder / "log_mel.npy").exists()

    @cached_property
    def keyframes(self) -> Keyframes | None:
        if not self.has_picture:
            return None
        link = files.read_record(self.folder / "keyframes.json", "scenecol.keyframes", VERSION)
        if not isinstance(link.get("path"), str):
            raise _damaged(self.folder / "keyframes.json")
        kind = PackedKeyframes if link.get("packed") else LooseKeyframes
        return kind(self.folder / link["path"], read_array(self.folder / "keyframes.npy"))

    @property
    def log_mel(self) -> NDArray[np.uint8] | None:
        return read_array(self.folder / "log_mel.npy", mapped=True) if self.has_sound else None

    @property
    def labels(self) -> Labels | None:
        """None for an unlabelled film, which is not the same as a film with no boundary."""
        path = self.folder / "labels.json"
        if not path.exists():
            return None
        record = files.read_record(path, "scenecol.labels", VERSION)
        cuts, cut_count = record.get("cuts"), self.shot_count - 1
        if not isinstance(cuts, list) or not all(cut in range(cut_count) for cut in cuts):
            raise FormatError(f"{path}: does not list cuts of this film. Import the labels again.")
        return Labels(np.isin(np.arange(cut_count), cuts), bool(record.get("partial")))

    def embed(self, encoder: "Encoder", device: "Device" = None) -> NDArray[np.float32]:
        """Return (shots, dim). Only what lies below the projection is kept: all models share it."""
        import torch

        if encoder.kind == "features":
            return encoder.embed(self.material, device)
        base = encoder.without_projection() if encoder.projection_sizes else encoder
        rows = self.embeddings(base.hash, lambda: base.embed(self.material, device))
        with torch.no_grad():
            return encoder.projection.cpu().eval()(torch.from_numpy(rows)).numpy()

    def embeddings(self, key: str, compute: Callable[[], NDArray[Any]]) -> NDArray[Any]:
        """Return an array with a row for each shot, computed only if none is kept under `key`."""
        path = self.folder / "embeddings" / f"{key}.npy"
        with suppress(LibraryError):
            if len(stored := read_array(path)) == self.shot_count:
                return stored
        computed = compute()
        try:
            write_array(path, computed)
        except OutputError as error:
            log.warning(f"Embeddings will be computed again next time. {error}")
        return computed

    def set_labels(self, labels: Labels) -> None:
        fields = {"cuts": np.flatnonzero(labels.boundaries).tolist(), "partial": labels.partial}
        files.write_record(self.folder / "labels.json", "scenecol.labels", VERSION, fields)

    def set_features(self, modality: str, values: NDArray[np.floating]) -> None:
        if modality in self.features:
            shutil.rmtree(self.folder / "embeddings", ignore_errors=True)
        write_array(self.features.folder / f"{modality}.npy", values)

    def set_timeline(self, timeline: Segmentation, relpath: Path) -> None:
        """Record that the film has moved, or better times for the same shots."""
        _write_timeline(self.folder, timeline, relpath)

    def link_keyframes(self, keyframes: PackedKeyframes | LooseKeyframes) -> None:
        """Read keyframes from where they lie, without copying them."""
        packed = isinstance(keyframes, PackedKeyframes)
        link = self.folder / "keyframes.json"
        link.unlink(missing_ok=True)  # A kill must not leave the old link with the new index.
        write_array(self.folder / "keyframes.npy", keyframes.index)
        fields = {"path": str(keyframes.path), "packed": packed}
        files.write_record(link, "scenecol.keyframes", VERSION, fields)
        self.__dict__.pop("keyframes", None)


def _write_timeline(folder: Path, timeline: Segmentation, relpath: Path) -> None:
    files.write_bytes(folder / "shots.json", json.dumps(records.to_record(timeline)).encode())
    fields = {
        "source": str(timeline.source.absolute()),
        "relpath": relpath.as_posix(),
        "shots": len(timeline.shots),
        "duration": timeline.duration,
    }
    files.write_record(folder / "film.json", "scenecol.film", VERSION, fields)
