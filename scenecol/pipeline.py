"""The one path from a film to a Segmentation.

PyAV and torch are imported only once there is work for them, so a cached result returns at once.
"""

import threading
from concurrent.futures import Future, ThreadPoolExecutor
from contextvars import Context, copy_context
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from scenecol import progress
from scenecol.cache import cached
from scenecol.errors import FormatError, UsageError
from scenecol.models.folder import model_hash
from scenecol.shots.detector import DEFAULT_DETECTOR, Detection, Detector, identify, load_detector
from scenecol.support import threads
from scenecol.support.fingerprints import fingerprint
from scenecol.support.threads import in_own_thread, one_blas_thread
from scenecol.timeline.material import MEL_STEPS_PER_SECOND, Material, decibels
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

LOUDNESS_SECONDS = 0.5


@in_own_thread
def find_shots(
    film: "Film | str | Path", detector: str | Detector = DEFAULT_DETECTOR
) -> tuple[Segmentation, Detection]:
    """Detect shots, and return the detector's own evidence too."""
    from scenecol.media.film import Film
    from scenecol.media.reel import Reel

    finder = load_detector(detector)
    reel = Reel.scan(
        film if isinstance(film, Film) else Film.open(film), finder.density, finder.size
    )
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

    finder, film = load_detector(detector), film if isinstance(film, Film) else Film.open(film)
    if shots is not None:
        finder = Listed(read_transitions(Path(shots), film.clock))
    stopped = threading.Event()
    with one_blas_thread(), ThreadPoolExecutor(1) as pool:
        try:
            listening = pool.submit(log_mel, film, stopped) if sound else None
            reel = Reel.scan(film, finder.density, finder.size, stills=True)
            timeline = _timeline(reel, finder.detect(reel))
            keyframes = ReelKeyframes(reel, timeline.shots)
            levels = listening.result() if listening else None
        finally:
            stopped.set()
    if levels is not None:
        timeline = replace(timeline, loudness=_loudness_at_cuts(timeline, levels))
    return Material(timeline, keyframes, levels), reel


def extract(path: str | Path, detector: str | Detector = DEFAULT_DETECTOR) -> Material:
    """What `segment` embeds, and so what a library stores."""
    return scan(path, detector)[0]


def _timeline(reel: "Reel", detection: Detection) -> Segmentation:
    film = reel.film
    shots = tile_shots(detection.transitions, film.times)
    return Segmentation(film.path, film.video, shots, warnings=film.warnings)


def _loudness_at_cuts(timeline: Segmentation, levels: np.ndarray) -> tuple[float, ...]:
    reach = round(LOUDNESS_SECONDS * MEL_STEPS_PER_SECOND)
    steps = [round(shot.start * MEL_STEPS_PER_SECOND) for shot in timeline.shots[1:]]
    powers = (10 ** (decibels(levels[max(at - reach, 0) : at + reach]) / 10) for at in steps)
    return tuple(round(10 * float(np.log10(power.sum(axis=1).mean())), 1) for power in powers)


def embed_stored(film: "StoredFilm", encoder: "Encoder", device: "Device" = None) -> np.ndarray:
    """Return (shots, dim) for a library's film, which keeps them for the next time.

    Only what lies below the projection is kept, so that all models on one backbone share it.
    """
    from scenecol.library.revisions import PARTS, PARTS_OF_SOURCE
    from scenecol.models.code import is_built_in

    if encoder.source.is_imported:
        return encoder.embed(film.material, device)
    base = encoder.without_projection() if encoder.projection_sizes else encoder
    # A user's encoder may read more of a film than its source.
    parts = PARTS_OF_SOURCE[base.source] if is_built_in(base) else PARTS
    features = film.embeddings(base.hash, lambda: base.embed(film.material, device), parts)
    return encoder.project(features)


class Segmenter:
    """A model, ready for many films. It is loaded while the first one is being decoded."""

    def __init__(
        self, model: "Model | str | Path | None" = None, device: str | None = None
    ) -> None:
        self._source, self.device = model, device
        self._hash = model_hash(model) if isinstance(model, str | Path | None) else None
        self._loading: Future[Model] | None = None
        self._lock = threading.Lock()

    @classmethod
    def load(cls, folder: str | Path | None = None, device: str | None = None) -> Self:
        """Use what `pretrain` or `finetune` wrote, or without a folder the shipped model."""
        return cls(folder, device)

    @property
    def model(self) -> "Model":
        return threads.result(self._start_loading(copy_context()))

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
            min_length: seconds; see `Selection`.
            shots: a shot list to use instead of detecting them.
            quick: decode only keyframes, and the surroundings of the chosen boundaries.
            cache: whether to read and write the result cache.
        """
        path, selection = Path(path), Selection(count, threshold, min_length)
        if sum([quick, shots is not None, detector != DEFAULT_DETECTOR]) > 1:
            raise UsageError("--quick, --shots and --detector each decide the shots. Give one.")
        if shots is not None and not Path(shots).is_file():
            raise FormatError(f"{shots}: no such file. Check the path of the shot list.")
        compute = partial(self._score, path, detector, shots)
        if quick:
            compute = partial(self._score_quickly, path, selection)
        if not (cache and self._hash and isinstance(detector, str)):
            return compute().select(selection)
        listed = shots and fingerprint(Path(shots))
        settings = self._hash, identify(detector), listed, quick and selection
        return cached(path, settings, compute).select(selection)

    @in_own_thread
    def segment_stored(self, film: "StoredFilm", selection: Selection) -> Segmentation:
        """Find the scenes of a library's film from what is stored."""
        material = film.material
        encoders = self.model.encoders_for(material)
        embeddings = {name: embed_stored(film, e, self.device) for name, e in encoders.items()}
        return self.model.segment(material, self.device, embeddings).select(selection)

    @in_own_thread
    def _score(
        self, path: Path, detector: str | Detector, shots: str | Path | None
    ) -> Segmentation:
        material, _ = self._scan(path, detector, shots)
        return self.model.segment(material, self.device)

    @in_own_thread
    def _score_quickly(self, path: Path, selection: Selection) -> Segmentation:
        from scenecol.shots.quick import Quick

        quick = Quick()
        material, reel = self._scan(path, quick, None)
        rough = self.model.segment(material, self.device)
        with one_blas_thread():
            return quick.sharpen(rough, reel, selection)

    def _scan(
        self, path: Path, detector: str | Detector, shots: str | Path | None
    ) -> tuple[Material, "Reel"]:
        from scenecol.media.film import Film

        film, context = Film.open(path), copy_context()

        # Importing torch holds the interpreter's lock, which only decoding can do without.
        def load_and_check_model() -> None:
            if (loading := self._start_loading(context, warm_up=True)).done():
                loading.result().check_reads_video(path)

        with progress.checking(load_and_check_model):
            return scan(film, detector, shots)

    def _start_loading(self, context: Context, warm_up: bool = False) -> "Future[Model]":
        def load() -> "Model":
            from scenecol.models.model import Model

            model = self._source if isinstance(self._source, Model) else Model.load(self._source)
            if warm_up:
                model.warm_up(self.device)
            return model

        with self._lock:
            if self._loading is None:
                self._loading = context.run(threads.in_background, load)
        return self._loading


def segment(
    path: str | Path,
    *,
    model: str | Path | None = None,
    device: str | None = None,
    **options: Any,
) -> Segmentation:
    """Find a film's scenes. The options are those of `Segmenter.segment`."""
    return Segmenter(model, device).segment(path, **options)
