"""Know a file by its content, and tell without reading it that it has not changed."""

import errno
import hashlib
import sys
import time
from collections.abc import Callable
from contextlib import AbstractContextManager, suppress
from pathlib import Path
from typing import Any, NamedTuple

import xxhash

from scenecol import progress
from scenecol.errors import OutputError
from scenecol.support import threads

DIGITS = 24
SAMPLES = 256
SAMPLE_BYTES = 64 * 1024
SAMPLED_BYTES = SAMPLES * SAMPLE_BYTES
BLOCK_BYTES = 2**20
# FAT and exFAT count in steps of this or more, and keep no change time. Nor do SSHFS and its like.
COARSE_TICK_NS = 10_000_000
# A second edit within one tick of the system's clock would leave the change time as it is.
SETTLED_NS = 50_000_000


class FileState(NamedTuple):
    """What the file system says of a file. An edit that keeps the dates moves `changed_ns`."""

    inode: int
    size: int
    modified_ns: int
    changed_ns: int


def file_state(path: Path) -> FileState:
    status = path.stat()
    changed = status.st_ctime_ns
    if sys.platform == "win32":
        changed = _windows_change_time(path) if path.is_file() else 0
    return FileState(status.st_ino, status.st_size, status.st_mtime_ns, changed)


def stamp(path: Path) -> str | None:
    """A text that any later edit changes, or None where only reading the file can tell.

    Take it before reading the file, and keep it with what was read.
    """
    state = file_state(path)
    is_coarse = state.changed_ns % COARSE_TICK_NS == 0
    is_recent = time.time_ns() - state.changed_ns < SETTLED_NS
    if is_coarse or is_recent:
        return None
    return "-".join(map(str, state))


def fingerprint(path: Path) -> str:
    """Identify a file by every byte of it."""
    size = path.stat().st_size
    if size <= SAMPLED_BYTES:
        return sampled_fingerprint(path)  # Its samples cover a small file whole.
    digest = xxhash.xxh3_128()
    block = memoryview(bytearray(BLOCK_BYTES))
    with path.open("rb", buffering=0) as file, progress.task("Checking", size) as advance:
        while count := file.readinto(block):
            digest.update(block[:count])
            advance(count)
    return digest.hexdigest()[:DIGITS]


def fingerprinting(path: Path) -> AbstractContextManager[Callable[[], str]]:
    """Take the `fingerprint` in a thread during a block. Yields a function that returns it.

    Work that reads the same file meanwhile shares its reads from the disk.
    """

    def take_silently() -> str:
        if not path.is_file():  # Opening a pipe would wait for ever.
            raise FileNotFoundError(errno.ENOENT, "No such ordinary file", str(path))
        with progress.listening(progress.silent):
            return fingerprint(path)

    return threads.running(take_silently)


def describes(record: dict[str, Any], path: Path, save: Callable[[dict[str, Any]], None]) -> bool:
    """Whether the "stamp" or else the "fingerprint" in `record` is that of the file as it is now.

    If only the stamp is out of date, the record is saved with a new one, to spare the next reading.
    """
    current_stamp = stamp(path)
    if current_stamp and record.get("stamp") == current_stamp:
        return True
    if record.get("fingerprint") != fingerprint(path):
        return False
    if current_stamp:
        with suppress(OutputError):
            save(record | {"stamp": current_stamp})
    return True


def sampled_fingerprint(path: Path) -> str:
    """Tell most files apart by their size and by 16 MiB spread through them.

    It misses an edit between the samples. Release 0.1 stored it as the identity of a file.
    """
    size = path.stat().st_size
    digest = hashlib.sha256(str(size).encode())
    last_start = max(size, SAMPLED_BYTES) - SAMPLE_BYTES
    with path.open("rb", buffering=0) as file:
        for sample in range(SAMPLES):
            file.seek(sample * last_start // (SAMPLES - 1))
            digest.update(file.read(SAMPLE_BYTES))
    return digest.hexdigest()[:DIGITS]


def digest_of(*values: object) -> str:
    """Identify plain values by how they print."""
    return xxhash.xxh3_128_hexdigest(ascii(values).encode())[:DIGITS]


if sys.platform == "win32":
    import ctypes
    import msvcrt
    from ctypes import wintypes

    FILE_BASIC_INFO = 0
    TICK_NS = 100
    UNIX_EPOCH_TICKS = 116_444_736_000_000_000  # Windows counts from 1601.

    class _BasicInfo(ctypes.Structure):
        _fields_ = (
            ("created", wintypes.LARGE_INTEGER),
            ("accessed", wintypes.LARGE_INTEGER),
            ("written", wintypes.LARGE_INTEGER),
            ("changed", wintypes.LARGE_INTEGER),
            ("attributes", wintypes.DWORD),
        )

    def _windows_change_time(path: Path) -> int:
        """On Windows, `st_ctime` is when the file was made. Returns 0 if no change time is kept."""
        info = _BasicInfo()
        with path.open("rb", buffering=0) as file:
            handle = wintypes.HANDLE(msvcrt.get_osfhandle(file.fileno()))
            is_known = ctypes.windll.kernel32.GetFileInformationByHandleEx(
                handle, FILE_BASIC_INFO, ctypes.byref(info), ctypes.sizeof(info)
            )
        return TICK_NS * max(info.changed - UNIX_EPOCH_TICKS, 0) if is_known else 0
