"""Rewrite the `moov` box with a QuickTime chapter track, and Nero's `chpl` list where it fits."""

from collections.abc import Iterator
from itertools import pairwise
from struct import pack

import numpy as np

from scenecol.media.splice import Bytes, CannotSplice, Chapters, Edit, Part

TICKS_PER_SECOND = 10_000
MAX_NERO = 255  # chapters, and bytes in a title
MAX_TITLE_BYTES = 2**16 - 1
PATH_TO_TABLES = (b"trak", b"mdia", b"minf", b"stbl")
# These hold file positions that a longer `moov` would put wrong.
UNMOVABLE = (b"mvex", b"moof", b"cmov", b"saio")
IDENTITY = pack(">9I", 1 << 16, 0, 0, 0, 1 << 16, 0, 0, 0, 1 << 30)
UNDETERMINED_LANGUAGE = 0x55C4
UTF8_MARK = pack(">I4sI", 12, b"encd", 0x100)


def edits(data: Bytes, muxer: str, chapters: Chapters) -> list[Edit]:
    moov = next((part for part in _parts(data) if part.kind == b"moov"), None)
    is_quicktime = data[4:8] != b"ftyp" or data[8:12] == b"qt  "
    if moov is None or is_quicktime != (muxer == "mov"):
        raise CannotSplice
    boxes = _boxes(data[moov.body : moov.stop])
    titles = [_cut(title, MAX_TITLE_BYTES) for _, _, title in chapters]
    samples = [pack(">H", len(title)) + title + UTF8_MARK for title in titles]
    mdat = _box(b"mdat", *samples)
    length = len(_movie(boxes, chapters, samples, 0))
    movie = _movie(boxes, chapters, samples, moov.start + length + 8, moov, length + len(mdat))
    return [Edit(moov.start, moov.stop, movie + mdat)]


def _movie(
    boxes: list[tuple[bytes, bytes]],
    chapters: Chapters,
    samples: list[bytes],
    samples_at: int,
    old: Part | None = None,
    new_length: int = 0,
) -> bytes:
    tracks = [body for kind, body in boxes if kind == b"trak"]
    old_ids = b"".join(_find(track, b"tref", b"chap") for track in tracks)
    replaced = {old_ids[at : at + 4] for at in range(0, len(old_ids), 4)}
    new_id = max((int.from_bytes(_after_dates(t, b"tkhd")) for t in tracks), default=0) + 1
    time_scale = int.from_bytes(_after_dates(_join(boxes), b"mvhd"))
    kept, user_data = [], b""
    for kind, body in boxes:
        if kind == b"udta":
            user_data += _without(body, b"chpl")
        elif kind == b"mvhd":
            kept.append((kind, body[:-4] + pack(">I", new_id + 1)))
        elif kind != b"trak":
            kept.append((kind, body))
        elif _after_dates(body, b"tkhd") not in replaced:
            kept.append((kind, _referring(body, new_id)))
    others = _moved(kept, old.stop, old.start + new_length - old.stop) if old else _join(kept)
    track = _chapter_track(chapters, samples, samples_at, new_id, time_scale)
    return _box(b"moov", others, track, _box(b"udta", user_data, _nero(chapters)))


def _referring(track: bytes, chapter_track: int) -> bytes:
    references = _without(_find(track, b"tref"), b"chap")
    if _find(track, b"mdia", b"hdlr")[8:12] in (b"vide", b"soun"):
        references += _box(b"chap", pack(">I", chapter_track))
    boxes = [box for box in _boxes(track) if box[0] != b"tref"]
    return _join([*boxes[:1], *[(b"tref", references)] * bool(references), *boxes[1:]])


def _moved(boxes: list[tuple[bytes, bytes]], after: int, distance: int) -> bytes:
    """Join boxes, with the positions of the chunks that lie `after` the old `moov` moved."""
    moved = []
    for kind, body in boxes:
        if kind in UNMOVABLE:
            raise CannotSplice
        if kind in PATH_TO_TABLES:
            body = _moved(_boxes(body), after, distance)
        elif kind in (b"stco", b"co64"):
            dtype = np.dtype(">u4" if kind == b"stco" else ">u8")
            count = len(body[8:]) // dtype.itemsize
            chunks = np.frombuffer(body[8:], dtype, count).astype(np.int64)
            chunks[chunks >= after] += distance
            if chunks.max(initial=0) > np.iinfo(dtype).max:
                raise CannotSplice
            body = body[:8] + chunks.astype(dtype).tobytes()
        moved.append((kind, body))
    return _join(moved)


def _chapter_track(
    chapters: Chapters, samples: list[bytes], samples_at: int, track_id: int, time_scale: int
) -> bytes:
    end, count = chapters[-1][1], len(chapters)
    edges = [round(time * TICKS_PER_SECOND) for time in [*(c[0] for c in chapters), end]]
    tables = _box(
        b"stbl",
        _box(b"stsd", pack(">II", 0, 1), _box(b"text", pack(">6xHI40x", 1, 1))),
        _box(b"stts", pack(">II", 0, count), *(pack(">II", 1, b - a) for a, b in pairwise(edges))),
        _box(b"stsc", pack(">5I", 0, 1, 1, count, 1)),
        _box(b"stsz", pack(f">{3 + count}I", 0, 0, count, *map(len, samples))),
        _box(b"co64", pack(">IIQ", 0, 1, samples_at)),
    )
    generic = _box(b"gmin", pack(">4x4H4x", 0x40, 0x8000, 0x8000, 0x8000)) + _box(b"text", IDENTITY)
    in_this_file = _box(b"dinf", _box(b"dref", pack(">II", 0, 1), _box(b"url ", pack(">I", 1))))
    media = _box(
        b"mdia",
        _box(b"mdhd", pack(">B19xIQH2x", 1, TICKS_PER_SECOND, edges[-1], UNDETERMINED_LANGUAGE)),
        _box(b"hdlr", pack(">8x4s13x", b"text")),
        _box(b"minf", _box(b"gmhd", generic), in_this_file, tables),
    )
    # Version 1, and part of the movie but not enabled, so that no player shows it as subtitles.
    header = pack(">B2xB16xI4xQ16x36s8x", 1, 2, track_id, round(end * time_scale), IDENTITY)
    return _box(b"trak", _box(b"tkhd", header), media)


def _nero(chapters: Chapters) -> bytes:
    if len(chapters) > MAX_NERO:
        return b""
    entries = [(round(start * 1e7), _cut(title, MAX_NERO)) for start, _, title in chapters]
    listed = (pack(">QB", start, len(title)) + title for start, title in entries)
    return _box(b"chpl", pack(">B7xB", 1, len(entries)), *listed)


def _cut(title: str, length: int) -> bytes:
    return title.encode()[:length].decode(errors="ignore").encode()


def _parts(data: Bytes) -> Iterator[Part]:
    start = 0
    while start + 8 <= len(data):
        size, body = int.from_bytes(data[start : start + 4]) or len(data) - start, start + 8
        if size == 1:
            size, body = int.from_bytes(data[body : body + 8]), body + 8
        if not body <= start + size <= len(data):
            raise CannotSplice
        yield Part(data[start + 4 : start + 8], start, body, start + size)
        start += size


def _boxes(data: bytes) -> list[tuple[bytes, bytes]]:
    return [(part.kind, data[part.body : part.stop]) for part in _parts(data)]


def _find(data: bytes, *path: bytes) -> bytes:
    for kind in path:
        data = dict(_boxes(data)).get(kind, b"")
    return data


def _after_dates(data: bytes, header: bytes) -> bytes:
    """A track header's ID or a movie header's time scale. Version 1 has longer dates."""
    body = _find(data, header)
    return body[20:24] if body[:1] == b"\1" else body[12:16]


def _box(kind: bytes, *contents: bytes) -> bytes:
    return b"".join([pack(">I", 8 + sum(map(len, contents))), kind, *contents])


def _join(boxes: list[tuple[bytes, bytes]]) -> bytes:
    return b"".join(_box(kind, body) for kind, body in boxes)


def _without(data: bytes, kind: bytes) -> bytes:
    return _join([box for box in _boxes(data) if box[0] != kind])
