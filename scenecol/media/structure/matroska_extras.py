"""What a Matroska file holds that FFmpeg does not read."""

from collections.abc import Iterator

from scenecol.media.structure import ebml, matroska
from scenecol.media.structure import matroska_ids as ids
from scenecol.media.structure.parts import Bytes, Extra, Part


def _hex_ids(*groups: str) -> set[bytes]:
    return set(map(bytes.fromhex, " ".join(groups).split()))


# These elements are no extras. Either FFmpeg reports them, so a copy is checked for them there, or
# they only describe the file itself.
ACCOUNTED_FOR = _hex_ids(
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
DOLBY_VISION_TYPES = set(map(int.from_bytes, (b"dvcC", b"dvvC", b"hvcE")))
# FFmpeg reads these elements only when they have one of these values.
USUAL_VALUES = {
    ids.FLAG_ENABLED: {1},
    ids.TRACK_TYPE: {0x01, 0x02, 0x11, 0x21},  # picture, sound, subtitles, metadata
    ids.STEREO_MODE: set(range(15)) - {10, 12},  # all but the anaglyphs
    ids.EMPHASIS: {0},
    ids.BLOCK_ADD_ID_TYPE: {0, 1, 4, *DOLBY_VISION_TYPES},  # alpha and HDR
}
SEGMENT_LINKS = _hex_ids("3cb923 3c83ab 3eb923 3e83bb 4444")  # previous file, next file, family
# These hold other elements, which are judged one by one.
PARENTS = (ids.TRACK_ENTRY, ids.VIDEO, ids.AUDIO, ids.BLOCK_ADDITION_MAPPING)
MAX_PARENT_DEPTH = 2
# Tags of a higher level are those of a season or a series.
FILM_TAG_LEVEL = 50
# Fewer bytes after the film's end are a stray line end, as from a web server.
MIN_TRAILER_BYTES = 8


def extras(data: Bytes) -> Iterator[Extra]:
    for section in matroska.sections(data, ids.INFO, ids.TRACKS):
        yield from _extras_in(data, section)
    for language in regional_languages(data).values():
        yield Extra(f"language {language}")
    for level, tag in _simple_tags(data):
        name = ebml.text(data, tag, ids.TAG_NAME)
        if value := ebml.field(data, tag, ids.TAG_BINARY):
            yield Extra(f"binary tag {name}", value)
        elif level > FILM_TAG_LEVEL:  # FFmpeg would give the series' title to the episode.
            yield Extra(f"season's or series' tag {name}")
    if matroska.is_closed(data) and len(data) - matroska.segment(data).stop >= MIN_TRAILER_BYTES:
        yield Extra("data after the film's end")


def tags(data: Bytes) -> list[tuple[str, str]]:
    """Every name and value. Of several with one name, such as a cast, FFmpeg keeps the last."""
    titles = [ebml.text(data, info, ids.TITLE) for info in matroska.sections(data, ids.INFO)]
    titles += [ebml.text(data, track, ids.NAME) for track in _tracks(data)]
    found = [("title", title) for title in titles]
    for _, tag in _simple_tags(data):
        found.append((ebml.text(data, tag, ids.TAG_NAME), ebml.text(data, tag, ids.TAG_STRING)))
    return found


def regional_languages(data: Bytes) -> dict[int, str]:
    """By the track's index, each BCP 47 language that says more than its three-letter code."""
    languages = {}
    for index, track in enumerate(_tracks(data)):
        language = ebml.text(data, track, ids.LANGUAGE_BCP47)
        is_two_letter_code = len(language) <= 2
        if not is_two_letter_code and language != ebml.text(data, track, ids.LANGUAGE):
            languages[index] = language
    return languages


def _tracks(data: Bytes) -> list[Part]:
    """A file may repeat its list of tracks, so only the first list is read."""
    sections = matroska.sections(data, ids.TRACKS)
    return list(ebml.children(data, sections[0], ids.TRACK_ENTRY)) if sections else []


def _extras_in(data: Bytes, parent: Part, depth: int = 0) -> Iterator[Extra]:
    for part in ebml.children(data, parent):
        if part.kind in PARENTS and depth < MAX_PARENT_DEPTH:
            yield from _extras_in(data, part, depth + 1)
        elif part.kind not in ACCOUNTED_FOR:
            value = part.content(data)
            if part.kind in SEGMENT_LINKS:
                yield Extra("link to another file", value)
            elif int.from_bytes(value) not in USUAL_VALUES.get(part.kind, ()):
                yield Extra(f"Matroska element 0x{part.kind.hex().upper()}", value)


def _simple_tags(data: Bytes) -> Iterator[tuple[int, Part]]:
    """Yield each tag with its level, nested ones too. Tags of chapters go with the old chapters."""
    for tag in matroska.section_entries(data, ids.TAGS, ids.TAG):
        level = FILM_TAG_LEVEL
        if targets := ebml.child(data, tag, ids.TARGETS):
            chapter_targets = (ids.TAG_CHAPTER_UID, ids.TAG_EDITION_UID)
            if any(ebml.number(data, targets, kind) for kind in chapter_targets):
                continue
            level = ebml.number(data, targets, ids.TARGET_TYPE_VALUE, FILM_TAG_LEVEL)
        waiting = list(ebml.children(data, tag, ids.SIMPLE_TAG))
        while waiting:
            simple_tag = waiting.pop()
            yield level, simple_tag
            waiting += ebml.children(data, simple_tag, ids.SIMPLE_TAG)
