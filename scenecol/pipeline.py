"""The one path from a film to a Segmentation: a decoding pass, and then stages that read it.

PyAV and torch are imported only once there is work for them, so a cached result returns at once.
"""

import threading
from collections.abc import Sequence
from concurrent.futures import Future
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol, Self

import numpy as np

from scenecol.cache import cached
from scenecol.errors import FormatError, UsageError
from scenecol.models.cues import measure_cues
from scenecol.models.folder import describe, model_hash
from scenecol.shots.detector import DEFAULT_DETECTOR, Detection, Detector, identify, load_detector
from scenecol.support import threads
from scenecol.support.fingerprints import fingerprint
from scenecol.support.threads import in_own_thread, one_blas_thread
from scenecol.timeline.material import Material
from scenecol.timeline.segmentation import Segmentation
from scenecol.timeline.selection import Selection
from scenecol.timeline.values import tile_shots

if TYPE_CHECKING:
    from scenecol.library.film import StoredFilm
    from scenecol.media.film import Film
    from scenecol.media.reel import Reel
    from scenecol.models.devices import Device
    from scenecol.models.encoder import Encoder
    from scenecol.models.model import Model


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


@in_own_thread
def find_shots(
    film: "Film | str | Path", detector: str | Detector = DEFAULT_DETECTOR
) -> tuple[Segmentation, Detection]:
    """Detect shots, and return the detector's own evidence too."""
    from scenecol.media.film import Film
    from scenecol.media.reel import Reel

    finder = load_detector(detector)
    film = film if isinstance(film, Film) else Film.open(film)
    reel = Reel.scan(film, finder.density, finder.size)
    with one_blas_thread():
        detection = finder.detect(reel)
    return _timeline(reel, detection), detection


def detect_shots(
    path: str | Path, detector: str | Detector = DEFAULT_DETECTOR, cache: bool = True
) -> Segmentation:
    """Find a film's shots. The result has no scores and no scenes."""
    if not (cache and isinstance(detector, str)):
        return find_shots(path, detector)[0]
    return cached(Path(path), identify(detector), lambda: find_shots(path, detector)[0])


@in_own_thread
def scan(
    film: "Film | str | Path",
    detector: str | Detector = DEFAULT_DETECTOR,
    shots: str | Path | None = None,
    sound: bool = True,
) -> tuple[Material, "Reel"]:
    """Take shots, keyframes and sound from a film in one pass.

    `shots` is a list to use instead of the detector.
    """
    from scenecol.formats.reading import read_transitions
    from scenecol.media.film import Film
    from scenecol.media.keyframes import ReelKeyframes
    from scenecol.media.reel import Reel
    from scenecol.media.sound import log_mel
    from scenecol.shots.listed import Listed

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


def _timeline(reel: "Reel", detection: Detection) -> Segmentation:
    film = reel.film
    shots = tile_shots(detection.transitions, film.times)
    return Segmentation(film.path, film.video, shots, warnings=film.warnings)


def embed_film(model: "Model", film: "StoredFilm", device: "Device") -> dict[str, np.ndarray]:
    """Return (shots, dim) for each of the model's modalities that a library's film has."""
    encoders = model.encoders_for(film.material)
    return {name: embed_stored(film, encoder, device) for name, encoder in encoders.items()}


def embed_stored(film: "StoredFilm", encoder: "Encoder", device: "Device" = None) -> np.ndarray:
    """Return (shots, dim) for a library's film, which keeps them for the next time.

    Only what lies below the projection is kept, so that all models on one backbone share it.
    """
    from scenecol.library.revisions import PARTS, PARTS_OF_SOURCE
    from scenecol.models.code_digest import is_built_in

    if encoder.source.is_imported:
        return encoder.embed(film.material, device)
    base = encoder.without_projection() if encoder.projection_sizes else encoder
    # A user's encoder may read more of a film than its source.
    parts = PARTS_OF_SOURCE[base.source] if is_built_in(base) else PARTS
    features = film.embeddings(base.hash, lambda: base.embed(film.material, device), parts)
    return encoder.project(features)


def analyse(
    path: Path,
    stages: Sequence[Stage],
    detector: str | Detector = DEFAULT_DETECTOR,
    shots: str | Path | None = None,
    cache: bool = True,
) -> Segmentation:
    """Decode a film and apply the stages in order, unless the cache holds their result."""

    def compute() -> Segmentation:
        result, _ = _run_stages(path, stages, detector, shots)
        return result

    stage_keys = [stage.cache_key for stage in stages]
    if not cache or not isinstance(detector, str) or None in stage_keys:
        return compute()
    shots_key = None if shots is None else fingerprint(Path(shots))
    return cached(path, (stage_keys, identify(detector), shots_key), compute)


@in_own_thread
def _run_stages(
    path: Path, stages: Sequence[Stage], detector: str | Detector, shots: str | Path | None
) -> tuple[Segmentation, "Reel"]:
    """A stage that cannot be prepared cancels the decoding, so its error always comes first."""
    from scenecol.media.film import Film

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


class Segmenter:
    """A model, ready for many films. It is the Stage that scores a film's cuts.

    A model's description is checked at once. Its weights are loaded when a film first needs them.
    """

    needs_sound = True

    def __init__(
        self, model: "Model | str | Path | None" = None, device: str | None = None
    ) -> None:
        self.device = device
        self.cache_key: str | None = None
        if isinstance(model, str | Path | None):
            describe(model)
            self.cache_key = model_hash(model)
        self._source = model
        self._loading: Future[Model] | None = None
        self._lock = threading.Lock()

    @classmethod
    def load(cls, folder: str | Path | None = None, device: str | None = None) -> Self:
        """Use what `pretrain` or `finetune` wrote, or without a folder the shipped model."""
        return cls(folder, device)

    def __reduce__(self) -> tuple[Any, ...]:
        """A worker process loads the model for itself."""
        return type(self), (self._source, self.device)

    @property
    def model(self) -> "Model":
        with self._lock:
            if self._loading is None:
                self._loading = threads.in_background(self._load)
        return threads.result(self._loading)

    def _load(self) -> "Model":
        from scenecol.models.model import Model

        return self._source if isinstance(self._source, Model) else Model.load(self._source)

    def prepare(self, path: Path) -> None:
        self.model.check_reads_video(path)
        threads.result(threads.in_background(partial(self.model.warm_up, self.device)))

    def apply(self, material: Material) -> Segmentation:
        return self.model.segment(material, self.device)

    def segment(
        self,
        path: str | Path,
        *,
        count: int | None = None,
        threshold: float | None = None,
        min_length: float | None = None,
        detector: str | Detector = DEFAULT_DETECTOR,
        shots: str | Path | None = None,
        quick: bool = False,
        cache: bool = True,
    ) -> Segmentation:
        """Find a film's scenes.

        Args:
            count: exactly this many scenes, at the strongest well-spread boundaries.
            threshold: or a scene after each cut that scores this much; the default is the model's.
            min_length: the shortest scene in seconds; see `Selection`.
            detector: the name of a shot detector, or a detector of your own.
            shots: a shot list to use instead of detecting them.
            quick: decode only sync frames, and the surroundings of the chosen boundaries.
            cache: whether to read and write the result cache.
        """
        path = Path(path)
        selection = Selection(count, threshold, min_length)
        if sum([quick, shots is not None, detector != DEFAULT_DETECTOR]) > 1:
            raise UsageError("--quick, --shots and --detector each decide the shots. Give one.")
        if shots is not None and not Path(shots).is_file():
            raise FormatError(f"{shots}: no such file. Check the path of the shot list.")

        if not quick:
            scored = analyse(path, [self], detector, shots, cache)
        elif cache and self.cache_key:
            settings = "quick", self.cache_key, identify(DEFAULT_DETECTOR), selection
            scored = cached(path, settings, partial(self._score_quickly, path, selection))
        else:
            scored = self._score_quickly(path, selection)
        return scored.select(selection)

    @in_own_thread
    def _score_quickly(self, path: Path, selection: Selection) -> Segmentation:
        from scenecol.shots.quick import Quick

        quick = Quick()
        rough, reel = _run_stages(path, [self], quick, None)
        with one_blas_thread():
            return quick.sharpen(rough, reel, selection)

    @in_own_thread
    def segment_stored(self, film: "StoredFilm", selection: Selection) -> Segmentation:
        """Find the scenes of a library's film from what is stored."""
        embeddings = embed_film(self.model, film, self.device)
        return self.model.segment(film.material, self.device, embeddings).select(selection)


def segment(
    path: str | Path,
    *,
    model: str | Path | None = None,
    device: str | None = None,
    count: int | None = None,
    threshold: float | None = None,
    min_length: float | None = None,
    detector: str | Detector = DEFAULT_DETECTOR,
    shots: str | Path | None = None,
    quick: bool = False,
    cache: bool = True,
) -> Segmentation:
    """Find a film's scenes. `Segmenter.segment` explains the options.

    Args:
        model: a folder that `pretrain` or `finetune` wrote; the default is the shipped model.
        device: such as "cpu" or "cuda:1"; the default is a GPU if there is one.
    """
    return Segmenter(model, device).segment(
        path,
        count=count,
        threshold=threshold,
        min_length=min_length,
        detector=detector,
        shots=shots,
        quick=quick,
        cache=cache,
    )
