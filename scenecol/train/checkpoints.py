"""The folder of a training run: one command at a time, and only the same run may resume."""

import json
import logging
import shutil
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, get_args

from filelock import AcquireReturnProxy, FileLock, Timeout
from safetensors import SafetensorError
from safetensors.torch import load

from scenecol.errors import ModelError, OutputError
from scenecol.models.devices import memory_advice
from scenecol.models.folder import DESCRIPTION
from scenecol.models.model import Model
from scenecol.models.state_dicts import State, write_state
from scenecol.support import files

RunKind = Literal["pretraining", "finetuning"]

VERSION = 1
CHECKPOINTS = "scenecol-checkpoints"  # It is deleted whole, so its name must be unusual.
# These settings do not change the result, so a resumed run may have others.
FREE_ON_RESUME = ("workers", "checkpoint_seconds")
# A key of a run's record. The keys are phrases, since an error names those that differ.
DECODED = "the films' keyframes and sound"
log = logging.getLogger("scenecol")


class Checkpoint:
    """The file that holds the state of one network's training, written every so often.

    `subject` is what it trains, as a message calls it, if the run trains several things.
    """

    def __init__(self, path: Path, interval_seconds: float, subject: str = "") -> None:
        self.path = path
        self._interval_seconds = interval_seconds
        self._subject = subject
        self._saved_at = time.monotonic()

    @property
    def is_due(self) -> bool:
        return time.monotonic() - self._saved_at >= self._interval_seconds

    def save(self, state: State) -> None:
        write_state(self.path, state)
        self._saved_at = time.monotonic()

    @contextmanager
    def restoring(self) -> Iterator[State]:
        """Yield the saved state. If the block cannot load it, the file is reported as damaged."""
        try:
            # A full GPU must not pass for damage, which would have the user delete the file.
            with memory_advice("Free some of it, and run the same command again."):
                yield load(self.path.read_bytes())  # Windows could not replace a mapped file.
        except (SafetensorError, KeyError, ValueError, RuntimeError) as error:
            action = f"train {self._subject}".strip()
            raise ModelError(
                f"{self.path}: is damaged. Delete it to {action} from the start."
            ) from error


@dataclass(frozen=True)
class RunFolder:
    """Holds a record of what a run depends on, its checkpoints, and in the end its model."""

    path: Path
    kind: RunKind

    @property
    def record_path(self) -> Path:
        return self.path / f"{self.kind}.json"

    def read_record(self) -> dict[str, Any]:
        return files.read_record(self.record_path, f"scenecol.{self.kind}", VERSION)

    def checkpoint_path(self, name: str) -> Path:
        return self.path / CHECKPOINTS / f"{name}.safetensors"

    @contextmanager
    def locked(
        self, record: dict[str, Any], force: bool, products: Sequence[str] = ()
    ) -> Iterator[None]:
        """Take the folder, which is new or holds a run that began with the same `record`.

        `force` deletes any earlier run, with the files that match the patterns in `products`.
        """
        is_occupied = any(self.path.glob("[!.]*"))
        if is_occupied and not force and not self.record_path.exists():
            raise OutputError(f"{self.path}: is not empty. Give another --out, or --force.")
        with self._acquire_lock():
            if force:
                records = [f"{kind}.json" for kind in get_args(RunKind)]
                self._delete(DESCRIPTION, f"{CHECKPOINTS}/*", *records, *products)
            elif self.record_path.exists():
                self._check_same_run(record)
            self._delete(f"{files.PARTIAL_PREFIX}*", f"{CHECKPOINTS}/{files.PARTIAL_PREFIX}*")
            files.write_record(self.record_path, f"scenecol.{self.kind}", VERSION, record)
            yield

    def finished_model(self) -> Model | None:
        """Return the run's model, and say so, if an earlier command has finished it."""
        if not (self.path / DESCRIPTION).exists():
            return None
        log.info(f"{self.path}: is already trained. Use --force to train it again.")
        return Model.load(self.path)

    def finish(self, model: Model) -> None:
        model.save(self.path)
        shutil.rmtree(self.path / CHECKPOINTS, ignore_errors=True)

    def _acquire_lock(self) -> AcquireReturnProxy:
        try:
            return FileLock(self.path / ".lock").acquire(timeout=0)
        except Timeout as error:
            raise OutputError(
                f"{self.path}: another command is training there. Wait for it."
            ) from error
        except OSError as error:
            raise OutputError(
                f"{self.path}: cannot be written ({error.strerror}). Give another."
            ) from error

    def _delete(self, *patterns: str) -> None:
        for pattern in patterns:
            for path in list(self.path.glob(pattern)):
                path.unlink()

    def _check_same_run(self, record: dict[str, Any]) -> None:
        old = self.read_record()
        new = json.loads(json.dumps(record))  # As it would be read back, with lists for tuples.
        if DECODED not in old:  # Release 0.1 did not record it.
            del new[DECODED]
        settings = _differing_keys(old.get("settings", {}), new.pop("settings"))
        settings = [key for key in settings if key not in FREE_ON_RESUME]
        # Other settings often mean other inputs too, and then only the settings are named.
        differences = settings or _differing_keys(old, new)
        if differences:
            raise OutputError(
                f"{self.path}: holds a run that differs in: {', '.join(differences)}. "
                "Give another --out, or --force to start again."
            )


def _differing_keys(old: dict[str, Any], new: dict[str, Any]) -> list[str]:
    return [key for key, value in new.items() if old.get(key) != value]
