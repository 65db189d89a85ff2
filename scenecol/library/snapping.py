"""From the times at which scenes start to a label for each cut."""

import logging
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from scenecol.timeline.segmentation import Segmentation
from scenecol.timeline.timecode import format_time

FAR_SECONDS = 2.0
log = logging.getLogger("scenecol")


def snap_to_cuts(times: Sequence[float], timeline: Segmentation, origin: Path) -> np.ndarray:
    """Return (shots - 1,) bools, true at the cut nearest to each time. Report any long move."""
    cuts = np.array(timeline.shot_times[1:-1])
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
