"""Where a stored film's JPEGs lie: end to end in one file, or loose in a folder of MovieNet's."""

import io
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from scenecol.errors import LibraryError
from scenecol.timeline.material import KEYFRAMES_PER_SHOT, Keyframes

JPEG_START, JPEG_END = b"\xff\xd8", b"\xff\xd9"
JPEG_TABLES = (b"\xff\xdb", b"\xff\xc4")  # For quantisation, and for Huffman codes.


@dataclass(frozen=True)
class PackedKeyframes:
    """JPEGs inside one file, be it ours or a tar. `index` is (shots, 3, 2): offset and size."""

    path: Path
    index: NDArray[np.int64]

    def jpeg(self, shot: int, position: int) -> bytes:
        return _read(self.path, *self.index[shot, position].tolist())

    def files(self) -> list[Path]:
        return [self.path]


@dataclass(frozen=True)
class LooseKeyframes:
    """A file for each JPEG. `index` is (shots, 3, 2): the shot and position to read."""

    path: Path
    index: NDArray[np.int64]

    def jpeg(self, shot: int, position: int) -> bytes:
        shot, position = self.index[shot, position].tolist()
        return _read(self.path / f"shot_{shot:04d}_img_{position}.jpg")

    def files(self) -> list[Path]:
        return sorted(self.path.iterdir())


def pack(keyframes: Keyframes, shot_count: int, path: Path) -> NDArray[np.int64]:
    """Write every JPEG to `path`, and return their spans."""
    spans = np.empty((shot_count, KEYFRAMES_PER_SHOT, 2), np.int64)
    with path.open("wb") as file:
        for shot, position in np.ndindex(shot_count, KEYFRAMES_PER_SHOT):
            spans[shot, position] = file.tell(), file.write(keyframes.jpeg(shot, position))
    return spans


def is_whole(jpeg: bytes) -> bool:
    """Whether a JPEG that we wrote still has its headers and its end. It is not decoded."""
    from PIL import Image

    try:
        Image.open(io.BytesIO(jpeg), formats=["JPEG"])
    except (OSError, Image.DecompressionBombError):
        return False
    # The reader of headers passes over zeros, and so over a table that they have replaced.
    return jpeg.endswith(JPEG_END) and all(marker in jpeg for marker in JPEG_TABLES)


def _read(path: Path, offset: int = 0, size: int = -1) -> bytes:
    remedy = "Restore it, or ingest or import the film again."
    try:
        with path.open("rb") as file:
            file.seek(offset)
            data = file.read(size)
    except OSError as error:
        raise LibraryError(f"{path}: cannot be read ({error.strerror}). {remedy}") from error
    if len(data) < size or not data.startswith(JPEG_START):
        raise LibraryError(f"{path}: no longer holds the keyframes that it did. {remedy}")
    return data
