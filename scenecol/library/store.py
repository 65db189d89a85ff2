"""The library folder: its films, their names and their splits."""

import os
import shutil
import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

from filelock import BaseFileLock, FileLock, Timeout

from scenecol import files
from scenecol.errors import LibraryError, OutputError, ScenecolError
from scenecol.library.film import VERSION, Labels, StoredFilm
from scenecol.material import Material

MARKER = "library.json"
LOCK = ".lock"


@dataclass
class Outcome:
    """What a command did to a library: films by name, and a message for each file that failed."""

    added: list[str] = field(default_factory=list)
    updated: list[str] = field(default_factory=list)
    unchanged: list[str] = field(default_factory=list)
    failures: list[str] = field(default_factory=list)

    @contextmanager
    def surviving(self) -> Iterator[None]:
        """Note a bad input and go on. A library that cannot be written stops the work."""
        try:
            yield
        except OutputError:
            raise
        except ScenecolError as error:
            self.failures.append(str(error))
        except OSError as error:
            self.failures.append(f"{error.filename}: {error.strerror}. Check the path.")


class Library:
    """Films ready for training and segmenting. Many processes and machines can share one."""

    def __init__(self, folder: str | os.PathLike[str]) -> None:
        self.folder = Path(folder)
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
        folder = Path(folder)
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
        films = [StoredFilm(folder) for folder in self.folder.glob("films/[!.]*/")]
        uses = Counter(_folded(film.name) for film in films)
        for film in films:
            if uses[_folded(film.name)] > 1:
                film.name += f"-{film.id[:8]}"
        films.sort(key=lambda film: film.name)
        if split is None:
            return films
        splits = self.splits
        if split.lower() not in splits:
            advice = (
                f"Use one of: {', '.join(splits)}" if splits else "Run `scenecol import splits`"
            )
            raise LibraryError(f"{self.folder}: has no split named {split}. {advice}.")
        members = set(splits[split.lower()])
        return [film for film in films if film.id in members]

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
        path = self.folder / "splits.json"
        if not path.exists():
            return {}
        splits = files.read_record(path, "scenecol.splits", VERSION).get("splits")
        if not isinstance(splits, dict) or not all(isinstance(s, list) for s in splits.values()):
            raise LibraryError(f"{path}: is damaged. Delete it, and import the splits again.")
        names = Names(self.films())  # A film may have come since its name was imported.
        return {split: names.resolve(members) for split, members in splits.items()}

    def set_splits(self, splits: Mapping[str, Sequence[str]]) -> None:
        fields = {"splits": splits}
        files.write_record(self.folder / "splits.json", "scenecol.splits", VERSION, fields)

    def missing(self, split: str) -> list[str]:
        """The members of a split that the library does not hold."""
        present = {film.id for film in self.films(split)}
        return [member for member in self.splits[split.lower()] if member not in present]

    def add(
        self, film_id: str, material: Material, relpath: Path, labels: Labels | None = None
    ) -> StoredFilm:
        """Store a film with one atomic rename, unless it is here already."""
        folder = self.folder / "films" / film_id
        try:
            with ExitStack() as held, files.atomic(folder) as partial:
                held.enter_context(_claim(partial))
                StoredFilm.write(partial, material, relpath, labels)
        except OutputError:
            if film_id not in self:  # Otherwise another command's rename came first.
                raise
        return StoredFilm(folder)

    def retire(self, film: StoredFilm) -> Path:
        """Take a film out of the library, but keep its folder, which may hold labels."""
        kept = self.folder / "replaced" / film.id
        with self.writing():
            if film.id in self:
                shutil.rmtree(kept, ignore_errors=True)
                kept.parent.mkdir(exist_ok=True)
                film.folder.rename(kept)
        return kept

    def reinstate(self, film_id: str) -> None:
        """Bring back a retired film, if there is one with this id."""
        kept = self.folder / "replaced" / film_id
        if kept.is_dir():
            with self.writing():
                if kept.is_dir() and film_id not in self:
                    kept.rename(self.folder / "films" / film_id)

    def writing(self) -> BaseFileLock:
        """The lock that is held while a film is taken out or brought back, or splits change."""
        return FileLock(self.folder / LOCK)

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


def _folded(name: str) -> str:
    """macOS spells an accent in a file's name differently from a keyboard."""
    return unicodedata.normalize("NFC", name).casefold()


class Names:
    """Looks films up by whatever a user may call them, in any letter case."""

    def __init__(self, films: Sequence[StoredFilm]) -> None:
        self._films: dict[str, list[StoredFilm]] = {}
        for film in films:
            paths = [film.source, film.relpath, film.relpath.with_suffix("")]
            aliases = [film.id, film.name, film.relpath.name, film.relpath.stem, *map(str, paths)]
            for alias in set(map(_folded, aliases)):
                self._films.setdefault(alias, []).append(film)

    def find(self, name: str) -> StoredFilm | None:
        matches = self._films.get(_folded(name), [])
        if len(matches) > 1:
            choices = ", ".join(f"{film.name} ({film.source})" for film in matches)
            raise LibraryError(f"{name}: fits {len(matches)} films. Name one of: {choices}.")
        return matches[0] if matches else None

    def resolve(self, names: Iterable[str]) -> list[str]:
        """Sort the ids of the films that fit these names, and the names that fit none."""
        fits = {name: self._films.get(_folded(name), []) for name in map(str, names)}
        ids = {film.id for films in fits.values() for film in films}
        return sorted(ids | {name for name in fits if not fits[name]})
