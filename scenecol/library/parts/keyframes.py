"""A stored film's JPEGs, which lie end to end in one file or loose in a folder of MovieNet's.

The film's folder holds a link that says where they lie, and an index that finds each one there.
"""

import io
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from scenecol.errors import LibraryError
from scenecol.library import layout
from scenecol.support import files
from scenecol.timeline.material import KEYFRAMES_PER_SHOT, Keyframes

JPEG_START = b"\xff\xd8"
JPEG_END = b"\xff\xd9"
JPEG_TABLES = (b"\xff\xdb", b"\xff\xc4")  # For quantisation, and for Huffman codes.


@dataclass(frozen=True)
class PackedKeyframes:
    """JPEGs inside one file, be it ours or a tar. `index` is (shots, 3, 2): offset and size."""

    path: Path
    index: NDArray[np.int64]

    def jpeg(self, shot: int, position: int) -> bytes:
        offset, size = self.index[shot, position].tolist()
        return _read_jpeg(self.path, offset, size)

    def files(self) -> list[Path]:
        return [self.path]


@dataclass(frozen=True)
class LooseKeyframes:
    """A file for each JPEG. `index` is (shots, 3, 2): the shot and position in the file's name."""

    path: Path
    index: NDArray[np.int64]

    def jpeg(self, shot: int, position: int) -> bytes:
        shot, position = self.index[shot, position].tolist()
        return _read_jpeg(self.path / f"shot_{shot:04d}_img_{position}.jpg")

    def files(self) -> list[Path]:
        return sorted(self.path.iterdir())


StoredKeyframes = PackedKeyframes | LooseKeyframes


def open_keyframes(folder: Path, shot_count: int) -> StoredKeyframes | None:
    """Read the link and the index. Returns None for a film without pictures."""
    link_path = folder / layout.KEYFRAME_LINK
    if not link_path.exists():
        return None
    link = layout.read_record(link_path)
    if not isinstance(link.get("path"), str):
        raise layout.damaged(link_path)
    index = layout.read_array(folder / layout.KEYFRAME_INDEX)
    if index.shape != (shot_count, KEYFRAMES_PER_SHOT, 2):
        raise layout.damaged(folder / layout.KEYFRAME_INDEX)
    kind = PackedKeyframes if link.get("packed") else LooseKeyframes
    return kind(folder / link["path"], index)


def pack_keyframes(folder: Path, keyframes: Keyframes, shot_count: int) -> None:
    """Copy every JPEG into the film's folder, and link to the copies."""
    spans = []
    with files.atomic(folder / layout.KEYFRAME_JPEGS) as partial:
        with partial.open("wb") as file:
            for jpeg in all_jpegs(keyframes, shot_count):
                spans.append((file.tell(), len(jpeg)))
                file.write(jpeg)
        (folder / layout.KEYFRAME_LINK).unlink(missing_ok=True)  # Its index is now wrong.
    index = np.array(spans, np.int64).reshape(shot_count, KEYFRAMES_PER_SHOT, 2)
    write_link(folder, PackedKeyframes(Path(layout.KEYFRAME_JPEGS), index))


def write_link(folder: Path, keyframes: StoredKeyframes) -> None:
    link_path = folder / layout.KEYFRAME_LINK
    link_path.unlink(missing_ok=True)  # A kill must not leave the old link with the new index.
    layout.write_array(folder / layout.KEYFRAME_INDEX, keyframes.index)
    is_packed = isinstance(keyframes, PackedKeyframes)
    layout.write_record(link_path, {"path": str(keyframes.path), "packed": is_packed})


def all_jpegs(keyframes: Keyframes, shot_count: int) -> Iterator[bytes]:
    for shot, position in np.ndindex(shot_count, KEYFRAMES_PER_SHOT):
        yield keyframes.jpeg(shot, position)


def is_whole(jpeg: bytes) -> bool:
    """Whether a JPEG that we wrote still has its headers and its end. It is not decoded."""
    from PIL import Image

    try:
        Image.open(io.BytesIO(jpeg), formats=["JPEG"])
    except (OSError, Image.DecompressionBombError):
        return False
    # Pillow skips zeros between headers, so it does not miss a table that zeros have replaced.
    return jpeg.endswith(JPEG_END) and all(marker in jpeg for marker in JPEG_TABLES)


def _read_jpeg(path: Path, offset: int = 0, size: int = -1) -> bytes:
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
