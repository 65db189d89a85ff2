"""An MP4 or QuickTime file's layout, and what it holds that FFmpeg does not read."""

from collections.abc import Iterator
from contextlib import suppress

from scenecol.media.structure import Bytes, Extra, Malformed, Part, boxes


def _kinds(*groups: str) -> frozenset[bytes]:
    return frozenset(word.encode() for group in groups for word in group.split())


PADDING = _kinds("free skip wide") | {bytes(4)}
CONTENT = _kinds("moov mdat moof mfra sidx")
# FFmpeg reports these, so a copy is checked for them there, or they only describe the file itself.
ACCOUNTED_FOR = {
    b"file": CONTENT | _kinds("ftyp styp ssix prft pdin pnot PICT beam"),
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
# FFmpeg reads the first version of Google's 360° record, and Apple's iPod mark means nothing now.
KNOWN_UUIDS = (
    bytes.fromhex("ffcc8263f8554a938814587a02521fdd"),
    bytes.fromhex("6b6840f25f244fc5ba39a51bcf0323f3"),
)
PICTURE_ENTRY_BYTES = 78
SOUND_ENTRY_BYTES_BY_VERSION = {0: 28, 1: 44, 2: 64}
INDEX_REFERENCE_BYTES = 12


def movie(data: Bytes) -> Part:
    """The `moov` box, which describes the tracks."""
    for part in boxes.parts(data):
        if part.kind == b"moov":
            return part
    raise Malformed


def handler(media: bytes) -> bytes:
    """The kind of track whose `mdia` box has this content, such as `vide` or `soun`."""
    return boxes.find(media, b"hdlr")[8:12]


def is_quicktime(data: Bytes) -> bool:
    return data[4:8] != b"ftyp" or data[8:12] == b"qt  "


def is_fragmented(data: Bytes) -> bool:
    return any(boxes.children(data, movie(data), b"mvex"))


def is_closed(data: Bytes) -> bool:
    """Say whether the file has all that its writer meant it to have."""
    parts, rest = _top_level(data)
    if rest[4:] in CONTENT or parts[-1].kind == bytes(4):  # cut short, or room set aside
        return False
    if not is_fragmented(data):
        return True
    # Fragments could go on for ever. Only an index of them all shows that they do not.
    last_fragment = max((part.stop for part in parts if part.kind == b"mdat"), default=0)
    indexes = [part for part in parts if part.kind == b"sidx"]
    is_indexed = bool(indexes) and _indexed_until(data, indexes[0]) == last_fragment
    return not rest and (is_indexed or parts[-1].kind == b"mfra")


def extras(data: Bytes) -> Iterator[Extra]:
    parts, rest = _top_level(data)
    if len(rest) == boxes.HEADER_BYTES and rest[4:] not in CONTENT:
        yield Extra("data after the film's end")
    for part in parts:
        if part.kind not in ACCOUNTED_FOR[b"file"] | PADDING:
            yield Extra(_name(part.kind))
    moov = movie(data)
    yield from _unread(b"moov", data[moov.body : moov.stop])


def _top_level(data: Bytes) -> tuple[list[Part], bytes]:
    """The boxes up to the first broken one, and the header's worth of bytes that follows them.

    Some cameras append data that is in no box.
    """
    parts: list[Part] = []
    with suppress(Malformed):
        parts.extend(boxes.parts(data))
    if parts and parts[-1].kind == bytes(4) and any(data[-boxes.HEADER_BYTES :]):
        parts.pop()  # Such data may start with zeros, and so look like empty room.
    if not parts:
        raise Malformed
    return parts, data[parts[-1].stop : parts[-1].stop + boxes.HEADER_BYTES]


def _indexed_until(data: Bytes, index: Part) -> int:
    """Where the last fragment that a `sidx` box lists should end."""
    body = data[index.body : index.stop]
    width = 8 if body[:1] == b"\1" else 4
    gap_at = 12 + width  # after the version, the track, the time scale and the first time
    references_at = gap_at + width + 4
    starts = range(references_at, len(body), INDEX_REFERENCE_BYTES)
    sizes = (int.from_bytes(body[at : at + 4]) & 0x7FFFFFFF for at in starts)
    return index.stop + int.from_bytes(body[gap_at : gap_at + width]) + sum(sizes)


def _unread(parent: bytes, content: bytes) -> Iterator[Extra]:
    for kind, body in boxes.split(content):
        if kind == b"elng":
            language = body[4:].rstrip(b"\0").decode(errors="replace")
            yield from [Extra(f"language {language}")] if "-" in language else []
        elif kind in ACCOUNTED_FOR[parent]:
            yield from _unread(kind, body) if kind in ACCOUNTED_FOR else ()
        elif kind not in PADDING and not body.startswith(KNOWN_UUIDS):
            yield Extra(_name(kind))
    if parent == b"mdia":
        for entry in _sample_entries(content):
            with suppress(Malformed):  # Old QuickTime codecs keep a palette or bare bytes here.
                yield from _unread(b"sample entry", entry)


def _sample_entries(media: bytes) -> Iterator[bytes]:
    """The boxes that follow the fixed fields in each description of a picture or a sound."""
    kind = handler(media)
    for _, entry in boxes.split(boxes.find(media, b"minf", b"stbl", b"stsd")[8:]):
        if kind == b"vide":
            yield entry[PICTURE_ENTRY_BYTES:]
        elif kind == b"soun":
            version = int.from_bytes(entry[8:10])
            yield entry[SOUND_ENTRY_BYTES_BY_VERSION.get(version, len(entry)) :]


def _name(kind: bytes) -> str:
    return f"MP4 box {kind.decode('latin-1')!r}"
