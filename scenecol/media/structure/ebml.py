"""EBML (RFC 8794), the nested elements of which Matroska is made."""

from collections.abc import Iterator

from scenecol.media.structure import Bytes, Malformed, Part

VOID = b"\xec"
MAX_ID_BYTES, MAX_SIZE_BYTES = 4, 8


def header_at(data: Bytes, start: int) -> Part:
    """An element as it describes itself: it may claim more bytes than there are."""
    head = data[start : start + MAX_ID_BYTES + MAX_SIZE_BYTES].ljust(18, b"\0")
    # An ID and a size each give their own length by their leading zeros.
    id_length = 9 - head[0].bit_length()
    width = 9 - head[id_length].bit_length()
    if id_length > MAX_ID_BYTES or width > MAX_SIZE_BYTES:
        raise Malformed
    size = int.from_bytes(head[id_length : id_length + width]) ^ (1 << 7 * width)
    body = start + id_length + width
    return Part(head[:id_length], start, body, body + size)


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


def content(data: Bytes, part: Part) -> bytes:
    return data[part.body : part.stop]


def field(data: Bytes, parent: Part, kind: bytes, default: bytes = b"") -> bytes:
    """The content of the first child of this kind."""
    child = next(children(data, parent, kind), None)
    return content(data, child) if child else default


def number(data: Bytes, parent: Part, kind: bytes, default: int = 0) -> int:
    value = field(data, parent, kind)
    if len(value) > MAX_SIZE_BYTES:
        raise Malformed
    return int.from_bytes(value) if value else default


def text(data: Bytes, parent: Part, kind: bytes) -> str:
    return field(data, parent, kind).partition(b"\0")[0].decode(errors="replace")


def size_field(size: int, width: int) -> bytes:
    if not 0 <= size < (1 << 7 * width) - 1:
        raise Malformed
    return (size | 1 << 7 * width).to_bytes(width)


def element(kind: bytes, body: bytes | int, spare_width: int = 0) -> bytes:
    if isinstance(body, int):
        body = body.to_bytes(max(1, (body.bit_length() + 7) // 8))
    width = ((len(body) + 1).bit_length() + 6) // 7 + spare_width
    return kind + size_field(len(body), width) + body


def void(length: int) -> bytes:
    width = 1 if length < 100 else MAX_SIZE_BYTES
    return (VOID + size_field(length - 1 - width, width)).ljust(length, b"\0") if length else b""


def padded(kind: bytes, body: bytes, length: int) -> bytes:
    """Fill `length` bytes. No Void is one byte long, so the size field takes such a byte up."""
    is_one_short = len(element(kind, body)) + 1 == length
    filled = element(kind, body, spare_width=int(is_one_short))
    return filled + void(length - len(filled))
