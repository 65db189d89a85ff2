"""Worker processes that each take one film at a time.

A worker that crashes is replaced, and its film is tried once more. One that reports no progress
for too long is stopped. Neither holds up the other films.
"""

import io
import logging
import sys
import threading
import time
from collections import deque
from collections.abc import Callable, Generator, Sequence
from contextlib import redirect_stdout
from dataclasses import dataclass
from logging.handlers import BufferingHandler
from queue import Empty, SimpleQueue
from typing import Any

from scenecol import progress
from scenecol.errors import ScenecolError, WorkerError
from scenecol.support.processes import Child, Parent
from scenecol.support.relay import ProgressReceiver, ProgressSender, Step
from scenecol.support.threads import POLL_SECONDS, WIND_UP_SECONDS, tune_interpreter

THREAD_VARIABLES = ("SCENECOL_THREADS", "OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS")
# A worker's number among those that run at once, by which it picks its GPU.
WORKER_VARIABLE = "SCENECOL_WORKER"
# Each holds a CUDA context and a copy of the network, and leaves the GPU idle while it decodes.
WORKERS_PER_GPU = 4
# A pause this long in our own loop means that this process was stopped, as by Ctrl-Z.
SUSPENDED_SECONDS = 5 * POLL_SECONDS
log = logging.getLogger("scenecol")


@dataclass(frozen=True)
class Result:
    """What a function did in another process. `logged` holds each message with its level."""

    value: Any = None
    error: Exception | None = None
    logged: Sequence[tuple[int, str]] = ()
    printed: str = ""

    def replay(self) -> Any:
        """Log, print, and then return or raise, as the function would have done here."""
        self.log_messages()
        if self.printed:
            print(self.printed, end="", flush=True)
        if self.error:
            raise self.error
        return self.value

    def log_messages(self) -> None:
        for level, message in self.logged:
            log.log(level, message)


def worker_error(item: object, cause: str, remedy: str = "use fewer --workers") -> WorkerError:
    return WorkerError(f"{item}: its worker {cause}. Check that the file plays, or {remedy}.")


def run_in_workers(
    function: Callable[[Any], Any],
    items: Sequence[Any],
    count: int,
    threads: int | None,
    patience: float,
) -> Generator[tuple[int, Result], None, None]:
    """Yield each item's index and Result as it finishes. Closing the generator stops the workers.

    There are `count` workers. Each uses `threads` threads, or with None as many as this process.
    """
    waiting = deque(range(len(items)))
    crashed: set[int] = set()
    pool = _Pool(function, count, threads)
    try:
        while waiting or pool.busy:
            while waiting and len(pool.busy) < count:
                index = waiting.popleft()
                pool.give(index, items[index])
            if hung := pool.hung_worker(patience):
                index = pool.remove(hung)
                cause = f"made no progress for {patience:g} s"
                error = worker_error(items[index], cause, "give more --patience")
                yield index, Result(error=error)
            elif answer := pool.next_answer():
                worker, result = answer
                if result:
                    yield pool.release(worker), result
                    continue
                index = pool.remove(worker)
                if index in crashed:
                    cause = f"crashed twice (status {worker.process.returncode})"
                    yield index, Result(error=worker_error(items[index], cause))
                else:
                    crashed.add(index)
                    waiting.appendleft(index)
    finally:
        pool.close()


class _Worker(Child):
    """It puts each of its messages into `inbox`, and then None when it has died."""

    def __init__(self, number: int, threads: int | None, inbox: "_Inbox") -> None:
        variables = {WORKER_VARIABLE: str(number)}
        if threads:
            variables |= dict.fromkeys(THREAD_VARIABLES, str(threads))
        super().__init__(_serve, variables)
        self.number = number
        self.heard_at = time.monotonic()
        self.progress = ProgressReceiver()
        self.listener = threading.Thread(target=self._listen, args=[inbox], daemon=True)
        self.listener.start()

    def _listen(self, inbox: "_Inbox") -> None:
        for message in self.answers:
            self.heard_at = time.monotonic()
            inbox.put((self, message))
        inbox.put((self, None))


_Inbox = SimpleQueue[tuple[_Worker, Step | Result | None]]


class _Pool:
    """Up to `count` workers, started as they are needed. `busy` gives each one's item by index."""

    def __init__(self, function: Callable[[Any], Any], count: int, threads: int | None) -> None:
        self.busy: dict[_Worker, int] = {}
        self._idle: list[_Worker] = []
        self._inbox: _Inbox = SimpleQueue()
        self._function = function
        self._count = count
        self._threads = threads
        self._checked_at = time.monotonic()

    def give(self, index: int, item: Any) -> None:
        worker = self._idle.pop() if self._idle else self._start_worker()
        worker.heard_at = time.monotonic()
        worker.order(item)
        self.busy[worker] = index

    def _start_worker(self) -> _Worker:
        free_numbers = set(range(self._count)) - {worker.number for worker in self.busy}
        worker = _Worker(min(free_numbers), self._threads, self._inbox)
        worker.order(self._function)
        return worker

    def hung_worker(self, patience: float) -> _Worker | None:
        now = time.monotonic()
        was_suspended = now - self._checked_at > SUSPENDED_SECONDS
        self._checked_at = now
        if was_suspended:  # The workers went on, but nobody was listening.
            for worker in self.busy:
                worker.heard_at = now
        quietest = min(self.busy, key=lambda worker: worker.heard_at)
        is_overdue = now - quietest.heard_at > patience
        # A Result that is still in the inbox may be this worker's.
        return quietest if is_overdue and self._inbox.empty() else None

    def next_answer(self) -> tuple[_Worker, Result | None] | None:
        """Wait a moment for a busy worker to give a Result, or to die and give None."""
        try:
            worker, message = self._inbox.get(timeout=POLL_SECONDS)
        except Empty:
            return None
        if worker in self._idle and message is None:
            self._idle.remove(worker)
            worker.stop()
        if worker not in self.busy:
            return None
        if not isinstance(message, Step):
            return worker, message
        if self._count == 1:  # The tasks of many workers would fill the screen.
            worker.progress.receive(message)
        return None

    def release(self, worker: _Worker) -> int:
        """Make a worker idle, and return the index of the item that it had."""
        self._idle.append(worker)
        return self.busy.pop(worker)

    def remove(self, worker: _Worker) -> int:
        """Stop a worker, and return the index of the item that it had."""
        worker.stop()
        worker.progress.close()
        return self.busy.pop(worker)

    def close(self) -> None:
        """Stop all workers. Busy ones get a moment to delete what they were writing."""
        workers = [*self.busy, *self._idle]
        deadline = time.monotonic() + WIND_UP_SECONDS
        for worker in workers:
            worker.dismiss()
        for worker in workers:
            worker.stop(grace_seconds=deadline - time.monotonic())
            worker.listener.join(POLL_SECONDS)
            worker.progress.close()
        while not self._inbox.empty():
            _, message = self._inbox.get()
            if isinstance(message, Result):  # It may say that a file was written.
                message.log_messages()


def _serve(parent: Parent) -> None:
    """A worker's life. Its first order is the function, and each later one is an item."""
    tune_interpreter()
    log.setLevel(logging.INFO)
    log.propagate = False
    orders = parent.orders()
    function = next(orders)
    with (
        progress.listening(ProgressSender(parent.answer)),
        progress.cancelled_by(parent.has_gone),
    ):
        for item in orders:
            parent.answer(_attempt(function, item))


def _attempt(function: Callable[[Any], Any], item: Any) -> Result:
    value = None
    error: Exception | None = None
    collector = BufferingHandler(capacity=sys.maxsize)
    log.handlers = [collector]
    with redirect_stdout(io.StringIO()) as printed:
        try:
            value = function(item)
        except ScenecolError as failure:
            error = failure.with_traceback(None)  # Its frames would keep the film's files open.
        except OSError as failure:
            cause = failure.strerror or str(failure)
            error = OSError(failure.errno, cause, failure.filename or str(item))
        except Exception as failure:  # Not even a bug that one film meets stops the others.
            error = worker_error(item, f"failed ({failure!r})")
    logged = [(record.levelno, record.getMessage()) for record in collector.buffer]
    return Result(value, error, logged, printed.getvalue())
