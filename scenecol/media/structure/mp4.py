"""The layout of an MP4 or QuickTime file."""

from contextlib import suppress

from scenecol.media.structure import boxes
from scenecol.media.structure.parts import Bytes, Malformed, Part

CONTENT = {b"moov", b"mdat", b"moof", b"mfra", b"sidx"}
# A run of zeros, such as the room that a download reserves, reads as a box of this kind.
ZEROS = bytes(4)
PICTURE, SOUND = b"vide", b"soun"

# Fields of a box's header, of the `ftyp` box that opens a file, and of a `hdlr` box's content.
KIND = slice(4, 8)
MAJOR_BRAND = slice(8, 12)
HANDLER_TYPE = slice(8, 12)
# A `sidx` box has a version, a track and a time scale, then a time, the gap before its first
# fragment and a count. Each of the references that follow opens with a flag and a size.
SIDX_TIME_AT = 12
SIDX_COUNT_BYTES = 4
SIDX_REFERENCE_BYTES = 12
SIDX_SIZE_BYTES, SIDX_SIZE_MASK = 4, 0x7FFFFFFF


def movie(data: Bytes) -> Part:
    """The `moov` box, which describes the tracks."""
    for part in boxes.parts(data):
        if part.kind == b"moov":
            return part
    raise Malformed


def handler(media: bytes) -> bytes:
    """The kind of track whose `mdia` box has this content, such as PICTURE or SOUND."""
    return boxes.find(media, b"hdlr")[HANDLER_TYPE]


def is_quicktime(data: Bytes) -> bool:
    return data[KIND] != b"ftyp" or data[MAJOR_BRAND] == b"qt  "


def is_fragmented(data: Bytes) -> bool:
    return any(boxes.children(data, movie(data), b"mvex"))


def top_level(data: Bytes) -> list[Part]:
    """The boxes up to the first broken one. Some cameras append data that is in no box."""
    parts: list[Part] = []
    with suppress(Malformed):
        parts.extend(boxes.parts(data))
    if parts and parts[-1].kind == ZEROS and any(data[-boxes.HEADER.size :]):
        parts.pop()  # Such data may start with zeros, and so look like reserved room.
    if not parts:
        raise Malformed
    return parts


def header_after(data: Bytes, part: Part) -> bytes:
    """The bytes where the next box's header would be. There are fewer at the file's end."""
    return data[part.stop : part.stop + boxes.HEADER.size]


def is_closed(data: Bytes) -> bool:
    """Say whether the file has all that its writer meant it to have."""
    parts = top_level(data)
    rest = header_after(data, parts[-1])
    is_cut_short = rest[KIND] in CONTENT
    if is_cut_short or parts[-1].kind == ZEROS:
        return False
    if not is_fragmented(data):
        return True
    # Fragments could go on for ever. Only an index of them all shows that they do not.
    fragments_stop = max((part.stop for part in parts if part.kind == b"mdat"), default=0)
    indexes = [part for part in parts if part.kind == b"sidx"]
    is_indexed = bool(indexes) and _indexed_until(data, indexes[0]) == fragments_stop
    return not rest and (is_indexed or parts[-1].kind == b"mfra")


def _indexed_until(data: Bytes, index: Part) -> int:
    """Where the last fragment that a `sidx` box lists should end."""
    content = index.content(data)
    width = boxes.time_bytes(content)
    gap_at = SIDX_TIME_AT + width
    stop = index.stop + int.from_bytes(content[gap_at : gap_at + width])
    for at in range(gap_at + width + SIDX_COUNT_BYTES, len(content), SIDX_REFERENCE_BYTES):
        stop += int.from_bytes(content[at : at + SIDX_SIZE_BYTES]) & SIDX_SIZE_MASK
    return stop
