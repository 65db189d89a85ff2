"""Progress reports. Work announces itself here, and whoever listens decides how to show it.

Each step of progress is also a point at which work that is no longer wanted ends.
"""

import threading
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar

Advance = Callable[[float], None]
Listener = Callable[[str, float | None], AbstractContextManager[Advance]]


@contextmanager
def silent(description: str, total: float | None) -> Iterator[Advance]:
    yield lambda amount: None


_listener: ContextVar[Listener] = ContextVar("listener", default=silent)
_cancellation: ContextVar[threading.Event | None] = ContextVar("cancellation", default=None)


@contextmanager
def task(description: str, total: float | None = None) -> Iterator[Advance]:
    """Announce `total` units of work: `with task("Decoding", 100) as advance: advance(1)`.

    Any thread may call `advance`. It raises CancelledError once the work has been cancelled.
    """
    cancellation = _cancellation.get()
    with _listener.get()(description, total) as report:

        def advance(amount: float) -> None:
            if cancellation and cancellation.is_set():
                raise CancelledError
            report(amount)

        yield advance


@contextmanager
def listening(listener: Listener) -> Iterator[None]:
    """Send the tasks that this thread starts to `listener`."""
    token = _listener.set(listener)
    try:
        yield
    finally:
        _listener.reset(token)


@contextmanager
def cancelled_by(cancellation: threading.Event) -> Iterator[None]:
    """End the tasks that this thread starts at their next step, once `cancellation` is set."""
    token = _cancellation.set(cancellation)
    try:
        yield
    finally:
        _cancellation.reset(token)


def raise_if_cancelled() -> None:
    """For a thread that waits, and so takes no steps."""
    cancellation = _cancellation.get()
    if cancellation and cancellation.is_set():
        raise CancelledError
