"""Results kept between runs. A cache that cannot be read or written only costs time."""

import json
import logging
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from scenecol import __version__
from scenecol.errors import FormatError, OutputError
from scenecol.support import files, fingerprints
from scenecol.timeline import records
from scenecol.timeline.segmentation import Segmentation

log = logging.getLogger("scenecol")


def cached(film: Path, settings: object, compute: Callable[[], Segmentation]) -> Segmentation:
    """Look a result up by the film's content and by all else that shaped it, or compute it.

    Samples of the film find the entry. Its stamp, or else every byte of it, confirms the entry.
    """
    try:
        state, stamp = fingerprints.file_state(film), fingerprints.stamp(film)
        samples = film.is_file() and fingerprints.sampled_fingerprint(film)
    except OSError:
        samples = False
    if not samples:
        return compute()  # It says what is wrong with the film.
    name = fingerprints.digest_of(__version__, samples, settings)
    path = files.cache_folder() / "results" / f"{name}.json"
    with suppress(FormatError, OSError):
        record = files.read_record(path, records.FORMAT, records.VERSION)
        result = replace(records.from_record(record, path), source=film)
        if stamp and record.get("stamp") == stamp:
            return result
        if record.get("fingerprint") == fingerprints.fingerprint(film):
            if stamp:
                _keep(path, record | {"stamp": stamp})
            return result
    with fingerprints.fingerprinting(film) as fingerprint:
        result = compute()
        with suppress(OSError):
            proof = {"fingerprint": fingerprint(), "stamp": stamp}
            if fingerprints.file_state(film) == state:  # Otherwise it may mix two versions.
                _keep(path, records.to_record(result) | proof)
    return result


def _keep(path: Path, record: dict[str, Any]) -> None:
    try:
        files.write_bytes(path, json.dumps(record).encode())
    except OutputError as error:
        log.info(f"The result is not cached. {error}")
