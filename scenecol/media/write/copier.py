"""Copy a film's packets into another container, on the corrected clock."""

import heapq
import math
from collections import deque
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, suppress
from dataclasses import replace
from fractions import Fraction
from pathlib import Path
from typing import NamedTuple

import av
import numpy as np
from av.container import OutputContainer
from av.stream import Discard, Disposition, Stream

from scenecol.errors import OutputError
from scenecol.media.container import (
    codec_name,
    file_tags,
    fraction,
    is_mp4,
    is_rebuilt,
    open_container,
    picture_stream,
    read_packets,
)
from scenecol.media.film import Film
from scenecol.media.packets import NO_STAMP
from scenecol.media.reader import PacketReader
from scenecol.media.structure import Malformed, mapped, matroska, matroska_extras
from scenecol.media.write.clip_tags import lasting, tag_flags, timecode_at
from scenecol.media.write.inventory import colour_description, side_data_name
from scenecol.media.write.output import MP4_MUXERS, create, with_region

MIN_TICKS_PER_SECOND = 10_000
# Dolby Vision of this profile has no picture that other players can show, and a tag of its own.
DOLBY_ONLY_PROFILE = 5
COVER_TYPES = {"mjpeg": ("cover.jpg", "image/jpeg"), "png": ("cover.png", "image/png")}


class Timed(NamedTuple):
    """A packet with its times in a player's seconds."""

    decoded: float
    shown: float
    duration: float
    stream: int
    packet: av.Packet


def picture_time_base(film: Film) -> Fraction:
    """Fine enough for any stamp, and a whole number of ticks to the nominal frame."""
    numerator = film.video.frame_rate.numerator
    return Fraction(1, numerator * math.ceil(MIN_TICKS_PER_SECOND / numerator))


class Copier(ExitStack):
    """Writes stretches of a film, in the order of their starts, without re-encoding.

    Copies `for_clips` have no data tracks, and only the tags that are true of a part of the film.
    """

    def __init__(self, film: Film, for_clips: bool = False) -> None:
        super().__init__()
        self._for_clips = for_clips
        knew_order = film.timestamps.knows_order
        self.film = film = film if knew_order else _with_display_order(film)
        self._source = self.enter_context(open_container(film.path))
        self._picture = picture_stream(self._source)
        self._reader = self.enter_context(PacketReader(film))
        self._streams = [
            stream
            for stream in self._source.streams
            if not is_rebuilt(stream) and not (for_clips and stream.type == "data")
        ]
        self._shown = _shown_seconds(
            film, fraction(self._picture.time_base) if knew_order else None
        )
        self._tracks = {
            stream.index: self.enter_context(_Track(film, stream.index))
            for stream in self._streams
            if stream.index != self._picture.index and stream.type != "attachment"
        }
        self._languages = {
            index: with_region(self._source.streams[index].language or "und", regional)
            for index, regional in _regional_languages(film.path).items()
            if index < len(self._source.streams)
        }

    def create(
        self, path: Path, muxer: str, movflags: str = ""
    ) -> AbstractContextManager[OutputContainer]:
        """Open a file for `write`."""
        if muxer == "mov" and (record := mp4_only_record(self._picture)):
            raise self._refusal(muxer, record)
        if colour_description(self._picture.codec_context):
            movflags += "+write_colr"  # By itself, FFmpeg writes only a complete description.
        has_cover = any(stream.disposition & Disposition.attached_pic for stream in self._streams)
        if self._for_clips and not has_cover:  # MP4 holds either a cover or tags of any name.
            movflags += tag_flags(self._kept(file_tags(self._source)), muxer)
        return create(path, muxer, movflags, self._languages.values())

    def write(
        self,
        output: OutputContainer,
        entry: int,
        stop_frame: int,
        next_start: float = math.inf,
        every_track: bool = False,
    ) -> None:
        """Copy from the film's `entry`-th keyframe.

        Args:
            next_start: the time from which packets are needed again, by the next call.
            every_track: give a track that is silent in this stretch its next packet.
        """
        film, first_frame = self.film, self.film.sync_frames[entry]
        start = float(film.times[first_frame]) if entry else 0.0
        to_the_end = stop_frame == film.frame_count
        stop = (
            len(film.packets)
            if to_the_end
            else film.timestamps.last_packet_up_to[stop_frame - 1] + 1
        )
        span = start if entry else -math.inf, math.inf if to_the_end else film.times[stop_frame]
        copies = self._add_streams(output)
        if self._for_clips and (timecode := timecode_at(film, first_frame)):
            copies[self._picture.index].metadata["timecode"] = timecode
        sources = [self._pictures(int(film.sync_packets[entry]), int(stop), span[0])]
        for index, track in self._tracks.items():
            if index in copies:
                sources.append(track.between(*span, next_start, every_track))
        output.start_encoding()
        ticks = {index: fraction(copy.time_base) for index, copy in copies.items()}
        latest: dict[int, int] = {}
        is_damaged = bool(film.warnings)
        for timed in heapq.merge(*sources, key=lambda timed: timed.decoded):
            packet, tick = timed.packet, ticks[timed.stream]
            packet.stream, packet.time_base = copies[timed.stream], tick
            # Where recordings were joined, sound may overlap; muxers need stamps that rise.
            dts = round((timed.decoded - start) / tick)
            latest[timed.stream] = packet.dts = max(dts, latest.get(timed.stream, dts - 1) + 1)
            packet.pts = max(round((timed.shown - start) / tick), packet.dts)
            packet.duration = round(timed.duration / tick)
            try:
                output.mux(packet)
            except av.InvalidDataError:
                if not is_damaged:  # otherwise it is part of the damage that was warned of
                    raise

    def _kept(self, tags: dict[str, str]) -> dict[str, str]:
        return lasting(tags) if self._for_clips else tags

    def _add_streams(self, output: OutputContainer) -> dict[int, Stream]:
        tags = self._kept(file_tags(self._source))
        output.metadata.update(tags)
        copies, covers = {}, []
        is_matroska = output.format.name == "matroska"
        for stream in self._streams:
            codec = codec_name(stream) or stream.type
            is_cover = stream.disposition & Disposition.attached_pic and codec in COVER_TYPES
            if is_matroska and is_cover:
                covers.append((stream, *COVER_TYPES[codec]))
                continue
            try:
                if stream.type == "attachment" and not is_matroska:
                    raise ValueError
                copy = output.add_stream_from_template(stream, opaque=True)
            except ValueError as error:
                what = f"track {stream.index} ({codec})"
                raise self._refusal(output.format.name, what) from error
            copy.metadata.update(self._kept(stream.metadata))
            if is_mp4(self._source) and "name" in copy.metadata:  # Muxers know it as the title.
                copy.metadata["title"] = copy.metadata.pop("name")
            if stream.index in self._languages and output.format.name not in MP4_MUXERS:
                copy.metadata["language"] = self._languages[stream.index]
            copy.disposition = stream.disposition
            if stream.index == self._picture.index and isinstance(copy, av.VideoStream):
                self._set_up_picture(copy, output.format.name, tags.get("reel_name"))
            copies[stream.index] = copy
        for stream, name, mime_type in covers:
            with _Track(self.film, stream.index) as track:
                data = bytes(next(track.between(-math.inf, math.inf, math.inf)).packet)
            output.add_attachment(name, mime_type, data).metadata.update(stream.metadata)
        return copies

    def _set_up_picture(self, copy: av.VideoStream, muxer: str, reel: str | None) -> None:
        copy.time_base = picture_time_base(self.film)
        copy.codec_context.framerate = self.film.video.frame_rate
        if pixel_shape := self._picture.sample_aspect_ratio:
            copy.codec_context.sample_aspect_ratio = pixel_shape
        if muxer in MP4_MUXERS:
            copy.disposition |= Disposition.default  # Otherwise a cover may be shown instead.
            if codec_name(self._picture) == "hevc":
                copy.codec_context.codec_tag = _hevc_tag(self._picture)
        if muxer == "mov" and reel:
            copy.metadata["reel_name"] = reel  # FFmpeg puts it into the timecode track.

    def _refusal(self, muxer: str, what: str) -> OutputError:
        if self._for_clips:
            return clip_would_lose(self.film, what)
        return cannot_hold(self.film, muxer, what)

    def _pictures(self, first: int, stop: int, start: float) -> Iterator[Timed]:
        shown = self._shown[first:stop]
        period = float(1 / self.film.video.frame_rate)
        decoded = _decoded_seconds(shown, period)
        for index, packet in self._reader.read(first, stop):
            # In an open GOP, frames shown before the keyframe refer to the stretch before it.
            if (seconds := float(shown[index - first])) >= start:
                yield Timed(
                    float(decoded[index - first]), seconds, period, self._picture.index, packet
                )


class _Track(ExitStack):
    """One track's packets, read onward only, however the file interleaves it with the picture."""

    def __init__(self, film: Film, index: int) -> None:
        super().__init__()
        self._packets = self._read(film, index)
        self._held: deque[Timed] = deque()

    def _read(self, film: Film, index: int) -> Iterator[Timed]:
        container = self.enter_context(open_container(film.path))
        for other in container.streams:
            other.discard = Discard.default if other.index == index else Discard.all
        stream = container.streams[index]
        tick, position, expected = float(fraction(stream.time_base)), 0, 0.0
        for packet in read_packets(container, stream):
            position, shown, delay = packet.pos or position, expected, 0.0
            if packet.pts is not None:
                shown = film.timestamps.player_seconds(packet.pts * tick, position)
                delay = 0 if packet.dts is None else (packet.pts - packet.dts) * tick
            duration = (packet.duration or 0) * tick
            expected = shown + duration
            yield Timed(shown - delay, shown, duration, index, packet)

    def between(
        self, start: float, end: float, keep_from: float, at_least_one: bool = False
    ) -> Iterator[Timed]:
        earlier, self._held = self._held, deque()
        while timed := earlier.popleft() if earlier else next(self._packets, None):
            if timed.shown >= min(keep_from, end):
                self._held.append(timed)
            if timed.shown >= end and not at_least_one:
                break
            if timed.shown >= start:
                at_least_one = False
                yield timed
        self._held.extend(earlier)


def mp4_only_record(picture: av.VideoStream) -> str | None:
    """Name a record that FFmpeg leaves out of MOV, or writes in a form that few players read."""
    kinds = picture.codec_context.coded_side_data
    return next(
        (side_data_name(kind) for kind in ("dovi_conf", "spherical") if kind in kinds), None
    )


def clip_would_lose(film: Film, what: str) -> OutputError:
    return OutputError(f"{film.path}: a copied clip would lose its {what}. Leave out --copy.")


def cannot_hold(film: Film, muxer: str, what: str) -> OutputError:
    remedy, suffix = "a chapter file such as .xml", film.path.suffix.lower()
    if suffix in (".mp4", ".m4v", ".mov") and muxer != suffix[1:].replace("m4v", "mp4"):
        remedy = f"{suffix}, or {remedy}"
    elif muxer != "matroska":
        remedy = f".mkv, or {remedy}"
    return OutputError(f"{film.path}: a copy as {muxer} cannot hold its {what}. Write {remedy}.")


def _regional_languages(path: Path) -> dict[int, str]:
    with mapped(path) as data, suppress(Malformed):
        if matroska.is_matroska(data):
            return matroska_extras.regional_languages(data)
    return {}


def _hevc_tag(picture: av.VideoStream) -> str:
    """Apple's players take no others."""
    _, _, profile = picture.codec_context.coded_side_data.get("dovi_conf", bytes(3))[:3]
    return "dvh1" if profile == DOLBY_ONLY_PROFILE else "hvc1"


def _decoded_seconds(shown: np.ndarray, period: float) -> np.ndarray:
    """(packets,) rising times, none after its packet is shown.

    They lag by a number of frames, not of seconds, which one long still would make huge.
    """
    order = np.argsort(shown, kind="stable")
    lag = (order - np.arange(len(shown))).max()
    lead_in = shown.min() - period * np.arange(lag, 0, -1)
    return np.append(lead_in, shown[order])[: len(shown)]


def _shown_seconds(film: Film, tick: Fraction | None) -> np.ndarray:
    """(packets,) when each picture packet is shown, the hidden ones and second fields included."""
    timestamps, stamps = film.timestamps, film.packets.pts
    frames = timestamps.frame_of_packet
    seconds = film.times[frames]
    for index in np.flatnonzero(frames < 0):
        if tick and stamps[index] != NO_STAMP:
            position = film.packets.position[index]
            seconds[index] = timestamps.player_seconds(stamps[index] * float(tick), position)
        else:
            seconds[index] = seconds[index - 1] + 0.5 / film.video.frame_rate if index else -0.001
    return seconds


def _with_display_order(film: Film) -> Film:
    """AVI and bare streams store no display order, which Matroska and MP4 both need."""
    ranks = np.arange(len(film.packets), dtype=float)
    order = []
    with open_container(film.path) as container:
        stream = picture_stream(container)
        stream.codec_context.thread_type = "AUTO"
        stream.codec_context.options = {"skip_loop_filter": "all", "skip_idct": "all"}
        for index, packet in enumerate(read_packets(container, stream)):
            packet.pts, packet.dts = index, None
            with suppress(av.FFmpegError):
                order += [frame.pts for frame in stream.decode(packet)]
        with suppress(av.FFmpegError):
            order += [frame.pts for frame in stream.decode(None)]
    decoded = list(dict.fromkeys(index for index in order if index is not None))
    ranks[decoded] = sorted(decoded)
    frames = film.timestamps.frame_of_packet.copy()
    shown = np.flatnonzero(frames >= 0)
    frames[shown[np.argsort(ranks[shown])]] = np.arange(len(shown))
    sync_packets = np.append(0, np.flatnonzero(film.packets.is_key & (frames > 0)))
    timestamps = replace(film.timestamps, frame_of_packet=frames, knows_order=True)
    return replace(film, timestamps=timestamps, sync_packets=sync_packets)
