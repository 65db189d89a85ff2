"""Digests of a film's coded pictures and sound, which tags, chapters and containers leave alone."""

import re
from collections.abc import Callable, Iterator
from functools import partial

import av
import xxhash

START_CODE = b"\0\0\1"
# By codec: the types of NAL unit that hold slices, and the shift and mask that read a unit's type.
SLICE_UNITS = {"h264": (range(1, 6), 0, 0x1F), "hevc": (range(32), 1, 0x3F)}
# Where the length of the units' lengths stands in a codec's configuration record (ISO 14496-15).
LENGTH_SIZE_AT = {"h264": 4, "hevc": 21}
PICTURE_START_CODES = {"mpeg1": b"\0\0\1\0", "mpeg2": b"\0\0\1\0", "mpeg4": b"\0\0\1\xb6"}
AV1_TEMPORAL_DELIMITER = b"\x12\0"

Pieces = Callable[[memoryview], Iterator[memoryview]]


class Digests:
    """Takes a film's packets in file order.

    Containers frame the same pictures differently, and repeat or drop the headers between them. So
    `pictures` covers only the coded pictures themselves, from the first keyframe on.
    """

    def __init__(self, picture: av.VideoStream, sound: av.AudioStream | None) -> None:
        self.pictures, self.sound = xxhash.xxh3_128(), xxhash.xxh3_128()
        self._picture_index, self._sound_index = picture.index, sound.index if sound else None
        self._pieces, self._has_begun = _pieces_for(picture), False
        codec = picture.codec_context
        self.colours = codec.color_range, codec.colorspace, codec.color_trc

    def add(self, packet: av.Packet) -> None:
        if packet.stream_index == self._picture_index:
            if packet.is_keyframe and not self._has_begun:
                self._has_begun = True
                self.pictures.reset()
            if packet.is_discard:  # An edit list hides it, which makes another cut of the film.
                self.pictures.update(b"hidden")
            for piece in self._pieces(memoryview(packet)):
                self.pictures.update(piece)
        elif packet.stream_index == self._sound_index:
            self.sound.update(memoryview(packet))
            self.sound.update(str(packet.pts).encode())


def _pieces_for(stream: av.VideoStream) -> Pieces:
    codec = stream.codec_context.codec.canonical_name.removesuffix("video")
    if codec in SLICE_UNITS:
        configuration, at = stream.codec_context.extradata or b"", LENGTH_SIZE_AT[codec]
        units: Pieces = _annex_b_units
        if len(configuration) > at and not configuration.startswith((b"\0\0\1", b"\0\0\0\1")):
            units = partial(_prefixed_units, (configuration[at] & 3) + 1)
        return partial(_slices, units, *SLICE_UNITS[codec])
    if codec in PICTURE_START_CODES:
        return partial(_from_start_code, re.compile(PICTURE_START_CODES[codec]))
    return _without_delimiter if codec == "av1" else _whole


def _whole(data: memoryview) -> Iterator[memoryview]:
    yield data


def _without_delimiter(data: memoryview) -> Iterator[memoryview]:
    size = len(AV1_TEMPORAL_DELIMITER)
    yield data[size:] if data[:size] == AV1_TEMPORAL_DELIMITER else data


def _from_start_code(code: re.Pattern[bytes], data: memoryview) -> Iterator[memoryview]:
    found = code.search(data)
    yield _unpadded(data[found.start() if found else 0 :])


def _slices(
    units: Pieces, types: range, shift: int, mask: int, data: memoryview
) -> Iterator[memoryview]:
    for unit in units(data):
        if unit and (unit[0] >> shift) & mask in types:
            yield _unpadded(unit)


def _annex_b_units(data: memoryview) -> Iterator[memoryview]:
    return map(memoryview, bytes(data).split(START_CODE))


def _prefixed_units(length_size: int, data: memoryview) -> Iterator[memoryview]:
    while length := int.from_bytes(data[:length_size]):  # A decoder stops at a length of 0 too.
        end = length_size + length
        yield data[length_size:end]
        data = data[end:]


def _unpadded(data: memoryview) -> memoryview:
    """Zeros before the next start code are no part of a picture."""
    return memoryview(bytes(data).rstrip(b"\0")) if data[-1] == 0 else data
