"""A fragmented MP4 states file positions after its `moov` box too. Move those."""

from collections.abc import Container, Iterator

from scenecol.media.structure import Bytes, Part, boxes
from scenecol.media.write.splice import CannotSplice, Edit

STATES_BASE_POSITION = 0x1
INDEX_HEADER_BYTES = 16


def edits(data: Bytes, moov: Part, distance: int, removed: Container[bytes]) -> Iterator[Edit]:
    """All that follows `moov` moves by `distance` bytes. `removed` holds the IDs of old tracks."""
    for part in boxes.parts(data):
        if part.kind in (b"moof", b"sidx") and part.start < moov.start:
            raise CannotSplice
        if part.kind == b"moof":
            for header in _track_headers(data, part):
                if data[header.body + 4 : header.body + 8] in removed:
                    raise CannotSplice
                if int.from_bytes(data[header.body : header.body + 4]) & STATES_BASE_POSITION:
                    yield _moved(data, header.body + 8, 8, distance)
        elif part.kind == b"mfra":
            for index in boxes.children(data, part, b"tfra"):
                yield from _moved_index(data, index, distance)


def _track_headers(data: Bytes, fragment: Part) -> Iterator[Part]:
    for track in boxes.children(data, fragment, b"traf"):
        yield from boxes.children(data, track, b"tfhd")


def _moved_index(data: Bytes, index: Part, distance: int) -> Iterator[Edit]:
    """An entry is a time, a fragment's position, and three numbers of one to four bytes each."""
    width = 8 if data[index.body : index.body + 1] == b"\1" else 4
    lengths = int.from_bytes(data[index.body + 8 : index.body + 12])
    entry_bytes = 2 * width + sum(1 + (lengths >> shift & 0b11) for shift in (0, 2, 4))
    for entry in range(index.body + INDEX_HEADER_BYTES, index.stop - entry_bytes + 1, entry_bytes):
        yield _moved(data, entry + width, width, distance)


def _moved(data: Bytes, start: int, width: int, distance: int) -> Edit:
    position = int.from_bytes(data[start : start + width]) + distance
    if not 0 <= position < 256**width:
        raise CannotSplice
    return Edit(start, start + width, position.to_bytes(width))
