"""Fresh Pythons that take orders from this one.

`multiprocessing` is not used, since its processes would run the user's own script again.
"""

import logging
import os
import pickle
import subprocess
import sys
import threading
import weakref
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from functools import cache, partial, wraps
from queue import SimpleQueue
from typing import IO, Any, ParamSpec, TypeVar, cast

from scenecol.errors import ScenecolError

# The wheels of torch, FAISS and scikit-learn each bring an OpenMP runtime. Two of LLVM's or Intel's
# in one process abort or crash it. Only GNU's, which Linux wheels use, can be loaded twice.
OPENMP_CLASHES = sys.platform != "linux"
log = logging.getLogger("scenecol")

Arguments = ParamSpec("Arguments")
Value = TypeVar("Value")


class Child:
    """A process that runs `main`, which meets this one through `Parent`.

    `defaults` are variables for its environment, where ours does not set them.
    """

    def __init__(self, main: Callable[[], None], defaults: Mapping[str, str]) -> None:
        # In a group of its own, it gets no Ctrl-C. This process does, and stops it.
        group: dict[str, Any] = {"process_group": 0}
        if sys.platform == "win32":
            group = {"creationflags": subprocess.CREATE_NEW_PROCESS_GROUP}
        script = f"from {main.__module__} import {main.__name__} as main; main()"
        self.process = subprocess.Popen(
            [sys.executable, "-P", "-c", script],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env={**defaults, **os.environ, "PYTHONPATH": os.pathsep.join(map(str, sys.path))},
            **group,
        )
        assert self.process.stdin and self.process.stdout
        self._orders, self.answers = self.process.stdin, _messages(self.process.stdout)

    def order(self, message: object) -> None:
        with suppress(OSError):  # If it has died, its answers end.
            _send(self._orders, message)

    def stop(self) -> None:
        self.process.kill()
        with suppress(OSError):
            self._orders.close()
        self.process.wait()


class Parent:
    """A child's end of the pipes. The child exits as soon as its parent has gone."""

    def __init__(self) -> None:
        # The pipes move off the standard streams. What a library prints must not pass for an
        # answer. And on Windows, SciPy's DLLs query standard input as they load, which blocks
        # for as long as another thread is reading it.
        orders, self._answers = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        os.dup2(2, 1)
        self._sending = threading.Lock()
        self.orders: SimpleQueue[Any] = SimpleQueue()
        threading.Thread(target=self._listen, args=[orders], daemon=True).start()

    def answer(self, message: object) -> None:
        with self._sending, suppress(OSError):
            _send(self._answers, message)

    def _listen(self, pipe: IO[bytes]) -> None:
        try:
            for order in _messages(pipe):
                self.orders.put(order)
        except Exception:
            log.exception("A worker could not read its order.")
        os._exit(1)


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
        self._lock, self._owner = threading.Lock(), os.getpid()
        self._stop = weakref.finalize(self, self._child.stop)

    @property
    def is_usable(self) -> bool:
        return self._stop.alive and self._owner == os.getpid()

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


def _answer_calls() -> None:
    global OPENMP_CLASHES
    OPENMP_CLASHES, parent = False, Parent()  # Torch is never loaded here.
    while True:
        try:
            parent.answer((parent.orders.get()(), None))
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
        self._kind, self._remote = kind, Remote()

    def __getattr__(self, method: str) -> Callable[..., Any]:
        return partial(self._remote.call, _call_method, self._kind, method)


def _call_method(kind: type, method: str, *arguments: Any) -> Any:
    return getattr(_only_instance(kind), method)(*arguments)


@cache
def _only_instance(kind: type) -> Any:
    return kind()
