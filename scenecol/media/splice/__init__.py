"""Put chapters into Matroska or MP4 by changing only the bytes that hold and index them.

A remux keeps just what FFmpeg models. A splice keeps the rest too: links between files, nested
and private tags, data tracks and edit lists.
"""

from typing import NamedTuple


class Edit(NamedTuple):
    """Replace the bytes from `start` up to `stop`."""

    start: int
    stop: int
    data: bytes


class CannotSplice(Exception):
    """The file has a layout that only a remux can change."""
