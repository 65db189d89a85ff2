"""Which of a library's labelled films train a head, and which validate it."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Generic, TypeVar

import numpy as np

from scenecol.errors import LibraryError
from scenecol.library.film import StoredFilm
from scenecol.library.store import Library
from scenecol.train.films import FilmChooser
from scenecol.train.finetune.settings import Settings

Film = TypeVar("Film")

CROSS_VALIDATION_FOLDS = 3
# With fewer shots than this, no film can be spared for validation alone.
CROSS_VALIDATE_BELOW_SHOTS = 5000
# Otherwise one film in this many is held out.
HOLD_OUT_ONE_IN = 5


@dataclass(frozen=True)
class Fold(Generic[Film]):
    """One head trains on `training`, and is scored on `validation`."""

    training: list[Film]
    validation: list[Film]

    @property
    def films(self) -> list[Film]:
        return self.training + self.validation


def validation_films(folds: Sequence[Fold[Film]]) -> list[Film]:
    return [film for fold in folds for film in fold.validation]


def choose_films(chooser: FilmChooser, settings: Settings) -> Fold[StoredFilm]:
    """Divide the labelled films by the library's splits. Those of the test split are never used.

    Without a val split there are no validation films yet. The training films are shuffled.
    """
    splits = chooser.library.splits
    test_ids = set(splits.get("test", ()))
    reserved_ids = test_ids.union(splits.get("val", ()))

    validation = chooser.labelled("val") if "val" in splits else []
    validation = [film for film in validation if film.id not in test_ids]
    training = chooser.labelled("train" if "train" in splits else None)
    training = [film for film in training if film.id not in reserved_ids]

    training.sort(key=lambda film: film.id)
    np.random.default_rng(settings.seed).shuffle(training)
    count = max(math.ceil(settings.label_share * len(training)), _fewest_to_train(validation))
    return Fold(training[:count], validation)


def make_folds(
    library: Library, chosen: Fold[StoredFilm], may_cross_validate: bool
) -> list[Fold[StoredFilm]]:
    """Return the folds to train. The head of the last one is the head that is kept."""
    films = chosen.training
    if len(films) < _fewest_to_train(chosen.validation):
        raise LibraryError(
            f"{library.folder}: needs a labelled film to train on, and another to validate on, "
            "outside the test split. Add some with `scenecol import labels`."
        )
    shot_count = sum(film.shot_count for film in films)
    if chosen.validation:
        folds = [chosen]
    elif may_cross_validate and shot_count < CROSS_VALIDATE_BELOW_SHOTS:
        folds = _cross_validation_folds(films)
    else:
        held_out_count = math.ceil(len(films) / HOLD_OUT_ONE_IN)
        folds = [Fold(films[held_out_count:], films[:held_out_count])]
    _require_a_boundary(library, folds[-1].training, "training")
    _require_a_boundary(library, validation_films(folds), "validation")
    return folds


def _fewest_to_train(validation: Sequence[StoredFilm]) -> int:
    """Without validation films, one of the training films has to serve as one."""
    return 1 if validation else 2


def _cross_validation_folds(films: list[StoredFilm]) -> list[Fold[StoredFilm]]:
    """Each film validates once. A last fold trains on all of them."""
    folds = []
    for number in range(min(CROSS_VALIDATION_FOLDS, len(films))):
        held_out = films[number::CROSS_VALIDATION_FOLDS]
        others = [film for film in films if film not in held_out]
        folds.append(Fold(others, held_out))
    return [*folds, Fold(films, [])]


def _require_a_boundary(library: Library, films: Sequence[StoredFilm], purpose: str) -> None:
    if not any(film.labels and film.labels.boundaries.any() for film in films):
        raise LibraryError(
            f"{library.folder}: no {purpose} film has a scene boundary. Label more films."
        )
