"""Run a function over many films, in worker processes or on a Ray cluster.

A worker that crashes is replaced, and its film is tried once more. One that reports no progress
for too long is stopped. Neither holds up the other films.
"""

import logging
import multiprocessing
import os
import signal
import threading
import time
from collections import deque
from collections.abc import Callable, Generator, Sequence
from contextlib import nullcontext, suppress
from dataclasses import dataclass
from itertools import islice
from multiprocessing.connection import Connection, wait
from typing import Any

from scenecol import progress
from scenecol.errors import ScenecolError, UsageError

PATIENCE_SECONDS = 600.0
RAY_RETRIES = 3
log = logging.getLogger("scenecol")


@dataclass(frozen=True)
class Result:
    """What came of one item: a value or an error, and the warnings on the way."""

    item: Any
    value: Any = None
    error: ScenecolError | None = None
    warnings: tuple[str, ...] = ()


def run(
    function: Callable[[Any], Any],
    items: Sequence[Any],
    workers: int | None = None,
    ray: str | None = None,
    patience: float = PATIENCE_SECONDS,
) -> Generator[Result, None, None]:
    """Yield a Result for each item as it finishes. Closing the generator stops every worker.

    `function` must be importable, and show that it is alive through `progress.task` at least every
    `patience` seconds. `str(item)` names an item in errors. With the address of a `ray` cluster,
    `workers` limits how many items run at once; by default each core takes one.
    """
    if not items:
        return
    if ray is None:
        cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
        workers = min(workers or cores or 1, len(items))
        results = _run_here(function, items, workers, max(1, (cores or 1) // workers), patience)
    else:
        results = _run_on_ray(function, items, workers or len(items), ray, patience)
    try:
        with progress.task(f"Working on {len(items)} films", len(items)) as advance:
            for result in results:
                for warning in result.warnings:
                    log.warning(warning)
                advance(1)
                yield result
    finally:
        results.close()


class _Worker:
    def __init__(self, threads: int) -> None:
        context = multiprocessing.get_context("spawn")
        self.pipe, far_end = context.Pipe()
        self.process = context.Process(target=_serve, args=(far_end, threads), daemon=True)
        self.process.start()
        far_end.close()

    def give(self, function: Callable[[Any], Any], item: Any, is_retry: bool) -> None:
        self.item, self.is_retry, self.heard_at = item, is_retry, time.monotonic()
        with suppress(OSError):  # If it has died, reading from it will tell.
            self.pipe.send((function, item))

    def stop(self) -> None:
        self.process.kill()
        self.process.join()
        self.pipe.close()


def _run_here(
    function: Callable[[Any], Any], items: Sequence[Any], count: int, threads: int, patience: float
) -> Generator[Result, None, None]:
    waiting = deque((item, False) for item in items)
    idle: list[_Worker] = []
    busy: list[_Worker] = []
    try:
        while waiting or busy:
            while waiting and len(busy) < count:
                busy.append(idle.pop() if idle else _Worker(threads))
                busy[-1].give(function, *waiting.popleft())
            wait([worker.pipe for worker in busy], timeout=min(patience, 1))
            for worker in busy.copy():
                try:
                    if worker.pipe.poll():
                        result, worker.heard_at = worker.pipe.recv(), time.monotonic()
                        if result is not None:
                            busy.remove(worker)
                            idle.append(worker)
                            yield result
                        continue
                    if time.monotonic() - worker.heard_at < patience:
                        continue
                    hung = True
                except (EOFError, OSError):
                    hung = False
                worker.stop()
                busy.remove(worker)
                if hung:
                    yield _failed(worker.item, f"made no progress for {patience:g} s")
                elif worker.is_retry:
                    yield _failed(worker.item, f"crashed twice (status {worker.process.exitcode})")
                else:
                    waiting.append((worker.item, True))
    finally:
        for worker in idle + busy:
            worker.process.kill()  # All at once, before waiting for any.
        for worker in idle + busy:
            worker.stop()


def _failed(item: Any, cause: str) -> Result:
    advice = "Check that the file plays, or try it again with --workers 1."
    return Result(item, error=ScenecolError(f"{item}: its worker {cause}. {advice}"))


def _serve(pipe: Connection, threads: int) -> None:
    """A worker's life: send None as a sign of life, and a Result for each item."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # The parent handles Ctrl-C, by killing us.
    for variable in ("SCENECOL_THREADS", "OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"):
        os.environ[variable] = str(threads)
    threading.Thread(target=_exit_with_parent, daemon=True).start()
    sending, warnings, last_sign = threading.Lock(), list[str](), 0.0

    def show_life(amount: float) -> None:
        nonlocal last_sign
        with sending:
            if time.monotonic() - last_sign > 0.1:
                last_sign = time.monotonic()
                pipe.send(None)

    class Collector(logging.Handler):
        def emit(self, record: logging.LogRecord) -> None:
            warnings.append(record.getMessage())

    log.handlers, log.propagate = [Collector(logging.WARNING)], False
    with suppress(EOFError, OSError), progress.listening(lambda *_: nullcontext(show_life)):
        while True:
            function, item = pipe.recv()
            value, error = None, None
            warnings.clear()
            show_life(0)
            try:
                value = function(item)
            except ScenecolError as failure:
                error = failure
            except Exception as failure:  # Not even a bug that one film meets stops the others.
                error = _failed(item, f"failed ({failure!r})").error
            with sending:
                pipe.send(Result(item, value, error, tuple(warnings)))


def _exit_with_parent() -> None:
    parent = multiprocessing.parent_process()
    assert parent is not None
    parent.join()
    os._exit(1)


def _run_one(function: Callable[[Any], Any], item: Any, patience: float) -> Result:
    """A Ray task. It supervises a worker of its own, because Ray does not notice a hang."""
    (result,) = _run_here(function, [item], 1, 1, patience)
    return result


def _run_on_ray(
    function: Callable[[Any], Any], items: Sequence[Any], count: int, address: str, patience: float
) -> Generator[Result, None, None]:
    if address in ("", "local"):
        raise UsageError("--ray needs the address of a running cluster. Leave it out to work here.")
    try:
        import ray
    except ImportError as error:
        raise ScenecolError("Ray is not installed. Run `pip install 'scenecol[ray]'`.") from error
    ours = not ray.is_initialized()
    try:
        if ours:
            ray.init(address, logging_level=logging.ERROR, log_to_driver=False)
    except (OSError, ValueError, RuntimeError, ray.exceptions.RayError) as error:
        cause = str(error).strip().partition("\n")[0]
        raise ScenecolError(f"{address}: cannot join Ray ({cause}). See `ray status`.") from error
    task = ray.remote(num_cpus=1, max_retries=RAY_RETRIES)(_run_one)
    waiting, running = iter(items), dict[Any, Any]()
    try:
        while True:
            for item in islice(waiting, count - len(running)):
                running[task.remote(function, item, patience)] = item
            if not running:
                return
            (finished,), _ = ray.wait(list(running))
            item = running.pop(finished)
            try:
                yield ray.get(finished)
            except ray.exceptions.RayError as error:
                yield _failed(item, f"was lost to Ray's {type(error).__name__}")
    finally:
        for unfinished in running:
            ray.cancel(unfinished, force=True)
        if ours:
            ray.shutdown()
