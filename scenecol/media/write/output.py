"""Open a film for writing, and make up for what FFmpeg's muxers cannot be told."""

from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import av
from av.container import OutputContainer
from av.stream import Disposition

from scenecol.media.structure import Bytes, boxes, ebml, mapped, matroska, mp4
from scenecol.media.structure.matroska_extras import LANGUAGE, REGIONAL_LANGUAGE

MP4_MUXERS = ("mp4", "mov")
ELEMENT_HEADER_BYTES = len(ebml.element(REGIONAL_LANGUAGE, b""))
CODE_BYTES = 3
PROJECTION_BYTES = 4  # FFmpeg's 360° record goes on with the pose and the bounds.
SUBTITLE_HANDLERS = (b"sbtl", b"subt", b"subp", b"text", b"clcp")
TRACK_IS_ENABLED = 0x1

Patches = Iterator[tuple[int, bytes]]
"""Positions in a finished file, each with the bytes to write there."""


@contextmanager
def create(
    path: Path, muxer: str, movflags: str = "", languages: Collection[str] = ()
) -> Iterator[OutputContainer]:
    """`languages` lists the values of `with_region` that Matroska's tracks will be given."""
    options = {}
    repairs: list[Callable[[Bytes], Patches]] = []
    if muxer in MP4_MUXERS:
        options["strict"] = "unofficial"  # Otherwise Dolby Vision and 360° records are dropped.
        options["movflags"] = movflags or "0"
        if "use_metadata_tags" in movflags:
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
        _patch(path, repair)


def with_region(code: str, regional: str) -> str:
    """FFmpeg writes no BCP 47 element. As a track's language, this value makes room for one."""
    return code[:CODE_BYTES].ljust(CODE_BYTES + ELEMENT_HEADER_BYTES) + regional


def _patch(path: Path, repair: Callable[[Bytes], Patches]) -> None:
    with mapped(path) as data:
        patches = list(repair(data))
    with path.open("r+b") as file:
        for position, new in patches:
            file.seek(position)
            file.write(new)


def _split_languages(values: Collection[str], data: Bytes) -> Patches:
    [tracks] = matroska.sections(data, matroska.TRACKS)
    content = ebml.content(data, tracks)
    for value in map(str.encode, values):
        code = ebml.element(LANGUAGE, value[:CODE_BYTES])
        regional = ebml.element(REGIONAL_LANGUAGE, value[CODE_BYTES + ELEMENT_HEADER_BYTES :])
        content = content.replace(ebml.element(LANGUAGE, value), code + regional)
    yield tracks.body, content


def _rename_second_date(data: Bytes) -> Patches:
    """The date goes into the header and among the tags. FFmpeg would read both as one bad date."""
    movie = mp4.movie(data)
    if (start := data.find(b"mdtacreation_time", movie.body, movie.stop)) >= 0:
        yield start, b"mdtacreation_date"


def _has_subtitles_off(output: OutputContainer) -> bool:
    flags = [stream.disposition for stream in output.streams.subtitles]
    return bool(flags) and not any(flag & Disposition.default for flag in flags)


def _switch_subtitles_off(data: Bytes) -> Patches:
    """Where no subtitle track is the default, FFmpeg enables the first, and players show it."""
    for track in boxes.children(data, mp4.movie(data), b"trak"):
        if mp4.handler(boxes.find(data[track.body : track.stop], b"mdia")) in SUBTITLE_HANDLERS:
            [header] = boxes.children(data, track, b"tkhd")
            last_flags = header.body + 3
            yield last_flags, bytes([data[last_flags] & ~TRACK_IS_ENABLED])


def _has_360_pose(output: OutputContainer) -> bool:
    records = (stream.codec_context.coded_side_data for stream in output.streams.video)
    return any(any(record.get("spherical", b"")[PROJECTION_BYTES:]) for record in records)


def _blank_apples_360_record(data: Bytes) -> Patches:
    """FFmpeg writes it after Google's record, and then prefers it, though it holds no pose."""
    movie = mp4.movie(data)
    googles = data.find(b"sv3d", movie.body, movie.stop)
    if googles >= 0 and (apples := data.find(b"vexu", googles, movie.stop)) >= 0:
        yield apples, b"free"
