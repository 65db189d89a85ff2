"""Atomic writes and versioned JSON."""

import json
import os
import secrets
import shutil
import tempfile
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import platformdirs

from scenecol.errors import FormatError, OutputError

PARTIAL_PREFIX = ".partial-"


@contextmanager
def atomic(path: Path, tidy: bool = False) -> Iterator[Path]:
    """Yield a free name beside `path`; the file or folder made there becomes `path` on success.

    A file replaces an existing file. A folder replaces only an empty folder. With `tidy`, the
    files that killed runs left unfinished for this same path are deleted first.
    """
    stem = f"{PARTIAL_PREFIX}{zlib.crc32(os.fsencode(path.name)):08x}-"
    partial = path.with_name(f"{stem}{secrets.token_hex(6)}{path.suffix[:16]}")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        for leftover in path.parent.glob(f"{stem}*") if tidy else ():
            leftover.unlink(missing_ok=True)
        yield partial
        for file in partial.rglob("*") if partial.is_dir() else [partial]:
            if file.is_file():
                with file.open("rb") as written:
                    os.fsync(written.fileno())
        partial.replace(path)
    except OSError as error:
        raise OutputError(
            f"{path}: cannot be written ({error.strerror or error}). "
            "Check the folder's permissions and free space, or write elsewhere."
        ) from error
    finally:
        shutil.rmtree(partial, ignore_errors=True)
        with suppress(OSError):
            partial.unlink()


def write_bytes(path: Path, data: bytes) -> None:
    with atomic(path) as partial:
        partial.write_bytes(data)


def check_writable(path: Path) -> None:
    """Try the nearest folder that exists, since permission bits do not show a read-only disk."""
    try:
        folder = next(parent for parent in Path(os.path.realpath(path)).parents if parent.exists())
        tempfile.TemporaryFile(dir=folder).close()
    except OSError as error:
        raise OutputError(
            f"{path}: cannot be written ({error.strerror}). "
            "Check the folder's permissions, or write elsewhere."
        ) from error


def check_output(path: Path, force: bool) -> None:
    """Refuse, before the slow work, a file that cannot or may not be written."""
    check_writable(path)
    if path.is_dir():
        raise OutputError(f"{path}: is a folder. Give a file name.")
    if path.exists() and not force:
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
