"""What an MP4 or QuickTime file holds that FFmpeg does not read."""

from collections.abc import Iterator
from contextlib import suppress

from scenecol.media.structure import boxes, mp4
from scenecol.media.structure.parts import Bytes, Extra, Malformed


def _kinds(*groups: str) -> set[bytes]:
    return set(" ".join(groups).encode().split())


PADDING = _kinds("free skip wide") | {mp4.ZEROS}
# By their parent, the boxes that are no extras. Either FFmpeg reports them, so a copy is checked
# for them there, or they only describe the file itself.
ACCOUNTED_FOR = {
    b"file": mp4.CONTENT | _kinds("ftyp styp ssix prft pdin pnot PICT beam"),
    b"moov": _kinds("mvhd trak udta meta mvex iods"),
    b"trak": _kinds("tkhd tref edts mdia udta meta tapt load"),
    b"tref": _kinds("chap tmcd cdsc hint sync mpod dpnd"),
    b"mdia": _kinds("mdhd hdlr minf"),
    b"sample entry": _kinds(
        "avcC hvcC vvcC av1C vpcC apvC evcC esds glbl d263 dvc1 jp2h m4ds ACLR ARES APRG",  # codecs
        "dac3 dec3 dOps dfLa dmlp ddts damr alac wave pcmC srat enda mhaC",
        "btrt pasp clap fiel chrm colr mdcv clli amve SmDm CoLL",  # rate, shape and colour
        "dvcC dvvC dvwC hvcE lhvC st3d sv3d vexu hfov chan chnl SA3D SAND",  # Dolby Vision, space
    ),
}
KNOWN_UUIDS = (
    bytes.fromhex("ffcc8263f8554a938814587a02521fdd"),  # Google's first 360° record, which is read
    bytes.fromhex("6b6840f25f244fc5ba39a51bcf0323f3"),  # Apple's iPod mark, which is obsolete
)
# The fixed fields of a sample entry, which describes a codec, take this many bytes.
PICTURE_ENTRY_BYTES = 78
SOUND_ENTRY_BYTES_BY_VERSION = {0: 28, 1: 44, 2: 64}
SOUND_ENTRY_VERSION = slice(8, 10)


def extras(data: Bytes) -> Iterator[Extra]:
    parts = mp4.top_level(data)
    rest = mp4.header_after(data, parts[-1])
    if len(rest) == boxes.HEADER.size and rest[mp4.KIND] not in mp4.CONTENT:
        yield Extra("data after the film's end")
    for part in parts:
        if part.kind not in ACCOUNTED_FOR[b"file"] and part.kind not in PADDING:
            yield _unknown_box(part.kind)
    yield from _extras_in(b"moov", mp4.movie(data).content(data))


def _extras_in(parent_kind: bytes, parent: bytes) -> Iterator[Extra]:
    for kind, content in boxes.split(parent):
        if kind == b"elng":
            language = content[boxes.FLAGS.stop :].rstrip(b"\0").decode(errors="replace")
            if "-" in language:  # It names a region, which the three-letter code cannot.
                yield Extra(f"language {language}")
        elif kind in ACCOUNTED_FOR[parent_kind]:
            if kind in ACCOUNTED_FOR:
                yield from _extras_in(kind, content)
        elif kind not in PADDING and not content.startswith(KNOWN_UUIDS):
            yield _unknown_box(kind)
    if parent_kind == b"mdia":
        for entry in _sample_entry_boxes(parent):
            with suppress(Malformed):  # Old QuickTime codecs keep a palette or bare bytes here.
                yield from _extras_in(b"sample entry", entry)


def _sample_entry_boxes(media: bytes) -> Iterator[bytes]:
    """The boxes that follow the fixed fields in each description of a picture or a sound."""
    handler = mp4.handler(media)
    descriptions = boxes.find(media, b"minf", b"stbl", b"stsd")
    for _, entry in boxes.split(descriptions[boxes.ENTRIES_AT :]):
        if handler == mp4.PICTURE:
            yield entry[PICTURE_ENTRY_BYTES:]
        elif handler == mp4.SOUND:
            version = int.from_bytes(entry[SOUND_ENTRY_VERSION])
            yield entry[SOUND_ENTRY_BYTES_BY_VERSION.get(version, len(entry)) :]


def _unknown_box(kind: bytes) -> Extra:
    return Extra(f"MP4 box {kind.decode('latin-1')!r}")
