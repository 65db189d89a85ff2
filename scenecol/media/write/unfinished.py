"""Tell whether a film is complete, and whether a program is still writing it."""

import os
import stat
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from scenecol import progress
from scenecol.media.container import is_mp4, open_container
from scenecol.media.structure import matroska, mp4
from scenecol.media.structure.parts import Malformed, mapped

# FAT and some network disks keep file times in steps of this length.
QUIET_SECONDS = 2.0


def is_closed(path: Path) -> bool:
    """Say whether the file shows that its writer finished. Only Matroska and MP4 can."""
    with open_container(path) as container, mapped(path) as data, suppress(Malformed):
        if matroska.is_matroska(data):
            return matroska.is_closed(data)
        if is_mp4(container):
            indexes = [stream.index_entries for stream in container.streams]
            last_packets = [index[-1] for index in indexes if len(index)]
            has_last_packets = all(last.pos + last.size <= len(data) for last in last_packets)
            return has_last_packets and mp4.is_closed(data)
    return False


def is_unbroken(path: Path) -> bool:
    """Say whether the container has no hole between its packets. This reads all through it."""
    try:
        with mapped(path) as data:
            if matroska.is_matroska(data):
                with progress.task("Verifying", len(data)) as advance:
                    matroska.check_unbroken(data, advance)
    except Malformed:
        return False
    return True


def is_open_for_writing(path: Path) -> bool:
    """Ask Linux, which shows the user's own processes. Windows itself protects an open file."""
    status = path.stat()
    for link in _descriptors():
        with suppress(OSError):
            is_for_writing = link.stat(follow_symlinks=False).st_mode & stat.S_IWUSR
            # Names are not compared, as a hard link or a container gives the writer another.
            if is_for_writing and os.path.samestat(link.stat(), status):
                return True
    return False


def wait_until_quiet(path: Path) -> None:
    """Give the writer of a file that has only just changed the time to change it again."""
    age = time.time() - path.stat().st_mtime
    if abs(age) < QUIET_SECONDS:
        time.sleep(QUIET_SECONDS - max(age, 0))


def _descriptors() -> Iterator[os.DirEntry[str]]:
    """A link to each open file. The link's own permissions say how the file was opened."""
    for folder in Path("/proc").glob("[0-9]*/fd"):
        with suppress(OSError), os.scandir(folder) as links:
            yield from links
