"""Progress reports. Work announces itself here; whoever listens decides how to show it."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar

Advance = Callable[[float], None]
Listener = Callable[[str, float | None], AbstractContextManager[Advance]]


@contextmanager
def silent(description: str, total: float | None) -> Iterator[Advance]:
    yield lambda amount: None


_listener: ContextVar[Listener] = ContextVar("listener", default=silent)


def task(description: str, total: float | None = None) -> AbstractContextManager[Advance]:
    """Announce `total` units of work: `with task("Decoding", 100) as advance: advance(1)`."""
    return _listener.get()(description, total)


@contextmanager
def listening(listener: Listener) -> Iterator[None]:
    """Send the tasks that this thread starts to `listener`."""
    token = _listener.set(listener)
    try:
        yield
    finally:
        _listener.reset(token)


def checking(check: Callable[[], None]) -> AbstractContextManager[None]:
    """Call `check` at each step of the tasks inside, so that it can end them by raising."""
    listener = _listener.get()

    @contextmanager
    def checked(description: str, total: float | None) -> Iterator[Advance]:
        with listener(description, total) as advance:

            def check_and_advance(amount: float) -> None:
                check()
                advance(amount)

            yield check_and_advance

    return listening(checked)
