"""Open a film for writing, and make up for what FFmpeg's muxers cannot be told."""

import mmap
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path

import av
from av.container import OutputContainer

from scenecol.media.structure import ebml, matroska, mp4
from scenecol.media.structure.matroska_extras import LANGUAGE, REGIONAL_LANGUAGE

MP4_MUXERS = ("mp4", "mov")
ELEMENT_HEADER_BYTES = len(ebml.element(REGIONAL_LANGUAGE, b""))
CODE_BYTES = 3


@contextmanager
def create(
    path: Path, muxer: str, movflags: str = "", languages: Collection[str] = ()
) -> Iterator[OutputContainer]:
    """`languages` lists the values of `with_region` that Matroska's tracks will be given."""
    options = {}
    if muxer in MP4_MUXERS:
        options["strict"] = "unofficial"  # Otherwise Dolby Vision and 360° records are dropped.
        options["movflags"] = movflags or "0"
    elif languages:
        options["write_crc32"] = "0"  # The tracks are changed below.
    with av.open(f"file:{path}", "w", muxer, container_options=options) as output:
        yield output
    if muxer in MP4_MUXERS and "use_metadata_tags" in movflags:
        _rename_second_date(path)
    elif muxer not in MP4_MUXERS and languages:
        _split_languages(path, languages)


def with_region(code: str, regional: str) -> str:
    """FFmpeg writes no BCP 47 element. As a track's language, this value makes room for one."""
    return code[:CODE_BYTES].ljust(CODE_BYTES + ELEMENT_HEADER_BYTES) + regional


def _split_languages(path: Path, values: Collection[str]) -> None:
    with _writable(path) as data:
        [tracks] = matroska.sections(data, matroska.TRACKS)
        content = ebml.content(data, tracks)
        for value in map(str.encode, values):
            code = ebml.element(LANGUAGE, value[:CODE_BYTES])
            regional = ebml.element(REGIONAL_LANGUAGE, value[CODE_BYTES + ELEMENT_HEADER_BYTES :])
            content = content.replace(ebml.element(LANGUAGE, value), code + regional)
        data[tracks.body : tracks.stop] = content


def _rename_second_date(path: Path) -> None:
    """The date goes into the header and among the tags. FFmpeg would read both as one bad date."""
    old, new = b"mdtacreation_time", b"mdtacreation_date"
    with _writable(path) as data:
        movie = mp4.movie(data)
        if (start := data.find(old, movie.body, movie.stop)) >= 0:
            data[start : start + len(old)] = new


@contextmanager
def _writable(path: Path) -> Iterator[mmap.mmap]:
    with path.open("r+b") as file, mmap.mmap(file.fileno(), 0) as data:
        yield data
