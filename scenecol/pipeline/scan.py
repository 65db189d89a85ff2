"""Decode a film once, for its shots and for all that is read of them later."""

from dataclasses import replace
from functools import partial
from pathlib import Path

from scenecol.formats.reading import read_transitions
from scenecol.media.film import Film
from scenecol.media.keyframes import ReelKeyframes
from scenecol.media.reel import Reel
from scenecol.media.sound import log_mel
from scenecol.models.cues import measure_cues
from scenecol.shots.detector import DEFAULT_DETECTOR, Detection, Detector, load_detector
from scenecol.shots.listed import Listed
from scenecol.support import threads
from scenecol.support.threads import in_own_thread, one_blas_thread
from scenecol.timeline.material import Material
from scenecol.timeline.segmentation import Segmentation
from scenecol.timeline.values import tile_shots


@in_own_thread
def find_shots(
    film: Film | str | Path, detector: str | Detector = DEFAULT_DETECTOR
) -> tuple[Segmentation, Detection]:
    """Detect shots, and return the detector's own evidence too."""

    finder = load_detector(detector)
    film = film if isinstance(film, Film) else Film.open(film)
    reel = Reel.scan(film, finder.density, finder.size)
    with one_blas_thread():
        detection = finder.detect(reel)
    return _timeline(reel, detection), detection


@in_own_thread
def scan(
    film: Film | str | Path,
    detector: str | Detector = DEFAULT_DETECTOR,
    shots: str | Path | None = None,
    sound: bool = True,
) -> tuple[Material, Reel]:
    """Take shots, keyframes and sound from a film in one pass.

    `shots` is a list to use instead of the detector.
    """

    finder = load_detector(detector)
    film = film if isinstance(film, Film) else Film.open(film)
    if shots is not None:
        finder = Listed(read_transitions(Path(shots), film.clock))
    decode_sound = partial(log_mel, film) if sound else lambda: None
    with one_blas_thread(), threads.running(decode_sound) as wait_for_sound:
        reel = Reel.scan(film, finder.density, finder.size, stills=True)
        timeline = _timeline(reel, finder.detect(reel))
        material = Material(timeline, ReelKeyframes(reel, timeline.shots), wait_for_sound())
    timeline = replace(timeline, cues=measure_cues(material))
    return replace(material, timeline=timeline), reel


def extract(path: str | Path, detector: str | Detector = DEFAULT_DETECTOR) -> Material:
    """What `segment` embeds, and so what a library stores."""
    return scan(path, detector)[0]


def _timeline(reel: Reel, detection: Detection) -> Segmentation:
    film = reel.film
    shots = tile_shots(detection.transitions, film.times)
    return Segmentation(film.path, film.video, shots, warnings=film.warnings)
