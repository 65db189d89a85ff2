"""A person's scene boundaries, stored as a label for each cut."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
from numpy.typing import NDArray

from scenecol.library import layout
from scenecol.timeline.segmentation import Segmentation
from scenecol.timeline.timecode import format_time

# A time that moves further than this to reach a cut probably meant another moment.
FAR_SECONDS = 2.0
log = logging.getLogger("scenecol")


@dataclass(frozen=True)
class Labels:
    """Which cuts of a film end a scene.

    Attributes:
        boundaries: (shots - 1,) true where the cut after that shot ends a scene.
        partial: whether only some boundaries are marked, so that false means unknown.
        times: the seconds that the person gave. Only a damaged film keeps them, because cuts that
            it lacks may appear when it is repaired.
    """

    boundaries: NDArray[np.bool_]
    partial: bool = False
    times: tuple[float, ...] | None = None

    @classmethod
    def at_times(
        cls, times: Sequence[float], timeline: Segmentation, origin: Path, partial: bool
    ) -> Self:
        """Label the cut nearest to each time. Warnings name `origin`."""
        boundaries = snap_to_cuts(times, timeline, origin)
        return cls(boundaries, partial, tuple(times) if timeline.warnings else None)

    @classmethod
    def read(cls, folder: Path, shot_count: int) -> Self | None:
        path = folder / layout.LABELS
        if not path.exists():
            return None
        record = layout.read_record(path)
        all_cuts = range(shot_count - 1)
        try:
            cuts = record["cuts"]
            times = tuple(map(float, record["times"])) if "times" in record else None
            if not isinstance(cuts, list) or not all(cut in all_cuts for cut in cuts):
                raise ValueError("these are not cuts of this film")
        except (KeyError, TypeError, ValueError) as error:
            raise layout.damaged(path) from error
        return cls(np.isin(np.arange(len(all_cuts)), cuts), bool(record.get("partial")), times)

    def write(self, folder: Path) -> None:
        fields = {"cuts": np.flatnonzero(self.boundaries).tolist(), "partial": self.partial}
        if self.times is not None:
            fields["times"] = self.times
        layout.write_record(folder / layout.LABELS, fields)

    def agrees_with(self, other: "Labels") -> bool:
        return self.partial == other.partial and np.array_equal(self.boundaries, other.boundaries)


def snap_to_cuts(times: Sequence[float], timeline: Segmentation, origin: Path) -> np.ndarray:
    """Return (shots - 1,) bools, true at the cut nearest to each time. Warn of any long move."""
    cuts = np.array(timeline.shot_times[1:-1])
    midpoints = (cuts[:-1] + cuts[1:]) / 2
    boundaries = np.zeros(len(cuts), bool)
    for time in times:
        cut = int(midpoints.searchsorted(time))
        to_cut = abs(cuts[cut] - time) if len(cuts) else np.inf
        to_start_or_end = min(time, timeline.duration - time)
        if to_start_or_end < min(to_cut, FAR_SECONDS):
            continue
        if not len(cuts):
            log.warning(f"{origin}: {format_time(time)} is left out, as the film has no cut.")
            continue
        if to_cut > FAR_SECONDS or boundaries[cut]:
            problem = "has a label already" if boundaries[cut] else f"is far: {to_cut:.1f} s away"
            log.warning(
                f"{origin}: {format_time(time)} moves to the nearest cut, "
                f"at {format_time(cuts[cut])}, which {problem}."
            )
        boundaries[cut] = True
    return boundaries
