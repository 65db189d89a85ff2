"""EBML (RFC 8794), the nested elements of which Matroska is made.

An element is an ID, a size and that many bytes. An ID and a size each state their own width, by
the place of their first set bit. That leaves seven bits a byte for the value.
"""

import math
from collections.abc import Iterator

from scenecol.media.structure.parts import Bytes, Malformed, Part

VOID = b"\xec"
MAX_ID_BYTES, MAX_SIZE_BYTES = 4, 8
MAX_NUMBER_BYTES = 8
VALUE_BITS_PER_BYTE = 7
# A Void shorter than this states its size in one byte.
SHORT_VOID_BYTES = 100


def header_at(data: Bytes, start: int) -> Part:
    """An element as it describes itself. It may claim more bytes than there are."""
    max_bytes = MAX_ID_BYTES + MAX_SIZE_BYTES
    header = data[start : start + max_bytes].ljust(max_bytes, b"\0")
    id_width = _stated_width(header[0])
    size_width = _stated_width(header[id_width])
    if id_width > MAX_ID_BYTES or size_width > MAX_SIZE_BYTES:
        raise Malformed
    size = int.from_bytes(header[id_width : id_width + size_width]) - _width_bit(size_width)
    body = start + id_width + size_width
    return Part(header[:id_width], start, body, body + size)


def element_at(data: Bytes, start: int) -> Part:
    part = header_at(data, start)
    if part.stop > len(data):
        raise Malformed
    return part


def children(data: Bytes, parent: Part, kind: bytes | None = None) -> Iterator[Part]:
    start = parent.body
    while start < parent.stop:
        part = element_at(data, start)
        if kind in (None, part.kind):
            yield part
        start = part.stop


def child(data: Bytes, parent: Part, kind: bytes) -> Part | None:
    return next(children(data, parent, kind), None)


def field(data: Bytes, parent: Part, kind: bytes) -> bytes:
    """The content of the first child of this kind, which is empty if there is none."""
    part = child(data, parent, kind)
    return part.content(data) if part else b""


def number(data: Bytes, parent: Part, kind: bytes, default: int = 0) -> int:
    value = field(data, parent, kind)
    if len(value) > MAX_NUMBER_BYTES:
        raise Malformed
    return int.from_bytes(value) if value else default


def text(data: Bytes, parent: Part, kind: bytes) -> str:
    unpadded, _, _ = field(data, parent, kind).partition(b"\0")
    return unpadded.decode(errors="replace")


def size_field(size: int, width: int) -> bytes:
    unknown_size = _width_bit(width) - 1
    if not 0 <= size < unknown_size:
        raise Malformed
    return (_width_bit(width) + size).to_bytes(width)


def element(kind: bytes, content: bytes | int, spare_width: int = 0) -> bytes:
    """Write an element whose size field is `spare_width` bytes wider than it must be."""
    if isinstance(content, int):
        content = content.to_bytes(max(1, math.ceil(content.bit_length() / 8)))
    size_bits = (len(content) + 1).bit_length()  # A size of all ones would mean "unknown".
    width = math.ceil(size_bits / VALUE_BITS_PER_BYTE) + spare_width
    return kind + size_field(len(content), width) + content


def void(length: int) -> bytes:
    """Padding of exactly `length` bytes, which cannot be 1."""
    if not length:
        return b""
    width = 1 if length < SHORT_VOID_BYTES else MAX_SIZE_BYTES
    header = VOID + size_field(length - len(VOID) - width, width)
    return header.ljust(length, b"\0")


def padded(kind: bytes, content: bytes, length: int) -> bytes:
    """An element and padding that fill `length` bytes. One spare byte goes into the size field."""
    has_one_spare_byte = len(element(kind, content)) + 1 == length
    written = element(kind, content, spare_width=int(has_one_spare_byte))
    return written + void(length - len(written))


def _stated_width(first_byte: int) -> int:
    leading_zeros = 8 - first_byte.bit_length()
    return leading_zeros + 1


def _width_bit(width: int) -> int:
    return 1 << (VALUE_BITS_PER_BYTE * width)
