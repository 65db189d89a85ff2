"""A Matroska or WebM file's layout and chapters (RFC 9559)."""

from collections.abc import Iterator
from contextlib import suppress
from itertools import takewhile

from scenecol.media.structure import Bytes, Malformed, Part, ebml

MAGIC, DOC_TYPE = b"\x1a\x45\xdf\xa3", b"\x42\x82"
SEGMENT, SEEK_HEAD, CHAPTERS = b"\x18\x53\x80\x67", b"\x11\x4d\x9b\x74", b"\x10\x43\xa7\x70"
INFO, TRACKS, TAGS = b"\x15\x49\xa9\x66", b"\x16\x54\xae\x6b", b"\x12\x54\xc3\x67"
CLUSTER, CUES, ATTACHMENTS = b"\x1f\x43\xb6\x75", b"\x1c\x53\xbb\x6b", b"\x19\x41\xa4\x69"
SEEK, SEEK_ID, SEEK_POSITION = b"\x4d\xbb", b"\x53\xab", b"\x53\xac"
EDITION, IS_DEFAULT_EDITION, IS_ORDERED = b"\x45\xb9", b"\x45\xdb", b"\x45\xdd"
ATOM, UID, START, END = b"\xb6", b"\x73\xc4", b"\x91", b"\x92"
IS_HIDDEN, IS_ENABLED, COMMANDS = b"\x98", b"\x45\x98", b"\x69\x44"
DISPLAY, STRING, LANGUAGE = b"\x80", b"\x85", b"\x43\x7c"
NANOSECONDS = 1e9
# The first byte of room that is set aside, of padding, and of any top-level element's ID.
CONTINUATIONS = {0, *ebml.VOID, *range(0x10, 0x20)}


def is_matroska(data: Bytes) -> bool:
    return data[: len(MAGIC)] == MAGIC


def doc_type(data: Bytes) -> str:
    return ebml.text(data, ebml.element_at(data, 0), DOC_TYPE)


def segment(data: Bytes) -> Part:
    """The element that holds all else. An unfinished file ends before or after it."""
    part = ebml.header_at(data, ebml.element_at(data, 0).stop)
    if part.kind != SEGMENT:
        raise Malformed
    return part


def front(data: Bytes) -> list[Part]:
    """The elements before the first picture."""
    parts: list[Part] = []
    with suppress(Malformed):  # A live stream's first cluster may have no size.
        for part in takewhile(lambda p: p.kind != CLUSTER, ebml.children(data, segment(data))):
            parts.append(part)
    return parts


def indexed(data: Bytes, seek_head: Part) -> list[Part]:
    """The elements that a SeekHead points at, leaving out entries that have gone stale."""
    parts, origin = [], segment(data).body
    for seek in ebml.children(data, seek_head, SEEK):
        start = origin + ebml.number(data, seek, SEEK_POSITION)
        if data[start : start + ebml.MAX_ID_BYTES] == ebml.field(data, seek, SEEK_ID):
            with suppress(Malformed):
                parts.append(ebml.element_at(data, start))
    return parts


def sections(data: Bytes, *kinds: bytes) -> list[Part]:
    """The top-level elements of these kinds that a player finds, without reading the pictures."""
    parts = set(front(data))
    for _ in range(2):  # The first SeekHead may point at a second.
        for seek_head in [part for part in parts if part.kind == SEEK_HEAD]:
            with suppress(Malformed):
                parts.update(indexed(data, seek_head))
    return sorted((part for part in parts if part.kind in kinds), key=lambda part: part.start)


def is_closed(data: Bytes) -> bool:
    """A writer's last step is to state the segment's size. A tagger may append more after it."""
    stop = segment(data).stop
    return stop == len(data) or (stop < len(data) and data[stop] not in CONTINUATIONS)


def check_unbroken(data: Bytes) -> None:
    """Raise Malformed unless each element starts where the last ends, as none does in a hole."""
    parts = list(ebml.children(data, segment(data)))
    last_cluster = [part for part in parts if part.kind == CLUSTER][-1:]
    for part in last_cluster + [part for part in parts if part.kind in (CUES, TAGS, ATTACHMENTS)]:
        list(ebml.children(data, part))


def has_chapters(data: Bytes) -> bool:
    return any(any(ebml.children(data, edition, ATOM)) for edition in _editions(data))


def chapters_control_playback(data: Bytes) -> bool:
    """An ordered edition says what is played, and in which order. Commands run menus."""
    editions = _editions(data)
    is_ordered = any(ebml.number(data, edition, IS_ORDERED) for edition in editions)
    atoms = (atom for edition in editions for atom in ebml.children(data, edition, ATOM))
    return is_ordered or any(any(ebml.children(data, atom, COMMANDS)) for atom in atoms)


def chapters(data: Bytes) -> Iterator[tuple[float, float | None, str]]:
    """The default edition's visible top-level chapters, each with its first title."""
    editions = _editions(data)
    defaults = [edition for edition in editions if ebml.number(data, edition, IS_DEFAULT_EDITION)]
    for edition in (defaults or editions)[:1]:
        for atom in ebml.children(data, edition, ATOM):
            if ebml.number(data, atom, IS_HIDDEN) or not ebml.number(data, atom, IS_ENABLED, 1):
                continue
            start = ebml.number(data, atom, START) / NANOSECONDS
            end = ebml.number(data, atom, END) / NANOSECONDS
            display = next(ebml.children(data, atom, DISPLAY), None)
            yield start, end or None, ebml.text(data, display, STRING) if display else ""


def _editions(data: Bytes) -> list[Part]:
    lists = sections(data, CHAPTERS)
    return [edition for part in lists for edition in ebml.children(data, part, EDITION)]
