"""Errors that a user can mend. Each message is one line: the file, the cause and the remedy."""

import logging
from collections.abc import Iterable
from pathlib import Path

log = logging.getLogger("scenecol")


class ScenecolError(Exception):
    """The work could not be done. The command line exits with 1."""


class UsageError(ScenecolError):
    """The request contradicts itself or names something unknown. The command line exits with 2."""


class FilmError(ScenecolError):
    """A file cannot be read as a film."""


class FormatError(ScenecolError):
    """A list, setting or stored file does not say what its format requires."""


class OutputError(ScenecolError):
    """A result cannot be written where, or as, it was asked for."""


class LibraryError(ScenecolError):
    """A library lacks what the work needs."""


class ModelError(ScenecolError):
    """A model cannot be loaded, or does not fit its input."""


class ModalityError(ModelError, FilmError):
    """A film has nothing that the model reads. Other films of the batch may."""


class WorkerError(ScenecolError):
    """A film's worker crashed, hung or met a bug."""


def log_warnings(film: Path, warnings: Iterable[str]) -> None:
    """Report what a damaged film lacks."""
    for warning in warnings:
        log.warning(f"{film}: {warning}")
