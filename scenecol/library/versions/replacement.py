"""When a new film replaces a stored one, as a repaired copy does, and what it then takes over."""

import logging
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from scenecol.errors import FilmError, LibraryError
from scenecol.library.film import StoredFilm
from scenecol.library.parts.identity import Identity
from scenecol.library.parts.labels import FAR_SECONDS, Labels
from scenecol.library.versions.likeness import NEARLY_ALL, SLACK_SECONDS, Overlap, find_overlap
from scenecol.library.versions.stills import Stills
from scenecol.timeline.material import KEYFRAMES_PER_SHOT

# A repaired copy need show only this share of a damaged film, whose keyframes may be garbled.
REPAIRED_SHARE = 0.5
log = logging.getLogger("scenecol")


@dataclass
class Transfer:
    """What a new film takes over from the stored films that it replaces or shares footage with."""

    identity: Identity
    labels: Labels | None = None
    features: dict[str, NDArray[Any]] = field(default_factory=dict)
    replaced: list[StoredFilm] = field(default_factory=list)

    def compare(
        self, new: Stills, stored: Iterable[StoredFilm], replaceable: Collection[StoredFilm]
    ) -> None:
        """Replace each stored film, share its split or leave it alone. The longest comes first."""
        for old in sorted(stored, key=lambda film: film.duration, reverse=True):
            try:
                old_stills = Stills.of_stored(old)
                overlap = find_overlap(old_stills, new)
                would_lose_labels = self.labels and old.labels
                if old in replaceable and not would_lose_labels and can_replace(old, overlap):
                    self.take_place_of(old, overlap)
                    continue
            except LibraryError as error:
                log.warning(f"{new.timeline.source}: cannot take the place of {old.name}. {error}")
                continue
            if _is_failed_copy(old_stills, overlap):
                raise FilmError(
                    f"{old.source}: is damaged or cut short, so the library keeps {old.name} as "
                    "it was. Copy the file again, or rename it to add it as it is."
                )
            if overlap.is_same_footage:
                self.share_split_with(old)

    def share_split_with(self, old: StoredFilm) -> None:
        self._add_ids(former=(), related=old.ids)

    def take_place_of(self, old: StoredFilm, overlap: Overlap) -> None:
        self._add_ids(former=(old.id, *old.identity.former_ids), related=old.identity.related_ids)
        if self.labels is None and (labels := old.labels):
            self.labels = _moved_labels(labels, overlap)
        if overlap.has_same_cuts:
            # Copies, because Windows does not rename a folder whose files are mapped.
            self.features |= {name: np.array(rows) for name, rows in old.features.items()}
        elif old.features:
            log.warning(f"{overlap.new.source}: now has other shots. Import its features again.")
        self.replaced.append(old)

    def _add_ids(self, former: Iterable[str], related: Iterable[str]) -> None:
        self.identity = replace(
            self.identity,
            former_ids=tuple(sorted({*self.identity.former_ids, *former})),
            related_ids=tuple(sorted({*self.identity.related_ids, *related})),
        )


def can_replace(old: StoredFilm, overlap: Overlap) -> bool:
    """A film replaces one that it repairs, or one that it shows whole if nothing is lost."""
    if overlap.new.duration < old.duration - FAR_SECONDS:
        return False
    if overlap.old.warnings:
        return overlap.kept >= REPAIRED_SHARE
    if overlap.new.warnings or old.shot_count == 1 or overlap.kept < NEARLY_ALL:
        return False
    if overlap.has_same_cuts:
        return True
    if old.features:  # They have a row for each of the old shots.
        return False
    labels = old.labels
    return labels is None or _has_cut_for_each_label(labels, overlap)


def _is_failed_copy(old_stills: Stills, overlap: Overlap) -> bool:
    """Whether the new film is damaged, has overwritten the old one, and may be a copy of it."""
    new = overlap.new
    if not new.warnings or new.source != overlap.old.source:
        return False
    # An unfinished download may have the film's whole size, and yet very little of its picture.
    is_too_short_to_tell = new.duration < old_stills.times[:KEYFRAMES_PER_SHOT].max()
    return overlap.is_same_footage or overlap.kept > 0 or is_too_short_to_tell


def _has_cut_for_each_label(labels: Labels, overlap: Overlap) -> bool:
    times = overlap.moved_cuts[labels.boundaries]
    edges = np.array(overlap.new.shot_times)
    nearest = _nearest(edges, times)
    start_and_end = {0, len(edges) - 1}
    if len(set(nearest) - start_and_end) < len(times):
        return False
    return np.allclose(edges[nearest], times, rtol=0, atol=SLACK_SECONDS)


def _moved_labels(labels: Labels, overlap: Overlap) -> Labels:
    """Return the old film's labels at the same moments in the new film."""
    old, new = overlap.old, overlap.new
    if labels.times is None:
        times = overlap.moved_cuts[labels.boundaries]
    else:
        nearest_shots = _nearest(np.array(old.shot_times[:-1]), labels.times)
        times = np.array(labels.times) + overlap.delays[nearest_shots]
    has_unseen_cuts = new.duration > old.duration + FAR_SECONDS and len(new.shots) > len(old.shots)
    if has_unseen_cuts and not labels.partial:
        log.warning(f"{new.source}: has grown since it was labelled, so its labels are partial.")
    return Labels.at_times(times.tolist(), new, new.source, labels.partial or has_unseen_cuts)


def _nearest(edges: NDArray[np.float64], times: Iterable[float]) -> list[int]:
    """Return the index of the edge that is nearest to each time."""
    return [int(np.abs(edges - time).argmin()) for time in times]
