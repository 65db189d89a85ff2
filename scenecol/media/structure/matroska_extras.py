"""What a Matroska file holds that FFmpeg does not read."""

from collections.abc import Iterable, Iterator

from scenecol.media.structure import Bytes, Extra, Part, ebml, matroska
from scenecol.media.structure.matroska import INFO, TAGS, TRACKS


def _ids(*groups: str) -> frozenset[bytes]:
    return frozenset(bytes.fromhex(word) for group in groups for word in group.split())


TRACK, VIDEO, AUDIO, ADDITIONS = b"\xae", b"\xe0", b"\xe1", b"\x41\xe4"
LANGUAGE, REGIONAL_LANGUAGE = b"\x22\xb5\x9c", b"\x22\xb5\x9d"
TAG, TARGETS, SIMPLE_TAG = b"\x73\x73", b"\x63\xc0", b"\x67\xc8"
TAG_NAME, TAG_STRING, TAG_BINARY = b"\x45\xa3", b"\x44\x87", b"\x44\x85"
CHAPTER_AND_EDITION_UIDS = b"\x63\xc4", b"\x63\xc9"

# FFmpeg reports these, so a copy is checked for them there, or they only describe the file itself.
ACCOUNTED_FOR = _ids(
    "ec bf",  # padding and checksums
    "73a4 7384 2ad7b1 4489 4461 7ba9 4d80 5741",  # the file's ID, name, clock, date, title, makers
    "d7 73c5 536e 22b59c 22b59d",  # a track's number, ID, name and languages
    "88 55aa 55ab 55ac 55ad 55ae 55af",  # its flags
    "86 63a2 258688 56aa 56bb aa",  # its codec
    "9c 6de7 6df8 23e383 234e7a 23314f 55ee 6d80",  # how its blocks are timed and packed
    "b0 ba 54b0 54ba 54b2 54b3 54aa 54bb 54cc 54dd",  # a picture's size, shape and crop
    "9a 9d 53b8 53c0 2eb524 2383e3 55b0 7670",  # its fields, 3D, alpha, rate, colour, projection
    "b5 78b5 9f 6264",  # a sound's rate, channels and depth
    "41f0 41a4 41ed",  # the number, name and content of an addition, whose type is judged below
)
# FFmpeg reads these elements only when they have one of these values.
USUAL_VALUES = {
    b"\xb9": {1},  # the track is enabled
    b"\x83": {0x01, 0x02, 0x11, 0x21},  # it holds picture, sound, subtitles or metadata
    b"\x52\xf1": {0},  # its sound has no emphasis
    b"\x41\xe7": {0, 1, 4, *map(int.from_bytes, (b"dvcC", b"dvvC", b"hvcE"))},  # alpha, HDR
}
SEGMENT_LINKS = _ids("3cb923 3c83ab 3eb923 3e83bb 4444")


def extras(data: Bytes) -> Iterator[Extra]:
    for section in matroska.sections(data, INFO, TRACKS):
        yield from _unread(data, section)
    for language in regional_languages(data).values():
        yield Extra(f"language {language}")
    for tag in _simple_tags(data):
        if value := ebml.field(data, tag, TAG_BINARY):
            yield Extra(f"binary tag {ebml.text(data, tag, TAG_NAME)}", value)


def tags(data: Bytes) -> list[tuple[str, str]]:
    """Every name and value. Of several with one name, such as a cast, FFmpeg keeps the last."""
    return [
        (ebml.text(data, tag, TAG_NAME), ebml.text(data, tag, TAG_STRING))
        for tag in _simple_tags(data)
    ]


def regional_languages(data: Bytes) -> dict[int, str]:
    """By the track's place, each BCP 47 language that says more than its three-letter code."""
    sections = matroska.sections(data, TRACKS)[:1]
    tracks = [track for section in sections for track in ebml.children(data, section, TRACK)]
    languages = {}
    for index, track in enumerate(tracks):
        language = ebml.text(data, track, REGIONAL_LANGUAGE)
        has_two_letter_code = len(language) <= 2
        if not has_two_letter_code and language != ebml.text(data, track, LANGUAGE):
            languages[index] = language
    return languages


def _unread(data: Bytes, parent: Part, depth: int = 2) -> Iterator[Extra]:
    for part in ebml.children(data, parent):
        if part.kind in (TRACK, VIDEO, AUDIO, ADDITIONS) and depth:
            yield from _unread(data, part, depth - 1)
        elif part.kind not in ACCOUNTED_FOR:
            value = ebml.content(data, part)
            if part.kind in SEGMENT_LINKS:
                yield Extra("link to another file", value)
            elif int.from_bytes(value) not in USUAL_VALUES.get(part.kind, ()):
                yield Extra(f"Matroska element 0x{part.kind.hex().upper()}", value)


def _simple_tags(data: Bytes) -> Iterator[Part]:
    """Those of chapters are left out, since they go with the chapters that are replaced."""
    for section in matroska.sections(data, TAGS):
        for tag in ebml.children(data, section, TAG):
            if not _is_about_chapters(data, ebml.children(data, tag, TARGETS)):
                waiting = list(ebml.children(data, tag, SIMPLE_TAG))
                while waiting:
                    yield (simple := waiting.pop())
                    waiting += ebml.children(data, simple, SIMPLE_TAG)


def _is_about_chapters(data: Bytes, targets: Iterable[Part]) -> bool:
    return any(ebml.number(data, t, uid) for t in targets for uid in CHAPTER_AND_EDITION_UIDS)
