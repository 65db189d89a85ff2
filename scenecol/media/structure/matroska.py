"""A Matroska or WebM file's layout and chapters (RFC 9559)."""

from collections.abc import Iterator
from contextlib import suppress

from scenecol.media.structure import ebml
from scenecol.media.structure import matroska_ids as ids
from scenecol.media.structure.parts import Bytes, Malformed, Part
from scenecol.progress import Advance
from scenecol.timeline.values import Chapter

NANOSECONDS_PER_SECOND = 1e9
MAX_SEEK_HEADS = 2
# The first byte of reserved room, of padding, and of any top-level element's ID.
FIRST_BYTES_OF_MORE_FILM = {0, *ebml.VOID, *range(0x10, 0x20)}


def is_matroska(data: Bytes) -> bool:
    return data[: len(ids.EBML)] == ids.EBML


def doc_type(data: Bytes) -> str:
    """Either `matroska` or `webm`."""
    return ebml.text(data, ebml.element_at(data, 0), ids.DOC_TYPE)


def segment(data: Bytes) -> Part:
    """The element that holds all else. An unfinished file ends before or after it."""
    part = ebml.header_at(data, ebml.element_at(data, 0).stop)
    if part.kind != ids.SEGMENT:
        raise Malformed
    return part


def front(data: Bytes) -> list[Part]:
    """The top-level elements before the first picture."""
    parts = []
    with suppress(Malformed):  # A live stream's first cluster may have no size.
        for part in ebml.children(data, segment(data)):
            if part.kind == ids.CLUSTER:
                break
            parts.append(part)
    return parts


def indexed(data: Bytes, seek_head: Part) -> list[Part]:
    """The elements that a SeekHead points at, leaving out entries that have gone stale."""
    origin = segment(data).body
    parts = []
    for seek in ebml.children(data, seek_head, ids.SEEK):
        start = origin + ebml.number(data, seek, ids.SEEK_POSITION)
        if data[start : start + ebml.MAX_ID_BYTES] == ebml.field(data, seek, ids.SEEK_ID):
            with suppress(Malformed):
                parts.append(ebml.element_at(data, start))
    return parts


def sections(data: Bytes, *kinds: bytes) -> list[Part]:
    """The top-level elements of these kinds that a player finds, without reading the pictures."""
    parts = set(front(data))
    for _ in range(MAX_SEEK_HEADS):  # The first may point at a second.
        for seek_head in [part for part in parts if part.kind == ids.SEEK_HEAD]:
            with suppress(Malformed):
                parts.update(indexed(data, seek_head))
    return sorted((part for part in parts if part.kind in kinds), key=lambda part: part.start)


def section_entries(data: Bytes, section_kind: bytes, entry_kind: bytes) -> Iterator[Part]:
    for section in sections(data, section_kind):
        yield from ebml.children(data, section, entry_kind)


def is_closed(data: Bytes) -> bool:
    """A writer's last step is to state the segment's size. A tagger may append more after it."""
    stop = segment(data).stop
    return stop == len(data) or (stop < len(data) and data[stop] not in FIRST_BYTES_OF_MORE_FILM)


def check_unbroken(data: Bytes, advance: Advance) -> None:
    """Raise Malformed where an element does not follow on the one before, as in a hole."""
    parts = []
    for part in ebml.children(data, segment(data)):
        parts.append(part)
        advance(part.stop - part.start)
    last_cluster = [part for part in parts if part.kind == ids.CLUSTER][-1:]
    tables = [part for part in parts if part.kind in (ids.CUES, ids.TAGS, ids.ATTACHMENTS)]
    for part in last_cluster + tables:
        list(ebml.children(data, part))


def has_chapters(data: Bytes) -> bool:
    return any(ebml.child(data, edition, ids.CHAPTER_ATOM) for edition in _editions(data))


def chapters_control_playback(data: Bytes) -> bool:
    """An ordered edition says what is played, and when. Commands in chapters run menus."""
    editions = _editions(data)
    if any(ebml.number(data, edition, ids.EDITION_FLAG_ORDERED) for edition in editions):
        return True
    for edition in editions:
        atoms = ebml.children(data, edition, ids.CHAPTER_ATOM)
        if any(ebml.child(data, atom, ids.CHAP_PROCESS) for atom in atoms):
            return True
    return False


def chapters(data: Bytes, film_end_seconds: float) -> list[Chapter]:
    """The default edition's visible top-level chapters, each with its first title."""
    editions = _editions(data)
    if not editions:
        return []
    defaults = [part for part in editions if ebml.number(data, part, ids.EDITION_FLAG_DEFAULT)]
    edition = (defaults or editions)[0]
    atoms = [a for a in ebml.children(data, edition, ids.CHAPTER_ATOM) if _is_visible(data, a)]
    edges = [_seconds(data, atom, ids.CHAPTER_TIME_START) for atom in atoms] + [film_end_seconds]
    found = []
    for index, atom in enumerate(atoms):
        end = _seconds(data, atom, ids.CHAPTER_TIME_END) or edges[index + 1]
        display = ebml.child(data, atom, ids.CHAPTER_DISPLAY)
        title = ebml.text(data, display, ids.CHAP_STRING) if display else ""
        found.append(Chapter(edges[index], end, title))
    return found


def _editions(data: Bytes) -> list[Part]:
    return list(section_entries(data, ids.CHAPTERS, ids.EDITION_ENTRY))


def _is_visible(data: Bytes, atom: Part) -> bool:
    if ebml.number(data, atom, ids.CHAPTER_FLAG_HIDDEN):
        return False
    return bool(ebml.number(data, atom, ids.CHAPTER_FLAG_ENABLED, default=1))


def _seconds(data: Bytes, atom: Part, kind: bytes) -> float:
    return ebml.number(data, atom, kind) / NANOSECONDS_PER_SECOND
