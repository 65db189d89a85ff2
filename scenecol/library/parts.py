"""Read and write the files of a stored film. A damaged one is named, with the way to mend it."""

import json
import tokenize
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from scenecol.errors import FormatError, LibraryError
from scenecol.support import files

VERSION = 1


def damaged(path: Path) -> LibraryError:
    remedy = "Ingest or import the film again, which keeps its labels"
    if path.name == "labels.json":
        remedy = "Restore it, or import the labels again with --force"
    elif path.parent.name == "features":
        remedy = "Import the features again"
    return LibraryError(f"{path}: is missing or damaged. {remedy}.")


def read_record(path: Path, name: str, version: int = VERSION) -> dict[str, Any]:
    """A file of a newer release is not damaged, and raises FormatError."""
    try:
        record = json.loads(path.read_bytes())
    except (OSError, ValueError, RecursionError) as error:
        raise damaged(path) from error
    try:
        return files.check_format(record, name, version, path)
    except FormatError as error:
        is_ours = isinstance(record, dict) and record.get("format") == name
        if is_ours and isinstance(record.get("version"), int):
            raise
        raise damaged(path) from error


def read_array(path: Path, mapped: bool = False) -> NDArray[Any]:
    try:
        return np.load(path, mmap_mode="r" if mapped else None, allow_pickle=False)
    except (OSError, ValueError, EOFError, SyntaxError, tokenize.TokenError) as error:
        raise damaged(path) from error


def write_array(path: Path, array: NDArray[Any]) -> None:
    with files.atomic(path) as partial:
        np.save(partial, array, allow_pickle=False)
