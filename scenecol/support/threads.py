"""Threads that leave the calling program as it was, and that Ctrl-C can stop on any system."""

import gc
import os
import sys
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future, wait
from contextlib import contextmanager
from contextvars import ContextVar, copy_context
from functools import partial, wraps
from typing import Any, ParamSpec, TypeVar

from threadpoolctl import ThreadpoolController

from scenecol import progress

# Windows delivers Ctrl-C only between waits.
POLL_SECONDS = 0.2
# How long interrupted work is given to reach its next step and clean up.
WIND_UP_SECONDS = 3.0
# Importing torch makes a million objects that live to the end, so collecting them is in vain.
ALLOCATIONS_BETWEEN_COLLECTIONS = 200_000
# The import also holds the interpreter's lock, which a decoding thread needs after each frame.
THREAD_SWITCH_SECONDS = 0.0005

Arguments = ParamSpec("Arguments")
Value = TypeVar("Value")

# The caller's current CUDA device. A new thread would start on device 0.
_gpu: ContextVar[int | None] = ContextVar("gpu", default=None)
_background: "set[Future[Any]]" = set()


class _OwnThread(threading.Thread):
    """A thread that we started, and that is therefore known not to have come through a fork."""


def _is_own_thread() -> bool:
    return isinstance(threading.current_thread(), _OwnThread)


def _start(function: Callable[[], Value]) -> "tuple[_OwnThread, Future[Value]]":
    """Call `function` in a new thread, with this one's progress listener and current GPU."""
    future: Future[Value] = Future()
    variables = copy_context()
    if _gpu.get() is None:
        variables.run(_gpu.set, _current_gpu())
    thread = _OwnThread(target=variables.run, args=(_fulfil, future, function))
    thread.start()
    return thread, future


def _current_gpu() -> int:
    cuda: Any = sys.modules.get("torch.cuda")
    is_imported = hasattr(cuda, "is_initialized")  # Another thread may be halfway through it.
    return cuda.current_device() if is_imported and cuda.is_initialized() else 0


def _fulfil(future: "Future[Value]", function: Callable[[], Value]) -> None:
    try:
        if gpu := _gpu.get():
            sys.modules["torch.cuda"].set_device(gpu)
        future.set_result(function())
    except BaseException as error:
        future.set_exception(error)
        del future  # See `result`.


def result(future: "Future[Value]", advance: progress.Advance | None = None) -> Value:
    """Wait for `future`, in a way that Ctrl-C or a cancellation can end.

    A task's `advance` is called meanwhile, so that the wait is not taken for a hang.
    """
    while not wait([future], POLL_SECONDS).done:
        progress.raise_if_cancelled()
        if advance:
            advance(0)
    try:
        return future.result()
    finally:
        del future  # Or an error and its frames would hold each other, and a film's working files.


@contextmanager
def running(function: Callable[[], Value]) -> Iterator[Callable[[], Value]]:
    """Run `function` in a new thread during the block. Yields a function that waits for its value.

    If the block ends first, `function` is cancelled at its next step of progress.
    """
    cancellation = threading.Event()
    with progress.cancelled_by(cancellation):
        thread, future = _start(function)
    try:
        yield lambda: result(future)
    finally:
        cancellation.set()
        thread.join(WIND_UP_SECONDS)
        future = Future()  # The old one is dropped for the reason given in `result`.


def in_own_thread(function: Callable[Arguments, Value]) -> Callable[Arguments, Value]:
    """Make a function that uses torch, FAISS or scikit-learn safe to call in a forked child.

    GNU OpenMP keeps a team of threads for each thread that has used it. A forked child inherits
    the caller's team without its threads, and waits for them for ever. A new thread gets a new
    team. If the caller is interrupted, the function ends at its next step of progress.
    """

    @wraps(function)
    def call(*arguments: Arguments.args, **keywords: Arguments.kwargs) -> Value:
        if _is_own_thread():
            return function(*arguments, **keywords)
        with running(partial(function, *arguments, **keywords)) as wait_for_value:
            return wait_for_value()

    return call


def in_background(function: Callable[[], Value]) -> "Future[Value]":
    """Start `function`, which runs to its end even if its caller is cancelled.

    A fork waits for it, because a child could not finish an import that is half done.
    """
    with progress.cancelled_by(threading.Event()):
        _, future = _start(function)
    _background.add(future)
    future.add_done_callback(_background.discard)
    return future


def tune_interpreter() -> None:
    """Let torch be imported beside decoding threads. Call it only in a process of our own."""
    gc.set_threshold(ALLOCATIONS_BETWEEN_COLLECTIONS)
    sys.setswitchinterval(THREAD_SWITCH_SECONDS)


class _BlasLimit:
    """BLAS has one thread count for the process: the first user lowers it, the last restores it."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._users = 0
        self._lowered: list[tuple[Any, int]] = []

    @contextmanager
    def __call__(self) -> Iterator[None]:
        with self._lock:
            if not self._users:
                self._apply(self._lower)
            self._users += 1
        try:
            yield
        finally:
            with self._lock:
                self._users -= 1
                if not self._users:
                    self._apply(self._restore)

    def _apply(self, change: Callable[[], None]) -> None:
        # A thread that sets the count keeps threadpoolctl from letting any other, until it ends.
        thread, future = _start(change)
        thread.join()
        future.result()

    def _lower(self) -> None:
        for library in ThreadpoolController().select(user_api="blas").lib_controllers:
            before = library.num_threads
            library.set_num_threads(1)
            if library.num_threads != before:
                self._lowered.append((library, before))

    def _restore(self) -> None:
        while self._lowered:
            library, before = self._lowered.pop()
            library.set_num_threads(before)

    def forget_other_threads(self) -> None:
        """A forked child has none of the threads that held the limit."""
        if not _is_own_thread():
            self._lock = threading.Lock()
            self._users = 0
            if self._lowered:
                self._apply(self._restore)


# Our own threads fill the cores; NumPy's would only spin between small products.
one_blas_thread = _BlasLimit()


def _finish_background_work() -> None:
    if not _is_own_thread():  # One of ours might be waiting for itself.
        wait(_background.copy())


if sys.platform != "win32":
    os.register_at_fork(
        before=_finish_background_work,
        after_in_child=one_blas_thread.forget_other_threads,
    )
