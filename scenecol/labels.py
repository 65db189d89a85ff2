"""`scenecol import labels`: from chapter files and typed lists to a label for each cut."""

import logging
import re
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np

from scenecol.errors import FormatError, LibraryError, UsageError
from scenecol.export.lists import read_list
from scenecol.export.ruler import Ruler
from scenecol.fingerprints import fingerprint
from scenecol.library.film import Labels, StoredFilm
from scenecol.library.store import Library, Names, Outcome
from scenecol.timecode import format_time
from scenecol.timeline import Segmentation

FAR_SECONDS = 2.0
DESCRIPTIVE_ENDING = re.compile(r"[-._ ]+(scenes?|chapters?|labels?|breaks?|ads)$", re.IGNORECASE)
log = logging.getLogger("scenecol")


def import_labels(
    paths: Iterable[str | Path] | str | Path,
    library: str | Path,
    film: str | None = None,
    partial: bool = False,
    force: bool = False,
) -> Outcome:
    """Label the film that each file is named after. `partial` files mark only some boundaries."""
    paths = [paths] if isinstance(paths, str | Path) else list(paths)
    store, outcome = Library(library), Outcome()
    if film is not None and len(paths) > 1:
        raise UsageError("--film names one film. Give it with one file at a time.")
    names = Names(store.films())
    for path in map(Path, paths):
        with outcome.surviving():
            target = _film_of(path, names) if film is None else store.film(film)
            if target.name in (*outcome.updated, *outcome.unchanged):
                raise LibraryError(f"{path}: is the second file for {target.name}. Join the two.")
            timeline = target.timeline
            labels = Labels(snap_to_cuts(_read_times(path, timeline), timeline, path), partial)
            if not force and (known := target.labels) is not None:
                if known.partial != partial or (known.boundaries != labels.boundaries).any():
                    raise LibraryError(
                        f"{path}: {target.name} has other labels. Use --force to replace them."
                    )
                outcome.unchanged.append(target.name)
                continue
            target.set_labels(labels)
            log.info(f"{target.name}: {labels.boundaries.sum()} of its cuts end a scene.")
            outcome.updated.append(target.name)
    return outcome


def _film_of(path: Path, names: Names) -> StoredFilm:
    """The file is the film itself, or is named like film.txt, film.mkv.xml or film.scenes.csv."""
    if not path.is_file():
        raise FormatError(f"{path}: is not a file. Check the path.")
    for name in (fingerprint(path), path.stem, DESCRIPTIVE_ENDING.sub("", path.stem)):
        try:
            if film := names.find(name):
                return film
        except LibraryError as error:
            raise LibraryError(f"{path}: needs --film, because {error}") from error
    raise LibraryError(f"{path}: no film in the library has this name. Name one with --film.")


def _read_times(path: Path, timeline: Segmentation) -> list[float]:
    content = read_list(path, Ruler.of(timeline))
    if not isinstance(content, Segmentation):
        return [mark.seconds for mark in content]
    if not content.scenes:
        raise FormatError(f"{path}: lists shots but no scenes. Give one that segment-scenes wrote.")
    return [scene.start for scene in content.scenes]


def snap_to_cuts(times: Sequence[float], timeline: Segmentation, origin: Path) -> np.ndarray:
    """Return (shots - 1,) bools, true at the cut nearest to each time. Report any long move."""
    cuts = np.array([shot.start for shot in timeline.shots[1:]])
    boundaries, halfway = np.zeros(len(cuts), bool), (cuts[:-1] + cuts[1:]) / 2
    for time in times:
        cut = int(halfway.searchsorted(time))
        distance = abs(cuts[cut] - time) if len(cuts) else np.inf
        if min(time, timeline.duration - time) < min(distance, FAR_SECONDS):
            continue  # The film's own start or end.
        if not len(cuts):
            log.warning(f"{origin}: {format_time(time)} is left out, as the film has no cut.")
            continue
        if distance > FAR_SECONDS or boundaries[cut]:
            problem = "has a label already" if boundaries[cut] else f"is far: {distance:.1f} s away"
            log.warning(
                f"{origin}: {format_time(time)} moves to the nearest cut, "
                f"at {format_time(cuts[cut])}, which {problem}."
            )
        boundaries[cut] = True
    return boundaries
