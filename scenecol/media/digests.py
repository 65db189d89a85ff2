"""Digests of a film's coded pictures and sound. New tags, chapters or containers change neither."""

import re
from collections.abc import Iterator
from typing import NamedTuple

import av
import xxhash

from scenecol.media.container import codec_name


class NalSyntax(NamedTuple):
    """How H.264 or HEVC frames the NAL units of which its packets are made.

    Attributes:
        slice_types: the types of unit that hold a part of a picture.
        type_shift, type_mask: read a unit's type from its first byte.
        length_size_at: the byte of the codec's configuration record (ISO/IEC 14496-15) whose two
            low bits say how many bytes state a unit's length, less one.
    """

    slice_types: range
    type_shift: int
    type_mask: int
    length_size_at: int


NAL_SYNTAX = {
    "h264": NalSyntax(range(1, 6), type_shift=0, type_mask=0x1F, length_size_at=4),
    "hevc": NalSyntax(range(32), type_shift=1, type_mask=0x3F, length_size_at=21),
}
START_CODE = b"\0\0\1"
PICTURE_START_CODES = {
    "mpeg1video": START_CODE + b"\x00",
    "mpeg2video": START_CODE + b"\x00",
    "mpeg4": START_CODE + b"\xb6",
}
AV1_DELIMITER = b"\x12\0"  # Only some containers open each frame with it.


class Digests:
    """Hashes a film's packets, which must be added in file order.

    Containers frame the same pictures differently, and repeat or drop the headers between them. So
    `pictures` covers only the coded pictures themselves, from the first sync packet on.
    """

    def __init__(self, picture: av.VideoStream, sound: av.AudioStream | None) -> None:
        codec = picture.codec_context
        self.colours = codec.color_range, codec.colorspace, codec.color_trc
        self.pictures = xxhash.xxh3_128()
        self.sound = xxhash.xxh3_128()
        self._picture_index = picture.index
        self._sound_index = sound.index if sound else None
        self._codec = codec_name(picture)
        self._length_size = _nal_length_size(picture)
        self._has_seen_sync = False

    def add(self, packet: av.Packet) -> None:
        if packet.stream_index == self._picture_index:
            if packet.is_keyframe and not self._has_seen_sync:
                self._has_seen_sync = True
                self.pictures.reset()
            if packet.is_discard:  # An edit list hides it, which makes another cut of the film.
                self.pictures.update(b"hidden")
            for piece in self._coded_pictures(memoryview(packet)):
                self.pictures.update(piece)
        elif packet.stream_index == self._sound_index:
            self.sound.update(memoryview(packet))
            self.sound.update(str(packet.pts).encode())

    def _coded_pictures(self, data: memoryview) -> Iterator[memoryview]:
        """The parts of a packet that are the same in every container."""
        if syntax := NAL_SYNTAX.get(self._codec):
            for unit in _nal_units(data, self._length_size):
                if unit and (unit[0] >> syntax.type_shift) & syntax.type_mask in syntax.slice_types:
                    yield _unpadded(unit)
        elif start_code := PICTURE_START_CODES.get(self._codec):
            found = re.search(start_code, data)
            yield _unpadded(data[found.start() :] if found else data)
        elif self._codec == "av1" and data[: len(AV1_DELIMITER)] == AV1_DELIMITER:
            yield data[len(AV1_DELIMITER) :]
        else:
            yield data


def _nal_length_size(stream: av.VideoStream) -> int | None:
    """How many bytes state each NAL unit's length, or None if no lengths are stated."""
    syntax = NAL_SYNTAX.get(codec_name(stream))
    record = stream.codec_context.extradata or b""
    has_start_codes = record.startswith((START_CODE, b"\0" + START_CODE))
    if syntax is None or has_start_codes or len(record) <= syntax.length_size_at:
        return None
    return (record[syntax.length_size_at] & 0b11) + 1


def _nal_units(data: memoryview, length_size: int | None) -> Iterator[memoryview]:
    if length_size is None:
        yield from (memoryview(unit) for unit in bytes(data).split(START_CODE))
        return
    while length := int.from_bytes(data[:length_size]):  # A decoder stops at a length of 0 too.
        end = length_size + length
        yield data[length_size:end]
        data = data[end:]


def _unpadded(data: memoryview) -> memoryview:
    """Zeros before the next start code are no part of a picture."""
    return memoryview(bytes(data).rstrip(b"\0")) if data[-1] == 0 else data
