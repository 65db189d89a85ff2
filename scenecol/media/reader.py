"""Fetch picture packets by their place in a film's packet table."""

from collections.abc import Iterator
from contextlib import ExitStack
from itertools import chain, islice

import av
import numpy as np
from av.stream import Discard

from scenecol.errors import FilmError
from scenecol.media.container import open_container, picture_stream, read_packets
from scenecol.media.film import Film
from scenecol.media.packets import NO_STAMP

# Reading on through this many bytes costs about as much as a seek.
SEEK_BYTES = 1_000_000


class PacketReader(ExitStack):
    """Seeks where the packet that it lands on can be recognised, and reads onward elsewhere."""

    def __init__(self, film: Film) -> None:
        super().__init__()
        self.film = film
        self._may_seek = film.timestamps.knows_order and not len(film.timestamps.joins)
        self._rewind()

    def read(self, first: int, stop: int) -> Iterator[tuple[int, av.Packet]]:
        table = self.film.packets
        is_far = table.position[first] - table.position[min(self._next, first)] > SEEK_BYTES
        if self._may_seek and (is_far or first < self._next) and not self._seek(first):
            self._may_seek = False
            self._rewind()
        if first < self._next:
            self._rewind()
        while self._next < stop:
            index, packet = self._next, next(self._packets, None)
            if packet is None or packet.size != table.size[index]:
                if not self._has_sought:
                    raise FilmError(
                        f"{self.film.path}: changed while it was being read. "
                        "Run again when it is complete."
                    )
                first, self._may_seek = max(first, index), False
                self._rewind()
                continue
            self._next += 1
            if index >= first:
                yield index, packet

    def _rewind(self) -> None:
        self.close()
        self._container = self.enter_context(open_container(self.film.path))
        self._stream = picture_stream(self._container)
        for other in self._container.streams:
            if other.index != self._stream.index:
                other.discard = Discard.all
        self._packets = read_packets(self._container, self._stream)
        self._next, self._has_sought = 0, False

    def _seek(self, index: int) -> bool:
        """Stand at or before packet `index`. Formats seek by either stamp, so try both."""
        table = self.film.packets
        for stamp in (table.pts[index], table.dts[index], table.dts[max(index - 30, 0)]):
            try:
                if stamp == NO_STAMP:
                    continue
                self._container.seek(int(stamp), stream=self._stream)
            except av.FFmpegError:
                return False
            self._has_sought = True
            packets = read_packets(self._container, self._stream)
            near = slice(max(index - 2000, 0), index + 1)
            for packet in islice(packets, 3):
                same = (table.pts[near] == packet.pts) & (table.size[near] == packet.size)
                if same.sum() == 1:
                    self._next = near.start + int(np.argmax(same))
                    self._packets = chain([packet], packets)
                    return True
        return False
