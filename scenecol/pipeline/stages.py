"""Get a film's result: from the cache, or by the decoding pass and the stages that follow it."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Protocol

from scenecol.pipeline.cache import cached
from scenecol.shots.detector import DEFAULT_DETECTOR, Detector, identify
from scenecol.support import threads
from scenecol.support.fingerprints import fingerprint
from scenecol.support.threads import in_own_thread
from scenecol.timeline.material import Material
from scenecol.timeline.segmentation import Segmentation

if TYPE_CHECKING:
    from scenecol.media.reel import Reel


class Stage(Protocol):
    """A step after the decoding pass that adds to a film's result, as scores or tags do.

    Attributes:
        cache_key: identifies all that shapes its result. With None, the result is not cached.
    """

    cache_key: str | None
    needs_sound: bool

    def prepare(self, path: Path) -> None:
        """Load what it needs, or refuse the film. This runs while the film is being decoded."""

    def apply(self, material: Material) -> Segmentation:
        """Return `material.timeline` with this stage's additions."""


def detect_shots(
    path: str | Path, detector: str | Detector = DEFAULT_DETECTOR, cache: bool = True
) -> Segmentation:
    """Find a film's shots. The result has no scores and no scenes."""

    def compute() -> Segmentation:
        from scenecol.pipeline.scan import find_shots

        result, _ = find_shots(path, detector)
        return result

    if not cache or not isinstance(detector, str):
        return compute()
    return cached(Path(path), identify(detector), compute)


def analyse(
    path: Path,
    stages: Sequence[Stage],
    detector: str | Detector = DEFAULT_DETECTOR,
    shots: str | Path | None = None,
    cache: bool = True,
) -> Segmentation:
    """Decode a film and apply the stages in order, unless the cache holds their result."""

    def compute() -> Segmentation:
        result, _ = run_stages(path, stages, detector, shots)
        return result

    stage_keys = [stage.cache_key for stage in stages]
    if not cache or not isinstance(detector, str) or None in stage_keys:
        return compute()
    shots_key = None if shots is None else fingerprint(Path(shots))
    return cached(path, (stage_keys, identify(detector), shots_key), compute)


@in_own_thread
def run_stages(
    path: Path, stages: Sequence[Stage], detector: str | Detector, shots: str | Path | None
) -> tuple[Segmentation, "Reel"]:
    """A stage that cannot be prepared cancels the decoding, so its error always comes first."""
    from scenecol.media.film import Film
    from scenecol.pipeline.scan import scan

    # Importing torch holds the interpreter's lock, which decoding can do without but this cannot.
    film = Film.open(path)
    needs_sound = any(stage.needs_sound for stage in stages)
    with threads.running(partial(scan, film, detector, shots, needs_sound)) as wait_for_scan:
        for stage in stages:
            stage.prepare(path)
        material, reel = wait_for_scan()
    for stage in stages:
        material = replace(material, timeline=stage.apply(material))
    return material.timeline, reel
