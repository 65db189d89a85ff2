"""Run a function over many films, in worker processes or on a Ray cluster.

A worker that crashes is replaced, and its film is tried once more. One that reports no progress
for too long is stopped. Neither holds up the other films.
"""

import logging
import os
import pickle
import sys
import threading
import time
from collections import deque
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import closing, nullcontext, suppress
from dataclasses import dataclass
from itertools import islice
from logging.handlers import BufferingHandler
from queue import Empty, SimpleQueue
from subprocess import PIPE, Popen
from typing import IO, Any

from scenecol import progress
from scenecol.errors import ScenecolError, UsageError

PATIENCE_SECONDS = 600.0
RAY_RETRIES = 3
THREAD_VARIABLES = ("SCENECOL_THREADS", "OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS")
log = logging.getLogger("scenecol")

Function = Callable[[Any], Any]


@dataclass(frozen=True)
class Result:
    """What came of one item: a value or an error, and the warnings on the way."""

    item: Any
    value: Any = None
    error: ScenecolError | None = None
    warnings: tuple[str, ...] = ()


def core_count() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def run(
    function: Function,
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
        workers = min(workers or core_count(), len(items))
        results = _run_here(function, items, workers, max(1, core_count() // workers), patience)
    else:
        results = _run_on_ray(function, items, workers or len(items), ray, patience)
    with closing(results), progress.task("Films", len(items)) as advance:
        for result in results:
            for warning in result.warnings:
                log.warning(warning)
            advance(1)
            yield result


class _Worker:
    """A fresh Python. One from `multiprocessing` would run the user's own script again.

    It puts itself in `inbox` with each Result, and with None when it has died.
    """

    def __init__(self, threads: int, inbox: "SimpleQueue[tuple[_Worker, Result | None]]") -> None:
        environment = dict.fromkeys(THREAD_VARIABLES, str(threads)) | os.environ
        self.process = Popen(
            [sys.executable, "-P", "-c", f"from {__name__} import _serve; _serve()"],
            stdin=PIPE,
            stdout=PIPE,
            env=environment | {"PYTHONPATH": os.pathsep.join(map(str, sys.path))},
            process_group=0,  # Ctrl-C reaches only the parent, which then kills the workers.
        )
        assert self.process.stdin and self.process.stdout
        self.orders, self.heard_at = self.process.stdin, time.monotonic()

        def listen(answers: IO[bytes]) -> None:
            for result in _messages(answers):
                self.heard_at = time.monotonic()
                if result is not None:
                    inbox.put((self, result))
            inbox.put((self, None))

        threading.Thread(target=listen, args=[self.process.stdout], daemon=True).start()

    def give(self, function: Function, item: Any, is_retry: bool) -> None:
        self.item, self.is_retry, self.heard_at = item, is_retry, time.monotonic()
        with suppress(OSError):  # If it has died, the inbox will tell.
            _send(self.orders, (function, item))

    def stop(self) -> None:
        self.process.kill()
        with suppress(OSError):
            self.orders.close()
        self.process.wait()


def _run_here(
    function: Function, items: Sequence[Any], count: int, threads: int, patience: float
) -> Generator[Result, None, None]:
    waiting = deque((item, False) for item in items)
    inbox: SimpleQueue[tuple[_Worker, Result | None]] = SimpleQueue()
    idle: list[_Worker] = []
    busy: list[_Worker] = []
    try:
        while waiting or busy:
            while waiting and len(busy) < count:
                busy.append(idle.pop() if idle else _Worker(threads, inbox))
                busy[-1].give(function, *waiting.popleft())
            quietest = min(busy, key=lambda worker: worker.heard_at)
            heard_at = quietest.heard_at
            try:
                worker, result = inbox.get(timeout=max(0, heard_at + patience - time.monotonic()))
            except Empty:
                if quietest.heard_at == heard_at:
                    quietest.stop()
                    busy.remove(quietest)
                    yield _failed(quietest.item, f"made no progress for {patience:g} s")
                continue
            if result is None:
                worker.stop()
            if worker in idle:
                idle.remove(worker)
            elif worker in busy:
                busy.remove(worker)
                if result is not None:
                    idle.append(worker)
                    yield result
                elif worker.is_retry:
                    status = worker.process.returncode
                    yield _failed(worker.item, f"crashed twice (status {status})")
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


def _send(pipe: IO[bytes], message: object) -> None:
    """Pickles pass only between a process and its own child, never through a file."""
    pipe.write(pickle.dumps(message))
    pipe.flush()


def _messages(pipe: IO[bytes]) -> Iterator[Any]:
    with pipe, suppress(EOFError, pickle.UnpicklingError):
        while True:
            yield pickle.load(pipe)


def _serve() -> None:
    """A worker's life: answer each order with a Result, and send None as a sign of life."""
    answers, sending, shown_at = os.fdopen(os.dup(1), "wb"), threading.Lock(), 0.0
    os.dup2(2, 1)  # What a library prints must not pass for an answer.
    orders: SimpleQueue[tuple[Function, Any]] = SimpleQueue()

    def take_orders() -> None:
        try:
            for order in _messages(sys.stdin.buffer):
                orders.put(order)
        except Exception:
            log.exception("A worker could not read its order.")
        os._exit(1)  # The parent is gone, perhaps killed: so is the need for this work.

    def answer(result: Result | None) -> None:
        with sending, suppress(BrokenPipeError):
            _send(answers, result)

    def show_life(amount: float) -> None:
        nonlocal shown_at
        if time.monotonic() - shown_at > 0.1:
            shown_at = time.monotonic()
            answer(None)

    threading.Thread(target=take_orders, daemon=True).start()
    with progress.listening(lambda *task: nullcontext(show_life)):
        while True:
            answer(_attempt(*orders.get()))


def _attempt(function: Function, item: Any) -> Result:
    collector, value, error = BufferingHandler(sys.maxsize), None, None
    log.handlers, log.propagate = [collector], False
    try:
        value = function(item)
    except ScenecolError as failure:
        error = failure
    except Exception as failure:  # Not even a bug that one film meets stops the others.
        error = _failed(item, f"failed ({failure!r})").error
    log.handlers = []
    return Result(item, value, error, tuple(record.getMessage() for record in collector.buffer))


def _run_one(function: Function, item: Any, patience: float) -> Result:
    """A Ray task. It supervises a worker of its own, because Ray does not notice a hang."""
    (result,) = _run_here(function, [item], 1, 1, patience)
    return result


def _run_on_ray(
    function: Function, items: Sequence[Any], count: int, address: str, patience: float
) -> Generator[Result, None, None]:
    # Given these, Ray would start a cluster of its own, open to the network.
    if address in ("", "local"):
        raise UsageError("--ray needs the address of a running cluster. Leave it out to work here.")
    # Ray then opens no socket towards 8.8.8.8 to learn our address. It has that from our node.
    os.environ.setdefault("RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER", "0")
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
