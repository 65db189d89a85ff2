"""When a new film replaces a stored one, as a mended copy does, and what it then takes over."""

import logging
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from scenecol.library.film import Labels, StoredFilm
from scenecol.library.identity import Identity
from scenecol.library.likeness import NEARLY_ALL, SLACK_SECONDS, Overlap
from scenecol.library.snapping import FAR_SECONDS, snap_to_cuts
from scenecol.timeline.segmentation import Segmentation

# Two films that share this much are edits of the same footage. A series' titles are less.
RELATED_SHARE = 0.5
# A damaged film's keyframes may be garbled.
MENDED_SHARE = 0.5
log = logging.getLogger("scenecol")


@dataclass
class Transfer:
    """What a new film takes over from the old ones that it replaces or is related to."""

    identity: Identity
    labels: Labels | None = None
    features: dict[str, NDArray[Any]] = field(default_factory=dict)
    replaced: list[StoredFilm] = field(default_factory=list)

    def share_split_with(self, old: StoredFilm) -> None:
        related = {*self.identity.related_ids, *old.ids}
        self.identity = replace(self.identity, related_ids=tuple(sorted(related)))

    def take_place_of(self, old: StoredFilm, new: Segmentation, found: Overlap) -> None:
        identity, theirs = self.identity, old.identity
        former = {*identity.former_ids, old.id, *theirs.former_ids}
        related = {*identity.related_ids, *theirs.related_ids}
        self.identity = replace(
            identity, former_ids=tuple(sorted(former)), related_ids=tuple(sorted(related))
        )
        self.labels = self.labels or _moved_labels(old, new, found)
        if _has_same_cuts(old, new, found):
            # Copies, because Windows does not rename a folder whose files are mapped.
            self.features |= {name: np.array(rows) for name, rows in old.features.items()}
        elif old.features:
            log.warning(f"{new.source}: now has other shots. Import its features again.")
        self.replaced.append(old)


def can_replace(old: StoredFilm, new: Segmentation, found: Overlap) -> bool:
    """A film replaces one that it mends, or one that it shows whole if nothing is lost by that."""
    if new.duration < old.duration - FAR_SECONDS:
        return False
    if old.timeline.warnings:
        return found.kept >= MENDED_SHARE
    if new.warnings or old.shot_count == 1 or found.kept < NEARLY_ALL:
        return False
    if _has_same_cuts(old, new, found):
        return True
    return not old.features and _has_cut_for_each_label(old, new, found)


def _moved_cuts(old: StoredFilm, found: Overlap) -> NDArray[np.float64]:
    """(shots - 1,) the seconds of the old film's cuts in the new film."""
    return (old.timeline.shot_times[:-1] + found.delays)[1:]


def _has_same_cuts(old: StoredFilm, new: Segmentation, found: Overlap) -> bool:
    return old.shot_count == len(new.shots) and np.allclose(
        _moved_cuts(old, found), new.shot_times[1:-1], rtol=0, atol=SLACK_SECONDS
    )


def _has_cut_for_each_label(old: StoredFilm, new: Segmentation, found: Overlap) -> bool:
    if (labels := old.labels) is None:
        return True
    times, edges = _moved_cuts(old, found)[labels.boundaries], np.array(new.shot_times)
    nearest = [int(np.abs(edges - time).argmin()) for time in times]
    start_and_end = {0, len(new.shots)}
    has_cut_of_its_own = len(set(nearest) - start_and_end) == len(times)
    return has_cut_of_its_own and np.allclose(edges[nearest], times, rtol=0, atol=SLACK_SECONDS)


def _moved_labels(old: StoredFilm, new: Segmentation, found: Overlap) -> Labels | None:
    if (labels := old.labels) is None:
        return None
    times = _moved_cuts(old, found)[labels.boundaries]
    if labels.times is not None:
        starts = np.array(old.timeline.shot_times[:-1])
        nearest_shots = [np.abs(starts - time).argmin() for time in labels.times]
        times = np.array(labels.times) + found.delays[nearest_shots]
    has_unseen_cuts = new.duration > old.duration + FAR_SECONDS and len(new.shots) > old.shot_count
    if has_unseen_cuts and not labels.partial:
        log.warning(f"{new.source}: has grown since it was labelled, so its labels are partial.")
    boundaries = snap_to_cuts(times.tolist(), new, new.source)
    listed = tuple(times.tolist()) if new.warnings else None
    return Labels(boundaries, labels.partial or has_unseen_cuts, listed)
