"""The library's folder: its films and its splits."""

import logging
import os
import shutil
from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from itertools import count
from pathlib import Path
from typing import Self

from filelock import BaseFileLock, FileLock, Timeout

from scenecol.errors import LibraryError, OutputError
from scenecol.library import layout
from scenecol.library.film import StoredFilm, write_description
from scenecol.library.names import Names, give_unique_names
from scenecol.library.parts.identity import Identity
from scenecol.library.parts.labels import Labels
from scenecol.library.parts.material import read_timeline
from scenecol.library.splits import resolve_splits
from scenecol.support import files
from scenecol.timeline.material import Material

LOCK = ".lock"
log = logging.getLogger("scenecol")


class Library:
    """Films ready for training and segmenting. Many processes and machines can share one.

    Attributes:
        damaged: a message for each film that the latest listing had to leave out.
    """

    def __init__(self, folder: str | os.PathLike[str]) -> None:
        self.folder = Path(folder)
        self.damaged: list[str] = []
        self._films_folder = self.folder / layout.FILMS
        self._warned: set[str] = set()
        if not self.is_library(self.folder):
            raise LibraryError(
                f"{folder}: is not a library. Make one with `scenecol ingest` or `scenecol import`."
            )
        marker = self.folder / layout.MARKER
        files.read_record(marker, layout.format_of(marker), layout.VERSION)

    @staticmethod
    def is_library(folder: str | Path) -> bool:
        # Path.is_file would raise for a folder that may not be entered.
        return os.path.isfile(Path(folder, layout.MARKER))  # noqa: PTH113

    @classmethod
    def create(cls, folder: str | Path) -> Self:
        """Open the library in `folder` for writing, making it first if there is none."""
        folder = files.without_dots(folder)
        # This comes first, because another command may be making the library and adding films.
        is_occupied = folder.is_file() or any(folder.glob(f"{layout.FILMS}/*"))
        if not cls.is_library(folder):
            if is_occupied:
                raise OutputError(f"{folder}: holds something else. Give a new folder.")
            layout.write_record(folder / layout.MARKER, {})
        library = cls(folder)
        if not os.access(folder, os.W_OK):
            raise OutputError(f"{folder}: is read-only. Change that, or give another library.")
        library._delete_half_written_films()
        return library

    def __repr__(self) -> str:
        return f"Library({str(self.folder)!r})"

    def __fspath__(self) -> str:
        """So that a Library can be given wherever its folder can."""
        return str(self.folder)

    def __contains__(self, film_id: str) -> bool:
        return (self._films_folder / film_id).is_dir()

    def films(self, split: str | None = None) -> list[StoredFilm]:
        """List the films, or those of one split, by name. Namesakes get part of their id added."""
        films = []
        self.damaged = []
        for folder in self._film_folders():
            try:
                films.append(StoredFilm(folder))
            except LibraryError as error:
                if folder.exists():  # Otherwise another command has just retired it.
                    self.damaged.append(str(error))
                    self._warn_once(str(error))
        give_unique_names(films)
        films.sort(key=lambda film: film.name)
        if split is None:
            return films
        members = set(self._members(split))
        return [film for film in films if film.id in members]

    def film(self, name: str) -> StoredFilm:
        """Find the one film with this name, file name, path or id."""
        film = Names(self.films()).find(name)
        if film is None:
            raise LibraryError(
                f"{self.folder}: has no film named {name}. `scenecol info` lists the names."
            )
        return film

    def stored(self, film_id: str) -> StoredFilm:
        """Open one film without listing the others. Its name may not be unique."""
        return StoredFilm(self._films_folder / film_id)

    def add(
        self,
        film_id: str,
        material: Material,
        relpath: Path,
        labels: Labels | None = None,
        identity: Identity | None = None,
    ) -> StoredFilm:
        """Store a film with one atomic rename, unless it is here already."""
        try:
            # The claim ends after the rename, so no other command takes the folder for abandoned.
            with ExitStack() as stack, files.atomic(self._films_folder / film_id) as partial:
                stack.enter_context(_claim(partial))
                film = StoredFilm.create(partial, material, relpath)
                if identity is not None:
                    film.set_identity(identity)
                if labels is not None:
                    film.set_labels(labels)
        except OutputError:
            if film_id not in self:  # Otherwise another command's rename came first.
                raise
        return self.stored(film_id)

    def reserving(self, film_id: str) -> AbstractContextManager[None]:
        """Keep other workers from decoding this film. Raises Timeout if one already is."""
        return _claim(self.folder / f".{film_id}", timeout=0)

    def writing(self) -> BaseFileLock:
        """The lock that is held while a film is retired or reinstated, or the splits change."""
        return FileLock(self.folder / LOCK)

    def retire(self, film: StoredFilm) -> Path:
        """Take a film out of the library. Its folder may hold labels, so it is only moved."""
        with self.writing():
            places = (self.folder / layout.SUPERSEDED / f"{film.id}-{n}" for n in count(1))
            free_place = next(place for place in places if not place.exists())
            _move(film.folder, free_place)
        return free_place

    def reinstate(self, film: StoredFilm) -> StoredFilm:
        """Bring a retired film back into the library."""
        with self.writing():
            _move(film.folder, self._films_folder / film.id)
        return self.stored(film.id)

    def mend_descriptions(self) -> list[str]:
        """Write each damaged description again from the film's shots. Returns those films' ids."""
        mended = []
        for folder in self._film_folders():
            try:
                StoredFilm(folder)
            except LibraryError:
                with suppress(LibraryError):
                    timeline = read_timeline(folder)
                    source = timeline.source
                    shot_count = len(timeline.shots)
                    write_description(
                        folder, source, Path(source.name), shot_count, timeline.duration
                    )
                    mended.append(folder.name)
        return mended

    def stored_for_mending(self, film_id: str, source: Path, relpath: Path) -> StoredFilm:
        """Open a film whose source is at hand. A damaged description becomes one of 0 shots."""
        try:
            return self.stored(film_id)
        except LibraryError:
            write_description(self._films_folder / film_id, source, relpath, 0, duration=0)
            return self.stored(film_id)

    @property
    def splits(self) -> dict[str, list[str]]:
        """Each split's members: a film's id if it is here, or else the name that was imported."""
        listed = self.listed_splits
        return resolve_splits(listed, self.films(), self._warn_once) if listed else {}

    @property
    def listed_splits(self) -> dict[str, list[str]]:
        """The members as they are stored. A film may have come since its name was imported."""
        path = self.folder / layout.SPLITS
        if not path.exists():
            return {}
        splits = None
        with suppress(LibraryError):
            splits = layout.read_record(path).get("splits")
        if not isinstance(splits, dict) or not all(isinstance(s, list) for s in splits.values()):
            raise LibraryError(
                f"{path}: is damaged. Restore it, or import the splits again with --force."
            )
        return {split: list(map(str, members)) for split, members in splits.items()}

    def set_splits(self, splits: Mapping[str, Sequence[str]]) -> None:
        layout.write_record(self.folder / layout.SPLITS, {"splits": splits})

    def pin_splits(self) -> None:
        """Store ids in the place of names, so that a later film of that name joins no split."""
        try:
            with self.writing():
                splits = self.splits
                if splits != self.listed_splits:
                    self.set_splits(splits)
        except LibraryError as error:
            self._warn_once(str(error))

    def missing(self, split: str) -> list[str]:
        """The members of a split that the library does not hold."""
        present = {film.id for film in self.films()}
        return [member for member in self._members(split) if member not in present]

    def _members(self, split: str) -> list[str]:
        splits = self.splits
        if split.lower() in splits:
            return splits[split.lower()]
        remedy = f"Use one of: {', '.join(splits)}" if splits else "Run `scenecol import splits`"
        raise LibraryError(f"{self.folder}: has no split named {split}. {remedy}.")

    def _film_folders(self) -> Iterator[Path]:
        return self._films_folder.glob("[!.]*/")

    def _warn_once(self, message: str) -> None:
        if message not in self._warned:
            self._warned.add(message)
            log.warning(message)

    def _delete_half_written_films(self) -> None:
        """Delete what killed commands left. A running command still has its claim."""
        for path in self._films_folder.glob(f"{files.PARTIAL_PREFIX}*"):
            partial = path.with_name(path.name.removesuffix(LOCK))
            with suppress(Timeout), _claim(partial, timeout=0):
                shutil.rmtree(partial, ignore_errors=True)


@contextmanager
def _claim(path: Path, timeout: float = -1) -> Iterator[None]:
    """Hold a lock beside `path`. The system releases it if this process dies."""
    lock = path.with_name(path.name + LOCK)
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
