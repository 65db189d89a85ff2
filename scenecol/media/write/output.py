"""Open a film for writing, and afterwards repair what FFmpeg's muxers get wrong."""

import math
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from fractions import Fraction
from functools import partial
from pathlib import Path

import av
from av.container import OutputContainer
from av.stream import Disposition

from scenecol.media.film import Film
from scenecol.media.structure import boxes, ebml, matroska, mp4
from scenecol.media.structure import matroska_ids as ids
from scenecol.media.structure.parts import Bytes, mapped

MP4_MUXER_OF_SUFFIX = {".mp4": "mp4", ".m4v": "mp4", ".mov": "mov"}
MP4_MUXERS = set(MP4_MUXER_OF_SUFFIX.values())
# With this among its `movflags`, an MP4 holds tags of any name, but no cover.
ANY_TAG_NAME = "+use_metadata_tags"
MIN_TICKS_PER_SECOND = 10_000

LANGUAGE_CODE_BYTES = 3
REGION_AT = LANGUAGE_CODE_BYTES + len(ebml.element(ids.LANGUAGE_BCP47, b""))
SUBTITLE_HANDLERS = (b"sbtl", b"subt", b"subp", b"text", b"clcp")
TRACK_IS_ENABLED = 0x1
# FFmpeg's 360° record has the projection first, and then the pose and the bounds.
POSE_AT = 4

# Positions in a finished file, each with the bytes to write over those that are there.
Patches = Iterator[tuple[int, bytes]]
Repair = Callable[[Bytes], Patches]


@contextmanager
def create(
    path: Path, muxer: str, movflags: str = "", languages: Collection[str] = ()
) -> Iterator[OutputContainer]:
    """`languages` lists the values of `with_region` that Matroska's tracks will be given."""
    options = {}
    repairs: list[Repair] = []
    if muxer in MP4_MUXERS:
        options["strict"] = "unofficial"  # Otherwise Dolby Vision and 360° records are dropped.
        options["movflags"] = movflags or "0"
        if ANY_TAG_NAME in movflags:
            repairs.append(_rename_second_date)
    elif languages:
        options["write_crc32"] = "0"  # The repair would put the tracks' checksum wrong.
        repairs.append(partial(_split_languages, languages))
    with av.open(f"file:{path}", "w", muxer, container_options=options) as output:
        yield output
        if muxer in MP4_MUXERS and _has_subtitles_off(output):
            repairs.append(_switch_subtitles_off)
        if muxer == "mp4" and _has_360_pose(output):
            repairs.append(_blank_apples_360_record)
    for repair in repairs:
        _apply(repair, path)


def picture_time_base(film: Film) -> Fraction:
    """Fine enough for any stamp, and a whole number of ticks to the nominal frame."""
    numerator = film.video.frame_rate.numerator
    return Fraction(1, numerator * math.ceil(MIN_TICKS_PER_SECOND / numerator))


def with_region(code: str, regional: str) -> str:
    """A value for a Matroska track's language, which is later split into two elements.

    FFmpeg writes no BCP 47 element. This value is exactly long enough to make room for one.
    """
    return code[:LANGUAGE_CODE_BYTES].ljust(REGION_AT) + regional


def _apply(repair: Repair, path: Path) -> None:
    with mapped(path) as data:
        patches = list(repair(data))
    with path.open("r+b") as file:
        for position, new in patches:
            file.seek(position)
            file.write(new)


def _split_languages(values: Collection[str], data: Bytes) -> Patches:
    [tracks] = matroska.sections(data, ids.TRACKS)
    content = tracks.content(data)
    for value in map(str.encode, values):
        code = ebml.element(ids.LANGUAGE, value[:LANGUAGE_CODE_BYTES])
        regional = ebml.element(ids.LANGUAGE_BCP47, value[REGION_AT:])
        content = content.replace(ebml.element(ids.LANGUAGE, value), code + regional)
    yield tracks.body, content


def _rename_second_date(data: Bytes) -> Patches:
    """The date goes into the header and among the tags. FFmpeg would read both as one bad date."""
    movie = mp4.movie(data)
    start = data.find(b"mdtacreation_time", movie.body, movie.stop)
    if start >= 0:
        yield start, b"mdtacreation_date"


def _has_subtitles_off(output: OutputContainer) -> bool:
    flags = [stream.disposition for stream in output.streams.subtitles]
    return bool(flags) and not any(flag & Disposition.default for flag in flags)


def _switch_subtitles_off(data: Bytes) -> Patches:
    """Where no subtitle track is the default, FFmpeg enables the first, and players show it."""
    for track in boxes.children(data, mp4.movie(data), b"trak"):
        if mp4.handler(boxes.find(track.content(data), b"mdia")) in SUBTITLE_HANDLERS:
            [header] = boxes.children(data, track, b"tkhd")
            low_flags_at = header.body + boxes.FLAGS.stop - 1
            yield low_flags_at, bytes([data[low_flags_at] & ~TRACK_IS_ENABLED])


def _has_360_pose(output: OutputContainer) -> bool:
    for stream in output.streams.video:
        record = stream.codec_context.coded_side_data.get("spherical", b"")
        if any(record[POSE_AT:]):
            return True
    return False


def _blank_apples_360_record(data: Bytes) -> Patches:
    """FFmpeg writes it after Google's record, and then prefers it, though it holds no pose."""
    movie = mp4.movie(data)
    googles_at = data.find(b"sv3d", movie.body, movie.stop)
    if googles_at < 0:
        return
    apples_at = data.find(b"vexu", googles_at, movie.stop)
    if apples_at >= 0:
        yield apples_at, b"free"
