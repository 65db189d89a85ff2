"""Map a file into memory, and describe the parts that are found in it."""

import mmap
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

Bytes = bytes | mmap.mmap


class Part(NamedTuple):
    """Where a Matroska element or an MP4 box lies. Its header runs from `start` up to `body`."""

    kind: bytes
    start: int
    body: int
    stop: int

    def content(self, data: Bytes) -> bytes:
        return data[self.body : self.stop]


class Extra(NamedTuple):
    """Something in a file's headers that a copy must repeat. Error messages use its name."""

    name: str
    value: bytes = b""


class Malformed(Exception):
    """The bytes are of another format, damaged or cut short."""


@contextmanager
def mapped(path: Path) -> Iterator[Bytes]:
    with path.open("rb") as file:
        if sys.platform == "win32":
            data = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
        else:  # A FUSE disk without a page cache, such as a mergerfs pool, refuses a shared map.
            data = mmap.mmap(file.fileno(), 0, mmap.MAP_PRIVATE, mmap.PROT_READ)
        with data:
            yield data
