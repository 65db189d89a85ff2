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
from scenecol.media.container import (
    codec_name,
    is_rebuilt,
    open_container,
    read_packets,
    with_progress,
)
from scenecol.media.write.verify.inventory import PACKING, side_data_name

# The kind of side data with which a packet changes its codec's settings.
NEW_SETTINGS = "new_extradata"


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
        for packet in with_progress(read_packets(container, *streams.values()), advance):
            index = packet.stream_index
            payload = payloads[index]
            payload.count += 1
            payload.checksum = zlib.crc32(packet, payload.checksum)
            payload.side_data.update(_side_data_kinds(packet, streams[index]))
            payload.has_hole |= damage.has_hole(packet, codecs[index])
    return list(payloads.values())


def _side_data_kinds(packet: av.Packet, stream: Stream) -> Iterator[str]:
    """Live streams repeat their codec's first settings, which is no change."""
    codec = stream.codec_context
    for side_data in packet.iter_sidedata():
        kind = side_data.data_type
        if not (kind == NEW_SETTINGS and codec and bytes(side_data) == codec.extradata):
            yield kind


def missing_payload(source: list[Payload], copy: list[Payload], exact: bool) -> str | None:
    """Name the first thing that the copy's packets lack.

    Unless `exact`, a track may keep either its bytes or its number of packets. A remux rewraps
    H.264 and AAC, which changes their bytes, and regroups PCM, which changes its packets.
    """
    unmatched = list(copy)
    for payload in source:
        matches = [other for other in unmatched if other.checksum == payload.checksum]
        if not exact:
            matches += [other for other in unmatched if other.count == payload.count]
        if not matches:
            return "content"
        unmatched.remove(matches[0])
        if lost := payload.side_data - matches[0].side_data - PACKING:
            return side_data_name(min(lost))
    return None
