"""Blank the old Chapters element, append a new one, and point the SeekHead at it (RFC 9559)."""

import hashlib
from itertools import pairwise

from scenecol.media.chapters import Chapters
from scenecol.media.structure import Bytes, Part, ebml, matroska
from scenecol.media.structure.ebml import element
from scenecol.media.structure.matroska import CHAPTERS, CLUSTER, SEEK_HEAD, SEGMENT
from scenecol.media.write.splice import CannotSplice, Edit


def edits(data: Bytes, chapters: Chapters) -> list[Edit]:
    segment, front = matroska.segment(data), matroska.front(data)
    head = next((part for part in front if part.kind == SEEK_HEAD), None)
    if head is None or not matroska.is_closed(data):
        raise CannotSplice

    tail = _chapters(chapters)
    seeks = _seeks(_kept_entries(data, head) | {segment.stop: CHAPTERS}, segment)
    padding = [b for a, b in pairwise(front) if a == head and b.kind == ebml.VOID]
    start, stop = head.start, (padding or [head])[0].stop
    if len(element(SEEK_HEAD, seeks)) > stop - start:  # so the full index moves to the end
        pointer = _seeks({segment.stop + len(tail): SEEK_HEAD}, segment)
        tail, seeks = tail + element(SEEK_HEAD, seeks), pointer
    size_at = segment.start + len(SEGMENT)
    size = ebml.size_field(segment.stop - segment.body + len(tail), segment.body - size_at)
    old = matroska.sections(data, CHAPTERS)
    return [
        Edit(size_at, segment.body, size),
        Edit(start, stop, ebml.padded(SEEK_HEAD, seeks, stop - start)),
        *(Edit(part.start, part.stop, ebml.void(part.stop - part.start)) for part in old),
        Edit(segment.stop, segment.stop, tail),
    ]


def _kept_entries(data: Bytes, head: Part) -> dict[int, bytes]:
    """What the new index must point at. A second index stays only if it lists the clusters."""
    parts = []
    for part in matroska.indexed(data, head):
        listed = matroska.indexed(data, part) if part.kind == SEEK_HEAD else []
        if part.kind != SEEK_HEAD or any(entry.kind == CLUSTER for entry in listed):
            parts.append(part)
        parts += [entry for entry in listed if entry.kind not in (CLUSTER, SEEK_HEAD)]
    return {part.start: part.kind for part in parts if part.kind != CHAPTERS}


def _seeks(kinds: dict[int, bytes], segment: Part) -> bytes:
    entries = (
        element(matroska.SEEK_ID, kind) + element(matroska.SEEK_POSITION, start - segment.body)
        for start, kind in kinds.items()
    )
    return b"".join(element(matroska.SEEK, entry) for entry in entries)


def _chapters(chapters: Chapters) -> bytes:
    atoms = b"".join(
        element(matroska.ATOM, _atom(chapter.start, chapter.end, chapter.title))
        for chapter in chapters
    )
    return element(CHAPTERS, element(matroska.EDITION, atoms))


def _atom(start: float, end: float, title: str) -> bytes:
    # Small UIDs would inherit the tags of the chapters that these replace.
    uid = b"\1" + hashlib.sha256(repr((start, end)).encode()).digest()[:6]
    display = element(matroska.STRING, title.encode()) + element(matroska.LANGUAGE, b"und")
    return (
        element(matroska.UID, uid)
        + element(matroska.START, round(start * matroska.NANOSECONDS))
        + element(matroska.END, round(end * matroska.NANOSECONDS))
        + element(matroska.DISPLAY, display)
    )
