"""A table of a film's picture packets, read without decoding."""

from array import array
from dataclasses import dataclass
from pathlib import Path

import av
import numpy as np
from av.container import InputContainer

from scenecol import progress
from scenecol.errors import FilmError
from scenecol.media.container import read_packets, sound_stream
from scenecol.media.digests import Digests

MAX_FRAMES = 12_000_000
NO_STAMP = -(2**63)
# More bytes than this between two packets are no container's own bookkeeping.
HOLE_BYTES = 512


@dataclass(frozen=True)
class Packets:
    """One entry for each picture packet, in file order. Stamps are in the stream's time base."""

    pts: np.ndarray
    dts: np.ndarray
    position: np.ndarray
    size: np.ndarray
    is_key: np.ndarray
    is_hidden: np.ndarray
    is_corrupt: np.ndarray
    follows_hole: np.ndarray
    last_duration: int
    last_sound_seconds: float
    last_seconds: float
    keyframes: tuple[av.Packet, ...]
    """The first two keyframes, on which to try the decoder."""
    digests: Digests | None

    def __len__(self) -> int:
        return len(self.size)


def list_packets(
    container: InputContainer, stream: av.VideoStream, path: Path, digest: bool = False
) -> Packets:
    """With `digest`, also hash the pictures and the sound on the way."""
    sound = sound_stream(container)
    digests = Digests(stream, sound) if digest else None
    numbers, flags = array("q"), array("b")
    keyframes: list[av.Packet] = []
    latest: dict[int, av.Packet] = {}
    read_until = reported = 0
    hole = False
    with progress.task("Reading", container.size) as advance:
        for packet in read_packets(container):
            index, position, size, pts = packet.stream_index, packet.pos, packet.size, packet.pts
            if digests:
                digests.add(packet)
            if pts is not None:
                latest[index] = packet
            if position is not None:
                hole |= 0 < read_until < position - HOLE_BYTES
                read_until = max(position, read_until) + size
            if index != stream.index:
                continue
            dts, is_key = packet.dts, packet.is_keyframe
            numbers.append(NO_STAMP if pts is None else pts)
            numbers.extend((NO_STAMP if dts is None else dts, position or 0, size))
            flags.extend((is_key, packet.is_discard, packet.is_corrupt, hole))
            hole = False
            if is_key:
                advance(read_until - reported)
                reported = read_until
                if len(keyframes) < 2:
                    keyframes.append(packet)
            if len(flags) > 4 * MAX_FRAMES:
                raise FilmError(f"{path}: is past the limit of {MAX_FRAMES:,} frames. Split it.")
    if not flags:
        raise FilmError(f"{path}: its picture track is empty. Copy or download it again.")

    ends = {
        index: float((packet.pts or 0) + (packet.duration or 0)) * float(packet.time_base)
        for index, packet in latest.items()
    }
    stamps, decode_stamps, positions, sizes = np.frombuffer(numbers, np.int64).reshape(-1, 4).T
    keys, hidden, corrupt, holes = np.frombuffer(flags, np.bool_).reshape(-1, 4).T
    return Packets(
        *(stamps, decode_stamps, positions, sizes, keys, hidden, corrupt, holes),
        last_duration=(stream.index in latest and latest[stream.index].duration) or 0,
        last_sound_seconds=ends.get(sound.index, 0.0) if sound else 0.0,
        last_seconds=max(ends.values(), default=0.0),
        keyframes=tuple(keyframes),
        digests=digests,
    )
