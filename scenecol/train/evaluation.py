"""`scenecol evaluate`: a model's scores against a library's labels."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from scenecol import progress
from scenecol.errors import LibraryError, ModelError
from scenecol.library.film import StoredFilm
from scenecol.library.store import Library
from scenecol.models.devices import Device, pick_device
from scenecol.models.model import Model
from scenecol.pipeline.stored import embed_film
from scenecol.support.threads import in_own_thread
from scenecol.timeline.segmentation import Segmentation
from scenecol.train import metrics
from scenecol.train.films import FilmChooser

PAPERS_THRESHOLD = 0.5
EVERY_FILM = "all"


@dataclass(frozen=True)
class ScoredFilm:
    """A film's labels beside a model's scores.

    Attributes:
        truth, scores: (cuts,).
        spans: (shots, 2), each shot's first and last frame, without the transitions around it.
        seen: whether the model was trained on the film.
    """

    film: StoredFilm
    truth: NDArray[np.bool_]
    scores: NDArray[np.float64]
    spans: NDArray[np.int64]
    frame_rate: float
    seen: bool


@dataclass(frozen=True)
class Evaluation:
    """The films that a model has scored. `threshold` is the model's own."""

    films: list[ScoredFilm]
    threshold: float
    warnings: list[str]

    def record(self) -> dict[str, Any]:
        """Every figure, from 0 to 1, or None where the labels leave it undefined."""
        by_film: list[dict[str, Any]] = [
            {"name": scored.film.name, "seen": scored.seen, **self._figures([scored])}
            for scored in self.films
        ]
        aps = [figures["ap"] for figures in by_film if figures["ap"] is not None]
        return self._figures(self.films) | {
            "mean_ap": _nan_to_none(metrics.mean_of_films(aps)),
            "mean_ap_interval": [_nan_to_none(end) for end in metrics.bootstrap_interval(aps)],
            "films": by_film,
            "warnings": self.warnings,
        }

    def _figures(self, films: Sequence[ScoredFilm]) -> dict[str, Any]:
        truth, scores = pool_cuts(films)
        return {
            "boundaries": len(truth),
            "positives": int(truth.sum()),
            "ap": _nan_to_none(metrics.average_precision(truth, scores)),
            "auc": _nan_to_none(metrics.auc(truth, scores)),
            **_figures_at(PAPERS_THRESHOLD, films),
            "calibrated": _figures_at(self.threshold, films),
        }


@in_own_thread
def evaluate(
    library: str | Path,
    model: Model | str | Path | None = None,
    split: str | None = None,
    device: Device = None,
) -> Evaluation:
    """Score the labelled films of `split`, which may be "all", or those new to the model."""
    chooser = FilmChooser(Library(library))
    device = pick_device(device)
    if not isinstance(model, Model):
        model = Model.load(model)
    films = _choose_films(chooser, model, split)
    scored = []
    with progress.task("Scoring films", len(films)) as advance:
        for film in films:
            scored.append(_score_film(model, film, device))
            advance(1)
    return Evaluation(scored, model.threshold, chooser.warnings)


def pool_cuts(films: Sequence[ScoredFilm]) -> tuple[NDArray[np.bool_], NDArray[np.float64]]:
    """Return the truth and the scores of all these films' cuts, end to end."""
    truth = np.concatenate([film.truth for film in films])
    scores = np.concatenate([film.scores for film in films])
    return truth, scores


def _choose_films(chooser: FilmChooser, model: Model, split: str | None) -> list[StoredFilm]:
    library = chooser.library
    means_every_film = split and split.lower() == EVERY_FILM and EVERY_FILM not in library.splits
    films = chooser.labelled(None if means_every_film else split)
    if split is None and "test" in library.splits:
        chooser.labelled("test")  # It warns if the split is incomplete.

    partial = [film for film in films if film.labels and film.labels.partial]
    films = chooser.leave_out(films, partial, "with only partial labels")
    if not films:
        raise LibraryError(
            f"{library.folder}: has no fully labelled film to score. Run `scenecol import labels`."
        )

    seen = [film for film in films if model.has_seen(*film.ids, film.name)]
    if split is not None:
        chooser.warn_about(seen, "scored although the model was trained on them, which flatters it")
    elif len(seen) < len(films):
        films = chooser.leave_out(films, seen, "as the model was trained on them")
    else:
        raise LibraryError(
            f"{library.folder}: the model was trained on every labelled film. "
            f"Label another, or give --split {EVERY_FILM} to score them anyway."
        )
    return chooser.readable(model, films)


def _score_film(model: Model, film: StoredFilm, device: Device) -> ScoredFilm:
    material = film.material
    timeline = material.timeline
    labels = film.labels
    assert labels
    embeddings = embed_film(film, model.encoders_for(material), device)
    scores = model.score(embeddings, timeline.shots)
    if np.isnan(scores).any():
        raise ModelError(f"{film.source}: the model scores it as NaN. Check its encoders and head.")
    return ScoredFilm(
        film,
        truth=labels.boundaries,
        scores=scores,
        spans=_shot_spans(timeline),
        frame_rate=float(timeline.video.frame_rate),
        seen=model.has_seen(*film.ids, film.name),
    )


def _shot_spans(timeline: Segmentation) -> NDArray[np.int64]:
    transitions = timeline.transitions
    starts = [0, *(transition.end_frame for transition in transitions)]
    stops = [*(transition.start_frame for transition in transitions), timeline.shots[-1].end_frame]
    return np.column_stack([starts, np.subtract(stops, 1)])


def _figures_at(threshold: float, films: Sequence[ScoredFilm]) -> dict[str, float | None]:
    """As in the papers, F1 is over all cuts together, and the others are means over films."""
    ious, recalls, near_recalls = [], [], []
    for film in films:
        found = film.scores > threshold
        ious.append(metrics.mean_iou(film.truth, found, film.spans))
        recalls.append(metrics.recall(film.truth, found))
        near_recalls.append(metrics.recall_at_3s(film.truth, found, film.spans, film.frame_rate))
    truth, scores = pool_cuts(films)
    return {
        "threshold": threshold,
        "f1": metrics.f1(truth, scores > threshold),
        "miou": _nan_to_none(metrics.mean_of_films(ious)),
        "recall": _nan_to_none(metrics.mean_of_films(recalls)),
        "recall_at_3s": _nan_to_none(metrics.mean_of_films(near_recalls)),
    }


def _nan_to_none(value: float) -> float | None:
    return None if math.isnan(value) else value
