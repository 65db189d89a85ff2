"""What becomes of a stored film when a new one resembles it: a mended copy, or another edit."""

import logging
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from scenecol.library.film import Labels, StoredFilm
from scenecol.library.identity import Identity
from scenecol.library.likeness import (
    NEARLY_ALL,
    SLACK_SECONDS,
    Overlap,
)
from scenecol.library.snapping import FAR_SECONDS, snap_to_cuts
from scenecol.timeline import Segmentation

# Two films that share this much are edits of the same footage. A series' titles are less.
RELATED_SHARE = 0.5
# A damaged film's keyframes may be garbled.
MENDED_SHARE = 0.5
log = logging.getLogger("scenecol")


@dataclass
class Inheritance:
    """What a new film takes over from the old ones that it replaces or is related to."""

    identity: Identity
    labels: Labels | None = None
    features: dict[str, NDArray[Any]] = field(default_factory=dict)
    replaced: list[StoredFilm] = field(default_factory=list)

    def relate(self, old: StoredFilm) -> None:
        related = {*self.identity.related_ids, *old.ids}
        self.identity = replace(self.identity, related_ids=tuple(sorted(related)))

    def succeed(self, old: StoredFilm, new: Segmentation, found: Overlap) -> None:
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


def can_succeed(old: StoredFilm, new: Segmentation, found: Overlap) -> bool:
    """A film replaces one that it mends, or one that it shows whole if nothing is lost by that."""
    if new.duration < old.duration - FAR_SECONDS:
        return False
    if old.timeline.warnings:
        return found.kept >= MENDED_SHARE
    if new.warnings or old.shot_count == 1 or found.kept < NEARLY_ALL:
        return False
    if _has_same_cuts(old, new, found):
        return True
    if old.features:
        return False
    labels, new_cuts = old.labels, np.array(new.shot_times)
    labelled = _moved_cuts(old, found)[labels.boundaries] if labels else np.zeros(0)
    nearest = [np.abs(new_cuts - time).argmin() for time in labelled]
    are_apart = len({0, *nearest, len(new.shots)}) == len(nearest) + 2
    return are_apart and np.allclose(new_cuts[nearest], labelled, rtol=0, atol=SLACK_SECONDS)


def _moved_cuts(old: StoredFilm, found: Overlap) -> NDArray[np.float64]:
    """(shots - 1,) the seconds of the old film's cuts in the new film."""
    return (old.timeline.shot_times[:-1] + found.delays)[1:]


def _has_same_cuts(old: StoredFilm, new: Segmentation, found: Overlap) -> bool:
    return old.shot_count == len(new.shots) and np.allclose(
        _moved_cuts(old, found), new.shot_times[1:-1], rtol=0, atol=SLACK_SECONDS
    )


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
