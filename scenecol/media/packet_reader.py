"""Fetch picture packets by their index in a film's packet table."""

from collections.abc import Iterator
from contextlib import ExitStack
from itertools import chain, islice

import av
import numpy as np

from scenecol.errors import FilmError
from scenecol.media.container import discard_all_but, open_container, picture_stream, read_packets
from scenecol.media.film import Film
from scenecol.media.packets import NO_STAMP

# Reading on through this many bytes costs about as much as a seek.
SEEK_BYTES = 1_000_000
# If a seek lands too late, the last try aims this many packets earlier.
EARLIER_PACKETS = 30
# To learn where a seek has landed, its first few packets are looked up among those near the target.
LANDING_PACKETS = 3
SEARCHED_PACKETS = 2000


class PacketReader(ExitStack):
    """Seeks where it can recognise the packet that it lands on. Otherwise it reads forward."""

    def __init__(self, film: Film) -> None:
        super().__init__()
        self._film = film
        self._rewind(may_seek=film.timestamps.knows_order and not len(film.timestamps.joins))

    def read(self, first: int, stop: int) -> Iterator[tuple[int, av.Packet]]:
        """Yield the packets from index `first` up to `stop`, each with its index."""
        self._go_to_or_before(first)
        while self._next < stop:
            index = self._next
            packet = next(self._packets, None)
            if packet is not None and packet.size == self._film.packets.size[index]:
                self._next += 1
                if index >= first:
                    yield index, packet
            elif self._has_sought:  # The seek went wrong, so read from the file's start instead.
                first = max(first, index)
                self._rewind(may_seek=False)
            else:
                raise FilmError(
                    f"{self._film.path}: changed while it was being read. "
                    "Run again when it is complete."
                )

    def _go_to_or_before(self, index: int) -> None:
        positions = self._film.packets.position
        is_behind = index < self._next
        is_far = is_behind or positions[index] - positions[self._next] > SEEK_BYTES
        if self._may_seek and is_far:
            if not self._seek(index):
                self._rewind(may_seek=False)
        elif is_behind:
            self._rewind(may_seek=False)

    def _rewind(self, may_seek: bool) -> None:
        self._may_seek = may_seek
        self.close()
        self._container = self.enter_context(open_container(self._film.path))
        self._stream = picture_stream(self._container)
        discard_all_but(self._container, self._stream)
        self._packets = read_packets(self._container, self._stream)
        self._next = 0
        self._has_sought = False

    def _seek(self, index: int) -> bool:
        """Try to land at or before packet `index`. Formats seek by either stamp, so try both."""
        table = self._film.packets
        earlier = max(index - EARLIER_PACKETS, 0)
        near = slice(max(index - SEARCHED_PACKETS, 0), index + 1)
        for stamp in (table.pts[index], table.dts[index], table.dts[earlier]):
            if stamp == NO_STAMP:
                continue
            try:
                self._container.seek(int(stamp), stream=self._stream)
            except av.FFmpegError:
                return False
            self._has_sought = True
            packets = read_packets(self._container, self._stream)
            for packet in islice(packets, LANDING_PACKETS):
                is_match = (table.pts[near] == packet.pts) & (table.size[near] == packet.size)
                if is_match.sum() == 1:
                    self._next = near.start + int(np.argmax(is_match))
                    self._packets = chain([packet], packets)
                    return True
        return False
