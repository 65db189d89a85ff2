"""A film as far as it can be known without decoding it."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Self

import av
import numpy as np
from av.container import InputContainer
from av.video.frame import PictureType

from scenecol.errors import FilmError
from scenecol.media import damage
from scenecol.media.container import fraction, open_container, picture_stream, sound_stream
from scenecol.media.packets import Packets, list_packets
from scenecol.media.timestamps import Timestamps, read_timestamps
from scenecol.timeline.clock import FrameClock
from scenecol.timeline.values import SoundTrack, VideoFormat

MAX_HOURS = 48


@dataclass(frozen=True)
class Film:
    """A file's picture packets, their times and their format.

    Attributes:
        sync_packets: the ascending indices of the packets at which decoding can start. The first
            is always 0, and their frames ascend too.
        quarter_turns: how often to turn a decoded frame anticlockwise to stand it upright.
        early_end: a warning if the file is cut short.
        damaged_spans: the damage that is known so far. Decoding adds what it meets.
    """

    path: Path
    video: VideoFormat
    packets: Packets
    timestamps: Timestamps
    sync_packets: np.ndarray
    quarter_turns: int
    has_sound: bool
    early_end: list[str]
    damaged_spans: list[damage.Span]

    @classmethod
    def open(cls, path: str | Path, digest: bool = False) -> Self:
        """Read all of the file's packets. With `digest`, hash them into `packets.digests`."""
        path = Path(path)
        with open_container(path) as container:
            stream = picture_stream(container)
            packets = list_packets(container, stream, digest)
            timestamps = read_timestamps(container, stream, packets)
            if timestamps.times[-1] > MAX_HOURS * 3600:
                raise FilmError(f"{path}: is past the limit of {MAX_HOURS} hours. Split it.")
            samples = [_decode_alone(stream, packet) for packet in packets.sync_samples]
            sample = next((frame for frame in samples if frame is not None), None)
            width, height = _upright_size(stream, sample)
            rate = timestamps.frame_rate
            return cls(
                path,
                VideoFormat(rate, width, height, _timecode(container), sound_tracks(container)),
                packets,
                timestamps,
                sync_packets=_sync_packets(packets, timestamps, samples),
                quarter_turns=_quarter_turns(sample),
                has_sound=sound_stream(container) is not None,
                early_end=damage.early_end(container, path, packets, timestamps),
                damaged_spans=damage.damaged_spans(container, packets, timestamps),
            )

    @property
    def times(self) -> np.ndarray:
        """(frames + 1,) each frame's start in a player's seconds, then the film's end."""
        return self.timestamps.times

    @cached_property
    def clock(self) -> FrameClock:
        return FrameClock(self.video, self.times)

    @property
    def frame_count(self) -> int:
        return len(self.times) - 1

    @property
    def warnings(self) -> tuple[str, ...]:
        return (*damage.describe(self.damaged_spans), *self.early_end)

    @property
    def is_all_intra(self) -> bool:
        return len(self.sync_packets) == len(self.packets)

    @property
    def anchors(self) -> tuple[np.ndarray, np.ndarray]:
        """The frames that are stored in the order shown, unlike B-frames, and their bytes."""
        frames = self.timestamps.frame_of_packet
        is_anchor = frames > _highest_before(frames, initial=-1)
        return frames[is_anchor], self.packets.size[is_anchor]

    @cached_property
    def sync_frames(self) -> np.ndarray:
        """The first frame that decoding from each of `sync_packets` yields."""
        return np.append(0, self.timestamps.frame_of_packet[self.sync_packets[1:]])

    def sync_frame_before(self, frames: np.ndarray) -> np.ndarray:
        """For each of `frames`, the latest sync frame that does not come after it."""
        return self.sync_frames[self.sync_frames.searchsorted(frames, "right") - 1]

    def packet_of_sync_frame(self, sync_frame: int) -> int:
        return int(self.sync_packets[self.sync_frames.searchsorted(sync_frame)])


def sound_tracks(container: InputContainer) -> tuple[SoundTrack, ...]:
    """Broadcasts announce tracks that they never send. Those have no format, and are left out."""
    codecs = (stream.codec_context for stream in container.streams.audio)
    tracks = (SoundTrack(codec.layout.nb_channels, codec.sample_rate) for codec in codecs if codec)
    return tuple(track for track in tracks if track.channels and track.sample_rate)


def _timecode(container: InputContainer) -> str | None:
    for tags in [container.metadata, *(stream.metadata for stream in container.streams)]:
        for name, value in tags.items():
            if name.lower() == "timecode":
                return value
    return None


def _decode_alone(stream: av.VideoStream, packet: av.Packet) -> av.VideoFrame | None:
    decoder = stream.codec_context
    if packet.is_discard:  # An edit list hides it. A copy is without that flag.
        packet = av.Packet(bytes(packet))
    try:
        frames = decoder.decode(packet) + decoder.decode(None)
    except av.FFmpegError:
        return None
    finally:
        decoder.flush_buffers()
    return frames[0] if frames else None


def _upright_size(stream: av.VideoStream, sample: av.VideoFrame | None) -> tuple[int, int]:
    """The width and the height that a viewer sees, in square pixels."""
    stored = sample or stream.codec_context
    width = round(stored.width * fraction(stream.sample_aspect_ratio, default=1))
    return (stored.height, width) if _quarter_turns(sample) % 2 else (width, stored.height)


def _quarter_turns(frame: av.VideoFrame | None) -> int:
    try:
        return round(frame.rotation / 90) % 4 if frame else 0
    except ValueError:  # A display matrix of zeros has no angle.
        return 0


def _sync_packets(
    packets: Packets, timestamps: Timestamps, samples: list[av.VideoFrame | None]
) -> np.ndarray:
    # Streams that refresh gradually, and some muxers, mark frames that cannot stand alone.
    marks_are_true = any(frame and frame.pict_type == PictureType.I for frame in samples[1:])
    if not (marks_are_true and timestamps.knows_order):
        return np.zeros(1, int)
    frames = timestamps.frame_of_packet
    is_sync = packets.is_marked_sync & (frames > _highest_before(frames, initial=0))
    return np.append(0, np.flatnonzero(is_sync))


def _highest_before(values: np.ndarray, initial: int) -> np.ndarray:
    return np.maximum.accumulate(np.append(initial, values[:-1]))
