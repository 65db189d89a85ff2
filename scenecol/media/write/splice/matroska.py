"""Blank the old Chapters element, append a new one, and point the SeekHead at it (RFC 9559)."""

import hashlib
from collections.abc import Sequence
from itertools import pairwise

from scenecol.media.structure import ebml, matroska
from scenecol.media.structure import matroska_ids as ids
from scenecol.media.structure.ebml import element
from scenecol.media.structure.parts import Bytes, Part
from scenecol.media.write.splice.edits import CannotSplice, Edit
from scenecol.timeline.values import Chapter

UID_HASH_BYTES = 6


def chapter_edits(data: Bytes, chapters: Sequence[Chapter]) -> list[Edit]:
    segment = matroska.segment(data)
    front = matroska.front(data)
    seek_head = next((part for part in front if part.kind == ids.SEEK_HEAD), None)
    if seek_head is None or not matroska.is_closed(data):
        raise CannotSplice

    appended = element(ids.CHAPTERS, element(ids.EDITION_ENTRY, b"".join(map(_atom, chapters))))
    seeks = _seeks(_kept_targets(data, seek_head) | {segment.stop: ids.CHAPTERS}, segment)
    room = _room_for(seek_head, front)
    full_seek_head = element(ids.SEEK_HEAD, seeks)
    if len(full_seek_head) > room:  # It goes to the end too, and the first one only points at it.
        seeks = _seeks({segment.stop + len(appended): ids.SEEK_HEAD}, segment)
        appended += full_seek_head

    size_at = segment.start + len(ids.SEGMENT)
    size = segment.stop - segment.body + len(appended)
    edits = [
        Edit(size_at, segment.body, ebml.size_field(size, width=segment.body - size_at)),
        Edit(seek_head.start, seek_head.start + room, ebml.padded(ids.SEEK_HEAD, seeks, room)),
        Edit(segment.stop, segment.stop, appended),
    ]
    for old in matroska.sections(data, ids.CHAPTERS):
        edits.append(Edit(old.start, old.stop, ebml.void(old.stop - old.start)))
    return edits


def _room_for(seek_head: Part, front: list[Part]) -> int:
    """The bytes of the SeekHead, and of any padding right after it."""
    for part, following in pairwise(front):
        if part == seek_head and following.kind == ebml.VOID:
            return following.stop - seek_head.start
    return seek_head.stop - seek_head.start


def _kept_targets(data: Bytes, seek_head: Part) -> dict[int, bytes]:
    """By position, the kinds of the old elements that the new SeekHead must point at.

    It takes over the entries of a second SeekHead, which is kept only if it lists the clusters.
    """
    targets = []
    for part in matroska.indexed(data, seek_head):
        if part.kind != ids.SEEK_HEAD:
            targets.append(part)
            continue
        listed = matroska.indexed(data, part)
        if any(entry.kind == ids.CLUSTER for entry in listed):
            targets.append(part)
        targets += [entry for entry in listed if entry.kind not in (ids.CLUSTER, ids.SEEK_HEAD)]
    return {part.start: part.kind for part in targets if part.kind != ids.CHAPTERS}


def _seeks(targets: dict[int, bytes], segment: Part) -> bytes:
    seeks = b""
    for start, kind in targets.items():
        position = element(ids.SEEK_POSITION, start - segment.body)
        seeks += element(ids.SEEK, element(ids.SEEK_ID, kind) + position)
    return seeks


def _atom(chapter: Chapter) -> bytes:
    # Tags refer to a chapter by its UID, so no old UID may be used again. The 1 keeps it above 0.
    digest = hashlib.sha256(repr((chapter.start, chapter.end)).encode()).digest()
    title = element(ids.CHAP_STRING, chapter.title.encode())
    fields = [
        element(ids.CHAPTER_UID, b"\1" + digest[:UID_HASH_BYTES]),
        element(ids.CHAPTER_TIME_START, round(chapter.start * matroska.NANOSECONDS_PER_SECOND)),
        element(ids.CHAPTER_TIME_END, round(chapter.end * matroska.NANOSECONDS_PER_SECOND)),
        element(ids.CHAPTER_DISPLAY, title + element(ids.CHAP_LANGUAGE, b"und")),
    ]
    return element(ids.CHAPTER_ATOM, b"".join(fields))
