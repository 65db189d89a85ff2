"""The folder of a training run: one command at a time, and only the same run may resume."""

import json
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from scenecol.errors import OutputError
from scenecol.library.film import StoredFilm
from scenecol.models.folder import DESCRIPTION
from scenecol.support import files
from scenecol.support.fingerprints import digest_of

VERSION = 1
CHECKPOINTS = "scenecol-checkpoints"  # It is deleted whole, so it must not be a name of the user's.
FREE_ON_RESUME = ("workers", "checkpoint_seconds")
DECODED = "the films' keyframes and sound"


def decoded_digest(films: Iterable[StoredFilm]) -> str:
    """A film keeps its id when it gets another sound track, or other linked keyframes."""
    return digest_of(*(film.revision(("keyframes", "log_mel")) for film in films))


@contextmanager
def claimed(
    out: Path, name: str, record: dict[str, Any], force: bool, products: Sequence[str] = ()
) -> Iterator[None]:
    """Hold `out`: a new folder, or one in which a run with the same `record` has started.

    The record is kept as `name`.json. `force` deletes the earlier run's `products` (patterns) too.
    """
    path, kind = out / f"{name}.json", f"scenecol.{name}"
    if not force and any(out.glob("[!.]*")) and not path.exists():
        raise OutputError(f"{out}: is not empty. Give another --out, or --force.")
    try:
        lock = FileLock(out / ".lock").acquire(timeout=0)
    except Timeout as error:
        raise OutputError(f"{out}: another command is training there. Wait for it.") from error
    except OSError as error:
        raise OutputError(f"{out}: cannot be written ({error.strerror}). Give another.") from error
    with lock:
        stale = [f"{files.PARTIAL_PREFIX}*", f"{CHECKPOINTS}/{files.PARTIAL_PREFIX}*"]
        if force:
            stale += [
                DESCRIPTION,
                f"{CHECKPOINTS}/*",
                "pretraining.json",
                "finetuning.json",
                *products,
            ]
        elif path.exists() and (
            changed := _changes(files.read_record(path, kind, VERSION), record)
        ):
            raise OutputError(
                f"{out}: holds a run that differs in: {', '.join(changed)}. "
                "Give another --out, or --force to start again."
            )
        for leftover in {found for pattern in stale for found in out.glob(pattern)}:
            leftover.unlink()
        files.write_record(path, kind, VERSION, record)
        yield


def _changes(old: dict[str, Any], record: dict[str, Any]) -> list[str]:
    new = json.loads(json.dumps(record))
    settings = [k for k, v in new.pop("settings").items() if old.get("settings", {}).get(k) != v]
    settings = [key for key in settings if key not in FREE_ON_RESUME]
    if DECODED not in old:  # Release 0.1 did not record it.
        new.pop(DECODED, None)
    return settings or [key for key, value in new.items() if old.get(key) != value]
