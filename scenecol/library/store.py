"""The library folder: its films, their names and their splits."""

import logging
import os
import shutil
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from itertools import count
from pathlib import Path
from typing import Self

from filelock import BaseFileLock, FileLock, Timeout

from scenecol.errors import LibraryError, OutputError
from scenecol.library import members
from scenecol.library.film import Labels, StoredFilm, read_timeline, write_description
from scenecol.library.identity import Identity
from scenecol.library.names import Names, give_unique_names
from scenecol.library.parts import VERSION, read_record
from scenecol.support import files
from scenecol.timeline.material import Material

MARKER = "library.json"
LOCK = ".lock"
SUPERSEDED = "superseded"
log = logging.getLogger("scenecol")


class Library:
    """Films ready for training and segmenting. Many processes and machines can share one.

    Attributes:
        damaged: a message for each film that the latest listing had to leave out.
    """

    def __init__(self, folder: str | os.PathLike[str]) -> None:
        self.folder = Path(folder)
        self.damaged: list[str] = []
        self._warned: set[str] = set()
        if not self.is_library(self.folder):
            raise LibraryError(
                f"{folder}: is not a library. Make one with `scenecol ingest` or `scenecol import`."
            )
        files.read_record(self.folder / MARKER, "scenecol.library", VERSION)

    @staticmethod
    def is_library(folder: str | Path) -> bool:
        return Path(folder, MARKER).is_file()

    @classmethod
    def create(cls, folder: str | Path) -> Self:
        """Open the library in `folder` for writing, making it first if there is none."""
        folder = files.without_dots(folder)
        if not cls.is_library(folder):
            # Another command may make the library between the two looks.
            if folder.is_file() or (any(folder.glob("films/*")) and not cls.is_library(folder)):
                raise OutputError(f"{folder}: holds something else. Give a new folder.")
            files.write_record(folder / MARKER, "scenecol.library", VERSION, {})
        library = cls(folder)
        if not os.access(folder, os.W_OK):
            raise OutputError(f"{folder}: is read-only. Change that, or give another library.")
        library._sweep()
        return library

    def __repr__(self) -> str:
        return f"Library({str(self.folder)!r})"

    def __fspath__(self) -> str:
        """So that a Library can be given wherever its folder can."""
        return str(self.folder)

    def __contains__(self, film_id: str) -> bool:
        return (self.folder / "films" / film_id).is_dir()

    def films(self, split: str | None = None) -> list[StoredFilm]:
        """List the films, or those of one split, by name. Namesakes get part of their id added."""
        films, self.damaged = [], []
        for folder in self._film_folders():
            try:
                films.append(StoredFilm(folder))
            except LibraryError as error:
                if folder.exists():  # Otherwise another command has just taken it out.
                    self.damaged.append(str(error))
                    self._warn_once(str(error))
        give_unique_names(films)
        films.sort(key=lambda film: film.name)
        if split is None:
            return films
        splits = self.splits
        if split.lower() not in splits:
            advice = (
                f"Use one of: {', '.join(splits)}" if splits else "Run `scenecol import splits`"
            )
            raise LibraryError(f"{self.folder}: has no split named {split}. {advice}.")
        ids = set(splits[split.lower()])
        return [film for film in films if film.id in ids]

    def film(self, name: str) -> StoredFilm:
        """Find the one film with this name, file name, path or id."""
        film = Names(self.films()).find(name)
        if film is None:
            raise LibraryError(
                f"{self.folder}: has no film named {name}. `scenecol info` lists the names."
            )
        return film

    @property
    def splits(self) -> dict[str, list[str]]:
        """Each split's members: a film's id if it is here, or else the name that was imported."""
        listed = self.listed_splits
        return members.resolve(listed, self.films(), self._warn_once) if listed else {}

    @property
    def listed_splits(self) -> dict[str, list[str]]:
        """The members as they are stored. A film may have come since its name was imported."""
        path = self.folder / "splits.json"
        if not path.exists():
            return {}
        splits = None
        with suppress(LibraryError):
            splits = read_record(path, "scenecol.splits").get("splits")
        if not isinstance(splits, dict) or not all(isinstance(s, list) for s in splits.values()):
            raise LibraryError(
                f"{path}: is damaged. Restore it, or import the splits again with --force."
            )
        return {split: list(map(str, listed)) for split, listed in splits.items()}

    def pin_splits(self) -> None:
        """Store ids in the place of names, so that a later film of that name joins no split."""
        try:
            with self.writing():
                if (splits := self.splits) != self.listed_splits:
                    self.set_splits(splits)
        except LibraryError as error:
            self._warn_once(str(error))

    def set_splits(self, splits: Mapping[str, Sequence[str]]) -> None:
        fields = {"splits": splits}
        files.write_record(self.folder / "splits.json", "scenecol.splits", VERSION, fields)

    def missing(self, split: str) -> list[str]:
        """The members of a split that the library does not hold."""
        present = {film.id for film in self.films(split)}
        return [member for member in self.splits[split.lower()] if member not in present]

    def add(
        self,
        film_id: str,
        material: Material,
        relpath: Path,
        labels: Labels | None = None,
        identity: Identity | None = None,
    ) -> StoredFilm:
        """Store a film with one atomic rename, unless it is here already."""
        folder = self.folder / "films" / film_id
        try:
            with ExitStack() as held, files.atomic(folder) as partial:
                held.enter_context(_claim(partial))
                StoredFilm.write(partial, material, relpath, labels, identity)
        except OutputError:
            if film_id not in self:  # Otherwise another command's rename came first.
                raise
        return StoredFilm(folder)

    def stored(self, film_id: str) -> StoredFilm:
        """Open one film without listing the others. Its name may not be unique."""
        return StoredFilm(self.folder / "films" / film_id)

    def stored_for_mending(self, film_id: str, source: Path, relpath: Path) -> StoredFilm:
        """Open a film whose source is at hand. A damaged film.json gives way to an empty one."""
        try:
            return self.stored(film_id)
        except LibraryError:
            write_description(self.folder / "films" / film_id, source, relpath, 0, 0)
            return self.stored(film_id)

    def retire(self, film: StoredFilm) -> Path:
        """Take a film out of the library, but keep its folder, which may hold labels."""
        with self.writing():
            places = (self.folder / SUPERSEDED / f"{film.id}-{number}" for number in count(1))
            kept = next(place for place in places if not place.exists())
            _move(film.folder, kept)
        return kept

    def reinstate(self, film: StoredFilm) -> None:
        with self.writing():
            _move(film.folder, self.folder / "films" / film.id)

    def mend_descriptions(self) -> list[str]:
        """Write each damaged film.json again from the film's shots. Returns those films' ids."""
        mended = []
        for folder in self._film_folders():
            try:
                StoredFilm(folder)
            except LibraryError:
                with suppress(LibraryError):
                    timeline = read_timeline(folder)
                    source, shots = timeline.source, len(timeline.shots)
                    write_description(folder, source, Path(source.name), shots, timeline.duration)
                    mended.append(folder.name)
        return mended

    def writing(self) -> BaseFileLock:
        """The lock that is held while a film is taken out or brought back, or splits change."""
        return FileLock(self.folder / LOCK)

    @contextmanager
    def reserving(self, film_id: str) -> Iterator[bool]:
        """Yield whether no other worker is decoding this film, and keep the others off it."""
        with ExitStack() as held:
            try:
                held.enter_context(_claim(self.folder / f".{film_id}", timeout=0))
                is_free = True
            except Timeout:
                is_free = False
            yield is_free

    def _film_folders(self) -> Iterator[Path]:
        return self.folder.glob("films/[!.]*/")

    def _warn_once(self, message: str) -> None:
        if message not in self._warned:
            self._warned.add(message)
            log.warning(message)

    def _sweep(self) -> None:
        """Delete the half-written films of commands that were killed."""
        for path in self.folder.glob(f"films/{files.PARTIAL_PREFIX}*"):
            leftover = path.with_name(path.name.removesuffix(LOCK))
            with suppress(Timeout), _claim(leftover, timeout=0):
                shutil.rmtree(leftover, ignore_errors=True)


@contextmanager
def _claim(partial: Path, timeout: float = -1) -> Iterator[None]:
    """Hold a half-written folder. The system lets go of it when its writer dies."""
    lock = partial.with_name(partial.name + LOCK)
    with FileLock(lock, timeout):
        try:
            yield
        finally:
            with suppress(OSError):
                lock.unlink()


def _move(folder: Path, target: Path) -> None:
    try:
        target.parent.mkdir(exist_ok=True)
        folder.rename(target)
    except FileNotFoundError:
        pass  # Another command has just moved it.
    except OSError as error:
        raise OutputError(
            f"{folder}: cannot be moved ({error.strerror}). Close what reads it, and run again."
        ) from error
