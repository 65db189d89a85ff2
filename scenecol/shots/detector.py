"""What a shot detector is, and the table of the detectors that have a name."""

import pkgutil
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Protocol

from scenecol.errors import UsageError
from scenecol.support.fingerprints import fingerprint

if TYPE_CHECKING:
    import numpy as np

    from scenecol.media.reel import Density, Reel
    from scenecol.timeline.values import Transition

DEFAULT_DETECTOR = "learned"
# The default detector's thumbnails. They also decide when a still is taken, so a scan with no
# detector uses this size too.
DEFAULT_SIZE = (48, 32)
# Where the class of each detector lives. A module is imported only when its detector is used.
DETECTORS = {
    "learned": "scenecol.shots.learned:Learned",
    "pixel": "scenecol.shots.classic.distances:Pixel",
    "histogram": "scenecol.shots.classic.distances:Histogram",
    "edge": "scenecol.shots.classic.distances:Edge",
    "motion": "scenecol.shots.classic.distances:Motion",
    "entropy": "scenecol.shots.classic.distances:Entropy",
    "svd": "scenecol.shots.classic.svd:Svd",
    "kernel": "scenecol.shots.classic.kernel:Kernel",
    "tags": "scenecol.shots.classic.tags:Tags",
}
_WEIGHTS_FOLDER = Path(__file__).parents[1] / "assets" / "shots"
# The shipped weights of the detectors that have any.
WEIGHTS = {
    "learned": _WEIGHTS_FOLDER / "learned.safetensors",
    "kernel": _WEIGHTS_FOLDER / "kernel.safetensors",
}


@dataclass(frozen=True)
class Detection:
    """Transitions, and the signal that they were found in: `signal[i]` is at frame `frames[i]`."""

    transitions: "list[Transition]"
    frames: "np.ndarray"
    signal: "np.ndarray"


class Detector(Protocol):
    """Declares how the film is to be decoded, then finds transitions in the result."""

    @property
    def density(self) -> "Density":
        """Which frames to decode; see `Reel.scan`."""

    @property
    def size(self) -> tuple[int, int]:
        """Width and height of the thumbnails."""

    def detect(self, reel: "Reel") -> Detection:
        """Find the transitions, in the film's order. It may have the reel decode more frames."""


def load_detector(detector: str | Detector) -> Detector:
    """Make the detector called `NAME`, or `NAME:FILE` with weights of the user's own."""
    if not isinstance(detector, str):
        return detector
    name, weights = _parse(detector)
    detector_class = pkgutil.resolve_name(DETECTORS[name])
    return detector_class(weights) if weights else detector_class()


def identify(detector: str) -> tuple[str, str | None]:
    """The name and the weights' fingerprint, which a cached result depends on. Nothing loads."""
    name, weights = _parse(detector)
    return name, fingerprint(weights) if weights else None


def _parse(detector: str) -> tuple[str, Path | None]:
    """Split `NAME` or `NAME:FILE` into the name and the file of weights to use, if any."""
    name, _, weights = detector.partition(":")
    name = name.lower()
    if name not in DETECTORS:
        raise UsageError(f"There is no detector {name!r}. Choose from {', '.join(DETECTORS)}.")
    if not weights:
        return name, WEIGHTS.get(name)
    if name not in WEIGHTS:
        raise UsageError(f"The {name} detector has no weights. Give just its name.")
    path = Path(weights).expanduser()  # Shells leave a ~ after a colon alone.
    if not path.is_file():
        raise UsageError(f"{weights}: no such file. Check the path of the detector's weights.")
    return name, path
