"""How every command meets the terminal: progress, warnings, one-line errors and exit codes."""

import gc
import glob
import io
import logging
import os
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from itertools import pairwise
from typing import TYPE_CHECKING, NoReturn

import click

from scenecol import progress
from scenecol.errors import ScenecolError, UsageError
from scenecol.support.batch import Outcome
from scenecol.support.threads import tune_interpreter

if TYPE_CHECKING:
    from rich.progress import Progress

FAILED, WRONG_USAGE, INTERRUPTED = 1, 2, 130
log = logging.getLogger("scenecol")


class OneLineHandler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        prefix = f"{record.levelname.lower()}: " if record.levelno > logging.INFO else ""
        # `sys.stderr` is looked up now, because a live progress bar stands in for it.
        print(prefix + printable(record.getMessage()), file=sys.stderr)


def printable(text: str) -> str:
    """Spell out line breaks and terminal controls, which file names and titles may hold."""
    return "".join(letter if letter.isprintable() else ascii(letter)[1:-1] for letter in text)


@cache
def _bars() -> "Progress":
    from rich import progress as rich
    from rich.console import Console

    return rich.Progress(
        rich.TextColumn("{task.description}", markup=False),
        rich.BarColumn(),
        rich.TaskProgressColumn(),
        rich.TimeRemainingColumn(),
        console=Console(stderr=True, soft_wrap=True),
        transient=True,
        redirect_stdout=sys.stdout.isatty(),  # Or the bars would be drawn over what is printed.
        refresh_per_second=4,
    )


@contextmanager
def _progress_bar(description: str, total: float | None) -> Iterator[progress.Advance]:
    if not sys.stderr.isatty() or not log.isEnabledFor(logging.INFO):
        yield lambda amount: None
        return
    bars = _bars()
    bar = bars.add_task(printable(description), total=total)
    bars.start()
    try:
        yield lambda amount: bars.advance(bar, amount)
    finally:
        bars.remove_task(bar)
        if not bars.tasks:
            bars.stop()


def print_outcome(outcome: Outcome) -> int:
    """Return the exit status."""
    for failure in outcome.failures:
        log.error(failure)
    click.echo(
        f"{len(outcome.added)} added, {len(outcome.updated)} updated, "
        f"{len(outcome.unchanged)} already there, {len(outcome.failures)} failed"
    )
    return 1 if outcome.failures else 0


def _fail(message: str, status: int) -> NoReturn:
    log.error(message)
    sys.exit(status)


def expand_wildcards(words: Sequence[str]) -> list[str]:
    """Expand `~`, `*` and `?`, which Windows' shells leave to the program.

    Click would also expand the pattern of --exclude, and read `Film [1].mkv` as `Film 1.mkv`.
    """
    arguments = []
    for previous, word in pairwise(["", *words]):
        if previous == "--exclude":
            arguments.append(word)
            continue
        path = os.path.expanduser(word)  # noqa: PTH111 (it never raises)
        has_wildcard = "*" in path or "?" in path
        found = glob.glob(path.replace("[", "[[]"), recursive=True) if has_wildcard else []  # noqa: PTH207
        arguments += sorted(found) or [path]
    return arguments


def run(command: click.Command) -> None:
    log.handlers = [OneLineHandler()]
    log.setLevel(logging.INFO)
    log.propagate = False
    if isinstance(sys.stdout, io.TextIOWrapper):  # Printed or saved, a format has the same bytes.
        sys.stdout.reconfigure(encoding="utf-8", errors="replace", newline="\n")
    if isinstance(sys.stderr, io.TextIOWrapper):
        sys.stderr.reconfigure(encoding="utf-8", errors="backslashreplace")
    tune_interpreter()
    try:
        with progress.listening(_progress_bar):
            status = command.main(
                expand_wildcards(sys.argv[1:]) if sys.platform == "win32" else None,
                standalone_mode=False,
                help_option_names=["-h", "--help"],
            )
    except click.ClickException as error:
        error.show()
        sys.exit(error.exit_code)
    except click.Abort:
        log.error("Interrupted.")
        # All is cleaned up by now. A download in the background is not waited for.
        os._exit(INTERRUPTED)
    except ScenecolError as error:
        _fail(str(error), WRONG_USAGE if isinstance(error, UsageError) else FAILED)
    except OSError as error:
        _fail(f"{error.filename or 'scenecol'}: {error.strerror or error}.", FAILED)
    except MemoryError:
        _fail("Out of memory. Close other programs, or work on fewer films at once.", FAILED)
    gc.freeze()  # Collecting torch's objects at exit would only delay it.
    sys.exit(status if isinstance(status, int) else 0)
