"""Blank the old Chapters element, append a new one, and point the SeekHead at it (RFC 9559)."""

import hashlib
from collections.abc import Iterator
from itertools import islice, pairwise, takewhile

from scenecol.media.splice import Bytes, CannotSplice, Chapters, Edit, Part

SEGMENT, SEEK_HEAD, CHAPTERS = b"\x18\x53\x80\x67", b"\x11\x4d\x9b\x74", b"\x10\x43\xa7\x70"
CLUSTER, VOID, DOC_TYPE = b"\x1f\x43\xb6\x75", b"\xec", b"\x42\x82"
SEEK, SEEK_ID, SEEK_POSITION = b"\x4d\xbb", b"\x53\xab", b"\x53\xac"
EDITION, ATOM, UID, START, END = b"\x45\xb9", b"\xb6", b"\x73\xc4", b"\x91", b"\x92"
DISPLAY, STRING, LANGUAGE = b"\x80", b"\x85", b"\x43\x7c"


def edits(data: Bytes, muxer: str, chapters: Chapters) -> list[Edit]:
    header = _part(data, 0)
    segment = _part(data, header.stop)
    if _fields(data, header).get(DOC_TYPE, b"").rstrip(b"\0") != muxer.encode():
        raise CannotSplice
    front = list(takewhile(lambda part: part.kind != CLUSTER, _children(data, segment)))
    heads = [part for part in front if part.kind == SEEK_HEAD]
    if segment.kind != SEGMENT or segment.stop != len(data) or not heads:
        raise CannotSplice

    index = _index(data, heads[0], segment)
    for head in [part for part in index if part.kind == SEEK_HEAD]:
        index += [part for part in _index(data, head, segment) if part.kind != CLUSTER]
    old = {part for part in front + index if part.kind == CHAPTERS}
    kept = {part.start: part.kind for part in index if part.kind not in (CHAPTERS, SEEK_HEAD)}

    tail = _chapters(chapters)
    seeks = _seeks(kept | {segment.stop: CHAPTERS}, segment)
    padding = [b for a, b in pairwise(front) if a == heads[0] and b.kind == VOID]
    start, stop = heads[0].start, (padding or heads)[0].stop
    if len(_element(SEEK_HEAD, seeks)) > stop - start:  # so the full index moves to the end
        pointer = _seeks({segment.stop + len(tail): SEEK_HEAD}, segment)
        tail, seeks = tail + _element(SEEK_HEAD, seeks), pointer
    size_at = segment.start + len(SEGMENT)
    size = _size(segment.stop - segment.body + len(tail), segment.body - size_at)
    return [
        Edit(size_at, segment.body, size),
        Edit(start, stop, _padded(SEEK_HEAD, seeks, stop - start)),
        *(Edit(part.start, part.stop, _void(part.stop - part.start)) for part in old),
        Edit(segment.stop, segment.stop, tail),
    ]


def _part(data: Bytes, start: int) -> Part:
    """An ID and a size each give their own length by their leading zeros."""
    head = data[start : start + 12].ljust(18, b"\0")
    id_length = 9 - head[0].bit_length()
    width = 9 - head[id_length].bit_length()
    if id_length > 4 or width > 8:
        raise CannotSplice
    size = int.from_bytes(head[id_length : id_length + width]) ^ (1 << 7 * width)
    body = start + id_length + width
    if body + size > len(data):
        raise CannotSplice
    return Part(head[:id_length], start, body, body + size)


def _children(data: Bytes, parent: Part) -> Iterator[Part]:
    start = parent.body
    while start < parent.stop:
        yield (part := _part(data, start))
        start = part.stop


def _fields(data: Bytes, parent: Part) -> dict[bytes, bytes]:
    small = (part for part in islice(_children(data, parent), 32) if part.stop - part.body < 64)
    return {part.kind: data[part.body : part.stop] for part in small}


def _index(data: Bytes, seek_head: Part, segment: Part) -> list[Part]:
    """The elements that a SeekHead points at, leaving out entries that have gone stale."""
    seeks = [_fields(data, part) for part in _children(data, seek_head) if part.kind == SEEK]
    places = {segment.body + int.from_bytes(s.get(SEEK_POSITION, b"")): s for s in seeks}
    return [
        _part(data, at) for at, seek in places.items() if data[at : at + 4] == seek.get(SEEK_ID)
    ]


def _size(size: int, width: int) -> bytes:
    if not 0 <= size < (1 << 7 * width) - 1:
        raise CannotSplice
    return (size | 1 << 7 * width).to_bytes(width)


def _element(kind: bytes, body: bytes | int, spare_width: int = 0) -> bytes:
    if isinstance(body, int):
        body = body.to_bytes(max(1, (body.bit_length() + 7) // 8))
    return kind + _size(len(body), ((len(body) + 1).bit_length() + 6) // 7 + spare_width) + body


def _void(length: int) -> bytes:
    width = 1 if length < 100 else 8
    return (VOID + _size(length - 1 - width, width)).ljust(length, b"\0") if length else b""


def _padded(kind: bytes, body: bytes, length: int) -> bytes:
    """Fill `length` bytes. No Void is one byte long, so the size field takes such a byte up."""
    element = _element(kind, body, spare_width=int(len(_element(kind, body)) + 1 == length))
    return element + _void(length - len(element))


def _seeks(kinds: dict[int, bytes], segment: Part) -> bytes:
    return b"".join(
        _element(SEEK, _element(SEEK_ID, kind) + _element(SEEK_POSITION, start - segment.body))
        for start, kind in kinds.items()
    )


def _chapters(chapters: Chapters) -> bytes:
    atoms = [
        # Small UIDs would inherit the tags of the chapters that these replace.
        _element(UID, b"\1" + hashlib.sha256(repr((start, end)).encode()).digest()[:6])
        + _element(START, round(start * 1e9))
        + _element(END, round(end * 1e9))
        + _element(DISPLAY, _element(STRING, title.encode()) + _element(LANGUAGE, b"und"))
        for start, end, title in chapters
    ]
    return _element(CHAPTERS, _element(EDITION, b"".join(_element(ATOM, atom) for atom in atoms)))
