"""Rewrite the `moov` box with a QuickTime chapter track, and Nero's `chpl` list where it fits."""

from contextlib import suppress
from itertools import pairwise
from struct import pack

import numpy as np

from scenecol.media.chapters import Chapters
from scenecol.media.structure import Bytes, Malformed, mp4
from scenecol.media.structure.boxes import HEADER_BYTES, box, find, join, parts, split, without
from scenecol.media.write.splice import CannotSplice, Edit, fragments

TICKS_PER_SECOND = 10_000
MAX_NERO = 255  # chapters, and bytes in a title
MAX_TITLE_BYTES = 2**16 - 1
PATH_TO_TABLES = (b"trak", b"mdia", b"minf", b"stbl")
# These hold file positions that a longer `moov` would put wrong.
UNMOVABLE = (b"cmov", b"saio")
IDENTITY = pack(">9I", 1 << 16, 0, 0, 0, 1 << 16, 0, 0, 0, 1 << 30)
UNDETERMINED_LANGUAGE = 0x55C4
UTF8_MARK = pack(">I4sI", 12, b"encd", 0x100)


def edits(data: Bytes, chapters: Chapters) -> list[Edit]:
    moov = mp4.movie(data)
    old = data[moov.body : moov.stop]
    if _locates_items(data):
        raise CannotSplice
    titles = [_cut(chapter.title, MAX_TITLE_BYTES) for chapter in chapters]
    samples = [pack(">H", len(title)) + title + UTF8_MARK for title in titles]
    mdat = box(b"mdat", *samples)
    # The new box states positions that depend on its own length, so it is made twice.
    length = len(_movie(old, chapters, samples, 0))
    distance = moov.start + length + len(mdat) - moov.stop
    moved = _moved(old, moov.stop, distance)
    movie = _movie(moved, chapters, samples, moov.start + length + HEADER_BYTES)
    changes = [Edit(moov.start, moov.stop, movie + mdat)]
    if mp4.is_fragmented(data):
        changes += fragments.edits(data, moov, distance, _chapter_track_ids(old))
    return changes


def _locates_items(data: Bytes) -> bool:
    """HEIF and MPEG-21 items are found by file positions, which a top-level `iloc` box states."""
    with suppress(Malformed):  # Some cameras append data that is in no box.
        for part in parts(data):
            if part.kind == b"meta" and b"iloc" in data[part.body : part.stop]:
                return True
    return False


def _chapter_track_ids(movie: bytes) -> set[bytes]:
    """A reference may have gone stale when tracks were renumbered, so a sound is never one."""
    tracks = _tracks(movie)
    listed = b"".join(find(track, b"tref", b"chap") for track in tracks)
    sounds = {_track_id(track) for track in tracks if _handler(track) == b"soun"}
    return {listed[at : at + 4] for at in range(0, len(listed), 4)} - sounds


def _movie(old: bytes, chapters: Chapters, samples: list[bytes], samples_at: int) -> bytes:
    ids = map(_track_id, _tracks(old))
    replaced = _chapter_track_ids(old)
    new_id = max(map(int.from_bytes, ids), default=0) + 1
    kept, extensions, user_data = [], [], b""
    for kind, body in split(old):
        if kind == b"udta":
            user_data += body
        elif kind == b"mvhd":
            kept.append((kind, body[:-4] + pack(">I", new_id + 1)))
        elif kind == b"mvex":
            extensions.append((kind, _with_fragment_defaults(body, new_id, replaced)))
        elif kind != b"trak":
            kept.append((kind, body))
        elif _track_id(body) not in replaced:
            kept.append((kind, _referring(body, new_id)))
    time_scale = int.from_bytes(_after_dates(old, b"mvhd"))
    track = _chapter_track(chapters, samples, samples_at, new_id, time_scale)
    user_data = _with_nero_list(user_data, chapters)
    return box(b"moov", join(kept), track, join(extensions), box(b"udta", user_data))


def _with_nero_list(user_data: bytes, chapters: Chapters) -> bytes:
    try:
        return without(user_data, b"chpl") + _nero(chapters)
    except Malformed:  # Some cameras keep bare bytes here, after which no box would be found.
        return user_data


def _with_fragment_defaults(extension: bytes, track_id: int, replaced: set[bytes]) -> bytes:
    """Each track of a fragmented file needs a `trex` box, even if it is in no fragment."""
    kept = [(k, body) for k, body in split(extension) if k != b"trex" or body[4:8] not in replaced]
    return join(kept) + box(b"trex", pack(">4xII12x", track_id, 1))


def _referring(track: bytes, chapter_track: int) -> bytes:
    references = without(find(track, b"tref"), b"chap")
    if _handler(track) in (b"vide", b"soun"):
        references += box(b"chap", pack(">I", chapter_track))
    boxes = split(without(track, b"tref"))
    if references:
        boxes.insert(1, (b"tref", references))  # after the track's header
    return join(boxes)


def _moved(content: bytes, after: int, distance: int) -> bytes:
    """Move the positions of the chunks that lie `after` the old `moov`."""
    moved = []
    for kind, body in split(content):
        if kind in UNMOVABLE:
            raise CannotSplice
        if kind in PATH_TO_TABLES:
            body = _moved(body, after, distance)
        elif kind in (b"stco", b"co64"):
            dtype = np.dtype(">u4" if kind == b"stco" else ">u8")
            count = len(body[8:]) // dtype.itemsize
            chunks = np.frombuffer(body[8:], dtype, count).astype(np.int64)
            chunks[chunks >= after] += distance
            if chunks.max(initial=0) > np.iinfo(dtype).max:
                raise CannotSplice
            body = body[:8] + chunks.astype(dtype).tobytes()
        moved.append((kind, body))
    return join(moved)


def _chapter_track(
    chapters: Chapters, samples: list[bytes], samples_at: int, track_id: int, time_scale: int
) -> bytes:
    end, count = chapters[-1].end, len(chapters)
    edges = [round(time * TICKS_PER_SECOND) for time in [*(c.start for c in chapters), end]]
    tables = box(
        b"stbl",
        box(b"stsd", pack(">II", 0, 1), box(b"text", pack(">6xHI40x", 1, 1))),
        box(b"stts", pack(">II", 0, count), *(pack(">II", 1, b - a) for a, b in pairwise(edges))),
        box(b"stsc", pack(">5I", 0, 1, 1, count, 1)),
        box(b"stsz", pack(f">{3 + count}I", 0, 0, count, *map(len, samples))),
        box(b"co64", pack(">IIQ", 0, 1, samples_at)),
    )
    generic = box(b"gmin", pack(">4x4H4x", 0x40, 0x8000, 0x8000, 0x8000)) + box(b"text", IDENTITY)
    in_this_file = box(b"dinf", box(b"dref", pack(">II", 0, 1), box(b"url ", pack(">I", 1))))
    media = box(
        b"mdia",
        box(b"mdhd", pack(">B19xIQH2x", 1, TICKS_PER_SECOND, edges[-1], UNDETERMINED_LANGUAGE)),
        box(b"hdlr", pack(">8x4s13x", b"text")),
        box(b"minf", box(b"gmhd", generic), in_this_file, tables),
    )
    # Version 1, and part of the movie but not enabled, so that no player shows it as subtitles.
    header = pack(">B2xB16xI4xQ16x36s8x", 1, 2, track_id, round(end * time_scale), IDENTITY)
    return box(b"trak", box(b"tkhd", header), media)


def _nero(chapters: Chapters) -> bytes:
    if len(chapters) > MAX_NERO:
        return b""
    entries = [(round(c.start * 1e7), _cut(c.title, MAX_NERO)) for c in chapters]
    listed = (pack(">QB", start, len(title)) + title for start, title in entries)
    return box(b"chpl", pack(">B7xB", 1, len(entries)), *listed)


def _cut(title: str, length: int) -> bytes:
    return title.encode()[:length].decode(errors="ignore").encode()


def _tracks(movie: bytes) -> list[bytes]:
    return [body for kind, body in split(movie) if kind == b"trak"]


def _track_id(track: bytes) -> bytes:
    return _after_dates(track, b"tkhd")


def _handler(track: bytes) -> bytes:
    return mp4.handler(find(track, b"mdia"))


def _after_dates(data: bytes, header: bytes) -> bytes:
    """A track header's ID or a movie header's time scale. Version 1 has longer dates."""
    body = find(data, header)
    return body[20:24] if body[:1] == b"\1" else body[12:16]
