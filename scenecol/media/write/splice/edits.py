"""Copy a file with some of its bytes replaced."""

import os
from pathlib import Path
from typing import NamedTuple

from scenecol import progress

COPY_BYTES = 4 * 1024**2


class Edit(NamedTuple):
    """Replace the bytes from `start` up to `stop` by `data`, which may have another length."""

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

        def copy_up_to(position: int) -> None:
            while block := reader.read(max(0, min(COPY_BYTES, position - reader.tell()))):
                advance(writer.write(block))

        for edit in sorted(edits):
            copy_up_to(edit.start)
            writer.write(edit.data)
            reader.seek(edit.stop)
        copy_up_to(size)
        # Wait for the disk now. The film is then replaced right after it was last checked.
        writer.flush()
        os.fsync(writer.fileno())
