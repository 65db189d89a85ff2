"""Results kept between runs. A cache that cannot be read or written only costs time."""

import hashlib
import json
import logging
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from scenecol import __version__, files, records
from scenecol.errors import FormatError, OutputError
from scenecol.fingerprints import fingerprint
from scenecol.timeline import Segmentation

log = logging.getLogger("scenecol")


def cached(film: Path, settings: object, compute: Callable[[], Segmentation]) -> Segmentation:
    """Look a result up by the film's content and by all else that shaped it, or compute it."""
    try:
        modified, key = film.stat().st_mtime_ns, film.is_file() and fingerprint(film)
    except OSError:
        return compute()  # It says what is wrong with the film.
    name = hashlib.sha256(repr((__version__, key, settings)).encode()).hexdigest()[:32]
    path = files.cache_folder() / "results" / f"{name}.json"
    with suppress(FormatError):
        record = files.read_record(path, records.FORMAT, records.VERSION)
        result = records.from_record(record, path)
        # A download can fill its last holes between the places that a fingerprint samples.
        if not result.warnings or record.get("modified") == modified:
            return replace(result, source=film)
    result = compute()
    try:
        record = records.to_record(result) | {"modified": modified}
        files.write_bytes(path, json.dumps(record).encode())
    except OutputError as error:
        log.info(f"The result is not cached. {error}")
    return result
