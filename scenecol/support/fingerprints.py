"""Know a file by its content, and tell without reading it that it has not changed."""

import errno
import hashlib
import sys
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import xxhash

from scenecol import progress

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
    """What the file system says of a file. A program that keeps its dates still moves `changed`."""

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
    if state.changed_ns % COARSE_TICK_NS == 0 or time.time_ns() - state.changed_ns < SETTLED_NS:
        return None
    return "-".join(map(str, state))


def fingerprint(path: Path) -> str:
    """Identify a file by every byte of it."""
    size = path.stat().st_size
    if size <= SAMPLED_BYTES:
        return sampled_fingerprint(path)  # Its samples cover a small file whole.
    digest, block = xxhash.xxh3_128(), memoryview(bytearray(BLOCK_BYTES))
    with path.open("rb", buffering=0) as file, progress.task("Checking", size) as advance:
        while count := file.readinto(block):
            digest.update(block[:count])
            advance(count)
    return digest.hexdigest()[:DIGITS]


@contextmanager
def fingerprinting(path: Path) -> Iterator[Callable[[], str]]:
    """Yield a function that returns the `fingerprint`, which a thread takes meanwhile.

    Work that reads the same file then shares its reads from the disk.
    """
    stopped = threading.Event()

    def check() -> None:
        if stopped.is_set():
            raise CancelledError

    def take() -> str:
        if not path.is_file():  # Opening a pipe would wait for ever.
            raise FileNotFoundError(errno.ENOENT, "No such ordinary file", str(path))
        with progress.listening(progress.silent), progress.checking(check):
            return fingerprint(path)

    with ThreadPoolExecutor(1) as pool:
        try:
            yield pool.submit(take).result
        finally:
            stopped.set()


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
    UNIX_EPOCH_TICKS = 116_444_736_000_000_000  # Windows counts ticks of 100 ns from 1601.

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
        return 100 * max(info.changed - UNIX_EPOCH_TICKS, 0) if is_known else 0
