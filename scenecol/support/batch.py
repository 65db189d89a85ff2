"""Run a function over many films: in this process, in worker processes or on a Ray cluster.

Failure has one policy. A fault of one film stops no other film. A fault that every film would
meet, such as a damaged model or a contradictory request, stops them all.
"""

import errno
import os
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import AbstractContextManager, closing, contextmanager
from dataclasses import dataclass, field
from typing import Any, TypeVar

from scenecol import progress
from scenecol.errors import FilmError, ModelError, OutputError, ScenecolError, UsageError
from scenecol.support.ray_cluster import run_on_ray
from scenecol.support.workers import Result, run_in_workers

IN_PROCESS = 0
PATIENCE_SECONDS = 600.0
# Nobody reads what we print any longer, or its disk is full.
STANDARD_OUTPUT_FAULTS = (errno.EPIPE, errno.ENOSPC)

Item = TypeVar("Item")
Value = TypeVar("Value")
FailureHandler = Callable[[ScenecolError], None]


@dataclass(frozen=True)
class Workers:
    """Where a batch runs.

    Attributes:
        count: how many films run at once, each in a worker process. By default each core takes
            one. With IN_PROCESS there is no worker, so a crash or a hang ends the whole batch.
        ray: the address of a Ray cluster to work on.
        patience: the seconds for which a worker may report no progress before it is stopped.
        device: where the work's networks run, so that Ray can give it a share of a GPU.
    """

    count: int | None = None
    ray: str | None = None
    patience: float = PATIENCE_SECONDS
    device: str | None = "cpu"

    def __post_init__(self) -> None:
        if self.count is not None and self.count < 0:
            raise UsageError(f"The number of workers is {self.count}. Give 0 or more.")
        if self.count == IN_PROCESS and self.ray is not None:
            raise UsageError("--workers 0 and --ray contradict each other. Give one of them.")
        if self.ray is not None and str(self.device).startswith("cuda:"):
            raise UsageError(f"{self.device}: Ray chooses each film's GPU. Give --device cuda.")


@dataclass
class Outcome:
    """What a command did to a library or a folder: films by name, and a message for each fault."""

    added: list[str] = field(default_factory=list)
    updated: list[str] = field(default_factory=list)
    unchanged: list[str] = field(default_factory=list)
    failures: list[str] = field(default_factory=list)

    def note_failure(self, error: ScenecolError) -> None:
        if isinstance(error, OutputError):  # All films go to one folder, so each would fail.
            raise error
        self.failures.append(str(error))

    def catching(self) -> AbstractContextManager[None]:
        return catching(self.note_failure)


@contextmanager
def catching(on_failure: FailureHandler) -> Iterator[None]:
    """Pass a fault of one film to `on_failure`, and go on. Raise a fault that all would meet."""
    try:
        yield
    except FilmError as error:
        on_failure(error)
    except (ModelError, UsageError):
        raise
    except ScenecolError as error:
        on_failure(error)
    except OSError as error:
        if error.filename is None and error.errno in STANDARD_OUTPUT_FAULTS:
            raise
        on_failure(FilmError(f"{error.filename or 'scenecol'}: {error.strerror}. Check the path."))


def core_count() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def run(
    function: Callable[[Item], Value],
    items: Sequence[Item],
    workers: Workers,
    on_failure: FailureHandler,
) -> list[tuple[Item, Value]]:
    """Call `function` on each item, and return the items that succeeded, with their values.

    Wherever it runs, what the function logs and prints appears here, in the order of the items.
    A worker must be able to import the function, and keeps it from one item to the next. Errors
    name an item by `str(item)`.
    """
    if not items:
        return []
    succeeded = []
    films_task = progress.task if len(items) > 1 else progress.silent
    with films_task("Films", len(items)) as advance:
        if workers.count == IN_PROCESS:
            for item in items:
                with catching(on_failure):
                    succeeded.append((item, function(item)))
                advance(1)
            return succeeded
        with closing(_in_order(_results(function, items, workers), advance)) as results:
            for item, result in zip(items, results, strict=True):
                with catching(on_failure):
                    succeeded.append((item, result.replay()))
    return succeeded


def _results(
    function: Callable[[Any], Any], items: Sequence[Any], workers: Workers
) -> Generator[tuple[int, Result], None, None]:
    if workers.ray is not None:
        at_once = workers.count or len(items)
        return run_on_ray(function, items, at_once, workers.ray, workers.patience, workers.device)
    count = min(workers.count or core_count(), len(items))
    threads = max(1, core_count() // count) if count > 1 else None
    return run_in_workers(function, items, count, threads, workers.patience)


def _in_order(
    results: Generator[tuple[int, Result], None, None], advance: progress.Advance
) -> Generator[Result, None, None]:
    """Hold back early results, so that neither the output nor the outcome depends on timing."""
    early: dict[int, Result] = {}
    next_index = 0
    try:
        for index, result in results:
            advance(1)
            early[index] = result
            while next_index in early:
                yield early.pop(next_index)
                next_index += 1
    finally:
        results.close()
        for result in early.values():  # The batch has been cut short, but these films are done.
            result.log_messages()
