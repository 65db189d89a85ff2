"""Correct the file positions that an MP4 states, once all after its `moov` box has moved."""

from collections.abc import Container, Iterator

import numpy as np

from scenecol.media.structure import boxes, mp4
from scenecol.media.structure.parts import Bytes, Part
from scenecol.media.write.splice.edits import CannotSplice, Edit

PATH_TO_CHUNK_TABLES = (b"trak", b"mdia", b"minf", b"stbl")
CHUNK_POSITION_TYPES: dict[bytes, np.dtype] = {b"stco": np.dtype(">u4"), b"co64": np.dtype(">u8")}
# These hold file positions that we do not correct.
UNMOVABLE = (b"cmov", b"saio")

# Fields of a `tfhd` box, which opens one track's part of a fragment.
TFHD_HAS_BASE_POSITION = 0x1
TFHD_TRACK_ID = slice(4, 8)
TFHD_BASE_POSITION_AT, TFHD_BASE_POSITION_BYTES = 8, 8
# Fields of a `tfra` box, which lists a track's fragments. An entry has a time, a position and three
# numbers. The widths of those numbers, less one, are stated in two bits each.
TFRA_WIDTHS = slice(8, 12)
TFRA_WIDTH_SHIFTS = (0, 2, 4)
TFRA_ENTRIES_AT = 16


def locates_items(data: Bytes) -> bool:
    """HEIF and MPEG-21 items are found by positions in an `iloc` box, which we do not correct."""
    metadata = [part for part in mp4.top_level(data) if part.kind == b"meta"]
    return any(b"iloc" in part.content(data) for part in metadata)


def with_moved_chunks(parent: bytes, moov_stop: int, distance: int) -> bytes:
    """The content of `moov`, or of a box in it, for chunks that have moved by `distance` bytes."""
    moved = []
    for kind, content in boxes.split(parent):
        if kind in UNMOVABLE:
            raise CannotSplice
        if kind in PATH_TO_CHUNK_TABLES:
            content = with_moved_chunks(content, moov_stop, distance)
        elif kind in CHUNK_POSITION_TYPES:
            content = _moved_chunk_table(content, CHUNK_POSITION_TYPES[kind], moov_stop, distance)
        moved.append((kind, content))
    return boxes.join(moved)


def _moved_chunk_table(table: bytes, dtype: np.dtype, moov_stop: int, distance: int) -> bytes:
    header, entries = table[: boxes.ENTRIES_AT], table[boxes.ENTRIES_AT :]
    positions = np.frombuffer(entries, dtype, len(entries) // dtype.itemsize).astype(np.int64)
    positions[positions >= moov_stop] += distance
    if positions.max(initial=0) > np.iinfo(dtype).max:
        raise CannotSplice
    return header + positions.astype(dtype).tobytes()


def fragment_edits(
    data: Bytes, moov: Part, distance: int, removed_ids: Container[bytes]
) -> Iterator[Edit]:
    """A fragmented file states positions after `moov` too. No fragment may have a removed track."""
    for part in boxes.parts(data):
        if part.kind in (b"moof", b"sidx") and part.start < moov.start:
            raise CannotSplice
        if part.kind == b"moof":
            for header in _track_headers(data, part):
                content = header.content(data)
                if content[TFHD_TRACK_ID] in removed_ids:
                    raise CannotSplice
                if int.from_bytes(content[boxes.FLAGS]) & TFHD_HAS_BASE_POSITION:
                    position_at = header.body + TFHD_BASE_POSITION_AT
                    yield _moved_position(data, position_at, TFHD_BASE_POSITION_BYTES, distance)
        elif part.kind == b"mfra":
            for index in boxes.children(data, part, b"tfra"):
                yield from _index_edits(data, index, distance)


def _track_headers(data: Bytes, fragment: Part) -> Iterator[Part]:
    for track in boxes.children(data, fragment, b"traf"):
        yield from boxes.children(data, track, b"tfhd")


def _index_edits(data: Bytes, index: Part, distance: int) -> Iterator[Edit]:
    content = index.content(data)
    width = boxes.time_bytes(content)
    stated_widths = int.from_bytes(content[TFRA_WIDTHS])
    number_bytes = sum(((stated_widths >> shift) & 0b11) + 1 for shift in TFRA_WIDTH_SHIFTS)
    entry_bytes = 2 * width + number_bytes
    for entry in range(index.body + TFRA_ENTRIES_AT, index.stop - entry_bytes + 1, entry_bytes):
        yield _moved_position(data, entry + width, width, distance)


def _moved_position(data: Bytes, start: int, width: int, distance: int) -> Edit:
    position = int.from_bytes(data[start : start + width]) + distance
    if not 0 <= position < 256**width:
        raise CannotSplice
    return Edit(start, start + width, position.to_bytes(width))
