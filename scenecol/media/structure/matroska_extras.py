"""What a Matroska file holds that FFmpeg does not read."""

from collections.abc import Iterator

from scenecol.media.structure import Bytes, Extra, Part, ebml, matroska
from scenecol.media.structure.matroska import INFO, TAGS, TRACKS


def _ids(*groups: str) -> frozenset[bytes]:
    return frozenset(bytes.fromhex(word) for group in groups for word in group.split())


TRACK, VIDEO, AUDIO, ADDITIONS = b"\xae", b"\xe0", b"\xe1", b"\x41\xe4"
LANGUAGE, REGIONAL_LANGUAGE = b"\x22\xb5\x9c", b"\x22\xb5\x9d"
TAG, TARGETS, SIMPLE_TAG = b"\x73\x73", b"\x63\xc0", b"\x67\xc8"
TAG_NAME, TAG_STRING, TAG_BINARY = b"\x45\xa3", b"\x44\x87", b"\x44\x85"
TITLE, TRACK_NAME = b"\x7b\xa9", b"\x53\x6e"
TAG_LEVEL, FILM_LEVEL = b"\x68\xca", 50  # Higher levels are a season and a series.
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
    "9a 9d 53c0 2eb524 2383e3 55b0 7670",  # its fields, alpha, rate, colour, projection
    "b5 78b5 9f 6264",  # a sound's rate, channels and depth
    "41f0 41a4 41ed",  # the number, name and content of an addition, whose type is judged below
)
# FFmpeg reads these elements only when they have one of these values.
USUAL_VALUES = {
    b"\xb9": {1},  # the track is enabled
    b"\x83": {0x01, 0x02, 0x11, 0x21},  # it holds picture, sound, subtitles or metadata
    b"\x53\xb8": set(range(15)) - {10, 12},  # its 3D mode is no anaglyph
    b"\x52\xf1": {0},  # its sound has no emphasis
    b"\x41\xe7": {0, 1, 4, *map(int.from_bytes, (b"dvcC", b"dvvC", b"hvcE"))},  # alpha, HDR
}
SEGMENT_LINKS = _ids("3cb923 3c83ab 3eb923 3e83bb 4444")
MIN_TRAILER_BYTES = 8  # Fewer are a stray line end, as from a web server.


def extras(data: Bytes) -> Iterator[Extra]:
    for section in matroska.sections(data, INFO, TRACKS):
        yield from _unread(data, section)
    for language in regional_languages(data).values():
        yield Extra(f"language {language}")
    for level, tag in _simple_tags(data):
        name = ebml.text(data, tag, TAG_NAME)
        if value := ebml.field(data, tag, TAG_BINARY):
            yield Extra(f"binary tag {name}", value)
        elif level > FILM_LEVEL:  # FFmpeg would give the series' title to the episode.
            yield Extra(f"season's or series' tag {name}")
    if matroska.is_closed(data) and len(data) - matroska.segment(data).stop >= MIN_TRAILER_BYTES:
        yield Extra("data after the film's end")


def tags(data: Bytes) -> list[tuple[str, str]]:
    """Every name and value. Of several with one name, such as a cast, FFmpeg keeps the last."""
    found = [("title", ebml.text(data, info, TITLE)) for info in matroska.sections(data, INFO)]
    found += [("title", ebml.text(data, track, TRACK_NAME)) for track in _tracks(data)]
    for _, tag in _simple_tags(data):
        found.append((ebml.text(data, tag, TAG_NAME), ebml.text(data, tag, TAG_STRING)))
    return found


def regional_languages(data: Bytes) -> dict[int, str]:
    """By the track's place, each BCP 47 language that says more than its three-letter code."""
    languages = {}
    for index, track in enumerate(_tracks(data)):
        language = ebml.text(data, track, REGIONAL_LANGUAGE)
        has_two_letter_code = len(language) <= 2
        if not has_two_letter_code and language != ebml.text(data, track, LANGUAGE):
            languages[index] = language
    return languages


def _tracks(data: Bytes) -> list[Part]:
    sections = matroska.sections(data, TRACKS)[:1]
    return [track for section in sections for track in ebml.children(data, section, TRACK)]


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


def _simple_tags(data: Bytes) -> Iterator[tuple[int, Part]]:
    """Each with its level. Those of chapters are left out, as they go with the old chapters."""
    for section in matroska.sections(data, TAGS):
        for tag in ebml.children(data, section, TAG):
            targets = next(ebml.children(data, tag, TARGETS), None)
            if targets and any(ebml.number(data, targets, uid) for uid in CHAPTER_AND_EDITION_UIDS):
                continue
            level = ebml.number(data, targets, TAG_LEVEL, FILM_LEVEL) if targets else FILM_LEVEL
            waiting = list(ebml.children(data, tag, SIMPLE_TAG))
            while waiting:
                simple = waiting.pop()
                yield level, simple
                waiting += ebml.children(data, simple, SIMPLE_TAG)
