"""`scenecol import labels` and `export labels`: between lists and a label for each cut."""

import logging
import re
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np

from scenecol.errors import FormatError, LibraryError, UsageError
from scenecol.formats import spreadsheet
from scenecol.formats.export import Export
from scenecol.formats.reading import read_list
from scenecol.formats.sniffing import MAX_LIST_BYTES
from scenecol.library.film import StoredFilm
from scenecol.library.matching import film_in
from scenecol.library.names import Names
from scenecol.library.parts.labels import Labels
from scenecol.library.store import Library
from scenecol.media.find import FILM_SUFFIXES
from scenecol.support import files
from scenecol.support.batch import Outcome
from scenecol.support.text import read_bytes
from scenecol.timeline.clock import FrameClock
from scenecol.timeline.segmentation import Segmentation

DESCRIPTIVE_ENDING = re.compile(r"[-._ ]+(scenes?|chapters?|labels?|breaks?|ads)$", re.IGNORECASE)
# What an exported list's name has between the film's name and its extension.
COMPLETE_ENDING = ".labels"
PARTIAL_ENDING = ".partial-labels"
# An exported list holds its film's id, as the film's name may pass to another film.
ID_PREFIX = "scenecol-film:"
EXPORTED_ID = re.compile(rf"{ID_PREFIX}([\w-]+)".encode())
log = logging.getLogger("scenecol")


def import_labels(
    paths: Iterable[str | Path] | str | Path,
    library: str | Path,
    film: str | None = None,
    partial: bool = False,
    force: bool = False,
) -> Outcome:
    """Label the film that each file is named after. `partial` files mark only some boundaries."""
    lists = files.as_paths(paths)
    store = Library(library)
    if film is not None and len(lists) > 1:
        raise UsageError("--film names one film. Give it with one file at a time.")
    films = store.films()
    names = Names(films)
    outcome = Outcome()
    imported: dict[str, Labels] = {}
    for path in lists:
        with outcome.catching():
            target = _film_of(path, films, names) if film is None else store.film(film)
            labels = _read_labels(path, target.timeline, partial or _is_partial(path))
            if target.id in imported:
                if labels.agrees_with(imported[target.id]):
                    continue
                raise LibraryError(f"{path}: is the second file for {target.name}. Join the two.")
            stored = None if force else target.labels
            if stored is None:
                target.set_labels(labels)
                log.info(f"{target.name}: {labels.boundaries.sum()} of its cuts end a scene.")
                outcome.updated.append(target.name)
            elif labels.agrees_with(stored):
                outcome.unchanged.append(target.name)
            else:
                raise LibraryError(
                    f"{path}: {target.name} has other labels. Use --force to replace them."
                )
            imported[target.id] = labels
    return outcome


def _film_of(path: Path, films: Sequence[StoredFilm], names: Names) -> StoredFilm:
    """The file is the film itself, holds its id, or is named like film.txt or film.scenes.csv."""
    if not path.is_file():
        raise FormatError(f"{path}: is not a file. Check the path.")
    suffix = path.suffix.lower()
    if suffix in FILM_SUFFIXES and (film := film_in(path, films)):
        return film
    if suffix == ".csv" and (film := _film_of_exported_id(path, names)):
        return film
    exported_name = path.stem.removesuffix(PARTIAL_ENDING if _is_partial(path) else COMPLETE_ENDING)
    for name in (exported_name, path.stem, DESCRIPTIVE_ENDING.sub("", path.stem)):
        try:
            if film := names.find(name):
                return film
        except LibraryError as error:
            raise LibraryError(f"{path}: needs --film, because {error}") from error
    raise LibraryError(f"{path}: no film in the library has this name. Name one with --film.")


def _film_of_exported_id(path: Path, names: Names) -> StoredFilm | None:
    match = EXPORTED_ID.search(read_bytes(path, MAX_LIST_BYTES))
    films = names.fitting(match[1].decode()) if match else []
    return films[0] if len(films) == 1 else None


def _is_partial(path: Path) -> bool:
    return path.stem.lower().endswith(PARTIAL_ENDING)


def _read_labels(path: Path, timeline: Segmentation, partial: bool) -> Labels:
    content = read_list(path, FrameClock.of(timeline))
    if not isinstance(content, Segmentation):
        times = [chapter.start for chapter in content]
    elif content.scenes:
        times = [scene.start for scene in content.scenes]
    else:
        raise FormatError(f"{path}: lists shots but no scenes. Give one that segment-scenes wrote.")
    return Labels.at_times(times, timeline, path, partial)


def export_labels(library: str | Path, out: str | Path, force: bool = False) -> Outcome:
    """Write each labelled film's scenes as a CSV file in `out`, for `import_labels`."""
    store = Library(library)
    films = store.films()
    outcome = Outcome(failures=list(store.damaged))
    for film in films:
        with outcome.catching():
            if labels := film.labels:
                _export(film, labels, files.real_path(out), force, outcome)
    if outcome == Outcome():
        raise LibraryError(f"{store.folder}: has no labelled film. Run `scenecol import labels`.")
    return outcome


def _export(film: StoredFilm, labels: Labels, out: Path, force: bool, outcome: Outcome) -> None:
    """A film has one exported list, so a partial one replaces a complete one, and the reverse."""
    data = _as_csv(film, labels)
    complete = out / f"{film.name}{COMPLETE_ENDING}.csv"
    partial = out / f"{film.name}{PARTIAL_ENDING}.csv"
    path, other = (partial, complete) if labels.partial else (complete, partial)
    existing = [file for file in (path, other) if file.exists()]
    if existing == [path] and path.read_bytes() == data:
        outcome.unchanged.append(film.name)
        return
    if existing and not force:
        raise LibraryError(f"{existing[0]}: holds other labels. Give --force to replace it.")
    files.write_bytes(path, data)
    other.unlink(missing_ok=True)
    if existing:
        outcome.updated.append(film.name)
    else:
        outcome.added.append(film.name)


def _as_csv(film: StoredFilm, labels: Labels) -> bytes:
    """Return the usual table of scenes, with a column for the film's id."""
    scenes = film.timeline.with_scenes(np.flatnonzero(labels.boundaries).tolist())
    header, *rows = spreadsheet.render(Export(scenes)).splitlines()
    film_id = film.identity.pictures or film.id
    lines = [f"{header},film_id\n", *(f"{row},{ID_PREFIX}{film_id}\n" for row in rows)]
    return "".join(lines).encode()
