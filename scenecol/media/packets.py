"""A table of a film's picture packets, read without decoding."""

from array import array
from dataclasses import dataclass

import av
import numpy as np
from av.container import InputContainer

from scenecol import progress
from scenecol.errors import FilmError
from scenecol.media.container import file_name, read_packets, sound_stream, with_progress
from scenecol.media.digests import Digests

MAX_FRAMES = 12_000_000
NO_STAMP = -(2**63)
# A container's own headers never take more bytes than this between two packets.
HOLE_BYTES = 512
SYNC_SAMPLE_COUNT = 2


@dataclass(frozen=True)
class Packets:
    """The picture packets in file order. Each array is (packets,).

    Attributes:
        pts, dts: when to show and to decode a packet, in the stream's time base, or NO_STAMP.
        position, size: where a packet lies in the file, in bytes.
        is_marked_sync: the file says that decoding can start at the packet, which may be untrue.
        is_hidden: an edit list leaves the packet's frame out.
        follows_hole: the demuxer skipped bytes since the picture packet before.
        last_duration: how long the last packet is shown, in the stream's time base.
        sound_end_seconds, end_seconds: when the sound and the longest track end, on the file's
            own clock.
        sync_samples: the first packets that are marked as sync, on which to try the decoder.
    """

    pts: np.ndarray
    dts: np.ndarray
    position: np.ndarray
    size: np.ndarray
    is_marked_sync: np.ndarray
    is_hidden: np.ndarray
    is_corrupt: np.ndarray
    follows_hole: np.ndarray
    last_duration: int
    sound_end_seconds: float
    end_seconds: float
    sync_samples: tuple[av.Packet, ...]
    digests: Digests | None

    def __len__(self) -> int:
        return len(self.size)


def list_packets(container: InputContainer, stream: av.VideoStream, digest: bool) -> Packets:
    """Read the whole file. With `digest`, also hash the pictures and the sound on the way."""
    name = file_name(container)
    sound = sound_stream(container)
    digests = Digests(stream, sound) if digest else None
    numbers = array("q")
    flags = array("b")
    sync_samples: list[av.Packet] = []
    last_of_track: dict[int, av.Packet] = {}
    count = read_until = 0
    follows_hole = False
    with progress.task("Reading", container.size) as advance:
        for packet in with_progress(read_packets(container), advance):
            if digests:
                digests.add(packet)
            if packet.pts is not None:
                last_of_track[packet.stream_index] = packet
            if packet.pos is not None:
                follows_hole |= 0 < read_until < packet.pos - HOLE_BYTES
                read_until = max(packet.pos, read_until) + packet.size
            if packet.stream_index != stream.index:
                continue
            numbers.extend((_stamp(packet.pts), _stamp(packet.dts), packet.pos or 0, packet.size))
            flags.extend((packet.is_keyframe, packet.is_discard, packet.is_corrupt, follows_hole))
            follows_hole = False
            if packet.is_keyframe and len(sync_samples) < SYNC_SAMPLE_COUNT:
                sync_samples.append(packet)
            count += 1
            if count > MAX_FRAMES:
                raise FilmError(f"{name}: is past the limit of {MAX_FRAMES:,} frames. Split it.")
    if not count:
        raise FilmError(f"{name}: its picture track is empty. Copy or download it again.")

    pts, dts, position, size = np.frombuffer(numbers, np.int64).reshape(count, -1).T
    sync, hidden, corrupt, holes = np.frombuffer(flags, np.bool_).reshape(count, -1).T
    ends = {index: _end_seconds(packet) for index, packet in last_of_track.items()}
    last_picture = last_of_track.get(stream.index)
    return Packets(
        pts,
        dts,
        position,
        size,
        is_marked_sync=sync,
        is_hidden=hidden,
        is_corrupt=corrupt,
        follows_hole=holes,
        last_duration=0 if last_picture is None else last_picture.duration or 0,
        sound_end_seconds=ends.get(sound.index, 0.0) if sound else 0.0,
        end_seconds=max(ends.values(), default=0.0),
        sync_samples=tuple(sync_samples),
        digests=digests,
    )


def _stamp(ticks: int | None) -> int:
    return NO_STAMP if ticks is None else ticks


def _end_seconds(packet: av.Packet) -> float:
    end_ticks = (packet.pts or 0) + (packet.duration or 0)
    return end_ticks * float(packet.time_base)
