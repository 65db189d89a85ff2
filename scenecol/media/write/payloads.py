"""Read all of a film's packets, so that those of a copy can be checked against them."""

import zlib
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

import av
from av.stream import Stream

from scenecol import progress
from scenecol.media import damage
from scenecol.media.container import codec_name, is_rebuilt, open_container, read_packets
from scenecol.media.write.inventory import PACKING, side_data_name

PROGRESS_BYTES = 10_000


@dataclass
class Payload:
    """One track's packets: how many, a checksum of their bytes, and their kinds of side data."""

    count: int = 0
    checksum: int = 0
    side_data: set[str] = field(default_factory=set)
    has_hole: bool = False


def read_payloads(path: Path) -> list[Payload]:
    payloads: defaultdict[int, Payload] = defaultdict(Payload)
    with open_container(path) as container, progress.task("Verifying", container.size) as advance:
        streams = {stream.index: stream for stream in container.streams if not is_rebuilt(stream)}
        codecs = {index: codec_name(stream) for index, stream in streams.items()}
        for packet in read_packets(container, *streams.values()):
            index = packet.stream_index
            payload = payloads[index]
            payload.count += 1
            payload.checksum = zlib.crc32(packet, payload.checksum)
            payload.side_data.update(_side_data_kinds(packet, streams[index]))
            payload.has_hole |= damage.has_hole(packet, codecs[index])
            if packet.size > PROGRESS_BYTES:
                advance(packet.size)
    return list(payloads.values())


def _side_data_kinds(packet: av.Packet, stream: Stream) -> Iterator[str]:
    """Live streams repeat their codec's first settings, which is no change."""
    for side in packet.iter_sidedata():
        codec = stream.codec_context
        if not (side.data_type == "new_extradata" and codec and bytes(side) == codec.extradata):
            yield side.data_type


def change_of_settings(path: Path) -> str | None:
    """Name it, if a track's header does not serve for all of its packets. This reads them all."""
    has_change = any("new_extradata" in payload.side_data for payload in read_payloads(path))
    return side_data_name("new_extradata") if has_change else None


def missing_payload(source: list[Payload], copy: list[Payload], exact: bool) -> str | None:
    # A remux may rewrap H.264 and AAC, or regroup PCM: the first keeps counts, the second bytes.
    spare = list(copy)
    for payload in source:
        same_bytes = [twin for twin in spare if twin.checksum == payload.checksum]
        same_count = [twin for twin in spare if twin.count == payload.count and not exact]
        twin = next(iter(same_bytes + same_count), None)
        if twin is None:
            return "content"
        spare.remove(twin)
        if lost := payload.side_data - twin.side_data - PACKING:
            return side_data_name(min(lost))
    return None
