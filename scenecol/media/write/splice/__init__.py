"""Put chapters into Matroska or MP4 by changing only the bytes that hold and index them.

A remux keeps just what FFmpeg models. A splice keeps the rest too: links between files, nested
and private tags, data tracks and edit lists.
"""

import os
from pathlib import Path
from typing import NamedTuple

from scenecol import progress

COPY_BYTES = 4 * 1024**2


class Edit(NamedTuple):
    """Replace the bytes from `start` up to `stop`."""

    start: int
    stop: int
    data: bytes


class CannotSplice(Exception):
    """The file has a layout that only a remux can change."""


def copy_with(source: Path, edits: list[Edit], destination: Path) -> None:
    size = source.stat().st_size
    with (
        source.open("rb") as reader,
        destination.open("wb") as writer,
        progress.task("Copying", size) as advance,
    ):
        for edit in [*edits, Edit(size, size, b"")]:
            while block := reader.read(max(0, min(COPY_BYTES, edit.start - reader.tell()))):
                advance(writer.write(block))
            writer.write(edit.data)
            reader.seek(edit.stop)
        # Now, so that no long wait comes between the last look at the film and its replacement.
        writer.flush()
        os.fsync(writer.fileno())
