"""`scenecol evaluate`: a model's scores against a library's labels."""

import logging
import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from scenecol import progress
from scenecol.errors import LibraryError
from scenecol.library.film import StoredFilm, intact
from scenecol.library.store import Library
from scenecol.models.devices import Device, pick_device
from scenecol.models.model import Model
from scenecol.pipeline import embed_stored
from scenecol.support.threads import in_own_thread
from scenecol.timeline.segmentation import Segmentation
from scenecol.train import metrics

PAPERS_THRESHOLD = 0.5
EVERY_FILM = "all"
log = logging.getLogger("scenecol")


@dataclass(frozen=True)
class ScoredFilm:
    """`spans` has each shot's first and last frame, without the transitions around it."""

    film: StoredFilm
    truth: NDArray[np.bool_]
    scores: NDArray[np.float64]
    spans: NDArray[np.int64]
    frame_rate: float
    seen: bool

    def figures(self, threshold: float) -> dict[str, float]:
        found = self.scores > threshold
        return {
            "f1": metrics.f1(self.truth, found),
            "miou": metrics.mean_iou(self.truth, found, self.spans),
            "recall": metrics.recall(self.truth, found),
            "recall_at_3s": metrics.recall_at_3s(self.truth, found, self.spans, self.frame_rate),
        }


@dataclass(frozen=True)
class Evaluation:
    """`threshold` is the model's own."""

    films: list[ScoredFilm]
    threshold: float
    warnings: list[str]

    def record(self) -> dict[str, Any]:
        """Every figure, from 0 to 1, or None where the labels leave it undefined."""
        by_film = [{"name": f.film.name, "seen": f.seen} | self._figures([f]) for f in self.films]
        aps = [metrics.average_precision(film.truth, film.scores) for film in self.films]
        return self._figures(self.films) | {
            "mean_ap": _defined(metrics.mean_of_films(aps)),
            "mean_ap_interval": [_defined(end) for end in metrics.bootstrap_interval(aps)],
            "films": by_film,
            "warnings": self.warnings,
        }

    def _figures(self, films: Sequence[ScoredFilm]) -> dict[str, Any]:
        truth, scores = pooled(films)

        def at(threshold: float) -> dict[str, float | None]:
            rows = [film.figures(threshold) for film in films]
            means = {key: metrics.mean_of_films([row[key] for row in rows]) for key in rows[0]}
            figures = {"threshold": threshold, **means, "f1": metrics.f1(truth, scores > threshold)}
            return {key: _defined(value) for key, value in figures.items()}

        return {
            "boundaries": len(truth),
            "positives": int(truth.sum()),
            "ap": _defined(metrics.average_precision(truth, scores)),
            "auc": _defined(metrics.auc(truth, scores)),
            **at(PAPERS_THRESHOLD),
            "calibrated": at(self.threshold),
        }


def pooled(films: Sequence[ScoredFilm]) -> tuple[NDArray[np.bool_], NDArray[np.float64]]:
    return np.concatenate([f.truth for f in films]), np.concatenate([f.scores for f in films])


@in_own_thread
def evaluate(
    library: str | Path,
    model: Model | str | Path | None = None,
    split: str | None = None,
    device: Device = None,
) -> Evaluation:
    """Score the labelled films of `split`, which may be "all", or those new to the model."""
    store, device, warnings = Library(library), pick_device(device), list[str]()
    scorer = model if isinstance(model, Model) else Model.load(model)
    everything = split is None or (split.lower() == EVERY_FILM and EVERY_FILM not in store.splits)
    films = labelled_films(store, None if everything else split, warnings)
    if split is None and "test" in store.splits:
        labelled_films(store, "test", warnings)
    partial = [film for film in films if film.labels and film.labels.partial]
    _note(partial, "left out, with only partial labels", warnings)
    films = [film for film in films if film not in partial]
    if not films:
        raise LibraryError(
            f"{library}: has no fully labelled film to score. Run `scenecol import labels`."
        )
    seen = [film for film in films if scorer.has_seen(*film.ids, film.name)]
    if split is not None:
        _note(seen, "scored although the model was trained on them, which flatters it", warnings)
    elif films := [film for film in films if film not in seen]:
        _note(seen, "left out, as the model was trained on them", warnings)
    else:
        raise LibraryError(
            f"{library}: the model was trained on every labelled film. "
            f"Label another, or give --split {EVERY_FILM} to score them anyway."
        )
    films, scored = readable(scorer, films, warnings), []
    with progress.task("Scoring films", len(films)) as advance:
        for film in films:
            timeline, labels = film.timeline, film.labels
            assert labels
            scores = scorer.score(embed(scorer, film, device), timeline.shots)
            spans, rate = _spans(timeline), float(timeline.video.frame_rate)
            scored.append(ScoredFilm(film, labels.boundaries, scores, spans, rate, film in seen))
            advance(1)
    return Evaluation(scored, scorer.threshold, warnings)


def labelled_films(
    library: Library, split: str | None, warnings: list[str] | None = None
) -> list[StoredFilm]:
    """Return the films that have labels and a cut. Warn if that is not the whole of `split`."""
    members = library.films(split)
    films = [film for film in intact(members, labels=True) if film.labels is not None]
    if split is not None and (total := len(members) + len(library.missing(split))) > len(films):
        _warn(
            f"The {split} split is incomplete: {len(films)} of its {total} films are here and "
            "labelled, so figures do not compare with those on all of it.",
            warnings,
        )
    return [film for film in films if film.shot_count > 1]


def readable(
    model: Model, films: Sequence[StoredFilm], warnings: list[str] | None = None
) -> list[StoredFilm]:
    """Leave out the films that have none of the model's modalities, unless that is all of them."""
    unreadable = [film for film in films if not model.readers(film.material)]
    if films and len(unreadable) == len(films):
        raise model.cannot_read(films[0].source)
    _note(unreadable, "left out, with nothing that the model reads", warnings)
    return [film for film in films if film not in unreadable]


def embed(model: Model, film: StoredFilm, device: Device) -> dict[str, NDArray[np.float32]]:
    return {
        name: embed_stored(film, e, device) for name, e in model.encoders_for(film.material).items()
    }


def _spans(timeline: Segmentation) -> NDArray[np.int64]:
    firsts = [0, *(way.end_frame for way in timeline.transitions)]
    stops = [*(way.start_frame for way in timeline.transitions), timeline.shots[-1].end_frame]
    return np.column_stack([firsts, np.subtract(stops, 1)])


def _note(films: Sequence[StoredFilm], fate: str, warnings: list[str] | None) -> None:
    if films:
        more = f" and {len(films) - 3} more" if len(films) > 3 else ""
        _warn(f"Films {fate}: {', '.join(film.name for film in films[:3])}{more}.", warnings)


def _warn(message: str, warnings: list[str] | None) -> None:
    log.warning(message)
    if warnings is not None:
        warnings.append(message)


def _defined(value: float) -> float | None:
    return None if math.isnan(value) else value
