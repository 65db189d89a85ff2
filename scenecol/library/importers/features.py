"""`scenecol import features`: add films, or modalities of stored films, from .npz files."""

import hashlib
from pathlib import Path

import numpy as np

from scenecol import progress
from scenecol.errors import FormatError, LibraryError
from scenecol.library.film import StoredFilm
from scenecol.library.importers.feature_files import read_features
from scenecol.library.names import Names
from scenecol.library.parts.labels import Labels
from scenecol.library.store import Library
from scenecol.support.batch import Outcome
from scenecol.support.fingerprints import DIGITS
from scenecol.timeline.material import Material
from scenecol.timeline.segmentation import Segmentation


def import_features(source: str | Path, library: str | Path, force: bool = False) -> Outcome:
    """Add each .npz under `source` as a film, or as new modalities of the film with its name."""
    source = Path(source)
    paths = [source] if source.is_file() else sorted(source.rglob("[!.]*.[nN][pP][zZ]"))
    if not paths:
        raise FormatError(f"{source}: holds no .npz file. Give a folder with one for each film.")
    store = Library.create(library)
    store.mend_descriptions()
    films = store.films()
    names = Names(films)
    widths = _widths(films)

    outcome = Outcome()
    with progress.task("Importing", len(paths)) as advance:
        for path in paths:
            relpath = Path(path.name) if path == source else path.relative_to(source)
            with outcome.catching():
                material, labels = read_features(path, widths)
                film_id = _film_id(relpath, material.timeline)
                film = names.find(film_id) or names.find(str(relpath.with_suffix("")))
                if film is None:
                    film = store.add(film_id, material, relpath, labels)
                    outcome.added.append(film.name)
                elif _extend(film, material, labels, force):
                    outcome.updated.append(film.name)
                else:
                    outcome.unchanged.append(film.name)
                widths |= {name: values.shape[1] for name, values in material.features.items()}
            advance(1)
    store.pin_splits()
    return outcome


def _widths(films: list[StoredFilm]) -> dict[str, int]:
    """Return the number of columns of each stored modality."""
    widths = {}
    for film in films:
        for modality in film.features:
            if (values := film.features.get_intact(modality)) is not None:
                widths[modality] = values.shape[1]
    return widths


def _film_id(relpath: Path, timeline: Segmentation) -> str:
    """Identify a film by its name and its cuts, since its pictures are never seen."""
    name = relpath.with_suffix("").as_posix()
    end_frames = [shot.end_frame for shot in timeline.shots]
    return hashlib.sha256(ascii((name, end_frames)).encode()).hexdigest()[:DIGITS]


def _extend(film: StoredFilm, material: Material, labels: Labels | None, force: bool) -> bool:
    """Give a stored film what it lacks, and say whether anything changed."""
    path = material.timeline.source
    shot_count = len(material.timeline.shots)
    if shot_count != film.shot_count:
        raise LibraryError(
            f"{path}: has {shot_count} shots, but {film.name} has {film.shot_count} in the "
            "library. Compute the features on the library's shots, or rename the file."
        )

    new_features = {}
    clashes = []
    for modality, values in material.features.items():
        stored = film.features.get_intact(modality)
        if stored is None:
            new_features[modality] = values
        elif not np.array_equal(stored, values):
            new_features[modality] = values
            clashes.append(modality)
        del stored  # Windows does not replace a file that is mapped.
    if labels and (stored_labels := _stored_labels(film, force)):
        if labels.agrees_with(stored_labels):
            labels = None
        else:
            clashes.append("labels")
    if clashes and not force:
        raise LibraryError(
            f"{path}: {film.name} already has other {', '.join(clashes)}. Use --force to replace."
        )

    for modality, values in new_features.items():
        film.set_features(modality, values)
    if labels:
        film.set_labels(labels)
    return bool(new_features or labels)


def _stored_labels(film: StoredFilm, force: bool) -> Labels | None:
    """Damaged labels count as absent only with `force`, since they may yet be restored."""
    try:
        return film.labels
    except LibraryError:
        if force:
            return None
        raise
