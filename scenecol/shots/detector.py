"""What a shot detector is, and the ones that have a name."""

import importlib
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
# Each is the class of that name, capitalised, in the module of that name.
DETECTORS = ("learned", "pixel", "histogram", "edge", "motion", "entropy", "svd", "kernel", "tags")
WEIGHTS = {
    name: Path(__file__).parents[1] / "assets" / "shots" / f"{name}.safetensors"
    for name in ("learned", "kernel")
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
    def density(self) -> "Density": ...

    @property
    def size(self) -> tuple[int, int]:
        """Width and height of the thumbnails."""

    def detect(self, reel: "Reel") -> Detection: ...


def load_detector(detector: str | Detector) -> Detector:
    """Make the detector called `NAME`, or `NAME:FILE` with weights of the user's own."""
    if not isinstance(detector, str):
        return detector
    name, weights = _parse(detector)
    module = name if name == DEFAULT_DETECTOR else f"classic.{name}"
    kind = getattr(importlib.import_module(f"scenecol.shots.{module}"), name.capitalize())
    return kind(weights) if weights else kind()


def identify(detector: str) -> tuple[str, str | None]:
    """What a cached result depends on, without loading the detector."""
    name, weights = _parse(detector)
    return name, fingerprint(weights) if weights else None


def _parse(detector: str) -> tuple[str, Path | None]:
    name, _, weights = detector.partition(":")
    if (name := name.lower()) not in DETECTORS:
        raise UsageError(f"There is no detector {name!r}. Choose from {', '.join(DETECTORS)}.")
    if weights and name not in WEIGHTS:
        raise UsageError(f"The {name} detector has no weights. Give just its name.")
    path = Path(weights).expanduser()  # Shells leave a ~ after a colon alone.
    if weights and not path.is_file():
        raise UsageError(f"{weights}: no such file. Check the path of the detector's weights.")
    return name, path if weights else WEIGHTS.get(name)
