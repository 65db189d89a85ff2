"""Find a film's scenes with a model."""

import threading
from concurrent.futures import Future
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from scenecol.errors import FormatError, UsageError
from scenecol.models.folder import describe, model_hash
from scenecol.pipeline.cache import cached
from scenecol.pipeline.stages import analyse, run_stages
from scenecol.shots.detector import DEFAULT_DETECTOR, Detector, identify
from scenecol.support import threads
from scenecol.support.threads import in_own_thread, one_blas_thread
from scenecol.timeline.material import Material
from scenecol.timeline.segmentation import Segmentation
from scenecol.timeline.selection import Selection

if TYPE_CHECKING:
    from scenecol.library.film import StoredFilm
    from scenecol.models.model import Model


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

    def __getstate__(self) -> tuple[Any, ...]:
        """A worker process gets the model's place, and loads it for itself."""
        return self._source, self.device, self.cache_key

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        self._source, self.device, self.cache_key = state
        self._loading = None
        self._lock = threading.Lock()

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
        rough, reel = run_stages(path, [self], quick, None)
        with one_blas_thread():
            return quick.check_scene_starts(rough, reel, selection)

    @in_own_thread
    def segment_stored(self, film: "StoredFilm", selection: Selection) -> Segmentation:
        """Find the scenes of a library's film from what is stored."""
        from scenecol.pipeline.stored import embed_film

        material = film.material
        embeddings = embed_film(film, self.model.encoders_for(material), self.device)
        return self.model.segment(material, self.device, embeddings).select(selection)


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
