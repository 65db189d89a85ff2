"""Find the parts of a film that are missing or damaged, and say where they are."""

from collections.abc import Iterable
from pathlib import Path

import av
import numpy as np
from av.container import InputContainer

from scenecol.media.packets import Packets
from scenecol.media.timestamps import Timestamps
from scenecol.timeline.timecode import format_time

# A start and an end in seconds.
Span = tuple[float, float]

# Where two recordings were joined, this many packets on each side are wrongly marked corrupt.
PACKETS_AROUND_JOIN = 2
# Near a suspect packet, a step of almost twice the usual one means that a frame is lost.
GAP_SEARCH_FRAMES = 8
GAP_RATIO = 1.9
MERGE_WITHIN_SECONDS = 1
MAX_SPANS_NAMED = 5

FORMATS_THAT_STATE_LENGTH = ("matroska", "mov", "avi", "flv", "asf", "mxf")
MIN_MISSING_SECONDS = 1
TRANSPORT_PACKET_BYTES = (188, 192, 204)
MATROSKA_SEGMENT_OF_UNKNOWN_SIZE = bytes.fromhex("1853806701ffffffffffffff")
HEAD_BYTES, TAIL_BYTES = 128, 1024

# No packet of these codecs opens with many zeros, as uncompressed black or silence does.
CODECS_WITH_HEADERS = {
    *("h264", "hevc", "vvc", "av1", "vp8", "vp9", "mpeg4", "mpeg2video", "mpeg1video", "prores"),
    *("dnxhd", "mjpeg", "aac", "ac3", "eac3", "mp2", "mp3", "flac", "dts", "truehd"),
}
EMPTY_HEADER = bytes(16)
# These never code a picture as a run of zeros as long as a torrent's block. They may pad its end.
CODECS_WITHOUT_ZERO_RUNS = {"h264", "hevc", "vvc", "av1", "vp8", "vp9", "mpeg4", "prores"}
EMPTY_BLOCK = bytes(16 * 1024)


def frame_span(timestamps: Timestamps, frame: int) -> Span:
    return timestamps.times[frame], timestamps.times[frame + 1]


def damaged_spans(
    container: InputContainer, packets: Packets, timestamps: Timestamps
) -> list[Span]:
    """Where the demuxer saw corruption, or skipped both bytes and frames."""
    is_corrupt = packets.is_corrupt.copy()
    for join in timestamps.joins:
        is_corrupt[max(join - PACKETS_AROUND_JOIN, 0) : join + PACKETS_AROUND_JOIN] = False
    frames = timestamps.frame_of_packet
    damaged_frames = list(frames[is_corrupt & (frames >= 0)])

    is_matroska = container.format.name.startswith("matroska")
    is_suspect = is_corrupt | (packets.follows_hole & is_matroska)
    steps = np.diff(timestamps.times[:-1])
    for frame in frames[is_suspect & (frames > 0)]:
        first = max(frame - GAP_SEARCH_FRAMES, 0)
        near = steps[first : frame + GAP_SEARCH_FRAMES]
        damaged_frames.extend(first + np.flatnonzero(near > GAP_RATIO * np.median(near)))
    return [frame_span(timestamps, frame) for frame in damaged_frames]


def early_end(
    container: InputContainer, path: Path, packets: Packets, timestamps: Timestamps
) -> list[str]:
    """A warning if the file is cut short, or else none."""
    end = format_time(timestamps.times[-1])
    kind = container.format.name.split(",")[0]
    if kind == "mpegts" and _is_transport_stream_cut(path):
        return [f"The file is cut short: everything after {end} is missing."]
    stated = (container.duration or 0) / av.time_base
    if kind == "avi":  # FFmpeg scales a short AVI's duration to its size, but not its frame count.
        stream = container.streams.video[0]
        stated = stream.frames * float(stream.time_base or 0)
    reached = max(packets.end_seconds, timestamps.times[-1] - timestamps.offsets[0])
    if kind not in FORMATS_THAT_STATE_LENGTH or stated < reached + MIN_MISSING_SECONDS:
        return []
    with path.open("rb") as file:
        if MATROSKA_SEGMENT_OF_UNKNOWN_SIZE in file.read(HEAD_BYTES):
            return []  # It was written as a live stream, so its stated length was a guess.
    return [f"The file is cut short: {end} to {format_time(stated)} is missing."]


def _is_transport_stream_cut(path: Path) -> bool:
    """It ends inside a packet, or in the zeros with which a download reserves its room."""
    size = path.stat().st_size
    if all(size % packet_size for packet_size in TRANSPORT_PACKET_BYTES):
        return True
    with path.open("rb") as file:
        file.seek(max(size - TAIL_BYTES, 0))
        return not any(file.read())


def has_hole(packet: av.Packet, codec: str) -> bool:
    """Say whether part of a packet is missing, or is room that a download has yet to fill."""
    if packet.is_corrupt:
        return True
    if codec in CODECS_WITH_HEADERS and memoryview(packet)[: len(EMPTY_HEADER)] == EMPTY_HEADER:
        return True
    if codec in CODECS_WITHOUT_ZERO_RUNS and packet.size > len(EMPTY_BLOCK):
        return EMPTY_BLOCK in bytes(packet).rstrip(b"\0")
    return False


def describe(spans: Iterable[Span]) -> list[str]:
    """A warning that names the damaged spans, or none if there are none."""
    merged: list[Span] = []
    for start, end in sorted(spans):
        if merged and start <= merged[-1][1] + MERGE_WITHIN_SECONDS:
            start, previous_end = merged.pop()
            end = max(end, previous_end)
        merged.append((start, end))
    if not merged:
        return []
    named, others = merged[:MAX_SPANS_NAMED], merged[MAX_SPANS_NAMED:]
    places = ", ".join(f"{format_time(start)} to {format_time(end)}" for start, end in named)
    if others:
        places += f" and {len(others)} more spans up to {format_time(others[-1][1])}"
    return [f"The picture is damaged or missing from {places}."]
