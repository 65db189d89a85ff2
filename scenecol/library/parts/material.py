"""Read a stored film's shots, sound and imported features. Arrays are mapped, not read whole."""

from collections.abc import Iterator, Mapping
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from scenecol.errors import FormatError, LibraryError
from scenecol.library import layout
from scenecol.timeline import records
from scenecol.timeline.material import MEL_BANDS
from scenecol.timeline.segmentation import Segmentation


def read_timeline(folder: Path, shot_count: int | None = None) -> Segmentation:
    """Read the film's shots. They count as damaged unless there are `shot_count`, if given."""
    path = folder / layout.SHOTS
    record = layout.read_record(path, records.FORMAT, records.VERSION)
    try:
        timeline = records.from_record(record, path)
    except FormatError as error:
        raise layout.damaged(path) from error
    if shot_count not in (None, len(timeline.shots)):
        raise layout.damaged(path)
    return timeline


def read_log_mel(folder: Path) -> NDArray[np.uint8] | None:
    """Return (steps, MEL_BANDS) levels, or None for a film without sound."""
    path = folder / layout.LOG_MEL
    if not path.exists():
        return None
    levels = layout.read_array(path, mapped=True)
    if levels.shape[1:] != (MEL_BANDS,):
        raise layout.damaged(path)
    return levels


class Features(Mapping[str, NDArray[np.floating]]):
    """A film's imported (shots, dim) features by modality. Each look-up maps the file anew."""

    def __init__(self, film_folder: Path, shot_count: int) -> None:
        self._folder = film_folder / layout.FEATURES
        self._shot_count = shot_count

    def path(self, modality: str) -> Path:
        return self._folder / f"{modality}.npy"

    def get_intact(self, modality: str) -> NDArray[np.floating] | None:
        """Like `get`, but a damaged modality counts as absent, so that an import mends it."""
        try:
            return self.get(modality)
        except LibraryError:
            return None

    def __contains__(self, modality: object) -> bool:
        return self.path(str(modality)).is_file()

    def __getitem__(self, modality: str) -> NDArray[np.floating]:
        if modality not in self:
            raise KeyError(modality)
        values = layout.read_array(self.path(modality), mapped=True)
        if values.ndim != 2 or len(values) != self._shot_count:
            raise layout.damaged(self.path(modality))
        return values

    def __iter__(self) -> Iterator[str]:
        return iter(sorted(path.stem for path in self._folder.glob("[!.]*.npy")))

    def __len__(self) -> int:
        return sum(1 for _ in self)
