"""Run a function over many films, in worker processes or on a Ray cluster.

A worker that crashes is replaced, and its film is tried once more. One that reports no progress
for too long is stopped. Neither holds up the other films.
"""

import logging
import os
import sys
import threading
import time
from collections import deque
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager, nullcontext
from dataclasses import dataclass, field
from itertools import islice
from logging.handlers import BufferingHandler
from queue import Empty, SimpleQueue
from typing import Any

from scenecol import progress
from scenecol.errors import OutputError, ScenecolError, UsageError
from scenecol.support.processes import Child, Parent
from scenecol.support.threads import POLL_SECONDS

PATIENCE_SECONDS = 600.0
RAY_RETRIES = 3
RAY_CLUSTER_VARIABLE = "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"
THREAD_VARIABLES = ("SCENECOL_THREADS", "OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS")
# A worker's number among those that run at once, by which it picks its GPU.
WORKER_VARIABLE = "SCENECOL_WORKER"
# Each holds a CUDA context and a copy of the network, and leaves the GPU idle while it decodes.
WORKERS_PER_GPU = 4
log = logging.getLogger("scenecol")

Function = Callable[[Any], Any]


@dataclass(frozen=True)
class Result:
    """What came of one item: a value or an error, and the warnings on the way."""

    item: Any
    value: Any = None
    error: ScenecolError | None = None
    warnings: tuple[str, ...] = ()


@dataclass
class Outcome:
    """What a command did to a library: films by name, and a message for each file that failed."""

    added: list[str] = field(default_factory=list)
    updated: list[str] = field(default_factory=list)
    unchanged: list[str] = field(default_factory=list)
    failures: list[str] = field(default_factory=list)

    @contextmanager
    def catching(self) -> Iterator[None]:
        """Note a bad input and go on. A library that cannot be written stops the work."""
        try:
            yield
        except OutputError:
            raise
        except ScenecolError as error:
            self.failures.append(str(error))
        except OSError as error:
            self.failures.append(f"{error.filename}: {error.strerror}. Check the path.")


def core_count() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def run(
    function: Function,
    items: Sequence[Any],
    workers: int | None = None,
    ray: str | None = None,
    patience: float = PATIENCE_SECONDS,
    gpu: bool | None = False,
) -> Generator[Result, None, None]:
    """Yield a Result for each item as it finishes. Closing the generator stops every worker.

    `function` must be importable, and show that it is alive through `progress.task` at least every
    `patience` seconds. `str(item)` names an item in errors. With the address of a `ray` cluster,
    `workers` limits how many items run at once; by default each core takes one. With `gpu`, each
    item also asks Ray for a share of a GPU; with None, it does so if the cluster has any.
    """
    if not items:
        return
    if ray is None:
        workers = min(workers or core_count(), len(items))
        results = _run_here(function, items, workers, max(1, core_count() // workers), patience)
    else:
        results = _run_on_ray(function, items, workers or len(items), ray, patience, gpu)
    with closing(results), progress.task("Films", len(items)) as advance:
        for result in results:
            for warning in result.warnings:
                log.warning(warning)
            advance(1)
            yield result


class _Worker(Child):
    """It puts itself in `inbox` with each Result, and with None when it has died."""

    def __init__(
        self, number: int, threads: int, inbox: "SimpleQueue[tuple[_Worker, Result | None]]"
    ) -> None:
        variables = dict.fromkeys(THREAD_VARIABLES, str(threads)) | {WORKER_VARIABLE: str(number)}
        super().__init__(_serve, variables)
        self.number, self.heard_at = number, time.monotonic()

        def listen() -> None:
            for result in self.answers:
                self.heard_at = time.monotonic()
                if result is not None:
                    inbox.put((self, result))
            inbox.put((self, None))

        threading.Thread(target=listen, daemon=True).start()

    def give(self, function: Function, item: Any, is_retry: bool) -> None:
        self.item, self.is_retry, self.heard_at = item, is_retry, time.monotonic()
        self.order((function, item))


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
                free = min(set(range(count)) - {worker.number for worker in busy})
                busy.append(idle.pop() if idle else _Worker(free, threads, inbox))
                busy[-1].give(function, *waiting.popleft())
            quietest = min(busy, key=lambda worker: worker.heard_at)
            if inbox.empty() and time.monotonic() - quietest.heard_at > patience:
                quietest.stop()
                busy.remove(quietest)
                yield _failed(quietest.item, f"made no progress for {patience:g} s")
                continue
            try:
                worker, result = inbox.get(timeout=POLL_SECONDS)
            except Empty:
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


def _serve() -> None:
    """A worker's life: answer each order with a Result, and send None as a sign of life."""
    parent, shown_at = Parent(), 0.0

    def show_life(amount: float) -> None:
        nonlocal shown_at
        if time.monotonic() - shown_at > 0.1:
            shown_at = time.monotonic()
            parent.answer(None)

    with progress.listening(lambda *task: nullcontext(show_life)):
        while True:
            parent.answer(_attempt(*parent.orders.get()))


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
    function: Function,
    items: Sequence[Any],
    count: int,
    address: str,
    patience: float,
    gpu: bool | None,
) -> Generator[Result, None, None]:
    with _joined(address) as ray:
        has_gpus = ray.cluster_resources().get("GPU", 0) > 0
        if gpu and not has_gpus:  # Ray would wait for one for ever.
            raise UsageError(f"{address}: the cluster has no GPU. Leave out --device, or give cpu.")
        share = 1 / WORKERS_PER_GPU if has_gpus and gpu is not False else 0
        task = ray.remote(num_cpus=1, num_gpus=share, max_retries=RAY_RETRIES)(_run_one)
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


@contextmanager
def _joined(address: str) -> Iterator[Any]:
    """Yield the module `ray`, joined to a running cluster."""
    # Given these, Ray would start a cluster of its own, open to the network.
    if address in ("", "local"):
        raise UsageError("--ray needs the address of a running cluster. Leave it out to work here.")
    with ExitStack() as cleanup:
        # Ray then opens no socket towards 8.8.8.8 to learn our address. It has that from our node.
        if RAY_CLUSTER_VARIABLE not in os.environ:
            os.environ[RAY_CLUSTER_VARIABLE] = "0"
            cleanup.callback(os.environ.pop, RAY_CLUSTER_VARIABLE, None)
        try:
            import ray
        except ImportError as error:
            message = "Ray is not installed. Run `pip install 'scenecol[ray]'`."
            raise ScenecolError(message) from error
        try:
            if not ray.is_initialized():
                ray.init(address, logging_level=logging.ERROR, log_to_driver=False)
                cleanup.callback(ray.shutdown)
        except (OSError, ValueError, RuntimeError, ray.exceptions.RayError) as error:
            cause = str(error).strip().partition("\n")[0]
            message = f"{address}: cannot join Ray ({cause}). See `ray status`."
            raise ScenecolError(message) from error
        yield ray
