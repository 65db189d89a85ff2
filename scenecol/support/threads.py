"""Threads that leave the calling program as it was, and that Ctrl-C can stop on any system."""

import os
import sys
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future, wait
from contextlib import contextmanager
from contextvars import ContextVar, copy_context
from functools import wraps
from typing import Any, ParamSpec, TypeVar

from threadpoolctl import ThreadpoolController

from scenecol import progress

# Windows delivers Ctrl-C only between waits.
POLL_SECONDS = 0.2
# How long interrupted work is given to reach its next step and clean up.
WIND_UP_SECONDS = 3.0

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
    return cuda.current_device() if hasattr(cuda, "is_initialized") and cuda.is_initialized() else 0


def _fulfil(future: "Future[Value]", function: Callable[[], Value]) -> None:
    try:
        if gpu := _gpu.get():
            sys.modules["torch.cuda"].set_device(gpu)
        future.set_result(function())
    except BaseException as error:
        future.set_exception(error)
        del future  # See `result`.


def result(future: "Future[Value]") -> Value:
    """Wait for `future`, in a way that Ctrl-C can end."""
    while not wait([future], POLL_SECONDS).done:
        pass
    try:
        return future.result()
    finally:
        del future  # Or an error and its frames would hold each other, and a film's working files.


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
        stopped = threading.Event()

        def check() -> None:
            if stopped.is_set():
                raise KeyboardInterrupt

        def work() -> Value:
            with progress.checking(check):
                return function(*arguments, **keywords)

        thread = None
        try:
            thread, future = _start(work)
            return result(future)
        finally:
            stopped.set()
            if thread:
                thread.join(WIND_UP_SECONDS)
                del future  # See `result`.

    return call


def in_background(function: Callable[[], Value]) -> "Future[Value]":
    """Start `function`. A fork waits for it, as a child could not finish a half-done import."""
    _, future = _start(function)
    _background.add(future)
    future.add_done_callback(_background.discard)
    return future


class _BlasLimit:
    """BLAS has one thread count for the process: the first user lowers it, the last restores it."""

    def __init__(self) -> None:
        self._lock, self._users = threading.Lock(), 0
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
            self._lock, self._users = threading.Lock(), 0
            if self._lowered:
                self._apply(self._restore)


# Our own threads fill the cores; NumPy's would only spin between small products.
one_blas_thread = _BlasLimit()

if sys.platform != "win32":
    os.register_at_fork(
        before=lambda: _is_own_thread() or wait(_background.copy()),
        after_in_child=one_blas_thread.forget_other_threads,
    )
