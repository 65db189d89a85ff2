"""Pass a worker's progress to its parent, which also takes each step as a sign of life."""

import itertools
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import NamedTuple

from scenecol import progress

SECONDS_BETWEEN_STEPS = 0.1


class Step(NamedTuple):
    """How far a task has come. `done` is the amount so far, and None once the task has ended."""

    task_id: int
    description: str
    total: float | None
    done: float | None


class ProgressSender:
    """A progress listener that calls `send` with a few steps a second."""

    def __init__(self, send: Callable[[Step], None]) -> None:
        self._send = send
        self._task_ids = itertools.count()

    @contextmanager
    def __call__(self, description: str, total: float | None) -> Iterator[progress.Advance]:
        start = Step(next(self._task_ids), description, total, done=0)
        done = 0.0
        sent_at = time.monotonic()

        def advance(amount: float) -> None:
            nonlocal done, sent_at
            done += amount
            if time.monotonic() - sent_at > SECONDS_BETWEEN_STEPS:
                sent_at = time.monotonic()
                self._send(start._replace(done=done))

        self._send(start)
        try:
            yield advance
        finally:
            self._send(start._replace(done=None))


class ProgressReceiver:
    """Shows another process's tasks as this one's own."""

    def __init__(self) -> None:
        self._tasks: dict[int, _Task] = {}

    def receive(self, step: Step) -> None:
        if step.task_id not in self._tasks:
            self._tasks[step.task_id] = _Task(step.description, step.total)
        if step.done is None:
            self._tasks.pop(step.task_id).close()
        else:
            self._tasks[step.task_id].advance_to(step.done)

    def close(self) -> None:
        while self._tasks:
            _, task = self._tasks.popitem()
            task.close()


class _Task(ExitStack):
    def __init__(self, description: str, total: float | None) -> None:
        super().__init__()
        self._advance = self.enter_context(progress.task(description, total))
        self._done = 0.0

    def advance_to(self, done: float) -> None:
        self._advance(done - self._done)
        self._done = done
