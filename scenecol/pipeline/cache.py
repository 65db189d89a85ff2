"""Results kept between runs. A cache that cannot be read or written only costs time."""

import json
import logging
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from scenecol import __version__
from scenecol.errors import FormatError, OutputError
from scenecol.support import files, fingerprints
from scenecol.timeline import records
from scenecol.timeline.segmentation import Segmentation

log = logging.getLogger("scenecol")


def results_folder() -> Path:
    return files.cache_folder() / "results"


def cached(film: Path, settings: object, compute: Callable[[], Segmentation]) -> Segmentation:
    """Look a result up by the film's content and by the `settings` that shaped it, or compute it.

    Samples of the film find the entry. Its stamp, or else every byte of it, confirms the entry.
    """
    try:
        state = fingerprints.file_state(film)
        stamp = fingerprints.stamp(film)
        samples = fingerprints.sampled_fingerprint(film) if film.is_file() else None
    except OSError:
        samples = None
    if samples is None:
        return compute()  # It says what is wrong with the film.

    entry = results_folder() / f"{fingerprints.digest_of(__version__, samples, settings)}.json"
    with suppress(FormatError, OSError):
        record = files.read_record(entry, records.FORMAT, records.VERSION)
        result = records.from_record(record, entry)
        if fingerprints.describes(record, film, save=partial(_save, entry)):
            return replace(result, source=film)

    with fingerprints.fingerprinting(film) as fingerprint:
        result = compute()
        with suppress(OSError):
            record = records.to_record(result) | {"fingerprint": fingerprint(), "stamp": stamp}
            if fingerprints.file_state(film) == state:  # Otherwise it may mix two versions.
                _save(entry, record)
    return result


def _save(entry: Path, record: dict[str, Any]) -> None:
    try:
        files.write_bytes(entry, json.dumps(record).encode())
    except OutputError as error:
        log.info(f"The result is not cached. {error}")
