"""A film as far as it can be known without decoding it."""

from dataclasses import dataclass, field
from fractions import Fraction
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
    """A file's picture packets and their clock.

    Attributes:
        entries: the packets at which decoding can begin, in the order of file and frames alike.
        quarter_turns: how often to turn a decoded frame anticlockwise to stand it upright.
        spoilt: spans of seconds known to be damaged. Decoding adds those that it meets.
    """

    path: Path
    video: VideoFormat
    packets: Packets
    timestamps: Timestamps
    sync_packets: np.ndarray
    quarter_turns: int
    has_sound: bool
    early_end: list[str]
    spoilt: list[damage.Span] = field(default_factory=list)

    @classmethod
    def open(cls, path: str | Path, digest: bool = False) -> Self:
        path = Path(path)
        with open_container(path) as container:
            stream = picture_stream(container)
            packets = list_packets(container, stream, path, digest)
            timestamps = read_timestamps(container, stream, packets)
            if timestamps.times[-1] > MAX_HOURS * 3600:
                raise FilmError(f"{path}: is past the limit of {MAX_HOURS} hours. Split it.")
            samples = [_decode_alone(stream, packet) for packet in packets.keyframes]
            frame = next((frame for frame in samples if frame is not None), None)
            quarter_turns = _quarter_turns(frame)
            sized = frame or stream.codec_context
            width, height = sized.width, sized.height
            width = round(width * fraction(stream.sample_aspect_ratio, default=1))
            if quarter_turns % 2:
                width, height = height, width
            tags = [container.metadata, *(stream.metadata for stream in container.streams)]
            timecodes = (v for tag in tags for k, v in tag.items() if k.lower() == "timecode")
            # Streams that refresh gradually, and some muxers, mark frames that cannot stand alone.
            keys_stand_alone = any(f and f.pict_type == PictureType.I for f in samples[1:])
            timecode, sound = next(timecodes, None), sound_tracks(container)
            return cls(
                path,
                VideoFormat(Fraction(timestamps.frame_rate), width, height, timecode, sound),
                packets,
                timestamps,
                _sync_packets(packets, timestamps) if keys_stand_alone else np.zeros(1, int),
                quarter_turns,
                has_sound=sound_stream(container) is not None,
                early_end=damage.early_end(container, path, packets, timestamps),
                spoilt=damage.spoilt_spans(container, packets, timestamps),
            )

    @property
    def times(self) -> np.ndarray:
        """Each frame's start in a player's seconds, then the film's end."""
        return self.timestamps.times

    @property
    def frame_count(self) -> int:
        return len(self.times) - 1

    @property
    def sync_frames(self) -> np.ndarray:
        """The first frame that decoding from each entry yields."""
        return np.append(0, self.timestamps.frame_of_packet[self.sync_packets[1:]])

    @property
    def is_all_intra(self) -> bool:
        return len(self.sync_packets) == len(self.packets)

    @property
    def anchors(self) -> tuple[np.ndarray, np.ndarray]:
        """The frames that are stored in the order shown, unlike B-frames, and their bytes."""
        frames = self.timestamps.frame_of_packet
        is_anchor = frames > np.maximum.accumulate(np.append(-1, frames[:-1]))
        return frames[is_anchor], self.packets.size[is_anchor]

    @property
    def warnings(self) -> tuple[str, ...]:
        return (*damage.describe(self.spoilt), *self.early_end)

    @cached_property
    def clock(self) -> FrameClock:
        return FrameClock(self.video, self.times)

    def sync_frame_before(self, frames: np.ndarray) -> np.ndarray:
        """For each of `frames`, the latest sync frame that does not come after it."""
        sync_frames = self.sync_frames
        return sync_frames[sync_frames.searchsorted(frames, "right") - 1]


def sound_tracks(container: InputContainer) -> tuple[SoundTrack, ...]:
    """Broadcasts announce tracks that they never send. Those have no format, and are left out."""
    codecs = (stream.codec_context for stream in container.streams.audio)
    tracks = (SoundTrack(codec.layout.nb_channels, codec.sample_rate) for codec in codecs if codec)
    return tuple(track for track in tracks if track.channels and track.sample_rate)


def _decode_alone(stream: av.VideoStream, packet: av.Packet) -> av.VideoFrame | None:
    decoder = stream.codec_context
    if packet.is_discard:  # An edit list hides it; a copy is without that flag.
        packet = av.Packet(bytes(packet))
    try:
        return next(iter(decoder.decode(packet) + decoder.decode(None)), None)
    except av.FFmpegError:
        return None
    finally:
        decoder.flush_buffers()


def _quarter_turns(frame: av.VideoFrame | None) -> int:
    try:
        return round(frame.rotation / 90) % 4 if frame else 0
    except ValueError:  # A display matrix of zeros has no angle.
        return 0


def _sync_packets(packets: Packets, timestamps: Timestamps) -> np.ndarray:
    keys = np.flatnonzero(packets.is_key & timestamps.knows_order)
    frames = timestamps.frame_of_packet
    highest_before = np.maximum.accumulate(np.append(0, frames))[keys]
    return np.append(0, keys[frames[keys] > highest_before])
