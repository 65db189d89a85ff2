"""The names of a library's files, and how its records and arrays are read and written."""

import json
import tokenize
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from scenecol.errors import LibraryError
from scenecol.support import files

VERSION = 1

# In the library's folder.
MARKER = "library.json"
SPLITS = "splits.json"
FILMS = "films"
REVISIONS = "revisions"
SUPERSEDED = "superseded"

# In a film's folder.
DESCRIPTION = "film.json"
IDENTITY = "identity.json"
SHOTS = "shots.json"
LABELS = "labels.json"
KEYFRAME_JPEGS = "keyframes.bin"
KEYFRAME_INDEX = "keyframes.npy"
KEYFRAME_LINK = "keyframes.json"
LOG_MEL = "log_mel.npy"
FEATURES = "features"
EMBEDDINGS = "embeddings"


def damaged(path: Path) -> LibraryError:
    """Return the error that names a damaged file and the way to mend it."""
    if path.name == LABELS:
        remedy = "Restore it, or import the labels again with --force"
    elif path.parent.name == FEATURES:
        remedy = "Import the features again"
    else:
        remedy = "Ingest or import the film again, which keeps its labels"
    return LibraryError(f"{path}: is missing or damaged. {remedy}.")


def format_of(path: Path) -> str:
    """A record's format is named after its file: `film.json` holds a `scenecol.film`."""
    return f"scenecol.{path.stem}"


def read_record(
    path: Path, format_name: str | None = None, version: int = VERSION
) -> dict[str, Any]:
    """Raise LibraryError for a damaged file, and FormatError for one from a newer release."""
    format_name = format_name or format_of(path)
    try:
        record = json.loads(path.read_bytes())
    except (OSError, ValueError, RecursionError) as error:
        raise damaged(path) from error
    is_ours = isinstance(record, dict) and record.get("format") == format_name
    if not is_ours or not isinstance(record.get("version"), int):
        raise damaged(path)
    return files.check_format(record, format_name, version, path)


def write_record(path: Path, fields: Mapping[str, Any]) -> None:
    files.write_record(path, format_of(path), VERSION, fields)


def read_array(path: Path, mapped: bool = False) -> NDArray[Any]:
    try:
        return np.load(path, mmap_mode="r" if mapped else None, allow_pickle=False)
    except (OSError, ValueError, EOFError, SyntaxError, tokenize.TokenError) as error:
        raise damaged(path) from error


def write_array(path: Path, array: NDArray[Any]) -> None:
    with files.atomic(path) as partial:
        np.save(partial, array, allow_pickle=False)
