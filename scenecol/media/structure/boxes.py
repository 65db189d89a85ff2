"""The nested boxes of which MP4 and QuickTime files are made (ISO/IEC 14496-12)."""

from collections.abc import Iterable, Iterator
from struct import pack

from scenecol.media.structure import Bytes, Malformed, Part

HEADER_BYTES = 8
SIZE_TO_THE_END, SIZE_FOLLOWS = 0, 1

Box = tuple[bytes, bytes]


def parts(data: Bytes, start: int = 0, stop: int | None = None) -> Iterator[Part]:
    stop = len(data) if stop is None else stop
    while start + HEADER_BYTES <= stop:
        size, body = int.from_bytes(data[start : start + 4]), start + HEADER_BYTES
        if size == SIZE_TO_THE_END:
            size = stop - start
        elif size == SIZE_FOLLOWS:
            size, body = int.from_bytes(data[body : body + 8]), body + 8
        if not body <= start + size <= stop:
            raise Malformed
        yield Part(data[start + 4 : start + HEADER_BYTES], start, body, start + size)
        start += size


def children(data: Bytes, parent: Part, kind: bytes) -> Iterator[Part]:
    return (part for part in parts(data, parent.body, parent.stop) if part.kind == kind)


def split(data: bytes) -> list[Box]:
    """Each box's kind and content."""
    return [(part.kind, data[part.body : part.stop]) for part in parts(data)]


def find(data: bytes, *path: bytes) -> bytes:
    """The content of a nested box, or nothing."""
    for kind in path:
        data = dict(split(data)).get(kind, b"")
    return data


def box(kind: bytes, *contents: bytes) -> bytes:
    return b"".join([pack(">I", HEADER_BYTES + sum(map(len, contents))), kind, *contents])


def join(boxes: Iterable[Box]) -> bytes:
    return b"".join(box(kind, body) for kind, body in boxes)


def without(data: bytes, kind: bytes) -> bytes:
    return join(child for child in split(data) if child[0] != kind)
