"""Find the parts of a film that are missing or spoilt, and say where they are."""

from collections.abc import Iterable
from pathlib import Path

import av
import numpy as np
from av.container import InputContainer

from scenecol.media.packets import Packets
from scenecol.media.timestamps import Timestamps
from scenecol.timeline.timecode import format_time

Span = tuple[float, float]

FORMATS_THAT_STATE_LENGTH = ("matroska", "mov", "avi", "flv", "asf", "mxf")
TRANSPORT_PACKET_BYTES = (188, 192, 204)
MATROSKA_SEGMENT_OF_UNKNOWN_SIZE = bytes.fromhex("1853806701ffffffffffffff")
SPANS_NAMED = 5
# No packet of these codecs opens with many zeros, as uncompressed black or silence does.
CODECS_WITH_HEADERS = {
    *("h264", "hevc", "vvc", "av1", "vp8", "vp9", "mpeg4", "mpeg2video", "mpeg1video", "prores"),
    *("dnxhd", "mjpeg", "aac", "ac3", "eac3", "mp2", "mp3", "flac", "dts", "truehd"),
}
# These never code a picture as a run of zeros as long as a torrent's block. They may pad its end.
CODECS_WITHOUT_ZERO_RUNS = {"h264", "hevc", "vvc", "av1", "vp8", "vp9", "mpeg4", "prores"}
EMPTY_HEADER, EMPTY_BLOCK = bytes(16), bytes(16 * 1024)


def spoilt_spans(container: InputContainer, packets: Packets, timestamps: Timestamps) -> list[Span]:
    """Where the demuxer saw corruption, or skipped both bytes and frames."""
    corrupt = packets.is_corrupt.copy()
    for join in timestamps.joins:  # A join breaks the packet counters and loses nothing.
        corrupt[max(join - 2, 0) : join + 2] = False
    frames = timestamps.frame_of_packet
    spans = [
        (timestamps.times[n], timestamps.times[n + 1]) for n in frames[corrupt & (frames >= 0)]
    ]
    steps = np.diff(timestamps.times[:-1])
    suspects = corrupt | (packets.follows_hole & container.format.name.startswith("matroska"))
    for frame in frames[suspects & (frames > 0)]:
        near = slice(max(frame - 8, 0), frame + 8)
        for gap in near.start + np.flatnonzero(steps[near] > 1.9 * np.median(steps[near])):
            spans.append((timestamps.times[gap], timestamps.times[gap + 1]))
    return spans


def early_end(
    container: InputContainer, path: Path, packets: Packets, timestamps: Timestamps
) -> list[str]:
    end = format_time(timestamps.times[-1])
    kind = container.format.name.split(",")[0]
    if kind == "mpegts" and (
        all(path.stat().st_size % size for size in TRANSPORT_PACKET_BYTES) or _ends_in_zeros(path)
    ):
        return [f"The file is cut short: everything after {end} is missing."]
    stated = (container.duration or 0) / av.time_base
    if kind == "avi":  # FFmpeg scales a short AVI's duration to its size, but not its frame count.
        stream = container.streams.video[0]
        stated = stream.frames * float(stream.time_base or 0)
    reached = max(packets.last_seconds, timestamps.times[-1] - timestamps.offsets[0])
    if kind not in FORMATS_THAT_STATE_LENGTH or stated < reached + 1:
        return []
    with path.open("rb") as file:
        if MATROSKA_SEGMENT_OF_UNKNOWN_SIZE in file.read(128):
            return []  # Written as a live stream, so its stated length was a guess.
    return [f"The file is cut short: {end} to {format_time(stated)} is missing."]


def _ends_in_zeros(path: Path) -> bool:
    """Download programs set the whole file's room aside first."""
    with path.open("rb") as file:
        file.seek(max(path.stat().st_size - 1024, 0))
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
    merged: list[Span] = []
    for start, end in sorted(spans):
        if merged and start <= merged[-1][1] + 1:
            merged[-1] = (merged[-1][0], max(end, merged[-1][1]))
        else:
            merged.append((start, end))
    if not merged:
        return []
    places = ", ".join(f"{format_time(a)} to {format_time(b)}" for a, b in merged[:SPANS_NAMED])
    if len(merged) > SPANS_NAMED:
        places += f" and {len(merged) - SPANS_NAMED} more spans up to {format_time(merged[-1][1])}"
    return [f"The picture is damaged or missing from {places}."]
