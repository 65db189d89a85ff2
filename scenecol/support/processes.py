"""Fresh Pythons that take orders from this one.

`multiprocessing` is not used, since its processes would run the user's own script again.
"""

import logging
import os
import pickle
import subprocess
import sys
import threading
import time
import weakref
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from functools import cache, partial, wraps
from queue import SimpleQueue
from typing import IO, Any, ParamSpec, TypeVar, cast

from scenecol.errors import ScenecolError
from scenecol.support.threads import WIND_UP_SECONDS

# The wheels of torch, FAISS and scikit-learn each bring an OpenMP runtime. Two of LLVM's or Intel's
# in one process abort or crash it. Only GNU's, which Linux wheels use, can be loaded twice.
OPENMP_CLASHES = sys.platform != "linux"
STDIN, STDOUT, STDERR = range(3)
log = logging.getLogger("scenecol")

Arguments = ParamSpec("Arguments")
Value = TypeVar("Value")


class Child:
    """A process that runs `main(parent)`.

    `defaults` are variables for its environment, where ours does not set them.
    """

    def __init__(self, main: "Callable[[Parent], None]", defaults: Mapping[str, str]) -> None:
        # In a group of its own, it gets no Ctrl-C. This process does, and stops it.
        group: dict[str, Any] = {"process_group": 0}
        if sys.platform == "win32":
            group = {"creationflags": subprocess.CREATE_NEW_PROCESS_GROUP}
        script = (
            f"from {__name__} import Parent; "
            f"from {main.__module__} import {main.__name__} as main; main(Parent())"
        )
        import_path = os.pathsep.join(map(str, sys.path))
        self.process = subprocess.Popen(
            [sys.executable, "-P", "-c", script],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env={**defaults, **os.environ, "PYTHONPATH": import_path},
            **group,
        )
        assert self.process.stdin and self.process.stdout
        self._orders = self.process.stdin
        self.answers = _messages(self.process.stdout)

    def order(self, message: object) -> None:
        with suppress(OSError):  # If it has died, its answers end.
            _send(self._orders, message)

    def dismiss(self) -> None:
        """Tell it that no order will follow. It cancels its work, and exits."""
        with suppress(OSError):
            self._orders.close()

    def stop(self, grace_seconds: float = 0) -> None:
        """Kill it, unless it exits by itself within `grace_seconds`."""
        with suppress(subprocess.TimeoutExpired):
            self.process.wait(grace_seconds)
        self.process.kill()
        self.dismiss()
        self.process.wait()


class Parent:
    """A child's end of the pipes. `has_gone` is set when the parent dismisses it, or dies."""

    def __init__(self) -> None:
        # The pipes move off the standard streams. What a library prints must not pass for an
        # answer. And on Windows, SciPy's DLLs query standard input as they load, which blocks
        # for as long as another thread is reading it.
        self._order_pipe = os.fdopen(os.dup(STDIN), "rb")
        self._answer_pipe = os.fdopen(os.dup(STDOUT), "wb")
        os.dup2(os.open(os.devnull, os.O_RDONLY), STDIN)
        os.dup2(STDERR, STDOUT)
        self._sending = threading.Lock()
        self._orders: SimpleQueue[Any] = SimpleQueue()
        self.has_gone = threading.Event()
        threading.Thread(target=self._listen, daemon=True).start()

    def orders(self) -> Iterator[Any]:
        """Yield the orders as they come. The process exits here once there will be no more."""
        while True:
            order = self._orders.get()
            if self.has_gone.is_set():
                os._exit(1)
            yield order

    def answer(self, message: object) -> None:
        with self._sending, suppress(OSError):
            _send(self._answer_pipe, message)

    def _listen(self) -> None:
        try:
            for order in _messages(self._order_pipe):
                self._orders.put(order)
        except Exception:
            log.exception("A worker could not read its order.")
        self.has_gone.set()
        self._orders.put(None)  # It wakes `orders`.
        time.sleep(WIND_UP_SECONDS)
        os._exit(1)  # The work did not end by itself.


def _send(pipe: IO[bytes], message: object) -> None:
    """Pickles pass only between a process and its own child, never through a file."""
    pipe.write(pickle.dumps(message))
    pipe.flush()


def _messages(pipe: IO[bytes]) -> Iterator[Any]:
    with pipe, suppress(EOFError, pickle.UnpicklingError):
        while True:
            yield pickle.load(pipe)


class Remote:
    """Calls importable functions in a process that lives as long as this object."""

    def __init__(self, defaults: Mapping[str, str] | None = None) -> None:
        self._child = Child(_answer_calls, defaults or {})
        self._lock = threading.Lock()
        self._owner_pid = os.getpid()
        self._stop = weakref.finalize(self, self._child.stop)

    @property
    def is_usable(self) -> bool:
        return self._stop.alive and self._owner_pid == os.getpid()

    def call(self, function: Callable[..., Value], /, *arguments: Any, **keywords: Any) -> Value:
        answer = None
        with self._lock:
            try:
                if self.is_usable:
                    self._child.order(partial(function, *arguments, **keywords))
                    answer = next(self._child.answers, None)
            finally:
                if answer is None:  # A late answer would be taken for that of the next call.
                    self._stop()
        if answer is None:
            raise ScenecolError(
                f"A worker process stopped (status {self._child.process.returncode}), most likely "
                "for lack of memory. Close other programs, and try again."
            )
        value, error = answer
        if error is None:
            return value
        try:
            raise error
        finally:
            del answer, error  # Or this frame and its error would keep the process alive.


def _answer_calls(parent: Parent) -> None:
    global OPENMP_CLASHES
    OPENMP_CLASHES = False  # Torch is never loaded here.
    for call in parent.orders():
        try:
            parent.answer((call(), None))
        except Exception as error:
            parent.answer((None, error))


_remotes: dict[str, Remote] = {}


def apart_from_torch(function: Callable[Arguments, Value]) -> Callable[Arguments, Value]:
    """Where OpenMP runtimes clash, run `function` in a process that its module has to itself.

    The function must import FAISS or scikit-learn itself, and its module must not import torch.
    """

    @wraps(function)
    def call(*arguments: Arguments.args, **keywords: Arguments.kwargs) -> Value:
        if not OPENMP_CLASHES:
            return function(*arguments, **keywords)
        remote = _remotes.get(function.__module__)
        if remote is None or not remote.is_usable:
            remote = _remotes[function.__module__] = Remote()
        return remote.call(call, *arguments, **keywords)

    return call


def object_apart_from_torch(kind: type[Value]) -> Value:
    """As `apart_from_torch`, for the methods of a new `kind()`, which gets a process of its own."""
    return cast(Value, _Proxy(kind)) if OPENMP_CLASHES else kind()


class _Proxy:
    def __init__(self, kind: type) -> None:
        self._kind = kind
        self._remote = Remote()

    def __getattr__(self, method: str) -> Callable[..., Any]:
        return partial(self._remote.call, _call_method, self._kind, method)


def _call_method(kind: type, method: str, *arguments: Any) -> Any:
    return getattr(_only_instance(kind), method)(*arguments)


@cache
def _only_instance(kind: type) -> Any:
    return kind()
