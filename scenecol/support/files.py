"""Write files atomically, refuse outputs early, and keep JSON records with a version."""

import json
import os
import re
import secrets
import shutil
import stat
import sys
import tempfile
import zlib
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import platformdirs

from scenecol.errors import FormatError, OutputError

PARTIAL_PREFIX = ".partial-"
RANDOM_BYTES = 6
MAX_SUFFIX_LETTERS = 16
# Windows syncs only a handle that may write. Elsewhere, a read-only copy must still open.
SYNC_MODE = "r+b" if sys.platform == "win32" else "rb"
# With a colon, as in `film.mkv:notes`, a name would stand for a hidden part of another file.
NOT_IN_WINDOWS_NAMES = re.compile(r'[<>:"|?*\x00-\x1f]')


@contextmanager
def atomic(path: Path, tidy: bool = False) -> Iterator[Path]:
    """Yield a free name beside `path`; the file or folder made there becomes `path` on success.

    A file replaces an existing file. A folder replaces only an empty folder. With `tidy`, the
    files that killed runs left unfinished for this same path are deleted first.
    """
    suffix = path.suffix[:MAX_SUFFIX_LETTERS]
    partial = path.with_name(f"{_partial_stem(path)}{secrets.token_hex(RANDOM_BYTES)}{suffix}")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        if tidy:
            discard_partials(path)
        yield partial
        _sync(partial)
        if sys.platform == "win32" and partial.is_dir() and _is_empty_folder(path):
            path.rmdir()  # Windows renames over no folder, not even an empty one.
        partial.replace(path)
    except OSError as error:
        remedy = "Check the folder's permissions and free space, or write elsewhere."
        if sys.platform == "win32" and isinstance(error, PermissionError):
            remedy = "Close any program that has it open, and check that it is not read-only."
        cause = error.strerror or error
        raise OutputError(f"{path}: cannot be written ({cause}). {remedy}") from error
    finally:
        _discard(partial)


def discard_partials(path: Path) -> None:
    """Delete what killed processes left unfinished of `path`."""
    for leftover in path.parent.glob(f"{_partial_stem(path)}*"):
        _discard(leftover)


def _partial_stem(path: Path) -> str:
    """A checksum stands for the name, which may already be as long as the file system allows."""
    return f"{PARTIAL_PREFIX}{zlib.crc32(os.fsencode(path.name)):08x}-"


def _sync(path: Path) -> None:
    """Wait until a file, or each file in a folder, is on the disk."""
    for file in filter(Path.is_file, [path, *path.rglob("*")]):
        with file.open(SYNC_MODE) as written:
            os.fsync(written.fileno())


def _is_empty_folder(path: Path) -> bool:
    return path.is_dir() and not any(path.iterdir())


def _discard(partial: Path) -> None:
    shutil.rmtree(partial, ignore_errors=True)
    with suppress(OSError):
        if sys.platform == "win32":
            partial.chmod(stat.S_IWRITE)  # Windows does not delete a read-only file.
        partial.unlink()


def write_bytes(path: Path, data: bytes) -> None:
    with atomic(path) as partial:
        partial.write_bytes(data)


def as_paths(paths: Iterable[str | Path] | str | Path) -> list[Path]:
    """For the functions that take one path or several."""
    return [Path(paths)] if isinstance(paths, str | Path) else [Path(path) for path in paths]


def real_path(path: str | os.PathLike[str]) -> Path:
    """Where `path` leads once its folders are made, with links followed and `new/..` taken out."""
    return Path(os.path.realpath(path))


def without_dots(folder: str | Path) -> Path:
    """`new/../model` does not exist until `new` is made, so it is spelled as what it will be."""
    return real_path(folder) if ".." in Path(folder).parts else Path(folder)


def try_writing_in(folder: Path) -> None:
    """Raise OSError unless a file can be made in `folder`. None is left there."""
    if sys.platform == "win32":  # There, `tempfile` meets a refusal with two billion more tries.
        trial = folder / f"{PARTIAL_PREFIX}{secrets.token_hex(RANDOM_BYTES)}"
        os.close(os.open(trial, os.O_CREAT | os.O_EXCL | os.O_WRONLY | os.O_TEMPORARY))
    else:
        tempfile.TemporaryFile(dir=folder).close()


def check_writable(path: Path) -> None:
    """Try the nearest folder that exists, since permission bits do not show a read-only disk."""
    try:
        real = real_path(path)
        if sys.platform == "win32" and any(map(NOT_IN_WINDOWS_NAMES.search, real.parts[1:])):
            raise OutputError(f"{path}: is not a name that Windows allows. Give another.")
        existing_folders = filter(Path.exists, real.parents)
        try_writing_in(next(existing_folders, real))
    except OSError as error:
        raise OutputError(
            f"{path}: cannot be written ({error.strerror}). "
            "Check the folder's permissions, or write elsewhere."
        ) from error


def check_output(path: Path, force: bool, inputs: Iterable[Path] = ()) -> None:
    """Refuse, before the slow work, a file that cannot or may not be written.

    Not even `force` replaces one of the `inputs`, or a file in a folder that is among them.
    """
    check_writable(path)
    real = real_path(path)
    if not real.exists():
        return
    if not real.is_file():
        raise OutputError(f"{path}: is a folder or a device. Give a file name.")
    for source in filter(os.path.exists, inputs):
        if any(place.samefile(source) for place in (real, *real.parents)):
            raise OutputError(f"{path}: is part of this command's input. Write elsewhere.")
    if not force:
        raise OutputError(f"{path}: exists. Give --force to replace it.")


def cache_folder() -> Path:
    return Path(os.environ.get("SCENECOL_CACHE") or platformdirs.user_cache_dir("scenecol"))


def check_format(record: Any, name: str, version: int, origin: object) -> dict[str, Any]:
    """Return `record` if it declares the format `name`, at `version` or an earlier one."""
    if not isinstance(record, dict) or record.get("format") != name:
        raise FormatError(f"{origin}: is not a {name} file. Give one that scenecol wrote.")
    found = record.get("version")
    if not isinstance(found, int) or found > version:
        raise FormatError(
            f"{origin}: has format version {found}, and this scenecol reads up to {version}. "
            "Upgrade scenecol."
        )
    return record


def read_record(path: Path, name: str, version: int) -> dict[str, Any]:
    try:
        record = json.loads(path.read_bytes())
    except OSError as error:
        raise FormatError(f"{path}: cannot be read ({error.strerror}). Check the path.") from error
    except (ValueError, RecursionError) as error:
        raise FormatError(f"{path}: is not valid JSON ({error}). Restore or remake it.") from error
    return check_format(record, name, version, path)


def write_record(path: Path, name: str, version: int, fields: Mapping[str, Any]) -> None:
    record = {"format": name, "version": version, **fields}
    write_bytes(path, json.dumps(record, indent=1, allow_nan=False).encode() + b"\n")
