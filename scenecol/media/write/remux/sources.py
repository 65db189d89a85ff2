"""Read a film's packets track by track, with their times on the player's clock."""

import math
from collections import deque
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from dataclasses import replace
from typing import NamedTuple

import av
import numpy as np
from av.stream import Stream

from scenecol import progress
from scenecol.media.container import (
    discard_all_but,
    fraction,
    is_mp4,
    open_container,
    picture_stream,
    read_packets,
    with_progress,
)
from scenecol.media.film import Film
from scenecol.media.packet_reader import PacketReader
from scenecol.media.packets import NO_STAMP

# A first packet that has no time of its own is put just before the film's start.
BEFORE_START_SECONDS = -0.001
# A slow disk may take minutes to read through a file of more bytes than this.
LARGE_FILE_BYTES = 10**9


class TimedPacket(NamedTuple):
    stream_index: int
    packet: av.Packet
    dts_seconds: float
    pts_seconds: float
    duration_seconds: float


class PictureSource(ExitStack):
    """The picture's packets. It advances a task by one for each packet that it reads.

    Attributes:
        film: the given film, whose frames are numbered in display order even if its file has none.
    """

    def __init__(self, film: Film, stream: av.VideoStream, advance: progress.Advance) -> None:
        super().__init__()
        knows_order = film.timestamps.knows_order
        self.film = film if knows_order else _with_display_order(film)
        self._stream_index = stream.index
        self._advance = advance
        self._reader = self.enter_context(PacketReader(self.film))
        tick = float(fraction(stream.time_base)) if knows_order else None
        self._pts_seconds = _pts_seconds(self.film, tick)

    def between(self, sync_frame: int, stop_frame: int) -> Iterator[TimedPacket]:
        film = self.film
        first = film.packet_of_sync_frame(sync_frame)
        stop = len(film.packets)
        if stop_frame < film.frame_count:
            stop = int(film.timestamps.last_packet_up_to[stop_frame - 1]) + 1
        start_seconds = film.times[sync_frame] if sync_frame else -math.inf
        frame_seconds = float(1 / film.video.frame_rate)
        dts_seconds = _dts_seconds(self._pts_seconds[first:stop], frame_seconds)
        for index, packet in self._reader.read(first, stop):
            self._advance(1)
            pts = float(self._pts_seconds[index])
            # In an open GOP, the frames shown before the sync frame refer to earlier packets.
            if pts >= start_seconds:
                dts = float(dts_seconds[index - first])
                yield TimedPacket(self._stream_index, packet, dts, pts, frame_seconds)


class TrackSource(ExitStack):
    """The packets of one other track, read only forward, however the file interleaves them."""

    def __init__(self, film: Film, stream_index: int, advance: progress.Advance) -> None:
        super().__init__()
        self._packets = self._read(film, stream_index, advance)
        self._kept: deque[TimedPacket] = deque()

    def between(
        self, start: float, end: float, next_start: float, at_least_one: bool
    ) -> Iterator[TimedPacket]:
        """Yield the packets shown from `start` up to `end`, in seconds.

        Args:
            next_start: the next call's `start`. Packets from then on are kept for that call.
            at_least_one: if there is no such packet, yield the first after `end`.
        """
        earlier = self._kept
        self._kept = deque()
        while timed := earlier.popleft() if earlier else next(self._packets, None):
            if timed.pts_seconds >= min(next_start, end):
                self._kept.append(timed)
            if timed.pts_seconds >= end and not at_least_one:
                break
            if timed.pts_seconds >= start:
                at_least_one = False
                yield timed
        self._kept.extend(earlier)

    def _read(self, film: Film, index: int, advance: progress.Advance) -> Iterator[TimedPacket]:
        container = self.enter_context(open_container(film.path))
        streams: list[Stream] = [container.streams[index]]
        is_sparse = streams[0].type != "audio"
        if is_sparse and not is_mp4(container) and (container.size or 0) > LARGE_FILE_BYTES:
            # FFmpeg would read on to the next subtitle in one call, and no progress would show.
            streams.append(picture_stream(container))
        discard_all_but(container, *streams)
        tick = float(fraction(streams[0].time_base))
        position = 0
        previous_end = 0.0
        for packet in with_progress(read_packets(container, *streams), lambda _: advance(0)):
            if packet.stream_index != index:
                continue
            position = packet.pos or position
            pts = dts = previous_end
            if packet.pts is not None:
                pts = dts = film.timestamps.player_seconds(packet.pts * tick, position)
                if packet.dts is not None:
                    dts -= (packet.pts - packet.dts) * tick
            duration = (packet.duration or 0) * tick
            previous_end = pts + duration
            yield TimedPacket(index, packet, dts, pts, duration)


def _pts_seconds(film: Film, tick: float | None) -> np.ndarray:
    """(packets,) when each picture packet is shown, the hidden ones and second fields included.

    `tick` is the seconds of one unit of the packets' own stamps, or None if those are of no use.
    """
    frames = film.timestamps.frame_of_packet
    seconds = film.times[frames]
    for index in np.flatnonzero(frames < 0):
        stamp = film.packets.pts[index]
        if tick and stamp != NO_STAMP:
            position = film.packets.position[index]
            seconds[index] = film.timestamps.player_seconds(stamp * tick, position)
        elif index:  # A second field comes half a frame after the first.
            seconds[index] = seconds[index - 1] + 0.5 / film.video.frame_rate
        else:
            seconds[index] = BEFORE_START_SECONDS
    return seconds


def _dts_seconds(pts_seconds: np.ndarray, frame_seconds: float) -> np.ndarray:
    """(packets,) rising times at which to decode the packets, none after its packet is shown.

    They lag by a number of frames. A lag in seconds would be huge in a film with one long still.
    """
    order = np.argsort(pts_seconds, kind="stable")
    lag_frames = (order - np.arange(len(order))).max()
    lead_in = pts_seconds.min() - frame_seconds * np.arange(lag_frames, 0, -1)
    return np.append(lead_in, pts_seconds[order])[: len(order)]


def _with_display_order(film: Film) -> Film:
    """AVI and bare streams store no display order, which Matroska and MP4 both need."""
    decoded = _packets_in_display_order(film)
    ranks = np.arange(len(film.packets), dtype=float)
    ranks[decoded] = sorted(decoded)  # A packet that gave no frame keeps its place.
    frames = film.timestamps.frame_of_packet.copy()
    shown = np.flatnonzero(frames >= 0)
    frames[shown[np.argsort(ranks[shown])]] = np.arange(len(shown))
    sync_packets = np.append(0, np.flatnonzero(film.packets.is_marked_sync & (frames > 0)))
    timestamps = replace(film.timestamps, frame_of_packet=frames, knows_order=True)
    return replace(film, timestamps=timestamps, sync_packets=sync_packets)


def _packets_in_display_order(film: Film) -> list[int]:
    """Decode the film roughly, and note which packet each frame comes from."""
    indices = []
    with (
        open_container(film.path) as container,
        progress.task("Ordering frames", len(film.packets)) as advance,
    ):
        stream = picture_stream(container)
        stream.codec_context.thread_type = "AUTO"
        stream.codec_context.options = {"skip_loop_filter": "all", "skip_idct": "all"}
        for index, packet in enumerate(read_packets(container, stream)):
            packet.pts = index
            packet.dts = None
            with suppress(av.FFmpegError):
                indices += [frame.pts for frame in stream.decode(packet)]
            advance(1)
        with suppress(av.FFmpegError):
            indices += [frame.pts for frame in stream.decode(None)]
    return list(dict.fromkeys(index for index in indices if index is not None))
