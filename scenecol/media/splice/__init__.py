"""Put chapters into Matroska or MP4 by changing only the bytes that hold and index them.

A remux keeps just what FFmpeg models. A splice keeps the rest too: display sizes, regional
languages, nested and private tags, data tracks and edit lists.
"""

import mmap
from collections.abc import Sequence
from typing import NamedTuple

Chapters = Sequence[tuple[float, float, str]]
Bytes = bytes | mmap.mmap


class Edit(NamedTuple):
    """Replace the bytes from `start` up to `stop`."""

    start: int
    stop: int
    data: bytes


class Part(NamedTuple):
    """Where a Matroska element or an MP4 box lies."""

    kind: bytes
    start: int
    body: int
    stop: int


class CannotSplice(Exception):
    """The file is of another kind, or has a layout that only a remux can mend."""
