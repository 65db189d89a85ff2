"""Build MP4's two forms of chapters: QuickTime's text track, and Nero's `chpl` list."""

from collections.abc import Sequence
from itertools import pairwise
from struct import Struct

from scenecol.media.structure.boxes import box
from scenecol.timeline.values import Chapter

TICKS_PER_SECOND = 10_000
MAX_TITLE_BYTES = 2**16 - 1
NERO_TICKS_PER_SECOND = 1e7
NERO_MAX_CHAPTERS = NERO_MAX_TITLE_BYTES = 255

# The layouts of the boxes' contents, each with the fields that we fill in. An `x` is a zero byte.
TRACK_HEADER = Struct(">B2xB16xI4xQ16x36s8x")  # version, flags, track ID, duration, matrix
MEDIA_HEADER = Struct(">B19xIQH2x")  # version, ticks a second, duration, language
HANDLER = Struct(">8x4s13x")  # kind of track
MEDIA_INFO = Struct(">4x4H4x")  # graphics mode, and its red, green and blue
TEXT_DESCRIPTION = Struct(">6xHI40x")  # data reference, display flags
TABLE_HEADER = Struct(">4xI")  # number of entries
DURATION_ENTRY = Struct(">II")  # number of samples, ticks of each
CHUNK_ENTRY = Struct(">III")  # first chunk, samples in each, their description
SIZES_HEADER = Struct(">8xI")  # number of samples
NERO_HEADER = Struct(">B7xB")  # version, number of chapters
NERO_ENTRY = Struct(">QB")  # start, bytes of the title

WIDE_TIMES_VERSION = 1
# The track is not enabled, so that no player shows it as subtitles.
IN_MOVIE_BUT_DISABLED = 0x2
UNDETERMINED_LANGUAGE = 0x55C4
DITHER_COPY_MODE = 0x40
GREY = (0x8000, 0x8000, 0x8000)
DO_NOT_DISPLAY = 0x1
IDENTITY_MATRIX = Struct(">9I").pack(1 << 16, 0, 0, 0, 1 << 16, 0, 0, 0, 1 << 30)
DATA_IS_IN_THIS_FILE = box(b"url ", b"\0\0\0\1")
TEXT_IS_UTF8 = box(b"encd", b"\0\0\1\0")


def text_samples(chapters: Sequence[Chapter]) -> list[bytes]:
    """The track's content: one sample a chapter."""
    titles = [_encoded(chapter.title, MAX_TITLE_BYTES) for chapter in chapters]
    return [len(title).to_bytes(2) + title + TEXT_IS_UTF8 for title in titles]


def text_track(
    chapters: Sequence[Chapter], track_id: int, samples_at: int, movie_ticks_per_second: int
) -> bytes:
    """The `trak` box for `text_samples` that lie together from the file position `samples_at`."""
    end = chapters[-1].end
    edges = [round(chapter.start * TICKS_PER_SECOND) for chapter in chapters]
    edges.append(round(end * TICKS_PER_SECOND))
    information = box(
        b"minf",
        box(
            b"gmhd",
            box(b"gmin", MEDIA_INFO.pack(DITHER_COPY_MODE, *GREY)),
            box(b"text", IDENTITY_MATRIX),
        ),
        box(b"dinf", _table(b"dref", DATA_IS_IN_THIS_FILE)),
        _sample_tables(text_samples(chapters), edges, samples_at),
    )
    media_header = MEDIA_HEADER.pack(
        WIDE_TIMES_VERSION, TICKS_PER_SECOND, edges[-1], UNDETERMINED_LANGUAGE
    )
    media = box(
        b"mdia", box(b"mdhd", media_header), box(b"hdlr", HANDLER.pack(b"text")), information
    )
    duration = round(end * movie_ticks_per_second)
    track_header = TRACK_HEADER.pack(
        WIDE_TIMES_VERSION, IN_MOVIE_BUT_DISABLED, track_id, duration, IDENTITY_MATRIX
    )
    return box(b"trak", box(b"tkhd", track_header), media)


def nero_list(chapters: Sequence[Chapter]) -> bytes:
    """The `chpl` box, or nothing if it cannot hold so many chapters."""
    if len(chapters) > NERO_MAX_CHAPTERS:
        return b""
    entries = []
    for chapter in chapters:
        title = _encoded(chapter.title, NERO_MAX_TITLE_BYTES)
        start = round(chapter.start * NERO_TICKS_PER_SECOND)
        entries.append(NERO_ENTRY.pack(start, len(title)) + title)
    return box(b"chpl", NERO_HEADER.pack(WIDE_TIMES_VERSION, len(entries)), *entries)


def fits_nero_list(chapters: Sequence[Chapter]) -> bool:
    longest_title = max(len(chapter.title.encode()) for chapter in chapters)
    return len(chapters) <= NERO_MAX_CHAPTERS and longest_title <= NERO_MAX_TITLE_BYTES


def _sample_tables(samples: list[bytes], edge_ticks: list[int], samples_at: int) -> bytes:
    """All samples form the first and only chunk, and share the first and only description."""
    durations = [DURATION_ENTRY.pack(1, end - start) for start, end in pairwise(edge_ticks)]
    sizes = [len(sample).to_bytes(4) for sample in samples]
    return box(
        b"stbl",
        _table(b"stsd", box(b"text", TEXT_DESCRIPTION.pack(1, DO_NOT_DISPLAY))),
        _table(b"stts", *durations),
        _table(b"stsc", CHUNK_ENTRY.pack(1, len(samples), 1)),
        box(b"stsz", SIZES_HEADER.pack(len(samples)), *sizes),
        _table(b"co64", samples_at.to_bytes(8)),
    )


def _table(kind: bytes, *entries: bytes) -> bytes:
    return box(kind, TABLE_HEADER.pack(len(entries)), *entries)


def _encoded(title: str, max_bytes: int) -> bytes:
    """UTF-8, cut short between two characters if it is too long."""
    return title.encode()[:max_bytes].decode(errors="ignore").encode()
