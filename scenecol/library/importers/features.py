"""`scenecol import features`: one .npz a film, with its shots, embeddings and perhaps labels."""

import hashlib
import logging
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from fractions import Fraction
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from scenecol import progress
from scenecol.errors import FormatError, LibraryError
from scenecol.library.film import Labels, StoredFilm
from scenecol.library.names import Names
from scenecol.library.store import Library
from scenecol.support.batch import Outcome
from scenecol.timeline.material import Material
from scenecol.timeline.segmentation import Segmentation
from scenecol.timeline.values import Shot, Transition, VideoFormat

MAX_UNPACKED_BYTES = 2**31
MAX_SHOTS = 200_000
MAX_FRAMES = 10**8
MAX_WIDTH = 16_384
MODALITY_NAME = re.compile(r"\w[\w.+ -]{0,63}")
log = logging.getLogger("scenecol")


def import_features(source: str | Path, library: str | Path, force: bool = False) -> Outcome:
    """Add each .npz under `source` as a film, or as new modalities of the film with its name."""
    source = Path(source)
    paths = [source] if source.is_file() else sorted(source.rglob("[!.]*.[nN][pP][zZ]"))
    if not paths:
        raise FormatError(f"{source}: holds no .npz file. Give a folder with one for each film.")
    store, outcome = Library.create(library), Outcome()
    store.mend_descriptions()
    films = store.films()
    names = Names(films)
    widths = {name: rows.shape[1] for film in films for name, rows in _intact_features(film)}
    with progress.task("Importing", len(paths)) as advance:
        for path in paths:
            relpath = Path(path.name) if path == source else path.relative_to(source)
            with outcome.catching():
                material, labels = read_features(path, widths)
                film_id = name_id(relpath, material.timeline)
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


def _intact_features(film: StoredFilm) -> Iterator[tuple[str, NDArray[np.floating]]]:
    """A damaged modality counts as absent, so that importing it again mends it."""
    for name in film.features:
        with suppress(LibraryError):
            yield name, film.features[name]


def name_id(relpath: Path, timeline: Segmentation) -> str:
    """Identify a film whose file we never see by its name and its cuts."""
    identity = (relpath.with_suffix("").as_posix(), [shot.end_frame for shot in timeline.shots])
    return hashlib.sha256(ascii(identity).encode()).hexdigest()[:24]


def read_features(path: Path, widths: Mapping[str, int]) -> tuple[Material, Labels | None]:
    """Read and check one file. `widths` has the dimension of each modality known so far."""
    arrays = _read_arrays(path)
    try:
        for name in ("shots", "fps"):
            if name not in arrays:
                raise ValueError(f"it has no array named {name}")
        fps = arrays.pop("fps")
        if fps.size != 1 or not 0.1 <= fps.item() <= 1000:
            raise ValueError("fps must be one number from 0.1 to 1000")
        timeline = timeline_of(path, arrays.pop("shots"), fps.item())
        shot_count, labels = len(timeline.shots), arrays.pop("labels", None)
        if labels is not None and labels.shape != (shot_count - 1,):
            raise ValueError(f"labels is {labels.shape}, but there are {shot_count - 1} cuts")
        if labels is not None and not np.isin(labels, (0, 1)).all():
            raise ValueError("labels holds something other than 0 and 1")
        if not arrays:
            raise ValueError("it has no array of features")
        features = {
            name: checked_features(name, values, shot_count, widths.get(name))
            for name, values in arrays.items()
        }
    except ValueError as error:
        raise FormatError(f"{path}: {error}. Mend the file and import it again.") from error
    return Material(timeline, features=features), None if labels is None else Labels(labels == 1)


def _read_arrays(path: Path) -> dict[str, NDArray[Any]]:
    remedy = "Write it with numpy.savez, from arrays of numbers."
    try:
        with path.open("rb") as file, np.lib.npyio.NpzFile(file, allow_pickle=False) as archive:
            assert archive.zip is not None
            if sum(member.file_size for member in archive.zip.filelist) > MAX_UNPACKED_BYTES:
                raise FormatError(f"{path}: unpacks to over 2 GiB. Import a modality at a time.")
            arrays = {name: np.asarray(values) for name, values in archive.items()}
    except FormatError:
        raise
    except Exception as error:  # zipfile, zlib and numpy's header parser each have their own.
        raise FormatError(f"{path}: cannot be read as arrays ({error}). {remedy}") from error
    for name, values in arrays.items():
        if values.dtype.kind not in "biuf":
            raise FormatError(f"{path}: {name} does not hold numbers. {remedy}")
    return arrays


def checked_features(
    name: str, values: NDArray[Any], shot_count: int, width: int | None
) -> NDArray[np.floating]:
    if not MODALITY_NAME.fullmatch(name) or name in ("picture", "sound"):
        raise ValueError(f"{name!r} cannot name a modality; use a word other than picture or sound")
    if values.ndim != 2 or len(values) != shot_count or not values.size:
        raise ValueError(
            f"{name} is {values.shape}, but needs a row for each of {shot_count} shots"
        )
    if values.shape[1] > MAX_WIDTH:
        raise ValueError(f"{name} has over {MAX_WIDTH:,} columns, the limit; pool it")
    if width not in (None, values.shape[1]):
        raise ValueError(f"{name} has {values.shape[1]} columns here and {width} in other films")
    with np.errstate(over="ignore"):
        values = np.ascontiguousarray(values, np.float16 if values.dtype == "f2" else np.float32)
    if not (finite := np.isfinite(values).all(axis=1)).all():
        raise ValueError(f"{name} is NaN or infinite at shot {finite.argmin()}")
    return values


def timeline_of(source: Path, spans: NDArray[Any], fps: float) -> Segmentation:
    """Tile a film from each shot's first and last frame. A gap is a gradual transition."""
    if spans.ndim != 2 or spans.shape[1] != 2 or not 0 < len(spans) <= MAX_SHOTS:
        raise ValueError(f"shots is {spans.shape}, but needs 2 columns and 1 to {MAX_SHOTS:,} rows")
    if not ((spans >= 0) & (spans < MAX_FRAMES) & (spans == np.floor(spans))).all():
        raise ValueError(f"shots must hold whole frame numbers from 0 to {MAX_FRAMES:,}")
    firsts, stops = spans[:, 0].astype(np.int64), spans[:, 1].astype(np.int64) + 1
    edges = np.concatenate(
        [[0], (np.minimum(stops[:-1], firsts[1:]) + firsts[1:]) // 2, stops[-1:]]
    )
    disordered = (stops <= firsts) | (np.diff(edges) <= 0) | (np.diff(firsts, prepend=-1) <= 0)
    if disordered.any():
        raise ValueError(f"shot {disordered.argmax()} is empty or out of order")
    if (overlaps := np.flatnonzero(stops[:-1] > firsts[1:])).size:
        log.warning(
            f"{source}: {overlaps.size} shots overlap the next, first shot {overlaps[0]}. "
            "Each now ends where the next starts."
        )
    ways_in = [
        Transition("dissolve", stop, first) if stop < first else Transition.cut(first)
        for stop, first in zip(stops[:-1].tolist(), firsts[1:].tolist(), strict=True)
    ]
    # 23.976 and 29.97 stand for rates with the divisor 1001.
    ntsc = Fraction(round(fps * 1.001) * 1000, 1001)
    rate = ntsc if abs(ntsc - fps) < 0.0005 else Fraction(fps).limit_denominator(1001)
    seconds = float(1 / rate)
    shots = tuple(
        Shot(round(first * seconds, 6), round(stop * seconds, 6), first, stop, way_in)
        for (first, stop), way_in in zip(pairwise(edges.tolist()), [None, *ways_in], strict=True)
    )
    return Segmentation(source, VideoFormat(rate), shots)


def _extend(film: StoredFilm, material: Material, labels: Labels | None, force: bool) -> bool:
    """Give a stored film what it lacks, and say whether anything changed."""
    path, shot_count = material.timeline.source, len(material.timeline.shots)
    if shot_count != film.shot_count:
        raise LibraryError(
            f"{path}: has {shot_count} shots, but {film.name} has {film.shot_count} in the "
            "library. Compute the features on the library's shots, or rename the file."
        )
    is_same = {
        name: np.array_equal(rows, material.features[name])
        for name, rows in _intact_features(film)
        if name in material.features
    }
    features = {name: rows for name, rows in material.features.items() if not is_same.get(name)}
    clashes = [name for name in features if name in is_same]
    try:
        known = film.labels if labels is not None else None
    except LibraryError:
        if not force:
            raise
        known = None
    if labels is not None and known is not None:
        if np.array_equal(labels.boundaries, known.boundaries) and not known.partial:
            labels = None
        else:
            clashes.append("labels")
    if clashes and not force:
        raise LibraryError(
            f"{path}: {film.name} already has other {', '.join(clashes)}. Use --force to replace."
        )
    for name, values in features.items():
        film.set_features(name, values)
    if labels is not None:
        film.set_labels(labels)
    return bool(features) or labels is not None
