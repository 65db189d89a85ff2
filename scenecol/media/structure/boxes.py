"""The nested boxes of which MP4 and QuickTime files are made (ISO/IEC 14496-12)."""

from collections.abc import Iterable, Iterator
from struct import Struct

from scenecol.media.structure.parts import Bytes, Malformed, Part

HEADER = Struct(">I4s")  # the box's size with this header, and its kind
SIZE_TO_THE_END, SIZE_FOLLOWS = 0, 1
LARGE_SIZE_BYTES = 8
# The content of many boxes opens with a version in one byte and flags in three.
FLAGS = slice(1, 4)
# A table goes on with the number of its entries, and then has the entries.
ENTRIES_AT = 8


def parts(data: Bytes, start: int = 0, stop: int | None = None) -> Iterator[Part]:
    """Locate the boxes that follow each other from `start` up to `stop`."""
    stop = len(data) if stop is None else stop
    while start + HEADER.size <= stop:
        body = start + HEADER.size
        size, kind = HEADER.unpack(data[start:body])
        if size == SIZE_TO_THE_END:
            size = stop - start
        elif size == SIZE_FOLLOWS:
            size = int.from_bytes(data[body : body + LARGE_SIZE_BYTES])
            body += LARGE_SIZE_BYTES
        if not body <= start + size <= stop:
            raise Malformed
        yield Part(kind, start, body, start + size)
        start += size


def children(data: Bytes, parent: Part, kind: bytes) -> Iterator[Part]:
    return (part for part in parts(data, parent.body, parent.stop) if part.kind == kind)


def split(data: bytes) -> list[tuple[bytes, bytes]]:
    """Each box's kind and content."""
    return [(part.kind, part.content(data)) for part in parts(data)]


def find(data: bytes, *path: bytes) -> bytes:
    """The content of a nested box, which is empty if there is no such box."""
    for kind in path:
        data = dict(split(data)).get(kind, b"")
    return data


def time_bytes(content: bytes) -> int:
    """The width of a box's times and file positions. Version 1 of a box has wider ones."""
    return 8 if content.startswith(b"\1") else 4


def box(kind: bytes, *contents: bytes) -> bytes:
    size = HEADER.size + sum(map(len, contents))
    return b"".join([HEADER.pack(size, kind), *contents])


def join(boxes: Iterable[tuple[bytes, bytes]]) -> bytes:
    return b"".join(box(kind, content) for kind, content in boxes)


def without(data: bytes, kind: bytes) -> bytes:
    return join((other, content) for other, content in split(data) if other != kind)
